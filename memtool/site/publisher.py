"""From a store's HEAD to a folder of pages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memtool.retrieval import disputes
from memtool.retrieval.library import Library
from memtool.retrieval.results import Notify
from memtool.site import engine, folder, graph, privacy, provenance, words
from memtool.site.pages import Pages
from memtool.store import settings
from memtool.store.git import Repo
from memtool.store.memory import Memory


class Contents(NamedTuple):
    """Everything in a store at one commit, private or not."""

    head: str
    memories: Sequence[Memory]
    forks: Sequence[disputes.Fork]


def contents(library: Library, store: str) -> Contents:
    library = library.only(store).everything().within(any_user=True, any_session=True)
    library.warn_about([])
    head = str(library.view(store).snapshot.meta.head)
    return Contents(head, library.select("ORDER BY path"), disputes.forks(library))


def publish(
    repo: Repo,
    read: Callable[[], Contents],
    out: Path,
    user: str | None,
    notify: Notify,
    *,
    sources: bool = False,
) -> dict[str, Any]:
    """Build the site, or with `sources` the MkDocs project that it is built from."""
    language = settings.load(repo)["language"]
    _ = words.translator(language)
    with folder.locked(repo):
        head, everything, forks = read()
        footer = [_("Built from commit {}", head[:8])]
        footer += [_("Includes the private memories of {}", user)] if user else []
        config = engine.configure(repo, language, " · ".join(footer))
        nodes = graph.connect(privacy.publishable(everything, user, _("(not published)")), forks)
        pages = Pages(nodes, provenance.changes(repo, head), _)
        docs = engine.sources(repo, config, pages, pages.search_index())
        with folder.scratch(repo, out) as scratch:
            if sources:
                engine.export(config, docs, scratch / "site")
            else:
                engine.build(repo, config, dict(docs), scratch / "site", notify)
            folder.fill(out, scratch / "site")
    return {"path": str(out), "commit": head, "memories": len(nodes)}
