"""The `review` tool. The user decides in a form that the client shows; the model has no say."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, NamedTuple

from mcp.server import MCPServer
from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver.resolve import Elicit, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from memtool.api import Store
from memtool.assistants import mcp_forms, writes
from memtool.assistants.mcp_hooks import Request
from memtool.errors import MemtoolError
from memtool.inbox import choices, decisions
from memtool.inbox.candidates import Candidate
from memtool.inbox.decisions import Decision
from memtool.inject.escaping import as_text
from memtool.text import shorten

WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

_CANDIDATES_IN_A_CALL = 5
_MOST_PAGES = 3  # of one candidate
_MOST_CHARACTERS = 1500  # of a text that can be accepted here
_READ_ON = "Read on"
_LATER = "Leave for later"
_IN_A_TERMINAL = "Ask the user to run `memtool review` in a terminal; that is theirs to run."

Opener = Callable[[Request], AbstractContextManager[Store]]
Answers = list[ElicitationResult[BaseModel]]


class Form(NamedTuple):
    """One candidate, its decisions by their labels, and a question for each page of it."""

    candidate: Candidate
    offers: dict[str, Decision]
    questions: list[Elicit[BaseModel]]


class Forms(NamedTuple):
    """The forms of one call, and how many candidates come after them."""

    forms: list[Form]
    following: int


def register(server: MCPServer, opened: Opener) -> None:
    """Add the tool. The SDK calls each function in a `Resolve` to get that argument."""

    def next_batch(ctx: Request, skip: int) -> Forms:
        with opened(ctx) as store, store.operation() as store:
            writes.refuse_if_off(store)
            waiting = decisions.queue(store)[skip:]
            if not waiting:
                return Forms([], 0)
            group = decisions.by_conversation(waiting)[0][:_CANDIDATES_IN_A_CALL]
            forms = []
            for number, candidate in enumerate(group, 1):
                forms.append(_form(ctx, store, candidate, f"{number} of {len(group)}"))
            return Forms(forms, len(waiting) - len(group))

    def with_one_more(earlier: Callable[..., Answers]) -> Callable[..., Answers]:
        """Return a resolver that has the answers of `earlier`, and that to one more form.

        A resolver can ask only one question, so there is a chain of them. In return, the SDK asks
        in whichever way the client's protocol version requires.
        """

        def ask(
            ctx: Request,
            batch: Annotated[Forms, Resolve(next_batch)],
            answers: Annotated[Answers, Resolve(earlier)],
        ) -> Elicit[BaseModel] | None:
            decided, page = _progress(answers)
            left = batch.forms[len(decided) :]
            if not left or not mcp_forms.are_shown(ctx) or _is_cancelled(answers):
                return None
            return left[0].questions[page]

        def collect(
            answers: Annotated[Answers, Resolve(earlier)],
            answer: Annotated[ElicitationResult[BaseModel], Resolve(ask)],
        ) -> Answers:
            return [*answers, answer]

        return collect

    ask_all: Callable[..., Answers] = _no_answers
    for _ in range(_CANDIDATES_IN_A_CALL * _MOST_PAGES):
        ask_all = with_one_more(ask_all)

    @server.tool(annotations=WRITES, structured_output=False)
    def review(
        ctx: Request,
        batch: Annotated[Forms, Resolve(next_batch)],
        answers: Annotated[Answers, Resolve(ask_all)],
        skip: Annotated[int, Field(ge=0)] = 0,
    ) -> str:
        """When the user asks, show them forms to decide on the memories that wait for review."""
        if not batch.forms:
            return "Nothing more waits for review."
        if not mcp_forms.are_shown(ctx):
            return f"This client cannot show the forms. {_IN_A_TERMINAL}"
        if answers[0].action == "cancel":
            return f"The form was closed, and nothing changed. If none was shown: {_IN_A_TERMINAL}"
        with opened(ctx) as store:
            # These are the user's own decisions, so no assistant is named as their actor.
            return _carry_out(store.using(actor=""), batch, answers, skip)


def _no_answers() -> Answers:
    return []


def _is_cancelled(answers: Answers) -> bool:
    return any(answer.action == "cancel" for answer in answers)


def _progress(answers: Answers) -> tuple[list[str], int]:
    """Return the label chosen for each candidate so far, and the page that the next one is on."""
    decided = []
    page = 0
    for answer in answers:
        label = mcp_forms.chosen_label(answer) or _LATER
        if label == _READ_ON:
            page += 1
        else:
            decided.append(label)
            page = 0
    return decided, page


def _offers(store: Store, candidate: Candidate) -> dict[str, Decision]:
    """Return the decisions that the user can choose from, by their labels."""
    memory = candidate.memory
    accept = Decision(candidate)
    offers = {"Accept": accept, "Reject": Decision(candidate, accepted=False)}
    for other in candidate.similar:
        if other.id not in memory.supersedes:
            offers[f"Accept, replacing {other.short_id}"] = accept._replace(supersede=other.id)
    if memory.pinned:
        offers["Accept, not pinned"] = accept._replace(choices={"pinned": False})
    else:
        offers["Accept and pin"] = accept._replace(choices={"pinned": True})
    if memory.guard:
        offers["Accept, with no guard"] = accept._replace(choices={"guard": False})
    elif memory.commands or memory.forbid:
        offers["Accept and guard its commands"] = accept._replace(choices={"guard": True})
    for place, chosen in choices.other_places(store, candidate).items():
        offers[f"Accept into {place}"] = accept._replace(choices=chosen)
    return offers


def _form(request: Request, store: Store, candidate: Candidate, title: str) -> Form:
    """Build a candidate's form. Only its last page offers to accept, so all of it is seen first."""
    candidate = store.compare(candidate)
    offers = _offers(store, candidate)
    refusals = {label: offer for label, offer in offers.items() if not offer.accepted}
    pages = mcp_forms.pages(request, *_paragraphs(candidate))
    text = candidate.memory.full_text
    if len(pages) > _MOST_PAGES or len(text) > _MOST_CHARACTERS:
        too_long = "It is too long to show. Accept it with `memtool review`."
        pages = mcp_forms.pages(request, [shorten(text, mcp_forms.WIDTH), too_long])
        offers = refusals

    questions = []
    for page in pages[:-1]:
        questions.append(mcp_forms.question(request, page, title, [_READ_ON, *refusals, _LATER]))
    questions.append(mcp_forms.question(request, pages[-1], title, [*offers, _LATER]))
    return Form(candidate, offers, questions)


def _paragraphs(candidate: Candidate) -> tuple[list[str], list[str]]:
    """Return what the user must see of a candidate before accepting it, and what only helps."""
    memory = candidate.memory
    needed = [memory.full_text]
    optional = [f"> {shorten(quote, 2 * mcp_forms.WIDTH - 12)}" for quote in candidate.quotes[:1]]
    details = decisions.details(Candidate(memory._replace(source=None)))
    # Any candidate with commands or patterns can be accepted as a guard.
    if memory.commands or memory.forbid or candidate.goes_to_team:
        needed += details
    else:
        optional += details
    for other in candidate.similar:
        relation = decisions.relation(candidate, other)
        needed.append(shorten(f"{relation} {other.short_id}: {other.title}", mcp_forms.WIDTH))
    needed += decisions.warnings(candidate)
    needed.append(", ".join(decisions.facts(candidate)))
    optional.append(decisions.heading(candidate))
    return needed, optional


def _carry_out(store: Store, batch: Forms, answers: Answers, skip: int) -> str:
    """Apply the user's decisions, and report them to the model.

    It is told ids alone, since a candidate may have been rejected, or be of another project.
    """
    lines = ["The user decided:"]
    decided, _ = _progress(answers)
    for form, outcome in zip(batch.forms, decided, strict=False):
        if outcome == _LATER:
            skip += 1
        else:
            try:
                form.offers[outcome].carry_out(store)
            except MemtoolError as error:
                outcome = f"not saved: {error}"
                skip += 1
        lines.append(f"- {form.candidate.memory.short_id}: {outcome}")
    if batch.following and not _is_cancelled(answers):
        lines.append(f"{batch.following} more wait. To show them, call review with skip={skip}.")
    return as_text("\n".join(lines))
