"""The working folder, and the evidence of which repository it is.

The evidence is a mapping with these keys. `project.yaml` records it under the same ones.

- `remotes`: the repository's own remote. Other remotes, under `others`, prove nothing.
- `roots`: its first commit. Forks and copies of a template share it, so it is only a hint.
- `clones`: hashes that stand for this very clone, under whatever name its folder has.
- `folders`: for a folder that is not a repository, its path.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files, state
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.git.urls import address
from memtool.text import short_hash

Identities = Mapping[str, Sequence[str]]

_MAX_HOPS = 5  # from a clone to the folder that it was cloned from, and so on


class Checkout(NamedTuple):
    """`name` is what a new project would be called. It is empty for a plain folder."""

    root: Path
    name: str
    identities: Identities

    @property
    def is_repository(self) -> bool:
        return "folders" not in self.identities

    @property
    def branch(self) -> str:
        """Empty on a detached HEAD, and outside a repository."""
        return Repo(self.root).branch() if self.is_repository else ""

    def described(self) -> list[str]:
        """The checkout as lines for a candidate's header. `from_description` reads them."""
        facts = {"folder": [str(self.root)], "name": [self.name], **self.identities}
        return [f"{key} {value}" for key, values in facts.items() for value in values if value]


def from_description(lines: Iterable[str]) -> Checkout:
    facts: dict[str, list[str]] = {}
    for line in lines:
        key, _, value = line.partition(" ")
        facts.setdefault(key, []).append(value)
    return Checkout(Path(facts.pop("folder", [""])[0]), facts.pop("name", [""])[0], facts)


def root_of(folder: Path) -> Path | None:
    """The top of the git work tree around a folder. A sandbox may leave an empty `.git` behind."""
    for top in (folder, *folder.parents):
        if os.path.exists(f"{top}/.git/HEAD") or os.path.isfile(f"{top}/.git"):
            return top
    return None


def off_marker(root: Path) -> Path:
    """`project off` makes this file. It moves with the repository, and its worktrees share it."""
    return Repo(root).common_dir() / "memtool-off"


def is_off(folder: Path) -> bool:
    return turned_off(folder) is not None


def turned_off(folder: Path) -> Path | None:
    """The repository around this folder, or one of which that is a submodule, if it is off."""
    root = root_of(Path(os.path.realpath(folder)))
    roots = (root, *_superprojects(root)) if root else ()
    return next((top for top in roots if off_marker(top).exists()), None)


def inspect(folder: Path, store: Repo) -> Checkout:
    """Identify the repository around a folder. The store itself is never one."""
    folder = folder.resolve()
    root, plain = root_of(folder), Checkout(folder, "", {"folders": [str(folder)]})
    if root is None or root.is_relative_to(store.root):
        return plain
    if root != folder and Path.home().resolve().is_relative_to(root):
        # A dotfiles repository surrounds every folder, and they have nothing else in common.
        return plain._replace(name=layout.slug(folder.name) or "project")
    facts = _facts(root, Repo(root).common_dir(), store)
    if not facts:
        return plain
    identities = {key: facts[key] for key in ("remotes", "others", "roots", "clones")}
    for _ in range(_MAX_HOPS):  # a clone of a local folder is the same project as that folder
        if not (facts["source"] and identities["remotes"] == []):
            break
        source = Path(facts["source"])
        common = Repo(source).common_dir() if (source / ".git").exists() else source
        if not (found := _facts(source, common, store)):
            identities["clones"] += [_place_mark(source / ".git", facts["roots"])]
            break
        facts = found
        identities["remotes"] = facts["remotes"]
        identities["clones"] = [*identities["clones"], *facts["clones"]]
    return Checkout(root, facts["name"], identities)


def parents(checkout: Checkout, store: Repo) -> Iterator[Checkout]:
    """The repository of which this one is a submodule, then that one's, and so on."""
    roots = _superprojects(checkout.root) if checkout.is_repository else ()
    return (inspect(root, store) for root in roots)


def _superprojects(root: Path) -> Iterator[Path]:
    while (outer := root_of(root.parent)) and outer != root:
        listed = os.fsdecode(files.read(outer / ".gitmodules") or b"")
        paths = re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', listed) if listed else []
        if root.relative_to(outer).as_posix() not in paths:
            return
        yield (root := outer)


def repositories_below(folder: Path, touched: Iterable[str]) -> list[Path]:
    """The repositories inside this folder's own, or inside the folder, that hold these files.

    Those that are turned off are left out.
    """
    top = root_of(folder := folder.resolve()) or folder
    whole = (Path(os.path.realpath(folder / name)) for name in touched if "\0" not in name)
    roots = {root_of(path.parent) for path in whole if path.is_relative_to(top)}
    return sorted(root for root in roots if root and top in root.parents and not is_off(root))


def _facts(root: Path, common: Path, store: Repo) -> dict[str, Any] | None:
    """What git says of a repository, cached until its configuration changes."""
    common = common.resolve()
    try:
        config = (common / "config").stat()
    except OSError:
        return None
    key = [2, str(common), config.st_ino, config.st_mtime_ns]
    cache = state.CHECKOUTS.of(store) / f"{config.st_dev}-{common.stat().st_ino}.json"
    facts: dict[str, Any] | None = files.recall(cache, key)
    if facts is None:
        facts = _ask_git(Repo(root), common)
        if facts["roots"] or (common / "shallow").exists():  # else a commit will change it
            files.remember(cache, key, facts)
    return facts


def _ask_git(repo: Repo, common: Path) -> dict[str, Any]:
    env = {"GIT_DIR": str(repo.git_dir if repo.git_dir.exists() else common)}

    def ask(*args: str) -> list[str]:
        return os.fsdecode(repo.query(*args, check=False, env=env)).splitlines()

    listed = ask("config", "--local", "--get-regexp", r"^(remote\..*\.url|branch\..*\.remote)$")
    settings = [line.partition(" ")[::2] for line in listed]
    urls = {key[7:-4]: url for key, url in reversed(settings) if key.startswith("remote.")}
    tracked = [name for key, name in settings if key.startswith("branch.")]
    main = common.parent if common.name == ".git" else common
    folder_name = main.name.removesuffix(".git")
    namesakes = [n for n, url in urls.items() if Path(url).stem.lower() == folder_name.lower()]
    choices = [n for n in ("origin", *tracked, *namesakes) if n not in ("upstream", "template")]
    url = next((urls[name] for name in choices if name in urls), "")
    own = address(url)
    shallow = (common / "shallow").exists()
    roots = [] if shallow else ask("rev-list", "--max-parents=0", "--first-parent", "HEAD")
    source = os.path.realpath(main / url.removeprefix("file://")) if url and not own else ""
    return {
        "name": layout.slug(own.rpartition("/")[2] if own else folder_name) or "project",
        "remotes": [own] if own else [],
        "others": [other for other in map(address, urls.values()) if other not in (None, own)],
        "roots": roots,
        "clones": [_birth_mark(common), *([_place_mark(common, roots)] if roots else [])],
        "source": source.removesuffix(f"{os.sep}.git"),
    }


def _birth_mark(common: Path) -> str:
    """A hash of this clone that survives a rename. A copy or a new clone gets another."""
    with suppress(OSError):
        made = (common / "description").stat()  # git writes it once
        return short_hash(f"{made.st_ino} {made.st_mtime_ns}")
    return short_hash(f"{common.stat().st_dev} {common.stat().st_ino}")


def _place_mark(common: Path, roots: Sequence[str]) -> str:
    """A hash of this clone that survives being restored from a backup to the same place."""
    return short_hash(f"{common} {' '.join(roots)}")
