"""Memories in one file: JSON Lines for programs, or a Markdown digest for people."""

import json
import re
from itertools import groupby, pairwise
from typing import Any

from markdown_it import MarkdownIt

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.index.library import Library

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "html_block"])
# The start of an HTML tag or comment. The group passes over code spans and escapes.
_HTML = re.compile(r"(?s)((?<!`)(`++).*?(?<!`)\2(?!`)|\\.)|<(?=[!?/A-Za-z])(?!https?://)")


def _records(library: Library) -> list[dict[str, Any]]:
    """Each memory as JSON, with its whole committed file as `file`."""
    found = []
    for _, snapshot, scope in library.views:
        memories = snapshot.select(scope, "path")
        blobs = [blob for (blob,) in snapshot.columns(scope, "blob")]
        for memory, data in zip(memories, snapshot.repo.contents(blobs), strict=True):
            found.append({**memory.to_json(), "file": (data or b"").decode()})
    return found


def _json_lines(library: Library) -> str:
    text = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in _records(library))
    # JSON allows these as they are, but many readers take them for the end of a line.
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _digest(library: Library) -> str:
    """A section for each project, and in it each memory, oldest first."""
    memories = sorted(library.select(), key=lambda memory: (_place(memory), memory.created))
    parts = ["# 记忆" if library.settings["language"] == "zh" else "# Memories"]
    for (team, project), members in groupby(memories, _place):
        parts.append("## " + _escaped(f"{team}: " * bool(team) + (project or "global")))
        for memory in members:
            parts += [f"### {_escaped(memory.title)}", _facts(memory), _body(memory)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _place(memory: Memory) -> tuple[str, str]:
    """Its team and its project. The personal store and global, being empty, sort first."""
    return "" if memory.store == PERSONAL else memory.store, memory.project or ""


def _facts(memory: Memory) -> str:
    facts = [
        memory.type,
        memory.updated[:10],
        memory.status != "active" and memory.status,
        memory.importance != "normal" and memory.importance,
        memory.pinned and "pinned",
        memory.expires and f"expires {memory.expires[:10]}",
        ", ".join(memory.tags),
    ]
    return " · ".join([f"`{memory.short_id}`", *(_escaped(str(fact)) for fact in facts if fact)])


def _body(memory: Memory) -> str:
    """The text without its title, changed so that its markup cannot affect the next memory."""
    if memory.text == memory.title:
        return ""
    if not re.search(r"(?m)<|^ {0,3}(#|```|~~~|=+ *$|-+ *$)", memory.text):
        return memory.text
    lines = memory.text.split("\n")
    tokens = _MARKDOWN.parse(f"{memory.text}\n\n.")  # an open fence swallows the last line
    if tokens[-1].type == "fence":
        lines.append(tokens[-1].markup)
    for token, inline in reversed(list(pairwise(tokens))):
        if token.type == "heading_open" and token.map and not token.level:
            heading = f"{'#' * min(6, int(token.tag[1]) + 3)} {_without_html(inline.content)}"
            lines[slice(*token.map)] = [] if inline.content == memory.title else [heading]
        elif inline.type == "inline" and inline.map:
            span = slice(*inline.map)
            lines[span] = [_without_html("\n".join(lines[span]))]
    return "\n".join(lines).strip("\n")


def _without_html(text: str) -> str:
    return _HTML.sub(lambda found: found[1] or "\\<", text)


def _escaped(text: str) -> str:
    return re.sub(r"[\\<\[*]", r"\\\g<0>", text)


def export(
    ctx: Context, format: str = "jsonl", *, all: bool = False, all_projects: bool = True
) -> str:
    """`jsonl` has each memory and its file. `markdown` lists live memories, or `all`."""
    if format not in ("jsonl", "markdown"):
        raise MemtoolError(f"there is no format {format!r}", "use jsonl or markdown")

    def run(library: Library) -> str:
        library.warn_about([])
        library = library.within(all_projects=all_projects)
        if format == "jsonl":
            return _json_lines(library.within(live=False, any_session=not ctx.session))
        return _digest(library.within(live=not all))

    return ctx.read(run)
