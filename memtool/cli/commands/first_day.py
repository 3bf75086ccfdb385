"""How `setup` ends: the team's store, and what there is to learn from here."""

import shlex

import click

from memtool.api import Store
from memtool.capture import resume
from memtool.capture.sources import Source
from memtool.cli import output
from memtool.cli.commands import consent
from memtool.errors import MemtoolError
from memtool.store import checkouts
from memtool.sync import joining
from memtool.text import count, short_hash

_NAMES = {
    "notes": ("note in Claude Code's memory folder", "notes in Claude Code's memory folder"),
    "records": ("rule or decision record", "rules and decision records"),
    "docs": ("note from docs/", "notes from docs/"),
    "conversations": ("past conversation", "past conversations"),
    "commits": ("commit", "commits"),
}


def offer_team_store(store: Store, *, ask: bool) -> None:
    """Offer the store that this repository names. Only a typed yes joins it."""
    try:
        url = joining.offer(store, again=True)
        if url is None:
            return
        click.echo(output.plain(f"\nThis repository names the team store {url}."))
        question = f"team {short_hash(url)}"
        if not ask or consent.was_asked(store, question):
            click.echo("`memtool store add` joins it.")
            return
        joining.mark_offered(store, url)
        if click.confirm("Join it? It will serve only the repositories that name it."):
            added = store.store_add()
            click.echo(output.plain(f"Joined as {added['name']}."))
        else:
            consent.note_asked(store, question)
    except MemtoolError as error:  # the set-up itself has succeeded
        output.say(str(error))


def start_reading_past(store: Store) -> bool:
    """Start reading this repository's past in the background, if the user lets memtool learn.

    Return whether it was started.
    """
    if not consent.may_read_past(store) or checkouts.is_off(store.cwd):
        return False
    resume.start(store, "past")
    if store.settings["capture.model"] != "none" and store.checkout().is_repository:
        resume.start(store, "commits")
    return True


def offer_sources(store: Store, *, ask: bool) -> None:
    """Offer the files that can be imported, and then read the past or say how to."""
    sources = store.survey()
    past = [source for source in sources if not source.path]
    importable = [source for source in sources if source.path]
    if importable:
        click.echo("\nThere is already something to import here:")
        _list(store, importable)
    if ask:
        for source in importable:
            _offer_import(store, source)

    if not past:
        return
    if not start_reading_past(store):
        click.echo("\nThis repository's past has not been read:")
        _list(store, past)
        return
    amounts = " and ".join(_amount(source) for source in past)
    click.echo(f"\nReading {amounts} in the background, newest first.")
    if store.settings["capture.model"] != "none":
        tokens = _rounded(sum(source.tokens for source in past))
        daily_tokens = store.settings["capture.daily_tokens"]
        click.echo(f"That takes {tokens}, and at most {daily_tokens:,} a day.")


def _list(store: Store, sources: list[Source]) -> None:
    has_model = store.settings["capture.model"] != "none"
    for source in sources:
        click.echo(output.plain(f"  {_amount(source)}: {_cost(source, has_model)}"))
        click.echo(output.plain(f"      {_command(source)}"))


def _offer_import(store: Store, source: Source) -> None:
    # Imports go live without review, and most documentation is not conclusions.
    default = source.kind != "docs"
    if not source.path or not click.confirm(f"Import {_amount(source)}?", default):
        return
    try:
        added = store.import_path(source.path).added
    except MemtoolError as error:  # the set-up itself has succeeded
        output.say(str(error))
        return
    click.echo(f"Imported {count(len(added), 'memory', 'memories')}.")


def _amount(source: Source) -> str:
    singular, plural = _NAMES[source.kind]
    return count(source.count, singular, plural)


def _rounded(tokens: int) -> str:
    return f"about {max(1000, round(tokens, -3)):,} tokens"


def _cost(source: Source, has_model: bool) -> str:
    if source.tokens and has_model:
        return _rounded(source.tokens)
    if source.tokens:
        return f"free, or {_rounded(source.tokens)} with a model"
    if has_model and source.path:
        return "free, then about 150 tokens each to enrich"
    return "free"


def _command(source: Source) -> str:
    if source.path:
        return f"memtool import {shlex.quote(source.path)}"
    if source.kind == "commits":
        return "memtool capture --commits"
    return "memtool capture --past"
