"""The `review` tool. The user decides in a form that the client shows; the model has no say."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Any, Literal, NamedTuple

from mcp.server import MCPServer
from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver.resolve import Elicit, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, create_model
from rich.console import Console
from rich.text import Text

from memtool.api import Store
from memtool.assistants import writes
from memtool.assistants.mcp_hooks import Request
from memtool.errors import MemtoolError
from memtool.inbox import choices, decisions
from memtool.inbox.candidates import Candidate
from memtool.inbox.decisions import Decision
from memtool.inject.escaping import as_text, visible
from memtool.text import shorten

WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

_FORMS_IN_A_CALL = 5
_LATER = "Leave for later"
_IN_A_TERMINAL = "Ask the user to run `memtool review` in a terminal; that is theirs to run."
# Claude Code shows four lines of a form's message and one under each field, and wraps neither.
_MESSAGE_LINES = 4
_MOST_LINES = 20
_WIDTH = 66

Opener = Callable[[Request], AbstractContextManager[Store]]
Answers = list[ElicitationResult[BaseModel]]


class Form(NamedTuple):
    """One candidate, and its decisions by their labels."""

    candidate: Candidate
    offers: dict[str, Decision]
    question: Elicit[BaseModel]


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
            group = decisions.by_conversation(waiting)[0][:_FORMS_IN_A_CALL]
            forms = []
            for number, candidate in enumerate(group, 1):
                forms.append(_form(store, candidate, f"{number} of {len(group)}"))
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
            left = batch.forms[len(answers) :]
            if not left or not _shows_forms(ctx) or _is_cancelled(answers):
                return None
            return left[0].question

        def collect(
            answers: Annotated[Answers, Resolve(earlier)],
            answer: Annotated[ElicitationResult[BaseModel], Resolve(ask)],
        ) -> Answers:
            return [*answers, answer]

        return collect

    ask_all: Callable[..., Answers] = _no_answers
    for _ in range(_FORMS_IN_A_CALL):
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
        if not _shows_forms(ctx):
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


def _shows_forms(ctx: Request) -> bool:
    if ctx.client_capabilities is None:
        return False
    declared = ctx.client_capabilities.elicitation
    if declared is None:
        return False
    # In the protocol, a client that names neither kind of question supports forms.
    return declared.form is not None or declared.url is None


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
    if memory.commands and memory.guard:
        offers["Accept, with no guard"] = accept._replace(choices={"guard": False})
    elif memory.commands:
        offers["Accept and guard its commands"] = accept._replace(choices={"guard": True})
    for place, chosen in choices.other_places(store, candidate).items():
        offers[f"Accept into {place}"] = accept._replace(choices=chosen)
    return offers


def _form(store: Store, candidate: Candidate, title: str) -> Form:
    """Build a form. What does not fit in its message goes on under its fields, so all is seen."""
    candidate = store.compare(candidate)
    lines = _lines(candidate)
    offers = _offers(store, candidate)
    if len(lines) > _MOST_LINES:
        lines = lines[:_MESSAGE_LINES]
        lines.append("It is too long to show. Accept it with `memtool review`.")
        offers = {label: offer for label, offer in offers.items() if not offer.accepted}
    message = "\n".join(lines[:_MESSAGE_LINES])
    overflow = lines[_MESSAGE_LINES:]

    under_verdict = None
    if overflow:
        under_verdict = overflow.pop(0)
    # With no default, a client that submits forms by itself cannot accept anything.
    verdict = Field(title=title, description=under_verdict)
    labels = (*offers, _LATER)
    fields: dict[str, Any] = {"verdict": (Literal[labels], verdict)}
    for number, line in enumerate(overflow):
        fields[f"line_{number}"] = Literal["…"], Field("…", title="more", description=line)
    return Form(candidate, offers, Elicit(message, create_model("Review", **fields)))


def _lines(candidate: Candidate) -> list[str]:
    """Return all that the user is shown of a candidate, wrapped to the form's width."""
    memory = candidate.memory
    quotes = [shorten(quote, 2 * _WIDTH - 12) for quote in candidate.quotes[:1]]
    parts = [memory.full_text]
    parts += decisions.details(Candidate(memory._replace(source=None), quotes))
    for other in candidate.similar:
        relation = decisions.relation(candidate, other)
        parts.append(shorten(f"{relation} {other.short_id}: {other.title}", _WIDTH))
    team_warning = decisions.team_warning(candidate)
    if team_warning is not None:
        parts.append(team_warning)
    facts = ", ".join(decisions.facts(candidate))
    parts.append(f"{facts}; {decisions.heading(candidate)}")

    lines = []
    for part in parts:
        one_line = " ".join(visible(part).split())
        for line in Text(one_line).wrap(Console(), _WIDTH):  # Rich knows each character's width
            lines.append(line.plain.rstrip())
    return lines


def _carry_out(store: Store, batch: Forms, answers: Answers, skip: int) -> str:
    """Apply the user's decisions, and report them to the model.

    It is told ids alone, since a candidate may have been rejected, or be of another project.
    """
    lines = ["The user decided:"]
    for form, answer in zip(batch.forms, answers, strict=False):
        outcome = _chosen_label(answer)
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


def _chosen_label(answer: ElicitationResult[BaseModel]) -> str:
    # A form that was never asked also counts as accepted, with no data.
    if not isinstance(answer, AcceptedElicitation) or answer.data is None:
        return _LATER
    return str(answer.data.model_dump()["verdict"])
