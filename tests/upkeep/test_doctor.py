import os
import time

import pytest
from support import cli, cli_json, commit_files, git, make_repo, memory_file, state_of, texts, write

from memtool import Store
from memtool.git.repo import Repo
from memtool.store import failures

ACTIVE = "memories/global/active"


def found(store, status="problem", **options):
    findings = [f for f in store.doctor(**options) if f.status == status]
    return {f.check: " ".join(g.detail for g in findings if g.check == f.check) for f in findings}


def test_a_new_store_has_only_warnings(store):
    before = state_of(store.root)
    findings = cli_json("doctor")
    assert {f["check"] for f in findings if f["status"] != "ok"} == {"model", "clients"}
    assert state_of(store.root) == before


@pytest.mark.slow
def test_the_real_model_is_tried(model, store):
    assert "model" in found(store, "ok")


def test_no_store_and_broken_settings_are_reported(home):
    assert "memtool init" in cli("doctor", "--fix", status=1).stdout
    assert not (home / ".memtool").exists()
    store = Store.init(model=False)
    write(store.root, "config.yaml", "format: 1\nlanguage: [\n")
    assert "config.yaml:" in cli("doctor", status=1).stdout


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX")
@pytest.mark.slow
def test_fix_repairs_mode_hook_index_and_an_old_lock(store):
    store.add("Use Postgres")
    store.root.chmod(0o755)
    (store.root / ".git/hooks/pre-commit").unlink()
    for file in store.root.glob(".git/memtool/index/v*/keywords-*/*"):
        file.write_bytes(b"damaged")
    os.utime(write(store.root, ".git/index.lock", ""), (time.time() - 3600,) * 2)
    before, expected = state_of(store.root), {"permissions", "hook", "index", "lock"}
    assert set(found(store)) == expected
    assert set(found(store, "fixed", fix=True)) == expected
    assert found(store) == {} and state_of(store.root) == before
    assert texts(store.search("postgres")) == ["Use Postgres"]


def test_a_lock_that_may_be_in_use_is_left(store):
    lock = write(store.root, ".git/index.lock", "")
    assert str(lock) in found(store, fix=True)["lock"]
    os.utime(lock, (time.time() - 3600,) * 2)
    write(store.root, ".git/COMMIT_EDITMSG", "\n# Please enter the commit message\n")
    assert "lock" in found(store, fix=True) and lock.exists()


def test_invalid_files_are_named_and_never_repaired(store):
    copied = (store.root / store.add("Original").path).read_text()
    files = {f"{ACTIVE}/bad.md": memory_file("Bad", importance="hgh"), f"{ACTIVE}/z.md": copied}
    commit_files(store.root, files)
    write(store.root, f"{ACTIVE}/typed.md", "No header")
    before = state_of(store.root)
    detail = found(store, fix=True)["files"]
    assert all(part in detail for part in ("bad.md:4:", "typed.md:1:", "z.md:1: it has the same"))
    assert state_of(store.root) == before


def test_a_dispute_is_listed_until_it_is_settled(store):
    old = store.add("Use Postgres")
    first = store.supersede(old.id, "Use SQLite")
    commit_files(store.root, {f"{ACTIVE}/rival.md": memory_file("Use MySQL", supersedes=old.id)})
    assert "Use SQLite" in found(store)["forks"] and "Use MySQL" in found(store)["forks"]
    store.supersede("rival", by=first.id)
    assert found(store) == {}


def test_a_blocked_inbox_failures_and_a_detached_head(store):
    write(store.root, "inbox", "a file")
    failures.log(Repo(store.root), "hook", "the index timed out")
    git(store.root, "switch", "-q", "--detach")
    assert "last success: never" in found(store)["capture"]
    assert "detached HEAD" in found(store)["git"]
    assert "the index timed out" in found(store, "warning")["failures"]


@pytest.mark.parametrize("folder", ["Dropbox", "OneDrive - Work", "Library/Mobile Documents/x"])
def test_a_store_in_a_cloud_folder(home, folder):
    assert "cloud" in found(Store.init(home / folder / "memory", model=False))["location"]


def test_an_assistant_whose_settings_broke_is_named(store, home):
    cli("setup", "claude", "--yes")
    assert "clients" in found(store, "ok")
    settings = home / ".claude/settings.json"
    settings.write_text(settings.read_text()[:-5])
    assert str(settings) in found(store)["clients"]


def test_a_working_repository_that_git_cannot_read_is_reported_once(store, home):
    write(make_repo(home / "shop"), ".git/config", "[broken")
    problems = found(Store.open(cwd=home / "shop"))
    assert list(problems) == ["repository"] and "config" in problems["repository"]


def test_a_repository_that_was_renamed_at_its_host(store, home):
    folder = make_repo(home / "shop", "git@example.com:me/shop.git")
    Store.open(cwd=folder).add("Use Redis")
    assert "projects" in found(Store.open(cwd=folder), "ok")
    git(folder, "remote", "set-url", "origin", "git@example.com:me/store.git")
    assert "shop" in found(Store.open(cwd=folder), "warning")["projects"]
