"""Move a store to a new commit, erasing what its tombstones name.

Preparing changes nothing that the user can see. `land` switches every ref at once. What is left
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
from memtool.forget.past import Past
from memtool.forget.traces import Traces
from memtool.format.unchecked import RawFile
from memtool.git import objects, references
from memtool.git.repo import Entry, Repo
from memtool.store import transaction


def survey(repo: Repo, wanted: tombstones.Tombstones, also: Iterable[str] = ()) -> Traces:
    """The traces of these memories in every ref, and in the commits `also`."""
    return Traces(Past(repo, [*references.Refs(repo).tips, *also]), wanted, repo.tree("HEAD"))


def survey_news(repo: Repo, wanted: tombstones.Tombstones) -> Traces:
    """The same, but quick when nothing since the last survey bears on a tombstone."""
    if not wanted:
        return no_traces(repo, wanted)
    if clean := files.recall(state.TOMBSTONES_SEEN.of(repo), _counts(wanted)):
        news = Past(
            repo, [*references.Refs(repo).tips, *(f"^{tip}" for tip in clean)]
        ).notes.values()
        if not any(note.id in wanted for note in news):
            return no_traces(repo, wanted)
    return survey(repo, wanted)


def no_traces(repo: Repo, wanted: tombstones.Tombstones, loose: Iterable[RawFile] = ()) -> Traces:
    return Traces(Past(repo, []), wanted, loose=loose)


def pulled(repo: Repo) -> list[str]:
    """The ids whose tombstones plain git brought in. This machine may still hold their text."""
    seen = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        seen = dict(json.loads(state.TOMBSTONES_SEEN.of(repo).read_bytes())["key"])
    buried = _counts(tombstones.read(repo, "HEAD"))
    return sorted(i for i, count in buried.items() if count > seen.get(i, 0))


def note_swept(repo: Repo, wanted: tombstones.Tombstones, clean: Iterable[str] = ()) -> None:
    """Record that these tombstones are dealt with, and the commits that have no trace of them."""
    if wanted:
        files.remember(state.TOMBSTONES_SEEN.of(repo), _counts(wanted), list(clean))


def _counts(wanted: tombstones.Tombstones) -> dict[str, int]:
    return {memory_id: len(lines) for memory_id, lines in wanted.items()}


class Unswept(NamedTuple):
    """What has left the commits, and has yet to be swept from outside git."""

    ids: list[str]
    notes: list[RawFile]


def unswept(repo: Repo) -> Unswept | None:
    """None when there is no sweep to do. If the refs never switched, it names nothing."""
    marked = files.read(state.ERASING.of(repo))
    if marked is None:
        return None
    fresh, texts = json.loads(marked)
    buried = tombstones.read(repo, "HEAD")
    notes = (RawFile(path, text.encode("latin-1")) for path, text in texts)
    return Unswept([i for i in fresh if i in buried], [n for n in notes if n.id in buried])


class Erasure:
    """With no traces, it is a plain move. `fresh` are the ids that HEAD has no tombstone for."""

    def __init__(self, repo: Repo, traces: Traces) -> None:
        self.repo, self.traces, self.refs = repo, traces, references.Refs(repo)
        self.branch = repo.text("symbolic-ref", "HEAD")
        self.head = self.refs.commits[self.branch]
        self.fresh = tombstones.lacking(repo, self.head, traces.wanted)
        if traces.tainted:
            references.require_rewritable(repo)
            files.write(state.REMOTE_HOLDS.of(repo), b"")
        self.moved = rewrite.rewrite(repo, traces, self.refs.tips)
        self.start = self.of(self.head)
        self._erased = repo.changes(self.head, self.start) if self.head in self.moved else {}

    def of(self, commit: str) -> str:
        return self.moved.get(commit, commit)

    def check(self, target: str) -> None:
        """Refuse if files that git lacks are in the way. It would overwrite ignored ones."""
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

    def land(self, target: str, action: str, spare: str = "") -> None:
        """Bring the branch and files to `target`, and all refs but `spare` to their rewrites."""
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

    def note_clean(self) -> None:
        if self.traces.wanted:
            note_swept(self.repo, self.traces.wanted, references.Refs(self.repo).tips)

    def _switch(self, target: str, updates: dict[str, str], action: str) -> None:
        repo = self.repo
        incoming = repo.changes(self.start, target)
        before = {path: self._working(path) for path in {**self._erased, **incoming}}
        content = repo.read([*self._erased.values(), *incoming.values()])
        erased = {path: entry and content[entry.blob] for path, entry in self._erased.items()}
        # Where the user has edits, it is those that are cleaned.
        ids = {note.id for note in self.traces.notes}
        edited, staged = (repo.uncommitted(), repo.staged()) if erased else ([], {})
        erased |= {p: self.traces.clean(p, before[p], ids) for p in edited if p in erased}
        after = erased | {path: entry and content[entry.blob] for path, entry in incoming.items()}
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

    def _working(self, path: str) -> bytes | None:
        file = self.repo.root / path
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None

    def _blocked(self, path: str, incoming: Collection[str]) -> bool:
        """Whether something that will not be removed is at a new path, or is one of its folders."""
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
    content = repo.read(staged.values())
    changes: dict[str, Entry | None] = {}
    for path, entry in staged.items():
        if entry and (data := traces.clean(path, content[entry.blob], ids)) != content[entry.blob]:
            changes[path] = None if data is None else objects.blob(repo, path, data)
    objects.stage(repo, changes)
