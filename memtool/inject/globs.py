"""A memory's `paths`, which match as in .gitignore, with `{a,b}` and in any letter case."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

_MAX_ALTERNATIVES = 64
_ONE_FILE = 100  # the narrowness of a glob that names a single file

# One alternative of a glob, split at its slashes.
_Pattern = list[str]


def matching(globs: Iterable[str], paths: Iterable[str], root: str = "") -> list[str]:
    """Return those of `paths`, relative to the project's `root`, that the globs cover."""
    rules = []
    for glob in globs:
        is_negated = glob.startswith("!")
        rules.append((is_negated, _patterns(glob.removeprefix("!"), root)))

    covered = []
    for path in paths:
        names = _normalize(path).split("/")
        for is_negated, patterns in reversed(rules):  # the last glob that matches decides
            if any(_pattern_matches(pattern, names) for pattern in patterns):
                if not is_negated:
                    covered.append(path)
                break
    return covered


def covers(globs: Sequence[str], path: str, root: str = "") -> bool:
    """Return whether a memory with these `paths` applies to a file, named relative to `root`.

    One with no paths applies to every file, and one with only `!` globs to all the others.
    """
    if all(glob.startswith("!") for glob in globs):
        globs = ["*", *globs]
    return bool(matching(globs, [path], root))


def narrowest_match(globs: Sequence[str], paths: Iterable[str], root: str) -> str | None:
    """Return the narrowest of the globs that covers any of the paths."""
    covered = matching(globs, paths, root)
    if not covered:
        return None
    return max((glob for glob in globs if matching([glob], covered, root)), key=narrowness)


def narrowness(glob: str) -> int:
    """Return a higher number for a glob that covers less: one file, and then a deeper folder."""
    names = glob.replace("\\", "/").split("/")
    plain_names = [name for name in names if name and "*" not in name]
    has_extension = "." in names[-1][1:]
    if has_extension and len(plain_names) == len(names):
        return _ONE_FILE
    return len(plain_names)


def names_one_file(glob: str) -> bool:
    return narrowness(glob) == _ONE_FILE


def keys(globs: Iterable[str], root: str) -> set[str]:
    """Return lookup keys for the globs. Any path that they cover has one among its `keys_of`."""
    found = set()
    for glob in globs:
        if glob.startswith("!"):
            continue
        for pattern in _patterns(glob, root):
            plain_names = [name for name in pattern if not _has_wildcard(name)]
            found.add(plain_names[-1] if plain_names else "")
    return found


def keys_of(paths: Iterable[str]) -> list[str]:
    """Return the paths' folder and file names, and the empty key of globs with no plain name."""
    found = []
    for path in paths:
        found.append("")
        found += _normalize(path).split("/")
    return list(dict.fromkeys(found))


def _normalize(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=4096)
def _patterns(glob: str, root: str) -> list[_Pattern]:
    """Return a pattern for each way to expand the glob's braces."""
    glob = _normalize(glob.strip().replace("\\", "/"))
    root = _normalize(root)
    if root and glob.startswith(f"{root}/"):
        glob = glob.removeprefix(root)

    patterns: list[_Pattern] = []
    waiting = [glob]
    while waiting and len(patterns) < _MAX_ALTERNATIVES:
        text = waiting.pop()
        # Most globs have no braces, and the expression takes time to compile.
        braces = re.search(r"\{([^{}]*,[^{}]*)\}", text) if "{" in text else None
        if braces:
            for choice in braces[1].split(","):
                waiting.append(text[: braces.start()] + choice.strip() + text[braces.end() :])
            continue
        pattern = [name for name in text.split("/") if name not in ("", ".")]
        if "/" not in text.rstrip("/"):  # a bare name matches in any folder
            pattern.insert(0, "**")
        patterns.append(pattern)
    return patterns


def _pattern_matches(pattern: _Pattern, names: list[str]) -> bool:
    """Return whether the pattern names this file, or a folder that holds it."""
    positions = [0]  # where in `names` the next part of the pattern may match
    for part in pattern:
        if part == "**":
            positions = list(range(positions[0], len(names)))
        else:
            advanced = []
            for position in positions:
                if position < len(names) and _name_matches(part, names[position]):
                    advanced.append(position + 1)
            positions = advanced
        if not positions:
            return False
    return True


def _name_matches(part: str, name: str) -> bool:
    # Equality comes first, because `[id]` is also a common name for a folder.
    return part == name or (_has_wildcard(part) and fnmatchcase(name, part))


def _has_wildcard(part: str) -> bool:
    return "*" in part or "?" in part or "[" in part
