"""stale and verify."""

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store

_SHOWN = 5


@click.command("stale")
@json_option
@pass_store
def stale_command(store: Store, as_json: bool) -> None:
    """List memories whose files have since changed or gone.

    \b
    Example:
      memtool stale
    """
    found = store.stale()
    if as_json:
        return output.emit(found)
    for stale in found:
        click.echo(output.line(stale.memory))
        commits = [f"{c['commit'][:8]} {c['date']} {c['subject']}" for c in stale.commits]
        for label, values in (("changed", stale.changed), ("gone", stale.gone), ("by", commits)):
            for value in values[:_SHOWN] + ["…"] * (len(values) > _SHOWN):
                click.echo(output.plain(f"    {label:<8}{value}"))
    return output.say(
        "if one still holds, `memtool verify REF`; if not, `memtool supersede REF TEXT`"
        if found
        else "no memory is stale"
    )


@click.command("verify")
@click.argument("ref")
@json_option
@pass_store
def verify_command(store: Store, ref: str, as_json: bool) -> None:
    """Record that a memory is still true of the code.

    \b
    Example:
      memtool verify 3f9a1c2e
    """
    memory = store.verify(ref)
    if as_json:
        return output.emit(memory)
    return click.echo(f"{memory.short_id} verified at {str(memory.verified_at)[:8]}")
