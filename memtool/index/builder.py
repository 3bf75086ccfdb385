"""Bring a catalog and its keyword segments to a commit. The caller holds the index's lock."""

import os
import shutil
from array import array
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.format.unchecked import RawFile
from memtool.git.repo import Entry, Repo
from memtool.index import catalog, keywords, passages, terms
from memtool.progress import Progress
from memtool.store import project_file, validation
from memtool.text import is_chinese

_MERGE_FLOOR, _MERGE_CEILING = 16, 1024


def apply(
    repo: Repo,
    folder: Path,
    changes: Mapping[str, Entry | None],
    head: str | None,
    progress: Progress,
) -> list[int]:
    """Index the changed files and give their rows. With a `head`, they become the current ones."""
    changes = {path: entry for path, entry in changes.items() if validation.is_checked(path)}
    with closing(catalog.Update(folder)) as update:
        meta = update.meta
        problems = {path: p for path, p in meta.problems.items() if path not in changes}
        owners = {path: user for path, user in meta.owners.items() if path in problems}
        recorded = dict(meta.projects)
        rows, unseen = [], []
        for path, entry in changes.items():
            if layout.is_project_file(path):
                recorded.pop(path.split("/")[2], None)
            if entry and (known := update.row_of(entry)) is not None:
                rows.append(known)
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
                if user := RawFile(path, data).field("user"):
                    owners[path], has_users = user.casefold(), True
                continue
            assert isinstance(data, bytes)
            if memory is None:
                recorded[path.split("/")[2]] = project_file.parse(path, data)
                continue
            update.insert(count, memory, blobs[path], data)
            rows.append(count)
            count += len(passages.indexed(memory))
            has_users = has_users or bool(memory.user)

        if count > meta.passages:
            _add_segment(update, folder, meta.passages, count, progress)
        meta = meta._replace(passages=count, has_users=has_users)
        if head:
            spare = meta.spare + update.make_current(changes, rows)
            known_projects: dict[str, object] = {name: {} for name in update.projects()}
            known_projects |= {name: evidence for name, evidence in recorded.items() if evidence}
            meta = meta._replace(
                head=head, spare=spare, problems=problems, owners=owners, projects=known_projects
            )
        wanted = update.segments().values()
        update.commit(meta)
    for segment in folder.glob("keywords-*"):
        if segment.name not in wanted:
            shutil.rmtree(segment, ignore_errors=True)
    return rows


def _add_segment(
    update: catalog.Update, folder: Path, first: int, end: int, progress: Progress
) -> None:
    """Index new passages together with the small segments before them, so that few pile up."""
    for earlier in update.segments():
        if first - earlier > max(end - first, _MERGE_FLOOR) or end - earlier > _MERGE_CEILING:
            break
        first = earlier
    facts = array("i")  # of each passage: its memory, its length, if it is Chinese, if it has cues

    def documents() -> Iterator[list[str]]:
        for row, memory in update.from_passage(first):
            for text, cues in passages.indexed(memory):
                found = terms.of_text("\n".join([text, *cues]))
                facts.extend((row, len(found), is_chinese(text), bool(cues)))
                progress("Indexing keywords", len(facts) // 4, end - first)
                yield found

    name = f"keywords-{os.urandom(6).hex()}"
    keywords.write(folder / name, documents())
    update.replace_segments(first, name, facts.tobytes())
