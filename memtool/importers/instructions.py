"""Instruction and rule files (CLAUDE.md, AGENTS.md, .mdc), and Claude Code's MEMORY.md."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from memtool import secrets
from memtool.clients import folders
from memtool.format import document
from memtool.importers import markdown, phrases, pieces
from memtool.importers.pieces import Piece
from memtool.importers.source import Note, SourceFile
from memtool.text import shorten

_TAG = r"<(/?)(claude-mem-context|memory-context|system-reminder)>"
_MARKER = r"(?i)<!--(?!.*(?:manual|custom|user)).*?\b(?:(end)|begin|start)\b.*-->$"
_ONLY_MENTIONS = re.compile(r"\s*([-*+] )?(@[^\s@]+\.mdc?\s*)+")
_INDEX_LINE = re.compile(
    r"\s*+(?:[-*+|]|\d+[.)])?\s*+\**(?:\[[^\[\]]*\]\(<?([^)#>]+)|\[\[([^\]|#]+)|"
    r"`?([\w./-]+\.md)[`*]*(?= ?[:：|—–-]|$))"
)
_BOILERPLATE = re.compile(r"(?i)This file provides guidance to [^.]*(\.ai/code\))?[^.]*\.$")
_TITLE_ROOM = 60  # characters of a rule that its title shows after a long context


def read(source: SourceFile, paths: Sequence[str]) -> tuple[list[Note], list[Path]]:
    """The file's rules, and the files that it includes with `@path`.

    Every line that is in no rule is reported.
    """
    source.is_rules = True
    written = _without_generated(source).replace("\xa0", " ")
    source.body = "\n".join(line.rstrip() for line in written.split("\n"))
    source.drop_comments()
    lines, code = source.body.split("\n"), markdown.fenced_lines(source.body)
    included = []
    pointers = set()
    for n, line in enumerate(lines):
        if n not in code:
            included += folders.included_by(source.file, line)
            if _is_pointer(source, line[:400]):
                pointers.add(n)
    text = "\n".join("" if n in pointers else line for n, line in enumerate(lines))
    description = source.header.text("description")
    always = source.header.is_true("alwaysapply") or source.header.text("trigger") == "always_on"
    fields: dict[str, Any] = {
        "paths": paths,
        "pinned": always,
        "cues": [description] if description and not (always or paths) else [],
    }
    is_topic = len(description) <= (300 if phrases.negates(description) else 80)
    found = pieces.split(text, description if is_topic else "")
    _report_rest(source, lines, {n for piece in found for n in piece.lines}, pointers)
    return [_note(source, piece, fields) for piece in found], included


def _note(source: SourceFile, piece: Piece, fields: dict[str, Any]) -> Note:
    kind = "preference" if phrases.directs(piece.text) or phrases.directs(piece.context) else "fact"
    note = source.piece(piece.start + 1, piece.context, piece.text, type=kind, **fields)
    note.fields["title"] = _title(piece)
    note.parts, note.last_line = piece.parts, max(piece.lines) + 1
    return note


def _title(piece: Piece) -> str | None:
    """A title is also given alone. The usual one, the first sentence, will mostly do."""
    first, *later = piece.text.split("\n")
    verdicts = (
        line
        for line in later
        if phrases.negates(line)
        and (phrases.refers_to_all_above(line) or phrases.refers_back(line))
        and not (phrases.negates(first) or phrases.directs(first) or phrases.ends_in_colon(line))
    )
    room = min(len(piece.context) + _TITLE_ROOM, 299)
    if verdict := next(verdicts, None):  # the first line alone would say the opposite
        return shorten(piece.context + verdict, room)
    usual = document.title_of(piece.context + piece.text)
    shown = len(usual) - len(piece.context)
    is_cut = shown <= 0 or (usual.endswith("…") and shown < _TITLE_ROOM / 2)
    return shorten(piece.context + first, room) if is_cut and "\n" not in piece.context else None


def _report_rest(source: SourceFile, lines: list[str], kept: set[int], pointers: set[int]) -> None:
    def reason(n: int) -> str:
        if n in pointers:
            return "it only points to another file, or says what this one is"
        # A line around a secret has been reported already.
        empty = re.fullmatch(r"\W*|</[\w-]+>\s*", lines[n]) or secrets.MASK in lines[n]
        return "" if empty or n in kept else "a heading, label or picture with no rule under it"

    for why, run in groupby(range(len(lines)), reason):
        if why and (numbers := list(run)):
            source.report.skip(source.label, why, numbers[0] + 1, numbers[-1] + 1)


def globs(source: SourceFile, folder: str) -> list[str]:
    """The code that a rule file is about. One in a subfolder applies to that folder."""
    stated = [g.strip("\"'") for g in source.header.items("paths", "paths", "globs", "applyto")]
    if not folder:
        return stated
    return [g if g.startswith(f"{folder}/") else f"{folder}/{g}" for g in stated or ["**"]]


def _without_generated(source: SourceFile) -> str:
    """The text, blank where a tool wrote it."""
    lines = source.body.split("\n")
    code = markdown.fenced_lines(source.body)
    prose = [n for n in range(len(lines)) if n not in code]
    opened: dict[str, int] = {}
    spans = []
    for n in prose:
        line = lines[n].strip()[:200]
        if mark := re.match(_TAG, line) or re.match(_MARKER, line):
            name = re.sub(r"\b(begin|start|end)\b|\W", "", line.lower().partition(" v:")[0])
            if not mark[1]:
                opened.setdefault(name, n)
            elif name in opened:
                spans.append((opened.pop(name), n + 1))
    spans += [(n, len(lines)) for n in opened.values() if re.match(_TAG, lines[n].strip())]
    for start, end in spans:
        source.report.skip(source.label, "a block that a tool generated", start + 1, end)
        lines[start:end] = [""] * (end - start)
    return "\n".join(lines)


def _is_pointer(source: SourceFile, line: str) -> bool:
    return bool(
        _ONLY_MENTIONS.fullmatch(line) or _BOILERPLATE.match(line) or _is_index(source, line)
    )


def _is_index(source: SourceFile, line: str) -> bool:
    """Whether a line of MEMORY.md only points at a note, which is read in its own right."""
    if source.file.name.lower() != "memory.md" or not (found := _INDEX_LINE.match(line)):
        return False
    name = unquote(found[1] or found[3] or f"{found[2]}.md")
    bare = not re.search(r"\w", line[found.end() :]) and "://" not in name
    in_notes = (
        not os.path.exists(source.file.parent / ".git") or source.file.parent.name == "memory"
    )
    return bare or (in_notes and os.path.isfile(source.file.parent / name))
