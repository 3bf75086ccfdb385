"""The ways of asking a model: an assistant's own program, any command, or an endpoint."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool.errors import MemtoolError
from memtool.store.settings import Settings

NESTED = "MEMTOOL_NESTED"  # set for the model's process, so that its hooks do nothing
TIMEOUT = 120
_LONGEST_ANSWER = 2**20


class Question(NamedTuple):
    instructions: str
    schema: dict[str, Any]
    text: str

    @property
    def prompt(self) -> str:
        return f"{self.instructions}\n{json.dumps(self.schema)}\n\n{self.text}"


class Answer(NamedTuple):
    """`tokens` is what the call used, if the model says."""

    text: str
    tokens: int = 0


def ask(question: Question, settings: Settings) -> Answer:
    backends = {"claude": _claude, "codex": _codex, "command": _command, "endpoint": _endpoint}
    with tempfile.TemporaryDirectory() as folder:  # away from any project's instructions
        return backends[settings["capture.model"]](question, settings, Path(folder))


def _claude(question: Question, settings: Settings, folder: Path) -> Answer:
    command = [
        *("claude", "-p", "--safe-mode", "--tools", "", "--strict-mcp-config"),
        *("--disable-slash-commands", "--no-session-persistence", "--output-format", "json"),
        *("--system-prompt", " ".join(question.instructions.split())),
        *("--json-schema", json.dumps(question.schema)),
        *("--model", settings["capture.model_name"] or "haiku"),
    ]
    answer = Answer(_run(command, question.text, folder))
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        reply = json.loads(answer.text)
        found = reply.get("structured_output")
        answer = Answer(json.dumps(found) if found else str(reply["result"]))
        used = [count for name, count in reply["usage"].items() if name.endswith("_tokens")]
        answer = answer._replace(tokens=sum(used))
    return answer


def _codex(question: Question, settings: Settings, folder: Path) -> Answer:
    schema, name = folder / "schema.json", settings["capture.model_name"]
    schema.write_text(json.dumps(question.schema))
    command = [
        *("codex", "exec", "--disable", "hooks", "--disable", "shell_tool", "--ephemeral"),
        *("-s", "read-only", "--skip-git-repo-check", "--output-schema", str(schema), "--json"),
        *(["--model", name] if name else []),
        "-",
    ]
    text = output = _run(command, question.prompt, folder)
    tokens = 0
    for line in output.splitlines():
        with suppress(ValueError, KeyError, TypeError):
            event = json.loads(line)
            if event["type"] == "turn.completed":
                tokens += event["usage"]["input_tokens"] + event["usage"]["output_tokens"]
            elif event["item"]["type"] == "agent_message":
                text = str(event["item"]["text"])
    return Answer(text, tokens)


def _command(question: Question, settings: Settings, folder: Path) -> Answer:
    return Answer(_run(_required(settings, "capture.command"), question.prompt, folder))


def _endpoint(question: Question, settings: Settings, folder: Path) -> Answer:
    from memtool.embedding.http import post_json

    url = _required(settings, "capture.endpoint").rstrip("/").removesuffix("/chat/completions")
    body = {
        "model": settings["capture.model_name"],
        "messages": [{"role": "user", "content": question.prompt}],
    }
    key = os.environ.get(settings["capture.api_key_env"], "")
    reply = post_json(f"{url}/chat/completions", body, key, TIMEOUT)
    answer = Answer(json.dumps(reply))
    with suppress(LookupError, TypeError, ValueError):
        answer = Answer(str(reply["choices"][0]["message"]["content"]))
        answer = answer._replace(tokens=int(reply["usage"]["total_tokens"]))
    return answer


def _required(settings: Settings, name: str) -> str:
    if not settings[name]:
        raise MemtoolError(f"{name} is not set")
    return str(settings[name])


def _run(command: str | list[str], text: str, folder: Path) -> str:
    """A program's output. A string is the user's own command line, and goes to the shell."""
    if isinstance(command, list):
        if not (program := shutil.which(command[0])):
            raise MemtoolError(f"{command[0]} is not on PATH")
        command = [program, *command[1:]]
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command,
            shell=isinstance(command, str),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env={**os.environ, NESTED: "1"},
            start_new_session=True,
        ) as process,
    ):
        try:
            process.communicate(text.encode(), TIMEOUT)
        except subprocess.TimeoutExpired:
            raise MemtoolError(f"there was no answer in {TIMEOUT} seconds") from None
        finally:
            _end(process)
        output.seek(0)
        errors.seek(0)
        answer = output.read(_LONGEST_ANSWER).decode(errors="replace")
        if process.returncode:
            complaint = errors.read(_LONGEST_ANSWER).decode(errors="replace").strip() or answer
            last = complaint.strip().rpartition("\n")[2]
            raise MemtoolError(f"it exited with status {process.returncode}: {last}")
        return answer


def _end(process: subprocess.Popen[bytes]) -> None:
    """Stop a process that is still running, and whatever it started."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
