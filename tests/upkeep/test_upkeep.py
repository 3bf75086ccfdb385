import json
import os
import time
import zipfile

import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of, texts, write

from memtool import MemtoolError, Store

ACTIVE = "memories/global/active"


@pytest.fixture
def wait(monkeypatch):
    def pass_days(days):
        later = time.time() + days * 86400 + 60
        monkeypatch.setattr(time, "time", lambda: later)

    return pass_days


def proposed(store):
    return {proposal.memory.text: proposal.kind for proposal in store.prune()}


def test_prune_takes_only_what_is_little_used_and_idle(store, wait):
    often, once, lately, _ = (store.add(text) for text in ("Often", "Once", "Lately", "Never"))
    store.add("Pinned", pinned=True)
    store.add("Important", importance="high")
    passing = Store.open(session="s1")
    note = passing.add("Passing", session_only=True)
    for memory in (often, often, often, once, note, note, note):
        passing.show(memory.id)
    wait(29)
    store.show(lately.id)
    assert proposed(store) == {}
    wait(1)
    assert proposed(store) == dict.fromkeys(("Once", "Never", "Passing"), "unused")
    store.config("prune.min_uses", 1)
    assert set(proposed(store)) == {"Never", "Passing"}


@pytest.mark.slow
def test_disuse_is_not_judged_without_a_record_or_in_a_team_store(store, wait):
    team = Store.init(store.root / "stores/team", model=False)
    commit_files(team.root, {f"{ACTIVE}/theirs.md": memory_file("Theirs", created="2020-01-01")})
    commit_files(store.root, {f"{ACTIVE}/old.md": memory_file("Old", created="2020-01-01")})
    wait(100)
    assert proposed(store) == {}
    store.show("old")
    wait(30)
    pulled = write(store.root, f"{ACTIVE}/pulled.md", memory_file("Pulled", created="2020-01-01"))
    commit_files(store.root, {})
    os.utime(pulled, (time.time(), time.time()))
    assert proposed(store) == {"Old": "unused"}


def test_prune_archives_expired_and_duplicate_memories_only_when_told(store):
    files = {
        f"{ACTIVE}/a.md": memory_file("use  tabs"),
        f"{ACTIVE}/b.md": memory_file("Use tabs.", importance="high"),
        f"{ACTIVE}/c.md": memory_file("Never use tabs"),
        f"{ACTIVE}/d.md": memory_file("Freeze", expires="2026-03-03", pinned="true"),
        "memories/projects/shop/active/e.md": memory_file("Use tabs."),
    }
    commit_files(store.root, files)
    before = state_of(store.root)
    assert "--apply" in cli("prune").stderr
    assert state_of(store.root) == before
    pruned = cli_json("prune", "--apply")
    assert [(p["name"], p["kind"], p["status"]) for p in pruned] == [
        ("a", "duplicate", "archived"),
        ("d", "expired", "archived"),
    ]
    assert git(store.root, "rev-parse", "HEAD~") == before[0]
    assert store.show("b").short_id in store.history("a")[-1].reason
    assert store.prune() == []


def test_use_is_counted_without_touching_the_repository(store):
    used = store.add("Payment callbacks retry three times", tags="pay", type="decision")
    store.archive(store.add("Old news").id)
    store.add("Freeze", expires="2026-01-01")
    store.add("Shop ships weekly", project="shop")
    before = state_of(store.root)
    store.show(used.id)
    store.search("payment callbacks retry")
    store.inject("payment callbacks retry three times?")
    store.show(used.id, at="HEAD")
    stats = cli_json("stats")
    assert stats["by_status"] == {"active": 2, "archived": 1, "expired": 1}
    assert stats["by_project"] == {"global": 1, "shop": 1}
    assert (stats["uses"], stats["injections"], stats["never_used"]) == (2, 1, 1)
    assert [memory["id"] for memory in stats["most_used"]] == [used.id]
    assert "2×  Payment callbacks" in cli("stats").stdout
    assert cli_json("stats", "--project", "other")["live"] == 1
    assert state_of(store.root) == before


def test_export_has_every_memory_with_its_file(store):
    content = memory_file("行一\u2028行二", custom="kept")
    commit_files(store.root, {"memories/projects/shop/active/a.md": content})
    store.supersede(store.add("Old").id, "New")
    records = [json.loads(line) for line in cli("export").stdout.splitlines()]
    assert records == cli_json("export")
    assert sorted(record["status"] for record in records) == ["active", "active", "superseded"]
    assert records[-1] == {**store.show(records[-1]["id"]).to_json(), "file": content}


def test_an_export_imports_as_the_same_memories(store, home):
    typed = memory_file("# 标题\n\n    code\u2028more", custom="kept", tags="no, 1.10")
    commit_files(store.root, {"memories/projects/shop/active/手写 note.md": f"\ufeff{typed}"})
    store.supersede(store.add("Old", pinned=True).id, "New", reason="why: not")
    Store.open(session="s1").add("Passing", session_only=True, expires="7d")
    cli("export", "all.jsonl")
    other = Store.init(home / "other", model=False)
    other.import_path(home / "all.jsonl")
    assert other.export() == store.export() and other.export().count("\n") == 4


def test_the_digest_keeps_each_memory_below_its_own_heading(store, home):
    store.add("# Retries\n\n## Why\n\n```sh\n# a comment", tags="pay")
    store.add("Use List<String>", project="shop")
    store.archive(store.add("Old news").id)
    cli("export", "digest.md")
    lines = (home / "digest.md").read_text().splitlines()
    assert [line for line in lines if line.startswith(("#", "```"))] == [
        *("# Memories", "## global", "### Retries", "##### Why", "```sh", "# a comment", "```"),
        *("## shop", r"### Use List\<String>"),
    ]
    assert "Old news" in store.export("markdown", all=True)


@pytest.mark.parametrize(
    "command",
    [
        "export",
        "export --format markdown --all",
        "stats",
        "prune",
        "doctor",
        "list --all",
        "list --all --at HEAD~",
        "search salary --all",
        "search salary --all --at HEAD~",
        "inject salary",
    ],
)
@pytest.mark.slow
def test_no_read_gives_a_memory_to_another_user(store, command):
    ann = Store.open(user="ann")
    ann.show(ann.add("Salary talks in May", tags="confidential").id)
    ann.add("Salary freeze", expires="2026-01-01")
    store.add("Shared rule")
    done = cli(*command.split(), "--json", env={"MEMTOOL_USER": "bob"})
    assert "Salary" not in done.stdout + done.stderr and "confidential" not in done.stdout
    if command != "doctor":
        assert "Salary" in cli(*command.split(), "--json", env={"MEMTOOL_USER": "ANN"}).stdout


def test_a_restored_backup_is_the_same_store(store, home):
    team = Store.init(store.root / "stores/team", model=False)
    team.add("Team rule")
    git(store.root, "remote", "add", "origin", str(home / "remote.git"))
    git(store.root, "tag", "start")
    old, edited, deleted = (store.add(text) for text in ("用 Postgres", "Edited", "Deleted"))
    store.show(store.supersede(old.id, "用 SQLite", reason="size").id)
    store.propose("A candidate")
    store.config("retrieval.top_k", 2, local=True)
    write(store.root, edited.path, "half typed")
    (store.root / deleted.path).unlink()
    before = state_of(store.root)

    file = home / cli_json("backup")["path"]
    assert state_of(store.root) == before
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600
    cli("backup", "--restore", file, env={"MEMTOOL_HOME": str(home / "new/store")})
    copy = Store.open(home / "new/store")

    def contents(of):
        commit, staged, files = state_of(of.root)
        return (
            *(commit, staged, {path.relative_to(of.root): data for path, data in files.items()}),
            *(git(of.root, *args.split()) for args in ("show-ref", "remote -v", "status -s")),
            *(of.export(), of.stats(), of.settings, of.history(old.id)),
            [(finding.check, finding.status) for finding in of.doctor()],
        )

    assert contents(copy) == contents(store)
    assert copy.add("It can be written to").text in texts(copy.list())


def test_backup_and_restore_overwrite_nothing(store, home):
    file = store.backup("store.zip")
    assert store.backup("store.zip") == file
    assert store.backup("new/").parent == home / "new"
    write(home, "thesis.zip", "mine")
    for target, cause in [("thesis.zip", "not a backup"), (store.root / "b.zip", "inside the")]:
        with pytest.raises(MemtoolError, match=cause):
            store.backup(target)
    assert "not empty" in cli("backup", "--restore", file, status=1).stderr
    assert (home / "thesis.zip").read_text() == "mine"


@pytest.mark.parametrize("damage", ["cut short", "one byte", "another zip", "newer"])
@pytest.mark.slow
def test_a_bad_backup_is_refused_and_leaves_nothing(store, home, damage):
    file = store.backup()
    data = file.read_bytes()
    if damage == "cut short":
        file.write_bytes(data[:-100])
    elif damage == "one byte":
        file.write_bytes(data[:300] + bytes([data[300] ^ 1]) + data[301:])
    else:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("manifest.json" if damage == "newer" else "a", '{"format": 3}')
    with pytest.raises(MemtoolError, match="newer" if damage == "newer" else "damaged"):
        Store.restore_backup(file, home / "new/store")
    assert list((home / "new").iterdir()) == []


def test_a_damaged_usage_record_stops_no_read(store):
    memory = store.add("A rule")
    write(store.root, ".git/memtool/usage.db", "damaged " * 200)
    assert store.show(memory.id) == memory and store.stats()["uses"] == 0
    store.doctor(fix=True)
    store.show(memory.id)
    assert store.stats()["uses"] == 1
