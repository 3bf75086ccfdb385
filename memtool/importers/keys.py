"""How a note and its file are recognised on a later run."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from memtool import secrets
from memtool.importers.holdings import MARK, Earlier, Key
from memtool.importers.source import Note
from memtool.importers.survey import DOCUMENTS, Survey


def wording(text: str, paths: Sequence[str] = ()) -> str:
    return "\n".join([" ".join(text.split()), *paths])


class Keys:
    """Each project and user has keys of their own, which stay when a memory is moved.

    `checkout` is the project's, if it is known.
    """

    def __init__(
        self, survey: Survey, checkout: Path | None, project: str | None, user: str | None
    ) -> None:
        self.survey, self._checkout = survey, checkout
        self._scope = [project, (user or "").casefold()]

    def of(self, note: Note) -> Key:
        origin = self.origin(note.source.file, whole_file=not note.line)
        return Key(origin, self.content(note.title, note.text, note.paths), note.status)

    def origin(self, file: Path, *, whole_file: bool) -> str:
        return self._hash(self.survey.origin(file), not whole_file)[:MARK]

    def content(self, title: str, text: str, paths: Sequence[str]) -> str:
        return self._hash(title, wording(text, paths))[:16]

    def words(self, text: str) -> str:
        return self._hash(wording(text))

    def source(self, note: Note) -> str:
        file, is_rules = note.source.file, note.source.is_rules
        return secrets.mask(self.survey.address(file, is_rules=is_rules, checkout=self._checkout))

    def is_unedited(self, earlier: Earlier) -> bool:
        """Whether the memory still says what the import wrote."""
        memory = earlier.memory
        return self.content(memory.title, memory.text, memory.paths) == earlier.key.content

    def has_lost_file(self, earlier: Earlier, *, whole_file: bool) -> bool:
        """Whether its file was among the imported ones, and is gone."""
        return any(
            self.origin(file, whole_file=whole_file) == earlier.key.origin
            and not os.path.lexists(file)
            for file in self.survey.places(earlier.memory.source or "")
        )

    def has_moved(self, earlier: Earlier, note: Note) -> bool:
        """Whether a note is in its new place, and is no copy of a file that is still there."""
        source = earlier.memory.source or ""
        others = set(self.survey.places(source))
        if not self.survey.checkout.is_repository:  # a moved folder may keep its name
            others.discard(note.source.file)
        named_by_import = source.lower().endswith((*DOCUMENTS, ".txt", "rules"))
        return named_by_import and not any(map(os.path.lexists, others))

    def _hash(self, *parts: object) -> str:
        return hashlib.sha256(json.dumps([*self._scope, *parts]).encode()).hexdigest()
