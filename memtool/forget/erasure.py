"""Move a store to a new commit, erasing what its tombstones name.

Preparing changes nothing that the user can see. `apply` switches every ref at once. What is left
to sweep after that is noted in a marker, so that the next sync or forget finishes it. The marker
holds the texts, as nothing else could then tell which candidates quote them.
"""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.forget import rewrite, tombstones
from memtool.forget.traces import Traces
from memtool.forget.versions import Past
from memtool.format.unchecked import RawFile
from memtool.git import objects, references
from memtool.git.repo import Entry, Repo
from memtool.store import transaction


def survey(repo: Repo, wanted: tombstones.Tombstones, also: Iterable[str] = ()) -> Traces:
    """Find these memories in the history of every ref, and of the commits `also`."""
    return Traces(Past(repo, [*references.Refs(repo).tips, *also]), wanted, repo.tree("HEAD"))


def survey_news(repo: Repo, wanted: tombstones.Tombstones) -> Traces:
    """Like `survey`, but quick when no commit since the last survey has one of these memories."""
    if not wanted:
        return no_traces(repo, wanted)
    if clean := files.recall(state.TOMBSTONES_SEEN.of(repo), _counts(wanted)):
        news = Past(repo, [*references.Refs(repo).tips, *(f"^{tip}" for tip in clean)])
        if not any(note.id in wanted for note in news.notes.values()):
            return no_traces(repo, wanted)
    return survey(repo, wanted)


def no_traces(repo: Repo, wanted: tombstones.Tombstones, loose: Iterable[RawFile] = ()) -> Traces:
    return Traces(Past(repo, []), wanted, loose=loose)


def pulled(repo: Repo) -> list[str]:
    """The ids whose tombstones plain git brought in. This machine may still hold their text."""
    seen = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        seen = dict(json.loads(state.TOMBSTONES_SEEN.of(repo).read_bytes())["key"])
    recorded = _counts(tombstones.read(repo, "HEAD"))
    return sorted(i for i, count in recorded.items() if count > seen.get(i, 0))


def note_swept(repo: Repo, wanted: tombstones.Tombstones, *, clean: bool) -> None:
    """Record that these memories are erased here and, if `clean`, that no ref holds them."""
    if wanted:
        tips = references.Refs(repo).tips if clean else []
        files.remember(state.TOMBSTONES_SEEN.of(repo), _counts(wanted), tips)


def _counts(wanted: tombstones.Tombstones) -> dict[str, int]:
    return {memory_id: len(lines) for memory_id, lines in wanted.items()}


class Unswept(NamedTuple):
    """Memories that are gone from the commits, but may still be in files outside git."""

    ids: list[str]
    notes: list[RawFile]


def unswept(repo: Repo) -> Unswept | None:
    """What an interrupted forget has yet to clear, or None. It is empty if no ref had moved."""
    marked = files.read(state.ERASING.of(repo))
    if marked is None:
        return None
    fresh, texts = json.loads(marked)
    recorded = tombstones.read(repo, "HEAD")
    notes = (RawFile(path, text.encode("latin-1")) for path, text in texts)
    return Unswept([i for i in fresh if i in recorded], [n for n in notes if n.id in recorded])


class Erasure:
    """A move to a new commit that erases these traces. `fresh` ids have no tombstone in HEAD."""

    def __init__(self, repo: Repo, traces: Traces) -> None:
        self.repo, self.traces, self.refs = repo, traces, references.Refs(repo)
        self.branch = repo.text("symbolic-ref", "HEAD")
        self.head = self.refs.commits[self.branch]
        self.fresh = tombstones.lacking(repo, self.head, traces.wanted)
        if traces.affected:
            references.require_rewritable(repo)
            files.write(state.REMOTE_HOLDS.of(repo), b"")
        self.moved = rewrite.rewrite(repo, traces, self.refs.tips)
        self.start = self.of(self.head)
        self._erased = repo.changes(self.head, self.start) if self.head in self.moved else {}

    def of(self, commit: str) -> str:
        """The commit that replaces this one, or the same commit if it is not rewritten."""
        return self.moved.get(commit, commit)

    def check(self, target: str) -> None:
        """Refuse to overwrite uncommitted files. Git itself would overwrite ignored ones."""
        incoming = self.repo.changes(self.start, target)
        if not incoming:
            return
        at_risk = set(self.repo.uncommitted())
        for path, entry in self.repo.changes(target, self.start).items():
            if entry is None and self._blocked(path, incoming):
                at_risk.add(path)
        erased = {path for path, entry in self._erased.items() if entry is None}
        if paths := sorted(at_risk.intersection(incoming) - erased):
            others = f" (and {len(paths) - 1} more)" if paths[1:] else ""
            fix = "run `memtool commit` (or move the file away), then sync again"
            raise MemtoolError(f"uncommitted content would be overwritten{others}", fix, paths[0])

    def apply(self, target: str, action: str, spare: str = "") -> None:
        """Move the branch and its files to `target`, and rewrite every other ref but `spare`."""
        updates = self.refs.updates(self.moved, self.traces.without_names)
        updates.pop(spare, None)
        rewritten = bool(updates) or any(stash in self.moved for stash in self.refs.stashes)
        if target != self.head:
            updates[self.branch] = target
        if self.fresh or rewritten:
            texts = [(note.path, note.data.decode("latin-1")) for note in self.traces.notes]
            marked = json.dumps([self.fresh, texts]).encode()
            files.write(state.ERASING.of(self.repo), marked, durable=True)
        self.refs.restash(self.moved)
        if updates:
            self._switch(target, updates, action)

    def _switch(self, target: str, updates: dict[str, str], action: str) -> None:
        repo = self.repo
        incoming = repo.changes(self.start, target)
        before = {path: read_regular(repo, path) for path in {**self._erased, **incoming}}
        content = repo.read([*self._erased.values(), *incoming.values()])
        erased = {path: entry and content[entry] for path, entry in self._erased.items()}
        # A file with uncommitted edits keeps them, and loses only what is forgotten.
        ids = {note.id for note in self.traces.notes}
        edited, staged = (repo.uncommitted(), repo.staged()) if erased else ([], {})
        erased |= {p: self.traces.clean(p, before[p], ids) for p in edited if p in erased}
        after = erased | {path: entry and content[entry] for path, entry in incoming.items()}
        commands = "".join(f"update {r} {updates[r]} {self.refs.objects[r]}\n" for r in updates)
        with transaction.journalled(repo, {path: (before[path], after[path]) for path in after}):
            for path, data in erased.items():
                transaction.put(repo, path, data)
            objects.stage(repo, {p: entry for p, entry in self._erased.items() if p not in staged})
            clean_staged(repo, self.traces, {p: staged[p] for p in erased if p in staged}, ids)
            if incoming:
                repo.run("update-index", "-q", "--refresh")
                repo.run("read-tree", "-m", "-u", self.start, target)
            repo.run("update-ref", "-m", action, "--stdin", stdin=commands.encode())

    def _blocked(self, path: str, incoming: Collection[str]) -> bool:
        """Whether a file that will stay is in the way of a new path, or of one of its folders."""
        file = self.repo.root / path
        while not (file.exists() or file.is_symlink()):
            file = file.parent
        found = file.relative_to(self.repo.root).as_posix()
        if found == path and file.is_dir():
            inside = (p.relative_to(self.repo.root) for p in file.rglob("*") if not p.is_dir())
            return any(other.as_posix() not in incoming for other in inside)
        if found == path:
            # Where letter case is ignored, a file renamed only in case is found under both names.
            return not any(other != path and other.lower() == path.lower() for other in incoming)
        return not file.is_dir() and found not in incoming


def clean_staged(repo: Repo, traces: Traces, staged: objects.Changes, ids: Collection[str]) -> None:
    """Erase the memories `ids`, and the links to them, from these staged files."""
    changes: dict[str, Entry | None] = {}
    for (path, _, _), data in repo.read(staged.values()).items():
        if (cleaned := traces.clean(path, data, ids)) != data:
            changes[path] = None if cleaned is None else objects.blob(repo, path, cleaned)
    objects.stage(repo, changes)


def read_regular(repo: Repo, path: str) -> bytes | None:
    """A file of the work tree; None if it is missing, a folder or a link."""
    file = repo.root / path
    return files.read(file) if file.is_file() and not file.is_symlink() else None
