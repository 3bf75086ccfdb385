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
    if not any(layout.is_project_file(path) for path in changed):
        return ours, []
    base_projects = _projects(repo, base)
    our_projects = _projects(repo, ours)
    their_projects = _projects(repo, theirs)
    moves: dict[str, Entry | None] = {}
    remarks = []
    for name, evidence in our_projects.items():
        if projects.is_identified(base_projects.get(name, {})):
            continue  # both sides began with the same repository under this name
        their_evidence = their_projects.get(name, {})
        if not (projects.is_identified(evidence) and projects.is_identified(their_evidence)):
            continue
        checkout = Checkout(Path(), name, evidence)
        their_names = projects.matches(checkout, their_projects)
        if name in their_names:
            continue

        free_names = [other for other in their_names if other not in our_projects]
        if free_names:
            target = free_names[0]
        else:
            target = projects.new_name(checkout, {}, [*our_projects, *their_projects])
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
    tree = repo.tree(commit, "memories/projects")
    entries = [entry for entry in tree if layout.is_project_file(entry.path)]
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
    base_ids = _ids(repo, base, folder)
    their_ids = _ids(repo, theirs, folder)
    entries = [entry for path, entry in changed.items() if path.startswith(f"{folder}/")]
    moves: dict[str, Entry | None] = {}
    for entry, data in repo.read(entries).items():
        path = new_folder + entry.path.removeprefix(folder)
        if layout.is_memory(path):
            memory = RawFile(entry.path, data)
            if memory.id in base_ids:
                continue
            fields = {"id": memory.id}
            if memory.id in their_ids:  # files typed by hand under one name have one id
                fields["id"] = str(uuid.uuid5(uuid.UUID(memory.id), target))
            if memory.field("project"):
                fields["project"] = target
            with suppress(MemtoolError):  # a broken header is carried over as it is
                data = document.amend(path, data, fields)
        moves[entry.path] = None
        moves[path] = objects.blob(repo, path, data)
    return moves


def _ids(repo: Repo, commit: str, folder: str) -> set[str]:
    entries = [entry for entry in repo.tree(commit, folder) if layout.is_memory(entry.path)]
    return {RawFile(entry.path, data).id for entry, data in repo.read(entries).items()}
