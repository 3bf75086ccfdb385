"""Ordinary set-ups of git work, or the error and `doctor` name the cause and the fix."""

import re
import shutil

import pytest
from support import commit_files, git, memory_file, run, state_of, texts, write

from memtool import MemtoolError, Store
from memtool.capture import accounts
from memtool.git.repo import Repo

ACTIVE = "memories/global/active"


def diagnosis(store, check):
    return " ".join(f"{f.detail} {f.fix}" for f in store.doctor() if f.check == check).strip()


def refusal(store, cause):
    """The error of a write, which changes nothing and which `doctor` also explains."""
    before = state_of(store.root)
    with pytest.raises(MemtoolError, match=cause) as caught:
        store.add("A fact")
    assert state_of(store.root) == before
    assert caught.value.fix in diagnosis(store, "commit")
    return caught.value


def follow(fix, store):
    run(["sh", "-c", re.findall("`(git .*?)`", fix)[0]], cwd=store.root)


def test_a_new_store_is_sha_1_and_a_clone_follows_its_remote(home, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    new = Store.init(home / "new", model=False)
    assert len(Repo(new.root).head()) == 40
    git(home, "init", "-q", "-b", "main", "long")
    monkeypatch.delenv("GIT_DEFAULT_HASH")
    Store.init(home / "long", model=False).add("One")
    assert texts(Store.init(home / "clone", clone=str(home / "long"), model=False).list()) == [
        "One"
    ]


def test_a_global_ignore_hides_no_memory_but_the_stores_own_does(store, home, notices):
    git(home, "config", "--global", "core.excludesFile", write(home, "ignore", "*.md\n.idea\n"))
    write(store.root, ".idea/workspace.xml", "")
    write(store.root, ".git/info/exclude", "private.md\n")
    write(store.root, f"{ACTIVE}/private.md", memory_file("Private"))
    write(store.root, f"{ACTIVE}/typed.md", "No header")
    assert [error.path for error in store.validate()] == [f"{ACTIVE}/typed.md"]
    write(store.root, f"{ACTIVE}/typed.md", memory_file("Typed"))
    store.commit()
    assert (texts(store.list()), notices) == (["Typed"], [])
    assert "private.md" in diagnosis(store, "files")


def test_git_lfs_is_named(store):
    write(store.root, ".gitattributes", "*.md filter=lfs\n")
    refusal(store, "Git LFS")
    write(store.root, ".gitattributes", "*.md filter=lfs\n* -filter\n")
    assert store.add("A fact").active
    commit_files(store.root, {f"{ACTIVE}/p.md": "version https://git-lfs.github.com/spec/v1\n"})
    assert "LFS pointer" in diagnosis(store, "files")


def test_a_global_commit_message_hook_is_named(store, home):
    write(home, "hooks/commit-msg", '#!/bin/sh\ngrep -q ^feat "$1"\n').chmod(0o755)
    git(home, "config", "--global", "core.hooksPath", home / "hooks")
    follow(refusal(store, "commit-msg").fix, store)
    assert store.add("A fact").active and not diagnosis(store, "commit")


def test_broken_signing_is_named(store, home):
    git(home, "config", "--global", "commit.gpgsign", "yes")
    git(home, "config", "--global", "gpg.program", "false")
    follow(refusal(store, "sign").fix, store)
    assert store.add("A fact").active


def test_names_that_differ_only_in_case(store):
    commit_files(store.root, {f"{ACTIVE}/Retry.md": memory_file("Upper")})
    if (store.root / ACTIVE / "retry.md").exists():
        pytest.skip("this file system cannot hold both")
    assert store.add("Added", title="retry").name.startswith("retry-")
    write(store.root, f"{ACTIVE}/retry.md", memory_file("Lower"))
    with pytest.raises(MemtoolError, match="same file as"):
        store.commit()
    git(store.root, "add", "-A")
    assert "same file as" in git(store.root, "commit", "-m", "Add", status=1)
    commit_files(store.root, {})
    assert sorted(texts(store.list())) == ["Added", "Lower", "Upper"]
    assert "same file as" in str(*store.validate()) and "Retry.md" in diagnosis(store, "files")
    assert store.update(f"{ACTIVE}/retry.md", importance="high")[0].importance == "high"


def test_a_torn_copy_is_found_and_the_fix_keeps_every_memory(store, home):
    store.add("One")
    shutil.copytree(store.root, home / "copy")
    store.add("Two")
    for part in (".git/refs", "memories"):
        shutil.copytree(store.root / part, home / "copy" / part, dirs_exist_ok=True)
    copy = Store(home / "copy")
    fix = re.findall("`(git .*?)`", diagnosis(copy, "objects"))[0]
    run(["sh", "-c", fix], cwd=copy.root, env={"MEMTOOL_HOME": str(copy.root)})
    assert sorted(texts(copy.list())) == ["One", "Two"] and not diagnosis(copy, "objects")


def test_an_outdated_staging_area_deletes_nothing(store):
    first = store.add("One")
    outdated = (store.root / ".git/index").read_bytes()
    store.add("Two")
    store.supersede(first.id, "Three")
    write(store.root, ".git/index", outdated)
    assert store.commit() == []
    assert sorted(texts(store.list(all=True))) == ["One", "Three", "Two"]
    assert git(store.root, "status", "-s") == ""


def test_doctor_gives_the_last_capture_as_a_date(store):
    accounts.note_success(Repo(store.root))
    write(store.root, "inbox", "a file")
    assert re.search(r"last success: \d{4}-\d\d-\d\d", diagnosis(store, "capture"))
