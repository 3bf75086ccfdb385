"""Bringing the indexes and the model up to date."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memtool import files, state
from memtool.context import Context
from memtool.embedding import model
from memtool.embedding.embedder import Unavailable
from memtool.errors import Busy, MemtoolError
from memtool.index import changelog
from memtool.index.catalog import Snapshot
from memtool.index.library import Library
from memtool.index.updates import Index


def reindex(ctx: Context, *, purge: bool = False) -> int:
    """Rebuild the indexes from HEAD, and return the number of memories.

    Cached vectors are reused; `purge` erases those of texts that HEAD does not have.
    """
    if model.source_folder(ctx.settings["embedding.model"]):
        install_model(ctx)  # a model in a local folder may have changed
    ctx.close_indexes()  # Windows cannot delete one that is open
    for store, repo in ctx.repos().items():
        changelog.catch_up(repo, ctx.progress)
        _rebuild(ctx, ctx.index_of(store, repo), purge)
    ctx.reload()
    return ctx.read(lambda library: library.everything().count())


def _rebuild(ctx: Context, index: Index, purge: bool) -> None:
    from memtool.index import vectors  # it loads NumPy

    def embed(snapshot: Snapshot) -> None:
        try:
            vectors.catch_up(index, snapshot, ctx.settings)
        except Unavailable as error:
            ctx.notify(f"keywords only: {error}")
        if purge:
            vectors.purge(snapshot)

    index.rebuild(embed, keep_parsed=purge)
    if purge:
        for folder in index.unused():
            ctx.notify(
                f"an old index, which may hold erased text, could not be deleted: {folder}\n"
                "  Fix: close the programs that use memtool, and run `memtool reindex`"
            )


def catch_up(ctx: Context) -> None:
    """Bring the indexes to HEAD, unless another process is doing that already."""
    with suppress(Busy), files.locked(state.lock(ctx.repo, "catch-up"), 0):
        refresh(ctx)
        for repo in ctx.repos().values():
            state.CATCHING_UP.of(repo).unlink(missing_ok=True)


def install_model(ctx: Context) -> None:
    """Fetch and convert the model, if it is to run on this machine and is not there yet."""
    is_local = model.state(ctx.settings) in ("missing", "ready")
    if is_local and not model.is_installed(ctx.settings["embedding.model"]):
        from memtool.embedding import install

        try:
            install.install(ctx.settings["embedding.model"])
        except Unavailable as error:
            ctx.notify(f"keywords only for now: {error}")


@contextmanager
def model_loading(ctx: Context) -> Iterator[None]:
    """Load the local model in a thread, to use the time in which the block waits for git."""
    settings = ctx.settings
    if model.state(settings) != "ready":
        yield
        return

    def load() -> None:
        with suppress(Unavailable):  # the step that needs the model reports it
            model.load(settings, timeout=model.BULK_SECONDS)

    thread = threading.Thread(target=load)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def after_commit(ctx: Context) -> None:
    """Refresh the indexes. The commit stands even if that fails, so a failure is only reported."""
    try:
        refresh(ctx)
    except (MemtoolError, OSError) as error:
        ctx.notify(f"the change is committed, but the index is behind: {error}")


def refresh(ctx: Context) -> None:
    """Bring each index to HEAD, with its vectors."""

    def embed(library: Library) -> None:
        if model.state(library.settings) in ("ready", "endpoint"):
            from memtool.index import vectors

            for index, snapshot, _ in library.views:
                vectors.catch_up(index, snapshot, library.settings)

    ctx.read(embed)
    if ctx.blocking:
        for repo in ctx.repos().values():
            changelog.keep_up(repo, ctx.progress)
