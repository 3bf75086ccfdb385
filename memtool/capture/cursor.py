"""What a transcript has to teach since it was last read."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memtool.capture import off, rules, summary
from memtool.capture.findings import Finding
from memtool.capture.judge import Verdict
from memtool.capture.transcript import Batch, Transcript
from memtool.capture.turns import Turn

_CONTEXT_PROMPTS = 12  # read again, so that a hand-off can be built
_CONTEXT_TURNS = 400
MOST_FOR_MODEL = 2000  # turns; of a longer backlog, the rules read the start

# Is given the batch, the turns to judge, those before them, and whether a hand-off is due.
Judge = Callable[[Batch, Sequence[Turn], Sequence[Turn], bool], Verdict]


class Cursor(NamedTuple):
    """Byte offsets: where to start reading, and how far the reading and the model have come.

    `with_model` says that a model was on for all of it.
    """

    start: int = 0
    line: int = 1
    done: int = 0
    judged: int = 0
    mark: int = 0
    with_model: int = False

    def within(self, transcript: Transcript) -> "Cursor":
        """This cursor, or a new one if the transcript was rewritten."""
        holds = transcript.size >= self.done and transcript.mark(self.done) == self.mark
        return self if holds else Cursor()


class Lesson(NamedTuple):
    """Once this is stored, reading may go on from `cursor`."""

    batch: Batch
    findings: Sequence[Finding]
    handoff: str
    cursor: Cursor


def lessons(
    transcript: Transcript, cursor: Cursor, judge: Judge | None, summary_turns: int
) -> Iterator[Lesson]:
    """With a model, the rules decide only on the turns that it could not read."""
    cursor = cursor.within(transcript)
    if cursor.judged == transcript.size:
        return
    cursor = cursor._replace(with_model=bool(judge and (cursor.with_model or not cursor.done)))
    while True:
        batch = off.leave_out(
            transcript.read(cursor.start, cursor.line, cursor.done), transcript.name
        )
        turns = batch.turns
        old = sum(turn.end <= cursor.done for turn in turns)
        recent = turns[-max(_CONTEXT_TURNS, 4 * summary_turns) :]
        asked = summary.prompts(recent)[-max(_CONTEXT_PROMPTS, summary_turns) :]
        context = recent[recent.index(asked[0]) :] if asked else recent
        due = not batch.more and summary.is_due(context, summary_turns)
        unjudged = [turn for turn in turns if turn.end > cursor.judged]
        waiting = unjudged[-MOST_FOR_MODEL:] if judge and not batch.more else []
        findings = rules.find(unjudged[: len(unjudged) - len(waiting)])
        cursor = cursor._replace(done=batch.end, mark=transcript.mark(batch.end))
        handoff = summary.build(context) if due and old < len(turns) else ""
        yield Lesson(batch, findings, handoff, cursor := _keeping(cursor, context, waiting))
        if not batch.more:
            break
    while judge and waiting:
        verdict = judge(batch, waiting, turns[: -len(waiting)], due)
        if not verdict.count:
            yield Lesson(batch, rules.find(waiting), "", _keeping(cursor, context, waiting))
            return
        waiting = waiting[verdict.count :]
        yield Lesson(batch, verdict.findings, verdict.summary, _keeping(cursor, context, waiting))


def _keeping(cursor: Cursor, context: Sequence[Turn], waiting: Sequence[Turn]) -> Cursor:
    """The cursor from which the next reading has both again."""
    if first := min([*context[:1], *waiting[:1]], key=lambda turn: turn.start, default=None):
        cursor = cursor._replace(start=first.start, line=first.line)
    return cursor._replace(judged=waiting[0].start if waiting else cursor.done)
