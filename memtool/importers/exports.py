"""Restore memories from `memtool export` or another store's folder, with their ids and files."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, layout
from memtool.format.memory import Memory
from memtool.importers.report import Report
from memtool.importers.stored import StoreContents
from memtool.progress import Progress
from memtool.store.transaction import Transaction

_MIB = 1024 * 1024
MAX_LINE_BYTES = 16 * document.MAX_BYTES  # the text comes twice, and JSON may escape all of it
MAX_PIPED_BYTES = 256 * _MIB
MAX_PIPED_LINES = 100_000
_MAX_NAME_BYTES = 255  # the longest that file systems allow

# The keys of an exported line that are not fields of the memory's header.
_NOT_FIELDS = ("name", "path", "text", "store", "file")
# One part of a path. It has no slash or control character, and no dot first, which rules out `..`.
_NAME = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*"
_MEMORY_PATH = re.compile(rf"memories/(global|projects/{_NAME})/(active|archived)/{_NAME}\.(?i:md)")


class ExportedMemory(NamedTuple):
    """A memory's `path` in its store and its file's `data`, and where they were read."""

    label: str
    line: int
    path: str
    data: bytes


def read(file: Path, report: Report) -> list[ExportedMemory]:
    """Return the memories in an export. A bad line is skipped, but one at least must be good."""
    found = []
    skipped_before = len(report.skipped)
    for number, line in _lines(file):
        if number == 1:
            files.refuse_utf16(line, str(file))
        records = []
        with report.skip_on_error(file.name, number):
            records = _parse_line(files.decode(line, file.name))
        for record in records:
            with report.skip_on_error(file.name, number):
                path, data = _path_and_file(record)
                found.append(ExportedMemory(file.name, number, path, data))
    if found:
        return found
    bad_lines = report.skipped[skipped_before:]
    if bad_lines:
        fix = (
            "give Markdown, or what `memtool export` wrote, with one memory to a line; "
            "conversations go to `memtool capture`"
        )
        raise MemtoolError(bad_lines[0].reason, fix, str(file), bad_lines[0].line)
    report.skip(file.name, "there is nothing in it")
    return []


def without_user_only_fields(exported: ExportedMemory, report: Report) -> ExportedMemory:
    """Return a file from another store without the fields that only the user may set."""
    try:
        memory = document.parse(exported.path, exported.data)
    except MemtoolError:
        return exported  # it is refused, with the reason, when it is restored
    names = field_rules.refused("import", memory._asdict())
    if not names:
        return exported
    for name in names:
        report.warn(
            exported.label, f"`{name}` is not copied; `memtool update REF --{name}` sets it"
        )
    data = document.amend(exported.path, exported.data, dict.fromkeys(names))
    return exported._replace(data=data)


def restore_all(
    tx: Transaction,
    memories: list[ExportedMemory],
    existing: StoreContents,
    report: Report,
    progress: Progress,
) -> None:
    """Add each memory to the transaction, unless the store has its id already."""
    known_ids = set(existing.ids)
    for done, exported in enumerate(memories, 1):
        progress("Importing", done, len(memories))
        with report.skip_on_error(exported.label, exported.line):
            _check_path(exported.path)
            memory = document.parse(exported.path, exported.data)
            if memory.id in known_ids:
                report.unchanged += 1
                continue
            path = _write(tx, memory, exported.data, existing.paths)
            known_ids.add(memory.id)
            report.added.append(memory._replace(path=path, store=report.store))


def _write(tx: Transaction, memory: Memory, data: bytes, committed_paths: set[str]) -> str:
    """Write a memory's file at its own path, or under a free name beside it. Return the path."""
    folder = memory.path.rpartition("/")[0]

    def is_taken(path: str) -> bool:
        return tx.exists(path) or path in committed_paths

    path = memory.path
    if is_taken(path):
        name = layout.free_name(
            memory.name, memory.id, lambda name: is_taken(f"{folder}/{name}.md")
        )
        path = f"{folder}/{name}.md"
        # A file with no `id` line takes its id from its name, which has just changed.
        data = document.amend(path, data, {"id": memory.id})
    tx.write(path, data)
    return path


def _lines(file: Path) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that are not empty, numbered. A pipe may never end, so it has limits."""
    is_pipe = not file.is_file()
    size = 0
    with file.open("rb") as stream:
        for number in itertools.count(1):
            line = stream.readline(MAX_LINE_BYTES)
            if not line:
                return
            if len(line) == MAX_LINE_BYTES:
                cause = f"a line of an export may hold at most {MAX_LINE_BYTES // _MIB} MiB"
                fix = "give what `memtool export` wrote without --json"
                raise MemtoolError(cause, fix, str(file), number)
            size += len(line)
            if is_pipe and (size > MAX_PIPED_BYTES or number > MAX_PIPED_LINES):
                limit = f"{MAX_PIPED_LINES:,} lines and {MAX_PIPED_BYTES // _MIB} MiB"
                fix = "save the export in a file, and import that"
                raise MemtoolError(f"a pipe may bring at most {limit}", fix, str(file))
            if line.removeprefix(codecs.BOM_UTF8).strip():
                yield number, line


def _parse_line(line: str) -> list[object]:
    """Return the line's one record, or the whole list that `export --json` writes on it."""
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        raise MemtoolError("this line is not JSON") from None
    if isinstance(parsed, list):
        return parsed
    return [parsed]


def _path_and_file(record: object) -> tuple[str, bytes]:
    """Return the path and the file of an exported memory."""
    if not isinstance(record, dict) or not isinstance(record.get("id"), str):
        raise MemtoolError("this line is not an exported memory")
    if isinstance(record.get("file"), str) and record.get("path"):
        path = str(record["path"])
        data = record["file"].encode(errors="replace")
    elif isinstance(record.get("text"), str):
        path = str(record.get("path") or _path_from_fields(record))
        data = _file_from_fields(record)
    else:
        raise MemtoolError("this line has neither `file` nor `text`")
    _check_path(path)
    return path, data


def _check_path(path: str) -> None:
    """Refuse a path that leads out of `memories/`, or that a file system could not hold."""
    encoded = path.encode(errors="replace")
    is_valid_text = encoded.decode() == path
    longest_name = max(len(name) for name in encoded.split(b"/"))
    if not _MEMORY_PATH.fullmatch(path) or not is_valid_text or longest_name > _MAX_NAME_BYTES:
        raise MemtoolError("its path is not that of a memory inside memories/")


def _path_from_fields(record: dict[str, Any]) -> str:
    project: str | None = layout.project_slug(str(record.get("project") or "global"))
    if project == "global":
        project = None
    name = layout.slug(str(record.get("name") or record["id"]))
    return layout.memory_path(project, name, str(record.get("status")))


def _file_from_fields(record: dict[str, Any]) -> bytes:
    """Compose a file for a line that has only the text and the fields. Unknown keys are kept."""
    fields = {}
    for key, value in record.items():
        if key not in _NOT_FIELDS and re.fullmatch(r"[\w-]+", key):
            fields[key] = value
    # A title that only repeats the first sentence was never in the header.
    if fields.get("title") == document.title_of(record["text"]):
        del fields["title"]
    return document.compose(record["text"], fields)
