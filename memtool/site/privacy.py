"""What a site may show. The modules that make the pages never see the rest."""

from collections.abc import Mapping, Sequence

from memtool.format import refs, rejection
from memtool.format.memory import RETIRED, Memory
from memtool.history.timeline import Event
from memtool.history.whole_store import StoreEvents
from memtool.site.redaction import Redactor


def publishable(
    everything: Sequence[Memory],
    past: StoreEvents,
    user: str | None,
    stand_in: str,
    *,
    shallow: bool,
) -> tuple[list[Memory], dict[str, list[Event]]]:
    """Return the reviewed memories that `user` may see, and their events by id.

    They have no trace of the other memories. A mention of one becomes `stand_in`, and a reason is
    withheld where it may describe one.
    """
    shown: dict[str, Memory] = {}
    hidden = []
    for memory in everything:
        its_events = past.events.get(memory.id, ())
        if memory.visible_to(user, session=None) and _is_reviewed(memory, its_events, shallow):
            shown.setdefault(memory.id, memory)
        else:
            hidden.append(memory)

    redactor = Redactor(hidden, list(shown.values()), stand_in)
    reasons = _ReasonFilter(refs.Links(everything), shown, hidden, past, redactor)
    memories = []
    events = {}
    for memory in shown.values():
        # The pages take reasons from the events alone.
        memories.append(redactor.memory(memory._replace(reason=None)))
        events[memory.id] = [reasons.filter(event) for event in past.events.get(memory.id, ())]
    return memories, events


def _is_reviewed(memory: Memory, events: Sequence[Event], shallow: bool) -> bool:
    """Return whether a memory was ever accepted, and is not a candidate, waiting or rejected."""
    if rejection.is_marked(memory):
        return False
    # A candidate that was archived without the mark of rejection is known by its history.
    statuses = [event.memory.status for event in events]
    statuses.append(memory.status)
    for status in reversed(statuses):
        if status not in RETIRED:
            return status != "candidate"
    # It was retired from the start. In a shallow clone, it may have been a candidate before that.
    return not (shallow and statuses[0] == "archived")


class _ReasonFilter:
    """Withholds the reasons that may describe a hidden memory.

    Those are the reasons on either side of a replacement that involves one, and in the message of
    a commit that changed one.
    """

    def __init__(
        self,
        links: refs.Links,
        shown: Mapping[str, Memory],
        hidden: Sequence[Memory],
        past: StoreEvents,
        redactor: Redactor,
    ) -> None:
        self._links = links
        self._shown = shown
        self._redactor = redactor
        self._replaced_by_hidden: set[str] = set()
        self._replacing_hidden: set[str] = set()
        self._commits_with_hidden = set(past.unseen)
        for memory in hidden:
            self._replaced_by_hidden.update(links.all(memory.supersedes, memory))
            self._replacing_hidden.update(links.all(memory.superseded_by, memory))
            for event in past.events.get(memory.id, ()):
                self._commits_with_hidden.add(event.commit)

    def filter(self, event: Event) -> Event:
        """Return an event with only the reasons that may be shown.

        Its version of the memory needs no more cleaning: of that, the pages use only the links,
        the status, the date and the reason.
        """
        version = event.memory
        reason = event.reason
        is_from_commit = reason != version.reason
        if is_from_commit and event.commit in self._commits_with_hidden:
            reason = None
        reason = self._clean(reason, version)
        reason_in_file = self._clean(version.reason, version)
        if reason == event.reason and reason_in_file == version.reason:
            return event
        return event._replace(reason=reason, memory=version._replace(reason=reason_in_file))

    def _clean(self, reason: str | None, version: Memory) -> str | None:
        if not reason:
            return reason
        if self._adjoins_hidden(version):
            return None
        return self._redactor.text(reason, version)

    def _adjoins_hidden(self, version: Memory) -> bool:
        """Return whether this version replaces a hidden memory, or was replaced by one."""
        if version.id in self._replacing_hidden:
            return True
        has_unnamed_successor = not version.active and not version.superseded_by
        if has_unnamed_successor and version.id in self._replaced_by_hidden:
            return True
        for link in (*version.supersedes, *version.superseded_by):
            if self._links.resolve(link, version) not in self._shown:
                return True
        return False
