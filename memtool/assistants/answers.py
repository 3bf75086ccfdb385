"""What the hook does for each kind of event."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from memtool.assistants import tool_calls
from memtool.assistants.events import MAX_PROMPT, HookEvent, ends_of
from memtool.assistants.transcript_tail import NewInTranscript, read_tail
from memtool.git.repo import Repo
from memtool.inject.evidence import Evidence
from memtool.inject.ledger import Ledger
from memtool.inject.moment import Moment
from memtool.inject.watchlist import Watchlist
from memtool.smalltalk import is_smalltalk
from memtool.store import checkouts, location

if TYPE_CHECKING:
    from memtool.api import Store
    from memtool.inject.giving import Limits

MAX_BYTES = 9_000  # clients cut context at 10,000, and the rest is for the JSON and notices
_SHORT_PROMPT = 200  # characters
_REPLY = 600  # characters, from its two ends


def answer(event: HookEvent) -> None:
    if checkouts.is_off(Path(event.cwd)):
        return
    repo = Repo(location.home(event.flags.get("--home")))
    user = event.flags.get("--user") or os.environ.get("MEMTOOL_USER") or None
    agent = event["agent_id"] or ("subagent" if event.name == "SubagentStart" else None)
    ledger = Ledger(repo, event.session, user, agent)
    if event.kind == "compact" or event["source"] in ("compact", "clear"):
        ledger.reset()
    if event.kind in ("compact", "end"):
        if not agent and event.name != "PostCompact":
            from memtool.assistants import endings

            endings.start_capture(event, repo)
        return
    if event.late_brief and event.kind == "start":
        return
    tail = _tail(event, ledger, agent)
    moment = _moment(event, tail)
    late = event.late_brief and event.takes_context and (event.kind == "prompt" or bool(agent))
    # A plugin's hook and setup's may both run. Resuming a conversation brings what is new.
    start = (late or event.kind == "start") and (
        ledger.needs_brief() or event["source"] == "resume"
    )
    project = event.flags.get("--project") or os.environ.get("MEMTOOL_PROJECT")
    watched = Watchlist(repo, Path(event.cwd).absolute(), project, user, moment)
    given: list[str] = []
    if start or _may_concern(moment, watched, ledger):
        if _is_repeat(event, ledger):
            return
        given = _follow(event, repo, ledger, moment, agent, start=start)
    if event.takes_context:  # or else the reply is read after the tool
        cursor = tail.next_cursor(given, prompt=event.kind == "prompt")
        if cursor and cursor != ledger.load("transcript"):
            ledger.save("transcript", cursor)


def _is_repeat(event: HookEvent, ledger: Ledger) -> bool:
    """Whether another hook, such as a plugin's, has taken this call to hold or change it."""
    call = event["tool_use_id"] or event["timestamp"]
    if not (event.before_tool and call):
        return False
    return not ledger.is_news(f"the call {call} with {event.fields.get('tool_input')}")


def _tail(event: HookEvent, ledger: Ledger, agent: str | None) -> NewInTranscript:
    """What is new in the transcript, with the ledger set right if context has been lost."""
    path = event.transcript if event.session and not agent else ""
    cursor = ledger.load("transcript") if path else {}
    tail = read_tail(path, event.client, cursor, resumed=event["source"] == "resume")
    if tail.compacted:
        ledger.reset()
    if tail.taken_back:
        ledger.forget(tail.taken_back)
    return tail


def _moment(event: HookEvent, tail: NewInTranscript) -> Moment:
    reply = "" if is_smalltalk(tail.reply) else ends_of(tail.reply, _REPLY)
    if event.kind == "start":
        return Moment()
    if event.kind == "prompt":  # a short prompt is an answer to what the assistant said last
        if is_smalltalk(event.prompt) and not reply:
            return Moment()
        return Moment(event.prompt, reply if len(event.prompt) <= _SHORT_PROMPT else "")
    fields = event.fields
    call = tool_calls.call_of(event)
    failed = event["tool_use_id"] in tail.failed
    error = tool_calls.error_of(event, failed=failed)
    return call._replace(
        plan=ends_of(call.plan, MAX_PROMPT) or reply,
        task=ends_of(call.task, MAX_PROMPT),
        error="" if fields.get("is_interrupt") else ends_of(error, MAX_PROMPT),
    )


def _may_concern(moment: Moment, watched: Watchlist, ledger: Ledger) -> bool:
    """False only if it is sure that the moment calls for nothing, so the index need not open."""
    if moment.texts or moment.code or not watched.is_known:
        return True
    if watched.repositories and not set(watched.repositories) <= set(ledger.visited):
        return True
    if any(not ledger.was_held(match.id) for match in watched.guards()):
        return True
    new = [match for match in watched.matches() if not ledger.has_wording(match.id, match.wording)]
    if not new:
        return False
    known = Evidence(ledger)
    known.note(new, writing=False)
    return known.changed or any(map(known.is_certain, new))


def _follow(
    event: HookEvent, repo: Repo, ledger: Ledger, moment: Moment, agent: str | None, *, start: bool
) -> list[str]:
    """Put the answer in the event. Gives the ids of the memories that it holds in full."""
    from memtool.assistants import notices
    from memtool.inject import reminders, titles

    remarks: list[str] = []
    limits = _limits(event)
    with _open(event, repo, remarks).operation() as store:
        if event.before_tool and moment.command:
            held = store.hold(moment.command, agent=agent, **limits)
            event.hold = held.block
            if held.block or not event.takes_context:
                event.notices += notices.announcement(store, held)
                return [memory.id for memory in held.memories]
        transcript, client = event["transcript_path"], event.client
        found = store.follow(
            moment, agent=agent, start=start, client=client, transcript=transcript, **limits
        )
        given = [] if moment.task else [memory.id for memory in found.memories]
        if event.is_late:  # time ran out while these were being recorded
            ledger.forget(given)
            titles.unname(ledger, [line.memory.id for line in found.lines])
            return []
        if moment.task:
            event.new_input = tool_calls.with_block(event.fields["tool_input"], found.block)
        else:
            event.context = found.block
        if event.name != "SubagentStart":
            event.notices += notices.announcement(store, found)
        if event.kind != "tool" and not agent:
            event.notices += reminders.for_user(store, found, start=start)
            event.notices += filter(ledger.is_news, remarks)
        if start and not agent:
            event.notices += notices.at_start(store, check_setup="--client" not in event.flags)
    return given


def _open(event: HookEvent, repo: Repo, remarks: list[str]) -> Store:
    from memtool.api import Store

    return Store(
        *(repo.root, event.flags.get("--project"), event.flags.get("--user")),
        session=event.session,
        cwd=event.cwd,
        patient=False,
        notify=remarks.append,
    ).using(is_too_late=lambda: event.is_late)


def _limits(event: HookEvent) -> Limits:
    def number(flag: str) -> int | None:
        return int(event.flags[flag]) if flag in event.flags else None

    return {
        "budget": number("--budget"),
        "context_used": number("--context-used") or 0,
        "format": event.flags.get("--format"),
        "max_bytes": MAX_BYTES,
    }
