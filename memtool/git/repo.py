"""A git repository. Every git command is started from here."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memtool import files, platforms, state
from memtool.errors import Busy, MemtoolError
from memtool.format import layout

# Variables to add to the environment of one command.
Env = Mapping[str, str] | None

# For a command whose paths are patterns in git's own syntax. By default they are literal.
PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}
# The user's global ignore file is meant for their code, and must not hide memories.
# Git for Windows knows this name too, and refuses Windows's own `nul`.
OWN_IGNORES = ("-c", "core.excludesFile=/dev/null")
LOCK_TIMEOUT = 2.0
NETWORK_SECONDS = 300

# Git sets these when it runs a hook. If memtool is called from another repository's hook, they
# would aim our commands at that repository.
_HOOK_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_DATE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
_ALWAYS_SET = {
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",  # `git status` would otherwise lock the staging area
    "LANGUAGE": "C",  # we look for some of git's messages
    platforms.PATH_ONLY_VARIABLE: "1",  # git-filter-repo starts git by its bare name
}
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
_LOCK_EXISTS = ".lock': File exists"
# A line of git's that blames the disk. It ends with the system's message, or with git's own.
_DISK_ERROR = (
    r"(?im)^(?:error|fatal): .*?(no space left on device|dis[ck] quota exceeded"
    r"|file too large|input/output error|read-only file system"
    r"|out of diskspace|unable to write new.index file)\.?$"
)
_HASH_LENGTHS = (40, 64)  # SHA-1 and SHA-256


class DiskFailure(MemtoolError):
    """Git failed because the disk is full, read-only or failing."""


class Entry(NamedTuple):
    """A file in a commit or in the staging area."""

    path: str
    blob: str
    mode: str = "100644"


class Change(NamedTuple):
    """One file, or one memory, before and after."""

    before: Entry | None = None
    after: Entry | None = None

    @property
    def path(self) -> str:
        """The file's path after the change or, if it was deleted, before."""
        entry = self.after or self.before
        return entry.path if entry else ""


def _inherited_variables() -> list[str]:
    """Return the names of the variables that another repository's hook has passed down to us."""
    names = list(_HOOK_VARIABLES)
    if "GIT_INDEX_FILE" in os.environ:  # in a hook, the author is that of the other commit
        names += ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"]
    return [name for name in names if name in os.environ]


def git_environment() -> dict[str, str]:
    """Return the environment for a child process that works on a repository of our choosing."""
    environment = dict(os.environ)
    for name in _inherited_variables():
        del environment[name]
    return environment | _ALWAYS_SET


@contextmanager
def _without_inherited_variables() -> Iterator[None]:
    """Hide the inherited variables from GitPython, which can add variables but not remove them."""
    removed = {}
    for name in _inherited_variables():
        removed[name] = os.environ.pop(name)
    try:
        yield
    finally:
        os.environ.update(removed)


def _git_program() -> str:
    program = platforms.find_program("git")
    if program is None:
        raise MemtoolError("git is not installed, or not on PATH", "install git 2.30 or later")
    return program


def _unmark(marker: Path, status: int) -> None:
    """Remove a command's marker, unless a signal ended it before it could remove its locks."""
    if status >= 0:
        with suppress(OSError):
            marker.unlink()


def nul_split(output: bytes) -> list[str]:
    """Return the fields of NUL-separated (`-z`) output."""
    return output.decode(errors="replace").split("\0")[:-1]


def nul_joined(paths: Iterable[str]) -> bytes:
    """Return paths as input for a command that takes `-z`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def line_joined(lines: Iterable[str]) -> bytes:
    """Return input for a command that reads one item from each line."""
    return "".join(f"{line}\n" for line in lines).encode()


class Repo:
    """A git work tree.

    There are three ways to run git: `query` reads, and starts quickly; `run` changes the
    repository; `talk` uses the network. The other methods are named commands built on them.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.git_dir = root / ".git"
        if self.git_dir.is_file():  # in a worktree or a submodule, it points to the real folder
            pointer = os.fsdecode(self.git_dir.read_bytes())
            self.git_dir = root / pointer.removeprefix("gitdir:").strip()
        self.state = self.git_dir / "memtool"

    @cached_property
    def real_root(self) -> Path:
        """The work tree's path, with links resolved."""
        return self.root.resolve()

    @property
    def is_initialised(self) -> bool:
        return (self.git_dir / "objects").exists() and (self.git_dir / "HEAD").exists()

    @property
    def is_team(self) -> bool:
        """Whether this is a team store, mounted inside a personal one."""
        return self.root.parent.name == layout.MOUNTS

    def common_dir(self) -> Path:
        """Return the git folder that all of a repository's worktrees share."""
        pointer = files.read(self.git_dir / "commondir") or b"."
        return self.git_dir / os.fsdecode(pointer).strip()

    # Running git

    def query(self, *args: str, stdin: bytes = b"", check: bool = True, env: Env = None) -> bytes:
        """Run a command that only reads, and return its output.

        A failure raises MemtoolError. With `check` off, it returns empty output instead.
        """
        import subprocess

        done = subprocess.run(
            [_git_program(), "-C", str(self.root), *args],
            input=stdin,
            capture_output=True,
            env=git_environment() | dict(env or {}),
        )
        if done.returncode == 0:
            return done.stdout
        if check:
            raise self._failure(args, done.stderr.decode(errors="replace"))
        return b""

    def text(self, *args: str, check: bool = True) -> str:
        """Run `query`, and return its output as stripped text."""
        return self.query(*args, check=check).decode(errors="replace").strip()

    def run(self, *args: str, stdin: bytes = b"", env: Env = None) -> str:
        """Run a command that changes the repository, and return its output.

        If another git holds a lock that it needs, it is tried again for a short while.
        """
        deadline = time.monotonic() + LOCK_TIMEOUT
        while True:
            status, output, errors = self._run_once(args, stdin, env)
            if status == 0:
                return output
            if _LOCK_EXISTS not in errors or time.monotonic() > deadline:
                raise self._failure(args, f"{output}\n{errors}")
            time.sleep(0.05)

    def _run_once(self, args: tuple[str, ...], stdin: bytes, env: Env) -> tuple[int, str, str]:
        """Run git through GitPython, and return its exit status, output and error output."""
        import tempfile

        program = _git_program()  # first, as without git GitPython's import fails at length
        from git import Git  # it is slow to import, and a prompt never needs it

        with tempfile.TemporaryFile() as source, _without_inherited_variables():
            source.write(stdin)
            source.seek(0)
            marker = self._mark_running()
            status, output, errors = Git(self.root).execute(
                [program, *args],
                istream=source,
                with_extended_output=True,
                with_exceptions=False,
                env=_ALWAYS_SET | dict(env or {}),
            )
        _unmark(marker, status)
        return status, str(output), errors

    def _mark_running(self) -> Path:
        """Record that a git command of ours is starting, and return the marker file.

        After a kill, the marker shows that git's lock files may be ours to remove (`locks.py`).
        """
        marker = self.state / state.GIT_RUNNING.name.replace("*", os.urandom(6).hex())
        with suppress(OSError):  # this is not a store, or git is about to fail too
            marker.touch()
        return marker

    def talk(self, *args: str) -> tuple[bool, str]:
        """Run a command that uses the network. Return whether it worked, and what it printed.

        Without a terminal, nothing may prompt and the command has a time limit.
        """
        import subprocess

        attended = platforms.is_terminal(sys.stdin)
        env = git_environment()
        timeout = None
        if not attended:
            env |= _NO_PROMPT
            timeout = NETWORK_SECONDS
        marker = self._mark_running()
        with subprocess.Popen(
            [_git_program(), "-C", str(self.root), *args],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=env,
            start_new_session=not attended,  # ssh prompts on any terminal that it can open
        ) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except BaseException as error:
                if attended:
                    process.terminate()
                else:
                    platforms.stop_tree(process)  # git, and the ssh that it started
                if isinstance(error, subprocess.TimeoutExpired):
                    return False, f"no answer in {NETWORK_SECONDS} seconds"
                raise
        _unmark(marker, process.returncode)
        if process.returncode:
            return False, errors
        return True, output

    def _failure(self, args: tuple[str, ...], output: str) -> MemtoolError:
        """Return the error for a command that failed with this output."""
        if _LOCK_EXISTS in output:
            # Git says: Unable to create 'PATH.lock': File exists
            before = output.partition(_LOCK_EXISTS)[0]
            lock = before.rpartition("'")[2] + ".lock"
            fix = f"if no git command is running, delete {self.root / lock}"
            return Busy("git's lock file is in the way", fix, lock)
        disk_error = re.search(_DISK_ERROR, output)
        if disk_error:
            fix = "check the disk and its free space, then run it again"
            return DiskFailure(f"git cannot use the disk: {disk_error[1]}", fix, str(self.root))
        while args[0] == "-c":  # settings come before the command's name
            args = args[2:]
        cause = f"git {args[0]} failed in {self.root}:\n{output.strip()}"
        return MemtoolError(cause, "if the cause is not clear, run `memtool doctor`")

    # The repository and its settings

    def init(self, object_format: str = "sha1") -> None:
        """Make the git folder. SHA-1 is what every host accepts, so git's default is not used."""
        self.run("init", "--quiet", "--initial-branch=main", f"--object-format={object_format}")

    def config(self, key: str) -> str:
        """Return the value of one of git's settings, or "" if it is not set."""
        return self.text("config", "--get", key, check=False)

    def set_config(self, key: str, value: str) -> None:
        """Set one of git's settings for this repository."""
        self.run("config", "--", key, value)

    def signs(self) -> bool:
        """Return whether git is set to sign commits."""
        return self.text("config", "--bool", "commit.gpgsign", check=False) == "true"

    def identity(self) -> dict[str, str]:
        """Return variables that supply a name and an email, only where the user has none."""
        configured = self.text("config", "--get-regexp", r"^user\.(name|email)$", check=False)
        fallbacks = {"NAME": "memtool", "EMAIL": os.environ.get("EMAIL", "memtool@localhost")}
        environment = git_environment()
        variables = {}
        for part, value in fallbacks.items():
            if f"user.{part.lower()} " in configured:
                continue
            for name in (f"GIT_AUTHOR_{part}", f"GIT_COMMITTER_{part}"):
                if name not in environment:
                    variables[name] = value
        return variables

    def hooks_folder(self) -> Path:
        """Return the folder from which git runs hooks, which a setting may have moved."""
        return self.root / self.text("rev-parse", "--git-path", "hooks")

    def worktrees(self, *, check: bool = True) -> list[Path]:
        """Return the folder of each of the repository's work trees, the main one first."""
        folders = []
        listing = self.query("worktree", "list", "--porcelain", check=check)
        for line in os.fsdecode(listing).split("\n"):
            if line.startswith("worktree "):
                folders.append(Path(line.removeprefix("worktree ")))
        return folders

    # HEAD and other names

    def head(self) -> str | None:
        """Return HEAD's commit, or None before the first one. Usually this does not start git."""
        head = (files.read(self.git_dir / "HEAD") or b"").strip()
        if head.startswith(b"ref: "):
            head = self._read_ref(head.removeprefix(b"ref: "))
        if len(head) in _HASH_LENGTHS:
            return head.decode()
        # There is no commit yet, or the refs are in a reftable, which only git can read.
        return self.text("rev-parse", "--verify", "-q", "HEAD", check=False) or None

    def _read_ref(self, ref: bytes) -> bytes:
        """Return a ref's value from its own file or from `packed-refs`, or else nothing."""
        common = self.common_dir()
        value = (files.read(common / os.fsdecode(ref)) or b"").strip()
        if value:
            return value
        packed = files.read(common / "packed-refs") or b""
        before, found, _ = packed.partition(b" " + ref + b"\n")
        if not found:
            return b""
        return before.rpartition(b"\n")[2]

    def branch(self) -> str:
        """Return the current branch's name, or "" on a detached HEAD."""
        head = os.fsdecode(files.read(self.git_dir / "HEAD") or b"").strip()
        uses_reftable = head.endswith("/.invalid")
        if head.startswith("ref: refs/heads/") and not uses_reftable:
            return head.removeprefix("ref: refs/heads/")
        return self.text("symbolic-ref", "-q", "HEAD", check=False).removeprefix("refs/heads/")

    def find_commit(self, name: str) -> str | None:
        """Return the commit that a hash, ref or other name stands for; None if there is none."""
        args = ("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
        return self.text(*args, check=False) or None

    # Commits' files

    def tree(self, commit: str, *paths: str) -> list[Entry]:
        """Return a commit's files: all of them, or those at or under these paths."""
        entries = []
        for row in nul_split(self.query("ls-tree", "-rz", commit, "--", *paths)):
            details, path = row.split("\t", 1)
            mode, _kind, blob = details.split()
            entries.append(Entry(path, blob, mode))
        return entries

    def empty_tree(self) -> str:
        """Return the id of the tree with no files, which depends on the object format."""
        return self.text("hash-object", "-t", "tree", "--stdin")

    def committed(self) -> list[str]:
        """Return the paths in HEAD."""
        return nul_split(self.query("ls-tree", "-rz", "--name-only", "HEAD", check=False))

    def changes(self, old: str, new: str) -> dict[str, Entry | None]:
        """Return, for each path at which two commits differ, what `new` has there."""
        return _new_entries(self.query("diff-tree", "-r", "-z", "--no-renames", old, new))

    def read(self, entries: Iterable[Entry | None]) -> dict[Entry, bytes]:
        """Return the content of each of these files. None is skipped."""
        wanted = dict.fromkeys(entry for entry in entries if entry)
        contents = self.contents(entry.blob for entry in wanted)
        found = {}
        for entry, data in zip(wanted, contents, strict=True):
            found[entry] = data or b""
        return found

    def sizes(self, blobs: Iterable[str]) -> list[int]:
        """Return the size of each object, or 0 for a missing one."""
        args = ("cat-file", "--batch-check=%(objectsize)", "--buffer")
        sizes = []
        for line in self.query(*args, stdin=line_joined(blobs)).splitlines():
            if line.isdigit():
                sizes.append(int(line))
            else:
                sizes.append(0)
        return sizes

    def contents(self, objects: Iterable[str]) -> list[bytes | None]:
        """Return the content of each object (an id or `COMMIT:path`); None for a missing one."""
        request = line_joined(objects)
        if not request:
            return []
        output = self.query("cat-file", "--batch", "--buffer", stdin=request)
        # Each answer is "ID TYPE SIZE\nCONTENT\n" or "NAME missing\n".
        found: list[bytes | None] = []
        position = 0
        while position < len(output):
            header_end = output.index(b"\n", position)
            size = output[position:header_end].rpartition(b" ")[2]
            position = header_end + 1
            if size.isdigit():
                end = position + int(size)
                found.append(output[position:end])
                position = end + 1
            else:
                found.append(None)
        return found

    # The staging area and the work tree

    def tracked(self, *patterns: str, check: bool = True) -> list[str]:
        """Return the paths in the staging area: all, or those that fit one of git's pathspecs."""
        output = self.query("ls-files", "-z", "--", *patterns, check=check, env=PATTERNS)
        # A path is listed once for each side of a conflict.
        paths = os.fsdecode(output).split("\0")[:-1]
        return list(dict.fromkeys(paths))

    def staged(self) -> dict[str, Entry | None]:
        """Return, for each path that the next commit would change, what it would have there."""
        env = {}
        if os.environ.get("GIT_INDEX_FILE"):  # in a hook, git names the staging area to read
            env["GIT_INDEX_FILE"] = os.path.abspath(os.environ["GIT_INDEX_FILE"])
        args = ("diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev")
        return _new_entries(self.query(*args, env=env))

    def uncommitted(self, *paths: str) -> list[str]:
        """Return the files that are staged, edited, deleted or new."""
        args = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        changed = []
        other_new_files = []
        for row in nul_split(self.query(*OWN_IGNORES, *args, "--", *paths)):
            status, path = row[:2], row[3:]
            changed.append(path)
            if status == "??" and not layout.is_memory(path) and not layout.is_project_file(path):
                other_new_files.append(path)
        # The global ignore file still applies to what is not ours, such as an editor's backups.
        ignored = self.ignored(other_new_files)
        return [path for path in dict.fromkeys(changed) if path not in ignored]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return the files among these that git ignores."""
        listed = nul_joined(paths)
        if not listed:
            return set()
        args = ("check-ignore", "-z", "--stdin")
        return set(nul_split(self.query(*args, stdin=listed, check=False, env=PATTERNS)))

    def unstage(self, paths: Iterable[str]) -> None:
        """Make the staging area agree with HEAD about these files."""
        listed = nul_joined(paths)
        if listed:
            args = ("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
            self.run(*args, stdin=listed)

    def refresh_staging_area(self) -> None:
        """Record the files' present times, so that git does not take a mere copy for an edit."""
        self.run("update-index", "-q", "--refresh")


def raw_diff(output: bytes) -> dict[str, list[Change]]:
    """Parse `--raw -z` output into each commit's changes. A diff with no commit is under ""."""
    commit = ""
    found: dict[str, list[Change]] = {commit: []}
    rows = iter(nul_split(output))
    for row in rows:
        if not row.startswith(":"):
            commit = row
            continue
        # The row has a mode for each parent and the result, a blob for each, and a status letter.
        path = next(rows)
        words = row.lstrip(":").split()[:-1]
        half = len(words) // 2
        modes, blobs = words[:half], words[half:]
        before = _entry(path, blobs[0], modes[0])
        after = _entry(path, blobs[-1], modes[-1])
        found.setdefault(commit, []).append(Change(before, after))
    return found


def _entry(path: str, blob: str, mode: str) -> Entry | None:
    """Return one side of a change, or None for the all-zero id that stands for no file."""
    if not blob.strip("0"):
        return None
    return Entry(path, blob, mode)


def _new_entries(output: bytes) -> dict[str, Entry | None]:
    """Parse one raw diff into what its new side has at each path."""
    return {change.path: change.after for change in raw_diff(output)[""]}
