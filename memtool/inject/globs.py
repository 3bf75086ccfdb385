"""A memory's `paths`, which match as in .gitignore, with `{a,b}` and in any letter case."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

_MAX_ALTERNATIVES = 64


def matching(globs: Iterable[str], paths: Iterable[str], root: str = "") -> list[str]:
    """Those of `paths`, relative to the project's `root`, that the globs cover."""
    rules = [(glob[:1] != "!", _patterns(glob.removeprefix("!"), root)) for glob in globs]

    def covered(path: str) -> bool:
        names = _folded(path).split("/")
        verdicts = (wanted for wanted, found in rules[::-1] if any(_fits(p, names) for p in found))
        return next(verdicts, False)

    return list(filter(covered, paths))


def keys(globs: Iterable[str], root: str) -> set[str]:
    """A path that the globs cover has one of these among its `keys_of`."""
    patterns = (p for glob in globs if glob[:1] != "!" for p in _patterns(glob, root))
    return {next((part for part in p[::-1] if not _is_wild(part)), "") for p in patterns}


def keys_of(paths: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(name for path in paths for name in ["", *_folded(path).split("/")])]


def narrowness(glob: str) -> int:
    """Higher for a glob that covers less: one file, and then a deeper folder."""
    names = glob.replace("\\", "/").split("/")
    plain = [name for name in names if name and "*" not in name]
    return 100 if len(plain) == len(names) and "." in names[-1][1:] else len(plain)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=4096)
def _patterns(glob: str, root: str) -> list[list[str]]:
    """Each alternative of a glob, as its folder and file names."""
    glob = _folded(glob.strip().replace("\\", "/"))
    if root and glob.startswith(f"{_folded(root)}/"):
        glob = glob[len(_folded(root)) :]
    done: list[list[str]] = []
    waiting = [glob]
    while waiting and len(done) < _MAX_ALTERNATIVES:
        text = waiting.pop()
        if "{" in text and (braces := re.search(r"\{([^{}]*,[^{}]*)\}", text)):
            before, after = text[: braces.start()], text[braces.end() :]
            waiting += [before + choice.strip() + after for choice in braces[1].split(",")]
        else:
            anywhere = ["**"] if "/" not in text.rstrip("/") else []
            done.append(anywhere + [name for name in text.split("/") if name not in ("", ".")])
    return done


def _fits(pattern: list[str], names: list[str]) -> bool:
    """Whether the pattern names this file, or a folder that holds it."""
    reached = [0]
    for part in pattern:
        if part == "**":
            reached = list(range(reached[0], len(names)))
        else:
            reached = [at + 1 for at in reached if at < len(names) and _is(part, names[at])]
        if not reached:
            return False
    return True


def _is(part: str, name: str) -> bool:
    """`[id]` is also a common name for a folder. Plain names spare compiling a pattern."""
    return part == name or (_is_wild(part) and fnmatchcase(name, part))


def _is_wild(part: str) -> bool:
    return "*" in part or "?" in part or "[" in part
