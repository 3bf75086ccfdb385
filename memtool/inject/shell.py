"""Whether a command line runs one of a memory's `commands`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

MAX_LINE = 20_000  # characters that are read, here-documents aside
_HERE_DOCUMENT = r"""(?ms)<<-? *['"]?(\w+)['"]?([^\n]*)\n.*?(?:^\s*\1\s*$|\Z)"""
_TOKEN = r"""(?s)#[^\n]*|([;|&()`\n])|((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;|&()`'"\\])+)"""
_QUOTED = r"""(?s)'([^']*)'|"((?:\\.|[^"\\])*)\""""
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "pwsh", "powershell"))
# Words after which another command may begin.
_KEYWORDS = frozenset(("!", "{", "if", "then", "elif", "else", "while", "until", "do"))
_WRAPPERS = frozenset(
    """bunx command doas env exec nice nohup npx stdbuf sudo time timeout uvx watch xargs
    xvfb-run""".split()  # noqa: SIM905
)
_RUNNERS = (
    r"(?:uv|poetry|pipx|pipenv|pdm|hatch|conda) run|(?:pnpm|npm|yarn|bundle|mise) exec|py\S* -m"
)

Words = Sequence[str]


def runs(line: str, command: str) -> bool:
    """Whether any part of the line starts with the command. Its options may come anywhere."""
    wanted = next(iter(_commands(command)), ())
    return bool(wanted) and any(_starts_with(words, wanted) for words in _commands(line))


def words_of(line: str) -> list[str]:
    """Every program and argument, without quotes."""
    return [word for part in _parts(line) for word in part]


@lru_cache(maxsize=4096)
def _commands(line: str) -> list[Words]:
    return [command for part in _parts(line) for command in _unwrapped(part)]


def _parts(line: str, depth: int = 0) -> Iterator[list[str]]:
    """The words of each simple command, with those inside `$(…)` and `sh -c`."""
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, r"\2", line[: 10 * MAX_LINE])
    words: list[str] = []
    for operator, word in re.findall(_TOKEN, line[:MAX_LINE].replace("\\\n", " ") + "\n"):
        if operator and words:
            yield words
            words = []
        elif word:
            bare = re.sub(_QUOTED, r"\1\2", word) if "'" in word or '"' in word else word
            script = words[1:] and words[-1].lower() in ("-c", "-lc", "-command")
            if depth < 3 and script and _SHELLS.intersection(map(_program, words)):
                yield from _parts(bare, depth + 1)
            elif depth < 3 and "$(" in word and word[0] != "'":
                for inner in re.findall(r"\$\(([^()]*)", bare):
                    yield from _parts(inner, depth + 1)
            words.append(bare)


def _unwrapped(words: Words) -> Iterator[Words]:
    """The command, and each one that it runs in turn, as `sudo` and `uv run` do."""
    starts, inside = {0}, False
    for at, word in enumerate(words[:20]):
        if at not in starts:
            continue
        program = _program(word)
        if word.startswith("-"):
            starts |= {at + 1, at + 2} if inside else set()
        elif word in _KEYWORDS or "=" in word or (inside and word[:1].isdigit()):
            starts.add(at + 1)
        else:
            yield [program, *words[at + 1 :]]
            if program in _WRAPPERS:
                starts, inside = starts | {at + 1}, True
            elif re.fullmatch(_RUNNERS, " ".join([program, *words[at + 1 : at + 2]])):
                starts, inside = starts | {at + 2}, True


def _program(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def _starts_with(words: Words, wanted: Words) -> bool:
    """`git -C app push origin --force` starts with `git push --force`."""
    if words[0] != wanted[0]:
        return False
    options = [word for word in wanted[1:] if word.startswith("-")]
    rest, previous = [word for word in wanted[1:] if word not in options], ""
    for word in words[1:]:
        if rest and _is(word, rest[0]):
            del rest[0]
        elif rest and not (word.startswith("-") or previous.startswith("-")):
            return False
        previous = word
    return not rest and all(any(_is(word, option) for word in words) for option in options)


def _is(word: str, wanted: str) -> bool:
    """`test:e2e` is a kind of `test`, but `--force-with-lease` is not `--force`."""
    return word.startswith(wanted) and word[len(wanted) :][:1] in ("", ":", "/", "=", "@")
