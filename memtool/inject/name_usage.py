"""Whether a name stands for one place in a repository, or is all over its code.

Finding out takes a search of every file, so the answer is cached for a day. In a large repository
the search runs in the background, and until then a compound name is given the benefit of the doubt.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from memtool import files, state
from memtool.git.repo import PATTERNS, Repo, nul_split
from memtool.inject.checksums import name_for
from memtool.symbols import definitions, mentions

_CACHE_SECONDS = 86400
_LARGE_INDEX_BYTES = 300_000  # about 3,000 files, which git searches in 30 ms
# The most files that may use, and that may define, a name such as `merge_tags`.
_COMPOUND_LIMITS = (15, 3)
# A plain word such as `evict` may also be meant in its everyday sense, so it must be rarer.
_WORD_LIMITS = (6, 1)
_MOST_FILES_OF_ONE_NAME = 2


def is_specific(store: Repo, root: Path, name: str) -> bool:
    """Return whether an identifier, or a file's name, points to few places under `root`."""
    cache = _cache_file(store, root, name)
    checked_at, answer = files.read_json(cache, 1) or (0, _guess(name))
    if time.time() - checked_at < _CACHE_SECONDS:
        return bool(answer)

    index = Repo(root).git_dir / "index"
    if not index.is_file():  # a plain folder, which may be of any size
        return bool(answer)
    if index.stat().st_size < _LARGE_INDEX_BYTES:
        return check(store, root, [name])[0]

    from memtool.store import detached

    files.write_json(cache, 1, [time.time(), answer])  # so that only one search is started
    detached.start(store.root, "check-names", "--", name, cwd=root)
    return bool(answer)


def check(store: Repo, root: Path, names: Sequence[str]) -> list[bool]:
    """Search the repository for each name, and cache and return whether it is specific."""
    answers = []
    for name in names:
        if _is_file_name(name):
            answer = _names_few_files(Repo(root), name)
        else:
            answer = _is_in_few_files(Repo(root), name)
        files.write_json(_cache_file(store, root, name), 1, [time.time(), answer])
        answers.append(answer)
    return answers


def _is_in_few_files(repo: Repo, name: str) -> bool:
    most_users, most_definitions = _WORD_LIMITS
    if mentions.is_compound(name):
        most_users, most_definitions = _COMPOUND_LIMITS
    search = ("grep", "-I", "-l", "-z", "-w", "-F", "-e", name)
    users = nul_split(repo.query(*search, check=False))  # git fails if it finds nothing
    if len(users) > most_users:
        return False
    defining = [path for path in users if definitions.in_file(repo.root / path, {name})]
    return len(defining) <= most_definitions


def _names_few_files(repo: Repo, name: str) -> bool:
    found = repo.query("ls-files", "-z", "--", f":(glob,icase)**/{name}", check=False, env=PATTERNS)
    return len(nul_split(found)) <= _MOST_FILES_OF_ONE_NAME


def _guess(name: str) -> bool:
    return "/" in name or mentions.is_compound(name)


def _is_file_name(name: str) -> bool:
    return "." in name


def _cache_file(store: Repo, root: Path, name: str) -> Path:
    return state.CHECKOUTS.of(store) / f"name-{name_for(str(root), name)}.json"
