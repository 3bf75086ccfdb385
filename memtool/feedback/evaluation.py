"""Labelled prompts, and the measures of how well a store answers them."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from memtool import files
from memtool.context import Context, PathLike
from memtool.errors import MemtoolError
from memtool.feedback.cases import judged_prompts
from memtool.format.schema import near_miss, split_list
from memtool.index.library import Library
from memtool.inject import budget
from memtool.inject.ledger import Ledger
from memtool.inject.selection import Selection
from memtool.search import lookup
from memtool.store.given import USEFUL

MAX_BYTES = 32 * 1024 * 1024
_EXAMPLE = 'write one object a line: {"prompt": "…", "relevant": ["REF"]}'


class Case(NamedTuple):
    line: int
    prompt: str
    relevant: Sequence[str] = ()
    acceptable: Sequence[str] = ()
    project: str | None = None
    kind: str = "other"
    judged: str | None = None  # for feedback, the one memory that the label is about


_KEYS = Case._fields[1:-1]


class Answered(NamedTuple):
    """A case with its REFs resolved to ids, and the ids that came back."""

    case: Case
    found: Sequence[str]
    injected: Sequence[str]


def read_cases(path: Path) -> list[Case]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        cause = f"a file of prompts may hold at most {MAX_BYTES >> 20} MiB"
        raise MemtoolError(cause, "split it", str(path))
    lines = files.decode(data, str(path)).split("\n")
    cases = [_case(str(path), n, line) for n, line in enumerate(lines, 1) if line.strip()]
    if not cases:
        raise MemtoolError("there are no prompts", _EXAMPLE, str(path))
    return cases


def _case(path: str, number: int, line: str) -> Case:
    try:
        row = {key.lower(): value for key, value in json.loads(line).items() if value}
    except (ValueError, AttributeError, RecursionError):
        raise MemtoolError("this line is not a JSON object", _EXAMPLE, path, number) from None
    fields: dict[str, Any] = {}
    for key, value in row.items():
        if key in ("relevant", "acceptable") and isinstance(value, str | list):
            fields[key] = (
                split_list(key, value) if isinstance(value, str) else list(map(str, value))
            )
        elif key in _KEYS:
            if not isinstance(value, str):
                raise MemtoolError(f"`{key}` must be text", _EXAMPLE, path, number)
            fields[key] = value
        elif guess := near_miss(key, _KEYS):
            raise MemtoolError(f"unknown key `{key}`", f"did you mean `{guess}`?", path, number)
    if "prompt" not in fields:
        raise MemtoolError("`prompt` is missing", _EXAMPLE, path, number)
    return Case(number, **fields)


def measures(outcomes: Sequence[Answered]) -> dict[str, float | None]:
    """Each is None where no prompt can show it."""

    def mean(values: Sequence[float]) -> float | None:
        return round(fmean(values), 3) if values else None

    def share(case: Case, ids: Sequence[str]) -> float:
        return fmean(wanted in ids for wanted in case.relevant)

    answerable = [outcome for outcome in outcomes if outcome.case.relevant]
    return {
        "prompts": len(outcomes),
        "search_recall": mean([share(o.case, o.found) for o in answerable]),
        "search_hit": mean([share(o.case, o.found) > 0 for o in answerable]),
        "inject_recall": mean([share(o.case, o.injected) for o in answerable]),
        "quiet": mean([not o.injected for o in outcomes if not o.case.relevant]),
        "precision": mean(
            [i in (*o.case.relevant, *o.case.acceptable) for o in outcomes for i in o.injected]
        ),
    }


def report(outcomes: Sequence[Answered], names: dict[str, str]) -> dict[str, Any]:
    """The measures overall and by kind, and every prompt that was answered wrongly."""
    misses = []
    for case, found, injected in outcomes:
        wrong = {
            "not_found": [names[i] for i in case.relevant if i not in found],
            "not_injected": [names[i] for i in case.relevant if i not in injected],
            "noise": [names[i] for i in injected if i not in (*case.relevant, *case.acceptable)],
        }
        if any(wrong.values()):
            misses.append({"line": case.line, "kind": case.kind, "prompt": case.prompt, **wrong})
    kinds = sorted({outcome.case.kind for outcome in outcomes})
    return {
        "overall": measures(outcomes),
        "kinds": {kind: measures([o for o in outcomes if o.case.kind == kind]) for kind in kinds},
        "misses": misses,
    }


def evaluate(
    ctx: Context, path: PathLike | None = None, k: int = 5, *, feedback: bool = False
) -> dict[str, Any]:
    """Score `search` (its top `k`) and `inject` on labelled prompts. No use is recorded.

    They come from the file at `path`, and from the user's `feedback` if that is asked for or no
    file is named.
    """
    cases = read_cases(ctx.cwd / path) if path else []
    for prompt, memory, verdict in judged_prompts(ctx) if feedback or not path else ():
        relevant = [memory.id] if verdict == USEFUL else []
        cases.append(Case(0, prompt, relevant, (), memory.project, verdict, memory.id))
    if not cases:
        fix = "name a file of them, or judge a prompt's memories with `memtool feedback`"
        raise MemtoolError("there are no labelled prompts", fix)
    names: dict[str, str] = {}

    def answer(library: Library, case: Case) -> Answered:
        if case.project:
            library = library.in_project(case.project)
        try:
            relevant = [library.find(ref) for ref in case.relevant]
            acceptable = [library.find(ref) for ref in case.acceptable]
        except MemtoolError as error:
            raise error.at(str(path), case.line) from None
        found = [hit.memory for hit in lookup.rank(library, case.prompt, k)]
        room, ledger = budget.room_for(library.settings), Ledger(ctx.repo, None, None, None)
        selection = Selection(ctx, library, room, ledger)
        selection.heeds_noise = not case.judged  # or a verdict would only measure itself
        given = selection.for_prompt(case.prompt, start=False).memories
        given = [memory for memory in given if not memory.pinned or memory in relevant]
        given = [memory for memory in given if case.judged in (None, memory.id)]
        names.update((memory.id, memory.name) for memory in [*relevant, *given])
        ids = [[memory.id for memory in group] for group in (relevant, acceptable, found, given)]
        return Answered(case._replace(relevant=ids[0], acceptable=ids[1]), *ids[2:])

    def run(library: Library) -> list[Answered]:
        outcomes = []
        for done, case in enumerate(cases, 1):
            outcomes.append(answer(library, case))
            ctx.progress("Asking", done, len(cases))
        return outcomes

    return {"k": k, **report(ctx.read(run), names)}
