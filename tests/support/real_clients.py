"""The real clients, talking to a mock model on loopback.

    exchange = RealClients(home).ask("claude", "hello", cwd=project, replies=["Hi"])
    assert "hello" in exchange.sent

Each run has an empty environment and a dummy key. Where the system allows it, it also has a
network namespace of its own; elsewhere the mock is the proxy, and refuses other traffic.
"""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

MODULES = Path(__file__).resolve().parents[2] / ".cache" / "clients" / "node_modules"
_CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
PROGRAMS = {
    "claude": MODULES / f"@anthropic-ai/claude-code-{sys.platform}-{_CPU}/claude",
    "codex": MODULES / ".bin/codex",
    "gemini": MODULES / ".bin/gemini",
    "qwen": MODULES / ".bin/qwen",
    "copilot": MODULES / f"@github/copilot-{sys.platform}-{_CPU}/copilot",
    "opencode": MODULES / f"opencode-{sys.platform}-{_CPU}/bin/opencode",
}
_ONE_TURN = {
    "claude": ["claude", "-p"],
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust"],  # only the test's own hooks
    "gemini": ["gemini", "-m", "gemini-2.5-flash", "-p"],
    "qwen": ["qwen", "-p"],
    "copilot": ["copilot", "-p"],
    "opencode": ["opencode", "run", "--title=test"],  # or it asks the model for one
}
_CODEX_SETTINGS = """model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 30000  # or on a busy machine the first turn has no tools
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, remote_plugin = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_QWEN_SETTINGS = _GEMINI_SETTINGS | {
    "security": {"auth": {"selectedType": "openai"}},
    "memory": {"enableManagedAutoMemory": False},  # which asks the model after each turn
}
_NAMESPACE = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def tool(name, /, **arguments):
    """A reply in which the model calls a tool."""
    return {"name": name, "arguments": arguments}


class Exchange(NamedTuple):
    status: int
    stdout: str
    stderr: str
    requests: list  # the JSON bodies that reached the model

    @property
    def sent(self):
        """Every string of the last request."""
        assert self.requests, f"no request reached the model:\n{self.stdout}\n{self.stderr}"
        return "\n".join(_strings(self.requests[-1]))


class RealClients:
    """Points the clients in `home` at the mock. Make it before `memtool setup` runs."""

    def __init__(self, home):
        import pytest

        if not all(program.exists() for program in PROGRAMS.values()):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop("the real clients are missing; run .ci/install-clients")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{self.port}"
        for folder in ("bin", "tmp", ".codex", ".gemini", ".qwen"):
            (home / folder).mkdir(exist_ok=True)
        for name, program in PROGRAMS.items():
            (home / "bin" / name).symlink_to(program)
        (home / ".codex/config.toml").write_text(_CODEX_SETTINGS.format(url=url))
        (home / ".gemini/settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
        (home / ".qwen/settings.json").write_text(json.dumps(_QWEN_SETTINGS))
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"mock": {}},
        }
        opencode = {"model": "mock/mock", "provider": {"mock": provider}, "autoupdate": False}
        self.env = {
            "HOME": str(home),
            "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(home / "tmp")),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), url),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_KEY"), "dummy"),
            "OPENAI_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            **dict.fromkeys(("OPENAI_BASE_URL", "COPILOT_PROVIDER_BASE_URL"), f"{url}/v1"),
            **dict.fromkeys(("OPENAI_MODEL", "COPILOT_MODEL"), "mock"),
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_OFFLINE": "true",
            "OPENCODE_CONFIG_CONTENT": json.dumps(opencode),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",  # OpenCode tries to install a package for its plugins
        }
        if not _isolation():
            self.env |= {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1"}

    def ask(self, client, prompt, *flags, **options):
        """One non-interactive turn."""
        return self.run([*_ONE_TURN[client], prompt, *flags], **options)

    def run(self, command, *, cwd, replies=(), stdin="", env=None):
        """Run any command beside the mock, with the clients on its PATH.

        The model gives `replies` in turn, each a text or a `tool(…)`, and then says "Done."
        """
        with tempfile.NamedTemporaryFile() as record:
            plan = json.dumps([self.port, list(replies), record.name, list(map(str, command))])
            done = subprocess.run(
                [*_isolation(), sys.executable, __file__, plan],
                input=stdin,
                cwd=cwd,
                env=self.env | {"PWD": str(cwd)} | (env or {}),
                capture_output=True,
                encoding="utf-8",
            )
            requests = [json.loads(line) for line in record]
        return Exchange(done.returncode, done.stdout, done.stderr, requests)


@cache
def _isolation():
    allowed = (
        shutil.which("unshare")
        and subprocess.run([*_NAMESPACE, "true"], capture_output=True).returncode == 0
    )
    return _NAMESPACE if allowed else []


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _anthropic(reply, key):
    usage = {"input_tokens": 10, "output_tokens": 10}
    if isinstance(reply, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": reply}
    else:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": reply["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply["arguments"])}
        stop = "tool_use"
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "mock"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(reply, key):
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{key}", "content": content}
    elif reply["name"] == "exec":  # real models call their tools from JavaScript
        item = {"type": "custom_tool_call", "call_id": f"call_{key}", "name": "exec"}
        item |= reply["arguments"]
    else:
        call = {"call_id": f"call_{key}", "arguments": json.dumps(reply["arguments"])}
        item = {"type": "function_call", **reply, **call}
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key}},
    ]


def _google(reply, key):
    if isinstance(reply, str):
        part = {"text": reply}
    else:
        part = {"functionCall": {"name": reply["name"], "args": reply["arguments"]}}
    content = {"role": "model", "parts": [part]}
    return [{"responseId": key, "candidates": [{"content": content, "finishReason": "STOP"}]}]


def _chat(reply, key):
    if isinstance(reply, str):
        delta, stop = {"content": reply}, "stop"
    else:
        function = {"name": reply["name"], "arguments": json.dumps(reply["arguments"])}
        call = {"index": 0, "id": f"call_{key}", "type": "function", "function": function}
        delta, stop = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": key, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]


_APIS = {
    "/chat/completions": _chat,
    "/v1/messages": _anthropic,
    "/v1/responses": _openai,
    ":streamGenerateContent": _google,
    ":generateContent": _google,
}


def _run_beside_mock(port, replies, record, command):
    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = self.path.partition("?")[0]
            api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
            if api is None:
                return self.send_error(404)
            with open(record, "a") as file:
                print(json.dumps(body), file=file)
            self.send_response(200)
            whole = path.endswith(":generateContent")
            self.send_header("Content-Type", "application/json" if whole else "text/event-stream")
            self.end_headers()
            for event in api(replies.pop(0) if replies else "Done.", os.urandom(6).hex()):
                name = f"event: {event['type']}\n" if "type" in event else ""
                data = json.dumps(event)
                self.wfile.write((data if whole else f"{name}data: {data}\n\n").encode())
            return None

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", port), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command, timeout=240).returncode


if __name__ == "__main__":
    sys.exit(_run_beside_mock(*json.loads(sys.argv[1])))
