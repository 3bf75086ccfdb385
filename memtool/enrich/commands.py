"""The `enrich` command: send memories to the model, and store the labels that it gives them."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memtool.capture import accounts, backends, backlog, checks, off, related
from memtool.capture.language_model import LanguageModel
from memtool.capture.privacy import Privacy
from memtool.context import Context
from memtool.enrich import batches, gaps, problems, selection, tidy
from memtool.format.memory import Memory
from memtool.store import reports
from memtool.text import count
from memtool.write import followup


class Enriched(NamedTuple):
    """`pending` has yet to be sent, which takes about `tokens`. `proposed` waits in the inbox."""

    enriched: list[Memory]
    proposed: list[Memory]
    pending: list[Memory]
    tokens: int

    def to_json(self) -> dict[str, Any]:
        return {
            "enriched": [memory.to_json() for memory in self.enriched],
            "proposed": [memory.to_json() for memory in self.proposed],
            "pending": [memory.to_json() for memory in self.pending],
            "tokens": self.tokens,
        }


def enrich(
    ctx: Context, refs: str | Iterable[str] = (), *, dry_run: bool = False, background: bool = False
) -> Enriched:
    """Have the model add the titles, cues, commands and paths that memories lack, in one commit.

    Without `refs`, it takes this project's and the global memories of the personal store that it
    has not seen. With `background`, it takes those that were just written, and keeps what it has to
    say for the next conversation. A dry run sends nothing.

    With `capture.accept: stated`, it then merges and retires captured memories, if that is due.
    """
    language_model = LanguageModel(ctx, background=background)
    if not dry_run:
        language_model.require_on()
    named = [refs] if isinstance(refs, str) else list(refs)
    if dry_run or os.environ.get(backends.NESTED):
        pending = _chosen(ctx, named)
        return Enriched([], [], pending, batches.estimate(pending))
    if background:
        with reports.collecting(ctx.repo, ctx.user, "enrich") as notify:
            ctx = ctx.using(notify=notify, actor=followup.BACKGROUND_ACTOR)
            return _enrich_queue(ctx, language_model)

    off.refuse(ctx, "nothing is sent to the model")
    with backlog.starting_waiting_jobs(ctx), accounts.locked(ctx.repo, accounts.LOCK_TIMEOUT):
        result = _Run(ctx, language_model, background=False).enrich(_chosen(ctx, named))
        if not named:
            tidy.run_if_due(ctx, language_model, background=False)
    if language_model.problem and not result.enriched:
        raise language_model.problem
    language_model.report(ctx)
    return result


def _chosen(ctx: Context, refs: Sequence[str]) -> list[Memory]:
    if refs:
        return selection.named(ctx, refs)
    return selection.unseen_here(ctx)


def _enrich_queue(ctx: Context, language_model: LanguageModel) -> Enriched:
    """Enrich the memories that writes have queued, and say through `ctx.notify` what was done."""
    run = _Run(ctx, language_model, background=True)
    with backlog.starting_waiting_jobs(ctx), accounts.locked(ctx.repo, accounts.LOCK_TIMEOUT):
        queued = followup.queued(ctx)
        result = run.enrich(selection.unseen_among(ctx, queued))
        followup.dequeue(ctx, set(queued) - {memory.id for memory in result.pending})
        tidy.run_if_due(ctx, language_model, background=True)

    # These messages are kept for days, so they give ids, and no title that may yet be forgotten.
    if result.enriched:
        labelled = count(len(result.enriched), "memory", "memories")
        ctx.notify(f"labelled {labelled} ({selection.short_ids(result.enriched)})")
    if result.proposed:
        proposed = count(len(result.proposed), "replacement")
        ctx.notify(
            f"proposed {proposed} ({selection.short_ids(result.proposed)}); run `memtool review`"
        )
    language_model.report(ctx)
    return result


class _Run:
    """Sends memories to the model in batches, and collects its answers."""

    def __init__(self, ctx: Context, language_model: LanguageModel, *, background: bool) -> None:
        self._ctx = ctx
        self._language_model = language_model
        self._background = background
        self._deadline = accounts.deadline(background=background)
        self._sent: list[Memory] = []
        self._answers: list[gaps.Answer] = []
        self._proposed: list[Memory] = []

    def enrich(self, memories: Sequence[Memory]) -> Enriched:
        """Send what time and tokens allow. What was paid for is stored, even after an interrupt."""
        ctx = self._ctx
        pending = list(memories)
        try:
            while pending and time.monotonic() < self._deadline:
                self._language_model.show_progress(ctx, "Enriching", len(self._sent), len(memories))
                batch = batches.first_batch(ctx, self._language_model, pending)
                reply = self._language_model.ask(batch.question)
                if reply is None:
                    break
                self._take_reply(batch, reply)
                pending = self._still_wanted(pending[len(batch.memories) :])
        finally:
            ctx.progress("Enriching", len(memories), len(memories))
            enriched = gaps.fill(ctx, self._answers)
            selection.record_seen(ctx, self._sent)
        return Enriched(enriched, self._proposed, pending, batches.estimate(pending))

    def _take_reply(self, batch: batches.Batch, reply: Mapping[str, Any]) -> None:
        items = {item["id"]: item for item in reply["memories"]}
        for memory in batch.memories:
            if memory.short_id in items:
                labels = checks.labels(items[memory.short_id], memory.text, self._root(memory))
                self._answers.append(gaps.Answer(memory, labels))
        for problem in reply["problems"]:
            # A text that the model has not seen all of cannot be replaced by one that it writes.
            olds = [m for short_id, m in batch.shown_whole.items() if short_id in problem["ids"]]
            if len(olds) == len(set(problem["ids"])):
                self._proposed += problems.propose_fix(self._ctx, problem, olds)
        self._sent += batch.memories

    def _still_wanted(self, memories: Sequence[Memory]) -> list[Memory]:
        """Leave out what was changed, forgotten or turned off while the model was answering."""
        present = selection.unchanged(self._ctx, memories)
        if not self._background:
            return present
        privacy = Privacy(self._ctx)
        return [memory for memory in present if privacy.allows(memory)]

    def _root(self, memory: Memory) -> Path | None:
        """Return the repository in which a memory's paths can be checked, if we are in it."""
        if memory.project and memory.project == self._ctx.project:
            return related.root_of(self._ctx)
        return None
