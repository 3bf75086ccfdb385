import subprocess
import sys

import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of, write
from support.clones import assert_sound, clone, edit, holders, live, sync_all

from memtool import MemtoolError, Store
from memtool.git.repo import Repo
from memtool.store import failures

SECRET = "The zanzibar deal closes in May"
ACTIVE = "memories/global/active"


def test_nothing_is_erased_without_confirmation(store):
    memory = store.add(SECRET)
    before = state_of(store.root)
    said = cli("forget", memory.short_id, status=1).stderr
    assert SECRET in said
    assert "--yes" in said
    assert cli_json("forget", memory.name, "--dry-run")["memories"][0]["id"] == memory.id
    cli("forget", "--yes", env={"MEMTOOL_USER": "ann"}, status=2)
    assert state_of(store.root) == before


def test_every_trace_goes_and_everything_else_stays(model, store, url, tmp_path):
    first = store.add("The deal has no date")
    memory = store.supersede(first.id, SECRET, reason="zanzibar signed", source="zanzibar call")
    edit(store, memory, "May", "五月")
    last = store.supersede(memory.id, "The deal is off", reason="zanzibar withdrew")
    linking = store.add(
        f"Links. See [[{memory.name}|zanzibar]] and [zanzibar](../archived/{memory.name}.md)"
    )
    kept = store.add("Use tabs")
    git(store.root, "tag", "-a", "v1", "-m", f"After {SECRET}")
    git(store.root, "branch", "side", "HEAD~2")
    for text in ("older stash", "newer stash"):
        write(store.root, kept.path, memory_file(text))
        git(store.root, "stash")
    write(store.root, kept.path, memory_file("Use tabs, unfinished"))
    write(store.root, f"{ACTIVE}/staged.md", memory_file("Staged"))
    git(store.root, "add", f"{ACTIVE}/staged.md")
    with (store.root / last.path).open("a") as file:
        file.write("An unfinished line\n")
    pending = git(store.root, "status", "--porcelain")
    git(store.root, "remote", "add", "origin", url)
    store.propose(f"Remember: {SECRET}")
    other = store.propose("An unrelated candidate")
    store.history(memory.id)
    store.show(memory.id)
    store.site_build(tmp_path / "site")
    failures.log(Repo(store.root), "hook", SECRET)

    result = cli_json("forget", memory.short_id, "--yes")

    assert result == {
        "forgotten": [memory.id],
        "memories": [
            {
                "id": memory.id,
                "store": "personal",
                "project": None,
                "path": memory.path.replace("/active/", "/archived/"),
                "title": SECRET.replace("May", "五月"),
            }
        ],
        "remotes": [{"store": "personal", "url": url}],
        "mentions": [],
    }
    assert holders(tmp_path, "zanzibar", "五月") == []
    assert memory.id.encode() not in (store.root / ".git/memtool/usage.db").read_bytes()
    assert (store.root / "forgotten" / memory.id).read_text() == f"{memory.id}\n"
    assert live(store) == ["Links. See (forgotten) and (forgotten)", "The deal is off", "Use tabs"]
    assert store.show(first.id).status == "superseded"
    assert [*store.show(first.id).superseded_by] == [last.id]
    assert git(store.root, "status", "--porcelain") == pending
    assert "An unfinished line" in (store.root / last.path).read_text()
    assert "newer stash" in git(store.root, "stash", "show", "-p", "stash@{0}")
    assert "older stash" in git(store.root, "stash", "show", "-p", "stash@{1}")
    assert len(git(store.root, "stash", "list").splitlines()) == 2
    assert git(store.root, "rev-parse", "v1^{}") == git(store.root, "rev-parse", "HEAD~2")
    assert git(store.root, "rev-parse", "side") == git(store.root, "rev-parse", "HEAD~4")
    assert [path.name for path in (store.root / "inbox").iterdir()] == [f"{other.name}.md"]
    assert git(store.root, "fsck", "--strict") == ""
    assert store.history(linking.id)


@pytest.mark.slow
def test_a_hand_written_file_is_followed_through_renames_and_can_be_written_again(store, url):
    old, new = f"{ACTIVE}/zanzibar 计划.md", f"{ACTIVE}/plan.md"
    commit_files(
        store.root, {old: memory_file(SECRET), f"{ACTIVE}/tabs.md": memory_file("Use tabs")}
    )
    git(store.root, "mv", old, new)
    commit_files(store.root, {})
    store.sync(remote=url)
    elsewhere = clone(url, store.root.with_name("elsewhere"))
    assert len(store.forget("plan")["forgotten"]) == 2
    assert holders(store.root, "zanzibar") == []
    commit_files(store.root, {new: memory_file("A harmless plan")})
    sync_all(store, elsewhere)
    assert live(store) == live(elsewhere) == ["A harmless plan", "Use tabs"]
    elsewhere.forget("plan")
    sync_all(elsewhere, store)
    assert holders(store.root, "zanzibar", "harmless") == []
    assert_sound(store)


def test_deleted_invalid_uncommitted_and_unreviewed_memories_can_be_forgotten(store):
    deleted = store.add(SECRET)
    git(store.root, "rm", "-q", deleted.path)
    commit_files(store.root, {f"{ACTIVE}/broken.md": "---\nstatus: [\nzanzibar broken"})
    write(store.root, f"{ACTIVE}/draft.md", memory_file("zanzibar draft"))
    candidate = store.propose("zanzibar candidate")
    for ref in (deleted.short_id, "broken", "draft", candidate.short_id):
        assert len(store.forget(ref)["forgotten"]) == 1
    assert holders(store.root, "zanzibar") == []
    assert "already forgotten" in cli("forget", deleted.short_id, "--yes", status=1).stderr
    assert len(list((store.root / "forgotten").iterdir())) == 2
    assert_sound(store)


def test_a_quotation_in_another_memory_stays_and_is_reported(store):
    memory = store.add(SECRET)
    quoting = store.add(f"Legal asked why we wrote: {SECRET}")
    assert quoting.path in cli("forget", memory.id, "--yes").stderr
    assert store.show(quoting.id).text == quoting.text


def test_forgetting_a_user(store):
    ann, bob = (Store.open(user=user) for user in ("Annabel", "bob"))
    ann.supersede(ann.add(SECRET).id, "zanzibar is off", reason="zanzibar")
    ann.propose("zanzibar again")
    ann.inject("is zanzibar off?", session="s1")
    private = bob.add("Bob likes tabs")
    store.add("Shared")
    with pytest.raises(MemtoolError, match="no memory matches"):
        ann.forget(private.id)
    assert len(cli_json("forget", "--user", "annabel", "--yes")["forgotten"]) == 3
    assert holders(store.root, "zanzibar", "annabel") == []
    assert live(bob) == ["Bob likes tabs", "Shared"]
    assert_sound(store)


@pytest.mark.parametrize(
    "step",
    [
        pytest.param("forget.rewrite.rewrite", marks=pytest.mark.slow),
        "git.objects.stage",
        pytest.param("git.references.purge", marks=pytest.mark.slow),
    ],
)
def test_a_kill_changes_nothing_or_is_finished_later(store, step):
    memory = store.add(SECRET)
    store.add("Use tabs")
    before = state_of(store.root)
    package, module, name = step.split(".")
    script = f"""
import os, memtool
import memtool.{package}.{module} as module
real = module.{name}
def killed(*args):
    if "{name}" != "stage" or len(args) == 2:
        "{name}" == "purge" or real(*args)
        os._exit(9)
    return real(*args)
module.{name} = killed
memtool.Store.open().forget("{memory.id}")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    store.status()
    if name == "purge":
        assert "interrupted" in cli("sync", status=1).stderr
    else:
        assert state_of(store.root) == before
        store.forget(memory.id)
    assert holders(store.root, "zanzibar") == []
    assert live(store) == ["Use tabs"]


@pytest.mark.slow
def test_a_remote_that_is_not_rewritten_never_brings_the_text_back(store, url, tmp_path):
    memory = store.add(SECRET)
    store.sync(remote=url)
    other = clone(url, tmp_path / "other")
    edit(other, memory, "May", "June")
    other.add("Pushed meanwhile")
    other.sync()
    pushed = git(url, "rev-parse", "main")
    assert "--rewrite-remote" in cli("forget", memory.id, "--yes").stderr
    assert git(url, "rev-parse", "main") == pushed
    for turn in range(2):
        store.add(f"Mine {turn}")
        other.add(f"Theirs {turn}")
        sync_all(store, other)
    assert "still holds" in cli("sync").stderr
    git(url, "merge-base", "--is-ancestor", pushed, "main")
    for each in (store, other, clone(url, tmp_path / "late")):
        assert live(each) == ["Mine 0", "Mine 1", "Pushed meanwhile", "Theirs 0", "Theirs 1"]
        assert holders(each.root, "zanzibar") == []
        assert git(each.root, "log", "--format=%s").count("Pushed meanwhile") == 1
        assert_sound(each)


@pytest.mark.slow
def test_the_lease_keeps_work_that_is_pushed_during_a_rewrite(store, url, tmp_path):
    memory = store.add(SECRET)
    store.sync(remote=url)
    other = clone(url, tmp_path / "other")
    other.add("Pushed just then")
    hook = f"#!/bin/sh\nrm \"$0\"\ngit -C '{other.root}' push -q\n"
    write(store.root, ".git/hooks/pre-push", hook).chmod(0o755)
    assert cli_json("forget", memory.id, "--yes", "--rewrite-remote")["remotes"] == []
    assert live(store) == ["Pushed just then"]
    assert git(url, "rev-parse", "main") == git(store.root, "rev-parse", "HEAD")


@pytest.mark.slow
def test_old_history_that_plain_git_pushes_back_is_erased_again(store, url, tmp_path):
    memory = store.add(SECRET)
    store.sync(remote=url)
    other = clone(url, tmp_path / "other")
    store.forget(memory.id)
    store.sync(rewrite_remote=True)
    other.add("Theirs")
    git(other.root, "pull", "-q", "--no-rebase", "--no-edit")
    git(other.root, "push", "-q")
    for each in (store, other):
        assert each.sync()["stores"][0]["remote_history"] == "holds"
        assert live(each) == ["Theirs"]
        assert holders(each.root, "zanzibar") == []


@pytest.mark.slow
def test_two_people_on_three_clones(url, tmp_path):
    laptop = clone(url, tmp_path / "laptop", actor="ann")
    texts = ("Retry three times", "Use Postgres", "Deploy on Fridays", SECRET)
    retries, database, deploys, secret = map(laptop.add, texts)
    laptop.sync()
    desktop = clone(url, tmp_path / "desktop", actor="ann")
    bob = clone(url, tmp_path / "bob", actor="bob")
    everyone = (laptop, desktop, bob)

    edit(laptop, retries, "three", "four")
    edit(bob, retries, "three", "five")
    edit(laptop, secret, "May", "June")
    edit(desktop, secret, "May", "July")
    sqlite = desktop.supersede(database.id, "Use SQLite", reason="smaller")
    bob.supersede(database.id, "Use MySQL", reason="hosted")
    laptop.archive(deploys.id)
    sync_all(*everyone)
    assert [len(each.forks()) for each in everyone] == [3, 3, 3]
    bob.settle(sqlite.id, retries.id)
    desktop.restore(deploys.id)
    sync_all(*everyone)
    subjects = [s for s in git(bob.root, "log", "--format=%s").splitlines() if s.startswith("Add")]

    bob.add("Bob's new work")
    bob.update(secret.id, tags="zanzibar")
    desktop.supersede(secret.id, "The deal is off", reason="zanzibar withdrew")
    write(bob.root, secret.path, memory_file("zanzibar, still typing", id=secret.id))
    write(bob.root, f"{ACTIVE}/draft.md", memory_file("Bob's draft"))
    assert len(laptop.forget(secret.id)["forgotten"]) == 2
    assert laptop.sync(rewrite_remote=True)["stores"][0]["remote_history"] == "rewritten"
    sync_all(*everyone)
    git(url, "gc", "--quiet", "--prune=now")

    kept = bob.root / f".git/memtool/kept-aside/{secret.short_id}.md"
    assert kept.read_text() == "created: 2026-03-02\nzanzibar, still typing\n"
    kept.unlink()
    assert holders(tmp_path, "zanzibar") == []
    (bob.root / ACTIVE / "draft.md").unlink()
    expected = ["Bob's new work", "Deploy on Fridays", "Retry four times", "The deal is off"]
    for each in everyone:
        assert live(each) == [*expected, "Use SQLite"]
        assert len(each.list(all=True)) == 8
        assert each.forks() == []
        log = git(each.root, "log", "--format=%s").splitlines()
        assert [log.count(s) for s in subjects if "zanzibar" not in s] == [1, 1, 1]
        assert_sound(each)


def test_a_kill_after_the_switch_leaves_no_quoting_candidate(store):
    memory = store.add(SECRET)
    store.propose(f"Remember that {SECRET.lower()}, they said.")
    kept = store.propose("Use tabs")
    script = f"""
import os, memtool
from memtool.forget import cleanup
cleanup._sweep = lambda *args: os._exit(9)
memtool.Store.open().forget("{memory.id}")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert "interrupted" in cli("doctor", status=1).stdout
    assert "interrupted" in cli("forget", memory.id, "--yes", status=1).stderr
    assert holders(store.root, "zanzibar") == []
    assert (store.root / kept.path).exists()
