"""A git repository. Every git command is started from here."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memtool import files
from memtool.errors import Busy, MemtoolError
from memtool.format import layout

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
Env = Mapping[str, str] | None  # variables to add for one command
LOCK_PATIENCE = 2.0
NETWORK_SECONDS = 300
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}  # for a command whose paths use git's own syntax
# The user's global ignore file is meant for their code, and must not hide memories.
OWN_IGNORES = ("-c", f"core.excludesFile={os.devnull}")


class Entry(NamedTuple):
    """A file in a commit or in the staging area."""

    path: str
    blob: str
    mode: str = "100644"


class Change(NamedTuple):
    """One file, or one memory, before and after."""

    before: Entry | None = None
    after: Entry | None = None


def _inherited() -> list[str]:
    names = _INHERITED.split()
    if "GIT_INDEX_FILE" in os.environ:  # in a hook, the author is that of the other commit
        names += ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"]
    return [name for name in names if name in os.environ]


def git_environment() -> dict[str, str]:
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


def nul_split(output: bytes) -> list[str]:
    """The fields of NUL-separated (`-z`) output."""
    return output.decode(errors="replace").split("\0")[:-1]


def nul_joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def line_joined(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


class Repo:
    """A git work tree. `query` is for reading, and starts quickly; `run` is for changes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.git_dir = root / ".git"
        if self.git_dir.is_file():  # in a worktree or a submodule, it points to the real folder
            pointer = os.fsdecode(self.git_dir.read_bytes())
            self.git_dir = root / pointer.removeprefix("gitdir:").strip()
        self.state = self.git_dir / "memtool"

    @cached_property
    def real_root(self) -> Path:
        """The work tree's path, without links."""
        return self.root.resolve()

    def query(self, *args: str, stdin: bytes = b"", check: bool = True, env: Env = None) -> bytes:
        """Git's output. When `check` is off, a failure gives nothing."""
        import subprocess

        try:
            done = subprocess.run(
                ["git", "-C", str(self.root), *args],
                input=stdin,
                capture_output=True,
                env=git_environment() | dict(env or {}),
            )
        except FileNotFoundError:
            raise MemtoolError(*_NO_GIT) from None
        if done.returncode and check:
            raise self._failure(args, done.stderr.decode(errors="replace"))
        return b"" if done.returncode else done.stdout

    def text(self, *args: str, check: bool = True) -> str:
        return self.query(*args, check=check).decode(errors="replace").strip()

    def run(self, *args: str, stdin: bytes = b"", env: Env = None) -> str:
        """Change the repository, waiting briefly for a lock that another git holds."""
        import shutil
        import tempfile

        if not shutil.which("git"):
            raise MemtoolError(*_NO_GIT)
        from memtool.git.gitpython import Git

        deadline = time.monotonic() + LOCK_PATIENCE
        with tempfile.TemporaryFile() as source, _without_inherited():
            source.write(stdin)
            while True:
                source.seek(0)
                status, output, errors = Git(self.root).execute(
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

    def talk(self, *args: str) -> tuple[bool, str]:
        """Run a command that uses the network. Gives whether it worked, and what it printed.

        Without a terminal, nothing may prompt and the command has a time limit.
        """
        import signal
        import subprocess

        attended = sys.stdin is not None and sys.stdin.isatty()
        env = git_environment() | ({} if attended else _NO_PROMPT)
        with subprocess.Popen(
            ["git", "-C", str(self.root), *args],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=env,
            start_new_session=not attended,  # ssh prompts on any terminal that it can open
        ) as process:
            try:
                output, errors = process.communicate(timeout=None if attended else NETWORK_SECONDS)
            except BaseException as error:
                if attended or sys.platform == "win32":
                    process.terminate()
                elif process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)
                if not isinstance(error, subprocess.TimeoutExpired):
                    raise
                return False, f"no answer in {NETWORK_SECONDS} seconds"
        return (False, errors) if process.returncode else (True, output)

    def _failure(self, args: tuple[str, ...], output: str) -> MemtoolError:
        if ".lock': File exists" in output:
            lock = output.partition(".lock': File exists")[0].rpartition("'")[2] + ".lock"
            fix = f"if no git command is running, delete {self.root / lock}"
            return Busy("git's lock file is in the way", fix, lock)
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

    def branch(self) -> str:
        """The current branch's name; empty on a detached HEAD."""
        head = os.fsdecode(files.read(self.git_dir / "HEAD") or b"").strip()
        if head.startswith("ref: refs/heads/") and not head.endswith("/.invalid"):  # a table's mark
            return head.removeprefix("ref: refs/heads/")
        return self.text("symbolic-ref", "-q", "HEAD", check=False).removeprefix("refs/heads/")

    def signs(self) -> bool:
        return self.text("config", "--bool", "commit.gpgsign", check=False) == "true"

    def init(self, object_format: str = "sha1") -> None:
        """Make the git folder. SHA-1 is what every host accepts, so git's default is not used."""
        self.run("init", "--quiet", "--initial-branch=main", f"--object-format={object_format}")

    @property
    def is_initialised(self) -> bool:
        return (self.git_dir / "objects").exists() and (self.git_dir / "HEAD").exists()

    @property
    def is_team(self) -> bool:
        """Whether this is a team store, mounted inside a personal one."""
        return self.root.parent.name == layout.MOUNTS

    def common_dir(self) -> Path:
        """The git folder that all of a repository's worktrees share."""
        return self.git_dir / os.fsdecode(files.read(self.git_dir / "commondir") or b".").strip()

    def config(self, key: str) -> str:
        return self.text("config", "--get", key, check=False)

    def identity(self) -> dict[str, str]:
        """Variables that supply a name and an email, only where the user has none."""
        known = self.text("config", "--get-regexp", r"^user\.(name|email)$", check=False)
        fallback = {"NAME": "memtool", "EMAIL": os.environ.get("EMAIL", "memtool@localhost")}
        present = git_environment()
        return {
            name: value
            for part, value in fallback.items()
            for name in (f"GIT_AUTHOR_{part}", f"GIT_COMMITTER_{part}")
            if f"user.{part.lower()} " not in known and name not in present
        }

    def tree(self, commit: str, *paths: str) -> list[Entry]:
        listing = nul_split(self.query("ls-tree", "-rz", commit, "--", *paths))
        rows = (row.split("\t", 1) for row in listing)
        return [Entry(path, info.split()[2], info.split()[0]) for info, path in rows]

    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    def changes(self, old: str, new: str) -> dict[str, Entry | None]:
        """For each path that differs, what `new` has there."""
        return _results(self.query("diff-tree", "-r", "-z", "--no-renames", old, new))

    def staged(self) -> dict[str, Entry | None]:
        """What the commit being made changes. In a hook, git names the staging area to read."""
        index = os.environ.get("GIT_INDEX_FILE")
        env = {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}
        args = ("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev")
        return _results(self.query(*args, env=env))

    def uncommitted(self, *paths: str) -> list[str]:
        """Files that are staged, edited, deleted or new."""
        args = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        rows = nul_split(self.query(*OWN_IGNORES, *args, "--", *paths))
        new = (row[3:] for row in rows if row.startswith("??"))
        others = [p for p in new if not (layout.is_memory(p) or layout.is_project_file(p))]
        ignored = self.ignored(others) if others else set()
        return list(dict.fromkeys(row[3:] for row in rows if row[3:] not in ignored))

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """The files among these that git ignores."""
        args, listed = ("check-ignore", "-z", "--stdin"), nul_joined(paths)
        return set(nul_split(self.query(*args, stdin=listed, check=False, env=PATTERNS)))

    def unstage(self, paths: Iterable[str]) -> None:
        """Make the staging area agree with HEAD about these files."""
        args = ("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        if listed := nul_joined(paths):
            self.run(*args, stdin=listed)

    def committed(self) -> list[str]:
        """The paths in HEAD."""
        return nul_split(self.query("ls-tree", "-rz", "--name-only", "HEAD", check=False))

    def read(self, entries: Iterable[Entry | None]) -> dict[Entry, bytes]:
        """The content of each of these files."""
        wanted = dict.fromkeys(filter(None, entries))
        contents = self.contents(entry.blob for entry in wanted)
        return {entry: data or b"" for entry, data in zip(wanted, contents, strict=True)}

    def sizes(self, blobs: Iterable[str]) -> list[int]:
        """The size of each object; 0 for a missing one."""
        output = self.query(
            "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=line_joined(blobs)
        )
        return [int(line) if line.isdigit() else 0 for line in output.splitlines()]

    def contents(self, objects: Iterable[str]) -> list[bytes | None]:
        """Many blobs (ids, or `COMMIT:path`) in one call; None for a missing one."""
        request = line_joined(objects)
        output = self.query("cat-file", "--batch", "--buffer", stdin=request) if request else b""
        found: list[bytes | None] = []
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            size = output[position : start - 1].rpartition(b" ")[2]
            found.append(output[start : start + int(size)] if size.isdigit() else None)
            position = start + int(size) + 1 if size.isdigit() else start
        return found


def raw_diff(output: bytes) -> dict[str, list[Change]]:
    """The changes in the output of `git diff --raw -z`, by commit. A lone diff is under ""."""
    rows, commit = iter(nul_split(output)), ""
    found: dict[str, list[Change]] = {"": []}
    for row in rows:
        if not row.startswith(":"):
            commit = row
            continue
        path, words = next(rows), row.lstrip(":").split()[:-1]
        half = len(words) // 2  # each parent's mode and the result's, then the same for blobs
        sides = zip((words[half], words[-1]), (words[0], words[half - 1]), strict=True)
        entries = (Entry(path, blob, mode) if blob.strip("0") else None for blob, mode in sides)
        found.setdefault(commit, []).append(Change(*entries))
    return found


def _results(output: bytes) -> dict[str, Entry | None]:
    return {(new or old or Entry("", "")).path: new for old, new in raw_diff(output)[""]}
