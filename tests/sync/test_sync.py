import http.server
import os
import threading

import pytest
from support import cli, cli_json, commit_files, git, make_repo, memory_file, state_of, write
from support.clones import assert_sound, bare, clone, edit, live, sync_all

from memtool import MemtoolError, Store

NOTE = "memories/global/active/note.md"


@pytest.fixture
def url(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def laptop(store, url):
    store.sync(remote=url)
    return store


@pytest.fixture
def desktop(laptop, url, tmp_path):
    return clone(url, tmp_path / "desktop")


@pytest.mark.slow
def test_independent_changes_merge_and_hand_edits_stay(laptop, desktop, url):
    first = laptop.add("Use tabs")
    desktop.add("回调重试三次")
    write(laptop.root, first.path, memory_file("Use tabs, unfinished"))
    write(laptop.root, NOTE, memory_file("Staged"))
    git(laptop.root, "add", NOTE)
    pending = git(laptop.root, "status", "--porcelain")
    desktop.sync()
    done = cli("sync")
    assert done.stdout == f"personal: received 1, sent 1 ({url})\n"
    assert "memtool commit" in done.stderr
    desktop.sync()
    assert live(laptop) == live(desktop) == ["Use tabs", "回调重试三次"]
    assert git(laptop.root, "status", "--porcelain") == pending
    assert "up to date" in cli("sync").stdout
    assert git(laptop.root, "rev-parse", "HEAD") == git(laptop.root, "rev-parse", "@{upstream}")


def test_stores_made_apart_can_sync(laptop, url, tmp_path, monkeypatch):
    laptop.add("Same title. From the laptop")
    laptop.config("language", "zh")
    laptop.sync()
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Another")
    other = Store.init(tmp_path / "other", model=False)
    other.add("Same title. From the other")
    other.config("retrieval.top_k", 7)
    assert other.sync(remote=url)["stores"][0]["conflicts"] == []
    laptop.sync()
    assert len(live(laptop)) == 2
    assert (laptop.config("language"), laptop.config("retrieval.top_k")) == ("zh", 7)
    assert "top_k: 7\n" in (laptop.root / "config.yaml").read_text()
    assert_sound(laptop)


def test_changes_to_different_parts_of_a_memory_merge(laptop, desktop):
    memory = laptop.add("One\n\nTwo\n\nThree\n\nFour", tags="a,b")
    sync_all(laptop, desktop)
    laptop.update(memory.id, tags="b,c", importance="high")
    edit(laptop, memory, "One", "Uno")
    desktop.update(memory.id, tags="a,b,d", pinned=True)
    edit(desktop, memory, "Four", "Cuatro")
    sync_all(laptop, desktop)
    (merged,) = laptop.list()
    assert merged.text == "Uno\n\nTwo\n\nThree\n\nCuatro"
    assert (sorted(merged.tags), merged.importance, merged.pinned) == (
        ["b", "c", "d"],
        "high",
        True,
    )


@pytest.mark.parametrize("kept", [[0], [1], [0, 1]])
@pytest.mark.slow
def test_a_conflict_keeps_both_sides_until_it_is_decided(laptop, desktop, kept):
    memory = laptop.add("Callbacks retry three times")
    sync_all(laptop, desktop)
    edit(laptop, memory, "three", "four")
    edit(desktop, memory, "three", "five")
    desktop.sync()
    (dispute,) = cli_json("sync")["forks"]
    assert live(laptop) == ["Callbacks retry five times", "Callbacks retry four times"]
    block = laptop.inject("how many times do callbacks retry?").block
    assert block.count("disputed:") == 2
    assert "<<<" not in block
    assert_sound(laptop)
    cli("sync", *(f"--keep={dispute['rivals'][n]['id']}" for n in kept))
    assert desktop.sync()["forks"] == []
    assert live(desktop) == sorted(dispute["rivals"][n]["text"] for n in kept)


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.slow
def test_two_replacements_of_one_memory_are_a_dispute(laptop, desktop, both):
    old = laptop.add("The database is Postgres")
    sync_all(laptop, desktop)
    one = laptop.supersede(old.id, "The database is SQLite", reason="smaller")
    other = desktop.supersede(old.id, "The database is MySQL", reason="hosted")
    last = desktop.supersede(other.id, "The database is MariaDB")
    desktop.sync()
    said = cli("sync").stderr
    assert all(word in said for word in (one.short_id, last.short_id, "--keep"))
    replaced = laptop.show(old.id)
    assert set(replaced.superseded_by) == {one.id, other.id}
    assert replaced.reason == "smaller; hosted"
    assert laptop.inject("is the database SQLite or MariaDB?").block.count("disputed:") == 2
    laptop.settle(one.id, *[last.id] * both)
    assert laptop.forks() == []
    assert len(live(laptop)) == 1 + both
    assert_sound(laptop)


def test_archiving_renaming_and_deleting_lose_no_edit(laptop, desktop):
    archived, deleted = laptop.add("Archived here"), laptop.add("Deleted here")
    commit_files(laptop.root, {NOTE: memory_file("Renamed here")})
    sync_all(laptop, desktop)
    laptop.archive(archived.id)
    git(laptop.root, "rm", "-q", deleted.path)
    git(laptop.root, "mv", NOTE, NOTE.replace("note", "new name"))
    commit_files(laptop.root, {})
    for memory in desktop.list():
        edit(desktop, memory, "here", "here, edited there")
    desktop.add("New there")
    laptop.sync()
    assert len(desktop.sync()["stores"][0]["conflicts"]) == 2
    assert live(desktop) == [
        "Deleted here, edited there",
        "New there",
        "Renamed here, edited there",
    ]
    assert desktop.show(archived.id).text == "Archived here, edited there"
    assert desktop.show("new name").active
    assert_sound(desktop)


def test_one_memory_put_in_both_stores_stays_one_and_stays_archived(laptop, desktop):
    memory = laptop.add("Use tabs")
    commit_files(desktop.root, {memory.path: (laptop.root / memory.path).read_bytes()})
    laptop.archive(memory.id)
    sync_all(laptop, desktop)
    assert [found.status for found in laptop.list(all=True)] == ["archived"]
    assert_sound(laptop)


def test_both_sides_of_a_conflict_stay_private(laptop, desktop):
    memory = laptop.add("Retry three times")
    sync_all(laptop, desktop)
    edit(desktop, memory, "three", "five")
    edit(laptop, memory, "---\nRetry three", "user: ann\n---\nRetry four")
    laptop.sync()
    assert desktop.sync()["stores"][0]["conflicts"] == ["another user's memory"]
    assert live(desktop) == []
    assert len(Store.open(desktop.root, user="ann").forks()) == 1


def test_other_files_that_conflict_get_no_markers(laptop, desktop):
    for store, value in ((laptop, 1), (desktop, 2)):
        commit_files(store.root, {"README.md": f"{value}\n", NOTE: memory_file(f"Note {value}")})
        store.config("retrieval.top_k", value)
    laptop.sync()
    assert len(desktop.sync()["stores"][0]["conflicts"]) == 3
    assert sorted(file.read_text() for file in desktop.root.glob("README*")) == ["1\n", "2\n"]
    assert (live(desktop), desktop.config("retrieval.top_k")) == (["Note 1", "Note 2"], 1)
    assert_sound(desktop)


@pytest.mark.parametrize("path", [NOTE, ".obsidian/app.json", ".obsidian"])
@pytest.mark.slow
def test_files_that_git_does_not_have_are_never_overwritten(laptop, desktop, url, path):
    write(desktop.root, path, memory_file("Theirs"))
    git(desktop.root, "add", "-f", path)
    commit_files(desktop.root, {})
    desktop.sync()
    laptop.add("Unsent")
    for mine in (NOTE, ".obsidian/app.json"):
        write(laptop.root, mine, memory_file("Mine"))
    before = state_of(laptop.root), git(url, "rev-parse", "main")
    assert path in cli("sync", status=1).stderr
    assert (state_of(laptop.root), git(url, "rev-parse", "main")) == before


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("config.local.yaml", "capture:\n  command: x\n", "one machine"),
        ("Inbox/x.md", memory_file("x"), "one machine"),
        ("stores/team/x", "x", "one machine"),
        ("config.yaml", "format: 2\n", "upgrade memtool"),
    ],
)
@pytest.mark.slow
def test_an_unusable_remote_is_refused_untouched(
    laptop, desktop, url, tmp_path, path, content, cause
):
    write(desktop.root, path, content)
    git(desktop.root, "add", "-f", path)
    commit_files(desktop.root, {})
    git(desktop.root, "push", "-q")
    before = state_of(laptop.root)
    for attempt in (laptop.sync, lambda: clone(url, tmp_path / "third")):
        with pytest.raises(MemtoolError, match=cause):
            attempt()
    assert state_of(laptop.root) == before
    assert not (tmp_path / "third").exists()


@pytest.mark.slow
def test_offline_or_refused_changes_nothing(laptop, desktop, url):
    desktop.add("Theirs")
    desktop.sync()
    laptop.add("Mine")
    before = state_of(laptop.root)
    os.rename(url, f"{url}.away")
    assert "cannot read" in cli("sync", status=1).stderr
    os.rename(f"{url}.away", url)
    write(url, "hooks/pre-receive", "#!/bin/sh\necho read only >&2; exit 1\n").chmod(0o755)
    assert "read only" in cli("sync", status=1).stderr
    assert state_of(laptop.root) == before
    cli("sync", "--no-push")
    assert live(laptop) == ["Mine", "Theirs"]


def test_a_push_that_loses_a_race_is_tried_again(laptop, desktop):
    laptop.add("Mine")
    desktop.add("Theirs")
    hook = f"#!/bin/sh\nrm \"$0\"\ngit -C '{desktop.root}' push -q\n"
    write(laptop.root, ".git/hooks/pre-push", hook).chmod(0o755)
    laptop.sync()
    assert live(laptop) == ["Mine", "Theirs"]


def test_a_login_is_neither_asked_for_nor_echoed(store):
    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for login in ("", "hunter2@", "ann:hunter2@"):
            address = f"http://{login}127.0.0.1:{server.server_port}/m.git"
            done = cli("sync", "--remote", address, status=1, env={"no_proxy": "127.0.0.1"})
            assert "cannot read" in done.stderr
            assert "hunter2" not in done.stderr + done.stdout
        server.shutdown()
    assert "--remote URL" in cli("sync", status=1).stderr


def test_clone_is_safe_to_repeat_and_installs_the_hook(laptop, url, tmp_path):
    laptop.add("Use tabs")
    laptop.sync()
    git(url, "branch", "-m", "trunk")
    for _ in range(2):
        second = clone(url, tmp_path / "second")
    assert live(second) == ["Use tabs"]
    assert os.name == "nt" or second.root.stat().st_mode & 0o777 == 0o700
    write(second.root, NOTE, "no header")
    git(second.root, "add", NOTE)
    assert "front matter" in git(second.root, "commit", "-m", "Bad", status=1)
    with pytest.raises(MemtoolError, match="sync --remote"):
        clone(bare(tmp_path / "other.git"), second.root)


def test_clone_of_an_empty_or_foreign_remote(url, tmp_path, home):
    foreign = make_repo(tmp_path / "code")
    commit_files(foreign, {"main.py": ""})
    assert "not a store" in cli("init", "--no-model", "--clone", foreign, status=1).stderr
    assert not (home / ".memtool").exists()
    cli("init", "--no-model", "--clone", "../remote.git")
    cli("sync")
    assert "config.yaml" in git(url, "ls-tree", "main")
    assert "not a store" in cli("sync", "--remote", foreign, status=1).stderr
    assert cli_json("store", "list")[0]["url"] == url
