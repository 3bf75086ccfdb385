"""The settings that MkDocs gets: a store's mkdocs.yml, and what the pages depend on."""

import html
import io
from pathlib import Path
from typing import Any

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.site import words
from memtool.site.pages import NAVIGATION
from memtool.store import trust

# Any key of MkDocs, a theme or a plugin.
Config = dict[str, Any]
SOURCES = "docs"

# The theme's own search finds no Chinese, and fetches from the web.
_SEARCH_PLUGINS = ("search", "offline")


def load(repo: Repo, language: str, footer: str) -> Config:
    """Return the store's mkdocs.yml over the template's, with the settings that we must fix."""
    trust.require(repo, layout.SITE_CONFIG)
    template = _read(files.packaged("template-repo") / layout.SITE_CONFIG)
    own = _read(repo.root / layout.SITE_CONFIG)
    own.pop("repo_url", None)  # with it, every page asks the forge for its star count
    config = dict(template)
    for key, value in own.items():
        if value is not None:
            config[key] = value

    _ = words.translator(language)
    try:
        return config | {
            "site_name": _(config["site_name"]),
            "copyright": config.get("copyright") or html.escape(footer),
            "theme": _theme(config["theme"], template["theme"], language),
            "plugins": _without_search(config["plugins"]),
            "nav": [{_(title): f"{name}.md"} for title, name in NAVIGATION.items()],
            "not_in_nav": "*",
            "docs_dir": SOURCES,
            "site_dir": "site",
            "use_directory_urls": False,
            "extra_css": ["assets/memtool.css", *_as_list(config.get("extra_css"))],
            "extra_javascript": ["assets/memtool.js", *_as_list(config.get("extra_javascript"))],
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise refusal(f"a setting has the wrong shape ({error})") from None


def refusal(cause: str, line: int = 0) -> MemtoolError:
    """Return the error for something that is wrong in the store's mkdocs.yml."""
    fix = "correct the file, or delete it to use the defaults"
    return MemtoolError(cause, fix, layout.SITE_CONFIG, line)


def _read(path: Path) -> Config:
    """Parse a mkdocs.yml as MkDocs does. A missing file has no settings."""
    from mkdocs.exceptions import ConfigurationError
    from mkdocs.utils.yaml import yaml_load

    source = io.StringIO(files.decode(files.read(path) or b"", layout.SITE_CONFIG))
    source.name = str(path)  # INHERIT is relative to it
    try:
        config = yaml_load(source)
    except ConfigurationError as error:
        yaml_error = error.__context__  # it has the line, and a shorter message
        cause = getattr(yaml_error, "problem", None) or error.message
        mark = getattr(yaml_error, "problem_mark", None)
        raise refusal(cause, mark.line + 1 if mark else 0) from None
    except TypeError:
        config = None
    if not isinstance(config, dict):
        raise refusal("expected `key: value` lines", 1)
    return config


def _theme(theme: Any, template_theme: Config, language: str) -> Config:
    """Return the theme's settings, given as a name or as a mapping, with our defaults."""
    if isinstance(theme, str):
        theme = {"name": theme}
    if theme.get("name", "material") == "material":
        theme = template_theme | theme
    # Fonts and highlight.js would be fetched from the web.
    settings = {"font": False, "highlightjs": False, "language": language, **theme}

    _ = words.translator(language)
    if isinstance(settings.get("palette"), list):
        for option in settings["palette"]:
            toggle = option.get("toggle")
            if toggle:
                toggle["name"] = _(toggle["name"])
    return settings


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [value]
    return list(value or ())


def _without_search(plugins: Any) -> list[Any]:
    """Return the plugins as a list, without the theme's search."""
    if isinstance(plugins, dict):
        plugins = [{name: options} for name, options in plugins.items()]
    kept = []
    for plugin in _as_list(plugins):
        # A plugin is its name, or a mapping from its name to its options.
        name = plugin if isinstance(plugin, str) else "".join(plugin)
        if name not in _SEARCH_PLUGINS:
            kept.append(plugin)
    return kept
