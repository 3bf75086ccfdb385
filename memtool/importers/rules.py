"""Read a rule file, such as CLAUDE.md, AGENTS.md, a `.mdc` file or Claude Code's MEMORY.md.

`splitter.py` cuts the text into sections, each of which is one *rule*. This module removes what is
no rule before that, gives each rule its fields afterwards, and reports the lines that are in none.
"""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from memtool import fences, secrets
from memtool.clients import rule_files, tags
from memtool.errors import MemtoolError
from memtool.format import document, rules_block
from memtool.importers import markdown, splitter
from memtool.importers.entry import Entry
from memtool.importers.source import MAX_TITLE, SourceFile
from memtool.importers.splitter import Piece
from memtool.text import shorten

_TITLE_ROOM = 60  # the characters of a rule that its title shows after a long context
# A description names the file's topic, and leads its rules, as it may reverse them.
_MAX_TOPIC = 300

# The header keys with which the tools limit a rule file to some paths, and their other keys.
_SCOPE_KEYS = ("globs", "glob", "applyto", "filematchpattern")
_OTHER_KEYS = (
    *("paths", "alwaysapply", "trigger", "inclusion", "description", "title", "name", "metadata"),
    *("tags", "tag", "created", "updated", "modified", "date", "author", "version", "type"),
)
_CONFLICT_MARKERS = re.compile(r"(?ms)^<{7} .*?^={7}$.*?^>{7} ")

# The tags and the comments between which tools write into a rule file.
_GENERATED_TAG = re.compile(rf"<(?P<ends>/?)({tags.pattern(tags.INJECTED)})>")
_GENERATED_COMMENT = re.compile(
    r"""
    <!--
    (?! .* (?:manual|custom|user) )                 # such a block is left for the user to write
    .*? \b (?: (?P<ends>end) | begin | start ) \b
    .* --> $
    """,
    re.VERBOSE | re.IGNORECASE,
)
# All that may differ between the line that opens such a block and the line that closes it.
_NOT_BLOCK_NAME = re.compile(r"\b(begin|start|end)\b|\W")

# A line, or a bullet, with nothing but `@path.md` includes.
_ONLY_INCLUDES = re.compile(r"\s*([-*+] )?(@[^\s@]+\.mdc?\s*)+")
# The sentence that Claude Code's `/init` opens a file with.
_BOILERPLATE = re.compile(
    r"This file provides guidance to [^.]*(\.ai/code\))?[^.]*\.$", re.IGNORECASE
)
_LINK_TO_NOTE = re.compile(
    r"""
    \s*+ (?: [-*+|] | \d+[.)] )? \s*+ \**                        # a bullet, a cell or a number
    (?: \[ [^\[\]]* \] \( <? (?P<target> [^)#>]+ )               # [Title](note.md)
      | \[\[ (?P<wikilink> [^\]|#]+ )                            # [[note]]
      | `? (?P<name> [\w./-]+ \.md ) [`*]* (?= [ ]?[:：|—–-] | $ )  # note.md: what it is about
    )
    """,
    re.VERBOSE,
)
# A line with no words, or with only a closing tag.
_WORDLESS_LINE = re.compile(r"\W*|</[\w-]+>\s*")


class RuleFile(NamedTuple):
    """A file's rules, and the files that it includes with `@path`."""

    entries: list[Entry]
    includes: list[Path]


def read(source: SourceFile, paths: Sequence[str]) -> RuleFile:
    """Read the rules of a file. `paths` are the globs that they apply to."""
    source.is_rules = True
    if _CONFLICT_MARKERS.search(fences.strip_code(source.body)):
        raise MemtoolError("it has an unresolved merge conflict", "resolve it", source.label)
    _clean(source)
    _warn_of_unread_scope(source)
    lines = source.body.split("\n")
    code_lines = markdown.fenced_lines(source.body)

    includes = []
    pointer_lines = set()
    rule_lines = list(lines)
    for number, line in enumerate(lines):
        if number in code_lines:
            continue
        includes += rule_files.included_by(source.file, line)
        if _is_pointer(source, line[:400]):
            pointer_lines.add(number)
            rule_lines[number] = ""

    pieces = splitter.split("\n".join(rule_lines), _topic(source))
    _report_unused_lines(source, lines, pieces, pointer_lines)
    fields = _fields(source, paths)
    return RuleFile([_entry(source, piece, fields) for piece in pieces], includes)


def globs(source: SourceFile, folder: str) -> list[str]:
    """Return the globs of the code that a rule file is about.

    `folder` is the subfolder that the file applies to, or empty for the whole project.
    """
    stated = source.header.globs(*_SCOPE_KEYS)
    if not folder:
        return stated
    if not stated:
        return [f"{folder}/**"]
    return [f"{folder}/{glob.removeprefix(f'{folder}/')}" for glob in stated]


def _clean(source: SourceFile) -> None:
    """Remove generated blocks, comments and odd spaces from the body. Lines keep their numbers."""
    lines = rules_block.blanked(source.body).split("\n")
    for start, end in _generated_blocks(lines, markdown.fenced_lines(source.body)):
        source.report.skip(source.label, "a block that a tool generated", start + 1, end)
        lines[start:end] = [""] * (end - start)
    source.replace_body("\n".join(line.replace("\xa0", " ").rstrip() for line in lines))
    source.drop_comments()


def _generated_blocks(lines: list[str], code_lines: set[int]) -> list[tuple[int, int]]:
    """Return the first line (from 0) and the end of each block that a tool wrote."""
    blocks = []
    opened: dict[str, int] = {}
    for number, line in enumerate(lines):
        line = line.strip()[:200]
        marker = _GENERATED_TAG.match(line) or _GENERATED_COMMENT.match(line)
        if not marker or number in code_lines:
            continue
        without_version = line.lower().partition(" v:")[0]
        name = _NOT_BLOCK_NAME.sub("", without_version)
        if not marker["ends"]:
            opened.setdefault(name, number)
        elif name in opened:
            blocks.append((opened.pop(name), number + 1))
    # A tag that is never closed runs to the end. A lone comment may be an ordinary one.
    for start in opened.values():
        if _GENERATED_TAG.match(lines[start].strip()):
            blocks.append((start, len(lines)))
    return blocks


def _is_pointer(source: SourceFile, line: str) -> bool:
    """Return whether a line only points to another file, or says what this one is."""
    if _ONLY_INCLUDES.fullmatch(line) or _BOILERPLATE.match(line):
        return True
    return source.file.name.lower() == "memory.md" and _links_to_note(source.file.parent, line)


def _links_to_note(folder: Path, line: str) -> bool:
    """Return whether a line of MEMORY.md only lists a note, which is read in its own right."""
    link = _LINK_TO_NOTE.match(line)
    if not link:
        return False
    name = unquote(link["target"] or link["name"] or f"{link['wikilink']}.md")
    has_description = re.search(r"\w", line[link.end() :])
    if not has_description and "://" not in name:
        return True
    # In a repository's root the linked file is not imported, so the description is all we get.
    if os.path.exists(folder / ".git") and folder.name != "memory":
        return False
    return os.path.isfile(folder / name)


def _topic(source: SourceFile) -> str:
    """Return the header's description if it should lead the file's rules, or an empty string."""
    description = source.header.text("description")
    if len(description) > _MAX_TOPIC:
        return ""
    return description


def _warn_of_unread_scope(source: SourceFile) -> None:
    """Warn of header keys that may limit where the rules apply, and that are not understood."""
    header = source.header
    if header.globs(*_SCOPE_KEYS):
        return
    for key in header.values:
        if key not in (*_SCOPE_KEYS, *_OTHER_KEYS) and header.text(key):
            source.warn(f"the header key `{key[:40]}` is not known, so it does not limit the rules")
    if header.text("inclusion").lower() == "filematch" or header.text("trigger") == "glob":
        source.warn("the header names no file pattern, so the rules apply to all files")


def _fields(source: SourceFile, paths: Sequence[str]) -> dict[str, Any]:
    """Return the fields that say when a file's rules are given to the assistant."""
    header = source.header
    always = header.is_true("alwaysapply") or header.text("trigger") == "always_on"
    if header.text("inclusion") == "always":
        always = True
    description = header.text("description")
    cues = []
    if description and not always and not paths:
        cues.append(description)
    return {"paths": paths, "pinned": always, "cues": cues}


def _entry(source: SourceFile, piece: Piece, file_fields: dict[str, Any]) -> Entry:
    fields = file_fields | {"type": "preference", "title": _title(piece, "Rules")}
    if source.file.name.lower() == "memory.md":
        fields |= {"type": "fact", "title": _title(piece, "Notes")}
    entry = Entry.at_line(source, piece.start + 1, piece.context, piece.text, fields)
    entry.last_line = max(piece.lines) + 1
    entry.parts = piece.parts
    return entry


def _title(piece: Piece, untitled: str) -> str | None:
    """Return a title for the rule, or None where the usual one, its first sentence, will do.

    A title is sometimes given to the assistant without the text, so it must not mislead.
    """
    if not piece.is_one_statement:
        # Any one of its lines could be reversed by another.
        return shorten(piece.headings or untitled, MAX_TITLE - 1)
    # After a long context, the usual title shows little or nothing of the rule itself.
    usual = document.title_of(piece.context + piece.text)
    shown = len(usual) - len(piece.context)
    if shown <= 0 or (usual.endswith("…") and shown < _TITLE_ROOM / 2):
        first_line = piece.text.partition("\n")[0]
        if len(piece.context) + _TITLE_ROOM >= MAX_TITLE:
            return shorten(piece.headings or untitled, MAX_TITLE - 1)
        return shorten(piece.context + first_line, len(piece.context) + _TITLE_ROOM)
    return None


def _report_unused_lines(
    source: SourceFile, lines: list[str], pieces: list[Piece], pointer_lines: set[int]
) -> None:
    """Report each run of lines that is in no rule."""
    used_lines: set[int] = set()
    for piece in pieces:
        used_lines |= piece.lines

    def reason_for(number: int) -> str | None:
        if number in pointer_lines:
            return "it only points to another file, or says what this one is"
        if number in used_lines or _WORDLESS_LINE.fullmatch(lines[number]):
            return None
        if secrets.MASK in lines[number]:  # it was reported when the secret was masked
            return None
        return "a heading, label or picture with no rule under it"

    for reason, run in groupby(range(len(lines)), reason_for):
        if reason:
            numbers = list(run)
            source.report.skip(source.label, reason, numbers[0] + 1, numbers[-1] + 1)
