"""Forms that the client shows the user: some lines of text, and one choice."""

from collections.abc import Sequence
from typing import Any, Literal

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver.resolve import Elicit
from pydantic import BaseModel, Field, create_model
from rich.console import Console
from rich.text import Text

from memtool.assistants.mcp_hooks import Request, client_name
from memtool.inject.escaping import visible

# Claude Code shows four lines of a form's message and one under its field, and wraps neither.
_MESSAGE_LINES = 4
_PAGE_LINES = _MESSAGE_LINES + 1
WIDTH = 66

Page = Sequence[str]


def are_shown(request: Request) -> bool:
    """Return whether the client can show forms."""
    if request.client_capabilities is None:
        return False
    declared = request.client_capabilities.elicitation
    if declared is None:
        return False
    # In the protocol, a client that names neither kind of question supports forms.
    return declared.form is not None or declared.url is None


def pages(request: Request, needed: Sequence[str], optional: Sequence[str] = ()) -> list[Page]:
    """Return paragraphs as pages that the client shows whole. Most clients need only one.

    The `optional` ones never cause a further page: those that do not fit are left out.
    """
    if not _cuts_messages(request):
        return [[_one_line(paragraph) for paragraph in [*needed, *optional]]]
    lines = []
    for paragraph in needed:
        lines += _wrapped(paragraph)
    found = [lines[start : start + _PAGE_LINES] for start in range(0, len(lines), _PAGE_LINES)]
    for paragraph in optional:
        more = _wrapped(paragraph)
        if len(found[-1]) + len(more) <= _PAGE_LINES:
            found[-1] += more
    return list(found)


def question(request: Request, page: Page, title: str, labels: Sequence[str]) -> Elicit[BaseModel]:
    """Return a form that shows a page, and asks for one of the labels."""
    under_field = None
    if _cuts_messages(request) and len(page) > _MESSAGE_LINES:
        under_field = page[-1]
        page = page[:-1]
    # With no default, a client that submits forms by itself cannot agree to anything.
    verdict = Field(title=title, description=under_field)
    fields: dict[str, Any] = {"verdict": (Literal[tuple(labels)], verdict)}
    return Elicit("\n".join(page), create_model("Review", **fields))


def chosen_label(answer: ElicitationResult[BaseModel]) -> str | None:
    """Return what the user chose, or None if they closed the form or were never asked."""
    # A form that was never asked also counts as accepted, with no data.
    if not isinstance(answer, AcceptedElicitation) or answer.data is None:
        return None
    return str(answer.data.model_dump()["verdict"])


def _cuts_messages(request: Request) -> bool:
    return client_name(request) == "claude-code"


def _one_line(paragraph: str) -> str:
    return " ".join(visible(paragraph).split())


def _wrapped(paragraph: str) -> list[str]:
    lines = Text(_one_line(paragraph)).wrap(Console(), WIDTH)  # Rich knows each character's width
    return [line.plain.rstrip() for line in lines]
