"""Rename our project before a merge, if the remote uses its name for a different repository."""

import uuid
from contextlib import suppress
from pathlib import Path

from memtool.errors import MemtoolError
from memtool.format import document, layout
from memtool.format.unchecked import RawFile
from memtool.git import objects
from memtool.git.log import Message
from memtool.git.repo import Entry, Repo
from memtool.store import project_file, projects
from memtool.store.checkouts import Checkout, Identities


def separate(repo: Repo, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """Commit the renaming of each such project after `ours`. Gives the commit, and messages."""
    changed = repo.changes(base, ours)
    if not any(map(layout.is_project_file, changed)):
        return ours, []
    before, our_projects, their_projects = (_projects(repo, c) for c in (base, ours, theirs))
    moves: dict[str, Entry | None] = {}
    remarks = []
    for name, evidence in our_projects.items():
        checkout = Checkout(Path(), name, evidence)
        same = projects.matches(checkout, their_projects)
        sides = (evidence, their_projects.get(name, {}))
        if name in same or projects.is_identified(before.get(name, {})):
            continue
        if not all(map(projects.is_identified, sides)):
            continue
        taken = [*our_projects, *their_projects]
        free = [other for other in same if other not in our_projects]
        target = free[0] if free else projects.new_name(checkout, {}, taken)
        moves |= _moves(repo, base, theirs, changed, name, target)
        option = f" --store {repo.root.name}" if repo.is_team else ""
        remarks.append(
            f"{layout.project_file(name)}: the remote has another repository under this name, so"
            f" yours is now the project {target}. If they are one, run"
            f" `memtool project link {name}{option}` in that repository"
        )
    if not moves:
        return ours, []
    message = Message("sync", "keep projects of the same name apart")
    return objects.commit(repo, objects.tree(repo, ours, moves), [ours], message), remarks


def _projects(repo: Repo, commit: str) -> dict[str, Identities]:
    entries = [e for e in repo.tree(commit, "memories/projects") if layout.is_project_file(e.path)]
    found: dict[str, Identities] = {}
    for entry, data in repo.read(entries).items():
        with suppress(MemtoolError):
            found[entry.path.split("/")[2]] = project_file.parse(entry.path, data)
    return found


def _moves(
    repo: Repo, base: str, theirs: str, changed: objects.Changes, name: str, target: str
) -> dict[str, Entry | None]:
    """Refile what we added to a project. What both sides had stays where it is."""
    folder, new_folder = layout.scope_folder(name), layout.scope_folder(target)
    shared, their_ids = (_ids(repo, commit, folder) for commit in (base, theirs))
    entries = [entry for path, entry in changed.items() if entry and path.startswith(f"{folder}/")]
    moves: dict[str, Entry | None] = {}
    for entry, data in repo.read(entries).items():
        path = new_folder + entry.path.removeprefix(folder)
        if layout.is_memory(path):
            note = RawFile(entry.path, data)
            if note.id in shared:
                continue
            fields = {"project": target} if note.field("project") else {}
            # Files typed by hand under the same name have the same id on both sides.
            own_id = uuid.uuid5(uuid.UUID(note.id), target) if note.id in their_ids else note.id
            with suppress(MemtoolError):  # a broken header is carried over as it is
                data = document.amend(path, data, fields | {"id": str(own_id)})
        moves |= {entry.path: None, path: objects.blob(repo, path, data)}
    return moves


def _ids(repo: Repo, commit: str, folder: str) -> set[str]:
    entries = [entry for entry in repo.tree(commit, folder) if layout.is_memory(entry.path)]
    return {RawFile(entry.path, data).id for entry, data in repo.read(entries).items()}
