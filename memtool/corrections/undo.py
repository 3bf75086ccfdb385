"""The `undo` command: take back the last change with a new commit."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from memtool.context import Context
from memtool.corrections.reversal import Reversal, plan
from memtool.corrections.steps import undo_reason
from memtool.errors import MemtoolError
from memtool.format import document, layout
from memtool.format.memory import PERSONAL
from memtool.format.unchecked import RawFile
from memtool.git.log import Message
from memtool.inbox import authorship, candidates, learned
from memtool.inbox.reviewed import Reviewed
from memtool.store import lifecycle, unsent
from memtool.store.forgotten import WasForgotten
from memtool.store.transaction import Transaction
from memtool.write import commits

Outcome = Literal["removed", "restored", "reverted", "moved back", "back in the inbox"]


class UndoneMemory(TypedDict):
    id: str
    title: str
    store: str
    outcome: Outcome


class UndoneCommit(TypedDict):
    store: str
    commit: str


class Undone(TypedDict):
    """The change that was taken back, and what became of each memory in it."""

    action: str
    subject: str
    commits: list[UndoneCommit]
    memories: list[UndoneMemory]


def undo(ctx: Context, *, dry_run: bool = False) -> Undone:
    """Take back the last change made on this machine. Each further call goes one change back.

    A change to a team's store that has not been sent yet is also dropped from its history.
    """
    with commits.writing_all(ctx, ctx.repos()) as transactions:
        reversals = plan(ctx)
        _write(reversals, transactions)
        accepted = []
        for reversal in reversals:
            accepted += _accepted_candidates(ctx, reversal)
        if not dry_run:
            for candidate in accepted:  # first, so that a kill loses nothing
                _return_to_inbox(ctx, candidate, reversals[0].step.store)
            for reversal in reversals:
                _commit(ctx, transactions[reversal.step.store], reversal)
        ctx.reload()
    if not dry_run and reversals[0].step.action == authorship.LEARN:
        _unlearn(ctx, reversals[0])

    undone_commits = []
    for reversal in reversals:
        undone_commits.append(UndoneCommit(store=reversal.step.store, commit=reversal.step.commit))
    return Undone(
        action=reversals[0].step.action,
        subject=reversals[0].step.subject,
        commits=undone_commits,
        memories=_outcomes(reversals, accepted),
    )


def _write(reversals: Sequence[Reversal], transactions: Mapping[str, Transaction]) -> None:
    for reversal in reversals:
        tx = transactions[reversal.step.store]
        lifecycle.read_all(tx, list(reversal.files))  # refuses uncommitted edits
        for path, data in reversal.files.items():
            try:
                tx.write(path, data)
            except WasForgotten:
                cause = "undoing it would bring back forgotten text"
                raise MemtoolError(cause, path=path) from None


def _unlearn(ctx: Context, reversal: Reversal) -> None:
    """See that what was learned in this step is neither learned again nor announced."""
    new_ids = reversal.taken_out.keys() - reversal.put_back.keys()
    reviewed = Reviewed(ctx.repo)
    for memory_id in new_ids:
        file = reversal.taken_out[memory_id]
        reviewed.add(document.parse(file.path, file.data, stored=file.data))
    learned.keep(ctx, new_ids)


def _accepted_candidates(ctx: Context, reversal: Reversal) -> list[RawFile]:
    """The candidates that this step took out of the inbox, as they were accepted."""
    action = reversal.step.action
    found = []
    for memory_id, new in reversal.taken_out.items():
        old = reversal.put_back.get(memory_id)
        if old:
            if action == "append" and len(reversal.taken_out) == 1:
                found.append(_appended_part(old, new))
        elif action == "accept" or (action == "supersede" and _was_reviewed(ctx, new)):
            found.append(new)
    return found


def _appended_part(old: RawFile, new: RawFile) -> RawFile:
    fields = {"project": new.project}
    for name in ("user", "session", "session_only"):
        fields[name] = new.field(name) or None
    _, data = lifecycle.draft(new.body.removeprefix(old.body), fields)
    return RawFile(new.path, data)


def _was_reviewed(ctx: Context, file: RawFile) -> bool:
    memory = document.parse(file.path, file.data, stored=file.data)
    return Reviewed(ctx.repo).has(memory.text, file.project, memory.user)


def _return_to_inbox(ctx: Context, file: RawFile, store: str) -> None:
    fields = {
        "status": "candidate",
        "project": file.project,
        "conflicts_with": None,
        "store": None if store == PERSONAL else store,
    }
    data = document.amend(file.path, file.data, fields)
    candidates.write(ctx.repo, f"{layout.INBOX}/{file.name}-{file.id:.8}.md", data)


def _commit(ctx: Context, tx: Transaction, reversal: Reversal) -> None:
    step = reversal.step
    ids = list({**reversal.taken_out, **reversal.put_back})
    message = Message("undo", step.subject, ids, reason=undo_reason(step.action), actor=ctx.author)
    if step.store == PERSONAL:
        tx.commit(message._replace(session=ctx.session))
        return
    may_have_been_sent = not unsent.includes(tx.repo, step.commit)
    tx.commit(message)
    unsent.drop_taken_back(tx.repo)
    if may_have_been_sent:
        ctx.notify(
            f"this may have been sent to {step.store} already, whose history then keeps the text\n"
            "  To erase a memory for everyone: memtool forget REF"
        )


def _outcomes(reversals: Sequence[Reversal], accepted: Sequence[RawFile]) -> list[UndoneMemory]:
    found: dict[str, UndoneMemory] = {}

    def record(file: RawFile, store: str, outcome: Outcome) -> None:
        found[file.id] = UndoneMemory(id=file.id, title=file.title, store=store, outcome=outcome)

    # A later record replaces an earlier one, so a moved memory ends as "moved back".
    for reversal in reversed(reversals):
        for file in reversal.taken_out.values():
            record(file, reversal.step.store, "removed")
        for file in reversal.put_back.values():
            record(file, reversal.step.store, _outcome_of_putting_back(reversal, file))
    for file in accepted:
        record(file, reversals[0].step.store, "back in the inbox")
    return list(found.values())


def _outcome_of_putting_back(reversal: Reversal, old: RawFile) -> Outcome:
    if reversal.step.action == "move":
        return "moved back"
    new = reversal.taken_out.get(old.id)
    if new is None or ("/active/" in old.path and "/active/" not in new.path):
        return "restored"
    return "reverted"
