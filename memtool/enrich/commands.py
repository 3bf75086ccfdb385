"""enrich."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from memtool.capture import accounts, backends, backlog, checks, related
from memtool.capture.writer import Writer, tokens_of
from memtool.context import Context
from memtool.enrich import gaps, problems, question
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.index.library import Library
from memtool.search import lookup
from memtool.text import short_hash
from memtool.write import followup

_MOST_A_CALL, _NEIGHBOURS = 30, 3
_LONGEST = 2000  # characters of a memory are sent
_OWN_SHARE = 0.7  # of a call is for the memories to label, and the rest for their neighbours
_ANSWER_TOKENS = 150  # for each memory, at most
_RECORD = "enriched"


class Enriched(NamedTuple):
    """`pending` has yet to be sent, which takes about `tokens`. `proposed` waits in the inbox."""

    enriched: list[Memory]
    proposed: list[Memory]
    pending: list[Memory]
    tokens: int

    def to_json(self) -> dict[str, Any]:
        lists = {name: getattr(self, name) for name in ("enriched", "proposed", "pending")}
        return {k: [m.to_json() for m in v] for k, v in lists.items()} | {"tokens": self.tokens}


def enrich(
    ctx: Context, refs: str | Iterable[str] = (), *, dry_run: bool = False, background: bool = False
) -> Enriched:
    """Have the model add the titles, cues, commands and paths that memories lack, in one commit.

    Without `refs`, it takes this project's and the global memories of the personal store that it
    has not seen. With `background`, it takes those that were just written, and only logs failures.
    A dry run sends nothing.
    """
    writer = Writer(ctx)
    if not writer.is_on and not dry_run:
        raise MemtoolError("no model is switched on", "run `memtool config capture.model claude`")
    if dry_run or os.environ.get(backends.NESTED):
        pending = _chosen(ctx, refs)
        return Enriched([], [], pending, estimate(pending))
    # A background process is ended in time, and must have committed by then.
    deadline = time.monotonic() + (accounts.PATIENCE if background else float("inf"))
    with backlog.afterwards(ctx), accounts.locked(ctx.repo, accounts.PATIENCE):
        queued = followup.queued(ctx) if background else []
        pending = _unseen(ctx, _with_ids(ctx, queued)) if background else _chosen(ctx, refs)
        report = _enrich(ctx, writer, pending, deadline)
        followup.done(ctx, set(queued) - {memory.id for memory in report.pending})
    if writer.problem and not background and not report.enriched:
        raise writer.problem
    writer.report(ctx)
    return report


def estimate(memories: Sequence[Memory]) -> int:
    """About how many tokens it takes to send these memories, with their neighbours."""
    calls = -(-len(memories) // _MOST_A_CALL)
    material = sum(tokens_of(memory.full_text[:_LONGEST]) + 30 for memory in memories)
    return int(material / _OWN_SHARE) + calls * tokens_of(question.about().prompt)


def _chosen(ctx: Context, refs: str | Iterable[str]) -> list[Memory]:
    if named := [ctx.find_live(ref) for ref in ([refs] if isinstance(refs, str) else refs)]:
        return [*{memory.id: memory for memory in named if not memory.allow_secret}.values()]
    return _unseen(ctx, ctx.read(lambda library: library.only(PERSONAL).select()))


def _with_ids(ctx: Context, ids: Sequence[str]) -> list[Memory]:
    return ctx.read(lambda library: library.only(PERSONAL).within(all_projects=True).with_ids(ids))


def _unseen(ctx: Context, memories: Iterable[Memory]) -> list[Memory]:
    seen = set(accounts.load(ctx.repo, _RECORD) or ())
    return [
        memory
        for memory in memories
        if _mark(memory) not in seen and not memory.allow_secret and memory.type != "summary"
    ]


def _mark(memory: Memory) -> str:
    return short_hash(f"{memory.id} {memory.text}")


def _enrich(ctx: Context, writer: Writer, memories: Sequence[Memory], deadline: float) -> Enriched:
    """What was paid for is committed, even if the work is interrupted."""
    answers: list[tuple[Memory, dict[str, Any]]] = []
    proposed: list[Memory] = []
    done = 0
    try:
        while done < len(memories) and time.monotonic() < deadline:
            writer.show_progress(ctx, "Enriching", done, len(memories))
            sent, others, reply = _ask(ctx, writer, memories[done:])
            if reply is None:
                break
            items = {item["id"]: item for item in reply["memories"]}
            for memory in sent:
                if item := items.get(memory.short_id):
                    answers.append((memory, checks.handles(item, memory.text, _root(ctx, memory))))
            shown = {m.short_id: m for m in [*sent, *others] if _is_shown_whole(m, writer)}
            for problem in reply["problems"]:
                if shown.keys() >= set(problem["ids"]):
                    proposed += problems.put(
                        ctx, problem, [m for i, m in shown.items() if i in problem["ids"]]
                    )
            done += len(sent)
    finally:
        ctx.progress("Enriching", len(memories), len(memories))
        enriched = gaps.fill(ctx, answers)
        seen = {*(accounts.load(ctx.repo, _RECORD) or ()), *map(_mark, memories[:done])}
        accounts.save(ctx.repo, _RECORD, sorted(seen))
    return Enriched(enriched, proposed, [*memories[done:]], estimate(memories[done:]))


def _ask(
    ctx: Context, writer: Writer, memories: Sequence[Memory]
) -> tuple[Sequence[Memory], Sequence[Memory], dict[str, Any] | None]:
    """Make one call. Gives the memories that it took, their neighbours, and the answer."""
    room = writer.allowance(question.about())
    most = max(1, min(_MOST_A_CALL, writer.room(question.about()) // (3 * _ANSWER_TOKENS)))
    entries = [_entry(m, writer) | {"missing": gaps.missing(ctx, m)} for m in memories[:most]]
    entries = related.within(entries, int(room * _OWN_SHARE)) or entries[:1]
    sent = memories[: len(entries)]
    near = ctx.read(lambda library: _neighbours(library, sent))
    others = related.within((_entry(m, writer) for m in near), room - tokens_of(entries) - 50)
    return sent, near[: len(others)], writer.ask(question.about(entries, others))


def _neighbours(library: Library, memories: Sequence[Memory]) -> list[Memory]:
    """The memories that are closest to each of these, and filed in the same place."""
    ranked = []
    for memory in memories:
        place = library.only(memory.store).within(project=memory.project, also_read=())
        hits = lookup.rank(place, memory.full_text[:_LONGEST], _NEIGHBOURS + 1)
        ranked.append([hit.memory for hit in hits if hit.memory.place == memory.place])
    ours = {memory.id for memory in memories}
    found = chain(*zip_longest(*ranked))
    return [*{m.id: m for m in found if m and m.id not in ours and not m.allow_secret}.values()]


def _entry(memory: Memory, writer: Writer) -> dict[str, Any]:
    longest = min(_LONGEST, writer.room(question.about()) // 3)
    return {**related.shown(memory, longest), "project": memory.place}


def _is_shown_whole(memory: Memory, writer: Writer) -> bool:
    """A text that the model has not seen all of cannot be replaced by one that it writes."""
    return bool(_entry(memory, writer)["text"].split() == memory.full_text.split())


def _root(ctx: Context, memory: Memory) -> Path | None:
    return related.root_of(ctx) if memory.project and memory.project == ctx.project else None
