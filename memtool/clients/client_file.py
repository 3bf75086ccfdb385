"""A client's settings file, in JSON or TOML."""

import copy
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from memtool import files
from memtool.clients import jsontext
from memtool.clients.client import SERVER, Client
from memtool.errors import MemtoolError
from memtool.format import document

# What follows a table's name: any subtable's name, and then its lines, up to the last that is
# neither blank nor a comment.
_REST_OF_TABLE = r"(?:\.[^]]*)?\].*(?:(?:\s|#.*)++[^[].*)*\n?"


class SettingsFile:
    """Change `values`; `content` then gives the file with nothing else disturbed."""

    def __init__(self, path: Path, client: Client) -> None:
        self.client = client
        self.path = path
        self.data = files.read(path)  # None if there is no such file
        self._text = files.decode(self.data or b"", str(path))
        self._is_toml = path.suffix == ".toml"
        if not self._is_toml and not self._text.strip():
            self._text = "{}\n"

        try:
            found = self._parse(self._text)
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed: {error}") from None
        if not isinstance(found, dict):
            raise self.refusal("it must hold an object")
        self.found: dict[str, Any] = found  # never changed
        self.values = copy.deepcopy(self.found)

    def section(self, key: str) -> dict[str, Any]:
        """Return an object in the file as it was found."""
        section = self.found.get(key, {})
        if not isinstance(section, dict):
            raise self.refusal(f"`{key}` must be an object")
        return section

    def refusal(self, cause: str) -> MemtoolError:
        """Return an error about this file, at the line that the cause names, if it names one."""
        fix = "correct the file and try again; nothing was changed"
        line = re.search(r"line (\d+)", cause)
        if line:
            return MemtoolError(cause, fix, str(self.path), int(line[1]))
        return MemtoolError(cause, fix, str(self.path))

    def content(self) -> bytes:
        if self._is_toml:
            text = self._revised_toml()
        else:
            text = jsontext.revise(self._text, self.values)
        if self._parse(text) != self.values:
            raise self.refusal("it cannot be edited without changing other settings")
        return document.encode_like(self.data or b"", text)

    def _parse(self, text: str) -> Any:
        if self._is_toml:
            return tomlkit.parse(text).unwrap()  # clients read TOML 1.1, and tomllib does not
        return jsontext.parse(text, comments=self.client.allows_comments)

    def _revised_toml(self) -> str:
        """tomlkit moves the comments around a table, so it is used only if editing lines fails."""
        entry = self.values.get(self.client.servers_key, {}).get(SERVER)
        text = self._with_table_replaced(entry)
        with suppress(ValueError, TOMLKitError):
            if self._parse(text) == self.values:
                return text

        # The servers are in an inline table, or under dotted keys.
        parsed = tomlkit.parse(self._text)
        servers = parsed.setdefault(self.client.servers_key, {})
        servers.pop(SERVER, None)
        if entry:
            servers[SERVER] = entry
        if self.client.servers_key not in self.values:
            del parsed[self.client.servers_key]
        return tomlkit.dumps(parsed)

    def _with_table_replaced(self, entry: dict[str, Any] | None) -> str:
        """Return the text without the server's table, and with any new one at its end."""
        text = self._text
        lacks_last_newline = text != "" and not text.endswith("\n")
        if lacks_last_newline:
            text += "\n"

        name = re.escape(f"{self.client.servers_key}.{SERVER}")
        text = re.sub(rf"(?m)^\n?\[{name}{_REST_OF_TABLE}", "", text)
        if entry:
            if text:
                text += "\n"
            text += tomlkit.dumps({self.client.servers_key: {SERVER: entry}})

        if lacks_last_newline:
            return text.removesuffix("\n")
        return text
