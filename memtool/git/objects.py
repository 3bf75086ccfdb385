"""Make blobs, trees and commits away from the work tree and the user's staging area."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from memtool import state
from memtool.git.log import Message
from memtool.git.repo import Entry, Env, Repo, nul_joined

# The new file for each path, or None to remove the path.
Changes = Mapping[str, Entry | None]


@contextmanager
def scratch(repo: Repo) -> Iterator[Path]:
    """Make a temporary folder in the store, where `forget` finds it if a kill leaves it behind."""
    prefix = state.SCRATCH.name.removesuffix("*")
    with tempfile.TemporaryDirectory(dir=repo.state, prefix=prefix) as folder:
        yield Path(folder)


def blobs(repo: Repo, contents: Sequence[bytes]) -> list[str]:
    """Store each content as a blob, and return the blobs' ids."""
    if not contents:
        return []
    with scratch(repo) as folder:
        lines = []
        for number, data in enumerate(contents):
            path = folder / str(number)
            path.write_bytes(data)
            lines.append(bytes(path) + b"\n")
        ids = repo.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=b"".join(lines))
    return ids.split()


def blob(repo: Repo, path: str, data: bytes) -> Entry:
    """Store one content as a blob, and return it as the file at `path`."""
    return Entry(path, blobs(repo, [data])[0])


@contextmanager
def packing(repo: Repo, contents: Iterable[bytes]) -> Iterator[None]:
    """Store these blobs in one pack while the body runs. That is far quicker than a file each."""
    from concurrent.futures import ThreadPoolExecutor

    stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
    command = ("-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0")
    with ThreadPoolExecutor() as pool:
        packed = pool.submit(repo.run, *command, stdin=stream)
        yield
        packed.result()


def stage(repo: Repo, changes: Changes, env: Env = None) -> None:
    """Put these changes into the staging area, without touching the work tree."""
    removed = []
    rows = []
    for path, entry in changes.items():
        if entry:
            rows.append(f"{entry.mode} {entry.blob}\t{path}")
        else:
            removed.append(path)
    if removed:
        args = ("update-index", "-z", "--force-remove", "--stdin")
        repo.run(*args, stdin=nul_joined(removed), env=env)
    if rows:
        repo.run("update-index", "-z", "--index-info", stdin=nul_joined(rows), env=env)


def tree(repo: Repo, start: str, changes: Changes) -> str:
    """Make a tree that is that of `start` with these changes, and return its id."""
    with scratch(repo) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        repo.run("read-tree", start, env=env)
        stage(repo, changes, env)
        return repo.run("write-tree", env=env)


def commit(
    repo: Repo, content: str, parents: Sequence[str], message: Message | str, env: Env = None
) -> str:
    """Make a commit on no branch, and return its id. `content` is a tree or another commit."""
    options = []
    for parent in parents:
        options += ["-p", parent]
    if repo.signs():  # unlike `git commit`, `commit-tree` ignores the setting
        options.append("-S")
    text = str(message).encode(errors="replace")
    env = env or repo.identity()
    return repo.run("commit-tree", *options, f"{content}^{{tree}}", stdin=text, env=env)
