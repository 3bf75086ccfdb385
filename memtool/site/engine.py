"""Gives MkDocs the sources of a site, and runs it."""

import html
import io
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import yaml

from memtool.format import layout
from memtool.git.repo import Repo
from memtool.progress import Notify
from memtool.site.mkdocs_config import SOURCES, Config, refusal
from memtool.site.pages import Page

SEARCH_INDEX = "search/search_index.js"

_ASSETS = Path(__file__).with_name("assets")


def sources(
    repo: Repo, config: Config, pages: Iterable[Page], search_index: str
) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each file of the docs folder."""
    for page in pages:
        yield f"{page.name}.md", _page_source(page)
    yield SEARCH_INDEX, search_index.encode(errors="replace")
    for asset in _ASSETS.iterdir():
        yield f"assets/{asset.name}", asset.read_bytes()

    # The store's own styles, scripts and images, as they are committed.
    theme = config["theme"]
    named = [*config["extra_css"], *config["extra_javascript"]]
    named += [theme.get("logo"), theme.get("favicon")]
    paths = [path for path in named if isinstance(path, str) and _may_be_copied(path)]
    contents = repo.contents(f"HEAD:{path}" for path in paths)
    for path, data in zip(paths, contents, strict=True):
        if data is not None:
            yield path, data


def _page_source(page: Page) -> bytes:
    """Return a page as a Markdown file: a header, and one block of clean HTML."""
    # Themes print the title as it is, and YAML refuses control characters.
    printable = "".join(character for character in page.title if character.isprintable())
    title = json.dumps(html.escape(printable), ensure_ascii=False)
    source = f"---\ntitle: {title}\nhide: [navigation, toc]\n---\n{page.html}\n"
    return source.encode(errors="replace")


def export(config: Config, docs: Iterable[tuple[str, bytes]], folder: Path) -> None:
    """Write a project that MkDocs, or a successor, builds without memtool."""
    for path, data in docs:
        file = folder / SOURCES / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    text = yaml.dump(config, allow_unicode=True, sort_keys=False)
    (folder / layout.SITE_CONFIG).write_text(text, encoding="utf-8")


def build(
    repo: Repo, config: Config, docs: Mapping[str, bytes], folder: Path, notify: Notify
) -> None:
    """Have MkDocs build the site in `folder`, taking the sources from memory."""
    os.environ.setdefault("NO_MKDOCS_2_WARNING", "1")
    from mkdocs.commands.build import build as run
    from mkdocs.config import load_config

    from memtool.site.plugin import Sources

    empty = folder.with_name(SOURCES)  # MkDocs insists on a docs folder
    empty.mkdir()
    config = config | {"docs_dir": str(empty), "site_dir": str(folder)}
    with _reporting(notify):
        loaded = load_config(
            io.StringIO(),
            config_file_path=str(repo.root / layout.SITE_CONFIG),
            **config,
        )
        loaded.plugins["memtool"] = Sources(docs)
        loaded.plugins.on_startup(command="build", dirty=False)
        try:
            run(loaded)
        finally:
            loaded.plugins.on_shutdown()


def _may_be_copied(path: str) -> bool:
    """Return whether a path names a file of the store, and not a memory or a place outside."""
    if not path.isprintable() or ":" in path or "\\" in path:
        return False
    parts = PurePosixPath(path).parts
    if not parts or ".." in parts:
        return False
    return parts[0] not in ("/", "memories")


@contextmanager
def _reporting(notify: Notify) -> Iterator[None]:
    """Report a failure with the cause that MkDocs logged, as its exception does not name it."""
    from jinja2 import TemplateError
    from mkdocs.exceptions import MkDocsException

    errors: list[str] = []

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.levelno >= logging.ERROR:
                errors.append(record.getMessage())
            else:
                notify(record.getMessage())

    logger = logging.getLogger("mkdocs")
    handler = Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    except (MkDocsException, TemplateError) as error:
        raise refusal("\n".join(errors) or str(error)) from None
    finally:
        logger.removeHandler(handler)
