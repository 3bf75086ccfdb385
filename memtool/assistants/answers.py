"""The hook's answer to one event, in three steps: `receive`, `Answer.decide`, `Answer.commit`.

Most tool events call for nothing, so whatever opens the index is imported only when it is needed.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from memtool.assistants import asker, conversation_folder
from memtool.assistants.events import MAX_PROMPT, HookEvent, ends_of
from memtool.assistants.transcript_tail import NewInTranscript, read_tail
from memtool.git.repo import Repo
from memtool.inject.conversation import Conversation
from memtool.inject.markers import delete_old_conversations
from memtool.inject.moment import Moment
from memtool.inject.watchlist import Watchlist
from memtool.smalltalk import is_smalltalk
from memtool.store import checkouts

if TYPE_CHECKING:
    from memtool.context import Context
    from memtool.inject.block import Injection
    from memtool.inject.breaches import Breach
    from memtool.inject.budget import Limits
    from memtool.inject.decision import Decision
    from memtool.inject.reminders import Reminder

MAX_BYTES = 9_000  # clients cut context at 10,000, and the rest is for the JSON and notices
_SHORT_PROMPT = 200  # characters
_REPLY = 600  # characters, from its two ends


def receive(event: HookEvent) -> Answer | None:
    """Record what the event reports about its conversation. Return None if it takes no answer."""
    repo = asker.repo(event)
    conversation_folder.note_event(repo, event)  # it replaces `event.cwd` if that was removed
    if checkouts.is_off(Path(event.cwd)):
        conversation_folder.note_off(repo, event)
        return None
    if conversation_folder.is_own_tool_call(event):
        return None
    agent = asker.agent(event)
    conversation = Conversation(repo, event.session, asker.user(event), agent)

    if event.kind == "compact" or event["source"] in ("compact", "clear"):
        conversation.clear_context()
    if event.kind in ("compact", "end"):
        if not agent and event.name != "PostCompact":
            from memtool.assistants import endings

            endings.start_capture(event, repo)
        return None
    if event.kind == "start" and event.late_brief:
        return None

    # A subagent's events name the main conversation's transcript.
    transcript = event.transcript if event.session and not agent else ""
    cursor = conversation.cursor if transcript else {}
    tail = read_tail(transcript, event.client, cursor, resumed=event["source"] == "resume")
    if tail.compacted:
        conversation.clear_context()
    if tail.taken_back:
        conversation.take_back(tail.taken_back)
    # A hook must not create the folder of a store that is missing.
    if _opens_context(event) and repo.git_dir.is_dir():
        conversation.mark_started()

    moment = _moment(event, tail)
    conversation_folder.note_files(repo, event, moment.files)
    return Answer(event, repo, conversation, tail, moment)


class Answer:
    """`decide` fills this in, and `commit` records and delivers as much as it holds by then."""

    def __init__(
        self,
        event: HookEvent,
        repo: Repo,
        conversation: Conversation,
        tail: NewInTranscript,
        moment: Moment,
    ) -> None:
        self._event = event
        self._repo = repo
        self._conversation = conversation
        self._tail = tail
        self._moment = moment
        self._start = _gives_brief(event, conversation)
        self._tells_user = event.kind != "tool" and not asker.agent(event)

        self._needs_nothing = False
        self._breaches: list[Breach] | None = None  # None unless a pattern matches the call
        self._decided: tuple[Context, Decision] | None = None
        self._reminders: list[Reminder] = []
        self._remarks: list[str] = []

    def decide(self) -> None:
        """Work out the answer. It changes neither the conversation nor the event."""
        event = self._event
        conversation = self._conversation
        moment = self._moment
        watchlist = Watchlist(
            self._repo,
            Path(event.cwd).absolute(),
            asker.project(event),
            asker.user(event),
            moment,
            conversation.visited,
            conversation.given_ids if moment.files else (),
        )
        if not self._start and not _may_need_memories(event, moment, watchlist, conversation):
            self._note_breaches(watchlist)
            self._needs_nothing = True
            return
        tool_call = _tool_call(event)
        if tool_call and conversation.was_answered(tool_call):
            return

        from memtool.inject import reminders
        from memtool.inject.decide import Request, read_and_decide

        may_hold = event.before_tool and bool(moment.command or moment.edits)
        with self._context(watchlist).operation() as ctx:
            request = Request(
                ctx,
                watchlist,
                _limits(event),
                event.client,
                start=self._start,
                may_hold=may_hold,
                may_give=event.takes_context or not may_hold,
                tool_call=_earlier_call(event, moment),
            )
            decision = read_and_decide(moment, conversation, request)
            self._note_breaches(watchlist)
            claims_brief = self._start and not conversation.was_briefed
            decision = decision._replace(claims_brief=claims_brief, tool_call=tool_call)
            # From here on the block is delivered, even if git is too slow for the reminders.
            self._decided = (ctx, decision)
            if self._tells_user:
                self._reminders = reminders.due(ctx, conversation, decision, start=self._start)

    def commit(self) -> None:
        """Record what was decided, and put it in the event. It never opens the index."""
        if self._breaches is not None:
            self._commit_breaches(self._breaches)
        if self._needs_nothing:
            self._commit_cursor([])
        if self._decided is None:
            return
        from memtool.assistants import notices
        from memtool.inject import log

        ctx, decision = self._decided
        injection = self._conversation.commit(decision)
        if injection is None:
            return
        # The block goes into the event first, as the deadline may cut the later steps short.
        self._deliver(decision, injection)
        announcement = notices.announcement(decision.library.settings, injection)
        if announcement and self._event.name != "SubagentStart":
            self._event.notices.append(announcement)

        given_ids = [memory.id for memory in injection.memories]
        self._commit_cursor([] if decision.is_for_subagent else given_ids)
        log.record(ctx, injection, self._event["transcript_path"], opens_index=decision.opens_index)
        if self._tells_user:
            self._tell_user(ctx, decision)
        if self._tells_user and self._start:
            from memtool.assistants import team_start

            team_start.run(ctx, decision.library)
        if self._conversation.is_new:
            delete_old_conversations(self._repo)

    def _note_breaches(self, watchlist: Watchlist) -> None:
        """Keep a call's breaches for the event after it, when a file's old lines are gone."""
        if self._event.before_tool and watchlist.matches_forbidden:
            self._breaches = watchlist.broken()

    def _commit_breaches(self, breaches: list[Breach]) -> None:
        is_held = self._decided is not None and bool(self._decided[1].holds)
        told = self._event.takes_context and not is_held
        self._conversation.save_breaches(_call_name(self._event), breaches, told=told)
        # Codex announces a patch that is in a command once more, as an edit with another id.
        if self._moment.command and self._moment.edits:
            self._conversation.save_breaches(str(self._moment.edits), breaches, told=told)

    def _deliver(self, decision: Decision, injection: Injection) -> None:
        event = self._event
        if decision.holds:
            event.hold = injection.block
        elif decision.is_for_subagent:
            from memtool.assistants import tool_calls

            event.new_input = tool_calls.with_block(event.fields["tool_input"], injection.block)
        else:
            event.context = injection.block

    def _tell_user(self, ctx: Context, decision: Decision) -> None:
        """Add the reminders and remarks that the user has not heard in this conversation."""
        for reminder in self._reminders:
            is_new = self._conversation.claim_topics(reminder.topics)
            if is_new and reminder.text:
                self._event.notices.append(reminder.text)
        ctx.mention_doubts(decision.library)  # adds to `_remarks`
        for remark in [*self._remarks, *decision.remarks]:
            if self._conversation.claim_topics([remark]):
                self._event.notices.append(remark)

    def _commit_cursor(self, given_ids: list[str]) -> None:
        # If this event did not search by the reply, the one after the tool reads it again.
        if self._event.takes_context and not _is_before_edit(self._event, self._moment):
            cursor = self._tail.next_cursor(given_ids, prompt=self._event.kind == "prompt")
            self._conversation.commit_cursor(cursor)

    def _context(self, watchlist: Watchlist) -> Context:
        from memtool.context import Context

        event = self._event
        ctx = Context(
            self._repo.root,
            asker.project(event),
            asker.user(event),
            session=event.session,
            cwd=event.cwd,
            patient=False,
            notify=self._remarks.append,
        )
        return ctx.using(visited=watchlist.repositories)


def _opens_context(event: HookEvent) -> bool:
    """Return whether this is the kind of event at which the client takes the brief."""
    if event.kind == "start":
        return True
    if event.late_brief and event.takes_context:
        return event.kind == "prompt" or asker.agent(event) is not None
    return False


def _gives_brief(event: HookEvent, conversation: Conversation) -> bool:
    if event.kind == "start" and event["source"] == "resume":  # it brings what is new since
        return True
    if conversation.was_briefed:  # a plugin's hook and setup's may both run
        return False
    # A prompt makes up for a start that failed or ran out of time.
    return _opens_context(event) or (event.kind == "prompt" and conversation.was_started)


def _moment(event: HookEvent, tail: NewInTranscript) -> Moment:
    """Return what happened, from the event and from what the assistant has said since the last."""
    if event.kind == "start":
        return Moment()
    reply = "" if is_smalltalk(tail.reply) else ends_of(tail.reply, _REPLY)

    if event.kind == "prompt":
        if is_smalltalk(event.prompt) and not reply:
            return Moment()
        if len(event.prompt) > _SHORT_PROMPT:
            return Moment(prompt=event.prompt)
        # A short prompt is an answer to what the assistant said last.
        return Moment(prompt=event.prompt, plan=reply)

    from memtool.assistants import tool_calls

    call = tool_calls.call_of(event)
    if _is_before_edit(event, call):
        # This event is for `forbid`. The one after the edit searches by its code and the reply.
        return call._replace(code="")
    error = ""
    if not event.fields.get("is_interrupt"):
        error = tool_calls.error_of(event, failed=event["tool_use_id"] in tail.failed)
    return call._replace(
        plan=ends_of(call.plan, MAX_PROMPT) or reply,
        task=ends_of(call.task, MAX_PROMPT),
        error=ends_of(error, MAX_PROMPT),
    )


def _is_before_edit(event: HookEvent, moment: Moment) -> bool:
    return event.before_tool and bool(moment.edits) and not moment.command


def _may_need_memories(
    event: HookEvent, moment: Moment, watchlist: Watchlist, conversation: Conversation
) -> bool:
    """Return False if the watchlist alone shows that the moment calls for nothing."""
    if moment.texts or moment.code or watchlist.needs_filling or watchlist.new_repositories:
        return True
    if event.before_tool and not all(map(conversation.was_held, watchlist.holds())):
        return True
    if not event.takes_context:
        return False
    if conversation.breaches_to_tell(watchlist, _earlier_call(event, moment)):
        return True
    not_given = []
    for match in watchlist.matches():
        if not conversation.has_wording(match.id, match.wording):
            not_given.append(match)
    if not not_given:
        return False
    evidence = conversation.load_evidence()
    evidence.add_matches(not_given, writing=False)
    return evidence.changed or any(evidence.match_is_enough(match) for match in not_given)


def _tool_call(event: HookEvent) -> str:
    """Identify a call that has not run yet, so that only one hook holds or changes it."""
    call_id = event["tool_use_id"] or event["timestamp"]
    if not (event.before_tool and call_id):
        return ""
    return f"{call_id} {event.fields.get('tool_input')}"


def _call_name(event: HookEvent) -> str:
    """Return a name for a tool call that is the same before and after it runs."""
    return event["tool_use_id"] or str(event.fields.get("tool_input"))


def _earlier_call(event: HookEvent, moment: Moment) -> str:
    """Return the name under which an earlier event may have dealt with this same call."""
    if not event.before_tool:
        return _call_name(event)
    return str(moment.edits) if _is_before_edit(event, moment) else ""


def _limits(event: HookEvent) -> Limits:
    flags = event.flags
    return {
        "budget": int(flags["--budget"]) if "--budget" in flags else None,
        "context_used": int(flags.get("--context-used", 0)),
        "format": flags.get("--format"),
        "max_bytes": MAX_BYTES,
    }
