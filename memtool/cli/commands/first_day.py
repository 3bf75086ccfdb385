"""How `setup` ends: the question about a model, and what there is to learn from here."""

import shlex
import shutil

import click

from memtool.api import Store
from memtool.capture import accounts
from memtool.capture.sources import Source
from memtool.cli import output
from memtool.cli.commands.capture import show_added
from memtool.clients import known
from memtool.errors import MemtoolError
from memtool.text import count

_OFFER = """
Recommended: let `{model}` write your memories. Without a model, only statements such as
"we decided" and "from now on" are found, and most conclusions are missed.
  Sent:  your prompts, its replies, failed commands with their errors, its own notes, and
         related or newly added memories. Secrets are masked. It gets no tools.
  Cost:  about 12,000 tokens for a long conversation, on your own plan or key, and at most
         {tokens:,} tokens a day (capture.daily_tokens).
  What it finds waits for `memtool review`."""
_NAMES = {
    "notes": ("note in Claude Code's memory folder", "notes in Claude Code's memory folder"),
    "records": ("rule or decision record", "rules and decision records"),
    "docs": ("note from docs/", "notes from docs/"),
    "conversations": ("past conversation", "past conversations"),
    "commits": ("commit that reverts or gives a reason", "commits that revert or give a reason"),
}


def offer_model(store: Store, client: str, *, ask: bool) -> None:
    """Recommend a model. Only a typed yes switches it on, and after a no it is not asked again."""
    if store.settings["capture.model"] != "none":
        return
    usable = _usable_model(client)
    model = usable or known.models()[0]
    if not accounts.load(store.repo, "declined"):
        click.echo(_OFFER.format(model=model, tokens=store.settings["capture.daily_tokens"]))
        if ask and usable:
            if click.confirm("Use it?", default=False):
                store.config("capture.model", model)
                return
            accounts.save(store.repo, "declined", True)
    click.echo(f"The model is off. To switch it on: memtool config capture.model {model}")


def offer_sources(store: Store, *, ask: bool) -> None:
    """List what there is to learn from, and learn from what the user picks."""
    sources = store.survey()
    if not sources:
        return
    has_model = store.settings["capture.model"] != "none"
    daily_tokens = store.settings["capture.daily_tokens"]

    click.echo("\nThere is already something to learn from here:")
    for source in sources:
        click.echo(output.plain(f"  {_amount(source)}: {_cost(source, has_model)}"))
        click.echo(output.plain(f"      {_command(source)}"))
    if has_model and sum(source.tokens for source in sources) > daily_tokens:
        click.echo(f"It stops at {daily_tokens:,} tokens a day. Run the command again to go on.")
    if not ask:
        return

    for source in sources:
        costs_tokens = has_model and source.tokens > 0
        # Imports go live without review, and most documentation is not conclusions.
        default = source.kind != "docs" and not costs_tokens
        if click.confirm(f"Learn from {_amount(source)}?", default):
            try:
                _learn(store, source)
            except MemtoolError as error:  # the set-up itself has succeeded
                output.say(str(error))


def _usable_model(client: str) -> str | None:
    """Return this client if it can be the model, or else one that can and is installed."""
    if client in known.models():
        return client
    for name in known.models():
        if shutil.which(name):
            return name
    return None


def _amount(source: Source) -> str:
    singular, plural = _NAMES[source.kind]
    return count(source.count, singular, plural)


def _cost(source: Source, has_model: bool) -> str:
    if source.tokens:
        tokens = f"about {max(1000, round(source.tokens, -3)):,} tokens"
        if has_model:
            return tokens
        return f"free, or {tokens} with a model"
    if has_model and source.path:
        return "free, then about 150 tokens each to enrich"
    return "free"


def _command(source: Source) -> str:
    if source.path:
        return f"memtool import {shlex.quote(source.path)}"
    if source.kind == "commits":
        return "memtool capture --commits"
    return "memtool capture --past"


def _learn(store: Store, source: Source) -> None:
    if source.path:
        added = store.import_path(source.path).added
        click.echo(f"Imported {count(len(added), 'memory', 'memories')}.")
    elif source.kind == "commits":
        show_added(store.capture_commits())
    else:
        show_added(store.capture_past())
