import os
import re
from contextlib import closing

import pytest
from support import cli, cli_json, git, make_repo, state_of, texts

from memtool import MemtoolError, Store


def test_fields_round_trip_through_flags(store):
    added = cli_json(
        *("add", "--type", "Decision", "--importance", "high", "--tags", "no，1.10, 012"),
        *("--title", "fix #12: now", "--expires", "2099/1/2", "--paths", "src/*.{ts,js},docs/**"),
        stdin="\ufeffFirst line\r\n\r\n    indented\r\n",
    )
    assert added == cli_json("show", added["name"])
    assert added["tags"] == ["no", "1.10", "012"]
    assert added["paths"] == ["src/*.{ts,js}", "docs/**"]
    assert (added["title"], added["expires"]) == ("fix #12: now", "2099-01-02")
    assert added["text"] == "First line\n\n    indented"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("支付回调最多重试三次。超过转人工", "支付回调最多重试三次"),
        ("# Use <b>: a/b\\c?\nbody", "use-b-a-b-c"),
        ("CON", "con-note"),
        ("../../etc/passwd", "etc-passwd"),
        ("🎉🎉", "memory"),
        ("- starts with a dash", "starts-with-a-dash"),
        ("长" * 200, "长" * 24),
    ],
)
def test_names_are_readable_and_legal(store, text, name):
    assert cli_json("add", text)["path"] == f"memories/global/active/{name}.md"


def test_a_name_is_never_reused(store):
    first = store.add("Plan. One")
    store.supersede(first.id, "Plan. Two")
    (store.root / store.add("Plan. Three").path).unlink()
    store.add("plan. Four")
    assert len({memory.name for memory in store.list(all=True)}) == 4


def test_an_exact_repeat_is_stored_once(store, notices):
    first = store.add("Use tabs")
    before = state_of(store.root)
    assert store.add(" Use  tabs\n").id == first.id
    assert state_of(store.root) == before
    assert "already stored" in notices[-1]
    assert store.add("Use tabs", project="other").id != first.id


def test_a_lasting_repeat_of_a_short_term_note_is_stored(store):
    assert store.add("Use tabs", expires="1d").id != store.add("Use tabs").id


@pytest.mark.slow
def test_a_near_repeat_is_stored_and_pointed_out(model, store):
    old = store.add("The orders service uses Postgres for storage")
    store.add("Buttons have rounded corners")
    said = cli("add", "The orders service now uses SQLite for storage").stderr
    (command,) = re.findall(r"memtool (supersede \w+ --by \w+)", said)
    assert len(store.list()) == 3
    cli(*command.split())
    assert store.show(old.id).status == "superseded"


def test_a_global_preference_is_pinned(store):
    assert store.add("Answer briefly", type="preference").pinned
    assert not store.add("Answer fully", type="preference", project="api").pinned
    assert not store.add("Answer in verse", type="preference", pinned=False).pinned


@pytest.mark.parametrize(
    ("text", "fields", "cause"),
    [
        (" \n", {}, "empty"),
        ("x", {"importance": "urgent"}, "high, normal, low"),
        ("x", {"expires": "01/02/2027"}, "day/month"),
        ("x", {"project": "../up"}, "not a project name"),
        ("x", {"session_only": True}, "needs a session"),
        ("x" * 300_000, {}, "256 KiB"),
        ("---\nstatus: active\n---\ntext", {}, "second header"),
    ],
    ids=range(7),
)
def test_bad_input_changes_nothing(store, text, fields, cause):
    before = state_of(store.root)
    with pytest.raises(MemtoolError, match=cause):
        store.add(text, **fields)
    assert state_of(store.root) == before


def test_text_cannot_forge_a_trailer(store):
    store.add("Real", title="Title\n\nMemtool-Actor: root", source="x\nMemtool-Action: forget")
    trailers = git(store.root, "log", "-1", "--format=%(trailers:keyonly)").split()
    assert trailers == ["Memtool-Action", "Memtool-Id", "Memtool-Source", "Memtool-Actor"]


def test_refs(store):
    memory = store.add("Shared name", project="one")
    whole = str(store.root / memory.path)
    for ref in (memory.id, memory.id[:6].upper(), "Shared-Name", memory.path, whole):
        assert Store.open(project="one").show(ref).id == memory.id
    other = store.add("Shared name", project="two")
    assert Store.open(project="two").show("shared-name").id == other.id
    everywhere = store.add("Shared name")
    said = cli("show", "shared-name", "--project", "one", status=1).stderr
    assert memory.path in said and everywhere.path in said
    for ref in ("../../.gitconfig", "/etc/passwd", "config.yaml", "%", ""):
        assert "no memory matches" in cli("show", ref, status=1).stderr


@pytest.mark.slow
def test_called_from_another_repositorys_hook(store, home):
    project = make_repo(home / "project")
    hook = project / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nGIT_DIR=$PWD/.git memtool add 'From a hook'\n")
    hook.chmod(0o755)
    (project / "README.md").write_text("changed")
    git(project, "commit", "-am", "Change", "--date=2001-01-01T00:00:00")
    assert git(project, "ls-files") == "README.md"
    assert git(project, "rev-list", "--count", "HEAD") == "2"
    assert texts(Store.open(cwd=project).list()) == ["From a hook"]
    assert "2001" not in git(store.root, "log", "-1", "--format=%as")


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["GIT_DEFAULT_HASH=sha256", "GIT_INDEX_VERSION=4"])
def test_other_kinds_of_repository(monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    store = Store.init(model=False)
    store.supersede(store.add("One").id, "Two")
    git(store.root, "pack-refs", "--all")
    assert texts(store.list()) == ["Two"]


@pytest.mark.slow
def test_a_terminal_that_is_not_utf8(store):
    legacy = {"LC_ALL": "C", "PYTHONIOENCODING": "latin-1", "PYTHONUTF8": "0"}
    legacy["PYTHONCOERCECLOCALE"] = "0"
    assert os.environ.get("LC_ALL") != "C"
    cli("add", "缓存用 Redis 🎉", env=legacy)
    cli("add", stdin="队列用 Kafka", env=legacy)
    assert texts(store.list()) == ["队列用 Kafka", "缓存用 Redis 🎉"]
    assert "缓存用 Redis 🎉" in cli("search", "缓存", env=legacy).stdout


@pytest.mark.parametrize("words", [["add"], ["supersede", "old"], ["update", "old", "--text"]])
def test_the_command_ends_with_the_memory_indexed_and_embedded(model, store, words):
    store.add("Old")
    cli(*words, "Payment callbacks retry three times.")
    with closing(store.index_of("personal", store.repo).peek()) as snapshot:
        assert snapshot.meta.head == store.repo.head()
        (vectors,) = snapshot.folder.glob("vectors-*")
        assert vectors.stat().st_size == snapshot.meta.passages * 384 * 4


def test_a_memory_added_without_indexing_is_found(store):
    memory = store.add("Payment callbacks retry three times.", index=False)
    assert [hit.memory for hit in store.search("callbacks")] == [memory]
