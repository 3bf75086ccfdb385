"""The user's verdicts as labelled prompts, for `eval`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memtool.capture import transcript
from memtool.capture.turns import USER
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.feedback import commands
from memtool.format.memory import Memory
from memtool.store import given


def judged_prompts(ctx: Context) -> Iterator[tuple[str, Memory, str]]:
    """Each prompt whose live memory the user judged, with that memory and the verdict.

    The prompt is read from the client's transcript. Without one, the words that matched stand in.
    """
    verdicts = [verdict for verdict in given.verdicts(ctx.repo) if verdict.trigger == "prompt"]
    memories = commands.visible(ctx, verdicts)
    for verdict in verdicts:
        if (memory := memories.get(verdict.id)) and memory.active:
            prompt = _typed(verdict) or " ".join(commands.matching_words(verdict, memory))
            if prompt:
                yield prompt, memory, verdict.how


def _typed(verdict: given.LogEntry) -> str:
    with suppress(MemtoolError), transcript.opened(Path(verdict.transcript)) as found:
        turns = found.read(verdict.offset).turns
        return next((turn.text for turn in turns if turn.role == USER), "")
    return ""
