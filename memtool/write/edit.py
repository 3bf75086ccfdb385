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
from memtool.format.memory import PERSONAL, Memory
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
    open_editor = text
    with _draft(repo, path, ctx.notify) as (draft, original):
        open_editor(draft, lambda: document.parse(path, draft.read_bytes()))
        edited = draft.read_bytes()
        with commits.writing(ctx, store, typed=True) as tx:
            if tx.read(path, edited=True) != original:
                fix = "edit it again, and bring your changes over"
                raise MemtoolError("this file was changed while you were editing", fix, path)
            edits = _stage(ctx, tx, store, {path: edited})
            _commit_edits(ctx, tx, edits, reason)
            if not edits and edited != original:  # it was edited back to what HEAD has
                transaction.put(repo, path, edited)
    if not edits:
        ctx.notify("nothing was changed")
        return ctx.find(path)
    return edits[0].memory or ctx.find(path)


def commit(ctx: Context, *, reason: str | None = None) -> list[Edit]:
    """Commit what was edited by hand, in every store. If any file is invalid, none is."""
    done = []
    with commits.writing_all(ctx, ctx.repos(), typed=True) as transactions:
        staged = {}
        errors = []
        for store, tx in transactions.items():
            try:
                staged[store] = _stage_work_tree(ctx, tx, store)
            except MemtoolError as error:
                if store == PERSONAL:
                    errors.append(error)
                else:
                    errors.append(MemtoolError(f"in {tx.repo.root}:\n{error}"))
        if errors:
            raise validation.combined(errors)

        for store, tx in transactions.items():
            _commit_edits(ctx, tx, staged[store], reason)
            # What still differs is an outdated staging area, which plain git would commit.
            tx.repo.unstage(filter(layout.is_memory, tx.repo.staged()))
            done += staged[store]
    return [edit for edit in done if _may_be_shown(ctx, edit)]


def _may_be_shown(ctx: Context, edit: Edit) -> bool:
    """Another user's memory is committed too, but it is not reported."""
    return not edit.memory or edit.memory.visible_to(ctx.reader, edit.memory.session)


def _stage_work_tree(ctx: Context, tx: Transaction, store: str) -> list[Edit]:
    """Put a store's uncommitted and misfiled memories, and its settings, in the transaction."""
    paths = []
    others = []
    for path in tx.repo.uncommitted():
        if validation.is_local_only(path):
            continue
        if validation.is_checked(path):
            paths.append(path)
        else:
            others.append(path)
    if others:
        ctx.notify(f"not memories, so left for git: {', '.join(others[:10])}")

    paths.extend(_ids_at_head(ctx, store, misfiled=True))
    if not paths:
        return []
    contents = {path: tx.read(path, edited=True) for path in paths}
    return _stage(ctx, tx, store, contents)


@contextmanager
def _draft(repo: Repo, path: str, notify: Notify) -> Iterator[tuple[Path, bytes]]:
    """Yield a copy to edit, and the file's content. The copy stays until it is committed."""
    original = validation.require_working(repo, path)
    if original is None:
        fix = f"`memtool restore {shlex.quote(path)}` brings it back"
        raise MemtoolError("this memory's file is gone", fix, path)
    memory_id = RawFile(path, original).id
    # The checksum in the name tells a draft of this version from one of an earlier version.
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
    """Return the store and path of a memory, or of a file that needs repair to be one."""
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


def _ids_at_head(ctx: Context, store: str, *, misfiled: bool = False) -> dict[str, str]:
    """Return the id at each path of a store's HEAD, whoever the memory belongs to."""

    def read(library: Library) -> dict[str, str]:
        view = library.whole_store().within(misfiled=misfiled).view(store)
        return dict(view.snapshot.columns(view.scope, "path", "id"))

    return ctx.read(read)


def _stage(ctx: Context, tx: Transaction, store: str, contents: Contents) -> list[Edit]:
    """Put edited files in the transaction, and retire what they newly claim to supersede."""
    edits = hand_edits.stage(ctx, tx, store, contents, _ids_at_head(ctx, store))
    retirements = []
    for edit in edits:
        new = edit.memory
        if edit.action == "delete" or not new or not new.active:
            continue
        links = set(new.supersedes)
        if edit.before:
            links -= set(edit.before.supersedes)
        for link in sorted(links):
            with suppress(MemtoolError):  # a link that leads nowhere must not stop the commit
                old = ctx.find(_linked_id(ctx, link, new) or "")
                if old.active and old.store == store and old.path not in contents:
                    retired = lifecycle.retire(tx, old, new, new.reason)
                    retirements.append(Edit("archive", retired.path, retired, old))
    return edits + retirements


def _linked_id(ctx: Context, link: str, origin: Memory) -> str | None:
    """Return the id that a link in this memory's header means."""

    def resolve(library: Library) -> str | None:
        view = library.everything().within(any_session=True).view(origin.store)
        return refs.Links(view.snapshot.targets(view.scope)).resolve(link, origin)

    return ctx.read(resolve)


def _commit_edits(ctx: Context, tx: Transaction, edits: Sequence[Edit], reason: str | None) -> None:
    if not edits:
        return
    memories = [edit.memory for edit in edits if edit.memory]
    actions = {edit.action for edit in edits}
    action = actions.pop() if len(actions) == 1 else "edit"
    first_paths = ", ".join(edit.path for edit in edits[:3])
    commits.commit_as(ctx, tx, action, memories, reason, otherwise=first_paths)
