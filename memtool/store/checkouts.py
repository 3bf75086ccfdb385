"""The repository around a working folder, and the evidence of which repository it is.

The evidence is a mapping with these keys. `project.yaml` records it under the same ones.

- `remotes`: the repository's own remote. Other remotes, under `others`, prove nothing.
- `roots`: its first commit. Forks and copies of a template share it, so it is only a hint.
- `clones`: hashes that stand for this very clone, under whatever name its folder has.
- `folders`: for a folder that is not a repository, its path.
"""

import os
import re
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.git.urls import address
from memtool.text import short_hash

Identities = Mapping[str, Sequence[str]]

_MAX_HOPS = 5  # from a clone to the folder that it was cloned from, and so on
_CACHE_FORMAT = 2
_SUBMODULE_PATH = r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$'


class BrokenRepository(MemtoolError):
    """A folder is in a repository, but git cannot say which one."""


class Checkout(NamedTuple):
    """A repository's work tree, or a plain folder.

    `name` is what a new project would be called. It is empty for a plain folder.
    """

    root: Path
    name: str
    identities: Identities

    @property
    def is_repository(self) -> bool:
        return "folders" not in self.identities

    @property
    def branch(self) -> str:
        """The current branch. It is empty on a detached HEAD, and outside a repository."""
        if not self.is_repository:
            return ""
        return Repo(self.root).branch()

    def described(self) -> list[str]:
        """Return the checkout as lines for a candidate's header. `from_description` reads them."""
        facts = {"folder": [str(self.root)], "name": [self.name], **self.identities}
        lines = []
        for key, values in facts.items():
            for value in values:
                if value:
                    lines.append(f"{key} {value}")
        return lines


class _Facts(TypedDict):
    """What git says about a repository. `source` is the local folder that it was cloned from."""

    name: str
    remotes: list[str]
    others: list[str]
    roots: list[str]
    clones: list[str]
    source: str


def from_description(lines: Iterable[str]) -> Checkout:
    """Rebuild a checkout from the lines that `Checkout.described` made."""
    facts: dict[str, list[str]] = {}
    for line in lines:
        key, _, value = line.partition(" ")
        facts.setdefault(key, []).append(value)
    folder = facts.pop("folder", [""])[0]
    name = facts.pop("name", [""])[0]
    return Checkout(Path(folder), name, facts)


def root_of(folder: Path) -> Path | None:
    """Return the top of the git work tree around a folder, without running git."""
    # Every hook event comes here several times, and strings are much cheaper than pathlib.
    top = str(folder)
    while not _is_git_entry(os.path.join(top, ".git")):
        parent = os.path.dirname(top)
        if parent == top:
            return None
        top = parent
    return Path(top)


def surrounds_home(root: Path) -> bool:
    """Return whether this is a dotfiles repository, whose folders have nothing else in common."""
    return Path.home().resolve().is_relative_to(root)


def _is_git_entry(path: str) -> bool:
    """Return whether a `.git` is a repository's, even a damaged or unreadable one.

    A sandbox may leave an empty `.git` behind, which is not.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    if not stat.S_ISDIR(status.st_mode):
        return status.st_size > 0
    if os.path.exists(f"{path}/HEAD") or os.path.exists(f"{path}/objects"):
        return True
    return not os.access(path, os.X_OK)


def enclosing_roots(folder: Path) -> list[Path]:
    """Return the work tree around a folder, then each one of which that is a submodule."""
    root = root_of(Path(os.path.realpath(folder)))
    if root is None:
        return []
    return [root, *_superprojects(root)]


def off_marker(root: Path) -> Path:
    """Return the file that `project off` makes. It moves with the repository."""
    return Repo(root).common_dir() / "memtool-off"


def is_off(folder: Path) -> bool:
    """Return whether memtool is off in this folder now. `off.was_off` answers for the past."""
    return turned_off(folder) is not None


def turned_off(folder: Path) -> Path | None:
    """Return the repository whose `project off` covers this folder, if there is one."""
    for root in enclosing_roots(folder):
        if os.path.exists(off_marker(root)):
            return root
    return None


def created_at(root: Path) -> float:
    """Return when this clone or worktree was made, or 0 if that cannot be told."""
    git_dir = Repo(root).git_dir
    # Git writes each of these once: the first for a worktree, the second for a repository.
    for name in ("commondir", "description"):
        try:
            made = (git_dir / name).stat().st_mtime
        except OSError:
            continue
        if made <= time.time():  # or else the clock was wrong
            return made
    return 0


def main_work_tree(root: Path) -> Path:
    """Return the work tree that this one was added to, or else this one."""
    common = Repo(root).common_dir().resolve()
    if common.name == ".git":
        return common.parent
    return root


def inspect(folder: Path, store: Repo) -> Checkout:
    """Identify the repository around a folder. The store itself is never one.

    Raises `BrokenRepository` if git cannot read it: taken for a plain folder, it would send
    writes to the global memories.
    """
    folder = folder.resolve()
    root = root_of(folder)
    plain = Checkout(folder, "", {"folders": [str(folder)]})
    if root is None or root.is_relative_to(store.root):
        return plain
    if root != folder and surrounds_home(root):
        return plain._replace(name=layout.slug(folder.name) or "project")
    try:
        return _identify(root, store)
    except (MemtoolError, OSError) as error:
        raise _broken(root, error) from error


def _broken(root: Path, error: MemtoolError | OSError) -> BrokenRepository:
    """Explain why a repository cannot be identified, and how to mend it."""
    prefix = f"cannot tell which project {root} is"
    if isinstance(error, FileNotFoundError) and (root / ".git").is_file():
        cause = f"{prefix}: the repository that its .git file points to is gone"
        return BrokenRepository(cause, "if that has moved, run `git worktree repair` in it")
    fix = "run `git status` there and mend what it reports, or work in another folder"
    if isinstance(error, MemtoolError):
        return BrokenRepository(f"{prefix}: {error.cause}", fix)
    return BrokenRepository(f"{prefix}: {error.filename}: {error.strerror}", fix)


def _identify(root: Path, store: Repo) -> Checkout:
    facts = _facts(root, Repo(root).common_dir(), store)
    identities = {
        "remotes": facts["remotes"],
        "others": facts["others"],
        "roots": facts["roots"],
        "clones": list(facts["clones"]),
    }
    # A clone of a local folder is the same project as that folder.
    for _ in range(_MAX_HOPS):
        if identities["remotes"] or not facts["source"]:
            break
        source = Path(facts["source"])
        common = source  # if it is a bare repository
        if os.path.exists(source / ".git"):
            common = Repo(source).common_dir()
        if not os.path.exists(common / "config"):  # it is gone, but may have been recorded
            identities["clones"].append(_hash_of_place(source / ".git", facts["roots"]))
            break
        facts = _facts(source, common, store)
        identities["remotes"] = facts["remotes"]
        identities["clones"] += facts["clones"]
    return Checkout(root, facts["name"], identities)


def parents(checkout: Checkout, store: Repo) -> list[Checkout]:
    """Return the repository of which this one is a submodule, then that one's, and so on."""
    if not checkout.is_repository:
        return []
    return [inspect(root, store) for root in _superprojects(checkout.root)]


def _superprojects(root: Path) -> list[Path]:
    found: list[Path] = []
    while True:
        outer = root_of(root.parent)
        if outer is None or outer == root:
            return found
        listed = files.read(outer / ".gitmodules")
        if not listed:
            return found
        submodules = re.findall(_SUBMODULE_PATH, os.fsdecode(listed))
        if root.relative_to(outer).as_posix() not in submodules:
            return found
        found.append(outer)
        root = outer


def repository_below(folder: Path, file: str) -> Path | None:
    """Return the repository that holds a file, if that lies inside this folder's own work tree.

    For a plain folder, it must lie inside the folder.
    """
    if not file or "\0" in file:
        return None
    root = root_of(Path(os.path.dirname(os.path.realpath(os.path.join(folder, file)))))
    if root is None:
        return None
    folder = Path(os.path.realpath(folder))
    top = root_of(folder) or folder
    if root == top or not root.is_relative_to(top):
        return None
    return root


def repositories_below(folder: Path, touched: Iterable[str]) -> list[Path]:
    """Return `repository_below` for each of these files, without those that are turned off."""
    roots = set()
    for file in touched:
        root = repository_below(folder, file)
        if root is not None and not is_off(root):
            roots.add(root)
    return sorted(roots)


def _facts(root: Path, common: Path, store: Repo) -> _Facts:
    """Return what git says about a repository, cached until its configuration changes."""
    common = common.resolve()
    config = (common / "config").stat()
    key = [_CACHE_FORMAT, str(common), config.st_ino, config.st_mtime_ns]
    cache = state.CHECKOUTS.of(store) / f"{config.st_dev}-{common.stat().st_ino}.json"
    cached: _Facts | None = files.read_json(cache, key)
    if cached is not None:
        return cached
    facts = _ask_git(Repo(root), common)
    # The facts of an empty repository will change with its first commit.
    if facts["roots"] or (common / "shallow").exists():
        files.write_json(cache, key, facts)
    return facts


def _ask_git(repo: Repo, common: Path) -> _Facts:
    # With its folder named, git also answers for a bare repository and for another owner's.
    env = {"GIT_DIR": str(common)}
    if repo.git_dir.exists():
        env = {"GIT_DIR": str(repo.git_dir)}

    main = common
    if common.name == ".git":
        main = common.parent
    name = main.name.removesuffix(".git")

    urls, tracked = _remotes(repo.query("config", "--local", "--list", "-z", env=env))
    url = _own_url(urls, tracked, name)
    own = address(url)
    remotes = []
    source = ""
    if own:
        remotes.append(own)
        name = own.rpartition("/")[2]
    elif url:
        source = os.path.realpath(main / url.removeprefix("file://"))
        source = source.removesuffix(f"{os.sep}.git")

    others = []
    for other_url in urls.values():
        other = address(other_url)
        if other and other != own:
            others.append(other)

    roots = []
    if not (common / "shallow").exists():  # a shallow clone lacks its real first commit
        # --ignore-missing, because HEAD names no commit in an empty repository.
        options = ("--max-parents=0", "--first-parent", "--ignore-missing")
        roots = repo.query("rev-list", *options, "HEAD", "--", env=env).decode().split()

    clones = [_hash_of_clone(common)]
    if roots:
        clones.append(_hash_of_place(common, roots))
    return _Facts(
        name=layout.slug(name) or "project",
        remotes=remotes,
        others=others,
        roots=roots,
        clones=clones,
        source=source,
    )


def _remotes(config: bytes) -> tuple[dict[str, str], list[str]]:
    """Return each remote's URL, and the remotes that branches track, from `config --list -z`."""
    urls: dict[str, str] = {}
    tracked = []
    for entry in os.fsdecode(config).split("\0"):
        key, _, value = entry.partition("\n")
        if key.startswith("remote.") and key.endswith(".url"):
            name = key.removeprefix("remote.").removesuffix(".url")
            urls.setdefault(name, value)  # git fetches from the first
        elif key.startswith("branch.") and key.endswith(".remote"):
            tracked.append(value)
    return urls, tracked


def _own_url(urls: Mapping[str, str], tracked: Sequence[str], folder_name: str) -> str:
    """Return the URL of the remote that is this repository itself, or an empty string."""
    choices = ["origin", *tracked]
    for name in reversed(list(urls)):
        if Path(urls[name]).stem.lower() == folder_name.lower():
            choices.append(name)
    for name in choices:
        # By convention, these two name the repository that this one was derived from.
        if name in urls and name not in ("upstream", "template"):
            return urls[name]
    return ""


def _hash_of_clone(common: Path) -> str:
    """Return a hash of this clone that survives a rename. A copy or a new clone gets another."""
    try:
        made = (common / "description").stat()  # git writes it once
    except OSError:
        folder = common.stat()
        return short_hash(f"{folder.st_dev} {folder.st_ino}")
    return short_hash(f"{made.st_ino} {made.st_mtime_ns}")


def _hash_of_place(common: Path, roots: Sequence[str]) -> str:
    """Return a hash of this clone that survives being restored from a backup to the same place."""
    return short_hash(f"{common} {' '.join(roots)}")
