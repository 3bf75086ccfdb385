"""Candidates waiting for review: memory files in inbox/, which git ignores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import layout
from memtool.store.git import Repo
from memtool.store.memory import Memory


def paths(repo: Repo) -> list[str]:
    return sorted(f"{layout.INBOX}/{file.name}" for file in (repo.root / layout.INBOX).glob("*.md"))


def load(repo: Repo, importance_default: str = "normal") -> tuple[list[Memory], list[MemtoolError]]:
    """The candidates, oldest first, and what is wrong with those that cannot be read."""
    from memtool.store import document, validation

    found, problems = [], []
    for path in paths(repo):
        data = validation.read_working(repo, path)
        try:
            if isinstance(data, MemtoolError):
                raise data
            if data is not None:
                found.append(document.parse(path, data, importance_default))
        except MemtoolError as error:
            problems.append(error)
    return sorted(found, key=lambda memory: memory.created), problems


def put(repo: Repo, text: str, fields: Mapping[str, Any]) -> Memory:
    """Write a candidate. Keys of `fields` that the schema does not know go in the header too."""
    from memtool.store import lifecycle

    memory, data = lifecycle.draft(text, {**fields, "status": "candidate"})
    folder = repo.root / layout.INBOX
    with files.locked(repo.state / "inbox.lock", 30):
        name = layout.free_name(memory.title, memory.id, lambda n: (folder / f"{n}.md").exists())
        files.write(folder / f"{name}.md", data, durable=True)
    return memory._replace(path=f"{layout.INBOX}/{name}.md")
