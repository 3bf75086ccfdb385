import shutil
import subprocess
import sys
import time

import pytest
from support import cli, cli_json, commit_files, git, memory_file, run, texts

from memtool import Store


def notes(count, word="note"):
    return {
        f"memories/global/active/{word}{n}.md": memory_file(f"{word} {n}") for n in range(count)
    }


def folder_of(store):
    index = store.root / ".git/memtool/index"
    return index / (index / "current").read_text()


def test_it_follows_head_by_diff(store, home):
    store.add("Cache in Redis")
    folder = folder_of(store)
    git(home, "clone", "-q", store.root, "other")
    commit_files(home / "other", {"memories/global/active/b.md": memory_file("Cache in memory")})
    git(store.root, "pull", "-q", home / "other")
    assert sorted(texts(store.search("cache"))) == ["Cache in Redis", "Cache in memory"]
    git(store.root, "revert", "--no-edit", "HEAD")
    assert texts(store.search("cache")) == ["Cache in Redis"]
    git(store.root, "checkout", "-q", "HEAD~3")
    assert store.search("cache") == []
    git(store.root, "checkout", "-q", "main~1")
    assert len(store.search("cache")) == 2
    assert folder_of(store) == folder


def test_rewritten_history(store):
    store.add("Gone for good")
    git(store.root, "reset", "--hard", "HEAD~")
    git(store.root, "reflog", "expire", "--expire=now", "--all")
    (store.root / ".git/ORIG_HEAD").unlink()
    git(store.root, "gc", "--prune=now")
    assert store.list() == []


@pytest.mark.parametrize(
    "pattern", ["catalog.db", "keywords-*/*.trm", "keywords-*/*.pst", "../current"]
)
@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(b"", id="empty", marks=pytest.mark.slow),
        pytest.param(b"junk" * 999, id="junk"),
        pytest.param(None, id="deleted", marks=pytest.mark.slow),
    ],
)
def test_a_damaged_index_is_rebuilt(store, pattern, damage):
    store.add("Cache in Redis")
    (file,) = folder_of(store).glob(pattern)
    file.unlink() if damage is None else file.write_bytes(damage)
    assert texts(store.search("cache")) == ["Cache in Redis"]


def test_all_local_state_may_be_deleted(store):
    store.add("Cache in Redis")
    shutil.rmtree(store.root / ".git/memtool")
    assert "Redis" in cli("inject", "redis cache").stdout


@pytest.mark.slow
def test_segments_do_not_pile_up(store):
    for path, content in notes(40).items():
        commit_files(store.root, {path: content})
        store.list(limit=1)
    assert len(list(folder_of(store).glob("keywords-*"))) <= 3
    assert len(store.search("note", 100)) == 40


@pytest.mark.slow
def test_readers_see_a_whole_index_while_reindexes_race_and_die(store):
    commit_files(store.root, notes(300))
    store.list()
    racers = [subprocess.Popen(["memtool", "reindex"]) for _ in range(8)]
    killed = 0
    while any(racer.poll() is None for racer in racers):
        assert len(store.search("note", 1000)) == 300
        building = len(list(folder_of(store).parent.glob("v*"))) > 1
        for racer in racers[:6] if building and not killed else ():
            racer.kill()
            killed += 1
    assert [racer.returncode for racer in racers[6:]] == [0, 0]
    assert cli_json("reindex") == {"memories": 300}
    assert len(list(folder_of(store).parent.glob("v*"))) == 1


def test_an_impatient_reader_serves_nothing_stale_and_catches_up(store):
    old, _ = store.add("Cache in Redis"), store.add("Cache keys expire")
    (store.root / old.path).unlink()
    commit_files(store.root, notes(100))
    impatient = Store.open(patient=False)
    assert texts(impatient.search("cache")) == ["Cache keys expire"]
    deadline = time.monotonic() + 120
    while (store.root / ".git/memtool/catch-up.started").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(impatient.list()) == 101


def test_inject_imports_nothing_that_it_does_not_need(model, store):
    store.add("Cache in Redis")
    cli("inject", "redis cache")
    command = [sys.executable, "-X", "importtime", "-m", "memtool", "inject", "redis cache"]
    imported = {line.split("|")[-1].strip() for line in run(command).stderr.splitlines()}
    assert "numpy" in imported
    heavy = {"git", "jsonschema", "rich", "yaml", "filelock", "huggingface_hub", "ssl", "mcp"}
    heavy.add("whoosh.analysis")
    assert not imported & heavy


def test_a_damaged_vector_cache_is_replaced(model, store):
    store.add("Cache in Redis")
    (cache,) = (store.root / ".git/memtool/vectors").glob("*.db")
    for kept in (0, 4096):  # with and without the header
        for purge in (False, True):
            cache.write_bytes(cache.read_bytes()[:kept].ljust(16384, b"x"))
            assert store.reindex(purge=purge) == 1
            assert b"xxxxxxxx" not in cache.read_bytes()
    assert texts(store.search("缓存")) == ["Cache in Redis"]


def test_a_skipped_file_is_named_to_its_own_user_alone(store):
    broken = memory_file("Text", user="'Ann'", importance="urgent")
    commit_files(store.root, {"memories/global/active/leaving.md": broken})
    for command in ("list", "status"):
        for user in ("ann", "bob", ""):
            done = cli(command, "--user", user)
            assert ("leaving" in done.stdout + done.stderr) == (user == "ann")
    assert "no memory matches" in cli("show", "leaving", "--user", "bob", status=1).stderr


def test_an_old_index_that_cannot_be_deleted_is_reported_and_deleted_later(store, notices):
    memory, old = store.add("The office is on the third floor."), folder_of(store)
    if sys.platform == "win32":
        obstacle = (old / "catalog.db").open("rb")
    else:  # `rmtree` refuses a link, even for root
        old.symlink_to(moved := old.rename(old.with_name("moved")))
    store.forget(memory.id)
    assert any(str(old) in notice for notice in notices)
    if sys.platform == "win32":
        obstacle.close()
    else:
        old.unlink()
        moved.rename(old)
    store.add("The kitchen is on the second floor.")
    assert not old.exists()
