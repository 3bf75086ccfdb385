"""What a site may show. Everything after this module sees nothing of the rest."""

import re
from collections.abc import Sequence

from memtool.format import document, refs
from memtool.format.memory import Memory
from memtool.site import links

_MENTIONS = (
    links.WIKILINK,
    re.compile(r"\[[^\[\]\n]*\]\(<?(?P<target>[^():<>\n]+\.md)(?:[#> ][^()\n]*)?\)", re.I),
    re.compile(r"\b(?P<target>[0-9a-f]{8})(?:-[0-9a-f-]{27})?\b", re.I | re.ASCII),
    re.compile(r"(?<![\w.%-])(?P<target>[\w.%-]{1,300}\.md)\b", re.I),
)


def publishable(everything: Sequence[Memory], user: str | None, stand_in: str) -> list[Memory]:
    """The reviewed memories that everyone, or `user`, may read, with no trace of the others.

    A mention of one of the others becomes `stand_in`. A reason may describe either side of a
    replacement, so it goes when a memory's predecessor or successor is not shown.
    """
    shown: dict[str, Memory] = {}
    hidden = []
    for memory in everything:
        if memory.status != "candidate" and memory.visible_to(user, session=None):
            shown.setdefault(memory.id, memory)
        else:
            hidden.append(memory)
    linked = refs.Links(everything)

    def neighbours(memory: Memory) -> set[str]:
        written = (*memory.supersedes, *memory.superseded_by)
        return {linked.resolve(link, memory) or link for link in written}

    beside_hidden = {other for memory in hidden for other in neighbours(memory)}
    memories = [
        memory._replace(reason=None)
        if memory.id in beside_hidden or not shown.keys() >= neighbours(memory)
        else memory
        for memory in shown.values()
    ]
    if not hidden:
        return memories
    directories = links.Directory(hidden), links.Directory(memories)
    return [_redacted(memory, *directories, stand_in) for memory in memories]


def _redacted(
    memory: Memory, hidden: links.Directory, shown: links.Directory, stand_in: str
) -> Memory:
    def replace(mention: re.Match[str]) -> str:
        target = mention["target"]
        private = hidden.find(target, memory) and not shown.find(target, memory)
        return stand_in if private else mention[0]

    def clean(text: str) -> str:
        for pattern in _MENTIONS:
            text = pattern.sub(replace, text)
        return text

    text, title = clean(memory.text), clean(memory.title)
    if text != memory.text and memory.title == document.title_of(memory.text):
        title = document.title_of(text)  # the old one may be cut off in the middle of a link
    folder = memory.path.rpartition("/")[0]
    return memory._replace(
        text=text,
        title=title,
        path=memory.path if title == memory.title else f"{folder}/….md",  # named after the title
        reason=memory.reason and clean(memory.reason),
        source=memory.source and clean(memory.source),
        cues=[clean(cue) for cue in memory.cues],
    )
