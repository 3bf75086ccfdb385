"""The `review` tool. The user decides in a form that the client shows; the model has no say."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Any, Literal, NamedTuple

from mcp.server import MCPServer
from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.resolve import Elicit, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, create_model
from rich.console import Console
from rich.text import Text

from memtool.api import Store
from memtool.assistants import writes
from memtool.errors import MemtoolError
from memtool.inbox import choices, decisions
from memtool.inbox.candidates import Candidate
from memtool.inbox.decisions import Decision
from memtool.inject.block import as_text, visible
from memtool.text import shorten

_FORMS_IN_A_CALL = 5
_LATER = "Leave for later"
_IN_A_TERMINAL = "Ask the user to run `memtool review` in a terminal; that is theirs to run."
# Claude Code shows four lines of a form's message and one under each field, and wraps neither.
_MESSAGE_LINES, _MOST_LINES, _WIDTH = 4, 20, 66

Call = Context[Any, Any]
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


def register(server: MCPServer, opened: Callable[[Call], AbstractContextManager[Store]]) -> None:
    def next_batch(ctx: Call, skip: int) -> Forms:
        with opened(ctx) as store, store.operation() as store:
            writes.refuse_if_off(store)
            waiting = decisions.queue(store)[skip:]
            group = next(iter(decisions.by_conversation(waiting)), [])[:_FORMS_IN_A_CALL]
            forms = [_form(store, c, f"{n} of {len(group)}") for n, c in enumerate(group, 1)]
            return Forms(forms, len(waiting) - len(group))

    def with_one_more(earlier: Callable[..., Answers]) -> Callable[..., Answers]:
        """The SDK asks each question once, in the way of the client's protocol version."""

        def ask(
            ctx: Call,
            batch: Annotated[Forms, Resolve(next_batch)],
            answers: Annotated[Answers, Resolve(earlier)],
        ) -> Elicit[BaseModel] | None:
            left = batch.forms[len(answers) :]
            is_cancelled = any(answer.action == "cancel" for answer in answers)
            return left[0].question if left and _shows_forms(ctx) and not is_cancelled else None

        def collect(
            answers: Annotated[Answers, Resolve(earlier)],
            answer: Annotated[ElicitationResult[BaseModel], Resolve(ask)],
        ) -> Answers:
            return [*answers, answer]

        return collect

    ask_all: Callable[..., Answers] = _no_answers
    for _ in range(_FORMS_IN_A_CALL):
        ask_all = with_one_more(ask_all)

    @server.tool(
        annotations=ToolAnnotations(
            read_only_hint=False, destructive_hint=False, open_world_hint=False
        ),
        structured_output=False,
    )
    def review(
        ctx: Call,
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
            return _carry_out(store.using(actor=""), batch, answers, skip)


def _no_answers() -> Answers:
    return []


def _shows_forms(ctx: Call) -> bool:
    declared = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    return declared is not None and (declared.form is not None or declared.url is None)


def _offers(store: Store, candidate: Candidate) -> dict[str, Decision]:
    memory, accept = candidate.memory, Decision(candidate)
    offers = {"Accept": accept, "Reject": Decision(candidate, accepted=False)}
    for other in candidate.similar:
        if other.id not in memory.supersedes:
            offers[f"Accept, replacing {other.short_id}"] = accept._replace(supersede=other.id)
    label = "Accept, not pinned" if memory.pinned else "Accept and pin"
    offers[label] = accept._replace(choices={"pinned": not memory.pinned})
    if memory.commands:
        label = "Accept, with no guard" if memory.guard else "Accept and guard its commands"
        offers[label] = accept._replace(choices={"guard": not memory.guard})
    for place, chosen in choices.other_places(store, candidate).items():
        offers[f"Accept into {place}"] = accept._replace(choices=chosen)
    return offers


def _form(store: Store, candidate: Candidate, title: str) -> Form:
    """What does not fit in the message goes on under the fields, so that all of it is seen."""
    candidate = store.compare(candidate)
    lines, offers = _lines(candidate), _offers(store, candidate)
    if len(lines) > _MOST_LINES:
        lines = [
            *lines[:_MESSAGE_LINES],
            "It is too long to show. Accept it with `memtool review`.",
        ]
        offers = {label: offer for label, offer in offers.items() if not offer.accepted}
    message, rest = lines[:_MESSAGE_LINES], lines[_MESSAGE_LINES:]
    # With no default, a client that submits forms by itself cannot accept anything.
    verdict = Field(title=title, description=rest[0] if rest else None)
    fields: dict[str, Any] = {"verdict": (Literal[(*offers, _LATER)], verdict)}
    for number, line in enumerate(rest[1:]):
        fields[f"line_{number}"] = Literal["…"], Field("…", title="more", description=line)
    return Form(candidate, offers, Elicit("\n".join(message), create_model("Review", **fields)))


def _lines(candidate: Candidate) -> list[str]:
    quotes = [shorten(quote, 2 * _WIDTH - 12) for quote in candidate.quotes[:1]]
    memory = candidate.memory
    parts = [
        memory.full_text,
        *decisions.details(Candidate(memory._replace(source=None), quotes)),
        *(
            shorten(f"{decisions.relation(candidate, m)} {m.short_id}: {m.title}", _WIDTH)
            for m in candidate.similar
        ),
        f"{', '.join(decisions.facts(candidate))}; {decisions.heading(candidate)}",
    ]
    texts = (Text(" ".join(visible(part).split())) for part in parts)
    return [line.plain.rstrip() for text in texts for line in text.wrap(Console(), _WIDTH)]


def _carry_out(store: Store, batch: Forms, answers: Answers, skip: int) -> str:
    """Tell the model ids alone: a candidate may be rejected, or of another project."""
    lines = ["The user decided:"]
    for form, answer in zip(batch.forms, answers, strict=False):
        filled = answer.data if isinstance(answer, AcceptedElicitation) else None
        outcome = getattr(filled, "verdict", _LATER)
        try:
            if outcome == _LATER:
                skip += 1
            else:
                form.offers[outcome].carry_out(store)
        except MemtoolError as error:
            outcome, skip = f"not saved: {error}", skip + 1
        lines.append(f"- {form.candidate.memory.short_id}: {outcome}")
    if batch.following and all(answer.action != "cancel" for answer in answers):
        lines.append(f"{batch.following} more wait. To show them, call review with skip={skip}.")
    return as_text("\n".join(lines))
