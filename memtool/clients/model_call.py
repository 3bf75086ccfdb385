"""Running a program as the model that writes memories."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool import files, platforms
from memtool.errors import MemtoolError

NESTED = "MEMTOOL_NESTED"  # set for the model's process, so that its hooks do nothing
_MAX_OUTPUT_BYTES = 16 * 2**20

Answer = tuple[str, int]  # the model's text, and the tokens used, or 0 if it does not say


class ModelCall(NamedTuple):
    """One question, to be answered in JSON that fits `schema`."""

    instructions: str
    schema: dict[str, Any]
    text: str
    model_name: str  # empty if the user has not chosen one
    folder: Path  # empty, and deleted after the call
    timeout: float

    @property
    def text_without_mentions(self) -> str:
        """The text for a client that would attach the file named by `@name`.

        The text is JSON, which has another way to spell the sign.
        """
        return self.text.replace("@", "\\u0040")

    def write(self, name: str, content: str) -> Path:
        """Write a file in the call's folder, and return its path."""
        path = self.folder / name
        files.write(path, content.encode())
        return path

    def run(
        self,
        command: str | list[str],
        stdin: str = "",
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
    ) -> str:
        """Return a program's output. A string is the user's own command line, for the shell.

        `env` changes the environment. A variable whose value is None is taken out of it.
        """
        if isinstance(command, list):
            program = platforms.find_program(command[0])
            if not program:
                raise MemtoolError(f"{command[0]} is not on PATH")
            command = [program, *command[1:]]

        # With pipes, a child that the program left running would keep this call waiting.
        with tempfile.TemporaryFile() as output_file, tempfile.TemporaryFile() as errors_file:
            with subprocess.Popen(
                command,
                shell=isinstance(command, str),
                stdin=subprocess.PIPE,
                stdout=output_file,
                stderr=errors_file,
                cwd=cwd or self.folder,
                env=_environment(env or {}),
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(stdin.encode(), self.timeout)
                except subprocess.TimeoutExpired:
                    raise MemtoolError(f"there was no answer in {self.timeout} seconds") from None
                finally:
                    platforms.stop_tree(process, force=True)
            output_file.seek(0)
            errors_file.seek(0)
            output = output_file.read(_MAX_OUTPUT_BYTES).decode(errors="replace")
            errors = errors_file.read(_MAX_OUTPUT_BYTES).decode(errors="replace")

        if process.returncode:
            reason = _failure_reason(output, errors)
            raise MemtoolError(f"it exited with status {process.returncode}: {reason}")
        return output


def _environment(changes: Mapping[str, str | None]) -> dict[str, str]:
    environment = {**os.environ, NESTED: "1"}
    for name, value in changes.items():
        if value is None:
            environment.pop(name, None)
        else:
            environment[name] = value
    return environment


def _failure_reason(output: str, errors: str) -> str:
    """Return why a program failed. The assistants say it inside the JSON that they print last."""
    for text in (output, errors):
        last_object = text[text.rfind("\n{") + 1 :]
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            reply = json.loads(last_object)
            return str(reply.get("result") or reply["error"]["message"])
    message = errors.strip() or output.strip()
    return message.split("\n")[-1]
