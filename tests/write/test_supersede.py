import subprocess

import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of, texts, write

from memtool import MemtoolError

OLD = "memories/global/active/old-plan.md"


def test_one_commit_moves_adds_links_and_records(store):
    old = store.add("Use Postgres", type="decision", tags="db", importance="high", paths="db/**")
    before = git(store.root, "rev-parse", "HEAD")
    new = cli_json(
        *("supersede", old.short_id, "Use SQLite", "--reason", "one\nuser"),
        *("--source", "design review", "--session", "s1", "--user", "ann"),
    )
    assert git(store.root, "rev-parse", "HEAD~") == before
    assert git(store.root, "status", "--porcelain") == ""
    archived = store.show(old.id)
    assert archived.path == "memories/global/archived/use-postgres.md"
    assert (archived.status, archived.superseded_by) == ("superseded", [new["id"]])
    assert new["supersedes"] == [old.id]
    assert (new["type"], new["tags"], new["importance"]) == ("decision", ["db"], "high")
    assert git(store.root, "log", "-1", "--format=%(trailers)").splitlines() == [
        "Memtool-Action: supersede",
        f"Memtool-Id: {new['id']}",
        f"Memtool-Supersedes: {old.id}",
        "Memtool-Reason: one user",
        "Memtool-Source: design review",
        "Memtool-Session: s1",
        "Memtool-Actor: ann",
    ]


def test_by_an_existing_memory(store):
    old, new = store.add("Deploy on Fridays"), store.add("Never deploy on Fridays")
    assert store.supersede(old.id, by=new.name, reason="outages").supersedes == [old.id]
    assert texts(store.search("deploy")) == ["Never deploy on Fridays"]
    with pytest.raises(MemtoolError, match="already replaced"):
        store.supersede(old.id, "Deploy on Mondays")
    with pytest.raises(MemtoolError, match="cannot replace"):
        store.supersede(new.id, by=new.id)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["git hook", "pre-commit configuration"])
def test_a_failing_hook_leaves_everything_as_it_was(store, where):
    old = store.add("Use Postgres")
    if where == "git hook":
        hook = write(store.root, ".git/hooks/pre-commit.user", "#!/bin/sh\necho vetoed; exit 1\n")
        hook.chmod(0o755)
    else:
        config = (store.root / ".pre-commit-config.yaml").read_text()
        veto = "      - {id: veto, name: vetoed, entry: no, language: fail}\n"
        commit_files(store.root, {".pre-commit-config.yaml": config + veto.replace("no,", "x,")})
    before = state_of(store.root)
    assert "vetoed" in cli("supersede", old.id, "Use SQLite", status=1).stderr
    assert state_of(store.root) == before
    assert texts(store.list()) == ["Use Postgres"]


def test_only_the_intended_lines_change(store):
    header = "# mine\r\nStatus: Active  # for now\r\naliases:\r\n  - plan\r\ncreated: 2026/3/2\r\n"
    write(store.root, OLD, f"\ufeff---\r\n{header}---\r\n    code\r\n")
    commit_files(store.root, {})
    old_id = store.show("old-plan").id
    store.supersede("old-plan", "A new plan", reason="no: really")
    archived = (store.root / OLD.replace("active", "archived")).read_bytes().decode()
    assert archived.startswith("\ufeff---\r\n" + header.replace("Active", "superseded"))
    assert archived.endswith("---\r\n    code\r\n")
    assert archived.count("---") == 2
    assert f"id: {old_id}\r\n" in archived
    assert store.show(old_id).reason == "no: really"


@pytest.mark.slow
@pytest.mark.parametrize("committed", [True, False])
def test_a_broken_header_is_named_and_left_alone(store, committed):
    commit_files(store.root, {OLD: memory_file("Plan")})
    write(store.root, OLD, memory_file("Plan", description='"a "b" c"'))
    if committed:
        commit_files(store.root, {})
    before = state_of(store.root)
    assert f"{OLD}:4:" in cli("supersede", "old-plan", "New", status=1).stderr
    assert state_of(store.root) == before


def test_uncommitted_edits_are_not_swept_into_the_archive(store):
    old = store.add("Use Postgres")
    write(store.root, old.path, memory_file("Use Postgres 17", id=old.id))
    before = state_of(store.root)
    assert "uncommitted edits" in cli("supersede", old.id, "Use SQLite", status=1).stderr
    assert state_of(store.root) == before


@pytest.mark.slow
def test_twenty_writers_land_beside_the_users_own_work(store):
    olds = [store.add(f"Old rule {n}") for n in range(5)]
    edited = store.add("Being edited")
    write(store.root, edited.path, "half typed")
    write(store.root, "memories/global/active/staged.md", memory_file("Staged"))
    git(store.root, "add", "memories/global/active/staged.md")
    pending = git(store.root, "status", "--porcelain")
    commands = [["supersede", old.id, f"New rule {n}"] for n, old in enumerate(olds)]
    commands += [["add", f"Same title. Fact {n}"] for n in range(15)]
    writers = [subprocess.Popen(["memtool", *args], stdout=subprocess.DEVNULL) for args in commands]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert set(texts(store.list())) == {args[-1] for args in commands} | {"Being edited"}
    assert git(store.root, "status", "--porcelain") == pending
    assert (store.root / edited.path).read_text() == "half typed"


def test_the_reason_for_a_private_replacement_stays_private(store):
    old = store.add("Use Postgres")
    cli("supersede", old.id, "Use SQLite", "--reason", "my own experiment", "--user", "ann")
    for command in (["show"], ["history", "--diff"]):
        assert "experiment" not in cli(*command, old.id, "--user", "bob").stdout
    assert "experiment" in cli("history", old.id, "--user", "ann").stdout
