"""What the hook does for each kind of event."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memtool.assistants.events import HookEvent
from memtool.git.repo import Repo
from memtool.inject.ledger import Ledger
from memtool.inject.watchlist import Watchlist
from memtool.smalltalk import is_smalltalk
from memtool.store import detached, location

if TYPE_CHECKING:
    from memtool.api import Store
    from memtool.inject.commands import Limits

MAX_BYTES = 9_000  # clients cut context at 10,000, and the rest is for the JSON and notices


def answer(event: HookEvent) -> None:
    repo = Repo(location.home(event.flags.get("--home")))
    user = event.flags.get("--user") or os.environ.get("MEMTOOL_USER") or None
    agent = event["agent_id"] or ("subagent" if event.name == "SubagentStart" else None)
    ledger = Ledger(repo, event.session, user, agent)
    if event.kind == "compact" or _has_lost_context(event, ledger):
        ledger.reset()
    if event.kind in ("compact", "end"):
        if not agent and event.name != "PostCompact":
            _start_capture(event, repo)
    elif event.kind == "files":
        project = event.flags.get("--project") or os.environ.get("MEMTOOL_PROJECT")
        watched = Watchlist(repo, Path(event.cwd).absolute(), project, user, event.files)
        if watched.may_concern(ledger):
            store = _open(event, repo, [])
            event.context = store.inject_files(event.files, agent=agent, **_limits(event)).block
    elif not event.late_brief:
        _inject(event, repo, ledger, agent, start=event.kind == "start")
    elif event.kind == "prompt":
        start = ledger.needs_brief()
        if start or not is_smalltalk(event.prompt):
            _inject(event, repo, ledger, agent, start=start)


def _has_lost_context(event: HookEvent, ledger: Ledger) -> bool:
    """Gemini has no event for having compressed, but appends the summary to its transcript."""
    if event.name == "BeforeAgent":
        import mmap

        with (
            suppress(OSError, ValueError),
            open(event["transcript_path"], "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript,
        ):
            at = transcript.rfind(b"<state_snapshot>")
            return at >= 0 and ledger.is_news(f"summary at {at}")
    return event["source"] in ("compact", "clear")


def _inject(
    event: HookEvent, repo: Repo, ledger: Ledger, agent: str | None, *, start: bool
) -> None:
    from memtool.inject import reminders

    remarks: list[str] = []
    with _open(event, repo, remarks).operation() as store:
        injection = store.inject(event.prompt, start=start, agent=agent, **_limits(event))
        event.context = injection.block
        if not agent:
            event.notices += reminders.for_user(store, injection, start=start)
            event.notices += filter(ledger.is_news, remarks)


def _open(event: HookEvent, repo: Repo, remarks: list[str]) -> Store:
    from memtool.api import Store

    return Store.open(
        *(repo.root, event.flags.get("--project"), event.flags.get("--user")),
        session=event.session,
        cwd=event.cwd,
        patient=False,
        notify=remarks.append,
    )


def _limits(event: HookEvent) -> Limits:
    def number(flag: str) -> int | None:
        return int(event.flags[flag]) if flag in event.flags else None

    return {
        "budget": number("--budget"),
        "context_used": number("--context-used") or 0,
        "format": event.flags.get("--format"),
        "max_bytes": MAX_BYTES,
    }


def _start_capture(event: HookEvent, repo: Repo) -> None:
    """Detached, as clients kill a hook that is still running when they exit."""
    transcript = Path(event.cwd, event["transcript_path"])
    if not event["transcript_path"] or (event.name == "SessionEnd" and not transcript.exists()):
        return  # nothing was said, or the client was told to keep no record
    transcript.open("rb").close()
    options = {name: event.flags.get(name) for name in ("--project", "--user")}
    named = [f"{k}={v}" for k, v in (options | {"--session": event.session}).items() if v]
    detached.start(repo.root, "capture", str(transcript), "--background", *named, cwd=event.cwd)
