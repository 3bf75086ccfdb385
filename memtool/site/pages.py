"""The pages of a site. They are in one folder, so the same link works on all of them."""

import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from memtool.format import layout
from memtool.format.memory import IMPORTANCES
from memtool.history import whole_store
from memtool.site import chains, fields, links
from memtool.site.graph import Node
from memtool.site.words import Translate
from memtool.text import fold

NAVIGATION = {
    "Home": "index",
    "Timeline": "timeline",
    "Browse": "browse",
    "Archive": "archive",
    "Search": "search",
}
PER_PAGE = 100
RECENT = 10
SOON = 14 * 24 * 3600

_TYPES = {
    "decision": "Decisions",
    "preference": "Preferences",
    "fact": "Facts",
    "summary": "Summaries",
}


class Page(NamedTuple):
    name: str
    title: str
    html: str


class Shelf(NamedTuple):
    """The memories of one project, type or tag."""

    name: str
    title: str
    nodes: Sequence[Node]
    live: Sequence[Node]


@cache
def name_for(kind: str, value: str | None) -> str:
    """A page name that is legal everywhere, and differs for `c`, `C` and `c++`."""
    if value is None:
        return "global"
    slug = layout.slug(value)
    suffix = "" if slug == value else f"--{hashlib.sha256(value.encode()).hexdigest()[:8]}"
    return f"{kind}-{slug}{suffix}"


class Pages:
    def __init__(self, nodes: Sequence[Node], home: str, _: Translate) -> None:
        """`home` is where the page for a wrong address leads."""
        self._nodes, self._home, self._ = nodes, home, _
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        self._templates.globals.update(_=_, name_for=name_for, fold=fold, who=whole_store.who)
        self._templates.tests["web"] = links.WEB.match

    def __iter__(self) -> Iterator[Page]:
        _, nodes = self._, self._nodes
        projects = self._shelves("project", lambda node: [node.memory.project])
        types = self._shelves("type", lambda node: [node.memory.type])
        tags = self._shelves("tag", lambda node: dict.fromkeys(map(fold, node.memory.tags)))
        attention, archive = self._attention(), [node for node in nodes if not node.live]
        yield self._page(
            "index",
            _("Home"),
            "home",
            everything=Shelf("", "", nodes, [node for node in nodes if node.live]),
            projects=projects,
            recent=[node for node in nodes if not node.replaced_by][:RECENT],
            attention=attention,
            topics=_topics,
        )
        yield self._page("browse", _("Browse"), "browse", projects=projects, types=types, tags=tags)
        yield self._page("search", _("Search"), "search")
        yield self._page("404", _("There is no such page."), "missing", home=self._home)
        yield from self._timeline("timeline", _("Timeline"), nodes)
        note = _("These no longer apply. They are kept to show how things changed.")
        yield from self._listing("archive", _("Archive"), [("", n) for n in archive], note=note)
        if attention:
            rows = [(heading, node) for heading, found in attention.items() for node in found]
            yield from self._listing("attention", _("Needs attention"), rows)
        everywhere = next((shelf for shelf in projects if shelf.name == "global"), None)
        for shelf in projects:
            timeline = f"timeline-{shelf.name}"
            yield from self._timeline(timeline, f"{_('Timeline')} · {shelf.title}", shelf.nodes)
            yield from self._shelf(shelf, timeline=timeline, everywhere=everywhere)
        for shelf in (*types, *tags):
            yield from self._shelf(shelf)
        for node in nodes:
            details = {"chain": chains.around(node), "panels": fields.panels(node, _)}
            yield self._page(node.memory.id, node.title, "memory", node=node, **details)

    def _page(self, name: str, title: str, template: str, **values: Any) -> Page:
        html = self._templates.get_template(f"{template}.html").render(title=title, **values)
        return Page(name, title, f'<div class="mt mt-{template}">\n{html}\n</div>')

    def _listing(
        self,
        name: str,
        title: str,
        rows: Sequence[tuple[str, Node | chains.ChainEntry]],
        template: str = "listing",
        **values: Any,
    ) -> Iterator[Page]:
        """The pages that list these rows under their headings, `PER_PAGE` on each."""
        starts = range(0, len(rows) or 1, PER_PAGE)
        names = [name, *(f"{name}.{number}" for number in range(2, len(starts) + 1))]
        for position, start in enumerate(starts):
            groups = defaultdict(list)
            for heading, node in rows[start : start + PER_PAGE]:
                groups[heading].append(node)
            paging = {"groups": groups, "names": names, "position": position}
            yield self._page(names[position], title, template, **paging, **values)

    def _timeline(self, name: str, title: str, nodes: Iterable[Node]) -> Iterator[Page]:
        rows = [(entry.date[:7], entry) for entry in chains.timeline(nodes)]
        return self._listing(name, title, rows, "timeline")

    def _shelf(self, shelf: Shelf, **values: Any) -> Iterator[Page]:
        """The pages of a shelf, ordered by type and then importance, with the archive last."""
        ranked = sorted(shelf.live, key=lambda node: IMPORTANCES.index(node.memory.importance))
        rows = [(_TYPES[type], n) for type in _TYPES for n in ranked if n.memory.type == type]
        rows += [("Archive", node) for node in shelf.nodes if not node.live]
        return self._listing(shelf.name, shelf.title, rows, shelf=shelf, **values)

    def _shelves(self, kind: str, values: Callable[[Node], Iterable[str | None]]) -> list[Shelf]:
        """A shelf for each value that the memories have, the fullest first."""
        grouped = defaultdict(list)
        for node in self._nodes:
            for value in values(node):
                grouped[value].append(node)
        shelves = []
        for value, nodes in grouped.items():
            title = self._(_TYPES[value]) if value and kind == "type" else value or self._("Global")
            title = f"#{title}" if kind == "tag" else title
            shelves.append(Shelf(name_for(kind, value), title, nodes, [n for n in nodes if n.live]))
        return sorted(shelves, key=lambda shelf: (-len(shelf.nodes), shelf.title))

    def _attention(self) -> dict[str, list[Node]]:
        soon, live = time.time() + SOON, [node for node in self._nodes if node.live]
        found = {
            "Disputed": [node for node in live if node.rivals],
            "Expired": [node for node in self._nodes if node.state == "expired"],
            "Expiring soon": [node for node in live if node.ends and node.ends < soon],
            "Links that lead nowhere": [node for node in live if node.dangling],
        }
        return {heading: nodes for heading, nodes in found.items() if nodes}


def _topics(nodes: Iterable[Node], limit: int) -> list[str]:
    """The commonest tags."""
    counts = Counter(fold(tag) for node in nodes for tag in node.memory.tags)
    return [tag for tag, _ in counts.most_common(limit)]
