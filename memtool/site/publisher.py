"""From a store's HEAD to a folder of pages."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.index import disputes
from memtool.index.library import Library
from memtool.progress import Notify
from memtool.site import engine, graph, out_folder, privacy, provenance, words
from memtool.site.pages import Pages
from memtool.store import settings


class Contents(NamedTuple):
    """Everything in a store at one commit, private or not."""

    head: str
    memories: Sequence[Memory]
    disputed: Sequence[disputes.Dispute]


def contents(library: Library, store: str) -> Contents:
    library = library.only(store).whole_store()
    library.warn_about([])
    head = str(library.view(store).snapshot.meta.head)
    return Contents(head, library.select("path"), disputes.find(library))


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
    with out_folder.locked(repo):
        head, everything, found_disputes = read()
        footer = [_("Built from commit {}", head[:8])]
        footer += [_("Includes the private memories of {}", user)] if user else []
        config = engine.configure(repo, language, " · ".join(footer))
        nodes = graph.connect(
            privacy.publishable(everything, user, _("(not published)")), found_disputes
        )
        pages = Pages(nodes, provenance.changes(repo, head), _)
        docs = engine.sources(repo, config, pages, pages.search_index())
        with out_folder.scratch(repo, out) as scratch:
            if sources:
                engine.export(config, docs, scratch / "site")
            else:
                engine.build(repo, config, dict(docs), scratch / "site", notify)
            out_folder.fill(out, scratch / "site")
    return {"path": str(out), "commit": head, "memories": len(nodes)}
