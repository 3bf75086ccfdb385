"""Builds a folder of pages from a store's HEAD."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.history import whole_store
from memtool.index import changelog, disputes
from memtool.index.library import Library
from memtool.progress import Notify, Progress
from memtool.site import engine, graph, out_folder, privacy, search_index, words
from memtool.site.pages import Pages
from memtool.store import settings

_SHALLOW = (
    "this clone is shallow, so the site lacks earlier authors, reasons and archived memories; "
    "run `git fetch --unshallow` in the store"
)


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
    progress: Progress,
    *,
    sources: bool = False,
) -> dict[str, Any]:
    """Build the site, or with `sources` the MkDocs project that it is built from."""
    options = settings.load(repo)
    language = options["language"]
    _ = words.translator(language)
    with out_folder.locked(repo):
        head, everything, found_disputes = read()
        footer = [_("Built from commit {}", head[:8])]
        footer += [_("Includes the private memories of {}", user)] if user else []
        config = engine.configure(repo, language, " · ".join(footer))
        with changelog.opened(repo, progress) as log:
            importance = options["importance_default"]
            past = whole_store.read(log, everything, importance, lambda m: m.visible_to(user, None))
        if shallow := (repo.git_dir / "shallow").exists():
            notify(_SHALLOW)
        shown, events = privacy.publishable(
            everything, past, user, _("(not published)"), shallow=shallow
        )
        nodes = graph.connect(shown, events, past.order, found_disputes)
        pages = Pages(nodes, str(config.get("site_url") or "index.html"), _)
        docs = engine.sources(repo, config, pages, search_index.script(nodes, _))
        with out_folder.scratch(repo, out) as scratch:
            if sources:
                engine.export(config, docs, scratch / "site")
            else:
                engine.build(repo, config, dict(docs), scratch / "site", notify)
            out_folder.fill(out, scratch / "site")
    return {"path": str(out), "commit": head, "memories": len(nodes)}
