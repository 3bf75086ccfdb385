"""What was said in a conversation, without what was only shown, injected or kept private."""

import re
import string
import time
from datetime import datetime
from typing import NamedTuple

from memtool import secrets
from memtool.clients import tags
from memtool.clients.records import ASSISTANT as ASSISTANT
from memtool.clients.records import USER as USER
from memtool.inject.block import WORDING

# The roles of turns that nobody said.
FAILED = "failed"  # a shell command that failed
WORKED = "worked"  # one that ran after it
SAVED = "saved"  # a note in the assistant's own memory

_ENDS = 8000  # characters read at each end of a longer message, whose middle was pasted
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A tag in backticks is only being named.
_PRIVATE = re.compile(r"(?i)`</?private>`|(?P<tag><\s*+(?P<closing>/?)\s*+private\s*>)")
# Gemini escapes the angle brackets of injected text.
_OPENING_TAG = (
    rf"(?<!`)(?:<|&lt;)({tags.pattern(tags.NOT_THE_USERS)})(?: [^<>\n]{{0,300}}?)?(?:>|&gt;)"
)
# An element ends at its closing tag. If the same tag opens again first, it was only being named.
_NOT_SAID = re.compile(
    rf"(?s){_OPENING_TAG}(?:(?!(?<!`)(?:<|&lt;)/?\1[ >&]).)*+(?:<|&lt;)/\1(?:>|&gt;)"
    r"|--- Content from referenced files ---.*?--- End of content ---"
    r"|\[记忆上下文\].*?\[/记忆上下文\]"
)
_NOT_SAID_STARTS = ("<", "&lt;", "--- Content", "[记忆")
_MOST_NESTING = 4
_BLOCK_NOTES = [words["note"] for words in WORDING.values()]  # they follow the closing tag
# In a chat, a fence may also open in the middle of a line, if code follows it at once.
_CODE_BLOCK = re.compile(
    r"(?ms)^[ \t]*(?P<tildes>~{3,}+)[^\n]*\n.*?^[ \t]*(?P=tildes)~*"
    r"|^[ \t]*(?P<fence>`{3,}+).*?(?P=fence)"
    r"|(?<!`)(?P<inline>`{3,}+)(?:[^\n]*?|[A-Za-z0-9\n{\[<$].*?)(?P=inline)"
)
_UNCLOSED_BLOCK = re.compile(rf"(?m)^[ \t]*(?:```|~~~|{_OPENING_TAG}$|\[记忆上下文\]$)")


class Turn(NamedTuple):
    """One message of a conversation."""

    role: str
    text: str
    line: int = 0
    start: int = 0  # byte offsets in the transcript
    end: int = 0
    time: str = ""  # as `moment` gives it
    pasted: str = ""  # the part of a prompt that the user did not write
    source: str = ""  # where the words are kept, if that is not the transcript
    folder: str = ""  # the working folder, if the transcript names one
    origin: str = ""  # what this turn shares with its copies in forks of the conversation


def moment(when: object) -> str:
    """Return a record's time as a memory has it, or an empty string. It is never in the future."""
    try:
        if isinstance(when, str):
            when = datetime.fromisoformat(when).timestamp()
        if not isinstance(when, int | float) or when <= 1e8:  # too small to be a date
            return ""
        seconds = when
        if when > 1e11:  # too large for seconds, so it is in milliseconds
            seconds = when / 1000
        local = datetime.fromtimestamp(min(seconds, time.time())).astimezone()
    except (ValueError, OverflowError, OSError):
        return ""
    return local.isoformat(timespec="seconds")


def without_colours(text: str) -> str:
    """Remove the colours and fixed spaces that copying from a terminal or a page brings along."""
    return _COLOUR.sub("", text).replace("\xa0", " ")


def prose(text: str, gap: str = "") -> str:
    """Return the speaker's own words, with `gap` in place of code and injected text.

    Private spans are removed too. Only they hide what follows if they are never closed.
    """
    text = _without_spans(text, gap)
    if len(text) > 2 * _ENDS:
        # Cut between words, as half a secret would not be recognised.
        head = text[:_ENDS].rstrip(_WORD_CHARACTERS)
        tail = text[-_ENDS:].lstrip(_WORD_CHARACTERS)
        text = f"{head}…\n…{tail}"
    return text.strip()


def is_open(text: str) -> bool:
    """Return whether the text stops inside a span that `prose` would drop once it is closed."""
    return ends_in_private(text) or bool(_UNCLOSED_BLOCK.search(_without_spans(text, "")))


def ends_in_private(text: str) -> bool:
    return not _without_private(f"{text}\0").endswith("\0")


def _without_spans(text: str, gap: str) -> str:
    text = without_colours(text).replace("\r\n", "\n")
    if any(start in text for start in _NOT_SAID_STARTS):  # the search is slow, and rarely needed
        text = _without_private(text)
        for _ in range(_MOST_NESTING):  # the innermost elements go first
            text, removed = _NOT_SAID.subn(gap, text)
            if not removed:
                break
    for note in _BLOCK_NOTES:
        text = text.replace(note, "")
    if "```" in text or "~~~" in text:
        text = _CODE_BLOCK.sub(gap, text)
    return text


def _without_private(text: str) -> str:
    """Remove <private> spans. They may nest, and one that is never closed runs to the end."""
    kept = []
    depth = 0
    position = 0
    for tag in _PRIVATE.finditer(text):
        if not tag["tag"]:
            continue
        if depth == 0:
            kept.append(text[position : tag.start()])
        if tag["closing"]:
            depth = max(0, depth - 1)
        else:
            depth += 1
        position = tag.end()
    if depth == 0:
        kept.append(text[position:])
    return "".join(kept)


def safe(text: str) -> str:
    """Return the text as it may be stored or sent: no secrets, and no control characters.

    Call this before cutting a text, as half a secret is not recognised.
    """
    return secrets.mask(_CONTROL.sub("", text))


def abridged(text: str, limit: int) -> str:
    """Return a long text without its middle. The request or the result is usually at one end."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} […] {text[-half:]}"
