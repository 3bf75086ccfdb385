import os
import random

import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of, texts, write

from memtool import MemtoolError, Store
from memtool.index import changelog

ACTIVE = "memories/global/active"


def head(store):
    return git(store.root, "rev-parse", "HEAD")


def actions(store, ref):
    return [event.action for event in store.history(ref)]


def on(day):
    return {"env": dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day}T12:00:00")}


def test_one_decision_through_edit_rename_supersedes_deletion_and_restore(store):
    beliefs, story = {}, []

    def step(ref, live, *new_actions):
        story.extend(new_actions)
        beliefs[head(store)] = live
        assert actions(store, ref) == story
        for commit, then in beliefs.items():
            assert texts(store.list(at=commit)) == then
            assert texts(store.search("callbacks", at=commit)) == then

    two, three, five, seven = (f"Callbacks retry {n} times" for n in (2, 3, 5, 7))
    write(store.root, f"{ACTIVE}/plan.md", memory_file(two))
    first = store.commit()[0].memory
    step("plan", [two], "add")
    write(store.root, f"{ACTIVE}/plan.md", memory_file(three))
    store.commit(reason="two were too few")
    step("plan", [three], "edit")
    (store.root / ACTIVE / "plan.md").rename(store.root / ACTIVE / "重试.md")
    store.commit()
    step("重试", [three], "rename")
    second = Store.open(session="s1", actor="claude").supersede(first.id, five, reason="the bank")
    step(second.id, [five], "supersede", "add")
    third = store.supersede(second.id, seven, reason="peak season", source="incident review")
    step(first.id, [seven], "supersede", "add")
    git(store.root, "rm", "-q", third.path)
    git(store.root, "commit", "--no-verify", "-qm", "Tidy up")
    step(third.name, [], "delete")
    assert store.restore(third.short_id).id == third.id
    step("plan", [seven], "restore")

    events = cli_json("history", "plan", "--diff")
    assert [event["reason"] for event in events] == [
        *(None, "two were too few", None, "the bank", "the bank"),
        *("peak season", "peak season", "Tidy up", None),
    ]
    assert [event["id"] for event in events[:4]] == [first.id] * 4
    assert f"-{two}\n+{three}" in events[1]["diff"]
    assert events[2]["previous_path"] == f"{ACTIVE}/plan.md"
    assert (events[4]["actor"], events[4]["session"]) == ("claude", "s1")
    assert events[6]["source"] == "incident review"
    assert events[7]["author"] == "Tester <tester@example.com>"
    assert cli_json("show", first.id, "--at", events[0]["commit"][:8])["text"] == two
    shown = cli("history", first.short_id).stdout
    assert "supersede by claude" in shown and "why: the bank" in shown


def test_plain_git_renames_and_edits_of_a_file_without_an_id_are_followed(store):
    text = "Deploys go out on Tuesdays, after the review meeting"
    commit_files(store.root, {f"{ACTIVE}/a.md": memory_file(text)})
    git(store.root, "mv", f"{ACTIVE}/a.md", f"{ACTIVE}/b.md")
    commit_files(store.root, {})
    assert actions(store, "b") == ["add", "rename"]
    git(store.root, "rm", "-q", f"{ACTIVE}/b.md")
    moved = "memories/projects/shop/active/c.md"
    commit_files(store.root, {moved: memory_file(text.replace("Tues", "Mon"))})
    commit_files(store.root, {f"{ACTIVE}/a.md": memory_file("Another matter")})
    assert actions(store, moved) == actions(store, "b") == ["add", "rename", "rename"]
    assert texts(store.history("a")) == ["Another matter"]


def test_a_deletion_beside_an_unrelated_addition_is_no_rename(store):
    commit_files(store.root, {f"{ACTIVE}/a.md": memory_file("Use tabs", tags="[style, code]")})
    (store.root / ACTIVE / "a.md").unlink()
    commit_files(store.root, {f"{ACTIVE}/b.md": memory_file("Ship weekly", tags="[style, code]")})
    assert (actions(store, "a"), actions(store, "b")) == (["add", "delete"], ["add"])


def test_a_link_written_on_one_side_only_joins_the_chain(store):
    old = store.add("Use Postgres")
    new = memory_file("Use SQLite", supersedes=old.short_id)
    commit_files(store.root, {f"{ACTIVE}/new.md": new})
    assert texts(store.history(old.id)) == texts(store.history("new")) == [old.text, "Use SQLite"]


@pytest.mark.slow
def test_history_follows_merges_resets_and_a_damaged_cache(store):
    path = f"{ACTIVE}/plan.md"
    commit_files(store.root, {path: memory_file("Base")})
    git(store.root, "switch", "-qc", "other")
    commit_files(store.root, {path: memory_file("Theirs")})
    git(store.root, "switch", "-q", "main")
    commit_files(store.root, {path: memory_file("Ours")})
    assert texts(store.history("plan")) == ["Base", "Ours"]
    git(store.root, "merge", "other", status=1)
    commit_files(store.root, {path: memory_file("Both")})
    assert texts(store.history("plan")) == ["Base", "Ours", "Theirs", "Both"]
    assert "-Base\n+Theirs" in store.history("plan", diff=True)[2].diff
    git(store.root, "reset", "-q", "--hard", "other")
    assert texts(store.history("plan")) == ["Base", "Theirs"]
    (store.root / ".git/memtool" / changelog.FILE).write_bytes(os.urandom(5000))
    assert texts(store.history("plan")) == ["Base", "Theirs"]


def test_an_invalid_version_is_told_but_not_shown(store):
    path = f"{ACTIVE}/plan.md"
    commit_files(store.root, {path: memory_file("Plan")})
    commit_files(store.root, {path: memory_file("The password is Xk29fj3Lq9")})
    assert actions(store, "plan") == ["add", "break"]
    commit_files(store.root, {path: memory_file("Plan B")})
    shown = cli("history", "plan", "--diff").stdout
    assert "Xk29" not in shown and "+Plan B" in shown


def test_history_and_restore_keep_to_the_user(store):
    ann, bob = Store.open(user="ann"), Store.open(user="bob")
    shared = store.add("Shared rule")
    private = ann.supersede(shared.id, "Private rule")
    assert set(texts(bob.history(shared.id, diff=True))) == {"Shared rule"}
    assert "Private" not in cli("history", shared.id, "--diff", "--json", "--user", "bob").stdout
    git(store.root, "rm", "-q", private.path)
    commit_files(store.root, {})
    for attempt in (bob.history, bob.restore, store.history):
        with pytest.raises(MemtoolError, match="no memory matches"):
            attempt(private.name)
    assert ann.restore(private.name).user == "ann"
    withdrawn = store.add("Once shared")
    ann.update(withdrawn.id, user="ann")
    with pytest.raises(MemtoolError, match="no memory matches"):
        bob.history(withdrawn.id)


def test_restore_supersedes_the_end_of_the_chain(store, notices):
    first = store.add("Use Postgres")
    third = store.supersede(store.supersede(first.id, "Use MySQL").id, "Use SQLite", reason="size")
    assert store.replacements(first.id) == [store.show(third.id)]
    restored = cli_json("restore", first.short_id, "--reason", "we grew")
    assert (restored["path"], restored["superseded_by"]) == (first.path, [])
    assert texts(store.list()) == ["Use Postgres"]
    displaced = store.show(third.id)
    assert (displaced.superseded_by, displaced.reason) == ([first.id], "we grew")
    assert texts([store.restore(third.id)]) == texts(store.list()) == ["Use SQLite"]
    assert git(store.root, "status", "--porcelain") == ""


def test_restore_can_keep_both(store):
    old = store.add("Use Postgres")
    store.supersede(old.id, "Use SQLite", reason="size")
    cli("restore", old.id, "--keep-both")
    assert sorted((m.text, *m.supersedes, *m.superseded_by) for m in store.list()) == [
        ("Use Postgres",),
        ("Use SQLite",),
    ]
    assert store.show(old.id).reason is None


def test_restore_an_earlier_wording_by_date_keeps_name_and_audience(store):
    commit_files(store.root, {f"{ACTIVE}/a.md": memory_file("First", tags="x")}, **on("2026-03-02"))
    commit_files(store.root, {f"{ACTIVE}/a.md": memory_file("Second")}, **on("2026-03-09"))
    ann = Store.open(user="ann")
    (moved,) = ann.update("a", user="ann", project="shop")
    restored = ann.restore("a", at="2026/3/5")
    assert (restored.text, restored.tags, restored.user) == ("First", ["x"], "ann")
    assert (restored.id, restored.path) == (moved.id, moved.path)
    with pytest.raises(MemtoolError, match="no version"):
        ann.restore("a", at="2026-03-01")
    with pytest.raises(MemtoolError, match="live already"):
        ann.restore("a")


def test_restore_lifts_a_past_expiry_and_undoes_an_uncommitted_deletion(store):
    memory = store.add("Freeze deploys", expires="2026-01-01")
    assert store.restore(memory.id).expires is None
    before = state_of(store.root)
    (store.root / memory.path).unlink()
    store.restore(memory.id)
    assert state_of(store.root) == before


def test_a_deleted_memory_returns_beside_a_namesake(store):
    old = store.add("Retries. Three of them")
    (store.root / old.path).unlink()
    store.commit()
    new = store.add("Retries. Logged in full")
    assert new.path == old.path
    assert store.restore(old.id).path != new.path
    assert sorted(texts(store.list())) == [new.text, old.text]


def test_reading_the_past_changes_no_file(store):
    memory = store.add("Use Postgres")
    store.supersede(memory.id, "Use SQLite")
    before = state_of(store.root)
    assert len(store.history(memory.id, diff=True)) == 3
    assert texts(store.search("use", at="HEAD~")) == ["Use Postgres"]
    assert sorted(texts(store.search("use", all=True))) == ["Use Postgres", "Use SQLite"]
    assert state_of(store.root) == before


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_any_run_of_changes_is_told_back_with_or_without_the_cache(store, seed):
    chance = random.Random(seed)
    told = {store.add(f"Rule {n}").id: ["add"] for n in range(3)}
    for step in range(20):
        memory_id = chance.choice(sorted(told))
        retired = {"delete": ["restore"], "archive": ["restore", "delete"]}
        action = chance.choice(
            retired.get(told[memory_id][-1], ["edit", "rename", "archive", "delete"])
        )
        if action == "edit":
            store.edit(memory_id, f"Wording {step}")
        elif action in ("archive", "restore"):
            getattr(store, action)(memory_id)
        else:
            file = store.root / store.show(memory_id).path
            file.rename(file.with_stem(f"name-{step}")) if action == "rename" else file.unlink()
            store.commit() if chance.random() < 0.5 else commit_files(store.root, {})
        told[memory_id].append(action)
        assert actions(store, memory_id) == told[memory_id]
    (store.root / ".git/memtool" / changelog.FILE).unlink()
    assert {memory_id: actions(store, memory_id) for memory_id in told} == told
