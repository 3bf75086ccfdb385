"""Hands MkDocs the sources from memory. It only saves time: the pages are the same without it."""

from collections.abc import Mapping

from mkdocs.config.base import LegacyConfig
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page


class _Rendered(Page):
    """A page that is HTML already, and so skips the Markdown parser."""

    def render(self, config: MkDocsConfig, files: Files) -> None:
        self.content = self.markdown


class Sources(BasePlugin[LegacyConfig]):  # type: ignore[no-untyped-call]
    def __init__(self, docs: Mapping[str, bytes]) -> None:
        self._docs = docs

    @event_priority(100)
    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        for path, data in self._docs.items():
            replaced = files.get_file_from_path(path)
            if replaced:
                files.remove(replaced)
            file = File.generated(config, path, content=data, inclusion=InclusionLevel.NOT_IN_NAV)
            files.append(file)
            if file.is_documentation_page():
                _Rendered(None, file, config)  # a page attaches itself to its file
        return files
