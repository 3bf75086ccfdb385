"""Tell the user, once, about failures and about what background work had to say."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from memtool import files, state
from memtool.assistants import asker
from memtool.assistants.events import HookEvent
from memtool.git.repo import Repo
from memtool.inject.checksums import name_for
from memtool.store import failures, reports

_DAY = 86400
_WEEK = 7 * _DAY
_SEE_STATUS = "… (`memtool status` has the rest)"
_SHORTEST_REPORT = 250  # bytes; with less room, a report waits for the next prompt


def tell_user(event: HookEvent) -> None:
    """Log the event's failures, and add what the user has not seen yet to its notices."""
    repo = asker.repo(event)
    for message in event.failures:
        failures.log(repo, "hook", message)
    if not event.can_reply or asker.agent(event):
        return
    _show_failures(event, repo)
    if event.kind in ("start", "prompt"):
        _show_reports(event, reports.unseen(repo, asker.user(event)))


def _show_failures(event: HookEvent, repo: Repo) -> None:
    """Put new failures before the other notices. One that keeps happening is shown daily."""
    now = time.time()
    recent = failures.recent(repo, since=now - _WEEK)
    for message in event.failures:  # the log may be what cannot be written
        from memtool import secrets

        recent.append(failures.Failure(now, "hook", secrets.mask(message)[:2000]))
    if not recent:
        return

    file = _shown_file(repo)
    saved = files.read_json(file, 1) or {}
    shown_at = {name: when for name, when in saved.items() if when > now - _WEEK}
    source_by_message = {}
    for failure in recent:
        if failure.time > shown_at.get(name_for(failure.message), 0) + _DAY:
            source_by_message[failure.message] = failure.source
    if not source_by_message:
        return

    for message, source in source_by_message.items():
        shown_at[name_for(message)] = now
        event.notices.insert(0, message if source == "hook" else f"{source}: {message}")
    files.write_json(file, 1, shown_at)


def _shown_file(repo: Repo) -> Path:
    """Return the record of shown failures. The failure may be that the store is missing."""
    if os.access(repo.git_dir, os.W_OK):
        return state.FAILURES_SHOWN.of(repo)
    from memtool.embedding.model import cache_root

    return cache_root() / f"shown-{name_for(str(repo.root))}.json"


def _show_reports(event: HookEvent, unseen: Sequence[reports.Report]) -> None:
    """Show as many reports as fit, and mark only those as seen."""
    for report in unseen:
        room = event.notice_room()
        text = str(report)
        if len(text.encode()) > room:
            if room < _SHORTEST_REPORT:
                return
            start = text.encode()[: room - len(_SEE_STATUS.encode())]
            text = start.decode(errors="ignore") + _SEE_STATUS
        if reports.claim([report]):
            event.notices.append(text)
