"""What a transcript has to teach since it was last read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtool.capture import summary
from memtool.capture.findings import Finding
from memtool.capture.judge import Judge
from memtool.capture.rules import finder
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import Turn

_CONTEXT_PROMPTS = 12  # read again, so that a new turn can refer back and a hand-off be built
_MOST_TURNS = 400  # of context, and of what waits for the model


class Cursor(NamedTuple):
    """Byte offsets: where to start reading, and how far the rules and the model have come."""

    start: int = 0
    line: int = 1
    done: int = 0
    judged: int = 0
    mark: int = 0


class Lesson(NamedTuple):
    """Once this is stored, reading may go on from `cursor`."""

    batch: Batch
    findings: Sequence[Finding]
    handoff: str
    cursor: Cursor


def lessons(
    transcript: Transcript, cursor: Cursor, judge: Judge, summary_turns: int
) -> Iterator[Lesson]:
    if transcript.mark(cursor.done) != cursor.mark or transcript.size < cursor.done:
        cursor = Cursor()  # it was rewritten
    if cursor.judged == transcript.size:
        return
    while True:
        batch = transcript.read(cursor.start, cursor.line, cursor.done)
        turns = batch.turns
        old = sum(turn.end <= cursor.done for turn in turns)
        findings = finder.find(turns, old)
        recent = turns[-max(_MOST_TURNS, 4 * summary_turns) :]
        asked = summary.prompts(recent)[-max(_CONTEXT_PROMPTS, summary_turns) :]
        context = recent[recent.index(asked[0]) :] if asked else recent
        due = not batch.more and summary.is_due(context, summary_turns)
        waiting = [t for t in recent if t.end > cursor.judged] if judge.wanted else []
        cursor = cursor._replace(done=batch.end, mark=transcript.mark(batch.end))
        handoff = summary.build(context) if due and old < len(turns) else ""
        yield Lesson(batch, findings, handoff, cursor := _keeping(cursor, context, waiting))
        if not batch.more:
            break
    while waiting and (verdict := judge.consider(waiting, findings, due)).count:
        waiting = waiting[verdict.count :]
        yield Lesson(batch, verdict.findings, verdict.summary, _keeping(cursor, context, waiting))


def _keeping(cursor: Cursor, context: Sequence[Turn], waiting: Sequence[Turn]) -> Cursor:
    """The cursor from which the next reading has both again."""
    if first := min([*context[:1], *waiting[:1]], key=lambda turn: turn.start, default=None):
        cursor = cursor._replace(start=first.start, line=first.line)
    return cursor._replace(judged=waiting[0].start if waiting else cursor.done)
