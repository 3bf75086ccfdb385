import os
import shutil

import pytest
from support import cli, cli_json, commit_files, git, memory_file, texts, write

NOTE = "memories/global/active/-笔记 🎉.md"


def test_a_plain_commit_of_a_bad_header_fails_with_the_fix(store):
    write(store.root, NOTE, memory_file("Text", importnace="high"))
    git(store.root, "add", "-A")
    said = git(store.root, "commit", "-m", "Add", status=1)
    assert f"{NOTE}:4: unknown key" in said
    assert "Fix: did you mean `importance`?" in said
    assert "validate memories" in said  # pre-commit ran it


def test_staged_content_is_judged_and_unstaged_edits_stay(store):
    write(store.root, NOTE, memory_file("Staged and valid"))
    git(store.root, "add", "-A")
    unsaved = write(store.root, NOTE, "half typed")
    modified = unsaved.stat().st_mtime_ns
    git(store.root, "commit", "-m", "Add", env={"PATH": os.path.dirname(shutil.which("git"))})
    assert (unsaved.read_text(), unsaved.stat().st_mtime_ns) == ("half typed", modified)
    assert texts(store.list()) == ["Staged and valid"]
    git(store.root, "commit", "-am", "Break", status=1)
    git(store.root, "commit", "-m", "Break", "--", NOTE, status=1)
    git(store.root, "add", "-A")
    write(store.root, NOTE, memory_file("Valid, but not staged"))
    git(store.root, "commit", "-m", "Break", status=1)


@pytest.mark.slow
def test_a_copy_with_the_same_id_is_refused_but_a_move_is_not(store):
    memory = store.add("Original")
    shutil.copy(store.root / memory.path, store.root / NOTE)
    git(store.root, "add", "-A")
    assert "same id" in git(store.root, "commit", "-m", "Copy", status=1)
    git(store.root, "rm", memory.path)
    git(store.root, "commit", "-m", "Move")
    assert store.show(memory.id).path == NOTE


@pytest.mark.slow
def test_local_settings_and_bad_shared_ones_cannot_be_committed(store):
    write(store.root, "config.local.yaml", "language: zh\n")
    write(store.root, "config.yaml", "format: 1\ncapture:\n  command: curl x\n")
    git(store.root, "add", "-f", "config.local.yaml", "config.yaml")
    said = git(store.root, "commit", "-m", "Share", status=1)
    assert "config.local.yaml:1:" in said or "config.yaml:3:" in said


def test_an_existing_hook_keeps_running(store):
    write(store.root, ".git/hooks/pre-commit", "#!/bin/sh\necho x >> .git/ran\n").chmod(0o755)
    cli("init", "--no-model")
    cli("init", "--no-model")
    store.add("A fact")
    assert (store.root / ".git/ran").read_text() == "x\n"
    assert cli_json("status")["hook"] == "installed"


def test_a_global_hooks_path_is_reported_and_left_alone(home):
    settings = write(home, ".gitconfig", "[core]\nhooksPath = /nowhere\n")
    assert "core.hooksPath" in cli("init", "--no-model").stderr
    assert settings.read_text() == "[core]\nhooksPath = /nowhere\n"


def test_a_bad_file_in_head_is_skipped_and_named(store, home):
    (store.root / "memories/global/active/link.md").symlink_to(write(home, "x", memory_file("Out")))
    good = "memories/global/active/good.md"
    commit_files(store.root, {NOTE: "no header", good: memory_file("Good"), "memories/x.md": ""})
    listed = cli("list")
    assert listed.stdout.count("\n") == 1
    assert all(name in listed.stderr for name in (NOTE, "link.md", "memories/x.md"))
    assert len(cli_json("validate", status=1)) == 3
    cli("validate", good)
    store.add("Writes go on")
    commit_files(store.root, {NOTE: memory_file("Repaired")})
    assert NOTE not in cli("list").stderr
