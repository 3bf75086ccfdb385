"""The command line for `review`."""

import sys
from collections.abc import Callable
from typing import Any

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command
from memtool.cli.review import cards, keys, learned
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import decisions, expiry
from memtool.text import count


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
@click.option(
    "--take-back",
    multiple=True,
    metavar="REF",
    help="Unlearn this captured memory, and restore what it replaced.",
)
@click.option("--expired", is_flag=True, help="First bring back what had waited too long.")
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
    take_back: tuple[str, ...],
    expired: bool,
    edit: str | None,
    accept_all: bool,
    as_list: bool,
    into: str | None,
    everywhere: bool,
    **options: Any,
) -> None:
    """Go through what was learned and what waits, one key each.

    Without a terminal they are listed, and the flags decide.
    """
    as_json = output.wants_json()
    options["store"] = into
    if everywhere:
        options["scope"] = "global"
    how = {name: value for name, value in options.items() if value}
    if how and len(accept) != 1:
        raise click.UsageError("the options that say how to accept go with one --accept")
    if expired:
        output.hint(f"brought back {count(expiry.bring_back(store), 'candidate')}")
    if not (accept or reject or take_back or edit or accept_all):
        in_terminal = platforms.is_terminal(sys.stdin) and platforms.is_terminal(sys.stdout)
        if in_terminal and not as_list and not as_json:
            _go_through(store)
        else:
            _list(store)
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
    for ref in take_back:
        taken = store.take_back(ref)
        report("took back", taken.memory)
        for memory in taken.restored:
            report("restored", memory)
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


def _go_through(store: Store) -> None:
    recent = store.learned()
    if not learned.go_through(store, recent):
        return
    if decisions.queue(store):
        keys.Review(store).run()
    elif not recent:
        output.say("nothing to review")
    _mention_expired(store)


def _mention_expired(store: Store) -> None:
    expired = len(expiry.set_aside(store.repo))
    if expired:
        output.hint(f"{count(expired, 'candidate')} set aside; --expired brings them back")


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


def _list(store: Store) -> None:
    candidates = store.review()
    recent = store.learned()
    lines = []
    if recent:
        lines.append(output.style("Learned from what you said", bold=True, underline=True))
        lines += [learned.describe(memory) + "\n" for memory in recent]
    for group in decisions.by_conversation(candidates):
        lines.append(cards.heading(group[0]))
        for candidate in group:
            lines.append(cards.card(candidate) + "\n")
    output.show_styled(candidates, *lines)

    _mention_expired(store)
    if recent:
        output.hint("--take-back REF unlearns a memory, and restores what it replaced")
    if all(candidate.is_handoff for candidate in candidates):
        output.hint("nothing to review")
        return
    hint = "decide with --accept REF or --reject REF"
    if any(candidate.similar for candidate in candidates):
        hint += "; --accept REF --supersede OLD also retires the memory that it replaces"
    output.hint(hint)
