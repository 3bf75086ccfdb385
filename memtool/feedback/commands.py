"""The `log` and `feedback` commands."""

import time
from typing import Any, NamedTuple

from memtool import dates
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.index import terms
from memtool.store import given, usage
from memtool.store.given import NOISE, USEFUL, LogEntry

_REASONS = {
    "pinned": "it is pinned",
    "start": "it is the latest hand-off",
    "index": "it is in the opening index",
    "topic": "the work came near its topic",
    "replacement": "it replaces one that was given earlier",
    "dispute": "it contradicts another that was given",
    "file": "a file that the assistant touched fits {}",
    "command": "the assistant ran {}",
    "guard": "it guards {}, so the command was held",
}
_MOST_WORDS = 6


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

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


def log(ctx: Context, *, session: str | None = None, limit: int | None = 10) -> list[Given]:
    """What was given, newest first: to the `session`, or to the last `limit` conversations."""
    entries = given.newest(ctx.repo, session=session or ctx.session)
    memories = visible(ctx, entries)
    entries = [entry for entry in entries if entry.id in memories]
    sessions = set([*dict.fromkeys(entry.session for entry in entries)][:limit])
    return [_described(e, memories[e.id]) for e in entries if e.session in sessions]


def feedback(ctx: Context, ref: str, *, noise: bool = False, useful: bool = False) -> Given:
    """Judge the last time that a memory was given. Gives that time, with the verdict as `how`.

    `noise` keeps it from being given in full at such a moment, and `useful` raises it in the index.
    """
    if noise == useful:
        raise MemtoolError("a verdict is needed", "give either --noise or --useful")
    memory = ctx.find(ref)
    times = given.newest(ctx.repo, session=ctx.session, memory_id=memory.id)
    times.sort(key=lambda entry: entry.how != "full")
    if not times and noise:
        fix = f"`memtool log` shows what was; `memtool archive {memory.short_id}` retires it"
        raise MemtoolError(f"{memory.short_id} has not been given to an assistant", fix)
    last = times[0] if times else LogEntry(time.time(), None, memory.id, "", "", [], None, 0, "", 0)
    given.judge(ctx.repo, verdict := last._replace(how=NOISE if noise else USEFUL))
    if useful:
        usage.record(ctx.repo, [memory.id])
    elif last.trigger in ("pinned", "guard"):
        command = f"memtool update {memory.short_id} --no-{last.trigger}"
        ctx.notify(f"it still comes, because you set `{last.trigger}`; `{command}` ends that")
    return _described(verdict, memory)


def visible(ctx: Context, entries: list[LogEntry]) -> dict[str, Memory]:
    """The memories of these entries that the reader may see, by id."""
    ids = {entry.id for entry in entries}
    found = ctx.read(lambda library: library.everything().within(any_session=True).with_ids(ids))
    return {memory.id: memory for memory in found}


def matching_words(entry: LogEntry, memory: Memory) -> list[str]:
    """The memory's own words for the terms that matched."""
    labels = [*memory.cues, *memory.tags, *memory.paths, *memory.commands]
    text, left = "\n".join([memory.full_text, *labels]), set(entry.matched)
    words = []
    for start, end in terms.spans(text, set(left)):
        if left.intersection(found := terms.of_text(text[start:end])):
            words.append(text[start:end])
            left.difference_update(found)
    return words


def _described(entry: LogEntry, memory: Memory) -> Given:
    if entry.trigger in given.TEXTS:
        words = ", ".join(matching_words(entry, memory)[:_MOST_WORDS])
        why = f"it matches {given.TEXTS[entry.trigger]} " + (
            f"on: {words}" if words else "in meaning"
        )
        why += f" (relevance {entry.relevance:.2f})" if entry.relevance else ""
    else:
        why = _REASONS.get(entry.trigger, "").format(", ".join(entry.matched))
    when = dates.from_timestamp(entry.time)
    return Given(when, entry.session, memory.id, memory.title, *entry[3:5], why, entry.tokens)
