"""A conversation's state: what it was given, what it has shown, and what its user was told."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inject.checksums import name_for, wording_of
from memtool.inject.evidence import Evidence
from memtool.inject.markers import Markers
from memtool.store import scratch
from memtool.store.triggers import Trigger

if TYPE_CHECKING:  # most tool events decide nothing, and need not load these
    from memtool.inject.block import IndexLine, Injection, Item
    from memtool.inject.breaches import Breach
    from memtool.inject.decision import Decision
    from memtool.inject.watchlist import Hold, Watchlist

# The markers, and what follows each prefix.
_STARTED = "started"
_BRIEFED = "briefed"
_GIVEN = "given."  # ID.WORDING, and .PASSAGE for an excerpt
_CANDIDATE = "candidate."  # ID of a hand-off that was given from the inbox
_PROJECT = "project."  # a project that memories were given from
_CHECKED = "checked."  # the store version at which all that was given still held
_HELD = "held."  # ID.KEY of a guard, and of a call that it has held
_TOLD = "told."  # a topic that the user has heard of
_CALL = "call."  # a tool call that a hook has answered
_VISITED = "visited."  # a repository; the file holds its path

# The files that hold values.
_EVIDENCE = f"evidence{scratch.SUFFIX}"
_INDEX = f"index{scratch.SUFFIX}"
_CURSOR = f"cursor{scratch.SUFFIX}"
_BREACHES = "breaches."  # the tool call that they were found in follows


class IndexState(NamedTuple):
    """How much of the index a conversation has been given."""

    tokens: int
    lines: dict[str, str]  # the checksum of each line's statement, by memory id
    is_opened: bool  # the opening has been given in full


class Conversation:
    """The state of one conversation, or of one of its subagents.

    Without a session nothing is stored. The methods come in four groups: those that read, those
    that record what the client reports, `commit`, and the claims that parallel hooks compete for.
    """

    def __init__(
        self, repo: Repo, session: str | None, user: str | None, agent: str | None = None
    ) -> None:
        self._folder: Path | None = None
        if session:
            self._folder = state.CONVERSATIONS.of(repo) / name_for(session, user, agent)
        self._markers = Markers(self._folder)
        self.is_stored = self._folder is not None
        self.is_new = self.is_stored and not self._markers

    # Reading. None of these changes anything.

    @property
    def given_ids(self) -> set[str]:
        """The ids of the memories that were given, whole or as an excerpt."""
        return {marker.split(".")[1] for marker in self._markers.starting_with(_GIVEN)}

    def has(self, memory: Memory) -> bool:
        """Return whether the memory was given, whole or as an excerpt, as it now reads."""
        return self.has_wording(memory.id, wording_of(memory))

    def has_wording(self, memory_id: str, wording: str) -> bool:
        return bool(self._markers.starting_with(f"{_GIVEN}{memory_id}.{wording}"))

    def has_part(self, memory: Memory, part: str | None) -> bool:
        """Return whether the memory was given whole, or as the excerpt with this passage."""
        if _given_marker(memory, None) in self._markers:
            return True
        return _given_marker(memory, part) in self._markers

    def was_candidate(self, memory_id: str) -> bool:
        return _CANDIDATE + memory_id in self._markers

    def was_given_from(self, project: str) -> bool:
        return _PROJECT + name_for(project) in self._markers

    def was_checked_at(self, store_version: str) -> bool:
        return _CHECKED + store_version in self._markers

    def was_held(self, hold: Hold) -> bool:
        return _held_marker(hold) in self._markers

    def breaches_to_tell(self, watchlist: Watchlist, tool_call: str) -> list[Breach]:
        """Return the moment's breaches, without those that the assistant knows of.

        It knows of those for which the call was held, and of those that it was told at an earlier
        event of this `tool_call`.
        """
        breaches = watchlist.broken()
        if not breaches:
            return []
        held_ids = {hold.match.id for hold in watchlist.holds() if self.was_held(hold)}
        breaches = [breach for breach in breaches if breach.id not in held_ids]
        saved = self._load(_breaches_file(tool_call)) if tool_call else {}
        if not saved:
            return breaches
        if watchlist.moment.has_run:  # only the earlier event could see which lines are new
            breaches = [breach for breach in breaches if breach.key in saved["found"]]
        return [breach for breach in breaches if breach.key not in saved["told"]]

    def was_told(self, topic: str) -> bool:
        return _TOLD + name_for(topic) in self._markers

    def was_answered(self, tool_call: str) -> bool:
        return _CALL + name_for(tool_call) in self._markers

    @property
    def was_started(self) -> bool:
        return _STARTED in self._markers

    @property
    def was_briefed(self) -> bool:
        return _BRIEFED in self._markers

    @property
    def visited(self) -> list[Path]:
        """The repositories below the working folder whose files the conversation has touched."""
        if self._folder is None:
            return []
        roots = []
        for marker in sorted(self._markers.starting_with(_VISITED)):
            root = files.read_json(self._folder / marker, 1)
            if root:
                roots.append(Path(root))
        return roots

    @cached_property
    def index(self) -> IndexState | None:
        """The index so far, or None if it has not begun."""
        return self._load_index()

    @cached_property
    def cursor(self) -> dict[str, Any]:
        """How far the client's transcript has been read."""
        return self._load(_CURSOR)

    def load_evidence(self) -> Evidence:
        """Return a copy of the evidence. Changes to it are kept only through `commit`."""
        return Evidence(self._load(_EVIDENCE))

    # What the client reports. It is true whether or not the hook answers, so it is stored at once.

    def mark_started(self) -> None:
        """Record that the brief is due, so that a later event gives it if this one fails to."""
        self._markers.add(_STARTED)

    def clear_context(self) -> None:
        """Record that the context was compacted or cleared, so all may be given or held again."""
        self._markers.remove(self._markers.starting_with((_GIVEN, _HELD, _BREACHES)))
        self._markers.remove([_STARTED, _BRIEFED, _EVIDENCE, _INDEX])
        self.index = None

    def take_back(self, ids: Iterable[str]) -> None:
        """Record that these memories have left the context, so they may be given again."""
        prefixes = tuple(f"{_GIVEN}{memory_id}." for memory_id in ids)
        self._markers.remove(self._markers.starting_with(prefixes))

    # Committing.

    def commit(self, decision: Decision) -> Injection | None:
        """Record a decision, and return the block to deliver.

        The block leaves out whatever a parallel hook has claimed since the decision was made.
        None means that this hook must not answer at all.
        """
        if decision.tool_call and not self.claim_tool_call(decision.tool_call):
            return None
        self._save_visits(decision.visited)
        if decision.is_for_subagent:  # the conversation itself sees none of the block
            return decision.injection
        if not self.was_checked_at(decision.store_version):
            self._markers.remove(self._markers.starting_with(_CHECKED))
        if decision.holds:
            return self._commit_hold(decision)
        return self._commit_block(decision)

    def commit_cursor(self, cursor: dict[str, Any]) -> None:
        """Record how far the transcript has been read. Events with no decision need this too."""
        if cursor and cursor != self.cursor:
            self._save(_CURSOR, cursor)
            self.cursor = cursor

    def save_breaches(self, tool_call: str, breaches: Sequence[Breach], *, told: bool) -> None:
        """Record the breaches of a call that is about to run, for its later events."""
        keys = [breach.key for breach in breaches]
        self._save(_breaches_file(tool_call), {"found": keys, "told": keys if told else []})

    def _commit_hold(self, decision: Decision) -> Injection | None:
        if not self.claim_holds(decision.holds):
            return None
        # The reason for a hold also repeats memories that were given before.
        for item in decision.injection.items:
            if not self.has(item.memory):
                self.claim_memory(item)
        return decision.injection

    def _commit_block(self, decision: Decision) -> Injection:
        injection = decision.injection
        items = injection.items
        self.take_back(decision.corrected)

        lost_brief = decision.claims_brief and not self.claim_brief()
        if lost_brief:  # the hook that has the brief also opens the index
            in_brief = (Trigger.PINNED, Trigger.STANDING, Trigger.HANDOFF)
            items = [item for item in items if item.trigger not in in_brief]

        claimed = []
        for item in items:
            is_first = self.claim_memory(item)
            if is_first or item.trigger == Trigger.FORBID:  # it is repeated at each breach
                claimed.append(item)
        lines = [] if lost_brief else self._commit_index(decision)

        if decision.evidence and decision.evidence.changed:
            self._save(_EVIDENCE, decision.evidence.to_saved())
        if decision.all_corrected:
            self._markers.add(_CHECKED + decision.store_version)

        if len(claimed) == len(injection.items) and len(lines) == len(injection.lines):
            return injection
        rest = decision.room.finish(claimed, [], lines)
        return rest._replace(considered=injection.considered)

    def _commit_index(self, decision: Decision) -> list[IndexLine]:
        """Add the decision's lines to the index, and return those that were not there yet."""
        if not (decision.injection.lines or decision.opens_index or decision.corrected):
            return []
        # It is read again, because a parallel hook may have added lines meanwhile.
        before = self._load_index() or IndexState(0, {}, is_opened=False)
        tokens = before.tokens + decision.rule_tokens
        checksums = dict(before.lines)
        for memory_id in decision.corrected:
            checksums.pop(memory_id, None)

        added = []
        for line in decision.injection.lines:
            if line.memory.id not in checksums:
                checksums[line.memory.id] = name_for(line.statement)
                tokens += line.tokens
                self._save_origin(line.memory)
                added.append(line)

        has_just_opened = decision.opens_index and not decision.opening_continues
        after = IndexState(tokens, checksums, before.is_opened or has_just_opened)
        if after != before or decision.opens_index:
            self._save(_INDEX, after._asdict())
            self.index = after
        return added

    # Claims. Each returns True to only one of the hooks that run at once.

    def claim_brief(self) -> bool:
        return self._markers.claim(_BRIEFED)

    def claim_tool_call(self, tool_call: str) -> bool:
        return self._markers.claim(_CALL + name_for(tool_call))

    def claim_memory(self, item: Item) -> bool:
        memory = item.memory
        if not self.has(memory):
            self.take_back([memory.id])  # any earlier wording of it
        self._save_origin(memory)
        return self._markers.claim(_given_marker(memory, item.part))

    def claim_holds(self, holds: Iterable[Hold]) -> bool:
        """Claim these holds, and return whether any of them may hold the call."""
        may_hold = False
        for hold in holds:
            marker = _held_marker(hold)
            is_first = self._markers.claim(marker)
            # A hold that cannot be stored would block the command every time.
            if is_first and self._markers.is_on_disk(marker):
                may_hold = True
        return may_hold

    def claim_topics(self, topics: Iterable[str]) -> bool:
        """Claim these topics, and return whether any of them is new to the user."""
        any_new = False
        for topic in topics:
            if self._markers.claim(_TOLD + name_for(topic)):
                any_new = True
        return any_new

    # Storage.

    def _save_origin(self, memory: Memory) -> None:
        """Record where a memory came from, so that `corrections` can tell if it has left."""
        if memory.status == "candidate":
            self._markers.add(_CANDIDATE + memory.id)
        elif memory.project:
            self._markers.add(_PROJECT + name_for(memory.project))

    def _save_visits(self, roots: Sequence[Path]) -> None:
        for root in roots:
            marker = _VISITED + name_for(str(root))
            if self._folder and marker not in self._markers:
                files.write_json(self._folder / marker, 1, str(root))

    def _load_index(self) -> IndexState | None:
        saved = self._load(_INDEX)
        return IndexState(**saved) if saved else None

    def _load(self, name: str) -> dict[str, Any]:
        return scratch.read(self._folder / name) if self._folder else {}

    def _save(self, name: str, value: dict[str, Any]) -> None:
        if self._folder:
            scratch.write(self._folder / name, value)


def _held_marker(hold: Hold) -> str:
    return f"{_HELD}{hold.match.id}.{hold.key}"


def _breaches_file(tool_call: str) -> str:
    return f"{_BREACHES}{name_for(tool_call)}{scratch.SUFFIX}"


def _given_marker(memory: Memory, part: str | None) -> str:
    whole = f"{_GIVEN}{memory.id}.{wording_of(memory)}"
    if part is None:
        return whole
    return f"{whole}.{name_for(part)}"
