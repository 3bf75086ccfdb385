"""Which files under a path are worth reading, what each is, and whose they are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo, nul_split
from memtool.importers import replacements
from memtool.importers.report import Report
from memtool.store import checkouts

KINDS = ("notes", "rules", "decisions")
MARKDOWN = (".md", ".mdc", ".markdown")

_CLIENTS = (".claude", ".codex", ".gemini", ".cursor", ".windsurf", ".github", ".clinerules")
_INSTRUCTIONS = re.compile(
    r"(?i)(claude(\.local)?|agents?(\.override)?|gemini|copilot-instructions|.*\.instructions)\.md"
    r"|\.(cursor|windsurf|cline)rules|.*\.mdc"
)
_RULE_FOLDER = re.compile(r"/\.((claude|cursor|windsurf)/rules|clinerules)/")
_RECORD_FOLDER = re.compile(r"(?i)adrs?|(\w+[-_ ])?decisions?([-_ ](records?|log))?|.*决策(记录)?")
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
        self.files = list(self._choose()) if path.is_dir() else [self._single()]

    def label(self, file: Path) -> str:
        """A file as the user knows it."""
        if self.checkout.is_repository and file.is_relative_to(self.root):
            return _text(file.relative_to(self.root))
        base = self.root.parent if file.is_relative_to(self.root) else None
        return _text(file.relative_to(base) if base else file)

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
        in_client = any(self.path.is_relative_to(Path.home().resolve() / c) for c in _CLIENTS)
        return in_client and not any(_claude_project(found.file) for found in self.files)

    def owner(self) -> Path | None:
        """The working folder that these files are about, where they say so."""
        slugs = {_claude_project(found.file) for found in self.files} - {""}
        if len(slugs) > 1:
            fix = "import each PROJECT/memory folder by itself"
            raise MemtoolError("it holds the memory of several projects", fix, str(self.path))
        if slugs:
            return next(_unslug(Path(self.path.anchor), slugs.pop()), None)
        about_code = any(found.kind != "notes" for found in self.files)
        return self.root if about_code and self.checkout.is_repository else None

    def _single(self) -> Found:
        if self.path.suffix.lower() in (".jsonl", ".ndjson", ".json") or not self.path.is_file():
            return Found(self.path, "export")  # or a pipe from `memtool export`
        kind = self.kind or self._kind_of(self.path)
        if not kind and self.path.suffix.lower() not in (*MARKDOWN, ".txt"):
            return Found(self.path, "export")
        return Found(self.path, kind or "notes")

    def _choose(self) -> Iterator[Found]:
        files = list(self._walk())
        kinds = {file: self._kind_of(file) for file in files}
        self.is_repository = not (self.kind or self.is_store) and self._holds_code(kinds)
        others = 0
        for file, kind in kinds.items():
            is_text = file.suffix.lower() in MARKDOWN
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
                self.report.skip(self.label(file), "not Markdown")
        if others:
            self.report.skip(f"{others:,} other file{'s' * (others > 1)}", "not Markdown")

    def _holds_code(self, kinds: dict[Path, str | None]) -> bool:
        """Whether this is a project's root, as opposed to notes, which may be kept in git too."""
        top = set(os.listdir(self.path))
        if top.intersection(_CODE) or self.path.name in _CLIENTS:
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
        if file.suffix.lower() not in MARKDOWN:
            return None
        if file.name.lower() == "memory.md" or _RULE_FOLDER.search(file.as_posix()):
            return "rules"
        folders = file.parts[len(self.root.parts) - 1 : -1]
        if any(map(_RECORD_FOLDER.fullmatch, folders)) or re.match(r"(?i)adr[-_ ]?\d", file.name):
            return "decisions"
        return "numbered" if replacements.number_of(file.stem) else None

    def _walk(self) -> Iterator[Path]:
        """Every file, the shallowest first, but for folders that hold nothing of the user's."""
        ignored = self._ignored()

        def unreadable(error: OSError) -> None:
            self.report.skip(
                self.label(Path(error.filename)), f"it cannot be read: {error.strerror}"
            )

        for parent, folders, names in os.walk(self.path, onerror=unreadable):
            here = Path(parent)
            folders.sort()
            for name in list(folders):
                if reason := _unwanted(here / name, ignored):
                    folders.remove(name)
                    if name != ".git":
                        self.report.skip(f"{self.label(here / name)}/", reason)
            yield from (here / name for name in sorted(names) if name != ".git")

    def _ignored(self) -> set[Path]:
        if not (self.checkout.is_repository and self.root == self.path):
            return set()
        args = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {self.root / p for p in nul_split(Repo(self.root).query(*args, check=False))}


def _unwanted(folder: Path, ignored: set[Path]) -> str | None:
    if folder.is_symlink():
        return "a link to a folder"
    if folder.name in _FOREIGN or os.path.exists(folder / ".git"):
        return "another project's files"
    if folder.name.lower().strip("_") == "templates":
        return "templates"
    if folder.parent.name in (".claude", ".codex", ".gemini", ".cursor") and folder.name != "rules":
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


def _claude_project(file: Path) -> str:
    found = re.search(r"/\.claude/projects/([^/]+)/memory/", file.as_posix())
    return found[1] if found else ""


def _unslug(folder: Path, slug: str) -> Iterator[Path]:
    """Folders that Claude Code would give this name: their path, with dashes for punctuation."""
    own = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    if own == slug:
        yield folder
    elif slug.startswith(own.removesuffix("-") + "-") and os.access(folder, os.R_OK):
        for child in sorted(filter(os.path.isdir, folder.iterdir())):
            yield from _unslug(child, slug)


def _text(path: Path) -> str:
    return path.as_posix().encode(errors="replace").decode()
