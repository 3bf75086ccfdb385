"""A conversation's turns in the form in which they are sent to the model."""

import re
from collections.abc import Sequence

from memtool.capture.language_model import tokens_of
from memtool.capture.turns import ASSISTANT, USER, Turn, abridged, safe
from memtool.text import sentences

# Limits in characters.
LONGEST_MESSAGE = 3000
_LONGEST_PASTE = 800
_LONGEST_ANNOUNCEMENT = 120

_BOLD = re.compile(r"(?<![\w/*])\*\*([^\s/*][^*\n]*)\*\*(?![\w/*])")
_BLANK_LINES = re.compile(r"\n\s*\n")


def shortened(turns: Sequence[Turn], longest: int = LONGEST_MESSAGE) -> list[Turn]:
    """Return each turn without secrets, and cut to `longest` characters.

    A turn that is not worth sending keeps its place in the list, with no text.
    """
    sent = []
    for number, turn in enumerate(turns):
        text = safe(turn.text)
        if turn.role == ASSISTANT:
            text = _BLANK_LINES.sub("\n", _BOLD.sub(r"\1", text))
            goes_on = number + 1 < len(turns) and turns[number + 1].role != USER
            if goes_on and _announces_a_step(text):
                text = ""
        pasted = abridged(safe(turn.pasted), min(longest, _LONGEST_PASTE))
        sent.append(turn._replace(text=abridged(text, longest), pasted=pasted))
    return sent


def cost(turn: Turn) -> int:
    """Return at most how many tokens a shortened turn adds to a question."""
    if not turn.text and not turn.pasted:
        return 0
    return tokens_of(_entry(turn))


def entries(turns: Sequence[Turn]) -> list[dict[str, str]]:
    """Return shortened turns as messages, with the date on the first one of each day."""
    found: list[dict[str, str]] = []
    latest_day = ""
    for turn in turns:
        if not turn.text and not turn.pasted:
            continue
        day = turn.time[:10]
        if day > latest_day:
            latest_day = day
            found.append({"date": day, **_entry(turn)})
        elif turn.role == ASSISTANT and found and ASSISTANT in found[-1]:
            found[-1][ASSISTANT] += f"\n{turn.text}"
        else:
            found.append(_entry(turn))
    return found


def _announces_a_step(text: str) -> bool:
    """Return whether the text is one short sentence that leads into a tool call."""
    if len(text) > _LONGEST_ANNOUNCEMENT or not text.endswith((":", "：")):
        return False
    return len(sentences(text)) == 1


def _entry(turn: Turn) -> dict[str, str]:
    entry = {turn.role: turn.text}
    if turn.pasted:
        entry["pasted"] = turn.pasted
    return entry
