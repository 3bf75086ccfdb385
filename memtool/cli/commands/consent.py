"""What `setup` asks permission for: learning, the tools, and the status line.

Each answer is remembered, so that running `setup` again does not ask again.
"""

from collections.abc import Sequence

import click

from memtool import platforms
from memtool.api import Store
from memtool.capture import accounts
from memtool.clients import extras, known

APPLY = "1"
REVIEW = "2"
NEVER = "3"

_ANSWERED = "setup-answers"
_LEARNING = "learning"

_QUESTION = """
Should memtool learn from your conversations?
  1  Learn, and apply what I said or agreed to (recommended)
  2  Learn, and let me review everything
  3  Do not learn
"""
_WITH_MODEL = """\
{title} reads each conversation when it ends, and this repository's past.
  Sent:  your prompts, its replies, failed commands, its own notes, commit messages and
         related memories. After commits, also short excerpts of changed code, to keep
         memories true. Secrets are masked. It gets no tools.
  Paid:  by {payer}.
  Cost:  about 12,000 tokens for a typical conversation, and at most {tokens:,} tokens a day."""
_WITHOUT_MODEL = """\
No assistant here can be run as a model, so nothing is sent or paid for. Only statements such as
"we decided" are found, until you set capture.model."""
_TOOLS_QUESTION = "Let {} use memtool's tools without asking each time?"
_STATUS_LINE_QUESTION = "Show memtool in the status line of {}?"
_OUTCOMES = {
    APPLY: "Learning is on. What you say or agree to applies at once, and the rest awaits review.",
    REVIEW: "Learning is on. Everything waits for `memtool review`.",
    NEVER: "Learning is off. `memtool setup --learn` switches it on.",
}


def was_asked(store: Store, question: str) -> bool:
    return question in (accounts.load(store.repo, _ANSWERED) or [])


def note_asked(store: Store, question: str) -> None:
    asked = accounts.load(store.repo, _ANSWERED) or []
    accounts.save(store.repo, _ANSWERED, sorted({*asked, question}))


def may_read_past(store: Store) -> bool:
    """Return whether the user has agreed to it. Choosing a model by hand does not say that."""
    return store.settings["capture.auto"] and was_asked(store, _LEARNING)


def model_for(store: Store, named: str | None, clients: Sequence[str]) -> str:
    """Return the model that learning would use. `named` is the client that the user named.

    An endpoint or a command stays, as the user may have chosen it to keep their words private.
    """
    current: str = store.settings["capture.model"]
    models = known.models()
    if current not in ("none", *models):
        return current
    if named in models:
        return named
    if current != "none":
        return current
    for name in [*clients, *models]:
        if name in models and platforms.find_program(name):
            return name
    return "none"


def offer_learning(store: Store, model: str, *, ask: bool) -> None:
    """Ask the question, unless it has an answer. Without `ask`, only say what it would be."""
    if not store.settings["capture.auto"]:
        click.echo(f"\n{_OUTCOMES[NEVER]}")
        return
    if was_asked(store, _LEARNING):
        return
    if ask:
        click.echo(_QUESTION)
        click.echo(terms(store, model))
        # With no default, a stray Enter consents to nothing.
        answer = click.prompt("Your answer", type=click.Choice([APPLY, REVIEW, NEVER]))
        set_learning(store, answer, model)
        click.echo(outcome(answer))
    elif store.settings["capture.accept"] != "stated":
        click.echo(
            "\nRecommended: `memtool setup --learn`, which applies what you say or agree to."
        )
        click.echo(terms(store, model))


def set_learning(store: Store, answer: str, model: str) -> None:
    store.config("capture.auto", answer != NEVER)
    if answer == NEVER:
        model = "none"
    elif store.settings["capture.model"] not in ("none", model):
        store.config_unset("capture.model_name")  # it names a model of the other client
    store.config("capture.model", model)
    if answer == APPLY:
        store.config("capture.accept", "stated")
    else:
        store.config("capture.accept", "none")
    note_asked(store, _LEARNING)


def outcome(answer: str) -> str:
    return _OUTCOMES[answer]


def terms(store: Store, model: str) -> str:
    """Return what learning with this model sends and costs, and who pays."""
    if model == "none":
        return _WITHOUT_MODEL
    title = f"Your capture.{model}"
    payer = "whoever pays for that model"
    if model in known.CLIENTS:
        title = known.get(model).title
        payer = known.get(model).payer()
    tokens = store.settings["capture.daily_tokens"]
    return _WITH_MODEL.format(title=title, payer=payer, tokens=tokens)


def offer_extras(store: Store, clients: Sequence[str], scope: str, *, ask: bool) -> None:
    """Offer to allow memtool's tools, and to add the status line, in the clients that lack them."""
    click.echo()
    root = store.checkout().root
    asking = [name for name in clients if extras.can_allow_tools(known.get(name), scope, root)]
    for name in _agreed(store, asking, "--allow-tools", _TOOLS_QUESTION, ask):
        store.setup(name, scope=scope, allow_tools=True)

    lacking = [name for name in clients if extras.can_add_status_line(known.get(name), scope, root)]
    for name in _agreed(store, lacking, "--status-line", _STATUS_LINE_QUESTION, ask):
        store.setup(name, scope=scope, status_line=True)


def _agreed(store: Store, clients: list[str], flag: str, question: str, ask: bool) -> list[str]:
    """Ask one question about the clients for which it was not declined. Return them on a yes."""
    open_clients = [name for name in clients if not was_asked(store, f"{flag} {name}")]
    if not open_clients:
        return []
    titles = ", ".join(known.get(name).title for name in open_clients)
    if not ask:
        click.echo(f"{question.format(titles)} Run `memtool setup {flag}`.")
        return []
    if click.confirm(question.format(titles), default=True):
        return open_clients
    for name in open_clients:
        note_asked(store, f"{flag} {name}")
    return []
