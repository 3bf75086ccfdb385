"""Going through the candidates with one key each.

A decision is carried out when the next one is made, or when the review ends. So `u` leaves no
trace, even of a memory that was about to enter a team's history.
"""

import signal
import sys
from contextlib import suppress
from typing import NamedTuple

import click

from memtool.api import Store
from memtool.cli import keyboard, output
from memtool.cli.editor import edit_text
from memtool.cli.review import cards
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import choices, decisions
from memtool.inbox.candidates import Candidate
from memtool.inbox.choices import Choices
from memtool.inbox.decisions import Decision

_MENU_ROWS = (
    {
        "a": "[a]ccept",
        "r": "[r]eject",
        "s": "[s]upersede",
        "p": "a[p]pend",
        "n": "[n]ext",
        "A": "[A]ccept the rest",
    },
    {"i": "p[i]n", "g": "[g]uard", "w": "[w]here", "e": "[e]dit", "u": "[u]ndo", "q": "[q]uit"},
)
_LAST_UNDO_SECONDS = 4


class _UndoPoint(NamedTuple):
    """How the review stood before the last decision."""

    position: int
    choices: Choices


class Review:
    """One interactive review of all the waiting candidates."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = decisions.queue(store)
        self._position = 0
        self._choices: Choices = {}  # for the candidate at this position
        self._places: list[Choices] = []  # where else that candidate can go
        self._unsaved: list[Decision] = []
        self._undo_point: _UndoPoint | None = None
        self._conversation: str | None = None  # the one whose heading was printed last
        self._failures = 0

    def run(self) -> None:
        _exit_cleanly_on_signals()
        try:
            goes_on = True
            while goes_on:
                goes_on = self._step()
        finally:
            self._save()
        if self._failures:
            raise MemtoolError(f"{self._failures} of the decisions could not be carried out")

    def _step(self) -> bool:
        """Ask for one key and act on it. Return whether the review goes on."""
        if self._position == len(self._queue):
            return self._offer_last_undo()
        shown = self._show()
        key = self._ask(shown)
        if key is None or key == "q":
            return False
        try:
            self._press(key, shown)
        except MemtoolError as error:
            output.say(str(error))
        return True

    def _offer_last_undo(self) -> bool:
        if not self._undo_point:
            return False
        question = f"\nThat was the last. [u]ndo within {_LAST_UNDO_SECONDS} s, or Enter to finish"
        click.echo(output.style(question, fg="cyan"))
        if keyboard.key_within(_LAST_UNDO_SECONDS) != "u":
            return False
        self._undo()
        return True

    def _show(self) -> Candidate:
        """Print the current candidate as it is with the user's choices, and return it."""
        proposed = self._queue[self._position]
        with self._store.operation() as store:
            shown = store.compare(choices.applied(store, proposed, **self._choices))
            self._places = list(choices.other_places(store, proposed).values())
        shown = shown._replace(similar=self._replaceable(shown))

        if decisions.conversation(shown) != self._conversation:
            self._conversation = decisions.conversation(shown)
            click.echo(f"\n{cards.heading(shown)}")
        count = output.style(f"{self._position + 1} of {len(self._queue)}", bold=True)
        click.echo(f"\n{count}  {cards.card(shown)}")
        return shown

    def _replaceable(self, shown: Candidate) -> list[Memory]:
        """Return the similar memories that the candidate could still replace."""
        about_to_retire: set[str] = set()
        for decision in self._unsaved:
            if decision.supersede:
                about_to_retire.add(decision.supersede)
            elif decision.accepted:
                about_to_retire.update(decision.candidate.memory.supersedes)

        similar = [other for other in shown.similar if other.id not in about_to_retire]
        if shown.committed or "store" in self._choices:  # it cannot follow one to another store
            return [other for other in similar if other.store == shown.memory.store]
        return similar

    def _ask(self, shown: Candidate) -> str | None:
        unavailable: set[str] = set()
        if not shown.similar:
            unavailable.update("sp")
        if self._choices:  # an appended candidate has no pin, guard or place of its own
            unavailable.add("p")
        if not self._places:
            unavailable.add("w")
        if not self._undo_point:
            unavailable.add("u")

        allowed = [" "]
        lines = []
        for row in _MENU_ROWS:
            keys = [key for key in row if key not in unavailable]
            allowed += keys
            lines.append("  ".join(row[key] for key in keys))
        return keyboard.ask_key("\n".join(lines), allowed)

    def _press(self, key: str, shown: Candidate) -> None:
        memory = shown.memory
        accept = Decision(self._queue[self._position], choices=self._choices.copy())
        if key == "a":
            self._decide([accept], "will be accepted")
        elif key == "r":
            self._decide([accept._replace(accepted=False)], "will be rejected")
        elif key == "s":
            old = _pick_similar(shown)
            if old:
                self._decide([accept._replace(supersede=old.id)], f"will replace {old.short_id}")
        elif key == "p":
            old = _pick_similar(shown)
            if old:
                self._decide([accept._replace(append=old.id)], f"will join {old.short_id}")
        elif key in ("n", " "):
            self._decide([], "is left for later")
        elif key == "A":
            self._accept_the_rest(accept)
        elif key == "i":
            self._choices["pinned"] = not memory.pinned
        elif key == "g":
            self._toggle_guard(memory)
        elif key == "w":
            self._next_place()
        elif key == "e":
            self._edit(memory)
        elif key == "u":
            self._undo()

    def _accept_the_rest(self, current: Decision) -> None:
        made = [current]
        for candidate in self._queue[self._position + 1 :]:
            if candidate.goes_to_team:  # the user has not seen it
                cards.report_left_for_team(candidate.memory)
            else:
                made.append(Decision(candidate))
        self._decide(made, "and the rest will be accepted")
        self._position = len(self._queue)

    def _toggle_guard(self, memory: Memory) -> None:
        if not memory.guard and not memory.commands and not memory.forbid:
            question = "Hold which command? Give its start, such as `git push`"
            typed = click.prompt(question, "", show_default=False).strip()
            if not typed:
                return
            self._choices["commands"] = [typed]
        self._choices["guard"] = not memory.guard

    def _next_place(self) -> None:
        """Go round the other places, and then back to the one that was proposed."""
        current = {"store": self._choices.pop("store", ""), "scope": self._choices.pop("scope", "")}
        following = 0
        for index, place in enumerate(self._places):
            if place == current:
                following = index + 1
        if following < len(self._places):
            self._choices |= self._places[following]

    def _edit(self, memory: Memory) -> None:
        edited = edit(self._store, memory.path)
        if edited:
            self._queue[self._position] = self._store.candidate(memory.path)
            self._choices = {}

    def _undo(self) -> None:
        if self._undo_point:
            self._position, self._choices = self._undo_point
            self._unsaved = []
            self._undo_point = None
            click.echo("undone")

    def _decide(self, made: list[Decision], outcome: str) -> None:
        """Carry out the previous decisions, keep these for later, and go to the next candidate."""
        click.echo(f"{self._queue[self._position].memory.short_id} {outcome}")
        self._save()
        self._unsaved = made
        self._undo_point = _UndoPoint(self._position, self._choices)
        self._position += 1
        self._choices = {}

    def _save(self) -> None:
        unsaved = self._unsaved
        self._unsaved = []
        for decision in unsaved:
            try:
                memory = decision.carry_out(self._store)
            except MemtoolError as error:
                output.say(f"{decision.candidate.memory.short_id} was not saved: {error}")
                self._failures += 1
            else:
                with suppress(OSError):  # the terminal may be gone, with more left to save
                    cards.report(_verb(decision), memory)


def _exit_cleanly_on_signals() -> None:
    """Turn the signals of a closed terminal into an exit, so that the last decision is saved."""

    def exit_now(number: int, frame: object) -> None:
        sys.exit(128 + number)

    for name in ("SIGHUP", "SIGTERM"):
        if hasattr(signal, name):  # Windows has no SIGHUP
            signal.signal(getattr(signal, name), exit_now)


def _pick_similar(shown: Candidate) -> Memory | None:
    """Return the one similar memory, or ask which of them. None means that the user gave up."""
    if len(shown.similar) == 1:
        return shown.similar[0]
    by_number = {str(number): memory for number, memory in enumerate(shown.similar, 1)}
    key = keyboard.ask_key(f"Which? [{'/'.join(by_number)}]", list(by_number))
    return by_number[key] if key else None


def _verb(decision: Decision) -> str:
    if not decision.accepted:
        return "rejected"
    return "appended to" if decision.append else "accepted"


def edit(store: Store, ref: str) -> Candidate | None:
    """Open a candidate in the editor and return the result, or None if the edit was given up."""
    path = store.candidate(ref).memory.path
    return edit_text(store.candidate_file(path), lambda text: store.revise(path, text))
