"""The `stale` and `verify` commands."""

import click

from memtool.api import Store
from memtool.capture import accounts
from memtool.cli import output
from memtool.cli.commands.capture import background_option, become_background_process
from memtool.cli.options import command
from memtool.errors import Busy, MemtoolError, explained
from memtool.format.memory import PERSONAL
from memtool.inject.ageing.examiner import Stale
from memtool.inject.ageing.looks import RETIRE
from memtool.text import count

_MOST_SHOWN = 5


@command("stale", "stale --resolve")
@click.option("--all", "changed", is_flag=True, help="Add those whose files merely changed.")
@click.option("--resolve", is_flag=True, help="First have the model read the changes.")
@background_option
def stale_command(store: Store, changed: bool, resolve: bool, background: bool) -> None:
    """List the memories that the code has probably made false, and say why.

    With --resolve, the model verifies those that hold, proposes a new wording or retirement for
    those that are out of date, and names any commit that broke a decision by accident.
    """
    if background:
        _in_background(store)
        return
    if resolve:
        result = store.resolve_stale()
        summary = f"the model read {count(result.read, 'memory', 'memories')}"
        summary += f" and verified {len(result.verified):,}"
        if result.pending:
            summary += f"; {len(result.pending):,} still to read"
        output.hint(summary)

    found = store.stale(changed=changed)
    lines = []
    for stale in found:
        lines.append(output.line(stale.memory))
        lines += _labelled("why", [reason.sentence() for reason in stale.reasons])
        lines += _labelled("next", _next_steps(stale))
        if changed:
            commits = [f"{c['commit'][:8]} {c['date']} {c['subject']}" for c in stale.commits]
            lines += _labelled("changed", stale.changed)
            lines += _labelled("gone", stale.gone)
            lines += _labelled("by", commits)
    output.show_styled(found, *lines)
    if found:
        output.hint(
            "if some still hold, `memtool verify REF...`; if not, `memtool supersede REF TEXT`"
        )
    else:
        output.hint("no memory is stale")


def _in_background(store: Store) -> None:
    become_background_process(store)
    try:
        store.resolve_stale(background=True)
    except Busy:
        pass  # the next commit starts it again
    except (MemtoolError, OSError) as error:
        accounts.note_failure(store.repo, explained(error))


def _next_steps(stale: Stale) -> list[str]:
    if stale.verdict == "broken":
        return ["mend the code, or supersede the memory if the change was meant"]
    if stale.proposal == RETIRE:
        return [f"the model would retire it: `memtool archive {stale.memory.short_id}`"]
    if stale.proposal:
        return ["a new wording waits in `memtool review`"]
    return []


def _labelled(label: str, values: list[str]) -> list[str]:
    """Return an indented line for each of the first few values."""
    shown = values[:_MOST_SHOWN]
    if len(values) > _MOST_SHOWN:
        shown.append("…")
    return [output.plain(f"    {label:<8}{value}") for value in shown]


@command("verify", "verify 3f9a1c2e 7be04d11")
@click.argument("refs", nargs=-1, required=True, metavar="REF...")
@click.option("--team", is_flag=True, help="Record it in a team's store, and not just for you.")
def verify_command(store: Store, refs: tuple[str, ...], team: bool) -> None:
    """Record that memories are still true of the code."""
    memories = store.verify_all(refs, team=team)
    lines = []
    for memory in memories:
        line = f"{memory.short_id} verified at {str(memory.verified_at)[:8]}"
        if memory.store != PERSONAL and not team:
            line += ", for you only"
        lines.append(line)
    output.show(memories[0] if len(refs) == 1 else memories, "\n".join(lines))
