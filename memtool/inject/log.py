"""Add a delivered block to the log that `memtool log` shows."""

import os
import time

from memtool.context import Context
from memtool.inject.block import Injection, Item, count_tokens
from memtool.store import injection_log
from memtool.store.triggers import Trigger


def record(ctx: Context, injection: Injection, transcript: str, *, opens_index: bool) -> None:
    """Log each memory and line. The `transcript` and its size let `eval` find the prompt."""
    if not (injection.items or injection.lines):
        return
    now = time.time()
    offset = os.path.getsize(transcript) if os.path.isfile(transcript) else 0

    def entry(item: Item, how: str, tokens: int) -> injection_log.LogEntry:
        return injection_log.LogEntry(
            time=now,
            session=ctx.session,
            id=item.memory.id,
            how=how,
            trigger=item.trigger.value,
            matched=item.matched,
            relevance=item.relevance,
            tokens=tokens,
            transcript=transcript,
            offset=offset,
        )

    entries = [entry(item, "full", count_tokens(item.text)) for item in injection.items]
    line_trigger = Trigger.INDEX if opens_index else Trigger.TOPIC
    for line in injection.lines:
        entries.append(entry(Item(line.memory, line_trigger), "line", line.tokens))

    # The first entry also bears the cost of the tags and notes around the memories.
    overhead = injection.tokens - sum(logged.tokens for logged in entries)
    entries[0] = entries[0]._replace(tokens=entries[0].tokens + max(overhead, 0))
    injection_log.record(
        ctx.repo, entries, [memory.id for memory in injection.memories if memory.active]
    )
