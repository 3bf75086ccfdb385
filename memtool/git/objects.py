"""Make blobs, trees and commits away from the work tree and the user's staging area."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from memtool import state
from memtool.git.log import Message
from memtool.git.repo import Entry, Env, Repo

Changes = Mapping[str, Entry | None]


@contextmanager
def scratch(repo: Repo) -> Iterator[Path]:
    """A temporary folder inside the store, where `forget` finds it if a kill leaves it behind."""
    with tempfile.TemporaryDirectory(dir=repo.state, prefix=state.SCRATCH.name[:-1]) as folder:
        yield Path(folder)


def blobs(repo: Repo, contents: Sequence[bytes]) -> list[str]:
    if not contents:
        return []
    with scratch(repo) as folder:
        paths = [folder / str(number) for number in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        listing = b"".join(bytes(path) + b"\n" for path in paths)
        made = repo.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing)
    return made.split()


@contextmanager
def packing(repo: Repo, contents: Iterable[bytes]) -> Iterator[None]:
    """Meanwhile, store these blobs in one file. That is much quicker than a file for each."""
    from concurrent.futures import ThreadPoolExecutor

    stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
    command = "-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0"
    with ThreadPoolExecutor() as pool:
        packed = pool.submit(repo.run, *command, stdin=stream)
        yield
        packed.result()


def blob(repo: Repo, path: str, data: bytes) -> Entry:
    return Entry(path, *blobs(repo, [data]))


def stage(repo: Repo, changes: Changes, env: Env = None) -> None:
    removed = [path for path, entry in changes.items() if not entry]
    rows = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in changes.items() if entry]
    for option, lines in ((["--force-remove", "--stdin"], removed), (["--index-info"], rows)):
        if lines:
            stdin = "".join(f"{line}\0" for line in lines).encode()
            repo.run("update-index", "-z", *option, stdin=stdin, env=env)


def tree(repo: Repo, start: str, changes: Changes) -> str:
    """The tree of `start` with these changes."""
    with scratch(repo) as folder:
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        repo.run("read-tree", start, env=env)
        stage(repo, changes, env)
        return repo.run("write-tree", env=env)


def commit(
    repo: Repo, content: str, parents: Sequence[str], message: Message | str, env: Env = None
) -> str:
    """A commit with the tree of `content`, on no branch."""
    options = [*(arg for parent in parents for arg in ("-p", parent)), *["-S"] * repo.signs()]
    text = str(message).encode(errors="replace")
    env = env or repo.identity()
    return repo.run("commit-tree", *options, f"{content}^{{tree}}", stdin=text, env=env)
