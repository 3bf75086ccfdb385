"""Keeping out of every capture what was said while memtool was off, or in a former repository."""

import math
import os
from pathlib import Path

from memtool import dates
from memtool.capture import forks, places
from memtool.capture.places import Exchange
from memtool.capture.transcript import Batch, Transcript
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.store import checkouts, off, past_checkouts
from memtool.store.off import Period

_WAS_OFF = "where memtool is off, or was off then"
_IS_GONE = "in a repository that is gone; `memtool capture FILE --project NAME` reads it"


def refuse(ctx: Context, consequence: str = "nothing is captured") -> None:
    """Raise an error if memtool is off in the working folder."""
    if checkouts.is_off(ctx.cwd):
        cause = f"memtool is off in this repository, so {consequence}"
        raise MemtoolError(cause, "`memtool project on` turns it on")


class Filter:
    """Takes out of one transcript's batches each prompt, with its replies, that may not be read.

    Turns from before `not_before` were said in an earlier repository at the same path.
    """

    def __init__(self, ctx: Context, transcript: Transcript, not_before: float = 0) -> None:
        self._ctx = ctx
        self._transcript = transcript
        self._not_before = not_before
        self._periods: dict[str, list[Period]] = {}
        self._reasons: set[str] = set()

    def apply(self, batch: Batch) -> Batch:
        """Return the batch with only the turns that may be read and are no fork's copies."""
        batch = places.with_first_place(batch)
        held_in = str(self._ctx.cwd)
        if batch.places:
            held_in = batch.places[0].cwd
        # Where the conversation was held, and where its transcript is kept, count for all of it.
        throughout = self._periods_in(held_in)
        throughout = throughout + self._periods_in(os.path.dirname(self._transcript.name))
        if not os.path.isdir(held_in):  # it may have been a worktree of this repository
            throughout = throughout + self._periods_in(str(self._ctx.cwd))
        session_was_off = off.was_off_in_session(self._ctx.repo, self._ctx.session or batch.session)

        turns = []
        worked_in = set()
        for exchange in places.exchanges(batch):
            if self._was_off(exchange, throughout, session_was_off):
                self._reasons.add(_WAS_OFF)
            elif self._has_lost_its_repository(exchange):
                self._reasons.add(_IS_GONE)
            else:
                turns += exchange.turns
                worked_in.update(exchange.places)
        batch = batch._replace(turns=turns, places=[p for p in batch.places if p in worked_in])
        return forks.without_copies(self._ctx, self._transcript.name, batch)

    def report(self) -> None:
        """Tell the user that something was left out, and why."""
        for reason in sorted(self._reasons):
            self._ctx.notify(f"left out what {self._transcript.name} says {reason}")

    def _was_off(self, exchange: Exchange, throughout: list[Period], session_was_off: bool) -> bool:
        periods = list(throughout)
        for place in exchange.places:
            periods += self._periods_in(place.cwd)
            if place.file:
                periods += self._periods_in(os.path.dirname(os.path.join(place.cwd, place.file)))
        if not periods and not session_was_off:
            return False

        times = _times(exchange)
        if not times and session_was_off:
            return True  # nothing shows that it was said outside that period
        return any(off.covers(periods, when) for when in times or [self._transcript.modified])

    def _has_lost_its_repository(self, exchange: Exchange) -> bool:
        """Return whether it was said in a deleted repository, and so has no project to go to."""
        if self._not_before and max(_times(exchange), default=math.inf) < self._not_before:
            return True
        if self._ctx.named_project:
            return False
        folder = self._ctx.cwd
        if exchange.places:
            folder = Path(exchange.places[0].cwd.replace("\0", ""))
        return past_checkouts.is_removed_repository(self._ctx.repo, folder)

    def _periods_in(self, folder: str) -> list[Period]:
        if not folder or "\0" in folder:
            return []
        if folder not in self._periods:
            self._periods[folder] = off.off_periods(self._ctx.repo, Path(folder))
        return self._periods[folder]


def _times(exchange: Exchange) -> list[float]:
    return [dates.timestamp(turn.time) for turn in exchange.turns if turn.time]
