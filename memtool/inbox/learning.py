"""With `capture.accept: stated`, making live at once what the user stated or agreed to."""

from collections.abc import Sequence

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import PERSONAL, Memory
from memtool.git.log import Message
from memtool.inbox import accept, authorship, learned, waiting
from memtool.inbox.candidates import Candidate
from memtool.store import restated
from memtool.write import commits, followup

MIN_TO_TIDY = 30  # with fewer memories, a project is not worth a call to merge them


def is_on(ctx: Context) -> bool:
    return bool(ctx.settings["capture.accept"] == "stated")


def needs_the_user(memory: Memory) -> bool:
    """Return whether a candidate would go to a team, hold in every project, pin or guard."""
    if memory.store != PERSONAL or not memory.project:
        return True
    return bool(field_rules.protected("model", memory))


def learn(ctx: Context, stated: Sequence[Candidate]) -> list[Memory]:
    """Make live, in one commit, those of the candidates that need no review. The rest wait."""
    wanted = [candidate for candidate in stated if not needs_the_user(candidate.memory)]
    if not wanted or not is_on(ctx):
        return []
    try:
        memories = _commit(ctx, wanted)
    except MemtoolError as error:
        ctx.notify(f"what was learned waits for `memtool review`, as it cannot be stored: {error}")
        return []

    for memory in memories:
        for old_id in memory.supersedes:
            restated.pass_on(ctx.repo, old_id, memory.id)
    learned.record(ctx, memories)
    followup.enrich_later(ctx, [memory for memory in memories if not memory.cues])
    if ctx.read(lambda library: library.only(PERSONAL).count()) >= MIN_TO_TIDY:
        followup.tidy_later(ctx)
    return memories


def _commit(ctx: Context, wanted: Sequence[Candidate]) -> list[Memory]:
    with commits.writing(ctx) as tx:
        replaceable = _replaceable(ctx, wanted)
        taken = []
        memories = []
        for candidate in wanted:
            old_ids = candidate.memory.supersedes
            was_reviewed_meanwhile = not waiting.file_of(ctx, candidate).exists()
            if was_reviewed_meanwhile or not replaceable.keys() >= set(old_ids):
                continue
            olds = [replaceable[old_id] for old_id in old_ids]
            new, retired = accept.stage(ctx, tx, candidate, olds, candidate.memory.reason)
            # Another of these conclusions may replace the same memory, which has moved by now.
            replaceable |= {old.id: old for old in retired}
            taken.append(candidate)
            memories.append(new)

        if tx.changes:
            as_capture = ctx.using(actor=ctx.actor or "capture")
            tx.commit(_message(as_capture, memories))
        for candidate in taken:
            waiting.file_of(ctx, candidate).unlink(missing_ok=True)
    return memories


def _message(ctx: Context, memories: Sequence[Memory]) -> Message:
    title = memories[0].title if len(memories) == 1 else f"{len(memories)} memories"
    ids = [memory.id for memory in memories]
    replaced = field_rules.union(*(memory.supersedes for memory in memories))
    return Message(authorship.LEARN, title, ids, replaced, session=ctx.session, actor=ctx.author)


def _replaceable(ctx: Context, wanted: Sequence[Candidate]) -> dict[str, Memory]:
    """Return, by id, the live memories that these candidates name and may replace unasked."""
    ids = field_rules.union(*(candidate.memory.supersedes for candidate in wanted))
    olds = ctx.read(lambda library: library.within(all_projects=True).with_ids(ids))
    return {memory.id: memory for memory in authorship.captured(ctx, olds)}
