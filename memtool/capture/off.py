"""Keeping what was said in a repository that is turned off out of every capture."""

import os
from bisect import bisect_right
from functools import cache
from itertools import pairwise
from pathlib import Path

from memtool.capture.transcript import Batch
from memtool.capture.turns import USER
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.store import checkouts


def refuse(ctx: Context) -> None:
    if checkouts.is_off(ctx.cwd):
        cause = "memtool is off in this repository, so nothing is captured"
        raise MemtoolError(cause, "`memtool project on` turns it on")


def leave_out(batch: Batch, transcript: str) -> Batch:
    """The batch without each prompt, and its replies, that worked in such a repository.

    Nothing is left of a conversation that was held in one, or whose transcript is kept in one.
    """
    is_off = cache(lambda folder: "\0" not in folder and checkouts.is_off(Path(folder)))
    held_in = [os.path.dirname(transcript), *(place.cwd for place in batch.places[:1])]
    if any(map(is_off, filter(None, held_in))):
        return batch._replace(turns=[], left_out=len(batch.turns))
    off = [
        is_off(cwd) or bool(file and is_off(os.path.dirname(os.path.join(cwd, file))))
        for _, cwd, file in batch.places
    ]
    if not any(off):
        return batch
    turns, lines, kept = batch.turns, [place.line for place in batch.places], []
    starts = [number for number, turn in enumerate(turns) if turn.role == USER or not number]
    for start, end in pairwise([*starts, len(turns)]):
        first = max(0, bisect_right(lines, turns[start].line) - 1)
        last = bisect_right(lines, turns[end].line - 1) if end < len(turns) else len(lines)
        if not any(off[first : max(last, first + 1)]):
            kept += turns[start:end]
    return batch._replace(turns=kept, left_out=len(turns) - len(kept))
