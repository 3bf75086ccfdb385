"""What a store holds already, read in one go so that an import needs no query for each note."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from memtool.format import layout
from memtool.format.memory import PERSONAL, Memory
from memtool.format.unchecked import RawFile
from memtool.git.repo import Repo
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library

ERASED = "it was erased with `memtool forget`"
MARK = 12  # the digits of a UUID's last group
_WORDS_AT = (9, 10, 11, 12, 15, 16, 17, 20, 21, 22)  # the free digits of its middle groups
_KEY = re.compile(r"([0-9a-f]{12})-([0-9a-f]{16})-([a-z]+)(?:-(pinned|unpinned))?")


class Key(NamedTuple):
    """The header line `import_key: ORIGIN-CONTENT-STATUS-PIN` of an imported memory.

    It has hashes of the file that the memory came from and of what that said, and the status and
    the pin that it gave. Comparing the source and the memory with it tells which of the two has
    changed since. The first release wrote no `pin`.
    """

    origin: str
    content: str
    status: str
    pin: str = ""

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    def mark(self, *, whole_file: bool) -> str:
        """How the memory's id ends. Only the id outlasts `forget`, so this is what tells of it."""
        return self.origin if whole_file else self.content[:MARK]

    def new_id(self, words: str, *, whole_file: bool) -> str:
        """`words` is a hash of the text, by which a forgotten note is known after it has moved."""
        digits = list(str(uuid.uuid4())[:-MARK] + self.mark(whole_file=whole_file))
        for place, digit in zip(_WORDS_AT, words, strict=False):
            digits[place] = digit
        return "".join(digits)


def words_mark(words: str) -> str:
    """The part of a text's hash that an id holds."""
    return words[: len(_WORDS_AT)]


def marks_in(memory_id: str) -> tuple[str, str]:
    """The mark and the start of the text's hash, if this id was made by `Key.new_id`."""
    return memory_id[-MARK:], "".join(memory_id[place] for place in _WORDS_AT)


@dataclass(eq=False)
class Earlier:
    """A memory that an earlier run imported."""

    key: Key
    memory: Memory


def imported_text(repo: Repo, earlier: Earlier) -> str:
    """The text as the import wrote it, before the user edited it."""
    memory, mark = earlier.memory, f"{earlier.key.origin}-{earlier.key.content}"
    paths = [layout.memory_path(memory.project, memory.name, s) for s in ("active", "archived")]
    log = repo.text("log", "--format=%H", "--no-show-signature", f"-S{mark}", "--", *paths)
    versions = repo.contents(f"{commit}:{path}" for commit in log.split()[-1:] for path in paths)
    return next((RawFile(memory.path, data).body for data in versions if data), memory.text)


class Holdings(NamedTuple):
    """`ids` and `paths` are everyone's. `visible` are the memories that a note must not repeat."""

    ids: set[str]
    paths: set[str]
    earlier: list[Earlier]
    visible: list[Memory]
    forgotten: set[str]
    settled: Reviewed


def read(library: Library, store: str, project: str | None, forgotten: Iterable[str]) -> Holdings:
    whole = library.whole_store()
    _, snapshot, scope = whole.view(store)
    rows = snapshot.columns(scope, "row", "blob", "id", "path")
    contents = snapshot.repo.contents(row[1] for row in rows)
    keys = {
        row[0]: Key(*found.groups(""))
        for row, data in zip(rows, contents, strict=True)
        if data and b"import_key" in data
        if (found := _KEY.match(RawFile(row[3], data).field("import_key")))
    }
    readers = library if store == PERSONAL else library.only(store)
    return Holdings(
        ids={row[2] for row in rows},
        paths={row[3] for row in rows} | set(snapshot.meta.problems),
        earlier=[Earlier(keys[row], m) for row, m in snapshot.at_rows(list(keys)).items()],
        visible=readers.within(project=project, also_read=(), live=False).select(),
        forgotten=set(forgotten),
        settled=Reviewed(library.view(PERSONAL).snapshot.repo),
    )
