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
from memtool.clients.known import SERVER, Client
from memtool.errors import MemtoolError
from memtool.format import document

# Our table and its subtables, up to the last of their lines that is neither blank nor a comment.
_OUR_TABLES = rf"(?m)^\n?\[mcp_servers\.{SERVER}(?:\.[^]]*)?\].*(?:(?:\s|#.*)++[^[].*)*\n?"


class SettingsFile:
    """Change `values`; `content` then gives the file with nothing else disturbed."""

    def __init__(self, path: Path, client: Client) -> None:
        self.client = client
        self.path, self.data = path, files.read(path)
        self._text = files.decode(self.data or b"", str(path))
        self._toml = path.suffix == ".toml"
        try:
            self.found = self._parse(self._text)
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed: {error}") from None
        if not isinstance(self.found, dict):
            raise self.refusal("it must hold an object")
        self.values: dict[str, Any] = copy.deepcopy(self.found)

    def section(self, key: str) -> dict[str, Any]:
        """An object in the file as it was found."""
        section = self.found.get(key, {})
        if not isinstance(section, dict):
            raise self.refusal(f"`{key}` must be an object")
        return section

    def refusal(self, cause: str) -> MemtoolError:
        line = re.search(r"line (\d+)", cause)
        fix = "correct the file and try again; nothing was changed"
        return MemtoolError(cause, fix, str(self.path), int(line[1]) if line else 0)

    def content(self) -> bytes:
        if self._toml:
            text = self._revised_toml()
        else:
            text = jsontext.revise(self._text if self._text.strip() else "{}\n", self.values)
        if self._parse(text) != self.values:
            raise self.refusal("it cannot be edited without changing other settings")
        return document.like(self.data or b"", text)

    def _parse(self, text: str) -> Any:
        if self._toml:
            return tomlkit.parse(text).unwrap()  # Codex reads TOML 1.1, and tomllib does not
        return jsontext.parse(text if text.strip() else "{}", comments=self.client.comments)

    def _revised_toml(self) -> str:
        """tomlkit moves the comments around a table, so it edits only what is not one."""
        entry = self.values.get(self.client.servers_key, {}).get(SERVER)
        unended = "\n" * (self._text[-1:] not in "\n")
        text = re.sub(_OUR_TABLES, "", self._text + unended)
        if entry:
            text += "\n" * bool(text) + tomlkit.dumps({self.client.servers_key: {SERVER: entry}})
        with suppress(ValueError, TOMLKitError):
            if self._parse(text) == self.values:
                return text.removesuffix(unended)
        parsed = tomlkit.parse(self._text)
        servers = parsed.setdefault(self.client.servers_key, {})
        servers.pop(SERVER, None)
        servers.update({SERVER: entry} if entry else {})
        if self.client.servers_key not in self.values:
            del parsed[self.client.servers_key]
        return tomlkit.dumps(parsed)
