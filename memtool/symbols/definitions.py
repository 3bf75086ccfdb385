"""Which of some names a file defines: as a function, a type, a constant or a setting."""

import os
import re
from collections.abc import Collection, Container
from pathlib import Path

MAX_FILE_BYTES = 1 << 20  # a larger file is generated, or is data
_LONGEST_LINE = 400
_MOST_OCCURRENCES = 50  # of one name, that are tried as its definition

_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", ".csv", ".log", ".lock", ".jsonl")
_SETTINGS = (".yaml", ".yml", ".toml", ".json", ".jsonc", ".ini", ".cfg", ".conf", ".properties")

# Each of these is matched against the part of the line before the name.
_AFTER_KEYWORD = r"""(?x)
    (?:^|[\s(])
    (?:def[a-z]*|class|function\*?|func|fn|fun|sub|struct|enum|interface|trait|type|typealias
      |module|object|record|protocol|union|message|const|let|var|val|macro_rules!|\#define
      |(?i:create\s(?:\w+\s)*?(?:table|view|function|procedure)(?:\sif\snot\sexists)?))
    \s+
    (?:\([^)]*\)\s*|<[^>]*>\s*|mut\s+)?  # a Go receiver, type parameters or Rust's `mut`
    [*&$"`]?(?:\w+[.:]+)*\Z
"""
# Modifiers and a type, as in `public static List<String> ` or `char *Parser::`.
_AFTER_TYPE = r"\s*(?:[\w:.?\[\]<>,]+[\s*&]+)+(?:\w+::)*\Z"
# A line that starts like this uses a name, whatever follows.
_USE = r"""(?x)
    \s*(?:\#(?!define)|//|/?\*|--|;|@
      |(?:import|from|use|using|return|await|yield|throw|raise|new|if|elif|else|for|while|with
        |switch|case|assert|go|defer|echo|puts|print|not|and|or)\b)
"""
# These are matched against the rest of the line.
_ASSIGNMENT = r"""["']?\s*(?::|=(?![=>~])|<-)"""
_PARAMETERS = r"\s*(?:<[^>]*>)?\("
_FUNCTION_VALUE = r"\s*[:=]\s*(?:async\s*)?(?:function\b|\([^)]*\)[^=]*=>)"


def _word_table() -> bytes:
    table = bytearray(b" " * 256)
    for byte in b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-":
        table[byte] = byte
    return bytes(table)


_KEEP_WORDS = _word_table()


def is_prose(path: str) -> bool:
    """Whether a file is text or data, which may mention names but defines none."""
    return path.lower().endswith(_PROSE)


def in_file(file: Path, names: Container[str]) -> list[str]:
    """Return those of the names that the file defines. A file that cannot be read defines none."""
    try:
        if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
            return []
        data = file.read_bytes()
    except (OSError, ValueError):
        return []
    return in_content(file.name, data, names)


def in_content(path: str, data: bytes, names: Container[str]) -> list[str]:
    """Like `in_file`, for the content of a file at this path."""
    suffix = os.path.splitext(path)[1].lower()
    if is_prose(path) or b"\0" in data:
        return []
    present = [word for word in _words(data) if word in names]
    if not present:
        return []
    text = data.decode("utf-8-sig", errors="replace")
    return [name for name in sorted(present) if _is_defined(name, text, suffix in _SETTINGS)]


def _words(data: bytes) -> Collection[str]:
    """Every word of a file, both with its hyphens and split at them."""
    # A hook does this for each file that is opened, and it is ten times as quick as a pattern.
    text = data.translate(_KEEP_WORDS).decode()
    words = set(text.split())
    for word in [word for word in words if "-" in word]:
        words.update(word.split("-"))
    return words


def _is_defined(name: str, text: str, is_settings_file: bool) -> bool:
    position = 0
    for _ in range(_MOST_OCCURRENCES):
        start = text.find(name, position)
        if start < 0:
            break
        position = start + len(name)
        before = text[max(0, start - _LONGEST_LINE) : start].rpartition("\n")[2]
        after = text[position : position + _LONGEST_LINE].partition("\n")[0].rstrip()
        is_whole_word = not re.search(r"\w\Z", before[-1:]) and not re.match(r"\w", after)
        if is_whole_word and _line_defines(before, name, after, is_settings_file):
            return True
    return False


def _line_defines(before: str, name: str, after: str, is_settings_file: bool) -> bool:
    if re.match(_USE, before) or "require(" in after:
        return False
    is_assigned = bool(re.match(_ASSIGNMENT, after))
    starts_line = before.strip(" \t\"'$-") == ""
    if is_settings_file:
        return is_assigned and (starts_line or before.endswith("."))
    if re.search(_AFTER_KEYWORD, before):
        return True

    if starts_line:
        # An indented assignment is usually to a local variable or a keyword argument.
        is_outermost = not before[:1].isspace()
        is_declared = name.isupper() or bool(re.match(r":[^=(]+=", after))
        if is_assigned and (is_outermost or is_declared) and not after.endswith(","):
            return True
        is_method = bool(re.match(r"\s*\([^()]*\)[^()=]*\{\Z", after))
        return is_method or bool(re.match(_FUNCTION_VALUE, after))

    if re.match(_AFTER_TYPE, before):
        if re.match(_PARAMETERS, after):
            return not after.endswith((";", ".")) or "=>" in after
        return is_assigned or after.startswith((";", " { get"))
    return False
