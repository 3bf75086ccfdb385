"""When a conversation gets a hand-off, and the one that is made without a model."""

import re
from collections.abc import Sequence

from memtool.capture.findings import is_mostly_chinese
from memtool.capture.turns import ASSISTANT, USER, Turn, safe
from memtool.smalltalk import is_smalltalk
from memtool.text import shorten

_BEFORE_NEW_TOPIC = 3  # prompts
_WORDING = {
    False: ("Hand-off: ", "That was the last request.", " The last reply:"),
    True: ("交接：", "以上是最后的要求。", "最后的回复："),
}
_NEW_TOPIC = re.compile(
    r"(?i)\b(?:(?:new|different|another|next|separate) (?:topic|subject)|moving on|unrelated"
    r"|switch(?:ing)? (?:gears|topics?)|chang\w+ (?:the )?(?:topic|subject)|let['’]?s move on"
    r"|on another note)\b|换一?个?话题|另一件事|说点别的|下一个(?:话题|任务)|新话题"
)


def prompts(turns: Sequence[Turn]) -> list[Turn]:
    """The user's turns that say something."""
    return [turn for turn in turns if turn.role == USER and not is_smalltalk(turn.text)]


def is_due(turns: Sequence[Turn], after: int) -> bool:
    asked = prompts(turns)
    later = asked[_BEFORE_NEW_TOPIC:]
    return len(asked) >= after or any(_NEW_TOPIC.search(turn.text[:80]) for turn in later)


def build(turns: Sequence[Turn]) -> str:
    """The last request and the last reply, quoted. What is done or open cannot be told by rule."""
    if not (asked := prompts(turns)):
        return ""
    since = [turn for turn in turns if turn.role == ASSISTANT and turn.start >= asked[-1].start]
    request = shorten(safe(asked[-1].text), 300)
    title, note, heading = _WORDING[is_mostly_chinese(request)]
    reply = f"{heading}\n- {shorten(safe(since[-1].text), 700)}" if since else ""
    return f"{title}{request}\n\n{note}{reply}"
