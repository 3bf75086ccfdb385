"""The ids of imported memories, by which an import recognises what the user has erased.

`forget` erases a memory's file, with its `import_key`, and leaves only the id in a tombstone. So
that the next import does not bring the memory back, in any clone, its id has two short hashes in
place of random digits:

    rrrrrrrr-tttt-4ttt-rttt-ssssssssssss

r  Random, which keeps ids unique. With the 4, they also keep the id a valid UUID.
t  A hash of the text, which still matches after the file has moved.
s  For a whole file, the key's `origin`, which still matches after the file is edited. For one of
   a file's several entries, the start of the key's `content`.
"""

import uuid
from collections.abc import Iterable

from memtool.importers import markdown
from memtool.importers.entry import Entry
from memtool.importers.keys import ImportKey, Keys

_LAST_GROUP = 12  # digits
_TEXT_HASH_POSITIONS = (9, 10, 11, 12, 15, 16, 17, 20, 21, 22)


def new_id(entry: Entry, key: ImportKey, keys: Keys) -> str:
    """Return an id for an entry's memory, with the two hashes in it."""
    characters = list(str(uuid.uuid4()))
    for position, digit in zip(_TEXT_HASH_POSITIONS, keys.text_hash(entry.text), strict=False):
        characters[position] = digit
    if entry.is_whole_file:
        characters[-_LAST_GROUP:] = key.origin
    else:
        characters[-_LAST_GROUP:] = key.content[:_LAST_GROUP]
    return "".join(characters)


class ErasedIds:
    """The hashes in the ids of a store's forgotten memories."""

    def __init__(self, forgotten_ids: Iterable[str], keys: Keys) -> None:
        self._keys = keys
        self._hashes: set[str] = set()
        for memory_id in forgotten_ids:
            self._hashes |= _hashes_in(memory_id)

    def matches(self, memory_id: str) -> bool:
        """Return whether a new id shares a hash with that of a forgotten memory."""
        return bool(self._hashes & _hashes_in(memory_id))

    def cut_erased_parts(self, entry: Entry) -> None:
        """Cut from a rule's body each part that was once a memory of its own, and was forgotten."""
        if not self._hashes:
            return
        for text_alone, part in entry.parts.items():
            if not self._was_erased(text_alone, entry.paths):
                continue
            entry.body = _without_lines(entry.body, part)
            title = entry.fields.get("title")
            if title and title.removeprefix(entry.context)[:10] in part:
                entry.fields["title"] = None  # it quotes the erased part

    def _was_erased(self, text: str, paths: list[str]) -> bool:
        content_hash = self._keys.content_hash(None, text, paths)
        if content_hash[:_LAST_GROUP] in self._hashes:
            return True
        return self._keys.text_hash(text)[: len(_TEXT_HASH_POSITIONS)] in self._hashes


def _hashes_in(memory_id: str) -> set[str]:
    text_hash = "".join(memory_id[position] for position in _TEXT_HASH_POSITIONS)
    return {text_hash, memory_id[-_LAST_GROUP:]}


def _without_lines(text: str, part: str) -> str:
    """Return the text without the lines that `part` has, whatever their markers."""
    removed = set(markdown.plain_lines(part))
    kept = [line for line in text.split("\n") if removed.isdisjoint(markdown.plain_lines(line))]
    return "\n".join(kept).strip()
