"""Bring a catalog and its keyword segments to a commit. The caller holds the index's lock."""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import sqlite3
from array import array
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.retrieval import catalog, keywords, passages, terms
from memtool.retrieval.results import Progress
from memtool.retrieval.scope import fold
from memtool.store import dates, layout, project_file, validation
from memtool.store.git import Entry, Repo
from memtool.store.memory import Memory

_MERGE_FLOOR, _MERGE_CEILING = 16, 1024
_USER_LINE = re.compile(rb"""(?im)^user: *["']?([^\s"'#][^\r\n"']*?)["']? *(?: #.*)?\r?$""")


def start(folder: Path) -> None:
    folder.mkdir(parents=True)
    with closing(catalog.connect(folder, "mode=rwc")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(catalog.TABLES)
        db.execute("INSERT INTO meta VALUES (?)", [json.dumps(catalog.Meta()._asdict())])


def apply(
    repo: Repo,
    folder: Path,
    changes: Mapping[str, Entry | None],
    head: str | None,
    progress: Progress,
) -> list[int]:
    """Index the changed files and give their rows. With a `head`, they become the current ones."""
    changes = {path: entry for path, entry in changes.items() if validation.is_checked(path)}
    with closing(catalog.connect(folder)) as db:
        db.execute("BEGIN IMMEDIATE")
        meta = catalog.read_meta(db)
        problems = {path: p for path, p in meta.problems.items() if path not in changes}
        owners = {path: user for path, user in meta.owners.items() if path in problems}
        recorded = dict(meta.projects)
        rows, unseen = [], []
        for path, entry in changes.items():
            if layout.is_project_file(path):
                recorded.pop(path.split("/")[2], None)
            sql = "SELECT row FROM memories WHERE path = ? AND blob = ?"
            if entry and (known := db.execute(sql, [path, entry.blob]).fetchone()):
                rows.append(known[0])
            elif entry and path != layout.CONFIG:
                unseen.append(entry)

        blobs = {entry.path: entry.blob for entry in unseen}
        count, has_users = meta.passages, meta.has_users
        for done, (path, data) in enumerate(validation.read_entries(repo, unseen), 1):
            progress("Reading", done, len(unseen))
            try:
                memory = validation.check_stored(path, data, importance_default="")
            except MemtoolError as error:
                problems[path] = error.to_json()
                if isinstance(data, bytes) and (user := _USER_LINE.search(data)):
                    owners[path], has_users = user[1].decode(errors="replace").casefold(), True
                continue
            assert isinstance(data, bytes)
            if memory is None:
                recorded[path.split("/")[2]] = project_file.parse(path, data)
                continue
            _insert(db, count, memory, blobs[path], data)
            rows.append(count)
            count += len(passages.indexed(memory))
            has_users = has_users or bool(memory.user)

        if count > meta.passages:
            _add_segment(db, folder, meta.passages, count, progress)
        meta = meta._replace(passages=count, has_users=has_users)
        if head:
            retired = db.executemany(
                "UPDATE memories SET current = 0 WHERE path = ? AND +current", zip(changes)
            ).rowcount
            db.executemany("UPDATE memories SET current = 1 WHERE row = ?", zip(rows))
            meta = meta._replace(
                head=head,
                spare=meta.spare + max(retired, 0),
                problems=problems,
                owners=owners,
                projects=_projects(db, recorded),
            )
        db.execute("UPDATE meta SET value = ?", [json.dumps(meta._asdict())])
        db.execute("COMMIT")
        wanted = {name for (name,) in db.execute("SELECT folder FROM segments")}
    for segment in folder.glob("keywords-*"):
        if segment.name not in wanted:
            shutil.rmtree(segment, ignore_errors=True)
    return rows


def _insert(db: sqlite3.Connection, row: int, memory: Memory, blob: str, data: bytes) -> None:
    stated = {k: v for k, v in memory._asdict().items() if v or k not in Memory._field_defaults}
    columns = {
        "row": row,
        "current": 0,
        "path": memory.path,
        "blob": blob,
        "checksum": catalog.checksum(data),
        "id": memory.id,
        "name": fold(memory.name),
        "active": memory.active,
        "project": memory.project or "",
        "user": (memory.user or "").casefold(),
        "only_session": memory.session if memory.session_only else "",
        "expires": dates.timestamp(memory.expires, end_of_day=True) if memory.expires else math.inf,
        "updated": dates.timestamp(memory.updated),
        "status": memory.status,
        "type": memory.type,
        "importance": memory.importance,
        "pinned": memory.pinned,
        "has_paths": bool(memory.paths),
        "linked": bool(memory.supersedes or memory.copy_of or memory.conflicts_with),
        "digest": catalog.digest(memory.text),
        "tags": "\n".join(["", *map(fold, memory.tags), ""]),
        "folded": fold("\n".join([memory.full_text, *memory.tags, *memory.cues])),
        "data": json.dumps(stated, ensure_ascii=False),
    }
    marks = ", ".join("?" * len(columns))
    db.execute(f"INSERT INTO memories ({', '.join(columns)}) VALUES ({marks})", [*columns.values()])


def _add_segment(
    db: sqlite3.Connection, folder: Path, first: int, end: int, progress: Progress
) -> None:
    """Index new passages together with the small segments before them, so that few pile up."""
    for (earlier,) in db.execute("SELECT first FROM segments ORDER BY first DESC").fetchall():
        if first - earlier > max(end - first, _MERGE_FLOOR) or end - earlier > _MERGE_CEILING:
            break
        first = earlier
    facts = array("i")  # of each passage: its memory, its length, and whether it is Chinese

    def documents() -> Iterator[list[str]]:
        sql = "SELECT row, data FROM memories WHERE row >= ? ORDER BY row"
        for row, data in db.execute(sql, [first]).fetchall():
            for text in passages.indexed(catalog.decode(data)):
                found = terms.of_text(text)
                facts.extend((row, len(found), terms.is_chinese(text)))
                progress("Indexing keywords", len(facts) // 3, end - first)
                yield found

    name = f"keywords-{os.urandom(6).hex()}"
    keywords.write(folder / name, documents())
    db.execute("DELETE FROM segments WHERE first >= ?", [first])
    db.execute("INSERT INTO segments VALUES (?, ?, ?)", [first, name, facts.tobytes()])


def _projects(db: sqlite3.Connection, recorded: dict[str, object]) -> dict[str, object]:
    used = db.execute("SELECT DISTINCT project FROM memories WHERE current = 1 AND project != ''")
    return {name: {} for (name,) in used} | {name: ids for name, ids in recorded.items() if ids}
