"""Reading only once what a forked conversation has copied from its original.

A prompt with its replies is known by a hash of their words and of the prompt's `origin`, so the
same words said again in another conversation are not taken for a copy. Each belongs to the first
transcript in which capture met it.
"""

import os

from memtool.capture import accounts, places
from memtool.capture.transcript import Batch
from memtool.capture.turns import ASSISTANT, Turn
from memtool.context import Context
from memtool.text import short_hash

_RECORD = "first-read-in"
_MOST_REMEMBERED = 20_000  # prompts


def without_copies(ctx: Context, transcript_name: str, batch: Batch) -> Batch:
    """Return the batch without what another transcript holds, and record the rest as this one's.

    The caller must hold capture's lock.
    """
    owners: dict[str, str] = accounts.load(ctx.repo, _RECORD) or {}
    known_before = len(owners)
    this_transcript = short_hash(os.fsencode(transcript_name).hex(), 8)

    kept: list[Turn] = []
    last_copied_reply: list[Turn] = []
    for exchange in places.exchanges(batch):
        owner = this_transcript
        if exchange.turns[0].origin:
            owner = owners.setdefault(_key(ctx, exchange.turns), this_transcript)
        if owner == this_transcript:
            kept += last_copied_reply  # which the first new prompt may be agreeing to
            kept += exchange.turns
            last_copied_reply = []
        else:
            replies = [turn for turn in exchange.turns if turn.role == ASSISTANT]
            last_copied_reply = replies[-1:]

    if len(owners) > known_before:
        newest = list(owners.items())[-_MOST_REMEMBERED:]
        accounts.save(ctx.repo, _RECORD, dict(newest))
    return batch._replace(turns=kept)


def _key(ctx: Context, turns: list[Turn]) -> str:
    """What was read for another user or project, or without a model, still has to be read."""
    has_model = ctx.settings["capture.model"] != "none"
    words = [turn.text for turn in turns]
    return short_hash(repr([ctx.user, ctx.named_project or "", has_model, turns[0].origin, words]))
