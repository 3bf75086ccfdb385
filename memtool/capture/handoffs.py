"""Storing a conversation's hand-off, whether capture made it or the assistant wrote it."""

import time
from datetime import datetime, timedelta

from memtool import secrets
from memtool.capture import off
from memtool.capture.proposals import Provenance
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.inbox import candidates, propose
from memtool.inbox.candidates import Candidate


def write(ctx: Context, text: str) -> Candidate:
    """Make this text the current conversation's hand-off, for the next one to open with."""
    off.refuse(ctx)
    if not text.strip():
        raise MemtoolError("the hand-off is empty", "say how things stand, and what is open")
    provenance = Provenance(source="assistant", session=ctx.session)
    # Its own name keeps it from being overwritten by the capture that follows the conversation.
    return put(ctx, text.strip(), provenance, f"asked {ctx.session or ctx.cwd}", time.time())


def put(
    ctx: Context,
    text: str,
    provenance: Provenance,
    conversation: str,
    ended: float,
    branch: str | None = None,
) -> Candidate:
    """Store a hand-off in place of the conversation's last one. `ended` is when it stopped."""
    fields = propose.addressed(ctx, provenance, PERSONAL)
    if branch in (None, "HEAD"):  # the transcript does not name it
        branch = ctx.checkout().branch
    if branch:
        fields["checkout"].append(f"branch {branch}")

    created = datetime.fromtimestamp(ended).astimezone()
    expires = created + timedelta(days=ctx.settings["capture.summary_days"])
    fields["created"] = created.isoformat(timespec="seconds")
    fields["expires"] = expires.isoformat(timespec="seconds")
    fields["importance"] = "low"
    name = f"{ctx.user} {conversation}"
    return Candidate(candidates.put_handoff(ctx.repo, name, secrets.mask(text), fields))
