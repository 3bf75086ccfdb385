"""Instruction and rule files (CLAUDE.md, AGENTS.md, .mdc), and Claude Code's MEMORY.md."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from memtool import secrets
from memtool.importers import markdown, pieces
from memtool.importers.source import Note, Source

_TAG = r"<(/?)(claude-mem-context|memory-context|system-reminder)>"
_MARKER = r"(?i)<!--(?!.*(?:manual|custom|user)).*?\b(?:(end)|begin|start)\b.*-->$"
_MENTION = re.compile(r"(?<![^\s(:：])@([^\s`@]+\.mdc?)\b")
_ONLY_MENTIONS = re.compile(r"\s*([-*+] )?(@[^\s@]+\.mdc?\s*)+")
_INDEX_LINE = re.compile(
    r"\s*+(?:[-*+|]|\d+[.)])?\s*+\**(?:\[[^\[\]]*\]\(<?([^)#>]+)|\[\[([^\]|#]+)|"
    r"`?([\w./-]+\.md)[`*]*(?= ?[:：|—–-]|$))"
)
_BOILERPLATE = re.compile(r"(?i)This file provides guidance to [^.]*(\.ai/code\))?[^.]*\.$")
_DIRECTIVE = re.compile(
    r"(?i)\b(always|never|must|should|prefer|avoid|don't|do not)\b|^\W*(use|keep|write|run)\b"
    r"|必须|不要|不得|禁止|一律|始终|总是|优先|避免|务必"
)


def read(source: Source, paths: Sequence[str]) -> tuple[list[Note], list[Path]]:
    """The file's conclusions, and the files that it includes with `@path`."""
    lines, prose = _written_lines(source)
    included = []
    for n in prose:
        mentions = _MENTION.findall(re.sub(r"`[^`]*`", "", lines[n]))
        included += [source.file.parent / os.path.expanduser(name) for name in mentions]
        line = lines[n][:400]
        if _ONLY_MENTIONS.fullmatch(line) or _BOILERPLATE.match(line) or _is_index(source, line):
            lines[n] = ""
    description = source.header.text("description")
    always = source.header.is_true("alwaysapply") or source.header.text("trigger") == "always_on"
    fields: dict[str, Any] = {
        "paths": paths,
        "pinned": always,
        "cues": [description] if description and not (always or paths) else [],
    }
    secret_lines = _lines_of_long_secrets(source.body)
    notes = []
    for piece in pieces.split("\n".join(lines), description if len(description) <= 80 else ""):
        if secret_lines.intersection(range(piece.start, piece.end)):
            source.report.skip(source.label, "this looks like a private key", piece.start + 1)
        else:
            kind = "preference" if _DIRECTIVE.search(f"{piece.text} {piece.context}") else "fact"
            notes.append(
                source.piece(piece.start + 1, piece.context, piece.text, type=kind, **fields)
            )
    return notes, included


def globs(source: Source, folder: str) -> list[str]:
    """The code that a rule file is about. One in a subfolder applies to that folder."""
    stated = [g.strip("\"'") for g in source.header.items("paths", "paths", "globs", "applyto")]
    if not folder:
        return stated
    return [g if g.startswith(f"{folder}/") else f"{folder}/{g}" for g in stated or ["**"]]


def _written_lines(source: Source) -> tuple[list[str], list[int]]:
    """The lines, blank where a tool wrote them or they are comments; and which are not code."""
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
        source.report.skip(source.label, "a block that a tool generated", start + 1)
        lines[start:end] = [""] * (end - start)
    comment = None
    for n in prose:
        if comment is None and lines[n].lstrip().startswith("<!--"):
            comment = n
        if comment is not None and "-->" in lines[n]:
            lines[comment : n + 1] = [*[""] * (n - comment), lines[n].partition("-->")[2].strip()]
            comment = None
        elif re.fullmatch(r"</?[\w-]+>", lines[n].strip()):
            lines[n] = ""
    return lines, prose


def _is_index(source: Source, line: str) -> bool:
    """Whether a line of MEMORY.md only points at a note, which is read in its own right."""
    if source.file.name.lower() != "memory.md" or not (found := _INDEX_LINE.match(line)):
        return False
    name = unquote(found[1] or found[3] or f"{found[2]}.md")
    bare = not re.search(r"\w", line[found.end() :]) and "://" not in name
    in_notes = (
        not os.path.exists(source.file.parent / ".git") or source.file.parent.name == "memory"
    )
    return bare or (in_notes and os.path.isfile(source.file.parent / name))


def _lines_of_long_secrets(text: str) -> set[int]:
    """A key that spans paragraphs would not be recognised once they are split."""
    spans = (f for f in secrets.find(text) if "\n" in text[f.start : f.end])
    return {
        n for _, a, b in spans for n in range(text.count("\n", 0, a), text.count("\n", 0, b) + 1)
    }
