"""Bringing the indexes and the model up to date."""

from contextlib import suppress
from typing import Any

from memtool import files, state
from memtool.context import Context
from memtool.embedding import model
from memtool.embedding.embedder import Unavailable
from memtool.errors import Busy, MemtoolError
from memtool.index import changelog
from memtool.index.catalog import Snapshot
from memtool.index.library import Library


def reindex(ctx: Context, *, purge: bool = False) -> int:
    """Rebuild the indexes from HEAD, and give the number of memories.

    Cached vectors are reused; `purge` erases those of texts that HEAD does not have.
    """
    from memtool.index import vectors

    if model.source_folder(ctx.settings["embedding.model"]):
        install_model(ctx)
    ctx.close_indexes()  # Windows cannot delete one that is open
    for store, repo in ctx.repos().items():
        changelog.catch_up(repo, ctx.progress)
        index = ctx.index_of(store, repo)

        def embed(snapshot: Snapshot, index: Any = index) -> None:
            try:
                vectors.catch_up(index, snapshot, ctx.settings)
            except Unavailable as error:
                ctx.notify(f"keywords only: {error}")
            if purge:
                vectors.purge(snapshot)

        index.rebuild(embed)
        for folder in index.unused() if purge else ():
            ctx.notify(
                f"an old index, which may hold erased text, could not be deleted: {folder}\n"
                "  Fix: close the programs that use memtool, and run `memtool reindex`"
            )
    ctx.reload()
    return ctx.read(lambda library: library.everything().count())


def catch_up(ctx: Context) -> None:
    """Bring the indexes to HEAD, unless another process is doing that already."""
    with suppress(Busy), files.locked(state.lock(ctx.repo, "catch-up"), 0):
        refresh(ctx)
        for repo in ctx.repos().values():
            state.CATCHING_UP.of(repo).unlink(missing_ok=True)


def install_model(ctx: Context) -> None:
    is_local = model.state(ctx.settings) in ("missing", "ready")
    if is_local and not model.is_installed(ctx.settings["embedding.model"]):
        from memtool.embedding import install

        try:
            install.install(ctx.settings["embedding.model"])
        except Unavailable as error:
            ctx.notify(f"keywords only for now: {error}")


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
    for repo in ctx.repos().values() if ctx.patient else ():
        changelog.keep_up(repo, ctx.progress)
