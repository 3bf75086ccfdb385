"""Forgotten text does not come back, and what must stay is named."""

import pytest
from support import CHECKOUT, cli, commit_files, git, memory_file, run, state_of, texts, write
from support.clones import assert_sound, clone, holders, live, sync_all

from memtool import MemtoolError, Store
from memtool.forget import erasure
from memtool.git.repo import Repo
from memtool.store.forgotten import Forgotten

SECRET = "Dana is on leave for ZEBRAFISH treatment until May."


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("- Kim is on leave for OKAPI treatment. Update the rota.", "- Update the rota."),
        ("Asked:\n- note that kim is on leave for okapi treatment today\n- Go", "Asked:\n- Go"),
        ("Hand-off: Fix the rota. Kim is on leave for OKAPI…", "Hand-off: Fix the rota."),
        ("- 小金正在休假接受治疗。请更新排班。", "- 请更新排班。"),
        ("- Kim is back from leave.\n\n- Go", "- Kim is back from leave.\n\n- Go"),
    ],
)
def test_forgotten_sentences_are_taken_out_of_a_text(store, said, left):
    text = "Kim is on leave for OKAPI treatment. 小金正在休假接受治疗。"
    store.forget(store.add(text, project="hr").id)
    assert Forgotten(Repo(store.root)).removed_from(said) == left


def test_forgotten_text_is_not_proposed_in_another_project(store):
    store.forget(store.add("Kim is on leave for OKAPI treatment.", project="hr").id)
    with pytest.raises(MemtoolError):
        store.propose("Remember that Kim is on leave for OKAPI treatment.", project="shop")


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.slow
def test_a_rebase_leaves_nothing_after_the_next_sync(store, url, tmp_path, monkeypatch, plain):
    """With `plain`, the rebase does not know of the rewrite, and replays the forgotten commit."""
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")  # which only plain git heeds
    fields = {"id": "3f9a1c2e-0000-4000-8000-000000000000"}
    commit_files(store.root, {"memories/global/active/dana.md": memory_file(SECRET, **fields)})
    store.sync(remote=url)
    other = clone(url, tmp_path / "other")
    other.site_build()
    other.add("Work of its own")
    store.forget("dana")
    store.sync(rewrite_remote=True)
    git(other.root, "fetch", "-q")
    git(other.root, "rebase", "--no-fork-point" if plain else "--fork-point", "origin/main")
    assert erasure.pulled(Repo(other.root)) == [fields["id"]]
    sync_all(other, store)
    assert erasure.pulled(Repo(other.root)) == []
    assert holders(other.root, "zebrafish") == holders(store.root, "zebrafish") == []
    assert live(other) == live(store) == ["Work of its own"]


@pytest.mark.slow
def test_a_moved_or_reworded_source_does_not_bring_it_back(store, home, url, tmp_path):
    note, rules = write(home, "v/dana.md", SECRET), write(home, "app/CLAUDE.md", "- Use npm here")
    erased = [store.import_path(path).added[0] for path in (note, rules)]
    rules.write_text("- Use pnpm here")
    store.import_path(rules)
    for memory in erased:
        store.forget(memory.id)
    store.sync(remote=url)
    note.unlink()
    write(home, "v/people/leave.md", SECRET)
    assert clone(url, tmp_path / "late").import_path("v").added == []
    write(home, "v/reworded.md", SECRET.replace("May", "June"))
    write(home, "v/longer.md", f"The rota has changed for the whole of this spring again. {SECRET}")
    write(home, "v/other.md", "Dana reviews the rota.")
    assert texts(store.import_path("v").added) == ["Dana reviews the rota."]
    assert store.import_path(rules).added == []


@pytest.mark.parametrize("text", [SECRET, "小金因为治疗休假，直到May才回来上班。"])
def test_a_near_identical_predecessor_and_a_file_in_the_trash_are_named(store, text):
    old = store.add(text, title="leave1")
    new = store.supersede(old.id, text.replace("May", "June"), title="leave2")
    store.add("Dana reviews the rota in May.")
    write(store.root, ".trash/copy.md", memory_file(new.text))
    assert store.forget(new.id)["mentions"] == [".trash/copy.md", store.show(old.id).path]


@pytest.mark.slow
def test_an_offline_clones_quotation_is_named_on_both_machines(store, url, tmp_path, notices):
    memory = store.add(SECRET, title="leave", project="hr")
    private = Store.open(user="ann").add("Ann's OKAPI plan")
    store.sync(remote=url)
    other = clone(url, tmp_path / "other", notify=notices.append)
    quoting = other.supersede(memory.id, f"{SECRET} Or later.", title="later")
    store.forget(memory.id)
    store.forget(user="ann")
    store.sync(rewrite_remote=True)
    (outcome,) = other.sync()["stores"]
    assert [(m["id"], m["project"]) for m in outcome["erased"]] == [(memory.id, "hr")]
    assert private.id in outcome["forgotten"]
    assert f"{memory.short_id}  leave  (project hr, in the store personal)" in "".join(notices)
    assert "OKAPI" not in f"{notices} {outcome}"
    assert outcome["mentions"] == store.sync()["stores"][0]["mentions"] == [quoting.path]


@pytest.mark.slow
def test_sites_are_erased_after_the_store_has_moved(store, home):
    memory = store.add(SECRET)
    for out in (None, store.root / "public", home / "outside"):
        store.site_build(out)
    Store.open(store.root.rename(home / "moved")).forget(memory.id)
    assert holders(home, "zebrafish") == []


def sign_with_a_new_key(store, key):
    run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key])
    for name, value in (("gpg.format", "ssh"), ("user.signingkey", key), ("commit.gpgsign", "1")):
        git(store.root, "config", name, value)


@pytest.mark.parametrize("rewrite", [False, True])
@pytest.mark.slow
def test_rewritten_commits_are_signed_and_clones_still_share_them(store, url, tmp_path, rewrite):
    store.sync(remote=url)
    other = clone(url, tmp_path / "other")
    sign_with_a_new_key(store, tmp_path / "key")
    sign_with_a_new_key(other, tmp_path / "other-key")
    hook = """#!/bin/sh
read old new ref
for c in $(git rev-list $new --not --all); do git cat-file commit $c | grep -q ^gpgsig || exit; done
"""
    write(url, "hooks/pre-receive", hook).chmod(0o755)
    memory = store.add(SECRET)
    store.add("Kept")
    sync_all(store, other)
    other.add("Offline")
    store.forget(memory.id)
    store.sync(rewrite_remote=rewrite)
    sync_all(other, store)
    for each in (store, other):
        assert live(each) == ["Kept", "Offline"]
        assert git(each.root, "log", "--format=%s").count("Add: ") == 2
        assert holders(each.root, "zebrafish") == []
        assert_sound(each)


def test_forget_is_refused_when_it_cannot_sign(store, tmp_path):
    memory = store.add(SECRET)
    store.add("Kept")
    sign_with_a_new_key(store, tmp_path / "key")
    (tmp_path / "key").unlink()
    before = state_of(store.root)
    cli("forget", memory.id, "--yes", status=1)
    assert state_of(store.root) == before


@pytest.mark.slow
def test_a_shallow_clone_does_not_split_the_history(store, url, tmp_path):
    memory = store.add(SECRET)
    store.add("Kept")
    store.sync(remote=url)
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{url}", "shallow")
    shallow = Store.init(tmp_path / "shallow", model=False)
    shallow.forget(memory.id)
    shallow.sync(rewrite_remote=True)
    log = git(url, "log", "--format=%s").splitlines()
    assert log == [f"Forget: {memory.short_id}", "Add: Kept", "Init: a new memory store"]


def test_a_conflicted_copy_of_a_ref_is_named(store):
    memory = store.add(SECRET)
    copy = write(store.root, ".git/refs/heads/main (conflicted copy)", Repo(store.root).head())
    assert copy.name in cli("forget", memory.id, "--yes", status=1).stderr
    copy.unlink()
    assert store.forget(memory.id)["forgotten"] == [memory.id]


@pytest.mark.slow
def test_a_sha256_store_is_told_how_to_convert(home, url):
    git(home, "init", "-q", "-b", "main", "--object-format=sha256", ".memtool")
    memory = Store.init(model=False).add(SECRET)
    assert "SHA-256 stores" in cli("forget", memory.id, "--yes", status=1).stderr
    page = (CHECKOUT / "docs/forget.md").read_text()
    steps = page.partition("### SHA-256 stores")[2].split("```")[1].removeprefix("sh")
    run(["bash", "-ec", steps.replace("memtool init", "memtool init --no-model")])
    Store.open().forget(memory.id)
    assert holders(home / ".memtool", "zebrafish") == []
