"""The pages of a site. They are in one folder, so the same link works on all of them."""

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
from memtool.text import fold, short_hash

NAVIGATION = {
    "Home": "index",
    "Timeline": "timeline",
    "Browse": "browse",
    "Archive": "archive",
    "Search": "search",
}
PER_PAGE = 100
RECENT = 10
SOON = 14 * 24 * 3600  # seconds within which an expiry needs attention

_TYPES = {
    "decision": "Decisions",
    "preference": "Preferences",
    "fact": "Facts",
    "summary": "Summaries",
}


class Page(NamedTuple):
    """One page, without the theme around it. Its file is `NAME.html`."""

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
    """Return a page name that is legal everywhere, and differs for `c`, `C` and `c++`."""
    if value is None:
        return "global"
    slug = layout.slug(value)
    if slug == value:
        return f"{kind}-{slug}"
    return f"{kind}-{slug}--{short_hash(value, 8)}"


class Pages:
    """Iterating renders every page. `home` is where the page for a wrong address leads."""

    def __init__(self, nodes: Sequence[Node], home: str, _: Translate) -> None:
        self._nodes = nodes
        self._home = home
        self._translate = _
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
        _ = self._translate
        projects = self._shelves("project", lambda node: [node.memory.project])
        types = self._shelves("type", lambda node: [node.memory.type])
        tags = self._shelves("tag", lambda node: dict.fromkeys(map(fold, node.memory.tags)))
        attention = self._needing_attention()

        yield self._home_page(projects, attention)
        yield self._page("browse", _("Browse"), "browse", projects=projects, types=types, tags=tags)
        yield self._page("search", _("Search"), "search")
        yield self._page("404", _("There is no such page."), "missing", home=self._home)
        yield from self._timeline_pages("timeline", _("Timeline"), self._nodes)
        yield from self._archive_pages()
        if attention:
            yield from self._attention_pages(attention)
        yield from self._project_pages(projects)
        for shelf in types + tags:
            yield from self._shelf_pages(shelf)
        for node in self._nodes:
            yield self._memory_page(node)

    def _home_page(self, projects: Sequence[Shelf], attention: dict[str, list[Node]]) -> Page:
        not_replaced = [node for node in self._nodes if not node.replaced_by]
        return self._page(
            "index",
            self._translate("Home"),
            "home",
            everything=_shelf("", "", self._nodes),
            projects=projects,
            recent=not_replaced[:RECENT],
            attention=attention,
            topics=_commonest_tags,
        )

    def _memory_page(self, node: Node) -> Page:
        chain = chains.around(node)
        panels = fields.panels(node, self._translate)
        return self._page(
            node.memory.id, node.title, "memory", node=node, chain=chain, panels=panels
        )

    def _archive_pages(self) -> Iterator[Page]:
        _ = self._translate
        rows = [("", node) for node in self._nodes if not node.live]
        note = _("These no longer apply. They are kept to show how things changed.")
        return self._listing("archive", _("Archive"), rows, note=note)

    def _attention_pages(self, attention: dict[str, list[Node]]) -> Iterator[Page]:
        rows = []
        for heading, nodes in attention.items():
            rows += [(heading, node) for node in nodes]
        return self._listing("attention", self._translate("Needs attention"), rows)

    def _project_pages(self, projects: Sequence[Shelf]) -> Iterator[Page]:
        """Yield each project's timeline and listing. A listing links to the global memories."""
        everywhere = next((shelf for shelf in projects if shelf.name == "global"), None)
        for shelf in projects:
            timeline = f"timeline-{shelf.name}"
            title = f"{self._translate('Timeline')} · {shelf.title}"
            yield from self._timeline_pages(timeline, title, shelf.nodes)
            yield from self._shelf_pages(shelf, timeline=timeline, everywhere=everywhere)

    def _timeline_pages(self, name: str, title: str, nodes: Iterable[Node]) -> Iterator[Page]:
        rows_by_month = [(entry.date[:7], entry) for entry in chains.timeline(nodes)]
        return self._listing(name, title, rows_by_month, "timeline")

    def _shelf_pages(self, shelf: Shelf, **values: Any) -> Iterator[Page]:
        """Return a shelf's pages, ordered by type and then importance, with the archive last."""
        ranked = sorted(shelf.live, key=lambda node: IMPORTANCES.index(node.memory.importance))
        rows = []
        for memory_type, heading in _TYPES.items():
            rows += [(heading, node) for node in ranked if node.memory.type == memory_type]
        rows += [("Archive", node) for node in shelf.nodes if not node.live]
        return self._listing(shelf.name, shelf.title, rows, shelf=shelf, **values)

    def _listing(
        self,
        name: str,
        title: str,
        rows: Sequence[tuple[str, Node | chains.ChainEntry]],
        template: str = "listing",
        **values: Any,
    ) -> Iterator[Page]:
        """Yield the pages that list these rows under their headings, `PER_PAGE` on each."""
        names = [name]  # there is a first page even with no rows
        while len(names) * PER_PAGE < len(rows):
            names.append(f"{name}.{len(names) + 1}")
        for position, page_name in enumerate(names):
            start = position * PER_PAGE
            groups = defaultdict(list)
            for heading, item in rows[start : start + PER_PAGE]:
                groups[heading].append(item)
            yield self._page(
                page_name, title, template, groups=groups, names=names, position=position, **values
            )

    def _page(self, name: str, title: str, template: str, **values: Any) -> Page:
        html = self._templates.get_template(f"{template}.html").render(title=title, **values)
        return Page(name, title, f'<div class="mt mt-{template}">\n{html}\n</div>')

    def _shelves(self, kind: str, values: Callable[[Node], Iterable[str | None]]) -> list[Shelf]:
        """Return a shelf for each value that the memories have, the fullest first."""
        grouped = defaultdict(list)
        for node in self._nodes:
            for value in values(node):
                grouped[value].append(node)
        shelves = []
        for value, nodes in grouped.items():
            shelves.append(_shelf(name_for(kind, value), self._shelf_title(kind, value), nodes))
        return sorted(shelves, key=lambda shelf: (-len(shelf.nodes), shelf.title))

    def _shelf_title(self, kind: str, value: str | None) -> str:
        if not value:
            return self._translate("Global")
        if kind == "type":
            return self._translate(_TYPES[value])
        if kind == "tag":
            return f"#{value}"
        return value

    def _needing_attention(self) -> dict[str, list[Node]]:
        """Return the memories that need attention, under the headings that have any."""
        soon = time.time() + SOON
        live = [node for node in self._nodes if node.live]
        found = {
            "Disputed": [node for node in live if node.rivals],
            "Expired": [node for node in self._nodes if node.state == "expired"],
            "Expiring soon": [node for node in live if node.ends and node.ends < soon],
            "Links that lead nowhere": [node for node in live if node.dangling],
        }
        return {heading: nodes for heading, nodes in found.items() if nodes}


def _shelf(name: str, title: str, nodes: Sequence[Node]) -> Shelf:
    return Shelf(name, title, nodes, live=[node for node in nodes if node.live])


def _commonest_tags(nodes: Iterable[Node], limit: int) -> list[str]:
    counts: Counter[str] = Counter()
    for node in nodes:
        counts.update(map(fold, node.memory.tags))
    return [tag for tag, _ in counts.most_common(limit)]
