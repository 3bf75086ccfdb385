"""What `setup` does only once the user has agreed."""

import json
import os
import subprocess

import pytest
from support import cli, make_repo, write
from support.systems import RUNS_A_SCRIPT

from memtool.clients import health
from memtool.clients.known import claude
from memtool.clients.model_call import ModelCall

LEARNING = ("capture.auto", "capture.model", "capture.accept")


def learning(store):
    store.reload()
    return tuple(store.settings[name] for name in LEARNING)


def answering(*args, typed):
    pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals")
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    done = subprocess.run(
        ["memtool", "setup", *args], stdin=theirs, capture_output=True, text=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_yes_agrees_to_nothing_and_learn_to_learning_alone(store, home):
    assert "Paid:  by the plan or key that your own Codex" in cli("setup", "codex", "--yes").stdout
    assert learning(store) == (True, "none", "none")
    cli("setup", "claude", "--learn")
    assert learning(store) == (True, "claude", "stated")
    assert set(json.loads((home / ".claude/settings.json").read_text())) == {"hooks"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("1", (True, "codex", "stated")),
        ("2", (True, "codex", "none")),
        ("3", (False, "none", "none")),
    ],
)
def test_the_answer_is_remembered(store, answer, expected):
    assert "Your answer" in answering("codex", typed=f"\n{answer}\nn\n")
    assert "?" not in answering("codex", typed="")
    assert learning(store) == expected


@pytest.mark.parametrize("settings", ["{}", '{"permissions": {"allow": ["Read"], "deny": []}}'])
def test_removal_takes_out_the_permission_and_the_status_line(store, home, settings):
    file = write(home, ".claude/settings.json", settings)
    store.setup("claude", allow_tools=True, status_line=True)
    found = json.loads(file.read_text())
    assert "mcp__memtool" in found["permissions"]["allow"]
    assert "status --line" in found["statusLine"]["command"]
    assert store.setup("claude")["changes"] == []
    store.setup("claude", remove=True)
    assert file.read_text() == settings


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_users_own_status_line_is_neither_replaced_nor_hidden(store, home, scope):
    own = json.dumps({"statusLine": {"command": "date; memtool status --line 2>/dev/null"}})
    file = write(home, ".claude/settings.json", own)
    here = store.using(cwd=make_repo(home / "shop"))
    report = here.setup("claude", scope=scope, status_line=True)
    assert "status line" not in [change["what"] for change in report["changes"]]
    here.setup("claude", scope=scope, remove=True)
    assert file.read_text() == own


def test_a_choice_of_tools_in_codex_does_not_stop_the_hooks(store, home):
    store.setup("codex")
    with (home / ".codex/config.toml").open("a") as config:
        config.write('enabled_tools = ["recall"]\n')
    assert any("not enabled" in str(row["problem"]) for row in health.status())
    store.setup("codex")
    assert [row["problem"] for row in health.status()] == [None, None]


@pytest.mark.parametrize(("verdict", "seen"), [("rejected", ""), ("approved", "key-1")])
@RUNS_A_SCRIPT
def test_a_key_that_was_declined_in_claude_code_pays_for_nothing(home, monkeypatch, verdict, seen):
    write(home, ".claude.json", json.dumps({"customApiKeyResponses": {verdict: ["key-1"]}}))
    write(home, "bin/claude", '#!/bin/sh\nprintf %s "$ANTHROPIC_API_KEY"').chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-1")
    assert claude.CLIENT.ask_model(ModelCall("", {}, "", "", home, 60)) == (seen, 0)
    assert ("declined" in claude.CLIENT.payer()) == (verdict == "rejected")


def test_claudes_folder_for_a_long_path_with_an_emoji():
    path = f"/tmp/setup-5f5k_o7x/é😀{'x' * 120}/{'y' * 120}"  # as the real client filed it
    name = claude.CLIENT.project_folder(path).name
    assert name == f"-tmp-setup-5f5k-o7x----{'x' * 120}-{'y' * 56}-7tbwjh"
