"""What was said in a conversation, without what was only shown, injected or kept private."""

import re
import string
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memtool import secrets
from memtool.inject.block import WORDING

USER, ASSISTANT = "user", "assistant"
# A shell command that failed, one that ran after it, and a note in the assistant's own memory.
FAILED, WORKED, SAVED = "failed", "worked", "saved"

_ENDS = 8000  # characters read at each end of a longer message, whose middle was pasted
_UNSPACED = string.ascii_letters + string.digits + string.punctuation
_TAGS = (
    "memory-context|mem|system-reminder|hook_context|session_context|environment_context"
    "|user_instructions|task-notification|teammate-message|channel|claude-mem-context|think(?:ing)?"
    "|ide_selection|ide_opened_file|command-(?:name|message|args)|local-command-\\w+|bash-\\w+"
    "|user-prompt-submit-hook|tool_(?:result|response|call|output)|function_results"
    "|qwen:[\\w-]+|system_instruction|subagent_notification|turn_aborted|user_shell_command|skill"
    "|attached_files|additional_data|file_contents?|attachments?"
)
# Gemini escapes the angle brackets of injected text. A span that is never closed runs to the end.
_SPAN = re.compile(
    rf"(?s)(?:<|&lt;)({_TAGS})(?: [^<>\n]{{0,300}}?)?(?:>|&gt;).*?(?:(?:<|&lt;)/\1(?:>|&gt;)|\Z)"
    r"|--- Content from referenced files ---.*?(?:--- End of content ---|\Z)"
    r"|\[记忆上下文\].*?(?:\[/记忆上下文\]|\Z)"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PRIVATE = re.compile(r"(?i)<\s*+(/?)\s*+private\s*>")
_FENCE = re.compile(r"(?s)(```|~~~).*?(?:\1|\Z)")
# Where a prompt stops being the user's own words: a client's mark, a line that announces someone
# else's text, or the heading of a document.
_PASTE = re.compile(
    r"(?im)<pasted[\w-]*[^<>\n]*>|^(?=#{1,4} \S)|^(?:\"\"\"|---+)$"
    r"|(?:\b(?:report|issue|ticket|e-?mail|logs?|output|error|comments?|review|feedback|message"
    r"|said|wrote|says|sent|pasted?|docs?|readme|summary|transcript)\b|报错|反馈|日志|邮件|原文|如下)"
    r"[^\n.!?]{0,60}[:：][ \t]*$"
)
_PASTE_END = re.compile(r"(?m)</pasted[\w-]*[^<>\n]*>|^(?:\"\"\"|---+)$")
_OUTPUT = re.compile(r"(?i)log|output|error|报错|日志")  # people go on writing after such a paste
_LAST_PARAGRAPH = re.compile(r"\n\s*\n(?=[^\n]+\Z)")
_QUOTATION = re.compile(r"(?m)^[ \t]*>.*\n?")
_NOTES = [words["note"] for words in WORDING.values()]


class Turn(NamedTuple):
    """One message. `start` and `end` are byte offsets in its transcript.

    `pasted` is the part of a prompt that the user did not write. `source` names where the words
    are kept, if that is not the transcript.
    """

    role: str
    text: str
    line: int = 0
    start: int = 0
    end: int = 0
    time: str = ""
    pasted: str = ""
    source: str = ""


def moment(when: object) -> str:
    """A record's time as a memory has it, or nothing. It is never in the future."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(when, str):
            when = datetime.fromisoformat(when).timestamp()
        if isinstance(when, int | float) and when > 1e8:
            seconds = min(when / 1000 if when > 1e11 else when, time.time())
            return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
    return ""


def typed(text: str) -> str:
    """Without the colours and fixed spaces that copying from a terminal or a page brings along."""
    return (_COLOUR.sub("", text) if "\x1b" in text else text).replace("\xa0", " ")


def prose(text: str) -> str:
    """The speaker's own words."""
    text = typed(text)
    if "<" in text or "&lt;" in text or "[记忆" in text or "--- Content" in text:
        text = _SPAN.sub("", _public(text))
    for note in _NOTES:
        text = text.replace(note, "")
    if "```" in text or "~~~" in text:
        text = _FENCE.sub("", text)
    if len(text) > 2 * _ENDS:  # cut between words, as half a secret would not be recognised
        head, tail = text[:_ENDS].rstrip(_UNSPACED), text[-_ENDS:].lstrip(_UNSPACED)
        text = f"{head}…\n…{tail}"
    return text.strip()


def split_pasted(prompt: str) -> tuple[str, str]:
    """What the user wrote, and what they pasted. A paste with no closing mark runs to the end."""
    if "\n" not in prompt and "<pasted" not in prompt and not prompt.startswith(">"):
        return prompt, ""
    own, pasted, rest = [], _QUOTATION.findall(prompt), _QUOTATION.sub("", prompt)
    while start := _PASTE.search(rest):
        is_mark = start[0].startswith(("<", '"', "-"))
        own.append(rest[: start.start() if is_mark else start.end()])
        rest = rest[start.end() :].lstrip()
        if not is_mark and (mark := _PASTE.match(rest)) and mark[0].startswith(("<", '"', "-")):
            is_mark, rest = True, rest[mark.end() :]
        end = _PASTE_END.search(rest) if is_mark else None
        if not is_mark and _OUTPUT.match(start[0]):
            end = _LAST_PARAGRAPH.search(rest)
        pasted.append(rest[: end.start()] if end else rest)
        rest = rest[end.end() :] if end else ""
    return "\n".join([*own, rest]).strip(), "\n".join(pasted).strip()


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


def safe(text: str) -> str:
    """The text as it may be stored or sent. Mask before cutting: half a token is not recognised."""
    return secrets.mask(re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "", text))


def abridged(text: str, limit: int) -> str:
    """A long text without its middle. The request or the result is usually at one end."""
    return text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-(limit // 2) :]}"
