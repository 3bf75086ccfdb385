"""Projects that may hold several repositories, and repositories that may have lost theirs."""

from __future__ import annotations

from collections.abc import Iterator

from memtool.retrieval.library import Library
from memtool.store import projects
from memtool.store.checkouts import Checkout
from memtool.store.memory import PERSONAL


def check(library: Library, checkout: Checkout) -> Iterator[tuple[str, str]]:
    """Each finding's cause and fix."""
    for store, known in library.projects.items():
        option = "" if store == PERSONAL else f" --store {store}"
        current = projects.matches(checkout, known)
        for name, recorded in known.items():
            if not projects.is_doubtful(recorded):
                continue
            remotes, roots = recorded.get("remotes", ()), recorded.get("roots", ())
            if len(remotes) > 1 or len(roots) > 1:
                members = ", ".join(remotes if len(remotes) > 1 else (r[:8] for r in roots))
                cause = f"the project {name} may be several repositories fused into one: {members}"
            elif name in current and not projects.has_name(checkout, name):
                cause = f"this repository may be fused with {name}: they share only a first commit"
            else:
                continue
            yield (
                cause,
                f"in a repository that does not belong, run `memtool project split NAME{option}`;"
                f" then, in one that does, `memtool project link {name}{option}`",
            )
    yield from projects.doubts(checkout, library.projects)
