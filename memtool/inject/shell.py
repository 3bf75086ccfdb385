"""Whether a command line runs one of a memory's `commands`."""

import re
from collections.abc import Sequence
from functools import lru_cache

MAX_LINE = 20_000  # characters that are read, here-documents aside
_MAX_DEPTH = 3  # of scripts inside scripts
_MAX_PREFIX = 20  # words before the program that a wrapper runs
_HERE_DOCUMENT = r"""(?ms)<<-? *['"]?(\w+)['"]?([^\n]*)\n.*?(?:^\s*\1\s*$|\Z)"""
# A comment, an operator (group 1) or a word with its quotes (group 2).
_TOKEN = r"""(?s)#[^\n]*|([;|&()`\n])|((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;|&()`'"\\])+)"""
_QUOTED = r"""(?s)'([^']*)'|"((?:\\.|[^"\\])*)\""""
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "pwsh", "powershell"))
# Words after which another command may begin.
_KEYWORDS = frozenset(("!", "{", "if", "then", "elif", "else", "while", "until", "do"))
# Programs that run the command in their arguments.
_WRAPPERS = frozenset(
    """bunx command doas env exec nice nohup npx stdbuf sudo time timeout uvx watch xargs
    xvfb-run""".split()  # noqa: SIM905
)
# Wrappers of two words.
_RUNNERS = (
    r"(?:uv|poetry|pipx|pipenv|pdm|hatch|conda) run|(?:pnpm|npm|yarn|bundle|mise) exec|py\S* -m"
)

Words = Sequence[str]


def runs(line: str, command: str) -> bool:
    """Return whether any part of the line starts with the command. Options may come anywhere."""
    wanted = _commands(command)
    if not wanted:
        return False
    return any(_starts_with(words, wanted[0]) for words in _commands(line))


def words_of(line: str) -> list[str]:
    """Return every program and argument of the line, without quotes."""
    words = []
    for part in _split(line):
        words += part
    return words


@lru_cache(maxsize=4096)
def _commands(line: str) -> list[Words]:
    commands = []
    for part in _split(line):
        commands += _unwrap(part)
    return commands


def _split(line: str, depth: int = 0) -> list[list[str]]:
    """Return the words of each simple command, including those inside `$(…)` and `sh -c`."""
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, r"\2", line[: 10 * MAX_LINE])
    line = line[:MAX_LINE].replace("\\\n", " ")

    parts = []
    words: list[str] = []
    for operator, word in re.findall(_TOKEN, line + "\n"):
        if operator and words:
            parts.append(words)
            words = []
        elif word:
            if depth < _MAX_DEPTH:
                for script in _scripts_in(word, words):
                    parts += _split(script, depth + 1)
            words.append(_unquote(word))
    return parts


def _scripts_in(word: str, before: Words) -> list[str]:
    """Return the scripts that a word runs, given the words `before` it in its command."""
    follows_option = len(before) > 1 and before[-1].lower() in ("-c", "-lc", "-command")
    if follows_option and any(_program(earlier) in _SHELLS for earlier in before):
        return [_unquote(word)]
    if "$(" in word and not word.startswith("'"):
        return re.findall(r"\$\(([^()]*)", _unquote(word))
    return []


def _unquote(word: str) -> str:
    if "'" in word or '"' in word:
        return re.sub(_QUOTED, r"\1\2", word)
    return word


def _unwrap(words: Words) -> list[Words]:
    """Return the command, and each one that it runs in turn, as `sudo` and `uv run` do."""
    commands: list[Words] = []
    starts = {0}  # the positions at which a command may begin
    in_wrapper = False
    for position, word in enumerate(words[:_MAX_PREFIX]):
        if position not in starts:
            continue
        if word.startswith("-"):
            if in_wrapper:  # the wrapper's option may or may not take a value
                starts.update((position + 1, position + 2))
            continue
        is_wrappers_number = in_wrapper and word[:1].isdigit()  # as in `timeout 30`
        if word in _KEYWORDS or "=" in word or is_wrappers_number:
            starts.add(position + 1)
            continue

        command = [_program(word), *words[position + 1 :]]
        commands.append(command)
        if command[0] in _WRAPPERS:
            starts.add(position + 1)
            in_wrapper = True
        elif re.fullmatch(_RUNNERS, " ".join(command[:2])):
            starts.add(position + 2)
            in_wrapper = True
    return commands


def _program(word: str) -> str:
    """Return a program's name without its folder or `.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2]
    return name.lower().removesuffix(".exe")


def _starts_with(words: Words, wanted: Words) -> bool:
    """Compare two commands: `git -C app push origin --force` starts with `git push --force`."""
    if words[0] != wanted[0]:
        return False
    options = [word for word in wanted[1:] if word.startswith("-")]
    arguments = [word for word in wanted[1:] if not word.startswith("-")]

    # The arguments must come in order, with only options and their values between them.
    previous = ""
    for word in words[1:]:
        if not arguments:
            break
        if _word_matches(word, arguments[0]):
            del arguments[0]
        elif not word.startswith("-") and not previous.startswith("-"):
            return False
        previous = word
    if arguments:
        return False
    return all(_has_option(words, option) for option in options)


def _has_option(words: Words, option: str) -> bool:
    return any(_word_matches(word, option) for word in words)


def _word_matches(word: str, wanted: str) -> bool:
    """Compare two words: `test:e2e` is a kind of `test`, but `--force-all` is not `--force`."""
    if not word.startswith(wanted):
        return False
    rest = word.removeprefix(wanted)
    return not rest or rest[0] in ":/=@"
