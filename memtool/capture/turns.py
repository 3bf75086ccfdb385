"""What was said in a conversation, without what was only shown, injected or kept private."""

import re
import string
import time
from datetime import datetime
from typing import NamedTuple

from memtool import fences, secrets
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
_PRIVATE = re.compile(r"(?i)<\s*+(?P<closing>/?)\s*+private\s*>")
# Gemini escapes the angle brackets of injected text. A span that is never closed runs to the end.
_NOT_SAID = re.compile(
    rf"(?s)(?:<|&lt;)({tags.pattern(tags.NOT_THE_USERS)})(?: [^<>\n]{{0,300}}?)?(?:>|&gt;)"
    r".*?(?:(?:<|&lt;)/\1(?:>|&gt;)|\Z)"
    r"|--- Content from referenced files ---.*?(?:--- End of content ---|\Z)"
    r"|\[记忆上下文\].*?(?:\[/记忆上下文\]|\Z)"
)
_NOT_SAID_STARTS = ("<", "&lt;", "--- Content", "[记忆")
_BLOCK_NOTES = [words["note"] for words in WORDING.values()]  # they follow the closing tag

# Where a prompt stops being the user's own words: at a delimiter, at the heading of a document,
# or after a line that announces someone else's text.
_OPENING_DELIMITER = re.compile(r'(?im)<pasted[\w-]*[^<>\n]*>|^(?:"""|---+)$')
_CLOSING_DELIMITER = re.compile(r'(?m)</pasted[\w-]*[^<>\n]*>|^(?:"""|---+)$')
_PASTE_START = re.compile(
    _OPENING_DELIMITER.pattern + r"|^(?=#{1,4} \S)"
    r"|(?:\b(?:report|issue|ticket|e-?mail|logs?|output|error|comments?|review|feedback|message"
    r"|said|wrote|says|sent|pasted?|docs?|readme|summary|transcript)\b|报错|反馈|日志|邮件|原文|如下)"
    r"[^\n.!?]{0,60}[:：][ \t]*$"
)
_OUTPUT = re.compile(r"(?i)log|output|error|报错|日志")  # people go on writing after such a paste
_LAST_PARAGRAPH = re.compile(r"\n\s*\n(?=[^\n]+\Z)")
_QUOTATION = re.compile(r"(?m)^[ \t]*>.*\n?")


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


def prose(text: str) -> str:
    """Return the speaker's own words, without code, private spans and injected text."""
    text = without_colours(text)
    if any(start in text for start in _NOT_SAID_STARTS):  # the search is slow, and rarely needed
        text = _NOT_SAID.sub("", _without_private(text))
    for note in _BLOCK_NOTES:
        text = text.replace(note, "")
    text = fences.strip_blocks(text, mid_line=True)
    if len(text) > 2 * _ENDS:
        # Cut between words, as half a secret would not be recognised.
        head = text[:_ENDS].rstrip(_WORD_CHARACTERS)
        tail = text[-_ENDS:].lstrip(_WORD_CHARACTERS)
        text = f"{head}…\n…{tail}"
    return text.strip()


def is_open(text: str) -> bool:
    """Return whether the text stops inside a span that `prose` drops."""
    return not prose(f"{text}\0").endswith("\0")


def split_pasted(prompt: str) -> tuple[str, str]:
    """Return what the user wrote and what they pasted. An unclosed paste runs to the end."""
    if "\n" not in prompt and "<pasted" not in prompt and not prompt.startswith(">"):
        return prompt, ""

    own = []
    pasted = _QUOTATION.findall(prompt)
    rest = _QUOTATION.sub("", prompt)
    while rest:
        before, paste, rest = _split_at_first_paste(rest)
        own.append(before)
        pasted.append(paste)
    return "\n".join(own).strip(), "\n".join(pasted).strip()


def _split_at_first_paste(text: str) -> tuple[str, str, str]:
    """Return the text before the first paste, the paste, and the text after it."""
    start = _PASTE_START.search(text)
    if not start:
        return text, "", ""

    rest = text[start.end() :].lstrip()
    if _OPENING_DELIMITER.fullmatch(start[0]):
        before = text[: start.start()]
        end = _CLOSING_DELIMITER.search(rest)
    else:
        before = text[: start.end()]  # the announcement is the user's own
        delimiter = _OPENING_DELIMITER.match(rest)
        if delimiter:
            rest = rest[delimiter.end() :]
            end = _CLOSING_DELIMITER.search(rest)
        elif _OUTPUT.match(start[0]):
            end = _LAST_PARAGRAPH.search(rest)
        else:
            end = None

    if not end:
        return before, rest, ""
    return before, rest[: end.start()], rest[end.end() :]


def _without_private(text: str) -> str:
    """Remove <private> spans. They may nest, and one that is never closed runs to the end."""
    kept = []
    depth = 0
    position = 0
    for tag in _PRIVATE.finditer(text):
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
