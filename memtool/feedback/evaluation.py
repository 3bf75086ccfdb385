"""The `eval` command: measure how well a store answers labelled prompts."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple, TypedDict

from memtool.context import Context, PathLike
from memtool.errors import MemtoolError
from memtool.feedback import cases
from memtool.feedback.cases import Case
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject.commands import preview
from memtool.search import lookup


class Measures(TypedDict):
    """Shares between 0 and 1. Each is None where no prompt can show it."""

    prompts: int
    search_recall: float | None  # of a prompt's relevant memories, those that search found
    search_hit: float | None  # of the prompts with a relevant memory, those where search found one
    inject_recall: float | None  # of a prompt's relevant memories, those that were injected
    quiet: float | None  # of the prompts with no relevant memory, those that got nothing
    precision: float | None  # of the injected memories, those that are relevant or acceptable


class Miss(TypedDict):
    """A prompt that was answered wrongly, with the names of the memories concerned."""

    line: int
    kind: str
    prompt: str
    not_found: list[str]
    not_injected: list[str]
    noise: list[str]


class Evaluation(TypedDict):
    """The result of `eval`."""

    k: int
    overall: Measures
    kinds: dict[str, Measures]
    misses: list[Miss]


class _Outcome(NamedTuple):
    """A case with its REFs resolved, and what came back for its prompt."""

    case: Case
    relevant: Sequence[Memory]
    acceptable: Sequence[Memory]
    found: Sequence[Memory]
    injected: Sequence[Memory]

    def not_found(self) -> list[Memory]:
        return _without(self.relevant, self.found)

    def not_injected(self) -> list[Memory]:
        return _without(self.relevant, self.injected)

    def noise(self) -> list[Memory]:
        return _without(self.injected, [*self.relevant, *self.acceptable])


def _without(memories: Sequence[Memory], others: Sequence[Memory]) -> list[Memory]:
    ids = {memory.id for memory in others}
    return [memory for memory in memories if memory.id not in ids]


def evaluate(
    ctx: Context, path: PathLike | None = None, k: int = 5, *, feedback: bool = False
) -> Evaluation:
    """Score `search` (its top `k`) and `inject` on labelled prompts. No use is recorded.

    They come from the file at `path`, and from the user's `feedback` if that is asked for or no
    file is named.
    """
    labelled = []
    if path:
        labelled += cases.from_file(ctx.cwd / path)
    if feedback or not path:
        labelled += cases.from_verdicts(ctx)
    if not labelled:
        fix = "name a file of them, or judge a prompt's memories with `memtool feedback`"
        raise MemtoolError("there are no labelled prompts", fix)

    def ask_all(library: Library) -> list[_Outcome]:
        outcomes = []
        for case in labelled:
            outcomes.append(_ask(ctx, library, case, k, str(path)))
            ctx.progress("Asking", len(outcomes), len(labelled))
        return outcomes

    outcomes = ctx.read(ask_all)
    kinds = {}
    for kind in sorted({outcome.case.kind for outcome in outcomes}):
        kinds[kind] = _measures([outcome for outcome in outcomes if outcome.case.kind == kind])
    return Evaluation(k=k, overall=_measures(outcomes), kinds=kinds, misses=_misses(outcomes))


def _ask(ctx: Context, library: Library, case: Case, k: int, path: str) -> _Outcome:
    """Put one case's prompt to `search` and to `inject`. `path` is for an error's message."""
    if case.project:
        library = library.in_project(case.project)
    try:
        relevant = [library.find(ref) for ref in case.relevant]
        acceptable = [library.find(ref) for ref in case.acceptable]
    except MemtoolError as error:
        raise error.at(path, case.line) from None
    found = [hit.memory for hit in lookup.rank(library, case.prompt, k)]

    injected = []
    # A case that was made from a verdict ignores verdicts, or it would only measure itself.
    for memory in preview(ctx, library, case.prompt, heed_noise=not case.judged):
        if memory.pinned and memory not in relevant:
            continue  # it comes whatever the prompt is
        if case.judged and memory.id != case.judged:
            continue  # the verdict says nothing about other memories
        injected.append(memory)
    return _Outcome(case, relevant, acceptable, found, injected)


def _measures(outcomes: Sequence[_Outcome]) -> Measures:
    search_recalls = []
    inject_recalls = []
    quiet = []
    wanted = []
    for outcome in outcomes:
        if outcome.relevant:
            total = len(outcome.relevant)
            search_recalls.append((total - len(outcome.not_found())) / total)
            inject_recalls.append((total - len(outcome.not_injected())) / total)
        else:
            quiet.append(not outcome.injected)
        noise = outcome.noise()
        for memory in outcome.injected:
            wanted.append(memory not in noise)
    return Measures(
        prompts=len(outcomes),
        search_recall=_mean(search_recalls),
        search_hit=_mean([recall > 0 for recall in search_recalls]),
        inject_recall=_mean(inject_recalls),
        quiet=_mean(quiet),
        precision=_mean(wanted),
    )


def _mean(values: Sequence[float]) -> float | None:
    if not values:
        return None
    return round(fmean(values), 3)


def _misses(outcomes: Sequence[_Outcome]) -> list[Miss]:
    misses = []
    for outcome in outcomes:
        miss = Miss(
            line=outcome.case.line,
            kind=outcome.case.kind,
            prompt=outcome.case.prompt,
            not_found=[memory.name for memory in outcome.not_found()],
            not_injected=[memory.name for memory in outcome.not_injected()],
            noise=[memory.name for memory in outcome.noise()],
        )
        if miss["not_found"] or miss["not_injected"] or miss["noise"]:
            misses.append(miss)
    return misses
