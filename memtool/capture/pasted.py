"""Telling what the user typed in a prompt from what they pasted, by its layout alone.

Only typed words can go live without review. Text that may be either counts as pasted: the model
still reads it.
"""

import re
from itertools import groupby

from memtool.capture import turns
from memtool.clients import tags

_GAP = "\ufffc"  # stands where code or injected text was, so that a line about it announces nothing
_FEWEST_LOG_LINES = 3
_MOST_SIGNS_IN_PROSE = 0.12  # the share of digits and punctuation

_QUOTATION = re.compile(r"(?m)^[ \t]*>.*\n?")
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*+•·]|\(?\d{1,2}[.)、）](?!\d)|[a-zA-Z][.)] )")
# After a colon, these announce no paste: something that marks its own extent, a list, a mention of
# a file, or the rest of the same sentence.
_NOT_ANNOUNCED = (
    rf'{_GAP}|<|"""|---|```|~~~|{_LIST_ITEM.pattern}|@\w'
    r"|[a-z']+,? [A-Za-z']+,? [A-Za-z']+\b"
)
_PASTE_START = re.compile(
    r"(?m)<(?P<tag>pasted[\w-]*)[^<>\n]*>"
    r"|^<(?P<block>[\w:-]+)(?: [^<>\n]*)?> *$"
    r'|^(?P<rule>"""|---+) *$'
    r"|^(?P<fence>[ \t]*(?:```|~~~)\S*) *$"  # never closed, or it would be gone by now
    r"|^(?=#{1,4} \S|--- Content from referenced files ---|\[记忆上下文\]$)"
    r"|^(?P<shell>)(?=\$ \S)"
    rf"|[:：][ \t]*\n(?P<announced>)(?!\s*(?:{_NOT_ANNOUNCED}))"
)
_RULE = re.compile(r'(?m)^(?:"""|---+) *$')
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_LAST_PARAGRAPH = re.compile(r"\n[ \t]*\n(?=[^\n]+\Z)")


def split(prompt: str) -> tuple[str, str]:
    """Return what the user typed in a prompt, and what they pasted."""
    rest = turns.prose(tags.without_envelope(prompt), gap=_GAP)
    quotations = _QUOTATION.findall(rest)
    rest = _QUOTATION.sub(f"{_GAP}\n", rest)

    own = []
    pasted = [*quotations]
    while rest:
        before, paste, rest = _split_at_first_paste(rest)
        typed, logged = _split_off_log_lines(before)
        own.append(typed)
        pasted += [logged, paste]
    return _joined(own), _joined(pasted)


def _joined(parts: list[str]) -> str:
    return "\n".join(filter(None, parts)).replace(_GAP, "").strip()


def _split_at_first_paste(text: str) -> tuple[str, str, str]:
    """Return the text before the first paste, the paste, and the text after it."""
    start = _PASTE_START.search(text)
    if not start:
        return text, "", ""

    before = text[: start.start()]
    rest = text[start.end() :]
    end = None
    if start["tag"] or start["block"]:
        end = re.search(f"</{start['tag'] or start['block']}[^<>\n]*>", rest)
    elif start["rule"]:
        end = _RULE.search(rest)
    elif start["fence"]:
        end = _LAST_PARAGRAPH.search(rest)
    elif start["shell"] is not None:
        end = _BLANK_LINE.search(rest)
    elif start["announced"] is not None:
        before = text[: start.end()]  # the announcement is the user's own
        end = _end_of_announced(rest)

    if not end:
        return before, rest, ""
    return before, rest[: end.start()], rest[end.end() :]


def _end_of_announced(text: str) -> re.Match[str] | None:
    """Find where the user goes on writing after a paste that a colon announced.

    That is the last paragraph, if it is prose after a program's output, or if the paste is one
    block that starts on the very next line. The last paragraph of a letter is its author's.
    """
    last = _LAST_PARAGRAPH.search(text)
    if last is None:
        return None
    paste = text[: last.start()].rstrip()
    if paste.endswith((",", "，")):  # a letter's greeting
        return None
    if not _is_prose(paste) and _is_prose(text[last.end() :]):
        return last
    if paste.startswith("\n") or _BLANK_LINE.search(paste):
        return None
    return last


def _is_prose(text: str) -> bool:
    signs = sum(not char.isalpha() and not char.isspace() for char in text)
    return signs <= _MOST_SIGNS_IN_PROSE * len(text)


def _split_off_log_lines(text: str) -> tuple[str, str]:
    """Return the other lines, and the runs of lines that all start with a time or the same sign."""
    typed: list[str] = []
    logged: list[str] = []
    for prefix, group in groupby(text.split("\n"), _log_prefix):
        lines = list(group)
        if prefix and len(lines) >= _FEWEST_LOG_LINES:
            logged += lines
        else:
            typed += lines
    return "\n".join(typed), "\n".join(logged)


def _log_prefix(line: str) -> str:
    """Return the line's first word with its numbers levelled, unless that is a word or a bullet."""
    first_word = line.strip().partition(" ")[0]
    if _LIST_ITEM.match(line) or first_word.replace("'", "").isalpha():
        return ""
    if re.search(r":\d+$", first_word):  # a place in any file
        return ":0"
    return re.sub(r"\d+", "0", first_word)
