"""Builds a folder of pages from a store's HEAD."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.history import whole_store
from memtool.index import changelog, disputes
from memtool.index.library import Library
from memtool.site import engine, graph, mkdocs_config, out_folder, privacy, search_index, words
from memtool.site.pages import Pages
from memtool.site.words import Translate
from memtool.store import settings

_SHALLOW = (
    "this clone is shallow, so the site lacks earlier authors, reasons and archived memories; "
    "run `git fetch --unshallow` in the store"
)


class BuiltSite(TypedDict):
    """The result of a build: where the site is, and what it shows."""

    store: str
    path: str
    commit: str
    memories: int


class _Contents(NamedTuple):
    """Everything in a store at one commit, private or not."""

    head: str
    memories: Sequence[Memory]
    disputed: Sequence[disputes.Dispute]


def publish(ctx: Context, store: str, out: Path, *, own: bool, sources: bool) -> BuiltSite:
    """Build the site, or with `sources` the MkDocs project that it is built from."""
    repo = ctx.repo_of(store)
    user = ctx.user if own else None
    options = settings.load(repo)
    # English is the default in both stores, so whichever chose another language has its way.
    language = ctx.settings["language"]
    if language == "en":
        language = options["language"]
    _ = words.translator(language)
    with out_folder.locked(repo):
        contents = ctx.read(lambda library: _contents(library, store))
        if not own:
            _mention_private_memories(ctx, contents.memories)
        footer = _("Built from commit {}", contents.head[:8])
        if user:
            footer += " · " + _("Includes the private memories of {}", user)
        config = mkdocs_config.load(repo, language, footer)

        nodes = _nodes(ctx, repo, contents, user, options["importance_default"], _)
        pages = Pages(nodes, str(config.get("site_url") or "index.html"), _)
        docs = engine.sources(repo, config, pages, search_index.script(nodes, _))
        with out_folder.scratch(repo, out) as scratch:
            if sources:
                engine.export(config, docs, scratch / "site")
            else:
                engine.build(repo, config, dict(docs), scratch / "site", ctx.notify)
            out_folder.fill(out, scratch / "site")
    return BuiltSite(store=store, path=str(out), commit=contents.head, memories=len(nodes))


def _contents(library: Library, store: str) -> _Contents:
    library = library.only(store).whole_store()
    library.warn_about([])
    head = str(library.view(store).snapshot.meta.head)
    return _Contents(head, library.select("path"), disputes.find(library))


def _mention_private_memories(ctx: Context, memories: Sequence[Memory]) -> None:
    """Tell a reader who has private memories how to get them into the site."""
    for memory in memories:
        if memory.user and memory.visible_to(ctx.reader, None):
            ctx.notify(f"your private memories are left out; `--user {ctx.reader}` adds them")
            return


def _nodes(
    ctx: Context,
    repo: Repo,
    contents: _Contents,
    user: str | None,
    default_importance: str,
    _: Translate,
) -> list[graph.Node]:
    """Return a node for each memory that the site may show, with its history and links."""

    def is_visible(memory: Memory) -> bool:
        return memory.visible_to(user, None)

    with changelog.opened(repo, ctx.progress) as log:
        past = whole_store.read(log, contents.memories, default_importance, is_visible)
    shallow = (repo.git_dir / "shallow").exists()
    if shallow:
        ctx.notify(_SHALLOW)
    stand_in = _("(not published)")
    shown, events = privacy.publishable(contents.memories, past, user, stand_in, shallow=shallow)
    return graph.connect(shown, events, past.order, contents.disputed)
