"""When a conversation gets a hand-off, and the one that is made without a model."""

import re
import time
from collections.abc import Sequence
from itertools import pairwise

from memtool import dates
from memtool.capture.findings import is_mostly_chinese
from memtool.capture.formats.base import Whereabouts
from memtool.capture.turns import ASSISTANT, USER, Turn, safe
from memtool.smalltalk import is_smalltalk
from memtool.store.settings import Settings
from memtool.text import shorten

_STEPS_FOR_A_PROMPT = 2  # this many of the assistant's own steps count as one prompt
_BEFORE_NEW_TOPIC = 3  # prompts
_NEW_TOPIC = re.compile(
    r"(?i)\b(?:(?:new|different|another|next|separate) (?:topic|subject)|moving on|unrelated"
    r"|switch(?:ing)? (?:gears|topics?)|chang\w+ (?:the )?(?:topic|subject)|let['’]?s move on"
    r"|on another note)\b|换一?个?话题|另一件事|说点别的|下一个(?:话题|任务)|新话题"
)


def prompts(turns: Sequence[Turn]) -> list[Turn]:
    """Return the user's turns, without small talk."""
    return [turn for turn in turns if turn.role == USER and not is_smalltalk(turn.text)]


def amount_of_work(turns: Sequence[Turn], places: Sequence[Whereabouts] = ()) -> int:
    """Return how much was done in these turns, as a number of prompts.

    Besides prompts, the assistant's steps count: each move to another file, and each message or
    command that follows another with no prompt between them.
    """
    if not turns:
        return 0
    steps = len([place for place in places if place.file and place.line >= turns[0].line])
    for previous, turn in pairwise(turns):
        if USER not in (previous.role, turn.role):
            steps += 1
    return len(prompts(turns)) + steps // _STEPS_FOR_A_PROMPT


def is_due(turns: Sequence[Turn], places: Sequence[Whereabouts], after: int) -> bool:
    """Return whether the work amounts to `after` prompts, or the user announced a new topic."""
    if amount_of_work(turns, places) >= after:
        return True
    later_prompts = prompts(turns)[_BEFORE_NEW_TOPIC:]
    return any(_NEW_TOPIC.search(turn.text[:80]) for turn in later_prompts)


def end_of(turns: Sequence[Turn], modified: float) -> float:
    """Return when a conversation ended. Its file's time is a last resort, as copying changes it."""
    for turn in reversed(turns):
        if turn.time:
            return dates.timestamp(turn.time)
    return min(modified, time.time())


def is_recent(ended: float, settings: Settings) -> bool:
    """Return whether a hand-off from a conversation that ended then would still be served."""
    days: int = settings["capture.summary_days"]
    return time.time() < ended + days * 86400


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
