"""add and supersede."""

from typing import Any

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import (
    TextCommand,
    choice,
    field_options,
    given_fields,
    json_option,
    pass_store,
    text_or_stdin,
)
from memtool.errors import MemtoolError
from memtool.store.memory import Memory


@click.command("add", cls=TextCommand)
@click.argument("text", required=False)
@field_options
@click.option("--status", type=choice("status"), help="Default: active.")
@click.option("--store", "store_name", metavar="NAME", help="Write to this team store.")
@json_option
@pass_store
def add_command(
    store: Store, text: str | None, store_name: str | None, as_json: bool, **fields: Any
) -> None:
    """Remember one conclusion, from TEXT or stdin.

    \b
    Example:
      memtool add "Payment callbacks retry three times." --type decision --tags payments
    """
    memory = store.add(text_or_stdin(text, "text"), store=store_name, **given_fields(fields))
    _report(memory, as_json)
    try:
        similar = store.similar(memory)
    except (MemtoolError, OSError):  # it is stored, and `add` has said what ails the index
        return
    for other in similar:
        output.say(
            f"similar to {other.short_id}: {other.title}\n  If the new one replaces it: "
            f'memtool supersede {other.short_id} --by {memory.short_id} --reason "…"'
        )


@click.command("supersede", cls=TextCommand)
@click.argument("ref")
@click.argument("text", required=False)
@click.option("--by", metavar="REF", help="An existing memory, in place of TEXT.")
@click.option("--reason", help="Why it changed.")
@click.option("--store", "store_name", metavar="NAME", help="Share a personal text with its team.")
@field_options
@json_option
@pass_store
def supersede_command(
    store: Store,
    ref: str,
    text: str | None,
    by: str | None,
    store_name: str | None,
    as_json: bool,
    **fields: Any,
) -> None:
    """Replace a memory, archiving it with the reason.

    \b
    Example:
      memtool supersede 3f9a1c2e "Callbacks retry five times." --reason "the bank asked"
    """
    if by and text:
        raise click.UsageError("give either TEXT or --by")
    text = None if by else text_or_stdin(text, "new text")
    _report(store.supersede(ref, text, by=by, store=store_name, **given_fields(fields)), as_json)


def _report(memory: Memory, as_json: bool) -> None:
    if as_json:
        return output.emit(memory)
    where = f"project {output.place(memory)}" if memory.project else output.place(memory)
    replaces = "".join(f", replacing {old[:8]}" for old in memory.supersedes[-1:])
    pinned = " (pinned)" if memory.pinned else ""
    return click.echo(
        output.plain(f"{memory.short_id} in {where}{pinned}{replaces}: {memory.path}")
    )
