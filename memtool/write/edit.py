"""The `edit` and `commit` commands, which store changes made in an editor."""

import shlex
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from memtool import files, state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import document, layout, refs
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.progress import Notify
from memtool.store import lifecycle, transaction, validation
from memtool.store.transaction import Transaction
from memtool.write import commits, hand_edits, update
from memtool.write.hand_edits import Contents, Edit

Editor = Callable[[Path, Callable[[], object]], object]  # given a file, and a check of that file


def edit(ctx: Context, ref: str, text: str | Editor, *, reason: str | None = None) -> Memory:
    """Reword a memory: give its new text, or an editor for the whole file.

    An editor gets the path of a draft and a function that raises while the draft is invalid.
    A draft that was not committed is kept, and is what the next editor gets.
    """
    if isinstance(text, str):
        document.check_size(ref, len(text))
        return update.amend_all(ctx, ref, "edit", lambda tx, memory: {}, reason, text)[0]
    store, path = _locate(ctx, ref)
    repo = ctx.repo_of(store)
    transaction.require_branch(repo)
    with _draft(repo, path, ctx.notify) as (draft, original):
        text(draft, lambda: document.parse(path, draft.read_bytes()))
        with commits.writing(ctx, store, typed=True) as tx:
            if tx.read(path, edited=True) != original:
                fix = "edit it again, and bring your changes over"
                raise MemtoolError("this file was changed while you were editing", fix, path)
            edits = _stage(ctx, tx, store, {path: draft.read_bytes()})
            _commit_edits(ctx, tx, edits, reason)
            if not edits and draft.read_bytes() != original:  # edited back to what HEAD has
                transaction.put(repo, path, draft.read_bytes())
    if not edits:
        ctx.notify("nothing was changed")
    return edits[0].memory if edits and edits[0].memory else ctx.find(path)


def commit(ctx: Context, *, reason: str | None = None) -> list[Edit]:
    """Commit what was edited by hand, in every store. If any file is invalid, none is."""
    with commits.writing_all(ctx, ctx.repos(), typed=True) as transactions:
        staged, errors = [], []
        for store, tx in transactions.items():
            paths = [p for p in tx.repo.uncommitted() if not validation.is_local_only(p)]
            if others := [path for path in paths if not validation.is_checked(path)]:
                ctx.notify(f"not memories, so left for git: {', '.join(others[:10])}")
            paths = [*filter(validation.is_checked, paths), *_committed(ctx, store, misfiled=True)]
            try:
                contents = {path: tx.read(path, edited=True) for path in paths}
                staged.append((tx, _stage(ctx, tx, store, contents) if contents else []))
            except MemtoolError as error:
                mounted = tx.repo.root != ctx.root
                errors.append(MemtoolError(f"in {tx.repo.root}:\n{error}") if mounted else error)
        if errors:
            raise validation.combined(errors)
        for tx, edits in staged:
            _commit_edits(ctx, tx, edits, reason)
            # What still differs is an outdated staging area, which plain git would commit.
            tx.repo.unstage(filter(layout.is_memory, tx.repo.staged()))
    done = [edit for _, edits in staged for edit in edits]
    reader = ctx.reader if done else None
    return [e for e in done if not e.memory or e.memory.visible_to(reader, e.memory.session)]


@contextmanager
def _draft(repo: Repo, path: str, notify: Notify) -> Iterator[tuple[Path, bytes]]:
    """Give a copy to edit, and the file's content. The copy stays until it is committed."""
    original = validation.require_working(repo, path)
    if original is None:
        fix = f"`memtool restore {shlex.quote(path)}` brings it back"
        raise MemtoolError("this memory's file is gone", fix, path)
    memory_id = RawFile(path, original).id
    draft = state.DRAFTS.of(repo) / f"{memory_id}-{zlib.crc32(original):08x}.md"
    for earlier in draft.parent.glob(f"{memory_id}-*.md"):
        if earlier == draft:
            notify(f"resuming your unfinished edit; to start afresh, delete {draft}")
        else:
            notify(f"an unfinished edit of an earlier version is in {earlier}")
    if not draft.exists():
        files.write(draft, original)
    try:
        yield draft, original
    except BaseException:
        if files.read(draft) not in (original, None):
            notify(f"your text is kept in {draft}")
        else:
            draft.unlink(missing_ok=True)
        raise
    draft.unlink(missing_ok=True)


def _locate(ctx: Context, ref: str) -> tuple[str, str]:
    """The store and path of a memory, or of a file that needs repair to be one."""
    try:
        memory = ctx.find(ref)
    except MemtoolError as error:
        if not layout.is_memory(error.path):
            raise
        for store, repo in ctx.repos().items():
            data = validation.read_working(repo, error.path)
            if isinstance(data, bytes) and RawFile(error.path, data).visible_to(ctx.reader):
                return store, error.path
        raise
    return memory.store, memory.path


def _committed(ctx: Context, store: str, misfiled: bool = False) -> dict[str, str]:
    """The id at each path of a store's HEAD, whoever the memory belongs to."""

    def run(library: Library) -> dict[str, str]:
        view = library.whole_store().within(misfiled=misfiled).view(store)
        return dict(view.snapshot.columns(view.scope, "path", "id"))

    return ctx.read(run)


def _stage(ctx: Context, tx: Transaction, store: str, contents: Contents) -> list[Edit]:
    """Put edited files in the change, and retire what they newly claim to supersede."""
    staged = hand_edits.stage(ctx, tx, store, contents, _committed(ctx, store))
    for action, _, new, before in list(staged):
        if action == "delete" or not (new and new.active):
            continue
        for link in sorted(set(new.supersedes) - set(before.supersedes if before else ())):
            with suppress(MemtoolError):
                old = ctx.find(_linked(ctx, link, new) or "")
                if old.active and old.store == store and old.path not in contents:
                    retired = lifecycle.retire(tx, old, new, new.reason)
                    staged.append(Edit("archive", retired.path, retired, old))
    return staged


def _linked(ctx: Context, link: str, origin: Memory) -> str | None:
    """The id that a link in this memory's header means."""

    def run(library: Library) -> str | None:
        _, snapshot, scope = library.everything().within(any_session=True).view(origin.store)
        return refs.Links(snapshot.targets(scope)).resolve(link, origin)

    return ctx.read(run)


def _commit_edits(ctx: Context, tx: Transaction, edits: Sequence[Edit], reason: str | None) -> None:
    if edits:
        memories = [edit.memory for edit in edits if edit.memory]
        actions = {edit.action for edit in edits}
        action = actions.pop() if len(actions) == 1 else "edit"
        commits.commit_as(ctx, tx, action, memories, reason, ", ".join(e.path for e in edits[:3]))
