"""The plugin and the Gemini extension, installed in the real clients."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from support import CHECKOUT, cli, run
from support.client_memories import (
    CLIENTS,
    DECISION,
    PINNED,
    QUESTION,
    in_full,
)
from support.real_clients import tool

from memtool.clients import health

GENERATED = runpy.run_path(str(CHECKOUT / "scripts/plugins.py"))["files"]()
INSTALL = {
    "claude": [
        ("plugin", "marketplace", "add", CHECKOUT),
        ("plugin", "install", "memtool@memtool"),
    ],
    "codex": [("plugin", "marketplace", "add", CHECKOUT), ("plugin", "add", "memtool@memtool")],
    "gemini": [("extensions", "install", CHECKOUT / "gemini-extension", "--consent")],
}


def install(real, client, folder):
    settings = Path.home() / ".codex/config.toml"
    settings.write_text(settings.read_text().replace("plugins = false", "plugins = true"))
    for words in INSTALL[client]:
        done = real.run([client, *words], cwd=folder, stdin="y\n")
        assert done.status == 0, done.stdout + done.stderr


def test_the_generated_files_are_current():
    written = {path: (CHECKOUT / path).read_text(encoding="utf-8") for path in GENERATED}
    assert written == GENERATED, "run scripts/plugins.py"


@pytest.mark.slow
@pytest.mark.parametrize("client", CLIENTS)
def test_a_plugin_gives_everything_once_alone_and_beside_setup(clients, project, store, client):
    store.add(PINNED, type="preference")
    store.add(DECISION)
    other = store.add("Staging databases are wiped on Sundays")
    install(clients, client, project)
    for _ in range(2):
        exchange = clients.ask(client, QUESTION, cwd=project)
        assert [in_full(exchange, text) for text in (PINNED, DECISION)] == [1, 1], exchange.stderr
        assert exchange.sent.count(other.short_id) == 1
        assert exchange.sent.count("Use recall before deciding") == 1
        assert "memtool:why" in exchange.sent or "skills/why" in exchange.sent
        cli("setup", client)
    if client == "gemini":  # which starts both servers under one name
        call, allowed = tool("mcp_memtool_show", ref=other.id), "--allowed-tools=mcp_memtool_show"
        assert other.path in clients.ask(client, "ok", allowed, cwd=project, replies=[call]).sent


@pytest.mark.slow
@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_plugin_gives_the_server_a_key_by_its_fixed_name(clients, project, store, client):
    install(clients, client, project)
    seen, wrapper = Path.home() / "seen", Path.home() / "bin/memtool"
    wrapper.write_text(
        f"""#!/bin/sh\n[ "$1" = mcp ] && echo "$MEMTOOL_EMBEDDING_KEY" > '{seen}'\n"""
        f"""exec '{shutil.which("memtool")}' "$@"\n"""
    )
    wrapper.chmod(0o755)
    clients.ask(client, "ok", cwd=project, env={"MEMTOOL_EMBEDDING_KEY": "dummy"})
    assert seen.read_text() == "dummy\n"
    for name, passed in (("MEMTOOL_EMBEDDING_KEY", True), ("MY_KEY", False)):
        store.config("embedding.api_key_env", name)
        assert [row["problem"] is None for row in health.status(project)] == [passed]


@pytest.mark.parametrize("path", [path for path in GENERATED if path.endswith("hooks.json")])
def test_a_plugin_says_how_to_install_memtool(path):
    command = json.loads(GENERATED[path])["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    answer = run(["/bin/sh", "-c", command], env={"PATH": "/nowhere"}).stdout
    assert "tool install" in json.loads(answer)["systemMessage"]
