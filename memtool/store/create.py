"""Make a store from the template, or from a remote."""

from pathlib import Path

from memtool import files, platforms, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git import locks, log, remote, urls
from memtool.git.repo import Repo
from memtool.store import githook, settings, transaction, trust, validation

TEAM = ".memtool-team"
_TEAM_NOTE = b"This store is a team's. memtool refuses to sync a personal store into it.\n"
_TEAM_README = """\
# Team memory

This repository holds the decisions and rules that the team's coding assistants are given, through
memtool. Each is one Markdown file, which you can read and edit here.

| Folder | Holds |
|---|---|
| `memories/projects/NAME/active/` | What holds now in one project |
| `memories/global/active/` | What holds now in all of them |
| `archived/`, beside each | What was replaced or retired, with the reason |

## Use it

Install memtool, and run `memtool setup` in a code repository whose `.memtool.yaml` names this one.
Anywhere else, run `memtool store add team URL` with this repository's URL. `memtool share` then
offers the team your own memories, and `memtool history` shows who changed what, and why.

## Review a change

Ask whether the text is true, and fit for all who can read this repository. These fields do more:

| Field | Effect |
|---|---|
| `pinned: true` | Every conversation starts with it |
| `guard: true` | An assistant is stopped before it runs one of the memory's `commands` |
| `forbid` | A command or an added line that matches breaks the rule |

Merge, squash or rebase as you like. To reject a pull request, close it and delete its branch.
"""


def create(root: Path, *, team: bool = False) -> None:
    """Make a store, or repair the git hook and the permissions of an existing one."""
    repo = Repo(root)
    _refuse_foreign(repo)
    root.mkdir(parents=True, exist_ok=True)
    root.chmod(0o700)
    with files.locked(state.lock(repo, "init"), transaction.LOCK_TIMEOUT):
        if not repo.is_initialised:
            locks.clear_abandoned(repo)  # there is no store yet, so no other writer
            repo.init()
        githook.install(repo)
        has_template = repo.head() and repo.tree("HEAD", layout.CONFIG)
        if not has_template:
            _commit_template(repo, team)
        trust.note_template(repo)


def clone(url: str, root: Path) -> None:
    """Copy a store from a remote, or finish doing so. An empty remote is only recorded."""
    repo = Repo(root)
    url = urls.absolute(url, Path.cwd())
    _refuse_foreign(repo)
    if (repo.git_dir / "HEAD").exists() and repo.head():
        if not urls.same(url, remote.url_of(repo) or str(root)):
            fix = "`memtool sync --remote URL` merges the two"
            raise MemtoolError(f"there is a store at {root} already", fix)
        return
    # If the remote turns out to be unusable, only what this call made is removed again.
    new_folder = None
    if not root.exists():
        new_folder = root
    elif not repo.git_dir.exists():
        new_folder = repo.git_dir
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(state.lock(repo, "init"), transaction.LOCK_TIMEOUT):
        locks.clear_abandoned(repo)  # there is no store yet, so no other writer
        try:
            remote.init_for(repo, url)
            branch = remote.fetch(repo)
            if branch.tip:
                validation.check_commit(repo, branch.tip)
        except MemtoolError:
            if new_folder:
                remove(new_folder)
            raise
        repo.run("symbolic-ref", "HEAD", f"refs/heads/{branch.name}")
        remote.follow(repo, branch)
        if branch.tip:
            _check_out(repo, branch.tip)


def _check_out(repo: Repo, commit: str) -> None:
    """Write a commit's files. Only those that an interrupted checkout left are overwritten."""
    begun = state.CLONING.of(repo)
    if platforms.names_in(repo.root) == [".git"]:
        begun.touch()
    if begun.exists():
        repo.run("read-tree", "--reset", "-u", commit)
    else:
        repo.run("read-tree", "-m", "-u", commit)  # this refuses to overwrite the user's files
    repo.run("update-ref", "-m", "clone", "HEAD", commit)
    begun.unlink(missing_ok=True)


def remove(folder: Path) -> None:
    """Delete a repository, or as much of it as can be deleted."""
    platforms.remove(folder, ignore_errors=True)


def _refuse_foreign(repo: Repo) -> None:
    """Refuse a folder that holds other files, and a store of a newer format."""
    if not repo.root.exists():
        return
    has_files = any(name != ".git" for name in platforms.names_in(repo.root))
    looks_like_store = (repo.root / "memories").is_dir() or repo.state.exists()
    if has_files and not looks_like_store:
        fix = "set MEMTOOL_HOME to a new or empty folder"
        raise MemtoolError(f"{repo.root} holds other files, and is not a store", fix)
    if (repo.root / layout.CONFIG).exists() and (repo.git_dir / "HEAD").exists():
        settings.load(repo)


def _commit_template(repo: Repo, team: bool) -> None:
    """Commit the files of a new store. One that the user already has keeps its content."""
    template = files.packaged("template-repo")
    with transaction.begin(repo) as tx:
        for file in sorted(template.rglob("*")):
            if not file.is_file():
                continue
            path = file.relative_to(template).as_posix()
            content = tx.read(path, edited=True)
            if content is None:
                content = file.read_bytes()
            tx.write(path, content)
        if team:
            tx.write(TEAM, _TEAM_NOTE)
        if team and not any(path.upper().startswith("README") for path in repo.committed()):
            tx.write("README.md", _TEAM_README.encode())
        tx.commit(log.Message("init", "a new memory store"))
