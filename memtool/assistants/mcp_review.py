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

from memtool.api import Store
from memtool.errors import MemtoolError
from memtool.inbox import choices, decisions
from memtool.inbox.candidates import Candidate
from memtool.inbox.decisions import Decision
from memtool.inject.block import as_text, visible
from memtool.text import shorten

_MOST_IN_A_FORM = 5
_LATER = "Leave for later"
_IN_A_TERMINAL = "Ask the user to run `memtool review` in a terminal; that is theirs to run."
Call = Context[Any, Any]


class Page(NamedTuple):
    """The candidates of one form, each with its decisions by label, and how many come after."""

    offers: list[tuple[Candidate, dict[str, Decision]]]
    following: int


def register(server: MCPServer, opened: Callable[[Call], AbstractContextManager[Store]]) -> None:
    def next_page(ctx: Call, skip: int) -> Page:
        with opened(ctx) as store, store.operation() as store:
            waiting = decisions.queue(store)[skip:]
            group = next(iter(decisions.by_conversation(waiting)), [])[:_MOST_IN_A_FORM]
            offers = [(c, _offers(store, c)) for c in map(store.compare, group)]
            return Page(offers, len(waiting) - len(group))

    def ask(ctx: Call, page: Annotated[Page, Resolve(next_page)]) -> Elicit[BaseModel] | None:
        return _form(page) if page.offers and _shows_forms(ctx) else None

    @server.tool(
        annotations=ToolAnnotations(
            read_only_hint=False, destructive_hint=False, open_world_hint=False
        ),
        structured_output=False,
    )
    def review(
        ctx: Call,
        page: Annotated[Page, Resolve(next_page)],
        answer: Annotated[ElicitationResult[BaseModel], Resolve(ask)],
        skip: Annotated[int, Field(ge=0)] = 0,
    ) -> str:
        """When the user asks, show them a form to decide on the memories that wait for review."""
        if not page.offers:
            return "Nothing more waits for review."
        if not _shows_forms(ctx):
            return f"This client cannot show the form. {_IN_A_TERMINAL}"
        if not isinstance(answer, AcceptedElicitation):
            return f"The form was closed, and nothing changed. If none was shown: {_IN_A_TERMINAL}"
        with opened(ctx) as store:
            return _carry_out(store.using(actor=""), page, answer.data, skip)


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


def _form(page: Page) -> Elicit[BaseModel]:
    fields: dict[str, Any] = {}
    cards = [decisions.heading(page.offers[0][0])]
    for number, (candidate, offers) in enumerate(page.offers, 1):
        title = visible(f"{number}. {shorten(candidate.memory.title, 60)}")
        fields[f"candidate_{number}"] = Literal[(_LATER, *offers)], Field(_LATER, title=title)
        cards.append(f"{number}. {_card(candidate)}")
    return Elicit(visible("\n\n".join(cards)), create_model("Review", **fields))


def _card(candidate: Candidate) -> str:
    lines = [candidate.memory.full_text, ", ".join(decisions.facts(candidate))]
    lines += decisions.details(candidate)
    lines += [
        f"{decisions.relation(candidate, other)} {other.short_id}: {shorten(other.full_text, 300)}"
        for other in candidate.similar
    ]
    return "\n   ".join(" ".join(line.split()) for line in lines)


def _carry_out(store: Store, page: Page, answers: BaseModel, skip: int) -> str:
    """Tell the model ids alone: a candidate may be rejected, or of another project."""
    lines = []
    for (candidate, offers), (_, label) in zip(page.offers, answers, strict=True):
        outcome = label
        try:
            if label == _LATER:
                skip += 1
            else:
                offers[label].carry_out(store)
        except MemtoolError as error:
            outcome, skip = f"not saved: {error}", skip + 1
        lines.append(f"- {candidate.memory.short_id}: {outcome}")
    if page.following:
        lines.append(f"{page.following} more wait. To show them, call review with skip={skip}.")
    return as_text("\n".join(["The user decided:", *lines]))
