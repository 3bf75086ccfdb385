"""Failures of hooks and background work: logged each time, shown to the user once."""

from __future__ import annotations

import os
import time

from memtool import files
from memtool.assistants.events import Event
from memtool.inject.ledger import name_for
from memtool.store import failures, location
from memtool.store.git import Repo

DAY = 86400
_WEEK = 7 * DAY


def report(event: Event) -> None:
    """A failure that goes on happening is shown again a day later."""
    repo, now = Repo(location.home(event.flags.get("--home"))), time.time()
    for message in event.failures:
        failures.log(repo, "hook", message)
    if not event.can_reply or event["agent_id"]:
        return
    found = failures.recent(repo, since=now - _WEEK)
    if event.failures:  # the log may be what cannot be written
        from memtool.store import secrets

        found += [failures.Failure(now, "hook", secrets.mask(m)[:2000]) for m in event.failures]
    if not found:
        return
    record = repo.state / "shown.json"
    if not os.access(repo.git_dir, os.W_OK):
        from memtool.retrieval.model import cache_root

        record = cache_root() / f"shown-{name_for(str(repo.root))}.json"
    shown = {k: at for k, at in (files.recall(record, 1) or {}).items() if at > now - _WEEK}
    new = {f.message: f.source for f in found if f.time > shown.get(name_for(f.message), 0) + DAY}
    if new:
        files.remember(record, 1, shown | dict.fromkeys(map(name_for, new), now))
        event.notices[:0] = [m if by == "hook" else f"{by}: {m}" for m, by in reversed(new.items())]
