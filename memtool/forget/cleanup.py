"""Delete a forgotten memory's text from outside the commits, and find the files that repeat it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memtool import files, state
from memtool.context import Context
from memtool.forget import erasure, targets, tombstones
from memtool.forget.likeness import Likeness
from memtool.forget.traces import MIN_TITLE_BYTES, Traces
from memtool.format import document, layout
from memtool.format.refs import UUID
from memtool.format.unchecked import RawFile
from memtool.git import references
from memtool.git.repo import Repo
from memtool.inbox import candidates
from memtool.inbox.reviewed import Reviewed
from memtool.index import authors
from memtool.site import out_folder
from memtool.store import create, location, scratch, settings, transaction, usage
from memtool.write import indexing


def _sweep(home: Repo, repo: Repo, traces: Traces, ids: Collection[str]) -> None:
    """Erase these memories of `repo`. The inbox and the records of use are in `home`."""
    stores = {home.root: home, repo.root: repo}.values()
    with candidates.locked(home):
        for store in stores:
            for path, data in list(targets.loose_files(store)):
                if store is repo or path.startswith(f"{layout.INBOX}/"):
                    _sweep_file(store, path, data, traces, ids)
    erasure.clean_staged(repo, traces, repo.staged(), ids)
    reviewed = Reviewed(home)
    for text in {note.body for note in traces.notes}:  # or capture would bring it back
        reviewed.add_forgotten(text)
    for folder in {(repo.root / note.path).parent for note in traces.erased.values()}:
        with suppress(OSError):
            os.removedirs(folder)  # only an empty folder is removed
    for store in stores:
        _sweep_records(store, set(ids))
    out_folder.erase(repo)
    references.purge(repo)


def quoting_candidates(home: Repo, traces: Traces, reader: str | None) -> list[str]:
    """The reader's candidates and hand-offs that quote the text, and so are erased with it."""
    found = ((path, files.read(home.root / path) or b"") for path in location.inbox_paths(home))
    return [
        p for p, data in found if traces.quoted_in(data) and RawFile(p, data).visible_to(reader)
    ]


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
        if entry not in traces.erased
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
    return sorted(path for path, data in found.items() if RawFile(path, data).visible_to(reader))


def returned(home: Repo, repo: Repo, since: str, reader: str | None) -> list[str]:
    """The memories that arrived after the commit `since` and repeat text forgotten here."""
    reviewed = Reviewed(home)
    if not reviewed.any_forgotten:
        return []
    entries = [e for e in repo.changes(since, "HEAD").values() if e and layout.is_memory(e.path)]
    prefix = repo.root.relative_to(home.root)
    notes = (RawFile(entry.path, data) for entry, data in repo.read(entries).items())
    found = (n for n in notes if reviewed.mostly_forgotten(n.body) and n.visible_to(reader))
    return [(prefix / note.path).as_posix() for note in found]


def _sweep_file(repo: Repo, path: str, data: bytes, traces: Traces, ids: Collection[str]) -> None:
    candidate = path.startswith(f"{layout.INBOX}/")
    if candidate and (RawFile(path, data).id in ids or traces.quoted_in(data)):
        transaction.put(repo, path, None)
    elif (cleaned := traces.clean(path, data, ids)) != data:
        transaction.put(repo, path, cleaned)


def _sweep_records(repo: Repo, ids: set[str]) -> None:
    for item in state.RECORDS:
        found = repo.state.glob(item.name) if item.forget != "nothing" else ()
        for file in [inner for path in found for inner in (path, *path.rglob("*"))]:
            if item is state.USAGE:
                usage.erase(repo, ids)
            elif file.is_file() and (item.forget == "all" or ids.intersection(_ids_in(file))):
                file.unlink(missing_ok=True)


def _ids_in(file: Path) -> list[str]:
    cached = files.read(file) if file.suffix in (".json", scratch.SUFFIX) else None
    return re.findall(UUID, f"{file.name} {cached!r}")


def _files(home: Repo) -> Iterator[Path]:
    for folder, inner, names in os.walk(home.root):
        inner[:] = [name for name in inner if name != ".git"]
        for file in (Path(folder, name) for name in names):
            if file.is_file() and file.stat().st_size <= document.MAX_BYTES:
                yield file


@contextmanager
def exclusive(ctx: Context, repo: Repo) -> Iterator[None]:
    """Hold a store's write lock, having finished any erasure that was left half done."""
    settings.load(repo)
    with transaction.exclusive(repo):
        transaction.require_branch(repo)
        for folder in repo.state.glob(state.SCRATCH.name):  # left by a killed sync or forget
            create.remove(folder)
        if marked := erasure.unswept(repo):
            recorded = tombstones.read(repo, "HEAD")
            finish(ctx, repo, erasure.no_traces(repo, recorded, marked.notes))
            ctx.notify("cleared up after an interrupted forget")
        if ids := erasure.pulled(repo):
            recorded = tombstones.read(repo, "HEAD")
            traces = erasure.survey(repo, recorded, references.logged(repo))
            finish(ctx, repo, traces, ids)
            erasure.note_swept(repo, recorded, clean=False)
            ctx.notify(f"cleared up what another clone forgot ({len(ids)} in all)")
        yield


def resume(ctx: Context, repo: Repo) -> None:
    """Finish a forget that was interrupted, or that plain git brought in."""
    if erasure.unswept(repo) or erasure.pulled(repo):
        with exclusive(ctx, repo):
            pass


def finish(ctx: Context, repo: Repo, traces: Traces, pulled: Iterable[str] = ()) -> None:
    """After the history is rewritten, erase the text from everywhere else and rebuild the index."""
    marked = erasure.unswept(repo)
    ids = {*(marked.ids if marked else ()), *(note.id for note in traces.loose), *pulled}
    if marked or ids:
        _sweep(ctx.repo, repo, traces, ids)
        indexing.reindex(ctx, purge=True)
        authors.catch_up(repo)
        state.LAST_ERASURE.of(ctx.repo).touch()
        state.ERASING.of(repo).unlink(missing_ok=True)
