"""A backup that succeeds restores whole."""

import json
import os
import zipfile

import pytest
from support import git, memory_file, texts, write

from memtool import Store

ACTIVE = "memories/global/active"


def restored(store, home):
    return Store.restore_backup(store.backup(home / "store.zip"), home / "restored")


@pytest.fixture
def shallow(store, home):
    store.add("One")
    store.add("Two")
    git(home, "clone", "-q", "--depth=1", store.root.as_uri(), "shallow")
    clone = Store.init(home / "shallow", model=False)
    clone.add("Three")
    return clone


def test_a_shallow_store(shallow, home):
    copy = restored(shallow, home)
    assert git(copy.root, "log") == git(shallow.root, "log")
    assert sorted(texts(copy.list())) == ["One", "Three", "Two"]


def test_a_backup_of_format_1_even_from_a_shallow_store(shallow, home):
    git(shallow.root, "bundle", "create", "-q", home / "bundle", "--all")
    described = {
        "folder": ".",
        "head": git(shallow.root, "rev-parse", "HEAD"),
        "branch": "refs/heads/main",
        "deleted": [f"{ACTIVE}/one.md"],
        "git": [["user.name", "Old"]],
    }
    with zipfile.ZipFile(home / "old.zip", "w") as archive:
        archive.write(home / "bundle", "0/history.bundle")
        archive.writestr(f"0/files/{ACTIVE}/two.md", "half typed")
        archive.writestr("manifest.json", json.dumps({"format": 1, "repositories": [described]}))
    copy = Store.restore_backup(home / "old.zip", home / "restored")
    assert git(copy.root, "log") == git(shallow.root, "log")
    assert git(copy.root, "status", "-s") == f" D {ACTIVE}/one.md\n M {ACTIVE}/two.md"
    assert git(copy.root, "config", "--local", "user.name") == "Old"


@pytest.mark.skipif(os.name != "posix", reason="modes and links are POSIX")
def test_what_no_commit_holds_is_kept(store, home):
    path = store.add("One").path
    for number in (1, 2):
        write(store.root, path, f"stash {number}")
        git(store.root, "stash", "-q")
    write(store.root, path, "staged")
    git(store.root, "add", path)
    write(store.root, path, "edited")
    write(store.root, ".git/info/exclude", "private.md\n")
    write(store.root, f"{ACTIVE}/private.md", memory_file("Ignored"))
    write(store.root, ".git/hooks/post-commit", "#!/bin/sh\n").chmod(0o755)
    git(store.root, "config", "remote.origin.pushurl", "elsewhere")
    (store.root / "link").symlink_to("config.yaml")
    copy = restored(store, home)
    for command in (
        *("stash list -p", "diff", "diff --cached", "status -s --ignored", "reflog"),
        *("config --local --list", "fsck"),
    ):
        assert git(copy.root, *command.split()) == git(store.root, *command.split())
    assert os.access(copy.root / ".git/hooks/post-commit", os.X_OK)
    assert os.readlink(copy.root / "link") == "config.yaml"


@pytest.mark.skipif(os.name != "posix", reason="links and pipes are POSIX")
def test_what_cannot_be_kept_is_named(store, home, notices):
    (store.root / "notes").symlink_to(write(home, "outside.md", "Outside"))
    os.mkfifo(store.root / "pipe")
    git(store.root, "worktree", "add", "-q", home / "second")
    assert (restored(store, home).root / "notes").is_symlink()
    assert all(name in " ".join(notices) for name in ("notes", "pipe", "second"))
