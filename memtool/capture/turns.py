"""What was said in a conversation, without what was only shown, injected or kept private."""

import re
import string
from functools import lru_cache
from typing import NamedTuple

from memtool import secrets
from memtool.inject.block import WORDING

USER, ASSISTANT = "user", "assistant"

_ENDS = 8000  # characters read at each end of a longer message, whose middle was pasted
_UNSPACED = string.ascii_letters + string.digits + string.punctuation
_TAGS = (
    "memory-context|mem|system-reminder|hook_context|session_context|environment_context"
    "|user_instructions|task-notification|teammate-message|channel|claude-mem-context|think(?:ing)?"
    "|ide_selection|ide_opened_file|command-(?:name|message|args)|local-command-\\w+|bash-\\w+"
    "|user-prompt-submit-hook|tool_(?:result|response|call|output)|function_results"
)
# Gemini escapes the angle brackets of injected text. A span that is never closed runs to the end.
_SPAN = re.compile(
    rf"(?s)(?:<|&lt;)({_TAGS})(?: [^<>\n]{{0,300}}?)?(?:>|&gt;).*?(?:(?:<|&lt;)/\1(?:>|&gt;)|\Z)"
    r"|\[记忆上下文\].*?(?:\[/记忆上下文\]|\Z)"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PRIVATE = re.compile(r"(?i)<\s*+(/?)\s*+private\s*>")
_FENCE = re.compile(r"(?s)(```|~~~).*?(?:\1|\Z)")
_NOTES = [words["note"] for words in WORDING.values()]


class Turn(NamedTuple):
    """One message. `start` and `end` are byte offsets in its transcript."""

    role: str
    text: str
    line: int = 0
    start: int = 0
    end: int = 0


def typed(text: str) -> str:
    """Without the colours and fixed spaces that copying from a terminal or a page brings along."""
    return (_COLOUR.sub("", text) if "\x1b" in text else text).replace("\xa0", " ")


def prose(text: str) -> str:
    """The speaker's own words."""
    text = typed(text)
    if "<" in text or "&lt;" in text or "[记忆" in text:
        text = _SPAN.sub("", _public(text))
    for note in _NOTES:
        text = text.replace(note, "")
    if "```" in text or "~~~" in text:
        text = _FENCE.sub("", text)
    if len(text) > 2 * _ENDS:  # cut between words, as half a secret would not be recognised
        head, tail = text[:_ENDS].rstrip(_UNSPACED), text[-_ENDS:].lstrip(_UNSPACED)
        text = f"{head}…\n…{tail}"
    return text.strip()


def is_open(text: str) -> bool:
    """Whether the text stops inside a span that `prose` drops."""
    return not prose(f"{text}\0").endswith("\0")


def _public(text: str) -> str:
    kept, depth, position = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[position : tag.start()])
        depth, position = max(0, depth + (-1 if tag[1] else 1)), tag.end()
    return "".join(kept) + ("" if depth else text[position:])


@lru_cache(maxsize=64)
def masked(turn: Turn) -> Turn:
    """The turn as it may be stored or sent. Mask before cutting: half a token is not recognised."""
    text = re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "", turn.text)
    return turn._replace(text=secrets.mask(text))
