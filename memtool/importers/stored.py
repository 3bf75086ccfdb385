"""Read what a store holds already, all at once, so that an import needs no query for each entry."""

from dataclasses import dataclass
from typing import NamedTuple

from memtool.context import Context
from memtool.forget import tombstones
from memtool.format import layout
from memtool.format.memory import PERSONAL, Memory
from memtool.format.unchecked import RawFile
from memtool.git.repo import Repo
from memtool.importers.keys import ImportKey
from memtool.index.catalog import Snapshot
from memtool.index.library import Library
from memtool.index.scope import Scope


@dataclass(eq=False)
class ImportedMemory:
    """A memory that an earlier import made, with the key that it wrote."""

    key: ImportKey
    memory: Memory


class StoreContents(NamedTuple):
    # The ids and paths that are taken, in any project and by any user.
    ids: set[str]
    paths: set[str]
    imported: list[ImportedMemory]
    # For an import into the personal store, what the project's teams have imported.
    imported_by_teams: list[ImportedMemory]
    # The memories that the project's readers see, live or not. An entry must not repeat one.
    visible: list[Memory]
    forgotten_ids: set[str]


def read(ctx: Context, store: str, project: str | None) -> StoreContents:
    """Return the contents of a store, for an import into this project."""
    forgotten_ids = set(tombstones.read(ctx.repo_of(store), "HEAD"))
    return ctx.read(lambda library: _read(library, store, project, forgotten_ids))


def text_as_imported(repo: Repo, imported: ImportedMemory) -> str:
    """Return a memory's text as the import wrote it, before the user edited it."""
    memory = imported.memory
    paths = [
        layout.memory_path(memory.project, memory.name, "active"),
        layout.memory_path(memory.project, memory.name, "archived"),
    ]
    # The oldest commit that has this key is the import's own.
    search = f"-S{imported.key.origin}-{imported.key.content}"
    commits = repo.text("log", "--format=%H", "--no-show-signature", search, "--", *paths).split()
    if commits:
        for data in repo.contents(f"{commits[-1]}:{path}" for path in paths):
            if data:
                return RawFile(memory.path, data).body
    return memory.text


def _read(
    library: Library, store: str, project: str | None, forgotten_ids: set[str]
) -> StoreContents:
    _, snapshot, scope = library.whole_store().view(store)
    ids = set()
    paths = set(snapshot.meta.problems)  # a file that is not valid still takes up its path
    for memory_id, path in snapshot.columns(scope, "id", "path"):
        ids.add(memory_id)
        paths.add(path)
    imported = _imported(snapshot, scope)

    by_teams = []
    if store == PERSONAL and project:
        for view in library.within(live=False, own_project=True).views:
            if view.snapshot.store != PERSONAL and view.scope.project:
                by_teams += _imported(view.snapshot, view.scope)

    # The user sees every store, but a team sees only its own.
    readable = library if store == PERSONAL else library.only(store)
    visible = readable.within(project=project, also_read=(), live=False).select()
    return StoreContents(ids, paths, imported, by_teams, visible, forgotten_ids)


def _imported(snapshot: Snapshot, scope: Scope) -> list[ImportedMemory]:
    """Return the memories in scope that have an `import_key`."""
    rows = snapshot.columns(scope, "row", "blob", "path")
    files = snapshot.repo.contents(blob for _, blob, _ in rows)
    keys_by_row = {}
    for (row, _, path), data in zip(rows, files, strict=True):
        # The index does not hold `import_key`, so it is read from the file.
        if data and b"import_key" in data:
            key = ImportKey.parse(RawFile(path, data).field("import_key"))
            if key:
                keys_by_row[row] = key
    imported = []
    for row, memory in snapshot.at_rows(list(keys_by_row)).items():
        imported.append(ImportedMemory(keys_by_row[row], memory))
    return imported
