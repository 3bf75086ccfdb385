"""memtool's own export, whose memories keep their ids, paths and files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, layout, schema
from memtool.format.memory import Memory
from memtool.importers.holdings import ERASED, Holdings
from memtool.importers.report import Report
from memtool.store.transaction import Transaction

MAX_LINE_BYTES = 16 * document.MAX_BYTES  # the text comes twice, and JSON may escape all of it
MAX_PIPED_BYTES = 256 * 1024 * 1024
MAX_PIPED_LINES = 100_000
_NOT_FIELDS = ("name", "path", "text", "store", "file")
_SEGMENT = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*"
_PATH = re.compile(rf"memories/(global|projects/{_SEGMENT})/(active|archived)/{_SEGMENT}\.(?i:md)")


class Exported(NamedTuple):
    """A memory's file, and where it was read."""

    label: str
    line: int
    path: str
    data: bytes


def read(file: Path, report: Report) -> list[Exported]:
    found = []
    skipped = len(report.skipped)
    for number, line in _lines(file):
        with report.skipping(file.name, number):
            found.append(Exported(file.name, number, *_memory(files.decode(line, file.name))))
    if not found and report.skipped[skipped:]:
        first = report.skipped[skipped]
        fix = "give Markdown, or what `memtool export` wrote; conversations go to `memtool capture`"
        raise MemtoolError(first.reason, fix, str(file), first.line)
    if not found:
        report.skip(file.name, "there is nothing in it")
    return found


def unguarded(found: Exported, report: Report) -> Exported:
    """A file from another store's folder, less `guard`: only the user may hold a command."""
    with suppress(MemtoolError):  # `restore` reports a file that is not valid
        if b"guard" in found.data.lower() and document.parse(found.path, found.data).guard:
            report.warn(found.label, "`guard` is not copied; `memtool update REF --guard` sets it")
            return found._replace(data=document.amend(found.path, found.data, {"guard": None}))
    return found


def restore(tx: Transaction, exported: Exported, held: Holdings) -> Memory | None:
    """Add the memory, unless the store has its id. If its path is taken, it gets another name."""
    path, data = exported.path, exported.data
    _check_path(path)
    memory = document.parse(path, data)
    if memory.id in held.ids:
        return None
    if memory.id in held.forgotten:
        raise MemtoolError(ERASED)

    def taken(path: str) -> bool:
        return tx.exists(path) or path in held.paths

    if taken(path):
        folder = path.rpartition("/")[0]
        name = layout.free_name(memory.name, memory.id, lambda name: taken(f"{folder}/{name}.md"))
        path = f"{folder}/{name}.md"
        data = document.amend(path, data, {"id": memory.id})
    tx.write(path, data)
    held.ids.add(memory.id)
    return memory._replace(path=path)


def _lines(file: Path) -> Iterator[tuple[int, bytes]]:
    piped, size = not file.is_file(), 0
    with file.open("rb") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                cause = f"a line of an export may hold at most {MAX_LINE_BYTES >> 20} MiB"
                raise MemtoolError(cause, "give what `memtool export` wrote", str(file), number)
            size += len(line)
            if piped and (size > MAX_PIPED_BYTES or number > MAX_PIPED_LINES):
                limit = f"{MAX_PIPED_LINES:,} lines and {MAX_PIPED_BYTES >> 20} MiB"
                fix = "save the export in a file, and import that"
                raise MemtoolError(f"a pipe may bring at most {limit}", fix, str(file))
            if line.removeprefix(b"\xef\xbb\xbf").strip():
                yield number, line


def _memory(line: str) -> tuple[str, bytes]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise MemtoolError("this line is not JSON") from None
    if not isinstance(record, dict) or not isinstance(record.get("id"), str):
        raise MemtoolError("this line is not an exported memory")
    if isinstance(record.get("file"), str) and record.get("path"):
        path, data = str(record["path"]), record["file"].encode(errors="replace")
    elif isinstance(record.get("text"), str):
        path, data = str(record.get("path") or _path_for(record)), _compose(record)
    else:
        raise MemtoolError("this line has neither `file` nor `text`")
    _check_path(path)
    return path, data


def _check_path(path: str) -> None:
    encoded = path.encode(errors="replace")
    too_long = max(map(len, encoded.split(b"/"))) > 255
    if not _PATH.fullmatch(path) or too_long or encoded.decode() != path:
        raise MemtoolError("its path is not that of a memory inside memories/")


def _path_for(record: dict[str, Any]) -> str:
    project = layout.project_slug(str(record.get("project") or "global"))
    name = layout.slug(str(record.get("name") or record["id"]))
    return layout.memory_path(
        None if project == "global" else project, name, str(record.get("status"))
    )


def _compose(record: dict[str, Any]) -> bytes:
    known = schema.definition("memory")["properties"]
    fields = {
        key: value
        for key, value in record.items()
        if key in known or (key not in _NOT_FIELDS and re.fullmatch(r"[\w-]+", key))
    }
    if fields.get("title") == document.title_of(record["text"]):
        del fields["title"]
    return document.compose(record["text"], fields)
