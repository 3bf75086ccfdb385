"""Everything that runs git."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from memtool import files
from memtool.errors import MemtoolError
from memtool.store import layout

# Set when memtool runs inside another repository's hook, where they would aim git at that one.
_INHERITED = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_AUTHOR_DATE GIT_COMMITTER_DATE GIT_COMMON_DIR GIT_CONFIG "
    "GIT_CONFIG_PARAMETERS GIT_DIR GIT_GRAFT_FILE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE "
    "GIT_INTERNAL_SUPER_PREFIX GIT_NAMESPACE GIT_NO_REPLACE_OBJECTS GIT_OBJECT_DIRECTORY "
    "GIT_PREFIX GIT_REPLACE_REF_BASE GIT_SHALLOW_FILE GIT_WORK_TREE GIT_GLOB_PATHSPECS "
    "GIT_ICASE_PATHSPECS GIT_NOGLOB_PATHSPECS"
)
_FIXED = {"GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "C"}
_NO_GIT = ("git is not installed, or not on PATH", "install git 2.30 or later")
LOCK_PATIENCE = 2.0
# The user's global ignore file is meant for their code, and must not hide memories.
OWN_IGNORES = ("-c", f"core.excludesFile={os.devnull}")


class Entry(NamedTuple):
    """A file in a commit or in the staging area."""

    path: str
    blob: str
    mode: str = "100644"


def _inherited() -> list[str]:
    names = _INHERITED.split()
    if "GIT_INDEX_FILE" in os.environ:  # in a hook, the author is that of the other commit
        names += ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"]
    return [name for name in names if name in os.environ]


def environment() -> dict[str, str]:
    """The environment for a child process that works on a repository of our choosing."""
    inherited = _inherited()
    return {k: v for k, v in os.environ.items() if k not in inherited} | _FIXED


@contextmanager
def _without_inherited() -> Iterator[None]:
    """GitPython can add variables but not remove them."""
    removed = {name: os.environ.pop(name) for name in _inherited()}
    try:
        yield
    finally:
        os.environ.update(removed)


def fields(output: bytes) -> list[str]:
    """The fields of NUL-separated (`-z`) output."""
    return output.decode(errors="replace").split("\0")[:-1]


def nul_separated(paths: Iterable[str]) -> bytes:
    return "".join(f"{path}\0" for path in paths).encode()


class Repo:
    """A git work tree. `query` only looks, and is cheap; `run` changes things."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.git_dir = git_dir_of(root)
        self.state = self.git_dir / "memtool"

    def query(
        self,
        *args: str,
        stdin: bytes = b"",
        check: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> bytes:
        """Git's output. When `check` is off, a failure gives nothing."""
        import subprocess

        try:
            done = subprocess.run(
                ["git", "-C", str(self.root), *args],
                input=stdin,
                capture_output=True,
                env=environment() | dict(env or {}),
            )
        except FileNotFoundError:
            raise MemtoolError(*_NO_GIT) from None
        if done.returncode and check:
            raise self._failure(args, done.stderr.decode(errors="replace"))
        return b"" if done.returncode else done.stdout

    def text(self, *args: str, check: bool = True) -> str:
        return self.query(*args, check=check).decode(errors="replace").strip()

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """Change the repository, waiting briefly for a lock that another git holds."""
        import tempfile

        try:
            import git
        except ImportError:
            raise MemtoolError(*_NO_GIT) from None

        deadline = time.monotonic() + LOCK_PATIENCE
        with tempfile.TemporaryFile() as source, _without_inherited():
            source.write(stdin)
            while True:
                source.seek(0)
                status, output, errors = git.Git(self.root).execute(
                    ["git", *args],
                    istream=source,
                    with_extended_output=True,
                    with_exceptions=False,
                    env=_FIXED | dict(env or {}),
                )
                if status == 0:
                    return str(output)
                if ".lock': File exists" not in errors or time.monotonic() > deadline:
                    raise self._failure(args, f"{output}\n{errors}")
                time.sleep(0.05)

    def _failure(self, args: tuple[str, ...], output: str) -> MemtoolError:
        if ".lock': File exists" in output:
            lock = output.partition(".lock': File exists")[0].rpartition("'")[2] + ".lock"
            fix = f"if no git command is running, delete {self.root / lock}"
            return MemtoolError("git's lock file is in the way", fix, lock)
        command = args[2] if args[0] == "-c" else args[0]
        cause = f"git {command} failed in {self.root}:\n{output.strip()}"
        return MemtoolError(cause, "if the cause is not clear, run `memtool doctor`")

    def head(self) -> str | None:
        """HEAD's commit, read without starting git unless it keeps its refs in a table."""
        head = (files.read(self.git_dir / "HEAD") or b"").strip()
        if head.startswith(b"ref: "):
            ref, common = head[5:], self.common_dir()
            head = (files.read(common / os.fsdecode(ref)) or b"").strip()
            if not head:
                packed = files.read(common / "packed-refs") or b""
                before, found, _ = packed.partition(b" %b\n" % ref)
                head = before.rpartition(b"\n")[2] if found else b""
        if len(head) in (40, 64):
            return head.decode()
        return self.text("rev-parse", "--verify", "-q", "HEAD", check=False) or None

    def common_dir(self) -> Path:
        """The git folder that all of a repository's worktrees share."""
        return self.git_dir / os.fsdecode(files.read(self.git_dir / "commondir") or b".").strip()

    def config(self, key: str) -> str:
        return self.text("config", "--get", key, check=False)

    def identity(self) -> dict[str, str]:
        """Variables that supply a name and an email, only where the user has none."""
        known = self.text("config", "--get-regexp", r"^user\.(name|email)$", check=False)
        fallback = {"NAME": "memtool", "EMAIL": os.environ.get("EMAIL", "memtool@localhost")}
        present = environment()
        return {
            name: value
            for part, value in fallback.items()
            for name in (f"GIT_AUTHOR_{part}", f"GIT_COMMITTER_{part}")
            if f"user.{part.lower()} " not in known and name not in present
        }

    def tree(self, commit: str, *paths: str) -> list[Entry]:
        rows = (
            row.split("\t", 1) for row in fields(self.query("ls-tree", "-rz", commit, "--", *paths))
        )
        return [Entry(path, info.split()[2], info.split()[0]) for info, path in rows]

    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    def changes(self, old: str, new: str) -> dict[str, Entry | None]:
        """For each path that differs, what `new` has there."""
        return _raw_diff(self.query("diff-tree", "-r", "-z", "--no-renames", old, new))

    def staged(self) -> dict[str, Entry | None]:
        """What the commit being made changes. In a hook, git names the staging area to read."""
        index = os.environ.get("GIT_INDEX_FILE")
        env = {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}
        args = ("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev")
        return _raw_diff(self.query(*args, env=env))

    def uncommitted(self, *paths: str) -> list[str]:
        """Files that are staged, edited, deleted or new."""
        args = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        rows = fields(self.query(*OWN_IGNORES, *args, "--", *paths))
        new = (row[3:] for row in rows if row.startswith("??"))
        others = [p for p in new if not (layout.is_memory(p) or layout.is_project_file(p))]
        ignored = self._ignored(others) if others else set()
        return list(dict.fromkeys(row[3:] for row in rows if row[3:] not in ignored))

    def _ignored(self, paths: list[str]) -> set[str]:
        args, env = ("check-ignore", "-z", "--stdin"), {"GIT_LITERAL_PATHSPECS": "0"}
        return set(fields(self.query(*args, stdin=nul_separated(paths), check=False, env=env)))

    def unstage(self, paths: Iterable[str]) -> None:
        """Make the staging area agree with HEAD about these files."""
        args = ("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        if listed := nul_separated(paths):
            self.run(*args, stdin=listed)

    def committed(self) -> list[str]:
        """The paths in HEAD."""
        return fields(self.query("ls-tree", "-rz", "--name-only", "HEAD", check=False))

    def sizes(self, blobs: Iterable[str]) -> list[int]:
        """The size of each object; 0 for a missing one."""
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        output = self.query("cat-file", "--batch-check=%(objectsize)", stdin=request)
        return [int(line) if line.isdigit() else 0 for line in output.splitlines()]

    def contents(self, objects: Iterable[str]) -> list[bytes | None]:
        """Many blobs (ids, or `COMMIT:path`) in one call; None for a missing one."""
        request = "".join(f"{name}\n" for name in objects).encode()
        output = self.query("cat-file", "--batch", stdin=request) if request else b""
        found: list[bytes | None] = []
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            size = output[position : start - 1].rpartition(b" ")[2]
            found.append(output[start : start + int(size)] if size.isdigit() else None)
            position = start + int(size) + 1 if size.isdigit() else start
        return found


def _raw_diff(output: bytes) -> dict[str, Entry | None]:
    rows = fields(output)
    changed: dict[str, Entry | None] = {}
    for info, path in zip(rows[::2], rows[1::2], strict=True):
        _, mode, _, blob, _ = info.split()
        changed[path] = Entry(path, blob, mode) if blob.strip("0") else None
    return changed


def git_dir_of(root: Path) -> Path:
    """`.git`, or the folder that a worktree's or submodule's `.git` file points to."""
    dot_git = root / ".git"
    if dot_git.is_file():
        return root / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
    return dot_git
