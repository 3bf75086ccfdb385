"""The `log` and `feedback` commands."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import handoff
from memtool.index import terms
from memtool.store import injection_log, triggers, usage
from memtool.store.injection_log import NOISE, USEFUL, LogEntry
from memtool.store.triggers import Trigger

_MAX_WORDS = 6  # in the explanation of a match


class Given(NamedTuple):
    """One memory that a conversation was given, `full` or as a `line`, and why."""

    time: str
    session: str | None
    id: str
    title: str
    how: str
    trigger: str
    why: str
    tokens: int
    times_broken: int = 0  # how often the log has the memory as broken, in any conversation

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


def log(ctx: Context, *, session: str | None = None, limit: int | None = 10) -> list[Given]:
    """Return what was given, newest first: to the `session`, or the last `limit` conversations."""
    entries = injection_log.newest(ctx.repo, session=session or ctx.session)
    # A hand-off is given while it is in the inbox, so the index does not have it.
    memories = visible_memories(ctx, entries) | handoff.by_id(ctx.repo, ctx.reader)
    entries = [entry for entry in entries if entry.id in memories]
    sessions = list(dict.fromkeys(entry.session for entry in entries))
    latest_sessions = set(sessions[:limit])
    times_broken = injection_log.times_broken(ctx.repo)
    found = []
    for entry in entries:
        if entry.session in latest_sessions:
            given = _describe(entry, memories[entry.id])
            found.append(given._replace(times_broken=times_broken[entry.id]))
    return found


def feedback(ctx: Context, ref: str, *, noise: bool = False, useful: bool = False) -> Given:
    """Record a verdict on the last time that a memory was given. Return it, as that entry's `how`.

    `noise` keeps it from being given in full at such a moment, and `useful` raises it in the index.
    """
    if noise == useful:
        raise MemtoolError("a verdict is needed", "give either --noise or --useful")
    memory = ctx.find(ref)
    last = _last_given(ctx, memory)
    if useful:
        verdict = (last or _never_given(memory))._replace(how=USEFUL)
        injection_log.record_verdict(ctx.repo, verdict)
        usage.record(ctx.repo, [memory.id])
        return _describe(verdict, memory)

    if not last:
        fix = f"`memtool log` shows what was; `memtool archive {memory.short_id}` retires it"
        raise MemtoolError(f"{memory.short_id} has not been given to an assistant", fix)
    verdict = last._replace(how=NOISE)
    injection_log.record_verdict(ctx.repo, verdict)
    if last.trigger in (Trigger.PINNED, Trigger.GUARD):
        command = f"memtool update {memory.short_id} --no-{last.trigger}"
        ctx.notify(f"it still comes, because you set `{last.trigger}`; `{command}` ends that")
    elif last.trigger in triggers.BREACHES:
        command = f"memtool update {memory.short_id} --forbid PATTERN"
        ctx.notify(f"it still comes when its pattern matches; `{command}` replaces that")
    return _describe(verdict, memory)


def _last_given(ctx: Context, memory: Memory) -> LogEntry | None:
    """Return the last time that a memory was given in full, or else as a line."""
    entries = injection_log.newest(ctx.repo, session=ctx.session, memory_id=memory.id)
    for entry in entries:
        if entry.how == "full":
            return entry
    if entries:
        return entries[0]
    return None


def _never_given(memory: Memory) -> LogEntry:
    """Return an empty entry, to carry the verdict on a memory that the log does not have."""
    return LogEntry(
        time=time.time(),
        session=None,
        id=memory.id,
        how="",
        trigger="",
        matched=[],
        relevance=None,
        tokens=0,
        transcript="",
        offset=0,
    )


def visible_memories(ctx: Context, entries: Sequence[LogEntry]) -> dict[str, Memory]:
    """Return, by id, the memories of these entries that the reader may see."""
    ids = {entry.id for entry in entries}
    found = ctx.read(lambda library: library.everything().within(any_session=True).with_ids(ids))
    return {memory.id: memory for memory in found}


def matching_words(entry: LogEntry, memory: Memory) -> list[str]:
    """Return the memory's own words for the terms that matched. The log has only their stems."""
    labels = [*memory.cues, *memory.tags, *memory.paths, *memory.commands]
    text = "\n".join([memory.full_text, *labels])
    unexplained = set(entry.matched)
    words = []
    for start, end in terms.spans(text, set(entry.matched)):
        word = text[start:end]
        its_terms = terms.of_text(word)
        if unexplained.intersection(its_terms):
            words.append(word)
            unexplained.difference_update(its_terms)
    return words


def _describe(entry: LogEntry, memory: Memory) -> Given:
    return Given(
        time=dates.from_timestamp(entry.time),
        session=entry.session,
        id=memory.id,
        title=memory.title,
        how=entry.how,
        trigger=entry.trigger,
        why=_why(entry, memory),
        tokens=entry.tokens,
    )


def _why(entry: LogEntry, memory: Memory) -> str:
    """Return the reason that a memory was given, in words that follow "because"."""
    if entry.trigger not in triggers.TEXTS:
        return triggers.REASONS.get(entry.trigger, "").format(", ".join(entry.matched))
    why = f"it matches {triggers.TEXTS[entry.trigger]}"
    words = matching_words(entry, memory)[:_MAX_WORDS]
    if words:
        why += f" on: {', '.join(words)}"
    else:
        why += " in meaning"
    if entry.relevance:
        why += f" (relevance {entry.relevance:.2f})"
    return why
