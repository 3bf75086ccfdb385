"""The last look at each memory, by the model or by the user. It is kept on this machine only."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from memtool import files, state
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inject.checksums import name_for, wording_of

RETIRE = "retire"
Verdict = Literal["holds", "unsure", "outdated", "broken"]


class Look(NamedTuple):
    """What was found at `commit`. `held_at` is the last commit at which a look confirmed it.

    `cause` is the commit that outdated or broke the memory. `proposal` is `RETIRE`, or the path of
    its new wording in the inbox.
    """

    commit: str
    verdict: Verdict
    held_at: str = ""
    why: str = ""
    cause: str = ""
    proposal: str = ""


def confirmed(commit: str) -> Look:
    """Return the look that finds a memory true at this commit."""
    return Look(commit, "holds", held_at=commit)


def last(repo: Repo, memory: Memory) -> Look | None:
    """Return the last look at a memory, unless the memory was edited or verified after it."""
    row = files.read_json(_file(repo, memory), _key(memory))
    if not row:
        return None
    look = Look(*row)
    if look.proposal not in ("", RETIRE) and not (repo.root / look.proposal).exists():
        return confirmed(look.commit)  # the user rejected the new wording
    return look


def save(repo: Repo, memory: Memory, look: Look) -> None:
    """Record a look. Unlike a cache it raises on failure, as a lost look is paid for again."""
    content = json.dumps({"key": _key(memory), "value": look})
    files.write(_file(repo, memory), content.encode())


def _file(repo: Repo, memory: Memory) -> Path:
    return state.LOOKS.of(repo) / f"{name_for(memory.id)}.json"


def _key(memory: Memory) -> list[str | None]:
    # `forget` finds the file by the id in it.
    return [memory.id, wording_of(memory), memory.verified_at]
