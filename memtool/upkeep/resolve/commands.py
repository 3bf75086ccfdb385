"""`stale --resolve`: ask the model about each memory whose code changed since the last look."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memtool import files, secrets, state
from memtool.capture import accounts, backends, backlog, off
from memtool.capture.language_model import LanguageModel
from memtool.capture.privacy import Privacy
from memtool.context import Context
from memtool.enrich import selection
from memtool.format.memory import Memory
from memtool.inject import verify
from memtool.inject.ageing import looks
from memtool.inject.ageing.examiner import Examiner
from memtool.inject.block import count_tokens
from memtool.inject.stale import Staleness
from memtool.store import checkouts, reports
from memtool.text import count
from memtool.upkeep.resolve import question, verdicts
from memtool.upkeep.resolve.cases import Case, Cases

TOKENS_EACH = 1000  # for one memory, with its share of the instructions
_MOST_IN_A_CALL = 10
_SPARE_TOKENS = 10  # of each memory's, for the marks between them and for masking
_BACKGROUND_SHARE = 0.5  # of the daily cap; the rest is left for learning


class Resolved(NamedTuple):
    """`read` counts the memories that the model judged, and `pending` has those that must wait."""

    read: int
    verified: list[Memory]
    pending: list[Memory]


def resolve_stale(ctx: Context, *, background: bool = False) -> Resolved:
    """Have the model judge the memories whose code has changed. `stale` then lists its findings.

    With `background`, it first fills the cache of cautions, needs no model, commits nothing, and
    keeps what it has to say for the next conversation.
    """
    language_model = LanguageModel(ctx, background=background)
    nothing = Resolved(0, [], [])
    if background:
        if checkouts.is_off(ctx.cwd):
            return nothing
        with files.locked(state.lock(ctx.repo, "stale"), accounts.LOCK_TIMEOUT):
            verify.stale(ctx)
    if os.environ.get(backends.NESTED):
        return nothing
    if background:
        if not language_model.is_on:
            return nothing
        with reports.collecting(ctx.repo, ctx.user, "stale") as notify:
            return _Run(ctx.using(notify=notify), language_model, background=True).resolve()

    language_model.require_on()
    off.refuse(ctx, "nothing is sent to the model")
    return _Run(ctx, language_model, background=False).resolve()


class _Run:
    """Sends the memories to the model in batches, and acts on its answers."""

    def __init__(self, ctx: Context, language_model: LanguageModel, *, background: bool) -> None:
        self._ctx = ctx
        self._language_model = language_model
        self._background = background
        self._deadline = accounts.deadline(background=background)
        self._head = verify.head_of(ctx)
        self._read = 0
        self._holding: list[Memory] = []

        memories = ctx.read(lambda library: library.select())
        library = ctx.library()
        self._memories = [memory for memory in memories if memory.project or memory.paths]
        self._staleness = Staleness(library, ctx.checkout(), blocking=True)
        self._examiner = Examiner(library, ctx.checkout(), self._head, self._memories)
        self._cases = Cases(self._examiner.code)

    def resolve(self) -> Resolved:
        ctx = self._ctx
        if not self._due(self._memories):  # then there is no need to wait for a capture
            return Resolved(0, [], [])
        with backlog.starting_waiting_jobs(ctx), accounts.locked(ctx.repo, accounts.LOCK_TIMEOUT):
            pending = self._due(self._memories)
            total = len(pending)
            while pending and self._may_go_on():
                self._language_model.show_progress(ctx, "Reading", total - len(pending), total)
                batch = self._batch(pending)
                reply = self._language_model.ask(question.about([case.entry for case in batch]))
                if reply is None:
                    break
                self._take_reply(batch, reply)
                pending = self._allowed(pending[len(batch) :])

        if self._language_model.problem and not self._read and not self._background:
            raise self._language_model.problem
        verified = selection.unchanged(ctx, self._holding)
        if verified and self._background:
            ctx.notify(f"checked {count(len(verified), 'memory', 'memories')} against new commits")
        elif verified:
            verified = verify.record(ctx, verified, self._head)
        self._language_model.report(ctx)
        return Resolved(self._read, verified, pending)

    def _due(self, memories: Sequence[Memory]) -> list[Memory]:
        """Return the memories to which something may have happened since the last look."""
        history = self._cases.history
        due = []
        for memory in self._allowed(memories):
            since = self._examiner.last_look(memory)
            look = self._examiner.open_look(memory)
            base = self._examiner.base(memory)
            if not base or not since:
                continue
            if look and look.verdict == "outdated":  # it waits for the user
                continue
            followed = self._followed(memory)
            # Comparing with the base too leaves out a change that was reverted.
            if history.bears_on(followed, since) and history.bears_on(followed, base):
                due.append(memory)
        # Ids are random, and the same memories should always make the same question.
        return sorted(due, key=lambda memory: (memory.type == "preference", memory.full_text))

    def _allowed(self, memories: Sequence[Memory]) -> list[Memory]:
        """Leave out what may not be sent, or was changed or forgotten in the meantime."""
        if checkouts.is_off(self._ctx.cwd):
            return []
        privacy = Privacy(self._ctx)
        allowed = []
        for memory in selection.unchanged(self._ctx, memories):
            has_secret = memory.allow_secret
            if has_secret and not self._background:
                # The user asked for this run, and a script may pass --allow-secret for any text.
                has_secret = secrets.mask(memory.full_text) != memory.full_text
            if memory.type != "summary" and privacy.allows(
                memory._replace(allow_secret=has_secret)
            ):
                allowed.append(memory)
        return allowed

    def _followed(self, memory: Memory) -> Memory:
        return self._staleness.following_renames([memory])[0]

    def _may_go_on(self) -> bool:
        if not self._background:
            return True
        limit = self._ctx.settings["capture.daily_tokens"] * _BACKGROUND_SHARE
        return time.monotonic() < self._deadline and accounts.spend(self._ctx.repo).tokens < limit

    def _batch(self, memories: Sequence[Memory]) -> list[Case]:
        """Return the cases for one call: as many as fit, and at least one."""
        empty = question.about()
        fitting = self._language_model.allowance(empty) // TOKENS_EACH
        taken = memories[: max(1, min(_MOST_IN_A_CALL, fitting))]
        tokens = TOKENS_EACH - count_tokens(empty.prompt) // len(taken) - _SPARE_TOKENS
        batch = []
        for number, memory in enumerate(taken, 1):
            base = self._examiner.base(memory) or self._head
            case = self._cases.make(number, self._followed(memory), base, tokens)
            batch.append(case._replace(memory=memory))
        return batch

    def _take_reply(self, batch: Sequence[Case], reply: Mapping[str, Any]) -> None:
        items = {item["id"]: item for item in reply["verdicts"]}
        present = selection.unchanged(self._ctx, [case.memory for case in batch])
        for case in batch:
            if case.memory not in present:
                continue
            item = items.get(case.entry["id"], question.NO_VERDICT)
            look = verdicts.act_on(self._ctx, case, item, self._head)
            looks.save(self._ctx.repo, case.memory, look)
            self._read += 1
            if look.verdict == "holds":
                self._holding.append(case.memory)
            elif look.verdict != "unsure" and self._background:
                self._ctx.notify(verdicts.report(case.memory, look))
