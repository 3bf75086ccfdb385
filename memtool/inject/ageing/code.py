"""A repository's code at HEAD, compared with that of earlier commits."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypedDict

from memtool.git.repo import Change, Entry, Env, Repo, nul_split, raw_diff
from memtool.inject.ageing import renames
from memtool.inject.ageing.renames import Rename
from memtool.symbols.definitions import MAX_FILE_BYTES, is_prose

_MOST_FILES = 500  # past this, git is slow to pick out their commits
_FILES_AT_ONCE = 500  # that are read into memory
_LONGEST_LINE = 400  # a longer one is generated

# What a prompt can wait for.
_QUICK_GIT_CALLS = 16
_QUICK_FILES = 60
_QUICK_BYTES = 500_000
_QUICK_STAGING_AREA_BYTES = 200_000  # about 2,000 files


class TooSlow(Exception):
    """The answer takes more work than a prompt can wait for."""


class _QuickRepo(Repo):
    """A repository that runs git only as often as a prompt can wait for."""

    calls = 0

    def query(self, *args: str, stdin: bytes = b"", check: bool = True, env: Env = None) -> bytes:
        self.calls += 1
        if self.calls > _QUICK_GIT_CALLS:
            raise TooSlow
        return super().query(*args, stdin=stdin, check=check, env=env)


class Commit(TypedDict):
    commit: str
    date: str
    subject: str


class Line(NamedTuple):
    path: str
    text: str


class Use(NamedTuple):
    """The lines with one name in the files that changed, before and after."""

    before: list[Line]
    after: list[Line]


class Code:
    """Answers questions about `names` and files, and asks git each of them only once.

    Comparing reads only the files that changed. With `quick`, large work raises `TooSlow`.
    """

    def __init__(self, root: Path, head: str, names: Collection[str], *, quick: bool) -> None:
        self.repo = _QuickRepo(root) if quick else Repo(root)
        self.head = head
        self._names = frozenset(names)
        self._quick = quick
        self._changes: dict[str, dict[str, Change]] = {head: {}}
        self._uses: dict[str, dict[str, Use]] = {}
        self._renames: dict[str, list[Rename]] = {}
        self._lines_now: dict[str, list[Line]] = {}
        self._lines_by_blob: dict[str, dict[str, list[str]]] = {}

    @property
    def is_worth_caching(self) -> bool:
        """An answer that needed no git is quicker for a prompt to work out again than to save."""
        return not isinstance(self.repo, _QuickRepo) or self.repo.calls > 0

    def changes(self, base: str) -> dict[str, Change]:
        """Return each file that differs between `base` and HEAD, by path."""
        if base not in self._changes:
            output = self.repo.query("diff-tree", "-r", "-z", "--no-renames", base, self.head)
            self._changes[base] = {change.path: change for change in raw_diff(output)[""]}
        if self._quick and len(self._changes[base]) > _QUICK_FILES:
            raise TooSlow
        return self._changes[base]

    def renames(self, base: str) -> list[Rename]:
        """Return the renames since `base`, oldest first."""
        if base not in self._renames:
            self._renames[base] = renames.in_commits(self.repo, f"{base}..{self.head}")
        return self._renames[base]

    def surviving_rename(self, base: str, path: str) -> Rename | None:
        """Return the last rename of a file since `base`, if HEAD has it under that new name."""
        rename = renames.last_of(path, self.renames(base))
        change = self.changes(base).get(rename.new) if rename else None
        return rename if change and change.after else None

    def use(self, base: str, name: str) -> Use:
        """Return the lines of code with this name, in the files that changed since `base`."""
        if base not in self._uses:
            self._uses[base] = self._all_uses(base)
        return self._uses[base][name]

    def lines_now(self, name: str) -> list[Line]:
        """Return every line of code at HEAD that has this name."""
        if name not in self._lines_now:
            self._lines_now[name] = self._search(name)
        return self._lines_now[name]

    def _search(self, name: str) -> list[Line]:
        self._require_small_repository()
        options = ["-zIFw", "--no-color", "--no-line-number", "--no-column"]
        output = self.repo.query("grep", *options, "-e", name, self.head, "--", check=False)
        lines = []
        for row in output.decode(errors="replace").split("\n"):
            place, _, text = row.partition("\0")
            path = place.removeprefix(f"{self.head}:")
            if text and len(text) <= _LONGEST_LINE and not is_prose(path):
                lines.append(Line(path, text.strip()))
        return lines

    @cached_property
    def files_now(self) -> list[str]:
        """The paths at HEAD."""
        self._require_small_repository()
        return nul_split(self.repo.query("ls-tree", "-rz", "--name-only", self.head))

    def commits(self, base: str, paths: Sequence[str], limit: int, *options: str) -> list[Commit]:
        """Return the newest commits since `base` that touch these paths."""
        # The paths go on stdin, one a line, as a command line may be too short for them.
        named = [path for path in paths[:_MOST_FILES] if "\n" not in path]
        request = "\n".join([self.head, f"^{base}", "--", *named, ""]).encode()
        form = ["-z", "--no-show-signature", "--format=%H %cs %s", f"--max-count={limit}"]
        commits = []
        for row in nul_split(self.repo.query("log", *form, *options, "--stdin", stdin=request)):
            commit, date, subject = row.split(" ", 2)
            commits.append(Commit(commit=commit, date=date, subject=subject))
        return commits

    def last_commit(self, base: str, path: str, text: str = "") -> str:
        """Return the last commit since `base` to touch a file, or to add or remove `text` in it."""
        options = [f"-S{text}", "--no-textconv"] if text else []
        commits = self.commits(base, [path], 1, *options)
        return commits[0]["commit"] if commits else ""

    def _require_small_repository(self) -> None:
        staging_area = self.repo.git_dir / "index"
        if not self._quick or not staging_area.exists():
            return
        if staging_area.stat().st_size > _QUICK_STAGING_AREA_BYTES:
            raise TooSlow

    def _all_uses(self, base: str) -> dict[str, Use]:
        changes = [change for path, change in self.changes(base).items() if not is_prose(path)]
        before = [change.before for change in changes if change.before]
        after = [change.after for change in changes if change.after]
        self._scan([*before, *after])

        uses: dict[str, Use] = defaultdict(lambda: Use([], []))
        for entry in before:
            for name, texts in self._lines_by_blob[entry.blob].items():
                uses[name].before.extend(Line(entry.path, text) for text in texts)
        for entry in after:
            for name, texts in self._lines_by_blob[entry.blob].items():
                uses[name].after.extend(Line(entry.path, text) for text in texts)
        return uses

    def _scan(self, entries: Iterable[Entry]) -> None:
        """Find the names in those of the files that were not read before."""
        blobs = list({entry.blob for entry in entries} - self._lines_by_blob.keys())
        if not blobs:
            return
        sizes = dict(zip(blobs, self.repo.sizes(blobs), strict=True))
        readable = [blob for blob in blobs if sizes[blob] <= MAX_FILE_BYTES]
        if self._quick and sum(sizes[blob] for blob in readable) > _QUICK_BYTES:
            raise TooSlow
        self._lines_by_blob.update({blob: {} for blob in blobs})
        for start in range(0, len(readable), _FILES_AT_ONCE):
            some = readable[start : start + _FILES_AT_ONCE]
            for blob, data in zip(some, self.repo.contents(some), strict=True):
                if data and b"\0" not in data:
                    self._lines_by_blob[blob] = self._lines_by_name(data.decode(errors="replace"))

    def _lines_by_name(self, text: str) -> dict[str, list[str]]:
        present = self._names & words_of(text)
        if not present:
            return {}
        lines = [line for line in text.split("\n") if len(line) <= _LONGEST_LINE]
        found = {}
        for name in present:
            candidates = [line.strip() for line in lines if name in line]
            found[name] = [line for line in candidates if name in words_of(line)]
        return found


def words_of(text: str) -> set[str]:
    """Return the identifiers and numbers of a text, both with their hyphens and split at them."""
    words = set(re.findall(r"(?a)\d+(?:\.\d+)+|\w+(?:-\w+)*", text))
    for word in [word for word in words if "-" in word]:
        words.update(word.split("-"))
    return words


def files_called(name: str, paths: Iterable[str]) -> list[str]:
    """Return the paths that a file name may stand for. People leave out the first folders."""
    ending = "/" + PurePosixPath(name).as_posix()
    return [path for path in paths if f"/{path}".endswith(ending)]
