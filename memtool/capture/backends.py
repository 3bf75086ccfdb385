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

from memtool import files
from memtool.clients import folders
from memtool.errors import MemtoolError
from memtool.store.settings import Settings

NESTED = "MEMTOOL_NESTED"  # set for the model's process, so that its hooks do nothing
ASSISTANTS = ("claude", "codex", "gemini")
TIMEOUT = 240
_LONGEST_ANSWER = 16 * 2**20
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "multi_agent", "goals", "view_image", "apps", "plugins"),
    *("image_generation", "memories", "browser_use", "computer_use", "sleep_tool"),
)
_CODEX_MODEL: dict[str, object] = {
    **dict.fromkeys(("tool_mode", "multi_agent_version", "apply_patch_tool_type")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "node_repl_disabled": True,
}
_GEMINI_SETTINGS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "context": {"includeDirectoryTree": False},
    "experimental": {"enableAgents": False},
}
_GEMINI_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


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
    backends = {
        "claude": _claude,
        "codex": _codex,
        "gemini": _gemini,
        "command": _command,
        "endpoint": _endpoint,
    }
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
    answer = Answer(_run(command, _without_mentions(question.text), folder))
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        reply = json.loads(answer.text)
        found = reply.get("structured_output")
        answer = Answer(json.dumps(found) if found else str(reply["result"]))
        used = [count for name, count in reply["usage"].items() if name.endswith("_tokens")]
        answer = answer._replace(tokens=sum(used))
    return answer


def _codex(question: Question, settings: Settings, folder: Path) -> Answer:
    schema, instructions = folder / "schema.json", folder / "instructions.md"
    files.write(schema, json.dumps(question.schema).encode())
    files.write(instructions, question.instructions.encode())
    features = [word for feature in _CODEX_FEATURES for word in ("-c", f"features.{feature}=false")]
    name = settings["capture.model_name"]
    command = [
        *("codex", "exec", *features, *_without_servers(features, folder)),
        *_without_model_tools(features, folder),
        *("-c", 'web_search="disabled"', "-c", "project_doc_max_bytes=0"),
        *("-c", f"model_instructions_file={_toml(instructions)}"),
        *("--ephemeral", "-s", "read-only", "--skip-git-repo-check", "--json"),
        *("--output-schema", str(schema), *(["--model", name] if name else []), "-"),
    ]
    text = output = _run(command, question.text, folder)
    tokens = 0
    for line in output.splitlines():
        with suppress(ValueError, KeyError, TypeError):
            event = json.loads(line)
            if event["type"] == "turn.completed":
                tokens += event["usage"]["input_tokens"] + event["usage"]["output_tokens"]
            elif event["item"]["type"] == "agent_message":
                text = str(event["item"]["text"])
    return Answer(text, tokens)


def _without_servers(features: list[str], folder: Path) -> list[str]:
    """Each server is shut off by name, as ignoring the settings would drop a custom provider."""
    try:
        listed = json.loads(_run(["codex", *features, "mcp", "list", "--json"], "", folder))
        servers = ", ".join(f"{_toml(s['name'])} = {{ enabled = false }}" for s in listed)
    except (MemtoolError, ValueError, KeyError, TypeError):
        return ["--ignore-user-config"]
    return ["-c", f"mcp_servers={{ {servers} }}"]


def _without_model_tools(features: list[str], folder: Path) -> list[str]:
    """A model's entry in Codex's catalog brings tools that no setting turns off."""
    try:
        catalog = json.loads(_run(["codex", *features, "debug", "models"], "", folder))
        models = [model | _CODEX_MODEL for model in catalog["models"]]
    except (MemtoolError, ValueError, KeyError, TypeError):  # this version has no catalog
        return []
    files.write(file := folder / "models.json", json.dumps({"models": models}).encode())
    return ["-c", f"model_catalog_json={_toml(file)}"]


def _toml(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


def _gemini(question: Question, settings: Settings, folder: Path) -> Answer:
    system, policy, empty = folder / "system.md", folder / "policy.toml", folder / "memtool"
    files.write(system, f"{question.instructions}\n{json.dumps(question.schema)}".encode())
    files.write(empty / ".gemini/settings.json", json.dumps(_GEMINI_SETTINGS).encode())
    files.write(policy, _GEMINI_POLICY.encode())
    name = settings["capture.model_name"] or "flash"
    command = [
        *("gemini", "--model", name, "--output-format", "json"),
        *("--extensions", "none", "--allowed-mcp-server-names", "memtool-allows-none"),
        *("--policy", str(policy)),
    ]
    env = {"GEMINI_SYSTEM_MD": str(system), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    try:
        answer = Answer(_run(command, _without_mentions(question.text), empty, env))
    finally:
        _remove_gemini_records(empty)
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        reply = json.loads(answer.text)
        answer = Answer(str(reply["response"]))
        used = [model["tokens"]["total"] for model in reply["stats"]["models"].values()]
        answer = answer._replace(tokens=sum(used))
    return answer


def _remove_gemini_records(folder: Path) -> None:
    """Gemini cannot be told to keep no transcript, so the one of this call is deleted."""
    for marker in folders.of_user("gemini").glob("*/*/.project_root"):
        if os.fsdecode(files.read(marker) or b"").strip() == str(folder.resolve()):
            shutil.rmtree(marker.parent, ignore_errors=True)


def _without_mentions(text: str) -> str:
    """A client would attach the file that @name means. JSON has another way to spell the sign."""
    return text.replace("@", "\\u0040")


def _command(question: Question, settings: Settings, folder: Path) -> Answer:
    return Answer(_run(_required(settings, "capture.command"), question.prompt, folder))


def _endpoint(question: Question, settings: Settings, folder: Path) -> Answer:
    from memtool.capture import chat  # the `openai` library is slow to import

    url = _required(settings, "capture.endpoint").rstrip("/").removesuffix("/chat/completions")
    key = os.environ.get(settings["capture.api_key_env"], "")
    model = settings["capture.model_name"]
    return Answer(*chat.complete(url, key, model, question.prompt, question.schema, TIMEOUT))


def _required(settings: Settings, name: str) -> str:
    if not settings[name]:
        raise MemtoolError(f"{name} is not set")
    return str(settings[name])


def _run(
    command: str | list[str], text: str, folder: Path, env: dict[str, str] | None = None
) -> str:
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
            env={**os.environ, **(env or {}), NESTED: "1"},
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
            reason = _reason(answer, errors.read(_LONGEST_ANSWER).decode(errors="replace"))
            raise MemtoolError(f"it exited with status {process.returncode}: {reason}")
        return answer


def _reason(output: str, errors: str) -> str:
    """Why a program failed. The assistants say it inside the JSON that they print last."""
    for text in (output, errors):
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            reply = json.loads(text[text.rfind("\n{") + 1 :])
            return str(reply.get("result") or reply["error"]["message"])
    return (errors.strip() or output.strip()).rpartition("\n")[2]


def _end(process: subprocess.Popen[bytes]) -> None:
    """Stop a process that is still running, and whatever it started."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
