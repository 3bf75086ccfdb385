"""Write what is generated from the clients' modules.

That is the plugin, the Gemini extension, and the choices for `capture.model` in the schema.
"""

import json
import re
import tomllib
from pathlib import Path

from memtool.clients import known
from memtool.clients.client import SERVER
from memtool.clients.wiring import PLUGIN_KEYS, PLUGIN_VARIABLE, Wiring

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = "schema/config.schema.json"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ABOUT = {"name": SERVER, "version": PROJECT["version"], "description": PROJECT["description"]}
MISSING = (
    "memtool: the plugin needs the memtool program, which is not on PATH. In a clone of its "
    "repository, run: scripts/uv tool install --compile-bytecode . && memtool init"
)


def hooks(client, server):
    """The client's hooks. The first of a conversation says so if memtool is not installed."""
    found = Wiring(known.get(client), [SERVER], server=server).hooks()
    (start,) = found["SessionStart"]["hooks"]
    notice = json.dumps({"systemMessage": MISSING})
    start["command"] = (
        f"if command -v {SERVER} >/dev/null; then {start['command']}; else echo '{notice}'; fi"
    )
    return {"hooks": {event: [entry] for event, entry in found.items()}}


def servers(client, **variables):
    entry = Wiring(known.get(client), [SERVER], keys=PLUGIN_KEYS).server_entry()
    if variables:
        entry["env"] = entry.get("env", {}) | variables
    return {"mcpServers": {SERVER: entry}}


def manifest(client):
    return ABOUT | {"hooks": f"./{client}-hooks.json", "mcpServers": f"./{client}-servers.json"}


def settings_schema():
    """The schema's text, with the clients that can be a model as choices for `capture.model`."""
    choices = json.dumps(["none", *known.models(), "command", "endpoint"])
    text = (ROOT / SCHEMA).read_text(encoding="utf-8")
    text, count = re.subn(r'(?<="model": \{"enum": )\[.*?\]', choices, text)
    assert count == 1, f"{SCHEMA} has no choices for capture.model"
    return text


def files():
    """Each generated file's text, by its path."""
    listed = {"name": SERVER, "source": "./plugin", "description": ABOUT["description"]}
    documents = {
        ".claude-plugin/marketplace.json": {
            "name": SERVER,
            "description": ABOUT["description"],
            "owner": {"name": SERVER},
            "plugins": [listed],
        },
        "plugin/claude-hooks.json": hooks("claude", f"plugin:{SERVER}:{SERVER}"),
        "plugin/claude-servers.json": servers("claude", **{PLUGIN_VARIABLE: "claude"}),
        "plugin/codex-hooks.json": hooks("codex", SERVER),
        "plugin/codex-servers.json": servers("codex"),
        "gemini-extension/gemini-extension.json": ABOUT
        | servers("gemini", **{PLUGIN_VARIABLE: "gemini"}),
        "gemini-extension/hooks/hooks.json": hooks("gemini", None),
        "plugin/.claude-plugin/plugin.json": manifest("claude") | {"author": {"name": SERVER}},
        "plugin/.codex-plugin/plugin.json": manifest("codex") | {"skills": "./skills/"},
    }
    texts = {path: json.dumps(value, indent=2) + "\n" for path, value in documents.items()}
    for skill in sorted((ROOT / "plugin").glob("skills/*/SKILL.md")):
        path = f"gemini-extension/skills/{skill.parent.name}/SKILL.md"
        texts[path] = skill.read_text(encoding="utf-8")
    texts[SCHEMA] = settings_schema()
    return texts


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, encoding="utf-8")
