import os
import socket
import subprocess

import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of, write


def test_init_needs_no_identity_and_is_safe_to_repeat(home):
    cli("init", "--no-model")
    root = home / ".memtool"
    cli("add", "A fact")
    write(root, "config.yaml", "format: 1\nlanguage: zh\n")
    before = state_of(root)
    cli("init", "--no-model")
    assert state_of(root) == before
    assert os.name == "nt" or root.stat().st_mode & 0o777 == 0o700
    assert git(root, "log", "-1", "--format=%an <%ae>") == "memtool <memtool@localhost>"


def test_the_users_identity_is_used(store, home):
    write(home, ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
    cli("add", "A fact")
    assert git(store.root, "log", "-1", "--format=%an <%ae>") == "Tester <tester@example.com>"


@pytest.mark.slow
def test_without_a_network_keywords_serve_and_status_says_how_to_finish(home):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{refusing.getsockname()[1]}", "HF_HOME": str(home)}
        assert "keywords only" in cli("init", env=hub).stderr
    cli("add", "Invoices are numbered without gaps")
    assert "without gaps" in cli("inject", "are invoices numbered?").stdout
    assert "memtool init" in cli("status").stdout


@pytest.mark.slow
def test_several_inits_at_once(home):
    inits = [subprocess.Popen(["memtool", "init", "--no-model"]) for _ in range(4)]
    assert [init.wait() for init in inits] == [0] * 4
    assert git(home / ".memtool", "rev-list", "--count", "HEAD") == "1"


def test_a_folder_of_other_things_is_left_alone(home):
    write(home, "work/config.yaml", "port: 80\n")
    assert "not a store" in cli("init", env={"MEMTOOL_HOME": "work"}, status=1).stderr
    assert [path.name for path in (home / "work").iterdir()] == ["config.yaml"]


@pytest.mark.parametrize("command", [["list"], ["add", "x"], ["inject", "x"], ["status"]])
def test_no_store_names_the_fix(command, home):
    assert "memtool init" in cli(*command, status=1).stderr
    assert not (home / ".memtool").exists()


@pytest.mark.parametrize("command", [["init"], ["list"], ["add", "x"], ["reindex"], ["sync"]])
def test_a_newer_format_is_refused_untouched(store, command):
    commit_files(store.root, {"config.yaml": "format: 2\nsomething_new: yes\n"})
    before = state_of(store.root)
    assert "upgrade memtool" in cli(*command, status=1).stderr
    assert state_of(store.root) == before


def test_uncommitted_edits_do_not_count_and_are_mentioned(store):
    memory = store.add("Deploys happen on Tuesdays")
    write(store.root, memory.path, memory_file("Deploys happen on Fridays"))
    found = cli("search", "deploys")
    assert "Tuesdays" in found.stdout
    assert memory.path in found.stderr
    assert cli_json("status")["uncommitted"] == [memory.path]


def test_a_store_whose_path_has_characters_that_mean_something_in_a_url(home):
    where = {"MEMTOOL_HOME": str(home / "100% 记忆 #1?")}
    cli("init", "--no-model", env=where)
    cli("add", "Cache in Redis", env=where)
    assert "Redis" in cli("search", "cache", env=where).stdout
