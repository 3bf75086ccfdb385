"""Labelled prompts for `eval`: read from a file, or made from the user's verdicts."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.capture import transcript
from memtool.capture.turns import USER
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.feedback import commands
from memtool.format.field_rules import split_list
from memtool.format.schema import near_miss
from memtool.store import injection_log
from memtool.store.triggers import Trigger

MAX_BYTES = 32 * 1024 * 1024
_KEYS = ("prompt", "relevant", "acceptable", "project", "kind")
_LIST_KEYS = ("relevant", "acceptable")
_EXAMPLE = 'write one object a line: {"prompt": "…", "relevant": ["REF"]}'


class Case(NamedTuple):
    """A prompt, with the REFs of the memories that it should get and of those that it may get."""

    line: int
    prompt: str
    relevant: Sequence[str] = ()
    acceptable: Sequence[str] = ()
    project: str | None = None
    kind: str = "other"
    judged: str | None = None  # for a verdict, the id of the one memory that it is about


def from_file(path: Path) -> list[Case]:
    """Return the cases in a file of JSON Lines."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        cause = f"a file of prompts may hold at most {MAX_BYTES >> 20} MiB"
        raise MemtoolError(cause, "split it", str(path))
    cases = []
    for number, line in enumerate(files.decode(data, str(path)).split("\n"), 1):
        if line.strip():
            cases.append(_parse_line(str(path), number, line))
    if not cases:
        raise MemtoolError("there are no prompts", _EXAMPLE, str(path))
    return cases


def _parse_line(path: str, number: int, line: str) -> Case:
    """Return the case on one line. Other keys are ignored, unless one looks like a misspelling."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise MemtoolError("this line is not a JSON object", _EXAMPLE, path, number)

    fields: dict[str, Any] = {}
    for typed_key, value in row.items():
        key = typed_key.lower()
        if not value:
            continue
        if key not in _KEYS:
            guess = near_miss(key, _KEYS)
            if guess:
                raise MemtoolError(f"unknown key `{key}`", f"did you mean `{guess}`?", path, number)
        elif key in _LIST_KEYS and isinstance(value, list):
            fields[key] = [str(item) for item in value]
        elif not isinstance(value, str):
            raise MemtoolError(f"`{key}` must be text", _EXAMPLE, path, number)
        elif key in _LIST_KEYS:
            fields[key] = split_list(key, value)
        else:
            fields[key] = value
    if "prompt" not in fields:
        raise MemtoolError("`prompt` is missing", _EXAMPLE, path, number)
    return Case(number, **fields)


def from_verdicts(ctx: Context) -> list[Case]:
    """Return a case for each verdict on a live memory that was given for a prompt.

    The prompt is read from the client's transcript. Without one, the words that matched stand in.
    """
    verdicts = [
        entry for entry in injection_log.verdicts(ctx.repo) if entry.trigger == Trigger.PROMPT
    ]
    memories = commands.visible_memories(ctx, verdicts)
    cases = []
    for verdict in verdicts:
        memory = memories.get(verdict.id)
        if not memory or not memory.active:
            continue
        prompt = _typed_prompt(verdict) or " ".join(commands.matching_words(verdict, memory))
        if not prompt:
            continue
        case = Case(0, prompt, project=memory.project, kind=verdict.how, judged=memory.id)
        if verdict.how == injection_log.USEFUL:
            case = case._replace(relevant=[memory.id])
        cases.append(case)
    return cases


def _typed_prompt(verdict: injection_log.LogEntry) -> str:
    """Return the prompt that a verdict is about, or "" if its transcript is gone."""
    with suppress(MemtoolError), transcript.opened(Path(verdict.transcript)) as found:
        for turn in found.read(verdict.offset).turns:
            if turn.role == USER:
                return turn.text
    return ""
