"""Read a command line: the simple commands that it runs, and the folder in which each one runs.

The parser is tree-sitter's for Bash. It is slow to import, so what can be told without it is.
"""

from __future__ import annotations

import os
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from memtool import platforms

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MAX_LINE = 200_000  # characters that are read
_MAX_VALUE = 300  # characters of a variable, which could double at each assignment
_MAX_DEPTH = 3  # of scripts inside scripts
_MAX_FILE_WORDS = 200  # that are tried as file names

_FOLDER_COMMANDS = ("cd", "chdir", "pushd", "set-location", "push-location", "sl")
_RETURN_COMMANDS = ("popd", "pop-location")
_FOLDER_OPTIONS = (
    "-C",
    "--chdir",
    "-chdir",
    "--cwd",
    "--dir",
    "--directory",
    "--git-dir",
    "--prefix",
    "--work-tree",
)
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "ssh"))
# Any program may run the command in its arguments, except these. One that is missing here costs
# only a needless match.
_NEVER_RUN_ARGUMENTS = frozenset(
    """cat cd echo egrep grep head ls man printf rg select-string tail which write-host
    write-output""".split()  # noqa: SIM905
)
_PROSE_OPTION = r"-[a-z]*m|--(?:message|body|title|notes|description|grep)"
_OWN_PROCESS = ("subshell", "command_substitution", "process_substitution")
_PLAIN_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s;|&()<>`'"])+"""


class Command(NamedTuple):
    """One simple command. Its words have no quotes, variable assignments or redirections."""

    words: list[str]
    folder: str
    text: str  # as it was written

    @property
    def paths(self) -> list[str]:
        """Where each argument leads that is written as a path."""
        return [_joined(self.folder, word) for word in self.words[1:] if "/" in word]


def commands_in(line: str, folder: str) -> list[Command]:
    """Return each simple command of a line that starts in `folder`, also in nested scripts."""
    return _read(line, folder).commands


def folders_in(line: str, folder: str) -> list[str]:
    """Return the folders in which a line that starts in `folder` runs commands."""
    if not _may_change_folder(_plain_words(line)):
        return [folder]
    return list(dict.fromkeys(command.folder for command in commands_in(line, folder)))


def files_in(line: str, folder: str) -> list[str]:
    """Return the existing files that a line names, also after `--option=` or `>`."""
    words = _plain_words(line)
    has_script = "<<" in line or '"$(' in line or not _SHELLS.isdisjoint(map(program_name, words))
    if has_script or _may_change_folder(words):
        named = _read(line, folder).named
    else:
        named = [(folder, word) for word in words]

    found = []
    for its_folder, word in dict.fromkeys(named[:_MAX_FILE_WORDS]):
        for name in word.split("="):
            path = os.path.join(its_folder, name)
            if os.path.isfile(path):
                found.append(path)
    return found


def program_name(word: str) -> str:
    """Return a program's name in lower case, without its folder or a suffix such as `.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    return name.removesuffix(".exe").removesuffix(".cmd")


def runnable_words(words: list[str]) -> list[str]:
    """Return a command's words, up to a program that never runs its arguments, such as `echo`."""
    previous = ""
    for position, word in enumerate(words):
        if word.lower() in _NEVER_RUN_ARGUMENTS and not previous.startswith("-"):
            return words[: position + 1]
        previous = word
    return words


def _plain_words(line: str) -> list[str]:
    """Split a line without the parser. Comments and here-documents give words too."""
    words = re.findall(_PLAIN_WORD, line[:_MAX_LINE])
    return [word.replace('"', "").replace("'", "") for word in words]


def _may_change_folder(plain_words: list[str]) -> bool:
    for word in " ".join(plain_words).split():
        if word.lower() in _FOLDER_COMMANDS or word.partition("=")[0] in _FOLDER_OPTIONS:
            return True
    return False


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _read(line: str, folder: str) -> _Reader:
    reader = _Reader(folder)
    reader.read_script(line[:_MAX_LINE])
    return reader


class _Reader:
    """Goes through a script in the order in which it runs, and follows its changes of folder."""

    def __init__(self, folder: str, depth: int = 0) -> None:
        self.commands: list[Command] = []
        self.named: list[tuple[str, str]] = []  # each word that may be a file, after its folder
        self._folder = folder
        self._earlier_folders: list[str] = []
        self._depth = depth
        self._variables = {"HOME": os.path.expanduser("~")}
        self._texts: list[tuple[str, str]] = []  # what is printed or piped, after its folder
        self._shell_reads_input = False

    def read_script(self, script: str) -> None:
        from tree_sitter import Parser

        # Bash continues a line with a backslash, and PowerShell with a backtick.
        script = re.sub(r"\\\r?\n|(?<= )`\r?\n", "", script)
        start = self._folder
        root = Parser(_bash()).parse(script.encode(errors="replace")).root_node
        self._walk(root)
        # The parser may have lost a part of PowerShell, or taken its blocks for arguments.
        if root.has_error or any("}" in command.words for command in self.commands):
            self._folder = start
            for part in re.split(r"[;|&(){}\n]", script):
                self._add_command(_plain_words(part), part.strip())
        if self._shell_reads_input:
            for folder, text in self._texts:
                self._read_nested(text, folder)

    def _walk(self, root: Node) -> None:
        # A long chain of `&&` is a deep tree, so this does not recurse. A text on the stack is
        # the folder to return to when a subshell ends.
        stack: list[Node | str] = [root]
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                self._folder = node
                continue
            if node.type in _OWN_PROCESS:
                stack.append(self._folder)
            self._visit(node)
            stack += reversed(node.named_children)

    def _visit(self, node: Node) -> None:
        if node.type == "command":
            self._add_command(self._words_of(node), _text_of(node))
        elif node.type == "variable_assignment":
            value = node.child_by_field_name("value")
            if value is not None:
                self._variables[_text_of(node.children[0])] = self._value(value)[:_MAX_VALUE]
        elif node.type == "file_redirect":
            for target in node.children_by_field_name("destination"):
                self.named.append((self._folder, self._value(target)))
        elif node.type == "heredoc_body":
            self._texts.append((self._folder, _text_of(node)))
        elif node.type == "herestring_redirect":
            self._texts.append((self._folder, self._value(node.children[-1])))

    def _words_of(self, command: Node) -> list[str]:
        nodes = command.children_by_field_name("name") + command.children_by_field_name("argument")
        # The parser takes the arguments after a redirection for further targets of it.
        statement = command.parent
        while statement and statement.end_byte == command.end_byte:
            statement = statement.parent
        if statement and statement.type == "redirected_statement":
            for redirect in statement.children_by_field_name("redirect"):
                nodes += redirect.children_by_field_name("destination")[1:]
        return [self._value(node) for node in nodes]

    def _value(self, node: Node) -> str:
        """Return a word without its quotes, and with the variables that the line has set."""
        text = _text_of(node)
        if node.type in ("command_name", "concatenation"):
            return "".join(self._value(child) for child in node.children)
        if node.type in ("raw_string", "ansi_c_string"):
            return text.removeprefix("$")[1:-1]
        if node.type == "string":
            text = text[1:-1]
        # A backslash before a letter stays, as it is more likely part of a Windows path.
        text = re.sub(r"""\\([ "'$`;()&|])""", r"\1", text)
        return re.sub(r"\$\{?(\w+)\}?", self._variable, text)

    def _variable(self, use: re.Match[str]) -> str:
        if use[1] == "PWD":
            return self._folder
        return self._variables.get(use[1], use[0])

    def _add_command(self, words: list[str], text: str) -> None:
        if not words:
            return
        folder = self._folder_for(words)
        self.commands.append(Command(words, folder, text))
        self.named += [(folder, word) for word in words]

        runnable = runnable_words(words)
        if len(runnable) < len(words):
            self._texts.append((folder, " ".join(words[len(runnable) :])))
        has_shell = not _SHELLS.isdisjoint(map(program_name, runnable))
        if has_shell and not any(" " in word for word in runnable):
            self._shell_reads_input = True
        for script in _possible_scripts(runnable):
            self._read_nested(script, folder)
        self._follow_change_of_folder(words)

    def _read_nested(self, script: str, folder: str) -> None:
        if self._depth < _MAX_DEPTH:
            nested = _Reader(folder, self._depth + 1)
            nested.read_script(script)
            self.commands += nested.commands
            self.named += nested.named

    def _folder_for(self, words: list[str]) -> str:
        """Return the folder that a command works in, which an option such as `git -C` may name."""
        folder = self._folder
        for word, following in zip(words, [*words[1:], ""], strict=True):
            option, _, value = word.partition("=")
            if option in _FOLDER_OPTIONS:
                target = _joined(folder, value or following)
                if os.path.isdir(target):
                    folder = target
        return folder

    def _follow_change_of_folder(self, words: list[str]) -> None:
        program = words[0].lower()
        if program in _RETURN_COMMANDS or words == ["cd", "-"]:
            if self._earlier_folders:
                self._folder = self._earlier_folders.pop()
        elif program in _FOLDER_COMMANDS:
            targets = [word for word in words[1:] if not word.startswith("-")]
            target = targets[-1] if targets else "~"
            self._earlier_folders.append(self._folder)
            if "$" not in target:  # or else only running the line would tell where it leads
                self._folder = _joined(self._folder, target)


def _possible_scripts(words: list[str]) -> list[str]:
    """Return the arguments that the program may run as scripts, as `sh -c` and `ssh` do."""
    scripts = []
    previous = ""
    for word in words:
        option, script = previous, word
        if word.startswith("-") and "=" in word:
            option, _, script = word.partition("=")
        has_several_words = re.search(r"[\s;&|]", script.strip())
        if has_several_words and not re.fullmatch(_PROSE_OPTION, option):
            scripts.append(script)
        previous = word
    return scripts


def _joined(folder: str, name: str) -> str:
    name = platforms.native_path(name.replace("\0", ""))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name)))


def _text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
