"""Reading a transcript on from where the last capture stopped."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from memtool.capture import rules, summary
from memtool.capture.findings import Finding
from memtool.capture.model_reading import Excerpt, Reading
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import Turn
from memtool.store.settings import Settings

# The end of a conversation is read again by the next capture, so that a hand-off can be built.
_CONTEXT_PROMPTS = 12
_CONTEXT_TURNS = 400
MOST_FOR_MODEL = 2000  # turns; of a longer backlog, the rules read the start

# When a conversation gets a hand-off: after enough work; then only if its own last turn is recent,
# whatever the time of its file, which copying changes; or in any case.
HandoffRule = Literal["if due", "if due and recent", "always"]

ModelReader = Callable[[Batch, Excerpt], Reading]


class Cursor(NamedTuple):
    """How far a transcript has been read. It is stored as a list, so the order is fixed."""

    start: int = 0  # the byte at which the next reading starts
    line: int = 1  # the number of the line that begins there
    done: int = 0  # the bytes that have been parsed
    judged: int = 0  # the bytes of which no turn still waits for the model
    mark: int = 0  # a checksum of the bytes before `done`
    with_model: int = False  # whether a model was on for all of it

    def within(self, transcript: Transcript) -> "Cursor":
        """Return this cursor, or a new one if the transcript was rewritten."""
        if transcript.size >= self.done and transcript.mark(self.done) == self.mark:
            return self
        return Cursor()


class Step(NamedTuple):
    """What one step of a reading found. Once that is stored, reading may go on from `cursor`."""

    batch: Batch
    findings: Sequence[Finding]
    handoff: str
    cursor: Cursor


def steps(
    transcript: Transcript,
    cursor: Cursor,
    leave_out: Callable[[Batch], Batch],
    model: ModelReader | None,
    settings: Settings,
    handoff_rule: HandoffRule,
) -> Iterator[Step]:
    """Yield a step for each batch that is new, and then one for each call to the model.

    With a model, the rules are used only on the turns that it could not read. If there must be a
    hand-off, the last turns are read again for it, even if nothing is new.
    """
    handoff_wanted = handoff_rule == "always"
    summary_turns = settings["capture.summary_turns"]
    cursor = cursor.within(transcript)
    if handoff_wanted:
        cursor = cursor._replace(judged=min(cursor.start, cursor.judged))
    if cursor.judged == transcript.size:
        return
    model_reads_all = model is not None and (cursor.with_model or cursor.done == 0)
    cursor = cursor._replace(with_model=bool(model_reads_all))

    while True:
        batch = leave_out(transcript.read(cursor.start, cursor.line, cursor.done))
        is_last = not batch.more
        context = _handoff_context(batch.turns, summary_turns)
        handoff_due = is_last and is_handoff_due(transcript, batch, settings, handoff_rule)
        has_new_turns = any(turn.end > cursor.done for turn in batch.turns)
        handoff = ""
        if handoff_due and (has_new_turns or handoff_wanted):
            handoff = summary.build(context)

        for_rules = [turn for turn in batch.turns if turn.end > cursor.judged]
        for_model = []
        if model is not None and is_last:
            for_model = for_rules[-MOST_FOR_MODEL:]
            for_rules = for_rules[:-MOST_FOR_MODEL]

        cursor = cursor._replace(done=batch.end, mark=transcript.mark(batch.end))
        cursor = _rewound(cursor, context, for_model)
        yield Step(batch, rules.find(for_rules), handoff, cursor)
        if is_last:
            break

    while model is not None and for_model:
        before = batch.turns[: -len(for_model)]
        if handoff_wanted:  # so that the model is asked, however little it is sent
            before = []
        reading = model(batch, Excerpt(for_model, before, handoff_due))
        if reading.turns_read == 0:  # it failed, or today's tokens are spent
            yield Step(batch, rules.find(for_model), "", _rewound(cursor, context, for_model))
            return
        for_model = for_model[reading.turns_read :]
        yield Step(batch, reading.findings, reading.summary, _rewound(cursor, context, for_model))


def handoff_time(transcript: Transcript, batch: Batch, rule: HandoffRule) -> float:
    """Return the time with which the conversation's hand-off is dated."""
    if rule == "always":
        return time.time()
    if rule == "if due and recent":
        return summary.end_of(batch.turns, transcript.modified)
    return min(transcript.modified, time.time())


def is_handoff_due(
    transcript: Transcript, batch: Batch, settings: Settings, rule: HandoffRule
) -> bool:
    """Return whether the conversation that ends with this batch gets a hand-off."""
    if rule == "always":
        return True
    if not summary.is_recent(handoff_time(transcript, batch, rule), settings):
        return False
    summary_turns = settings["capture.summary_turns"]
    context = _handoff_context(batch.turns, summary_turns)
    return summary.is_due(context, batch.places, summary_turns)


def _handoff_context(turns: list[Turn], summary_turns: int) -> list[Turn]:
    """Return the last turns, as far back as it takes to tell whether a hand-off is due."""
    recent = turns[-max(_CONTEXT_TURNS, 4 * summary_turns) :]
    prompts = summary.prompts(recent)[-max(_CONTEXT_PROMPTS, summary_turns) :]
    if not prompts:
        return recent
    return recent[recent.index(prompts[0]) :]


def _rewound(cursor: Cursor, context: Sequence[Turn], for_model: Sequence[Turn]) -> Cursor:
    """Return a cursor that starts early enough to read both of these lists of turns again."""
    firsts = [*context[:1], *for_model[:1]]
    if firsts:
        earliest = min(firsts, key=lambda turn: turn.start)
        cursor = cursor._replace(start=earliest.start, line=earliest.line)
    if for_model:
        return cursor._replace(judged=for_model[0].start)
    return cursor._replace(judged=cursor.done)
