"""Removes from a site's texts the mentions of memories that the site may not show."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import unquote

from memtool.format import document, field_rules
from memtool.format.memory import Memory
from memtool.site import links, markdown
from memtool.text import fold

# The ways to mention a memory, besides a wikilink: by its id, in a Markdown link, or by its file.
_ID = re.compile(r"\b(?P<target>[0-9a-f]{8})(?:-[0-9a-f-]{27})?\b", re.I | re.ASCII)
_LINK = re.compile(r"\[[^\[\]\n]*\]\(<?(?P<target>[^():<>\n]+\.md)(?:[#> ][^()\n]*)?\)", re.I)
_FILE = re.compile(r"(?<![\w.%/~-])(?P<target>[\w.%/~-]{1,400}\.md)\b", re.I)


class Redactor:
    """Replaces the mentions of hidden memories, and leaves text that only resembles one."""

    def __init__(self, hidden: Sequence[Memory], shown: Sequence[Memory], stand_in: str) -> None:
        self._any_hidden = bool(hidden)
        self._stand_in = stand_in
        self._hidden = links.Directory(hidden)
        self._shown = links.Directory(shown if hidden else ())  # unused if nothing is hidden

    def memory(self, memory: Memory) -> Memory:
        """Return a memory without such mentions in any of the texts that its page prints."""
        if not self._any_hidden:
            return memory
        text = self.text(memory.text, memory)
        title = self.text(memory.title, memory)
        if text != memory.text and memory.title == document.title_of(memory.text):
            title = document.title_of(text)  # the old one may be cut off in the middle of a link

        changes: dict[str, Any] = {"text": text, "title": title}
        if title != memory.title:  # the file's name was made from the title
            folder = memory.path.rpartition("/")[0]
            changes["path"] = f"{folder}/….md"
        if memory.source:
            changes["source"] = self.text(memory.source, memory)
        for name in field_rules.label_lists():
            if name != "tags":  # a tag names a topic, which many memories share
                changes[name] = [self.text(item, memory) for item in getattr(memory, name)]
        return memory._replace(**changes)

    def text(self, text: str, origin: Memory) -> str:
        """Return one of the texts of `origin` without such mentions."""
        if self._any_hidden:
            for pattern in (links.WIKILINK, _LINK, _FILE, _ID):
                text = self._replace(pattern, text, origin)
        return text

    def _replace(self, pattern: re.Pattern[str], text: str, origin: Memory) -> str:
        @cache
        def code_ranges() -> list[range]:  # few texts have a mention, so few need parsing
            return markdown.code_ranges(text)

        def replace(mention: re.Match[str]) -> str:
            target = mention["target"]
            memory = self._hidden.find(target, origin)
            if not memory or self._shown.find(target, origin):
                return mention[0]
            in_code = any(mention.start() in span for span in code_ranges())
            if _is_meant(mention, memory, in_code):
                return self._stand_in
            return mention[0]

        return pattern.sub(replace, text)


def _is_meant(mention: re.Match[str], memory: Memory, in_code: bool) -> bool:
    """Return whether text that could name this memory does. Any repository may have a notes.md."""
    if mention.re is _ID:
        return memory.id.startswith(mention[0].lower())
    parts = [part for part in unquote(mention["target"]).split("/") if part not in (".", "..")]
    folders, name = parts[:-1], parts[-1]
    if _is_folder_in_store(folders, memory):
        return True
    if in_code:
        return False
    in_other_folder = any(folder != (memory.project or "global") for folder in folders)
    if mention.re is _FILE:
        same_name = fold(name) == fold(f"{memory.name}.md")
        return same_name and _is_distinctive(memory.name) and not in_other_folder
    return _is_distinctive(memory.name) or not in_other_folder


def _is_folder_in_store(folders: Sequence[str], memory: Memory) -> bool:
    """Return whether these folders end like the memory's own, be it live or archived."""
    if not folders or folders[-1] not in ("active", "archived"):
        return False
    written = folders[:-1]
    actual = memory.path.split("/")[:-2]
    pairs = zip(reversed(written), reversed(actual), strict=False)
    return all(one == other for one, other in pairs)


def _is_distinctive(name: str) -> bool:
    """Return whether a file's name has several words, so that it hardly recurs by chance."""
    if "-" in name:
        return True
    return not name.isascii() and len(name) > 3  # Chinese has no spaces to turn into hyphens
