"""The candidates that the user has reviewed, so that they are not proposed again."""

from memtool import files, state
from memtool.format import gist
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inbox import claims
from memtool.text import digest


class Reviewed:
    """A hash of each reviewed claim, with its project and user. No text is kept.

    `store/forgotten.py` keeps its hashes in the same file, so it is only ever appended to.
    """

    def __init__(self, repo: Repo) -> None:
        self._file = state.REVIEWED.of(repo)
        recorded = files.read(self._file) or b""
        self._hashes = set(recorded.decode(errors="replace").split())

    def has(self, text: str, project: str | None, user: str | None) -> bool:
        # Earlier releases recorded `gist.key`, which ignores the order of most words.
        keys = (_key(text), gist.key(text))
        return any(_hash(key, project, user) in self._hashes for key in keys)

    def add(self, memory: Memory) -> None:
        with self._file.open("a", newline="\n") as file:
            # The line end comes first, in case a kill has left the last line unfinished.
            file.write(f"\n{_hash(_key(memory.text), memory.project, memory.user)}")


def _key(text: str) -> str:
    return f"exactly\n{claims.key(text)}"


def _hash(key: str, project: str | None, user: str | None) -> str | None:
    return digest(f"{project or ''}\n{user or ''}\n{key}")
