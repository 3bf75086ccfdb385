"""Remove the links that other files have to forgotten memories."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from memtool.errors import MemtoolError
from memtool.format import document, refs
from memtool.format.refs import UUID
from memtool.format.unchecked import BLANK, LINK, RawFile

_REPLACEMENT_FIELDS = ("supersedes", "superseded_by")  # the links that a `reason` is about
_LINK_FIELDS = (*_REPLACEMENT_FIELDS, "conflicts_with")


class Unlinker:
    """Removes links to forgotten memories. A link that may mean a surviving one is left alone.

    `erased` are the committed versions that go, and `uncommitted` the other files that do.
    `survivors` are the memories that stay in HEAD. `shared_ids` belong both to a forgotten memory
    and to another.
    """

    def __init__(
        self,
        erased: Collection[RawFile],
        uncommitted: Collection[RawFile],
        survivors: Collection[RawFile],
        shared_ids: Collection[str],
    ) -> None:
        self._forgotten = [*erased, *uncommitted]
        self._survivors = survivors
        self._dead_ids = {version.id for version in self._forgotten}.difference(shared_ids)
        self._dead_labels = _labels(erased)
        if self._dead_labels:  # or else the survivors' titles need not be parsed
            self._dead_labels -= _labels(survivors)

    def file(self, file: RawFile) -> bytes:
        """Return a file's content without the dead links, and without their `reason`."""
        changes: dict[str, object] = {}
        for field in _LINK_FIELDS:
            links = file.links(field)
            kept = [link for link in links if not self._is_dead(link, file)]
            if kept == links:
                continue
            changes[field] = kept or None
            if field in _REPLACEMENT_FIELDS:
                changes["reason"] = None

        data = file.data
        if changes:
            with suppress(MemtoolError):  # a broken header cannot be edited
                data = document.amend(file.path, data, changes)
        return self.text(data)

    def text(self, data: bytes) -> bytes:
        """Return the text with a placeholder for each dead wiki link or Markdown link."""
        if not self._dead_labels:
            return data
        return LINK.sub(self._replacement, data)

    def _replacement(self, link: re.Match[bytes]) -> bytes:
        wiki_target, markdown_target = link.groups()
        target = unquote(wiki_target or markdown_target).strip().casefold().removesuffix(".md")
        if "://" in target:
            return link[0]
        name = target.rpartition("/")[2]
        if target in self._dead_labels or name in self._dead_labels:
            return BLANK.encode()
        return link[0]

    def _is_dead(self, link: str, origin: RawFile) -> bool:
        ids = re.findall(UUID, link.lower())
        if not ids:
            ids = self._resolver.all([link], origin.target)
        return not self._dead_ids.isdisjoint(ids)

    @cached_property
    def _resolver(self) -> refs.Links:
        return refs.Links([file.target for file in [*self._forgotten, *self._survivors]])


def _labels(files: Iterable[RawFile]) -> set[str]:
    """Return the names and titles by which a link may refer to these files."""
    labels = set()
    for file in files:
        labels.add(file.name.casefold())
        labels.add(file.title.casefold())
    return labels
