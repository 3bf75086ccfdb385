"""Move a store to a new commit, erasing what its tombstones name.

Making an `Erasure` changes nothing that the user can see, and `apply` then switches every ref at
once. Before that it writes a marker, which `cleanup.finish` deletes when the text is also gone from
outside the commits. If the process is killed in between, the next sync or forget finds the marker
and finishes the work. The marker holds the texts, as nothing else could tell what quotes them.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.forget import own_work, rewrite, tombstones, worktree
from memtool.forget.tombstones import Tombstones
from memtool.forget.traces import Traces
from memtool.forget.versions import Past
from memtool.format.unchecked import RawFile
from memtool.git import objects, references
from memtool.git.repo import Repo
from memtool.store import transaction

_BYTES_AS_TEXT = "latin-1"  # it can hold any bytes in JSON


def survey(repo: Repo, wanted: Tombstones, also: Iterable[str] = ()) -> Traces:
    """Find these memories in the history of every ref, and of the commits `also`."""
    past = Past(repo, [*references.Refs(repo).tips, *also])
    return Traces(past, wanted, repo.tree("HEAD"))


def survey_news(repo: Repo, wanted: Tombstones) -> Traces:
    """Like `survey`, but quick when no commit since the last erasure has one of these memories."""
    if not wanted:
        return without_history(repo, wanted)
    clean_tips = files.read_json(state.TOMBSTONES_SEEN.of(repo), _line_counts(wanted))
    if clean_tips:
        excluded = [f"^{tip}" for tip in clean_tips]
        news = Past(repo, references.Refs(repo).tips + excluded)
        if not any(version.id in wanted for version in news.memories.values()):
            return without_history(repo, wanted)
    return survey(repo, wanted)


def without_history(repo: Repo, wanted: Tombstones, versions: Iterable[RawFile] = ()) -> Traces:
    """Return the traces for a store whose commits are known to be free of these memories."""
    return Traces(Past(repo, []), wanted, uncommitted=versions)


def pulled(repo: Repo) -> list[str]:
    """Return the ids whose tombstones plain git brought in. Their text may still be here."""
    applied = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        applied = dict(json.loads(state.TOMBSTONES_SEEN.of(repo).read_bytes())["key"])
    ids = []
    for memory_id, count in _line_counts(tombstones.read(repo, "HEAD")).items():
        if count > applied.get(memory_id, 0):
            ids.append(memory_id)
    return sorted(ids)


def note_swept(repo: Repo, wanted: Tombstones, *, clean: bool) -> None:
    """Record that these tombstones are applied here and, if `clean`, that no ref has the text."""
    if not wanted:
        return
    clean_tips = references.Refs(repo).tips if clean else []
    files.write_json(state.TOMBSTONES_SEEN.of(repo), _line_counts(wanted), clean_tips)


def _line_counts(wanted: Tombstones) -> dict[str, int]:
    return {memory_id: len(lines) for memory_id, lines in wanted.items()}


class Unswept(NamedTuple):
    """Memories that are gone from the commits, but may still be in files outside git."""

    ids: list[str]
    versions: list[RawFile]


def unswept(repo: Repo) -> Unswept | None:
    """Return what an unfinished erasure has yet to clear, or None if there is no such erasure.

    The result is empty if the erasure was interrupted before it moved the refs.
    """
    marker = files.read(state.ERASING.of(repo))
    if marker is None:
        return None
    ids, contents = json.loads(marker)
    committed = tombstones.read(repo, "HEAD")
    versions = [RawFile(path, text.encode(_BYTES_AS_TEXT)) for path, text in contents]
    return Unswept(
        ids=[memory_id for memory_id in ids if memory_id in committed],
        versions=[version for version in versions if version.id in committed],
    )


class Erasure:
    """A move of the store to a new commit, in a history that is rewritten without some traces.

    `start` is what HEAD is rewritten to, and `fresh` has the ids whose tombstones HEAD lacks.
    `asked_here` says that this user gave the command, and so wants their own edits erased too.
    """

    def __init__(self, repo: Repo, traces: Traces, *, asked_here: bool = False) -> None:
        self.traces = traces
        self._repo = repo
        self._asked_here = asked_here
        self._refs = references.Refs(repo)
        self._branch = f"refs/heads/{repo.branch()}"
        self._head = self._refs.commits[self._branch]
        self.fresh = tombstones.lacking(repo, self._head, traces.wanted)
        if traces.affected:
            references.require_rewritable(repo)
            files.write(state.REMOTE_HOLDS.of(repo), b"")
        self._rewritten = rewrite.rewrite(repo, traces, self._refs.tips)
        self.start = self.of(self._head)
        self._head_changes: objects.Changes = {}  # what the rewrite does to HEAD's files
        if self.start != self._head:
            self._head_changes = repo.changes(self._head, self.start)

    def of(self, commit: str) -> str:
        """Return the commit that replaces this tip, or the same one if it is not rewritten."""
        return self._rewritten.get(commit, commit)

    def check(self, target: str) -> None:
        """Refuse to overwrite uncommitted files. Git itself would overwrite ignored ones."""
        incoming = self._repo.changes(self.start, target)
        if not incoming:
            return
        at_risk = set(self._repo.uncommitted())
        for path, old_entry in self._repo.changes(target, self.start).items():
            if old_entry is None and worktree.is_obstructed(self._repo, path, incoming):
                at_risk.add(path)
        erased = {path for path, entry in self._head_changes.items() if entry is None}
        paths = sorted(at_risk.intersection(incoming) - erased)
        if not paths:
            return
        cause = "uncommitted content would be overwritten"
        if len(paths) > 1:
            cause += f" (and {len(paths) - 1} more)"
        fix = "run `memtool commit` (or move the file away), then sync again"
        raise MemtoolError(cause, fix, paths[0])

    def apply(self, target: str, action: str, spare: str = "") -> None:
        """Move the branch and its files to `target`, and rewrite every other ref but `spare`."""
        updates = self._refs.updates(self._rewritten, self.traces.without_names)
        updates.pop(spare, None)
        rewrites_a_stash = any(stash in self._rewritten for stash in self._refs.stashes)
        if self.fresh or updates or rewrites_a_stash:
            if not self._asked_here:
                own_work.keep_aside(self._repo, self.traces)
            self._write_marker()
        if target != self._head:
            updates[self._branch] = target
        self._refs.restash(self._rewritten)
        if updates:
            self._switch(target, updates, action)

    def _write_marker(self) -> None:
        contents = [(v.path, v.data.decode(_BYTES_AS_TEXT)) for v in self.traces.versions]
        marker = json.dumps([self.fresh, contents]).encode()
        files.write(state.ERASING.of(self._repo), marker, durable=True)

    def _switch(self, target: str, updates: dict[str, str], action: str) -> None:
        """Bring the files from HEAD to `start`, and on to `target`. Then move the refs."""
        repo = self._repo
        incoming = repo.changes(self.start, target)
        erased = self._files_after_erasure()
        sides = {}
        for path, after in (erased | _contents(repo, incoming)).items():
            sides[path] = (worktree.read(repo, path), after)

        with transaction.journalled(repo, sides):
            for path, data in erased.items():
                transaction.put(repo, path, data)
            self._erase_from_staging_area()
            if incoming:
                repo.refresh_staging_area()
                repo.run("read-tree", "-m", "-u", self.start, target)
            references.update(repo, updates, expected=self._refs.objects, reason=action)

    def _files_after_erasure(self) -> dict[str, bytes | None]:
        """Return the new content of each file that the rewrite changes; None deletes a file."""
        if not self._head_changes:
            return {}
        contents = _contents(self._repo, self._head_changes)
        for path in self._repo.uncommitted():
            if path in contents:  # it keeps its edits, and loses only what is forgotten
                edited = worktree.read(self._repo, path)
                contents[path] = self.traces.cleaned(path, edited, self.traces.ids)
        return contents

    def _erase_from_staging_area(self) -> None:
        if not self._head_changes:
            return
        staged = self._repo.staged()
        as_committed = {}
        as_staged = {}
        for path, entry in self._head_changes.items():
            if path in staged:
                as_staged[path] = staged[path]
            else:
                as_committed[path] = entry
        objects.stage(self._repo, as_committed)
        worktree.clean_staged(self._repo, self.traces, as_staged, self.traces.ids)


def _contents(repo: Repo, changes: objects.Changes) -> dict[str, bytes | None]:
    contents: dict[str, bytes | None] = dict.fromkeys(changes)
    for entry, data in repo.read(changes.values()).items():
        contents[entry.path] = data
    return contents
