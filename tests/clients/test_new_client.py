"""A new client is its own module and one name in the registry."""

import ast
import json
import shutil
import sys

import pytest
from support import CHECKOUT, cli, cli_json, run, write
from support.conversations import append, claims, talk
from support.hooks import UNHURRIED, eventually

from memtool.clients import known

MODULE = """
from memtool.clients.client import Client
from memtool.clients.records import ASSISTANT, USER, string_at


class Acme(Client):
    name = "acme"
    title = "Acme"
    programs = ("acme",)
    user_files = ("hooks.json", "servers.json")
    project_files = (".acme/hooks.json", ".acme/servers.json")
    events = {"onAsk": "", "onTool": "", "onQuit": ""}
    event_names = {"onAsk": "UserPromptSubmit", "onTool": "PostToolUse", "onQuit": "SessionEnd"}
    context_key = "tell"
    path_arguments = ("target",)
    project_rules = ("ACME.md",)
    transcripts = "logs/*.jsonl"

    def transcript_of(self, session):
        return str(self.user_folder() / "logs" / f"{session}.jsonl")

    def read_record(self, record, listener):
        if "acme_turn" not in record:
            return False
        listener.in_folder(string_at(record, "where"))
        role = USER if record["acme_turn"] == "asked" else ASSISTANT
        listener.said(role, string_at(record, "words"))
        return True


CLIENT = Acme()
"""
RULE = "Never write a database migration by hand; generate it with atlas"
PLAN = "Next I will write the database migration by hand."
DECIDED = "We decided to use Redis for sessions."


@pytest.fixture
def with_acme(shop, tmp_path, monkeypatch):
    """Make every command run a copy of memtool in which only those two files differ."""
    package = tmp_path / "source/memtool"
    shutil.copytree(CHECKOUT / "memtool", package)
    for name in ("schema", "template-repo"):
        shutil.copytree(CHECKOUT / name, package / name)
    write(package, "clients/known/acme.py", MODULE)
    registry = package / "clients/known/__init__.py"
    registry.write_text(registry.read_text().replace("CLIENTS = (", 'CLIENTS = ("acme", ', 1))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))


def send(name, **fields):
    event = {"hook_event_name": name, "session_id": "one", **fields}
    output = run([*UNHURRIED, "--client", "acme"], stdin=json.dumps(event)).stdout
    return json.loads(output or "{}")


def test_setup_the_hook_capture_and_import_all_know_it(with_acme, shop, home):
    cli_json("setup", "acme")
    hooks = json.loads((home / ".acme/hooks.json").read_text())["hooks"]
    assert "--client acme" in hooks["onAsk"][0]["hooks"][0]["command"]
    assert "memtool" in json.loads((home / ".acme/servers.json").read_text())["mcpServers"]

    shop.add(RULE)
    shop.add("The ledger is generated", paths="src/*.py")
    asked = {"acme_turn": "asked", "where": str(shop.cwd), "words": DECIDED}
    append(home / ".acme/logs/one.jsonl", [asked, {"acme_turn": "told", "words": PLAN}])
    assert RULE in send("onAsk", prompt="ok, go ahead")["tell"]
    assert "is generated" in send("onTool", tool_input={"target": "src/ledger.py"})["tell"]

    assert send("onQuit") == {}
    assert claims(eventually(shop.review, 60)) == [DECIDED]
    append(home / ".acme/logs/two.jsonl", [asked | {"words": "We chose Vite for the web build."}])
    assert "Vite" in cli("capture", "--past").stdout

    write(shop.cwd, "ACME.md", "- Payment callbacks retry three times\n")
    cli("import", shop.cwd)
    assert "three times" in cli("inject", "payment callbacks retry?").stdout
    assert "tell" not in send("onAsk", prompt="payment callbacks retry?")  # Acme has loaded it


def test_no_other_module_compares_anything_with_a_clients_name():
    for file in (CHECKOUT / "memtool").rglob("*.py"):
        if file.parent.name == "known":
            continue
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Compare):
                constants = [n.value for n in ast.walk(node) if isinstance(n, ast.Constant)]
                assert set(known.CLIENTS).isdisjoint(constants), f"{file}:{node.lineno}"


@pytest.mark.parametrize("client", ["claude", "qwen", "opencode"])
def test_a_hook_imports_only_its_own_clients_module(shop, home, client):
    write(shop.cwd, "NOTES.md", "- Payment callbacks retry three times\n")
    shop.import_path("NOTES.md")  # the hook asks whether the client loads this file
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "one",
        "prompt": "payment callbacks retry?",
        "transcript_path": str(talk(home / "t.jsonl", "hello", "Hi")),
    }
    program = (
        "import sys; from memtool.assistants import hook; hook.WORK_SECONDS = 120;"
        "hook.main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    )
    done = run([sys.executable, "-Pc", program, "--client", client], stdin=json.dumps(event))
    assert "three times" in done.stdout
    loaded = [name for name in done.stderr.split() if name.startswith("memtool.clients.known.")]
    assert loaded == [f"memtool.clients.known.{client}"]
