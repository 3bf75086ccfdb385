"""Reading a transcript on from where the last capture stopped."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memtool.capture import rules, summary
from memtool.capture.findings import Finding
from memtool.capture.model_reading import Reading
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import Turn

# The end of a conversation is read again by the next capture, so that a hand-off can be built.
_CONTEXT_PROMPTS = 12
_CONTEXT_TURNS = 400
MOST_FOR_MODEL = 2000  # turns; of a longer backlog, the rules read the start

# Its arguments are the batch, the turns to read, those before them, and whether a hand-off is due.
ModelReader = Callable[[Batch, Sequence[Turn], Sequence[Turn], bool], Reading]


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
    summary_turns: int,
) -> Iterator[Step]:
    """Yield a step for each batch that is new, and then one for each call to the model.

    With a model, the rules are used only on the turns that it could not read.
    """
    cursor = cursor.within(transcript)
    if cursor.judged == transcript.size:
        return
    model_reads_all = model is not None and (cursor.with_model or cursor.done == 0)
    cursor = cursor._replace(with_model=bool(model_reads_all))

    while True:
        batch = leave_out(transcript.read(cursor.start, cursor.line, cursor.done))
        is_last = not batch.more
        context = _handoff_context(batch.turns, summary_turns)
        handoff_due = is_last and summary.is_due(context, summary_turns)
        handoff = ""
        if handoff_due and any(turn.end > cursor.done for turn in batch.turns):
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
        reading = model(batch, for_model, before, handoff_due)
        if reading.turns_read == 0:  # it failed, or today's tokens are spent
            yield Step(batch, rules.find(for_model), "", _rewound(cursor, context, for_model))
            return
        for_model = for_model[reading.turns_read :]
        yield Step(batch, reading.findings, reading.summary, _rewound(cursor, context, for_model))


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
