"""When a conversation gets a hand-off, and the one that is made without a model."""

import re
from collections.abc import Sequence

from memtool.capture.findings import is_mostly_chinese
from memtool.capture.turns import ASSISTANT, USER, Turn, safe
from memtool.smalltalk import is_smalltalk
from memtool.text import shorten

_BEFORE_NEW_TOPIC = 3  # prompts
_NEW_TOPIC = re.compile(
    r"(?i)\b(?:(?:new|different|another|next|separate) (?:topic|subject)|moving on|unrelated"
    r"|switch(?:ing)? (?:gears|topics?)|chang\w+ (?:the )?(?:topic|subject)|let['’]?s move on"
    r"|on another note)\b|换一?个?话题|另一件事|说点别的|下一个(?:话题|任务)|新话题"
)


def prompts(turns: Sequence[Turn]) -> list[Turn]:
    """Return the user's turns, without small talk."""
    return [turn for turn in turns if turn.role == USER and not is_smalltalk(turn.text)]


def is_due(turns: Sequence[Turn], after: int) -> bool:
    """Return whether there have been `after` prompts, or the user has announced a new topic."""
    asked = prompts(turns)
    if len(asked) >= after:
        return True
    return any(_NEW_TOPIC.search(turn.text[:80]) for turn in asked[_BEFORE_NEW_TOPIC:])


def build(turns: Sequence[Turn]) -> str:
    """Return a hand-off that quotes the last request and the last reply.

    It takes a model to tell what is done and what is open.
    """
    asked = prompts(turns)
    if not asked:
        return ""
    request = shorten(safe(asked[-1].text), 300)
    if is_mostly_chinese(request):
        handoff = f"交接：{request}\n\n以上是最后的要求。"
        heading = "最后的回复："
    else:
        handoff = f"Hand-off: {request}\n\nThat was the last request."
        heading = " The last reply:"
    for turn in reversed(turns):
        if turn.role == ASSISTANT and turn.start >= asked[-1].start:
            return f"{handoff}{heading}\n- {shorten(safe(turn.text), 700)}"
    return handoff
