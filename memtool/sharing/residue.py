"""What a forgotten memory leaves outside the commits: sweep it, and find what must stay."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from memtool import files, site
from memtool.capture.repeats import Settled
from memtool.inject import ledger
from memtool.sharing import erasure, forget, objects, refs
from memtool.sharing.likeness import Likeness
from memtool.sharing.notes import UUID, Note
from memtool.sharing.traces import MIN_TITLE_BYTES, Traces
from memtool.store import creation, document, failures, inbox, layout, transaction, usage
from memtool.store.git import Repo


def sweep(home: Repo, repo: Repo, traces: Traces, ids: Collection[str]) -> None:
    """Erase these memories of `repo`. The inbox and the records of use are in `home`."""
    stores = {home.root: home, repo.root: repo}.values()
    with inbox.locked(home):
        for store in stores:
            for path, data in list(forget.loose_files(store)):
                if store is repo or path.startswith(f"{layout.INBOX}/"):
                    _sweep_file(store, path, data, traces, ids)
    erasure.clean_staged(repo, traces, repo.staged(), ids)
    settled = Settled(home)
    for text in {note.body for note in traces.notes}:  # or capture would bring it back
        settled.add_forgotten(text)
    _remove_empty_folders(repo, traces)
    for store in stores:
        _sweep_records(store, set(ids))
    site.erase(repo)
    refs.purge(repo)


def quoting_candidates(home: Repo, traces: Traces, reader: str | None) -> list[str]:
    """The reader's candidates and hand-offs that repeat the text. They go with it."""
    found = ((path, files.read(home.root / path) or b"") for path in inbox.paths(home))
    return [p for p, data in found if traces.quoted_in(data) and Note(p, data).visible_to(reader)]


def mentions(home: Repo, repo: Repo, traces: Traces, reader: str | None) -> list[str]:
    """The user's other files that repeat a name, title or text, or nearly, in any version."""
    if not traces.phrases:
        return []
    prefix = repo.root.relative_to(home.root)
    past = traces.past
    present = {entry.path for entry in repo.tree("HEAD")}
    now = {note.id: note.path for note in past.notes.values() if note.path in present}
    texts = [
        ((prefix / path).as_posix(), traces.scrubbed.get(entry, note.data))
        for entry, note in past.texts.items()
        if entry not in traces.doomed
        for path in [now.get(note.id, note.path) if note.is_memory else note.path]
    ]
    texts += [(file.relative_to(home.root).as_posix(), file.read_bytes()) for file in _files(home)]
    names = {note.name for note in traces.notes if len(note.name.encode()) >= MIN_TITLE_BYTES}
    alike = Likeness(note.body for note in traces.notes)
    found = {
        path: data
        for path, data in set(texts)
        if traces.quoted_in(data)
        or any(name in path for name in names)
        or alike.found_in(data.decode(errors="replace"))
    }
    return sorted(path for path, data in found.items() if Note(path, data).visible_to(reader))


def returned(home: Repo, repo: Repo, since: str, reader: str | None) -> list[str]:
    """The memories that arrived after a commit, and repeat what this machine has forgotten."""
    settled = Settled(home)
    if not settled.any_forgotten:
        return []
    entries = [e for e in repo.changes(since, "HEAD").values() if e and layout.is_memory(e.path)]
    content, prefix = objects.read(repo, entries), repo.root.relative_to(home.root)
    notes = (Note(entry.path, content[entry.blob]) for entry in entries)
    found = (n for n in notes if settled.mostly_forgotten(n.body) and n.visible_to(reader))
    return [(prefix / note.path).as_posix() for note in found]


def _sweep_file(repo: Repo, path: str, data: bytes, traces: Traces, ids: Collection[str]) -> None:
    candidate = path.startswith(f"{layout.INBOX}/")
    if candidate and (Note(path, data).id in ids or traces.quoted_in(data)):
        transaction.put(repo, path, None)
    elif (cleaned := traces.clean(path, data, ids)) != data:
        transaction.put(repo, path, cleaned)


def _remove_empty_folders(repo: Repo, traces: Traces) -> None:
    for folder in {(repo.root / note.path).parent for note in traces.doomed.values()}:
        with suppress(OSError):
            os.removedirs(folder)


def _sweep_records(repo: Repo, ids: set[str]) -> None:
    state = repo.state
    # The log may quote any part of a text, so all of it goes. The others are caches.
    doomed = [state / failures.FILE, state / inbox.GLANCES, state / "message"]
    doomed += [*state.glob(".*.memtool-tmp"), *state.glob("index/*.db*")]
    for file in [*state.glob("drafts/*"), *(state / ledger.FOLDER).rglob("*")]:
        cached = files.read(file) if file.suffix == ".json" else None
        if ids.intersection(re.findall(UUID, f"{file.name} {cached!r}")):
            doomed.append(file)
    for file in doomed:
        file.unlink(missing_ok=True)
    if (state / usage.FILE).exists():
        _sweep_usage(state / usage.FILE, ids)


def remove_scratch(repo: Repo) -> None:
    """What a killed sync or forget left. The caller holds the write lock."""
    for folder in repo.state.glob(f"{objects.SCRATCH}*"):
        creation.remove(folder)


def _sweep_usage(file: Path, ids: set[str]) -> None:
    with closing(sqlite3.connect(file, timeout=30)) as db:
        try:
            with db:
                db.executemany("DELETE FROM usage WHERE id = ?", zip(ids))
            db.execute("VACUUM")
            return
        except sqlite3.DatabaseError as error:
            if "locked" in str(error):
                raise
    file.unlink()  # damaged


def _files(home: Repo) -> Iterator[Path]:
    for folder, inner, names in os.walk(home.root):
        inner[:] = [name for name in inner if name != ".git"]
        for file in (Path(folder, name) for name in names):
            if file.is_file() and file.stat().st_size <= document.MAX_BYTES:
                yield file
