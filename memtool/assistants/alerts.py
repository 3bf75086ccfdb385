"""Failures of hooks and background work: logged each time, shown to the user once."""

import os
import time

from memtool import files, state
from memtool.assistants.events import HookEvent
from memtool.git.repo import Repo
from memtool.inject.ledger import name_for
from memtool.store import failures, location

DAY = 86400
_WEEK = 7 * DAY


def report(event: HookEvent) -> None:
    """A failure that goes on happening is shown again a day later."""
    repo, now = Repo(location.home(event.flags.get("--home"))), time.time()
    for message in event.failures:
        failures.log(repo, "hook", message)
    if not event.can_reply or event["agent_id"]:
        return
    found = failures.recent(repo, since=now - _WEEK)
    if event.failures:  # the log may be what cannot be written
        from memtool import secrets

        found += [failures.Failure(now, "hook", secrets.mask(m)[:2000]) for m in event.failures]
    if not found:
        return
    record = state.FAILURES_SHOWN.of(repo)
    if not os.access(repo.git_dir, os.W_OK):
        from memtool.embedding.model import cache_root

        record = cache_root() / f"shown-{name_for(str(repo.root))}.json"
    shown = {k: at for k, at in (files.recall(record, 1) or {}).items() if at > now - _WEEK}
    new = {f.message: f.source for f in found if f.time > shown.get(name_for(f.message), 0) + DAY}
    if new:
        files.remember(record, 1, shown | dict.fromkeys(map(name_for, new), now))
        event.notices[:0] = [m if by == "hook" else f"{by}: {m}" for m, by in reversed(new.items())]
