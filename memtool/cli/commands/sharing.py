"""The command line for `share`."""

import sys
from collections.abc import Sequence

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.keyboard import ask_key
from memtool.cli.options import command, yes_option
from memtool.errors import MemtoolError
from memtool.sharing.offers import Offer
from memtool.sync import proposal
from memtool.text import count

_QUESTION = "[y] share  [n] keep it personal  [l]ater  [u]ndo  [q]uit"


@command("share", "share", "share 3f9a1c2e 81c0d4aa --store team")
@click.argument("refs", nargs=-1, metavar="[REF]...")
@click.option("--store", "team", metavar="NAME", help="The team store. Default: the project's.")
@yes_option
def share_command(store: Store, refs: tuple[str, ...], team: str | None, yes: bool) -> None:
    """Show memories exactly as a team will get them, and send those that you accept.

    With no REF, it goes through this project's memories that you have not decided on, one key each.
    """
    offers = store.share_offers(*refs, store=team)
    if not offers:
        output.show([], "Nothing is left to decide on")
        return
    has_terminal = (
        platforms.is_terminal(sys.stdin)
        and platforms.is_terminal(sys.stdout)
        and not output.wants_json()
    )
    if has_terminal and not (refs or yes):
        accepted, declined = _ask_about_each(offers)
        store.share_decline(*declined)
        _share(store, accepted)
        return

    for offer in offers:
        output.text(_heading(offer), *_file_lines(offer), "")
    these = count(len(offers), "memory", "memories")
    if yes or output.confirm(f"Send {these} to {offers[0].store}?"):
        _share(store, offers)
        return
    output.show(offers)
    if refs and not has_terminal:
        raise MemtoolError("nothing was shared", "to send what is shown, run it again with --yes")
    if not refs:
        output.hint("nothing was shared; `memtool share REF… --yes` sends those that you name")


def _ask_about_each(offers: Sequence[Offer]) -> tuple[list[Offer], list[Offer]]:
    """Take one key for each offer, and give the accepted and the declined ones.

    Nothing is carried out until the end, so `u` and Ctrl-C leave no trace.
    """
    answers: list[str] = []
    while len(answers) < len(offers):
        offer = offers[len(answers)]
        heading = f"{len(answers) + 1} of {len(offers)}  {_heading(offer)}"
        click.echo("\n" + output.style(heading, bold=True))
        output.text(*_file_lines(offer))
        key = ask_key(_QUESTION, "ynluq")
        if key in ("q", None):
            break
        if key == "u":
            answers = answers[:-1]
        else:
            answers.append(key)

    accepted, declined = [], []
    for offer, answer in zip(offers, answers, strict=False):
        if answer == "y":
            accepted.append(offer)
        elif answer == "n":
            declined.append(offer)
    if accepted and not _confirm_sending(accepted):
        accepted = []
    return accepted, declined


def _confirm_sending(accepted: Sequence[Offer]) -> bool:
    """Ask once more, as a slip of one key cannot be taken back after it is sent."""
    output.text("", *(f"{offer.memory.short_id}  {offer.memory.title}" for offer in accepted))
    these = count(len(accepted), "memory", "memories")
    question = f"Send {these} to {accepted[0].store}?  [y] or Enter  [n]"
    return ask_key(question, "yn\r\n") in ("y", "\r", "\n")


def _share(store: Store, offers: Sequence[Offer]) -> None:
    if not offers:
        output.text("Nothing was shared")
        return
    shared = store.share(*offers)
    team = offers[0].store
    verb = "Proposed" if proposal.waiting(store.repo_of(team)) else "Sent"
    output.show(shared, f"{verb} {count(len(shared), 'memory', 'memories')} to {team}")


def _heading(offer: Offer) -> str:
    return f"{offer.memory.short_id}  {offer.store} gets {offer.path}"


def _file_lines(offer: Offer) -> list[str]:
    return [f"  | {line}" for line in offer.file.splitlines()]
