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
            keys = {layout.slug(memory.name), layout.slug(memory.title), memory.id, memory.short_id}
            for key in keys:
                if key:
                    self._named[key].append(memory)

    def find(self, target: str, origin: Memory) -> Memory | None:
        """Return the memory that a link in `origin` names.

        Of several, prefer the named folder, then the project of `origin`, then global, then live.
        """
        without_anchor = unquote(target.partition("#")[0]).strip()
        path = re.sub(r"(?i)\.md\Z", "", without_anchor)
        folders, _, name = path.rpartition("/")

        def nearness(memory: Memory) -> tuple[bool, ...]:
            named = (memory.project or "global") in folders.split("/")
            return named, memory.project == origin.project, not memory.project, memory.active

        for spelling in (target, path, name):
            found = self._named.get(layout.slug(spelling))
            if found:
                return max(found, key=nearness)
        return None
