"""Where the path to import lies, and what its files are called in reports and in memories."""

import os
from functools import cached_property
from pathlib import Path

from memtool.clients import known, rule_files
from memtool.clients.known import claude
from memtool.errors import MemtoolError
from memtool.git.repo import PATTERNS, Repo, nul_split
from memtool.store import checkouts


class Location:
    """The file or folder to import, with links resolved except in a file's own name.

    `folder` is that folder, or the file's. `root` is the repository around it, or else the
    folder that it is about.
    """

    def __init__(self, path: Path, store: Repo) -> None:
        if not os.path.exists(path):
            raise MemtoolError("there is no such file or folder", "check the path", str(path))
        if path.name == "MEMORY.md" and path.parent.name == "memory":
            path = path.parent  # the file is only an index of the notes beside it
        if path.is_dir():
            self.folder = path.resolve()
            self.path = self.folder
        else:
            self.folder = path.parent.resolve()
            self.path = self.folder / path.name

        self._checkout = checkouts.inspect(self.folder, store)
        self.in_repository = self._checkout.is_repository
        if self.in_repository:
            self.root = self._checkout.root
        else:
            self.root = above_tool_folder(self.folder)
        self._labels: dict[Path, str] = {}

    def label(self, file: Path) -> str:
        """Return a file's name for the report.

        That is its path in the repository, or else its path from the root with the root's name.
        """
        if file not in self._labels:
            if not file.is_relative_to(self.root):
                shown = file
            elif self.in_repository:
                shown = file.relative_to(self.root)
            else:
                shown = file.relative_to(self.root.parent)
            self._labels[file] = path_text(shown)
        return self._labels[file]

    def identity(self, file: Path) -> str:
        """Return a name for a file that is the same on every run, and in every clone."""
        if not self.in_repository:
            return path_text(file)
        identities = self._checkout.identities
        names = [*identities.get("roots", ()), *identities.get("remotes", ()), str(self.root)]
        return f"{names[0]}/{self.label(file)}"

    def source_field(self, file: Path, *, is_rules: bool, project_root: Path | None) -> str:
        """Return the `source` for a file's memories. `project_root` is their project's checkout.

        The hook finds the file by it, to learn whether the client has loaded that file itself. So
        a file that a client may load gets a full path, unless it is the project's own.
        """
        if claude.CLIENT.project_of_note(file):
            if project_root and file.parent == claude.CLIENT.notes_folder(project_root).resolve():
                return claude.CLIENT.notes_source + path_text(Path(file.name))
        elif not is_rules or (project_root == self.root and file.is_relative_to(self.root)):
            return self.label(file)
        home = Path.home().resolve()
        if file.is_relative_to(home):
            return path_text("~" / file.relative_to(home))
        return path_text(file)

    def possible_files(self, source_field: str) -> list[Path]:
        """Return where the file may be to which an earlier import gave this `source`."""
        if source_field.startswith(claude.CLIENT.notes_source):
            return [self.folder / source_field.removeprefix(claude.CLIENT.notes_source)]
        if source_field.startswith("~/"):
            return [Path.home().resolve() / source_field.removeprefix("~/")]
        return [self.root / source_field, self.root.parent / source_field]

    def first_commit(self, file: Path) -> str | None:
        """Return when a document was first committed, or None if it never was."""
        if not self.in_repository:
            return None
        return self._first_commits.get(self.label(file))

    @cached_property
    def _first_commits(self) -> dict[str, str]:
        return _first_commits(Repo(self.root))


def above_tool_folder(folder: Path) -> Path:
    """Return `app` for a folder such as `app/.cursor/rules`, and any other folder as it is."""
    for parent in (folder, *folder.parents):
        if parent.name not in rule_files.tool_folders():
            continue
        # What is under `.claude/projects` or `.claude/worktrees` is not about the folder above.
        below = folder.relative_to(parent).parts
        if not below or below[0] not in ("projects", "worktrees"):
            return parent.parent
    return folder


def user_folders() -> list[Path]:
    """Return the folders in which the clients keep the user's own files, such as `~/.claude`."""
    return [client.user_folder().resolve() for client in known.each()]


def path_text(path: Path) -> str:
    """Return a path with forward slashes, and with `?` for each byte that is not UTF-8."""
    return path.as_posix().encode(errors="replace").decode()


def _first_commits(repo: Repo) -> dict[str, str]:
    """Return when each document in a repository was first committed, following renames."""
    selection = ("--reverse", "--topo-order", "-M", "--diff-filter=AR")
    layout = ("--name-status", "-z", "--no-show-signature", "--format=%aI")
    documents = ("*.md", "*.markdown", "*.rst")
    # --ignore-missing, because HEAD names no commit in an empty repository.
    commits = ("--ignore-missing", "HEAD")
    log = repo.query("log", *selection, *layout, *commits, "--", *documents, env=PATTERNS)

    # Each commit gives its date, then `A PATH` for a new file and `R100 OLD NEW` for a renamed one.
    first: dict[str, str] = {}
    date = ""
    fields = iter(nul_split(log))
    for field in fields:
        field = field.strip()
        if field == "A":
            added = next(fields)
            first.setdefault(added, date)
        elif field.startswith("R"):
            old = next(fields)
            new = next(fields)
            first[new] = first.get(old, date)
        else:
            date = field
    return first
