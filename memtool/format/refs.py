"""What a REF, or a link in a memory's header, refers to. This is the one resolver.

A path or an id means one memory wherever it is. A bare name means a memory of the current project
or a global one, since other projects may use the same name for something else.
"""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.memory import Memory
from memtool.text import fold, indented

MIN_PREFIX = 4
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
WIKILINK = r"\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]"  # the group is the name that it links to


class NotFound(MemtoolError):
    """A REF names no memory that this reader can see."""


class NearMiss(NotFound):
    """The same, where the cause lists the nearest memories."""


class InSeveralStores(MemtoolError):
    """A REF names one memory that several stores have, as after an interrupted move."""

    def __init__(self, *args: Any, copies: Sequence["Named"] = ()) -> None:
        super().__init__(*args)
        self.copies = copies


class Target(NamedTuple):
    """As much of a memory as is needed to tell whether a REF means it."""

    id: str
    path: str
    project: str | None
    store: str = ""


class Place(NamedTuple):
    """A store's folder, and the projects in it that the user is working in."""

    root: Path
    projects: Collection[str]


Named = Memory | Target  # a memory, a candidate, or an earlier version of one
T = TypeVar("T", bound=Named)
Step = TypeVar("Step", bound=Hashable)


class Ref:
    """What the user typed, in each of the ways that it can be read."""

    def __init__(self, text: str, cwd: Path | None = None) -> None:
        self.text = text.strip().encode(errors="replace").decode()
        self.name = fold(self.text).removesuffix(".md")
        self.prefix = self.text.lower() if len(self.text) >= MIN_PREFIX else ""
        self.last_id = self.prefix and f"{self.prefix}g"  # sorts after every id with the prefix
        spelled = self.text.replace("\\", "/").replace("\0", "")
        self._spelled = os.path.normpath(spelled).replace("\\", "/")
        self._file = Path(os.path.realpath((cwd or Path()) / os.path.expanduser(spelled)))

    def path_in(self, root: Path) -> str:
        """The path as a store spells it, whether it was given from there, from here, or whole."""
        inside = self._file.is_relative_to(root)
        if inside and not self._spelled.startswith(("memories/", f"{layout.INBOX}/")):
            return self._file.relative_to(root).as_posix()
        return self._spelled


def choose(ref: Ref, items: Iterable[T], places: Mapping[str, Place]) -> list[T]:
    """The items that a REF means. `places` has an entry for each item's store.

    A path or a whole id comes first, then a name, then the start of an id. A name that only other
    projects have is refused, and is not tried as the start of an id.
    """
    items = list(items)
    paths = {store: ref.path_in(place.root) for store, place in places.items()}
    if exact := [i for i in items if i.path == paths[i.store] or i.id == ref.text.lower()]:
        return exact
    named = [item for item in items if _name_of(item) == ref.name]
    if nearby := [i for i in named if not i.project or i.project in places[i.store].projects]:
        return nearby
    if named:
        others = ", ".join(sorted({str(item.project) for item in named}))
        cause = f"no memory matches {ref.text[:80]!r} in this project or global"
        raise NotFound(cause, f"{others} has one of that name: pass --project, or use its id")
    return [item for item in items if ref.prefix and item.id.startswith(ref.prefix)]


def only(ref: Ref, matches: Sequence[T]) -> T:
    """The one match. With none or several, the error says what to do."""
    stores = sorted({item.store for item in matches})
    if len(stores) == len(matches) > 1 and len({item.id for item in matches}) == 1:
        short_id = matches[0].id[:8]
        cause = f"{short_id} is in several stores: {', '.join(stores)}"
        fix = f"`memtool move {short_id} --store NAME` keeps it in that one alone"
        raise InSeveralStores(cause, fix, copies=matches)
    if len(matches) > 1:
        listed = indented(f"{item.id[:8]}  {item.path}" for item in matches)
        raise MemtoolError(f"{ref.text!r} matches several memories:{listed}", "use the id or path")
    if not matches:
        fix = "`memtool list --all --all-projects` shows them"
        raise NotFound(f"no memory matches {ref.text[:80]!r}", fix)
    return matches[0]


class Links:
    """Resolves `supersedes` and the like among the memories of one store.

    memtool writes whole ids, but people also write short ids, names and [[wikilinks]].
    """

    def __init__(self, items: Iterable[Named]) -> None:
        self._items = items

    @cached_property
    def _by_key(self) -> dict[str, set[Target]]:
        """The memories by name and by the start of their id. Whole ids do not need this."""
        found: dict[str, set[Target]] = {}
        for item in self._items:
            for key in (item.id[:MIN_PREFIX], _name_of(item)):
                found.setdefault(key, set()).add(Target(item.id, item.path, item.project))
        return found

    def resolve(self, link: str, origin: Named) -> str | None:
        """The id that a link in `origin` means; None if it means no memory, or several."""
        if is_whole_id(link):
            return link.lower()
        ref = Ref(link.strip("[] "))
        keys = (ref.prefix[:MIN_PREFIX], ref.name.rpartition("/")[2])
        others = (t for key in keys for t in self._by_key.get(key, ()) if t.id != origin.id)
        try:
            ids = {t.id for t in choose(ref, others, {"": Place(Path(), [origin.project or ""])})}
        except NotFound:
            return None
        return ids.pop() if len(ids) == 1 else None

    def all(self, links: Iterable[str], origin: Named) -> list[str]:
        """The ids of those links that resolve."""
        return [found for link in links if (found := self.resolve(link, origin))]


def follow(starts: Iterable[Step], step: Callable[[Step], Iterable[Step]]) -> Iterator[list[Step]]:
    """Walk a chain of links, one generation at a time. Each item comes once, so a cycle ends."""
    row = list(dict.fromkeys(starts))
    seen = set(row)
    while row:
        yield row
        row = [*dict.fromkeys(item for last in row for item in step(last) if item not in seen)]
        seen.update(row)


def reach(starts: Iterable[Step], step: Callable[[Step], Iterable[Step]]) -> list[Step]:
    """The starts, and everything that their links lead to, the nearest first."""
    return [item for row in follow(starts, step) for item in row]


def is_whole_id(text: str) -> bool:
    return [len(group) for group in text.split("-")] == [8, 4, 4, 4, 12]


def _name_of(item: Named) -> str:
    return fold(layout.name_of(item.path))
