"""What a site may show. The modules that make the pages never see the rest."""

import re
from collections.abc import Sequence
from functools import cache
from urllib.parse import unquote

from memtool.format import document, refs, rejection
from memtool.format.memory import RETIRED, Memory
from memtool.history.timeline import Event
from memtool.history.whole_store import StoreEvents
from memtool.site import links, markdown
from memtool.text import fold

_ID = re.compile(r"\b(?P<target>[0-9a-f]{8})(?:-[0-9a-f-]{27})?\b", re.I | re.ASCII)
_LINK = re.compile(r"\[[^\[\]\n]*\]\(<?(?P<target>[^():<>\n]+\.md)(?:[#> ][^()\n]*)?\)", re.I)
_FILE = re.compile(r"(?<![\w.%/~-])(?P<target>[\w.%/~-]{1,400}\.md)\b", re.I)


def publishable(
    everything: Sequence[Memory],
    past: StoreEvents,
    user: str | None,
    stand_in: str,
    *,
    shallow: bool,
) -> tuple[list[Memory], dict[str, list[Event]]]:
    """The reviewed memories that `user` may see, and their events, with no trace of the rest.

    A mention of one of the others becomes `stand_in`. A reason is withheld where it may describe
    one: on either side of a replacement, and in the message of a commit that changed it.
    """
    shown: dict[str, Memory] = {}
    hidden = []
    for memory in everything:
        events = past.events.get(memory.id, ())
        if memory.visible_to(user, session=None) and _is_reviewed(memory, events, shallow):
            shown.setdefault(memory.id, memory)
        else:
            hidden.append(memory)
    linked = refs.Links(everything)
    replaced = {old for memory in hidden for old in linked.all(memory.supersedes, memory)}
    replacing = {new for memory in hidden for new in linked.all(memory.superseded_by, memory)}
    mixed = past.unseen | {e.commit for m in hidden for e in past.events.get(m.id, ())}
    redactor = _Redactor(hidden, list(shown.values()), stand_in)

    def is_beside_hidden(version: Memory) -> bool:
        written = (*version.supersedes, *version.superseded_by)
        return (
            version.id in replacing
            or (version.id in replaced and not version.active and not version.superseded_by)
            or any(linked.resolve(link, version) not in shown for link in written)
        )

    def told(event: Event) -> Event:
        """Of an earlier version, the pages use only its links, status, date and reason."""
        version, reason = event.memory, event.reason
        if reason != version.reason and event.commit in mixed:
            reason = None
        written = version.reason
        if (reason or written) and is_beside_hidden(version):
            reason = written = None
        reason, written = (text and redactor.text(text, version) for text in (reason, written))
        if (reason, written) == (event.reason, version.reason):
            return event
        return event._replace(reason=reason, memory=version._replace(reason=written))

    memories = [redactor.memory(memory._replace(reason=None)) for memory in shown.values()]
    return memories, {i: [told(event) for event in past.events.get(i, ())] for i in shown}


def _is_reviewed(memory: Memory, events: Sequence[Event], shallow: bool) -> bool:
    """A candidate that was archived without the mark of rejection is known by its history."""
    if rejection.is_marked(memory):
        return False
    statuses = [*(event.memory.status for event in events), memory.status]
    if in_force := [status for status in statuses if status not in RETIRED]:
        return in_force[-1] != "candidate"
    return not (shallow and statuses[0] == "archived")


class _Redactor:
    """Replaces the mentions of hidden memories, and leaves text that only resembles one."""

    def __init__(self, hidden: Sequence[Memory], shown: Sequence[Memory], stand_in: str) -> None:
        self._any_hidden, self._stand_in = bool(hidden), stand_in
        self._hidden = links.Directory(hidden)
        self._shown = links.Directory(shown if hidden else ())

    def memory(self, memory: Memory) -> Memory:
        if not self._any_hidden:
            return memory
        text, title = self.text(memory.text, memory), self.text(memory.title, memory)
        if text != memory.text and memory.title == document.title_of(memory.text):
            title = document.title_of(text)  # the old one may be cut off in the middle of a link
        folder = memory.path.rpartition("/")[0]
        return memory._replace(
            text=text,
            title=title,
            path=memory.path if title == memory.title else f"{folder}/….md",  # made from the title
            source=memory.source and self.text(memory.source, memory),
            cues=[self.text(cue, memory) for cue in memory.cues],
            commands=[self.text(command, memory) for command in memory.commands],
            paths=[self.text(path, memory) for path in memory.paths],
        )

    def text(self, text: str, origin: Memory) -> str:
        for pattern in (links.WIKILINK, _LINK, _FILE, _ID) if self._any_hidden else ():
            text = self._replace(pattern, text, origin)
        return text

    def _replace(self, pattern: re.Pattern[str], text: str, origin: Memory) -> str:
        code = cache(lambda: markdown.code_ranges(text))

        def replace(mention: re.Match[str]) -> str:
            target = mention["target"]
            memory = self._hidden.find(target, origin)
            if not memory or self._shown.find(target, origin):
                return mention[0]
            in_code = any(mention.start() in span for span in code())
            return self._stand_in if _is_meant(mention, memory, in_code) else mention[0]

        return pattern.sub(replace, text)


def _is_meant(mention: re.Match[str], memory: Memory, in_code: bool) -> bool:
    """Whether text that could name this memory does. Any repository may have a notes.md."""
    if mention.re is _ID:
        return memory.id.startswith(mention[0].lower())
    *folders, name = (p for p in unquote(mention["target"]).split("/") if p not in (".", ".."))
    if folders and folders[-1] in ("active", "archived"):
        ours = memory.path.split("/")[:-2]
        if all(a == b for a, b in zip(reversed(folders[:-1]), reversed(ours), strict=False)):
            return True  # its path in the store, or the end of that path
    if in_code:
        return False
    several_words = "-" in memory.name or (not memory.name.isascii() and len(memory.name) > 3)
    elsewhere = bool(set(folders) - {memory.project or "global"})
    if mention.re is _FILE:
        return several_words and not elsewhere and fold(name) == fold(f"{memory.name}.md")
    return several_words or not elsewhere
