"""The command line for `review`."""

import sys
from collections.abc import Callable
from typing import Any

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command
from memtool.cli.review import cards, keys
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import decisions
from memtool.inbox.candidates import Candidate


@command(
    "review", "review", 'review --accept 3f9a1c2e --supersede 81c0d4aa --reason "one user only"'
)
@click.option("--accept", multiple=True, metavar="REF", help="Make this candidate live.")
@click.option("--supersede", metavar="REF", help="With --accept: the memory that it replaces.")
@click.option("--append", metavar="REF", help="With --accept: the memory to add it to.")
@click.option("--reason", help="With --supersede: why it changed.")
@click.option("--pin", "pinned", is_flag=True, help="With --accept: give it to every conversation.")
@click.option("--guard", is_flag=True, help="With --accept: hold its commands once.")
@click.option(
    "--command",
    "commands",
    multiple=True,
    metavar="START",
    help="With --accept: a command that it applies to.",
)
@click.option("--store", "into", metavar="NAME", help="With --accept: the store to put it in.")
@click.option("--global", "everywhere", is_flag=True, help="With --accept: for every project.")
@click.option("--reject", multiple=True, metavar="REF", help="Drop this candidate for good.")
@click.option("--edit", metavar="REF", help="Open this candidate in $EDITOR.")
@click.option(
    "--accept-all",
    "--yes",
    "-y",
    is_flag=True,
    help="Accept the rest, except hand-offs and those for a team.",
)
@click.option("--list", "as_list", is_flag=True, help="Only list what waits.")
def review_command(
    store: Store,
    accept: tuple[str, ...],
    reject: tuple[str, ...],
    edit: str | None,
    accept_all: bool,
    as_list: bool,
    into: str | None,
    everywhere: bool,
    **options: Any,
) -> None:
    """Go through the candidates, one key each.

    Without a terminal they are listed, and the flags decide.
    """
    as_json = output.wants_json()
    options["store"] = into
    if everywhere:
        options["scope"] = "global"
    how = {name: value for name, value in options.items() if value}
    if how and len(accept) != 1:
        raise click.UsageError("the options that say how to accept go with one --accept")
    if not (accept or reject or edit or accept_all):
        in_terminal = sys.stdin.isatty() and sys.stdout.isatty()
        if in_terminal and not as_list and not as_json:
            keys.Review(store).run()
        else:
            _list(store.review())
        return

    done = []

    def report(verb: str, memory: Memory) -> None:
        done.append(memory)
        if not as_json:
            cards.report(verb, memory)

    if edit:
        edited = keys.edit(store, edit)
        if not edited:
            raise MemtoolError("the candidate was left as it was")
        report("edited", edited.memory)
    for ref in reject:
        report("rejected", store.reject(ref))
    for ref in accept:
        verb = "appended to" if "append" in how else "accepted"
        report(verb, store.accept(ref, **how))
    refused = 0
    if accept_all:
        refused = _accept_all(store, report)
    output.show(done)
    if refused:
        raise MemtoolError(f"{refused} could not be accepted, and still wait")


def _accept_all(store: Store, report: Callable[[str, Memory], None]) -> int:
    """Accept the candidates that are not for a team, and return the number that were refused."""
    refused = 0
    for candidate in decisions.queue(store):
        memory = candidate.memory
        if candidate.goes_to_team:  # the user has not seen it
            cards.report_left_for_team(memory)
            continue
        try:
            report("accepted", store.accept(memory.path))
        except MemtoolError as error:
            output.say(f"{memory.short_id}: {error}")
            refused += 1
    return refused


def _list(candidates: list[Candidate]) -> None:
    lines = []
    for group in decisions.by_conversation(candidates):
        lines.append(cards.heading(group[0]))
        for candidate in group:
            lines.append(cards.card(candidate) + "\n")
    output.show_styled(candidates, *lines)

    if all(candidate.is_handoff for candidate in candidates):
        output.hint("nothing to review")
        return
    hint = "decide with --accept REF or --reject REF"
    if any(candidate.similar for candidate in candidates):
        hint += "; --accept REF --supersede OLD also retires the memory that it replaces"
    output.hint(hint)
