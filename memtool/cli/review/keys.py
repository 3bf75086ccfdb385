"""Going through the candidates with one key each.

A decision is carried out when the next one is made, or when the review ends. So `u` leaves no
trace, even of a memory that was about to enter a team's history.
"""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.editor import edit_text
from memtool.cli.review import cards
from memtool.errors import MemtoolError
from memtool.inbox import choices, decisions
from memtool.inbox.candidates import Candidate
from memtool.inbox.choices import Choices
from memtool.inbox.decisions import Decision

_KEYS = {
    "a": "[a]ccept",
    "r": "[r]eject",
    "s": "[s]upersede",
    "p": "a[p]pend",
    "n": "[n]ext",
    "A": "[A]ccept the rest",
    "i": "p[i]n",
    "g": "[g]uard",
    "w": "[w]here",
    "e": "[e]dit",
    "u": "[u]ndo",
    "q": "[q]uit",
}
_SECOND_ROW = "igweuq"
_LAST_SECONDS = 4


class Review:
    def __init__(self, store: Store) -> None:
        self._store, self._queue = store, decisions.queue(store)
        self._position = 0
        self._choices: Choices = {}
        self._held: list[Decision] = []
        self._undo: tuple[int, Choices] | None = None  # how things stood before the last decision
        self._conversation: str | None = None
        self._refused = 0

    def run(self) -> None:
        if not self._queue:
            return output.say("nothing to review")
        for name in ("SIGHUP", "SIGTERM"):  # closing the terminal must not drop a decision
            if number := getattr(signal, name, None):
                signal.signal(number, lambda number, frame: sys.exit(128 + number))
        try:
            while (key := self._ask()) != "q":
                try:
                    self._press(key)
                except MemtoolError as error:
                    output.say(str(error))
        finally:
            self._save()
        if self._refused:
            raise MemtoolError(f"{self._refused} of the decisions could not be carried out")
        return None

    def _ask(self) -> str:
        if self._position == len(self._queue):
            question = f"\nThat was the last. [u]ndo within {_LAST_SECONDS} s, or Enter to finish"
            click.echo(output.style(question, fg="cyan"))
            return "u" if _key_within(_LAST_SECONDS) == "u" else "q"
        with self._store.operation() as store:
            shown = choices.applied(store, self._queue[self._position], **self._choices)
            shown = store.compare(shown)
            places = choices.other_places(store, self._queue[self._position])
        retiring = {i for d in self._held if d.accepted for i in _replaced_by(d)}
        is_bound = shown.committed or "store" in self._choices
        self._similar = [
            other
            for other in shown.similar
            if other.id not in retiring and (other.store == shown.memory.store or not is_bound)
        ]
        self._shown, self._places = shown, [*places.values()]
        if decisions.conversation(shown) != self._conversation:
            self._conversation = decisions.conversation(shown)
            click.echo(f"\n{cards.heading(shown)}")
        count = output.style(f"{self._position + 1} of {len(self._queue)}", bold=True)
        click.echo(f"\n{count}  {cards.card(shown._replace(similar=self._similar))}")
        can_append = self._similar and not self._choices
        needs = {"s": self._similar, "p": can_append, "w": places, "u": self._undo}
        keys = [key for key in _KEYS if needs.get(key, True)]
        rows = (
            [_KEYS[k] for k in keys if (k in _SECOND_ROW) == second] for second in (False, True)
        )
        return _key("\n".join(map("  ".join, rows)), [*keys, " "]) or "q"

    def _press(self, key: str) -> None:
        if key == "u" and self._undo:
            (self._position, self._choices), self._held, self._undo = self._undo, [], None
            return click.echo("undone")
        candidate, memory = self._queue[self._position], self._shown.memory
        decision = Decision(candidate, key != "r", self._choices.copy())
        if key in "ar":
            self._decide([decision], "will be accepted" if key == "a" else "will be rejected")
        elif key in "sp":
            numbers = "123"[: len(self._similar)]
            if n := "1" if numbers == "1" else _key(f"Which? [{'/'.join(numbers)}]", [*numbers]):
                old = self._similar[int(n) - 1]
                if key == "s":
                    self._decide(
                        [decision._replace(supersede=old.id)], f"will replace {old.short_id}"
                    )
                else:
                    self._decide([decision._replace(append=old.id)], f"will join {old.short_id}")
        elif key == "A":
            rest = map(Decision, self._queue[self._position + 1 :])
            self._decide([decision, *rest], "and the rest will be accepted")
        elif key in "n ":
            self._decide([], "is left for later")
        elif key == "i":
            self._choices["pinned"] = not memory.pinned
        elif key == "g":
            self._guard(memory.guard, memory.commands)
        elif key == "w":
            self._next_place()
        elif key == "e" and edit(self._store, memory.path):
            self._queue[self._position] = self._store.candidate(memory.path)
            self._choices = {}
        return None

    def _guard(self, is_on: bool, commands: Sequence[str]) -> None:
        if not (is_on or commands):
            question = "Hold which command? Give its start, such as `git push`"
            if not (typed := click.prompt(question, "", show_default=False).strip()):
                return
            self._choices["commands"] = [typed]
        self._choices["guard"] = not is_on

    def _next_place(self) -> None:
        """Go round the other places, and then back to the one that was proposed."""
        now = {"store": self._choices.pop("store", ""), "scope": self._choices.pop("scope", "")}
        passed = next((n for n, place in enumerate(self._places, 1) if place == now), 0)
        for place in self._places[passed : passed + 1]:
            self._choices |= place

    def _decide(self, made: list[Decision], outcome: str) -> None:
        click.echo(f"{self._shown.memory.short_id} {outcome}")
        self._save()
        self._held, self._undo = made, (self._position, self._choices)
        self._position, self._choices = self._position + (len(made) or 1), {}

    def _save(self) -> None:
        held, self._held = self._held, []
        for decision in held:
            try:
                memory = decision.carry_out(self._store)
            except MemtoolError as error:
                output.say(f"{decision.candidate.memory.short_id} was not saved: {error}")
                self._refused += 1
            else:
                verb = "appended to" if decision.append else "accepted"
                with suppress(OSError):  # the terminal may be gone, with more left to save
                    cards.report(verb if decision.accepted else "rejected", memory)


def _replaced_by(decision: Decision) -> Sequence[str]:
    return [decision.supersede] if decision.supersede else decision.candidate.memory.supersedes


def _key(question: str, allowed: Sequence[str]) -> str | None:
    """One of the allowed keys; None for Escape or the end of input."""
    click.echo(output.style(question, fg="cyan"))
    with suppress(EOFError):
        while (key := click.getchar()) not in ("\x1b", ""):
            if key in allowed:
                return key
    return None


def _key_within(seconds: int) -> str:
    """The next key, or nothing. Windows has no alarm, so there it waits."""

    def give_up(number: int, frame: object) -> None:
        raise EOFError

    alarm = getattr(signal, "alarm", int)
    if hasattr(signal, "SIGALRM"):
        signal.signal(signal.SIGALRM, give_up)
    try:
        alarm(seconds)
        return click.getchar()
    except EOFError:
        return ""
    finally:
        alarm(0)


def edit(store: Store, ref: str) -> Candidate | None:
    """The edited candidate; None if the edit was given up."""
    path = store.candidate(ref).memory.path
    return edit_text(store.candidate_file(path), lambda text: store.revise(path, text))
