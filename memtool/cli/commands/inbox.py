"""The command line for `review`."""

import sys
from collections.abc import Callable
from contextlib import suppress

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.editor import edit_text
from memtool.cli.options import command
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox.candidates import Candidate

_KEYS = {
    "a": "[a]ccept",
    "e": "[e]dit",
    "r": "[r]eject",
    "s": "[s]upersede",
    "p": "a[p]pend",
    "n": "[n]ext",
    "A": "[A]ccept the rest",
    "q": "[q]uit",
}


@command(
    "review", "review", 'review --accept 3f9a1c2e --supersede 81c0d4aa --reason "one user only"'
)
@click.option("--accept", multiple=True, metavar="REF", help="Make this candidate live.")
@click.option("--supersede", metavar="REF", help="With --accept: the memory that it replaces.")
@click.option("--append", metavar="REF", help="With --accept: the memory to add it to.")
@click.option("--reason", help="With --supersede: why it changed.")
@click.option("--reject", multiple=True, metavar="REF", help="Drop this candidate for good.")
@click.option("--edit", metavar="REF", help="Open this candidate in $EDITOR.")
@click.option(
    "--accept-all", "--yes", "-y", is_flag=True, help="Accept the rest, except hand-offs."
)
@click.option("--list", "as_list", is_flag=True, help="Only list what waits.")
def review_command(
    store: Store,
    accept: tuple[str, ...],
    reject: tuple[str, ...],
    edit: str | None,
    accept_all: bool,
    as_list: bool,
    **how: str | None,
) -> None:
    """Go through the candidates, one key each.

    Without a terminal they are listed, and the flags decide.
    """
    as_json = output.wants_json()
    if any(how.values()) and len(accept) != 1:
        raise click.UsageError("--supersede, --append and --reason go with one --accept")
    if not (accept or reject or edit or accept_all):
        interactive = sys.stdin.isatty() and sys.stdout.isatty() and not (as_list or as_json)
        return _go_through(store) if interactive else _list(store.review())
    done = []

    def report(verb: str, memory: Memory) -> None:
        done.append(memory)
        if not as_json:
            _report(verb, memory)

    if edit:
        if not (edited := _edit(store, edit)):
            raise MemtoolError("the candidate was left as it was")
        report("edited", edited.memory)
    for ref in reject:
        report("rejected", store.reject(ref))
    for ref in accept:
        report("appended to" if how["append"] else "accepted", store.accept(ref, **how))
    refused = _accept_all(store, store.review(similar=False), report) if accept_all else 0
    output.show(done)
    if refused:
        raise MemtoolError(f"{refused} could not be accepted, and still wait")
    return None


def _accept_all(
    store: Store, candidates: list[Candidate], report: Callable[[str, Memory], None]
) -> int:
    """Accept every candidate except hand-offs, and give the number that were refused."""
    refused = 0
    for memory in (candidate.memory for candidate in candidates if not candidate.is_handoff):
        try:
            report("accepted", store.accept(memory.path))
        except MemtoolError as error:
            output.say(f"{memory.short_id}: {error}")
            refused += 1
    return refused


def _list(candidates: list[Candidate]) -> None:
    output.show_styled(candidates, *(_card(candidate) + "\n" for candidate in candidates))
    hint = "decide with --accept REF or --reject REF"
    if any(candidate.similar for candidate in candidates):
        hint += "; --accept REF --supersede OLD also retires the memory that it replaces"
    output.hint(hint if candidates else "nothing to review")


def _go_through(store: Store) -> None:
    candidates = store.review(similar=False)
    for number, candidate in enumerate(candidates):
        click.echo(output.style(f"\n{number + 1} of {len(candidates)}", bold=True))
        key = _decide(store, candidate)
        if key == "A":
            _accept_all(store, candidates[number:], _report)
        if key in "Aq":
            break
    if not candidates:
        output.say("nothing to review")


def _decide(store: Store, candidate: Candidate) -> str:
    """Ask until a candidate is dealt with, and give the key that did it."""
    while True:
        candidate = store.compare(candidate)
        keys = {k: label for k, label in _KEYS.items() if candidate.similar or k not in "sp"}
        click.echo(_card(candidate))
        key = _key("  ".join(keys.values()), "".join(keys) + " ") or "q"
        if key == "e":
            candidate = _edit(store, candidate.memory.path) or candidate
            click.echo()
        elif key in "n Aq" or _act(store, candidate, key):
            return key


def _act(store: Store, candidate: Candidate, key: str) -> bool:
    """Accept, reject, supersede or append, and say whether it was done."""
    ref, similar = candidate.memory.path, candidate.similar
    try:
        if key in "ar":
            verb, action = ("accepted", store.accept) if key == "a" else ("rejected", store.reject)
            _report(verb, action(ref))
            return True
        numbers = "123"[: len(similar)]
        number = "1" if numbers == "1" else _key(f"Which? [{'/'.join(numbers)}]", numbers)
        if not number:
            return False
        target = similar[int(number) - 1].id
        if key == "s":
            _report("accepted", store.accept(ref, supersede=target))
        else:
            _report("appended to", store.accept(ref, append=target))
    except MemtoolError as error:
        output.say(str(error))
        return False
    return True


def _key(question: str, allowed: str) -> str | None:
    """One of the allowed keys; None for Escape or the end of input."""
    click.echo(output.style(question, fg="cyan"))
    with suppress(EOFError):
        while (key := click.getchar()) not in ("\x1b", ""):
            if len(key) == 1 and key in allowed:
                return key
    return None


def _edit(store: Store, ref: str) -> Candidate | None:
    """The edited candidate; None if the edit was given up."""
    path = store.candidate(ref).memory.path
    return edit_text(store.candidate_file(path), lambda text: store.revise(path, text))


def _card(candidate: Candidate) -> str:
    memory = candidate.memory
    facts = [
        "hand-off" if candidate.is_handoff else memory.type,
        memory.importance,
        memory.place,
        "pinned" if memory.pinned else "",
        memory.expires and f"until {memory.expires[:10]}",
        " ".join(f"#{tag}" for tag in memory.tags),
    ]
    evidence = [f"> {quote}" for quote in candidate.quotes]
    evidence += [f"from {memory.source}"] if memory.source else []
    evidence += [f"because {memory.reason}"] if memory.reason else []
    lines = [
        f"{output.style(memory.short_id, fg='yellow')}  "
        + output.style("  ".join(filter(None, facts)), dim=True),
        *(f"  {line}" for line in output.plain(memory.full_text).splitlines() if line),
        *(output.style(f"  {line}", dim=True) for line in evidence),
    ]
    for number, other in enumerate(candidate.similar, 1):
        relation = "replaces" if other.id in memory.supersedes else "may replace"
        lines.append(f"  {number}. {output.style(relation, fg='red')} {output.line(other)}")
    return "\n".join(lines)


def _report(verb: str, memory: Memory) -> None:
    replaced = "".join(f", replacing {old[:8]}" for old in memory.supersedes if verb == "accepted")
    click.echo(output.plain(f"{verb} {memory.short_id} in {memory.place}{replaced}"))
