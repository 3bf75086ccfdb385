"""The memories that a file brings because they name it, or name something that it defines."""

from __future__ import annotations

from collections.abc import Container, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from memtool.git.repo import Repo

if TYPE_CHECKING:
    from memtool.index.library import Library

_MOST_FILES = 8  # of one tool call, that are read


class Names(TypedDict):
    """Memory ids by the identifier that they mention, and by the file that they mention."""

    identifiers: dict[str, list[str]]
    files: dict[str, list[str]]


class Tie(NamedTuple):
    """A memory, and the name in it that the file defines or has."""

    id: str
    name: str
    is_definition: bool


def names_in(library: Library) -> Names:
    """Return what the memories in scope mention, for the watchlist to cache."""
    names = Names(identifiers={}, files={})
    for view in library.within(with_names=True).views:
        for memory_id, mentioned in view.snapshot.columns(view.scope, "id", "names"):
            for name in mentioned.split():
                if "." in name:
                    names["files"].setdefault(name.lower(), []).append(memory_id)
                else:
                    names["identifiers"].setdefault(name, []).append(memory_id)
    return names


def find(
    store: Repo, names: Names, root: Path, paths: list[str], given_ids: Container[str]
) -> list[Tie]:
    """Return the ties of these files, relative to `root`, to the memories not yet given."""
    ties: dict[str, Tie] = {}
    for path in paths[:_MOST_FILES]:
        for tie in _candidates(names, root, path):
            if tie.id not in given_ids and tie.id not in ties:
                from memtool.inject import name_usage  # most files have no tie

                if name_usage.is_specific(store, root, tie.name):
                    ties[tie.id] = tie
    return list(ties.values())


def _candidates(names: Names, root: Path, path: str) -> Iterable[Tie]:
    if names["identifiers"]:
        from memtool.symbols import definitions

        for name in definitions.in_file(root / path, names["identifiers"]):
            for memory_id in names["identifiers"][name]:
                yield Tie(memory_id, name, is_definition=True)

    # A memory may give any ending of the path: `pay/ledger.py` or `ledger.py`.
    parts = path.lower().split("/")
    for start in range(len(parts)):
        name = "/".join(parts[start:])
        for memory_id in names["files"].get(name, ()):
            yield Tie(memory_id, name, is_definition=False)
