"""Which files under a path are worth reading, what each is, and whose they are."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memtool.clients import folders
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo, nul_split
from memtool.importers import replacements, written_dates
from memtool.importers.report import Report
from memtool.store import checkouts

KINDS = ("notes", "rules", "decisions")
DOCUMENTS = (".md", ".mdc", ".markdown", ".rst")

_NOT_A_DOCUMENT = "not Markdown or reStructuredText"
_HOMES = tuple(f".{client}" for client in folders.CLIENTS)
_CLIENTS = (*_HOMES, ".windsurf", ".github", ".clinerules")
_INSTRUCTIONS = re.compile(
    r"(?i)(claude(\.local)?|agents?(\.override)?|gemini|qwen|copilot-instructions)\.md"
    r"|.*\.instructions\.md|\.(cursor|windsurf|cline)rules|.*\.mdc"
)
_RULE_FOLDER = re.compile(r"/\.((claude|cursor|windsurf)/rules|clinerules)/")
_RECORD_FOLDER = re.compile(
    r"(?i)adrs?|rfcs?|peps?|(\w+[-_ ])?decisions?([-_ ](records?|log))?|.*决策(记录)?"
)
_TEMPLATE_FOLDER = re.compile(r"(?i)[\W\d_]*(templates|模板)[\W_]*")
_FOREIGN = ("node_modules", "vendor", "third_party", "site-packages", "venv", "__pycache__")
_CODE = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "pom.xml", "node_modules", "src")


class Found(NamedTuple):
    """`kind` is one of KINDS, `export`, `memory` (a store's own file), or `numbered`."""

    file: Path
    kind: str


class Survey:
    """A path to import. `root` is the repository around it, else its own folder."""

    def __init__(self, path: Path, store: Repo, kind: str | None, report: Report) -> None:
        if kind not in (None, *KINDS):
            raise MemtoolError(f"{kind!r} is not a kind of file", f"use one of {', '.join(KINDS)}")
        if not os.path.exists(path):
            raise MemtoolError("there is no such file or folder", "check the path", str(path))
        if path.name == "MEMORY.md" and path.parent.name == "memory":  # the folder's index
            path = path.parent
        self.path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        self.folder = self.path if path.is_dir() else self.path.parent
        self.kind, self.report = kind, report
        self.checkout = checkouts.inspect(self.folder, store)
        self.root = (
            self.checkout.root if self.checkout.is_repository else _outside_client(self.folder)
        )
        self.is_store = (path / layout.CONFIG).is_file() and (path / "memories/global").is_dir()
        self.is_repository = False
        self._claude = folders.of_user("claude").resolve().as_posix()
        self._labels: dict[Path, str] = {}
        self.files = list(self._choose()) if path.is_dir() else [self._single()]

    def label(self, file: Path) -> str:
        """A file as the user knows it."""
        if file not in self._labels:
            base = self.root if self.checkout.is_repository else self.root.parent
            inside = file.is_relative_to(self.root)
            self._labels[file] = _text(file.relative_to(base) if inside else file)
        return self._labels[file]

    def address(self, file: Path, *, is_rules: bool, checkout: Path | None) -> str:
        """A memory's `source`. `loads_itself` finds by it a file that a client may load.

        `checkout` is that of the project which the memory goes to, if it is known.
        """
        if self._claude_project(file):
            if checkout and file.parent == folders.claude_memory(checkout).resolve():
                return folders.CLAUDE_MEMORY + _text(Path(file.name))
        elif not is_rules or (checkout == self.root and file.is_relative_to(self.root)):
            return self.label(file)
        home = Path.home().resolve()
        return _text("~" / file.relative_to(home) if file.is_relative_to(home) else file)

    def places(self, address: str) -> list[Path]:
        """Where the file may be that an earlier import gave this `source`."""
        if address.startswith(folders.CLAUDE_MEMORY):
            return [self.folder / address.removeprefix(folders.CLAUDE_MEMORY)]
        if address.startswith("~/"):
            return [Path.home().resolve() / address.removeprefix("~/")]
        return [self.root / address, self.root.parent / address]

    def first_commit(self, file: Path) -> str | None:
        """When the file was first committed."""
        return self._first_commits.get(self.label(file)) if self.checkout.is_repository else None

    @cached_property
    def _first_commits(self) -> dict[str, str]:
        return written_dates.first_commits(Repo(self.root))

    def origin(self, file: Path) -> str:
        """The same for a file on every run and, in a repository, in every clone."""
        if not self.checkout.is_repository:
            return _text(file)
        identities = self.checkout.identities
        known = (v for kind in ("roots", "remotes") for v in identities.get(kind, ()))
        return f"{next(known, self.root)}/{self.label(file)}"

    def ignored_files(self, paths: list[Path]) -> set[Path]:
        """Those of these files that git ignores, or that link to one that it ignores."""
        inside = {p: {q for q in (p, p.resolve()) if q.is_relative_to(self.root)} for p in paths}
        asked = [self.path, *(q for both in inside.values() for q in both)]
        ignored = set(map(Path, Repo(self.root).ignored(map(str, asked))))
        # Whoever names an ignored folder means the files in it.
        return set() if self.path in ignored else {p for p in paths if inside[p] & ignored}

    def scope_of(self, file: Path) -> str:
        """The subfolder that a rule file applies to; empty for the whole project."""
        if not (_INSTRUCTIONS.fullmatch(file.name) or _RULE_FOLDER.search(file.as_posix())):
            return ""
        folder = _outside_client(file.parent)
        if folder == file.parent and file.name.endswith((".mdc", ".instructions.md")):  # loose
            return ""
        return _text(folder.relative_to(self.root)) if self.root in folder.parents else ""

    @property
    def is_user_wide(self) -> bool:
        """Whether these are the rules that a client applies in every project."""
        homes = [*_user_folders(), *(Path.home().resolve() / name for name in _CLIENTS)]
        in_client = any(map(self.path.is_relative_to, homes))
        return in_client and not any(self._claude_project(found.file) for found in self.files)

    def owner(self, working: Path) -> Path | None:
        """The folder that these files are about, where they say so. The user is in `working`."""
        slugs = {self._claude_project(found.file) for found in self.files} - {""}
        if len(slugs) > 1:
            fix = "import each PROJECT/memory folder by itself"
            raise MemtoolError("it holds the memory of several projects", fix, str(self.path))
        if slugs:
            return self._named_by(slugs.pop(), working)
        about_code = any(found.kind != "notes" for found in self.files)
        return self.root if about_code and self.checkout.is_repository else None

    def _named_by(self, slug: str, working: Path) -> Path | None:
        """Claude Code gives folders one name if they differ only outside A to Z and 0 to 9."""
        if folders.claude_memory(working).parent.name == slug:
            return working
        found = list(_unslug(Path(self.path.anchor), slug))
        if len(found) > 1:
            cause = f"it may be the memory of {' or of '.join(map(str, found))}"
            fix = "run the import inside the right one, or pass --project"
            raise MemtoolError(cause, fix, str(self.path))
        if not found:
            reason = "the folder that it was kept for is gone, so it goes to this one's project"
            self.report.warn(self.label(self.path), reason)
        return found[0] if found else None

    def _claude_project(self, file: Path) -> str:
        """The name of the folder under `projects/`, for a note from Claude Code's memory."""
        home, found, rest = file.as_posix().rpartition("/projects/")
        slug, _, inside = rest.partition("/")
        is_claude = found and (home == self._claude or home.endswith("/.claude"))
        return slug if is_claude and inside.startswith("memory/") else ""

    def _single(self) -> Found:
        if self.path.suffix.lower() in (".jsonl", ".ndjson", ".json") or not self.path.is_file():
            return Found(self.path, "export")  # or a pipe from `memtool export`
        kind = self.kind or self._kind_of(self.path)
        if not kind and self.path.suffix.lower() not in (*DOCUMENTS, ".txt"):
            return Found(self.path, "export")
        return Found(self.path, kind or "notes")

    def _choose(self) -> Iterator[Found]:
        files = list(self._walk())
        kinds = {file: self._kind_of(file) for file in files}
        self.is_repository = not (self.kind or self.is_store) and self._holds_code(kinds)
        others = 0
        for file, kind in kinds.items():
            is_text = file.suffix.lower() in DOCUMENTS
            if self.is_store and layout.is_memory(_text(file.relative_to(self.path))):
                yield Found(file, "memory")
            elif self.is_store:
                self.report.skip(self.label(file), "not one of that store's memories")
            elif kind or (is_text and not self.is_repository):
                yield Found(file, kind if kind == "rules" else self.kind or kind or "notes")
            elif is_text:
                reason = "not an instruction, rule or decision file (`--as notes` takes it)"
                self.report.skip(self.label(file), reason)
            elif self.is_repository:
                others += 1
            else:
                self.report.skip(self.label(file), _NOT_A_DOCUMENT)
        if others:
            self.report.skip(f"{others:,} other file{'s' * (others > 1)}", _NOT_A_DOCUMENT)

    def _holds_code(self, kinds: dict[Path, str | None]) -> bool:
        """Whether this is a project's root, as opposed to notes, which may be kept in git too."""
        top = set(os.listdir(self.path))
        if top.intersection(_CODE) or self.path.name in _CLIENTS or self.path in _user_folders():
            return True
        if top & {".obsidian", ".basic-memory"} or ("MEMORY.md" in top and ".git" not in top):
            return False
        instructed = bool(top & {".claude", ".cursor"} or any(map(_INSTRUCTIONS.fullmatch, top)))
        if instructed and ".git" in top:
            return True
        pages = [f for f, kind in kinds.items() if f.suffix == ".md" and kind in (None, "numbered")]
        mostly_notes = 2 * sum(page.stem.lower() != "readme" for page in pages) > len(kinds)
        return (instructed or ".git" in top) and not mostly_notes

    def _kind_of(self, file: Path) -> str | None:
        if _INSTRUCTIONS.fullmatch(file.name):
            return "rules"
        if file.suffix.lower() not in DOCUMENTS:
            return None
        path = file.as_posix()
        in_rules = _RULE_FOLDER.search(path) or path.startswith(f"{self._claude}/rules/")
        if file.name.lower() == "memory.md" or in_rules:
            return "rules"
        above = file.parts[len(self.root.parts) - 1 : -1]
        if any(map(_RECORD_FOLDER.fullmatch, above)) or re.match(r"(?i)adr[-_ ]?\d", file.name):
            return "decisions"
        return "numbered" if replacements.number_of(file.stem) else None

    def _walk(self) -> Iterator[Path]:
        """Every file, the shallowest first, but for folders that hold nothing of the user's."""
        ignored = self._ignored()

        def unreadable(error: OSError) -> None:
            self.report.skip(
                self.label(Path(error.filename)), f"it cannot be read: {error.strerror}"
            )

        homes = _user_folders()
        for parent, children, names in os.walk(self.path, onerror=unreadable):
            here = Path(parent)
            children.sort()
            for name in list(children):
                if reason := _unwanted(here / name, ignored, homes):
                    children.remove(name)
                    if name != ".git":
                        self.report.skip(f"{self.label(here / name)}/", reason)
            yield from (here / name for name in sorted(names) if name != ".git")

    def _ignored(self) -> set[Path]:
        if not (self.checkout.is_repository and self.root == self.path):
            return set()
        args = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {self.root / p for p in nul_split(Repo(self.root).query(*args, check=False))}


def _unwanted(folder: Path, ignored: set[Path], homes: list[Path]) -> str | None:
    if folder.is_symlink():
        return "a link to a folder"
    if folder.name in _FOREIGN or os.path.exists(folder / ".git"):
        return "another project's files"
    if _TEMPLATE_FOLDER.fullmatch(folder.name):
        return "templates"
    if (folder.parent.name in _HOMES or folder.parent in homes) and folder.name != "rules":
        return "a client's own files"
    if _outside_client(folder) != folder:
        return None
    if folder.name.startswith("."):
        return "a hidden folder"
    return "ignored by git" if folder in ignored else None


def _outside_client(folder: Path) -> Path:
    """For a folder such as app/.cursor/rules, app. Any other folder is itself."""
    for parent in (folder, *folder.parents):
        below = folder.relative_to(parent).parts[:1]
        if parent.name in _CLIENTS and below not in (("projects",), ("worktrees",)):
            return parent.parent
    return folder


def _user_folders() -> list[Path]:
    return [folders.of_user(client).resolve() for client in folders.CLIENTS]


def _unslug(folder: Path, slug: str) -> Iterator[Path]:
    """Folders that Claude Code would give this name: their path, with dashes for punctuation."""
    own = folders.claude_project(folder).name
    if own == slug:
        yield folder
    elif slug.startswith(own.removesuffix("-") + "-") and os.access(folder, os.R_OK):
        for child in sorted(filter(os.path.isdir, folder.iterdir())):
            yield from _unslug(child, slug)


def _text(path: Path) -> str:
    return path.as_posix().encode(errors="replace").decode()
