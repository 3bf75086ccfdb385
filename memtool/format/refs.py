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

MIN_PREFIX = 4  # how many characters of an id a REF needs
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
WIKILINK = r"\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]"  # the group is the name that it links to


class NotFound(MemtoolError):
    """A REF names no memory that this reader can see."""


class NearMiss(NotFound):
    """A REF names no memory, and the message lists those with similar names."""


class InSeveralStores(MemtoolError):
    """A REF names an id that several stores have, as after an interrupted move."""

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
        # If it is long enough to be the start of an id, matching ids sort between these two.
        self.prefix = ""
        self.last_id = ""
        if len(self.text) >= MIN_PREFIX:
            self.prefix = self.text.lower()
            self.last_id = f"{self.prefix}g"  # g sorts after every hexadecimal digit
        typed_path = self.text.replace("\\", "/").replace("\0", "")
        self._typed_path = os.path.normpath(typed_path).replace("\\", "/")
        self._file = Path(os.path.realpath((cwd or Path()) / os.path.expanduser(typed_path)))

    def path_in(self, root: Path) -> str:
        """Return the REF as a path relative to a store's root.

        It may have been typed that way already, or relative to the working folder, or absolute.
        """
        is_from_root = self._typed_path.startswith(("memories/", f"{layout.INBOX}/"))
        if not is_from_root and self._file.is_relative_to(root):
            return self._file.relative_to(root).as_posix()
        return self._typed_path


def choose(ref: Ref, items: Iterable[T], places: Mapping[str, Place]) -> list[T]:
    """Return the items that a REF means. `places` has an entry for each item's store.

    A path or a whole id comes first, then a name, then the start of an id. A name that only other
    projects have is refused, and is not tried as the start of an id.
    """
    paths = {store: ref.path_in(place.root) for store, place in places.items()}
    exact = []
    named_here = []
    other_projects = set()
    by_prefix = []
    for item in items:
        if item.path == paths[item.store] or item.id == ref.text.lower():
            exact.append(item)
        elif _name_of(item) == ref.name:
            if not item.project or item.project in places[item.store].projects:
                named_here.append(item)
            else:
                other_projects.add(item.project)
        elif ref.prefix and item.id.startswith(ref.prefix):
            by_prefix.append(item)

    if exact:
        return exact
    if named_here:
        return named_here
    if other_projects:
        others = ", ".join(sorted(other_projects))
        cause = f"no memory matches {ref.text[:80]!r} in this project or global"
        raise NotFound(cause, f"{others} has one of that name: pass --project, or use its id")
    return by_prefix


def only(ref: Ref, matches: Sequence[T]) -> T:
    """Return the one match. With none or several, raise an error that says what to do."""
    if len(matches) == 1:
        return matches[0]
    if not matches:
        fix = "`memtool list --all --all-projects` shows them"
        raise NotFound(f"no memory matches {ref.text[:80]!r}", fix)

    stores = sorted({item.store for item in matches})
    ids = {item.id for item in matches}
    if len(ids) == 1 and len(stores) == len(matches):
        short_id = matches[0].id[:8]
        cause = f"{short_id} is in several stores: {', '.join(stores)}"
        # The id may be derived from a file name, which two different memories can share.
        fix = (
            "give the full path of the file that you mean; if they are one memory, "
            f"`memtool move {short_id} --store NAME` keeps it in that store alone"
        )
        raise InSeveralStores(cause, fix, copies=matches)
    listed = indented(f"{item.id[:8]}  {item.path}" for item in matches)
    raise MemtoolError(f"{ref.text!r} matches several memories:{listed}", "use the id or path")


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
        """Return the id that a link in `origin` means, or None if it means none or several."""
        if is_whole_id(link):
            return link.lower()
        ref = Ref(link.strip("[] "))
        possible: list[Target] = []
        for key in (ref.prefix[:MIN_PREFIX], ref.name.rpartition("/")[2]):
            possible.extend(self._by_key.get(key, ()))
        others = [target for target in possible if target.id != origin.id]
        # A name is read as it would be by someone who works in the origin's project.
        place = Place(Path(), [origin.project or ""])
        try:
            matches = choose(ref, others, {"": place})
        except NotFound:
            return None
        ids = {target.id for target in matches}
        return ids.pop() if len(ids) == 1 else None

    def all(self, links: Iterable[str], origin: Named) -> list[str]:
        """Return the ids of those links that resolve."""
        ids = []
        for link in links:
            memory_id = self.resolve(link, origin)
            if memory_id:
                ids.append(memory_id)
        return ids


def follow(starts: Iterable[Step], step: Callable[[Step], Iterable[Step]]) -> Iterator[list[Step]]:
    """Walk a chain of links, one generation at a time. Each item comes once, so a cycle ends."""
    generation = list(dict.fromkeys(starts))
    seen = set(generation)
    while generation:
        yield generation
        following = []
        for item in generation:
            for linked in step(item):
                if linked not in seen:
                    seen.add(linked)
                    following.append(linked)
        generation = following


def reach(starts: Iterable[Step], step: Callable[[Step], Iterable[Step]]) -> list[Step]:
    """Return the starts, and everything that their links lead to, the nearest first."""
    reached = []
    for generation in follow(starts, step):
        reached.extend(generation)
    return reached


def is_whole_id(text: str) -> bool:
    """Return whether the text has the shape of a UUID."""
    return [len(group) for group in text.split("-")] == [8, 4, 4, 4, 12]


def _name_of(item: Named) -> str:
    return fold(layout.name_of(item.path))
