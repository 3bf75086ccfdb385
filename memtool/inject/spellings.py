"""Whether a simple command is one of a memory's `commands`, in any everyday spelling.

In doubt it is: a needless match costs one retry, and a miss may cost the user's data.
"""

import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from memtool.inject import shell

# Other names for a program, most of them PowerShell's.
_ALIASES = {"remove-item": "rm", "ri": "rm", "del": "rm", "move-item": "mv", "copy-item": "cp"}
_MAX_PREFIX = 100  # words before the program that a wrapper runs
_LONGEST_BUNDLE = 4  # letters; a longer word after one dash is a long option, as in `find -delete`


def possible(commands: list[str], line: str) -> list[str]:
    """Return those of the commands whose program the line names. This needs no parser."""
    text = re.sub(r"""\\\r?\n|['"]""", "", line).lower()
    words = {_program(word) for word in re.split(r"[\s;|&(){}<>`=]+", text)}
    found = []
    for command in commands:
        names = [word.strip("'\"") for word in command.split() if "=" not in word]
        if names and _program(names[0]) in words:
            found.append(command)
    return found


def matches(run: shell.Command, command: str, root: str = "", *, is_guard: bool = False) -> bool:
    """Return whether `run` runs the command, by itself or through any other program.

    The command's paths start at `root`. A guard also matches if other arguments come first.
    """
    wanted = _words_of(command)
    if not wanted:
        return False
    program = _program(wanted[0])
    # git has one subcommand, but `make clean deploy` runs each of its arguments.
    needs_subcommand = program == "git" or not is_guard
    for position, word in enumerate(shell.runnable_words(run.words[:_MAX_PREFIX])):
        if _program(word) != program:
            continue
        arguments = run.words[position + 1 :]
        if program == "git" and "push" in arguments:
            arguments = _with_refspec_options(arguments)
        if needs_subcommand and not _has_subcommand(arguments, wanted[1:], root):
            continue
        if _has_arguments(arguments, wanted[1:], run.folder, root):
            return True
    return False


@lru_cache(maxsize=4096)
def _words_of(command: str) -> list[str]:
    commands = shell.commands_in(command, "")
    return commands[0].words if commands else []


def _program(word: str) -> str:
    """Return the name that all spellings of a program share: `python3.12` gives `python`."""
    name = shell.program_name(word)
    name = name.rstrip("0123456789.") or name
    return _ALIASES.get(name, name)


def _with_refspec_options(arguments: list[str]) -> list[str]:
    """Add the options that `git push` takes from a branch: `+main` forces, and `:main` deletes."""
    added = []
    for word in arguments:
        if word.startswith("+"):
            added.append("--force")
        elif word.startswith(":"):
            added.append("--delete")
    return arguments + added


def _has_subcommand(arguments: list[str], wanted: list[str], root: str) -> bool:
    """Return whether only options and their values come before the first wanted word."""
    if not wanted or _is_option(wanted[0]) or _is_path(wanted[0], root):
        return True
    previous = ""
    for word in arguments:
        if _operand_matches(word, wanted[0]):
            return True
        is_setting = _is_option(word) or word.startswith("+") or "=" in word
        if not is_setting and not _is_option(previous):
            return False
        previous = word
    return False


def _has_arguments(arguments: list[str], wanted: list[str], folder: str, root: str) -> bool:
    """Return whether the arguments have each wanted option and operand, in any order."""
    options, operands = _options_and_operands(arguments)
    wanted_options, wanted_operands = _options_and_operands(wanted)
    if not all(_has_option(options, option) for option in wanted_options):
        return False
    for operand in wanted_operands:
        if any(_operand_matches(word, operand) for word in operands):
            continue
        if not _reaches_path(operands, folder, operand, root):
            return False
    return True


def _options_and_operands(words: list[str]) -> tuple[list[str], list[str]]:
    """Separate the two. The value in `--env=prod` is an operand, as it is in `--env prod`."""
    options = []
    operands = []
    for word in words:
        if _is_option(word):
            option, _, value = word.partition("=")
            options.append(option)
            if value:
                operands.append(value)
        elif word != "--":
            operands.append(word)
    return options, operands


def _is_option(word: str) -> bool:
    return word.startswith("-") and bool(word.strip("-"))


def _has_option(options: list[str], wanted: str) -> bool:
    """Look for an option. A short one is taken to be the first letter of the long one."""
    letters: set[str] = set()
    initials = set()
    long_names = []
    for option in options:
        name = option.lstrip("-").lower()
        long_names.append(name)
        if not _is_long(option):
            letters.update(_letters(option))
        elif "-" not in name.removeprefix("no-"):  # `-f` is not `--force-with-lease`
            initials.add(name[0])

    if _is_long(wanted):
        name = wanted.lstrip("-").lower()
        # Programs accept the start of a long option.
        return name[0] in letters or any(name.startswith(n) for n in long_names if len(n) > 1)
    return all(letter in letters or letter.lower() in initials for letter in _letters(wanted))


def _is_long(option: str) -> bool:
    return option.startswith("--") or len(option) - 1 > _LONGEST_BUNDLE


def _letters(bundle: str) -> str:
    return bundle[1:].replace("R", "r")  # both mean "recursive"


def _operand_matches(word: str, wanted: str) -> bool:
    """Compare two words: `test:e2e` is a kind of `test`, and `./uploads/2026` is in `uploads`."""
    wanted_parts = _parts(wanted)
    if not wanted_parts:  # such as `.` or `/`
        return word.rstrip("/*") == wanted.rstrip("/*")
    return f"/{'/'.join(wanted_parts)}/" in f"/{'/'.join(_parts(word))}/"


def _parts(word: str) -> list[str]:
    return [part for part in re.split(r"[/\\:=@+{},]", word) if part not in ("", ".")]


def _is_path(word: str, root: str) -> bool:
    return "/" in word or "." in word or (bool(root) and os.path.isfile(os.path.join(root, word)))


def _reaches_path(operands: list[str], folder: str, wanted: str, root: str) -> bool:
    """Return whether an operand leads into, or holds, the existing file or folder `wanted`."""
    target = os.path.normpath(os.path.join(root, os.path.expanduser(wanted)))
    if not root or not _parts(wanted) or not os.path.exists(target):
        return False
    for word in operands:
        path = os.path.normpath(os.path.join(folder, os.path.expanduser(word)))
        if path.startswith(target + os.sep) or target.startswith(path + os.sep):
            return True
        if fnmatchcase(target, path):
            return True
    return False
