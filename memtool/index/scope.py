"""Which memories a read may see."""

from collections.abc import Sequence
from typing import NamedTuple


class Scope(NamedTuple):
    """By default: live memories of one project and global, for one user and conversation."""

    project: str | None = None
    user: str | None = None
    session: str | None = None
    all_projects: bool = False
    any_session: bool = False
    any_user: bool = False
    live: bool = True
    now: float | None = None
    statuses: Sequence[str] = ()
    types: Sequence[str] = ()
    importances: Sequence[str] = ()
    tags: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    phrases: Sequence[str] = ()
    excluded: Sequence[str] = ()
    pinned: bool = False
    with_paths: bool = False
    watched: bool = False  # has paths, commands or patterns
    with_names: bool = False  # mentions an identifier or a file
    linked: bool = False  # replaces another, is a copy of one, or contradicts one
    active: bool = False  # filed as live, whether or not it has expired
    misfiled: bool = False  # retired with plain git, which moves no file
    own_project: bool = False  # leaves out global memories, unless there is no project
    ids: Sequence[str] | None = None
    text: str | None = None  # narrows them to those that may have exactly this text
    ref: tuple[str, str, str, str] | None = None  # a name, a path, and a range of ids
    also_read: Sequence[str] = ()  # further projects, such as a submodule's parent
    withheld: bool = False  # the store does not serve this folder; only `all_projects` reads it
    hidden: Sequence[str] = ()  # ids of imported rules that this checkout's files do not hold

    @property
    def projects(self) -> tuple[str, ...]:
        """Every project that reads cover. Writes go to the first."""
        return tuple(name for name in (self.project, *self.also_read) if name)
