"""What memories watch for in tool calls, cached so that most tool events need not open the index.

That is their `paths`, `commands` and `forbid` patterns, and the names that they mention.
A prompt loads this module too, so each kind of matching is imported only when it is needed.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from memtool import files, state
from memtool.git.repo import Repo
from memtool.inject.checksums import name_for, wording_of
from memtool.inject.moment import Moment
from memtool.store import checkouts, location
from memtool.store.triggers import Trigger

if TYPE_CHECKING:
    from memtool.format.memory import Memory
    from memtool.inject import shell, ties
    from memtool.inject.breaches import Breach, Findings

MOST_DEFINITIONS = 6  # that a file brings by themselves
_FORMAT = 3
_CACHE_SECONDS = 600  # a folder can change project without a commit, as when it gains a remote


class Match(NamedTuple):
    """A memory whose glob, command, name or pattern matches the moment."""

    id: str
    trigger: Trigger
    pattern: str
    share: float  # 1 if no other memory matches, and lower the more that do
    wording: str  # the memory's `wording_of`, or empty for one that was never given


class Hold(NamedTuple):
    """A guard that applies to the moment. `key` tells this call from the others that it holds."""

    match: Match
    key: str


class Watched(NamedTuple):
    """What one project's memories watch for."""

    memories: Sequence[Memory]
    names: ties.Names


class _Table(TypedDict):
    """Each of the first four is by project root. The working folder's own root comes first."""

    # Memory ids by `globs.keys`, then by the memory's globs, one a line.
    paths: dict[str, dict[str, dict[str, list[str]]]]
    commands: dict[str, dict[str, list[str]]]  # memory ids by command
    forbidden: dict[str, dict[str, list[tuple[str, Sequence[str]]]]]  # see `breaches.Forbidden`
    names: dict[str, ties.Names]
    guards: list[str]
    wordings: dict[str, str]


class Watchlist:
    """Finds the memories that one moment's tool call matches or breaks.

    `visited` has the repositories that the conversation has worked in before. Create the
    watchlist before reading the store, so that old memories are never cached under a newer HEAD.
    """

    def __init__(
        self,
        repo: Repo,
        cwd: Path,
        project: str | None,
        user: str | None,
        moment: Moment,
        visited: Sequence[Path],
        given_ids: Container[str] = (),
    ) -> None:
        self._repo = repo
        self._cwd = cwd
        self._folder = os.path.join(cwd, moment.folder)
        self.moment = moment
        self._given_ids = given_ids
        self._table: _Table | None = None

        touched = checkouts.repositories_below(cwd, moment.files) if moment.files else []
        self.new_repositories = [root for root in touched if root not in visited]
        self.repositories = list(dict.fromkeys([*touched, *visited, *self._acted_on()]))

        self._is_needed = bool(moment.files or moment.command or moment.edits)
        if self._is_needed:
            name = name_for(str(cwd), project, user, *sorted(self.repositories))
            self._file = state.CONVERSATIONS.of(repo) / f"{name}.json"
            stores = [repo, *location.teams(repo.root).values()]
            self._heads = [store.head() for store in stores]
            self._key = [*self._heads, self._commit_mark(), time.time() // _CACHE_SECONDS, _FORMAT]
            self._table = _read_cache(self._file, files.version(self._file), tuple(self._key))

    @property
    def needs_filling(self) -> bool:
        """Whether the cache is missing or old, so that `fill` must come before `matches`."""
        return self._is_needed and self._table is None

    def fill(self, by_root: Mapping[Path, Watched], heads: list[str | None]) -> None:
        """Build and cache the table from each project root's memories, as read at `heads`."""
        table = _Table(paths={}, commands={}, forbidden={}, names={}, guards=[], wordings={})
        for root, watched in by_root.items():
            _add_project(table, root.as_posix(), watched)
        self._table = table
        if heads == self._heads:  # the index may still be catching up
            files.write_json(self._file, self._key, table)

    def matches(self) -> list[Match]:
        if self._table is None:
            return []
        return self._file_matches + self._name_matches + self._command_matches

    def broken(self) -> list[Breach]:
        """Return the moment's command and added lines, where they match a `forbid` pattern."""
        if self._table is None or self._findings is None:
            return []
        return self._findings.breaches

    @property
    def matches_forbidden(self) -> bool:
        """Whether a pattern matches what the call writes, even in a line that is not new."""
        return self._table is not None and self._findings is not None and self._findings.has_match

    def holds(self) -> list[Hold]:
        """Return a hold for each guard whose command the moment runs, or which it breaks."""
        if self._table is None:
            return []
        command = name_for(os.path.normpath(self._folder), self.moment.command.split())
        by_id = {match.id: match._replace(trigger=Trigger.GUARD) for match in self._command_matches}
        causes: dict[str, set[str]] = {memory_id: {command} for memory_id in by_id}
        for breach in self.broken():
            by_id[breach.id] = Match(breach.id, Trigger.FORBID_HELD, breach.pattern, 1, "")
            # An edit is known by its lines alone, as Codex may announce one patch in two forms.
            causes.setdefault(breach.id, set()).add(breach.key if breach.path else command)

        holds = []
        for memory_id, match in by_id.items():
            if memory_id in self._table["guards"]:
                holds.append(Hold(match, name_for(sorted(causes[memory_id]))))
        return holds

    def _commit_mark(self) -> str:
        """Return a value that changes with each of the project's commits, which may rename files.

        It comes from the reflog, as asking for HEAD can start git.
        """
        root = checkouts.root_of(self._cwd)
        if root is None:
            return ""
        return str(files.version(Repo(root).git_dir / "logs" / "HEAD"))

    def _acted_on(self) -> list[Path]:
        """Return the other repositories in which the moment runs commands or edits files."""
        folders = []
        if self.moment.command:
            from memtool.inject import shell

            folders += shell.folders_in(self.moment.command, self._folder)
        for edit in self.moment.edits:
            folders.append(os.path.dirname(os.path.join(self._folder, edit.path)))
        roots = []
        for folder in dict.fromkeys(folders):
            root = self._other_repository(folder)
            if root and not checkouts.is_off(root):
                roots.append(root)
        return roots

    def _other_repository(self, folder: str) -> Path | None:
        """Return the repository around a folder, unless it is the working folder's or none."""
        if "\0" in folder or os.path.normpath(folder) == str(self._cwd):
            return None
        root = checkouts.root_of(Path(os.path.realpath(folder)))
        if root is None or root in self._own_roots[:1] or checkouts.surrounds_home(root):
            return None
        return root

    @cached_property
    def _own_roots(self) -> list[Path]:
        return checkouts.enclosing_roots(self._cwd)

    def _roots_of(self, folder: str) -> list[str]:
        """Return the roots of the projects whose memories apply to work in a folder."""
        assert self._table
        known = list(self._table["paths"])
        if len(known) == 1 and os.path.normpath(folder) == str(self._cwd):
            return known
        other = self._other_repository(folder)
        if other:
            return [root.as_posix() for root in checkouts.enclosing_roots(other)]
        # A folder that is in no repository, such as /tmp, is part of the conversation's work.
        superprojects = [root.as_posix() for root in self._own_roots[1:]]
        return [known[0], *superprojects]

    @cached_property
    def _findings(self) -> Findings | None:
        """What the patterns find, or None if there are no patterns or nothing is written."""
        assert self._table
        is_writing = self.moment.command or self.moment.edits
        if not is_writing or not any(self._table["forbidden"].values()):
            return None
        from memtool.inject import breaches

        return breaches.find(self._table["forbidden"], self._roots_of, self.moment, self._folder)

    @cached_property
    def _paths_by_root(self) -> dict[str, list[str]]:
        assert self._table
        by_root = {}
        for root in self._table["paths"]:
            by_root[root] = _relative_paths(self.moment.files, self._cwd, Path(root))
        return by_root

    @cached_property
    def _file_matches(self) -> list[Match]:
        assert self._table
        if not self.moment.files:
            return []
        from memtool.inject import globs

        glob_by_id = {}
        for root, paths in self._paths_by_root.items():
            for key in globs.keys_of(paths):
                for joined, ids in self._table["paths"][root].get(key, {}).items():
                    glob = globs.narrowest_match(joined.splitlines(), paths, root)
                    if glob:
                        glob_by_id.update(dict.fromkeys(ids, glob))

        # A memory shares a file only with those whose globs are at least as narrow as its own.
        levels = sorted(map(globs.narrowness, glob_by_id.values()), reverse=True)
        at_least_as_narrow = {level: count for count, level in enumerate(levels, 1)}
        matches = []
        for memory_id, glob in glob_by_id.items():
            sharing = at_least_as_narrow[globs.narrowness(glob)]
            matches.append(self._match(memory_id, Trigger.FILE, glob, sharing))
        return matches

    @cached_property
    def _name_matches(self) -> list[Match]:
        assert self._table
        if not self.moment.files:
            return []
        from memtool.inject import globs, ties

        found = []
        for root, paths in self._paths_by_root.items():
            names = self._table["names"][root]
            found += ties.find(self._repo, names, Path(root), paths, self._given_ids)

        definitions = {tie.id for tie in found if tie.is_definition}
        naming_the_file = {tie.id for tie in found if not tie.is_definition}
        for match in self._file_matches:
            if globs.names_one_file(match.pattern):
                naming_the_file.add(match.id)
        share_by_glob = {match.id: match.share for match in self._file_matches}

        matches = []
        for tie in found:
            if not tie.is_definition:
                share = 1 / math.sqrt(len(naming_the_file))
            elif len(definitions) > MOST_DEFINITIONS:
                share = 1 / math.sqrt(len(definitions))
            else:
                share = 1
            if share > share_by_glob.get(tie.id, 0):
                matches.append(Match(tie.id, Trigger.NAME, tie.name, share, wording=""))
        return matches

    @cached_property
    def _command_matches(self) -> list[Match]:
        assert self._table
        line = self.moment.command
        if not line or not any(self._table["commands"].values()):
            return []
        from memtool.inject import shell, spellings

        possible = {}
        for root, ids_by_command in self._table["commands"].items():
            possible[root] = spellings.possible(list(ids_by_command), line)
        if not any(possible.values()):
            return []

        command_by_id: dict[str, str] = {}
        for run in shell.commands_in(line, self._folder):
            for root in self._roots_reached_by(run):
                command_by_id |= self._commands_run_by(run, root, possible.get(root, ()))
        matches = []
        for memory_id, command in command_by_id.items():
            matches.append(self._match(memory_id, Trigger.COMMAND, command, len(command_by_id)))
        return matches

    def _roots_reached_by(self, run: shell.Command) -> list[str]:
        """Return the roots for a command's folder, and for the paths that lead out of it."""
        roots = self._roots_of(run.folder)
        for path in run.paths:
            if not path.startswith(run.folder + os.sep) and checkouts.root_of(Path(path)):
                roots += self._roots_of(path)
        return list(dict.fromkeys(roots))

    def _commands_run_by(
        self, run: shell.Command, root: str, commands: Sequence[str]
    ) -> dict[str, str]:
        """Return those of a project's commands that a simple command runs, by memory id."""
        from memtool.inject import spellings

        assert self._table
        command_by_id = {}
        for command in commands:
            for memory_id in self._table["commands"][root][command]:
                is_guard = memory_id in self._table["guards"]
                if spellings.matches(run, command, root, is_guard=is_guard):
                    command_by_id[memory_id] = command
        return command_by_id

    def _match(self, memory_id: str, trigger: Trigger, pattern: str, sharing: int) -> Match:
        assert self._table
        wording = self._table["wordings"][memory_id]
        return Match(memory_id, trigger, pattern, 1 / math.sqrt(sharing), wording)


def _add_project(table: _Table, root: str, watched: Watched) -> None:
    from memtool.inject import globs

    by_key = table["paths"].setdefault(root, {})
    by_command = table["commands"].setdefault(root, {})
    by_pattern = table["forbidden"].setdefault(root, {})
    table["names"][root] = watched.names
    for memory in watched.memories:
        for key in globs.keys(memory.paths, root):
            by_globs = by_key.setdefault(key, {})
            by_globs.setdefault("\n".join(memory.paths), []).append(memory.id)
        for command in memory.commands:
            by_command.setdefault(command, []).append(memory.id)
        for pattern in memory.forbid:
            by_pattern.setdefault(pattern, []).append((memory.id, memory.paths))
        if memory.guard:
            table["guards"].append(memory.id)
        table["wordings"][memory.id] = wording_of(memory)


def _relative_paths(names: Iterable[str], cwd: Path, root: Path) -> list[str]:
    """Return those of the files that are under `root`, spelled as git spells them."""
    paths = []
    for name in names:
        if "\0" in name:  # no file has such a name, and `realpath` would raise
            continue
        path = Path(os.path.realpath(cwd / name))
        if path.is_relative_to(root):
            paths.append(path.relative_to(root).as_posix())
    return paths


@lru_cache(maxsize=4)
def _read_cache(file: Path, _file_version: object, key: tuple[object, ...]) -> Any:
    """Return the cached table. With `_file_version`, a server parses each version only once."""
    return files.read_json(file, list(key))
