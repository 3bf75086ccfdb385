"""Carry an erasure through: after the commits, clear the inbox, local state and git's objects."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memtool import files, state
from memtool.context import Context
from memtool.forget import (
    erasure,
    fingerprints,
    leftovers,
    old_copies,
    own_work,
    tombstones,
    worktree,
)
from memtool.forget.traces import Traces
from memtool.format import layout
from memtool.format.refs import UUID
from memtool.format.unchecked import RawFile, is_derived
from memtool.git import references
from memtool.git.repo import Repo
from memtool.inbox import candidates
from memtool.index import authors
from memtool.site import out_folder
from memtool.store import create, forgotten, reports, settings, transaction, trust, usage
from memtool.text import count
from memtool.write import indexing


@contextmanager
def exclusive(ctx: Context, repo: Repo) -> Iterator[None]:
    """Hold a store's write lock, having finished any erasure that was left half done."""
    settings.load(repo)  # refuses a store in a newer format
    with transaction.exclusive(repo):
        transaction.require_branch(repo)
        for folder in repo.state.glob(state.SCRATCH.name):  # left by a killed sync or forget
            create.remove(folder)
        own_work.record_sent_commits(repo)
        _finish_interrupted(ctx, repo)
        _finish_pulled(ctx, repo)
        yield


def resume(ctx: Context, repo: Repo) -> None:
    """Finish a forget that was interrupted, or that plain git brought in."""
    if erasure.unswept(repo) is not None or erasure.pulled(repo):
        with exclusive(ctx, repo):
            pass


def erase(ctx: Context, repo: Repo, traces: Traces, *, asked_here: bool) -> None:
    """Erase these traces from the history, and then from everywhere else. Needs `exclusive`."""
    trust.untrusted(repo)  # records the user's own edits, while the reflog still shows them
    change = erasure.Erasure(repo, traces, asked_here=asked_here)
    target = tombstones.add(repo, change.start, traces.wanted)
    change.check(target)
    change.apply(target, "forget")
    erasure.note_swept(repo, traces.wanted, clean=True)
    finish(ctx, repo, traces)


def finish(ctx: Context, repo: Repo, traces: Traces, pulled: Iterable[str] = ()) -> None:
    """Erase the text from everywhere but the commits, and rebuild the index.

    It does nothing unless an erasure has left its marker, or there are uncommitted or `pulled`
    memories to erase. The caller holds the write lock.
    """
    ids = {file.id for file in traces.uncommitted}
    ids.update(pulled)
    unswept = erasure.unswept(repo)
    if unswept is not None:
        ids.update(unswept.ids)
    elif not ids:
        return

    _sweep(ctx, repo, traces, ids)
    indexing.reindex(ctx, purge=True)
    authors.catch_up(repo)
    for file in own_work.kept_files(repo, ids | traces.ids):
        ctx.notify(f"{file.stem} was forgotten and is erased; your own lines in it are in {file}")
    for commit in leftovers.quoting_commits(repo, traces):
        ctx.notify(f"the message of commit {commit} in {repo.root} repeats the text, and stays")
    state.LAST_ERASURE.of(ctx.repo).touch()
    state.ERASING.of(repo).unlink(missing_ok=True)


def quoting_candidates(store: Repo, traces: Traces, hashes: fingerprints.Hashes) -> list[RawFile]:
    """Return the candidates and hand-offs that repeat the text, and so are erased with it."""
    sentences = forgotten.Fingerprints(hashes.exact)
    found = []
    for file in worktree.uncommitted_markdown(store):
        if not worktree.is_in_inbox(file):
            continue
        if sentences.found_in(file) or traces.is_quoted_in(file.data.decode(errors="replace")):
            found.append(file)
    return found


def _finish_interrupted(ctx: Context, repo: Repo) -> None:
    unswept = erasure.unswept(repo)
    if unswept is None:
        return
    recorded = tombstones.read(repo, "HEAD")
    finish(ctx, repo, erasure.without_history(repo, recorded, unswept.versions))
    ctx.notify("cleared up after an interrupted forget")


def _finish_pulled(ctx: Context, repo: Repo) -> None:
    ids = erasure.pulled(repo)
    if not ids:
        return
    recorded = tombstones.read(repo, "HEAD")
    traces = erasure.survey(repo, recorded, also=references.logged(repo))
    own_work.keep_aside(repo, traces)
    finish(ctx, repo, traces, ids)
    erasure.note_swept(repo, recorded, clean=False)
    ctx.notify(f"cleared up what another clone forgot ({len(ids)} in all)")


def _sweep(ctx: Context, repo: Repo, traces: Traces, ids: set[str]) -> None:
    """Erase these memories of `repo`. The inbox and the records of use are the personal store's."""
    home = ctx.repo
    stores = [repo] if repo.root == home.root else [home, repo]
    hashes = fingerprints.of(home, traces)
    kept_texts = [file.read_text("utf-8", "replace") for file in own_work.kept_files(repo, ids)]
    own_hashes = forgotten.exact_hashes(kept_texts) | forgotten.near_hashes(kept_texts)

    # Under one lock, so that a candidate is either there to be deleted, or is refused afterwards.
    with candidates.locked(home):
        forgotten.Forgotten(home).record((hashes.exact | hashes.near) - own_hashes)
        for store in stores:
            _delete_candidates(ctx, store, traces, hashes, ids)
            _clean_uncommitted(store, traces, ids, inbox_only=store is not repo)
    worktree.clean_staged(repo, traces, repo.staged(), ids)
    for version in traces.erased.values():
        with suppress(OSError):
            os.removedirs((repo.root / version.path).parent)  # only an empty folder is removed

    unique_ids = ids - _ids_of_namesakes(ctx, ids)
    for store in stores:
        usage.erase(store, unique_ids)
        _delete_records(store, traces, ids)
    _delete_drafts(repo, traces, ids, unique_ids)
    reports.discard(home, lambda message: _speaks_of(message, traces))
    old_copies.delete()
    out_folder.erase(repo)
    references.purge(repo)


def _delete_candidates(
    ctx: Context, store: Repo, traces: Traces, hashes: fingerprints.Hashes, ids: Collection[str]
) -> None:
    visible = 0
    for file in quoting_candidates(store, traces, hashes):
        transaction.put(store, file.path, None)
        if file.visible_to(ctx.reader) and file.id not in ids:
            visible += 1
    if visible:
        ctx.notify(f"erased {count(visible, 'candidate')} in the inbox that repeated the text")


def _clean_uncommitted(
    store: Repo, traces: Traces, ids: Collection[str], *, inbox_only: bool
) -> None:
    for file in worktree.uncommitted_markdown(store):
        in_inbox = worktree.is_in_inbox(file)
        if inbox_only and not in_inbox:
            continue
        cleaned = traces.cleaned(file.path, file.data, ids)
        if in_inbox and traces.is_forgotten(file, ids):  # even one without an `id` line
            cleaned = None
        if cleaned != file.data:
            transaction.put(store, file.path, cleaned)


def _ids_of_namesakes(ctx: Context, ids: Iterable[str]) -> set[str]:
    """Return those of the ids that a memory which stays, in any store, has too."""
    derived = {memory_id for memory_id in ids if is_derived(memory_id)}
    if not derived:
        return set()
    surviving = set()
    for store in ctx.repos().values():
        entries = [entry for entry in store.tree("HEAD") if layout.is_memory(entry.path)]
        for entry, data in store.read(entries).items():
            surviving.add(RawFile(entry.path, data).id)
    return derived & surviving


def _delete_drafts(repo: Repo, traces: Traces, ids: Iterable[str], unique_ids: set[str]) -> None:
    """Delete unfinished edits of these memories. One that may be a namesake's is left."""
    for memory_id in ids:
        for draft in own_work.drafts(repo, memory_id):
            text = draft.read_text("utf-8", "replace")
            if memory_id in unique_ids or traces.is_quoted_in(text):
                draft.unlink(missing_ok=True)


def _delete_records(store: Repo, traces: Traces, ids: set[str]) -> None:
    """Delete files from a store's state folder, as `state.RECORDS` says."""
    for record in state.RECORDS:
        if record.forget not in ("all", "matching"):
            continue
        for item in store.state.glob(record.name):
            for file in [item, *item.rglob("*")]:
                if not file.is_file():
                    continue
                if record.forget == "all" or _refers_to(file, traces, ids):
                    file.unlink(missing_ok=True)


def _refers_to(file: Path, traces: Traces, ids: set[str]) -> bool:
    text = leftovers.record_as_text(files.read(file) or b"")
    if ids.intersection(re.findall(UUID, f"{file.name} {text}")):
        return True
    return traces.is_quoted_in(text)


def _speaks_of(message: str, traces: Traces) -> bool:
    """Return whether a message has a forgotten memory's text, title or file name."""
    if traces.is_quoted_in(message):
        return True
    for version in traces.versions:
        if f"{version.name}.md" in message:
            return True
        if version.title and re.search(rf"(?a)(?<!\w){re.escape(version.title)}(?!\w)", message):
            return True
    return False
