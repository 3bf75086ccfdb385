"""Configures MkDocs, gives it the sources and runs it."""

import html
import io
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.progress import Notify
from memtool.site import words
from memtool.site.pages import NAVIGATION, Page
from memtool.store import trust

Config = dict[str, Any]
SOURCES = "docs"
SEARCH_INDEX = "search/search_index.js"

_ASSETS = Path(__file__).with_name("assets")


def configure(repo: Repo, language: str, footer: str) -> Config:
    """The store's mkdocs.yml over the template's, and the settings that the pages depend on."""
    trust.require(repo, layout.SITE_CONFIG)
    template = _load(files.packaged("template-repo") / layout.SITE_CONFIG)
    own = _load(repo.root / layout.SITE_CONFIG)
    own.pop("repo_url", None)  # with it, every page asks the forge for its star count
    _ = words.translator(language)
    config = template | {k: v for k, v in own.items() if v is not None}
    try:
        given = config["theme"]
        theme: Any = {"name": given} if isinstance(given, str) else given
        if theme.get("name", "material") == "material":
            theme = template["theme"] | theme
        theme = {"font": False, "highlightjs": False, "language": language, **theme}
        for option in theme["palette"] if isinstance(theme.get("palette"), list) else ():
            if toggle := option.get("toggle"):
                toggle["name"] = _(toggle["name"])
        return config | {
            "site_name": _(config["site_name"]),
            "copyright": config.get("copyright") or html.escape(footer),
            "theme": theme,
            "plugins": _without_search(config["plugins"]),
            "nav": [{_(title): f"{name}.md"} for title, name in NAVIGATION.items()],
            "not_in_nav": "*",
            "docs_dir": SOURCES,
            "site_dir": "site",
            "use_directory_urls": False,
            "extra_css": ["assets/memtool.css", *_listed(config.get("extra_css"))],
            "extra_javascript": ["assets/memtool.js", *_listed(config.get("extra_javascript"))],
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise _refusal(f"a setting has the wrong shape ({error})") from None


def sources(
    repo: Repo, config: Config, pages: Iterable[Page], search_index: str
) -> Iterator[tuple[str, bytes]]:
    """The files of the docs folder. A page is one block of clean HTML under a header."""
    for page in pages:
        # Themes print the title as it is, and YAML refuses control characters.
        title = html.escape("".join(c for c in page.title if c.isprintable()))
        header = f"title: {json.dumps(title, ensure_ascii=False)}\nhide: [navigation, toc]"
        yield f"{page.name}.md", f"---\n{header}\n---\n{page.html}\n".encode(errors="replace")
    yield SEARCH_INDEX, search_index.encode(errors="replace")
    for asset in _ASSETS.iterdir():
        yield f"assets/{asset.name}", asset.read_bytes()
    named = [*config["extra_css"], *config["extra_javascript"]]
    named += [config["theme"].get(key) for key in ("logo", "favicon")]
    paths = [path for path in named if isinstance(path, str) and _is_inside(path)]
    for path, data in zip(paths, repo.contents(f"HEAD:{path}" for path in paths), strict=True):
        if data is not None:
            yield path, data


def export(config: Config, docs: Iterable[tuple[str, bytes]], folder: Path) -> None:
    """Write a project that MkDocs, or a successor, builds without memtool."""
    for path, data in docs:
        (folder / SOURCES / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / SOURCES / path).write_bytes(data)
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

    empty = folder.with_name(SOURCES)
    empty.mkdir()
    with _reporting(notify):
        loaded = load_config(
            io.StringIO(),
            config_file_path=str(repo.root / layout.SITE_CONFIG),
            **config | {"docs_dir": str(empty), "site_dir": str(folder)},
        )
        loaded.plugins["memtool"] = Sources(docs)
        loaded.plugins.on_startup(command="build", dirty=False)
        try:
            run(loaded)
        finally:
            loaded.plugins.on_shutdown()


def _load(path: Path) -> Config:
    from mkdocs.exceptions import ConfigurationError
    from mkdocs.utils.yaml import yaml_load

    source = io.StringIO(files.decode(files.read(path) or b"", layout.SITE_CONFIG))
    source.name = str(path)  # INHERIT is relative to it
    try:
        config = yaml_load(source)
    except ConfigurationError as error:
        mark = getattr(error.__context__, "problem_mark", None)
        cause = getattr(error.__context__, "problem", None) or error.message
        raise _refusal(cause, mark.line + 1 if mark else 0) from None
    except TypeError:
        config = None
    if not isinstance(config, dict):
        raise _refusal("expected `key: value` lines", 1)
    return config


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else list(value or ())


def _without_search(plugins: Any) -> list[Any]:
    """The plugins, less the theme's search, which finds no Chinese and fetches from the web."""
    listed = [{k: v} for k, v in plugins.items()] if isinstance(plugins, dict) else _listed(plugins)
    names = (plugin if isinstance(plugin, str) else "".join(plugin) for plugin in listed)
    return [p for p, name in zip(listed, names, strict=True) if name not in ("search", "offline")]


def _is_inside(path: str) -> bool:
    """Whether this names a file of the store, and not a memory or a place outside."""
    parts = PurePosixPath(path).parts
    plain = path.isprintable() and not {":", "\\"} & set(path)
    return plain and bool(parts) and parts[0] not in ("/", "memories") and ".." not in parts


def _refusal(cause: str, line: int = 0) -> MemtoolError:
    fix = "correct the file, or delete it to use the defaults"
    return MemtoolError(cause, fix, layout.SITE_CONFIG, line)


@contextmanager
def _reporting(notify: Notify) -> Iterator[None]:
    """Report a failure with the cause that MkDocs logged, as its exception does not name it."""
    from jinja2 import TemplateError
    from mkdocs.exceptions import MkDocsException

    errors: list[str] = []

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            (errors.append if record.levelno >= logging.ERROR else notify)(record.getMessage())

    logger, handler = logging.getLogger("mkdocs"), Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    except (MkDocsException, TemplateError) as error:
        raise _refusal("\n".join(errors) or str(error)) from None
    finally:
        logger.removeHandler(handler)
