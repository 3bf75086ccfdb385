"""How `setup` ends: the question about a model, and what there is to learn from here."""

import shlex
import shutil

import click

from memtool.api import Store
from memtool.capture import accounts
from memtool.capture.backends import ASSISTANTS
from memtool.capture.sources import Source
from memtool.cli import output
from memtool.cli.commands.capture import show_added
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
    """Only a typed yes switches a model on. After a no, it is not asked again."""
    if store.settings["capture.model"] != "none":
        return
    installed = [name for name in ASSISTANTS if shutil.which(name)]
    model = client if client in ASSISTANTS else next(iter(installed), "claude")
    if not accounts.load(store.repo, "declined"):
        click.echo(_OFFER.format(model=model, tokens=store.settings["capture.daily_tokens"]))
        if ask and model in (client, *installed):
            if click.confirm("Use it?", default=False):
                store.config("capture.model", model)
                return
            accounts.save(store.repo, "declined", True)
    click.echo(f"The model is off. To switch it on: memtool config capture.model {model}")


def offer_sources(store: Store, *, ask: bool) -> None:
    """List what there is to learn from, and learn from what the user picks."""
    if not (sources := store.survey()):
        return
    has_model, cap = (
        store.settings["capture.model"] != "none",
        store.settings["capture.daily_tokens"],
    )
    click.echo("\nThere is already something to learn from here:")
    for source in sources:
        click.echo(output.plain(f"  {_described(source, has_model)}\n      {_command(source)}"))
    if has_model and sum(source.tokens for source in sources) > cap:
        click.echo(f"It stops at {cap:,} tokens a day. Run the command again to go on.")
    for source in sources if ask else ():
        # Imports go live without review, and most documentation is not conclusions.
        default = source.kind != "docs" and not (has_model and source.tokens)
        if click.confirm(f"Learn from {count(source.count, *_NAMES[source.kind])}?", default):
            try:
                _learn(store, source)
            except MemtoolError as error:  # the set-up itself has succeeded
                output.say(str(error))


def _described(source: Source, has_model: bool) -> str:
    cost = "free"
    if source.tokens:
        tokens = f"about {max(1000, round(source.tokens, -3)):,} tokens"
        cost = tokens if has_model else f"free, or {tokens} with a model"
    elif has_model and source.path:
        cost = "free, then about 150 tokens each to enrich"
    return f"{count(source.count, *_NAMES[source.kind])}: {cost}"


def _command(source: Source) -> str:
    if source.path:
        return f"memtool import {shlex.quote(source.path)}"
    return f"memtool capture {'--commits' if source.kind == 'commits' else '--past'}"


def _learn(store: Store, source: Source) -> None:
    if source.path:
        added = store.import_path(source.path).added
        click.echo(f"Imported {count(len(added), 'memory', 'memories')}.")
    else:
        show_added(store.capture_commits() if source.kind == "commits" else store.capture_past())
