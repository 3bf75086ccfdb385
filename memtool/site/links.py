"""Which memory a link names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from memtool.format import layout
from memtool.format.memory import Memory

WIKILINK = re.compile(
    r"(?:!|(?<![A-Za-z0-9_)])(?<![^\]]\]))"  # not an index, as in df[[col]]
    r"""\[\[(?![\s"':]|[\d\s,.]+\]\])"""  # nor code such as [[ -f x ]] or [[1, 2]]
    r"(?P<target>[^\[\]|\n]+?)(?:\\?\|(?P<label>[^\[\]\n]*))?\]\]"
)
WEB = re.compile(r"(?i)(https?://|mailto:)\S+\Z")
NOTE = re.compile(r"(?i)[^:]*\.md(#.*)?\Z")


class Directory:
    """Memories by file name, title and id, however a link spells them."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        self._named: dict[str, list[Memory]] = defaultdict(list)
        for memory in memories:
            for key in {layout.slug(memory.name), layout.slug(memory.title)} - {""}:
                self._named[key].append(memory)
            self._named[memory.id].append(memory)
            self._named[memory.short_id].append(memory)

    def find(self, target: str, origin: Memory) -> Memory | None:
        """Of several, prefer the named folder, then `origin`'s project, then global, then live."""
        path = re.sub(r"(?i)\.md\Z", "", unquote(target.partition("#")[0]).strip())
        folders, _, name = path.rpartition("/")

        def nearness(memory: Memory) -> tuple[bool, ...]:
            named = (memory.project or "global") in folders.split("/")
            return named, memory.project == origin.project, not memory.project, memory.active

        for spelling in (target, path, name):
            if found := self._named.get(layout.slug(spelling)):
                return max(found, key=nearness)
        return None
