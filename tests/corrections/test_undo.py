import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of, texts, write
from support.clones import assert_sound, bare, clone, live

from memtool import MemtoolError, Store
from memtool.write import followup, update


@pytest.fixture
def mate(store, home):
    """A teammate, who shares the store `team`."""
    url = bare(home / "team.git")
    store.store_add("team", url)
    store.sync()
    return clone(url, home / "mate")


def test_each_undo_goes_one_change_further_back(store):
    trees = [git(store.root, "rev-parse", "HEAD^{tree}")]
    for change in (
        lambda: store.add("Callbacks retry three times.", project="shop"),
        lambda: store.update(store.list(all_projects=True)[0].id, importance="high"),
        lambda: store.supersede(store.list(all_projects=True)[0].id, "Callbacks retry twice."),
        lambda: store.config("language", "zh"),
        lambda: store.archive(store.list(all_projects=True)[0].id),
        lambda: commit_files(store.root, {"memories/global/active/a.md": memory_file("Typed.")}),
    ):
        change()
        trees.append(git(store.root, "rev-parse", "HEAD^{tree}"))
    for tree in reversed(trees[:-1]):
        store.undo()
        assert git(store.root, "rev-parse", "HEAD^{tree}") == tree
    with pytest.raises(MemtoolError, match="left to undo"):
        store.undo()
    assert git(store.root, "rev-list", "--count", "HEAD") == "13"
    assert_sound(store)


def test_it_says_what_was_undone(store):
    old = store.add("Callbacks retry three times.")
    new = store.supersede(old.id, "Callbacks retry twice.")
    before = state_of(store.root)
    outcomes = {m["id"]: m["outcome"] for m in cli_json("undo", "--dry-run")["memories"]}
    assert outcomes == {old.id: "restored", new.id: "removed"}
    assert state_of(store.root) == before
    assert "Undid “Supersede: Callbacks retry twice" in cli("undo").stdout
    assert store.review() == []
    assert store.restore(new.id).active


def test_it_follows_the_order_across_stores_and_leaves_a_teammates_commits(store, mate):
    store.add("One is first.")
    store.add("Two is shared.", store="team")
    store.add("Three is last.")
    mate.add("Four is theirs.", store="team")
    mate.sync()
    store.sync()
    assert [store.undo()["memories"][0]["title"][:3] for _ in range(3)] == ["Thr", "Two", "One"]
    with pytest.raises(MemtoolError, match="left to undo"):
        store.undo()
    assert live(store) == ["Four is theirs."]


def test_later_edits_are_never_lost(store, mate):
    memory = store.add("Deploys happen on Tuesdays.", store="team")
    team = store.repo_of("team").root
    write(team, memory.path, (team / memory.path).read_text() + "Not in December.\n")
    with pytest.raises(MemtoolError, match="uncommitted edits"):
        store.undo()
    git(team, "restore", ".")
    store.sync()
    mate.sync()
    mate.update(memory.id, text="Deploys happen on Mondays.")
    mate.sync()
    store.sync()
    with pytest.raises(MemtoolError, match="changed after it"):
        store.undo()


def test_forgotten_text_never_returns(store, mate):
    secret = "The vault code is kept behind the blue painting."
    quoting = store.add(f"Ask reception for keys. {secret}")
    gone = store.add(secret, store="team")
    store.sync()
    store.forget(gone.id)
    with pytest.raises(MemtoolError, match="forget cannot be undone"):
        store.undo()
    store.add("Lunch is at noon.", store="team")
    store.sync()  # which empties the reflog, as the remote still holds the text
    assert store.undo()["subject"].startswith("Add: Lunch")
    store.update(quoting.id, text="Ask reception for keys.")
    with pytest.raises(MemtoolError, match="bring back forgotten text"):
        store.undo()


@pytest.mark.parametrize("how", ["", "supersede", "append"])
def test_an_accepted_candidate_returns_to_the_inbox(shop, how):
    old = shop.add("Callbacks retry three times.")
    shop.accept(shop.propose("Callbacks are signed.").id, **({how: old.id} if how else {}))
    assert "back in the inbox" in [m["outcome"] for m in shop.undo()["memories"]]
    assert texts(shop.list()) == [old.text]
    (candidate,) = shop.review()
    assert (candidate.memory.text, candidate.memory.project) == ("Callbacks are signed.", "shop")
    assert shop.accept(candidate.memory.id).active


def test_the_models_labels_are_passed_over_and_go_with_their_memory(store):
    first = store.add("Callbacks retry three times.")
    second = store.add("Logs are JSON.")
    background = store.using(actor=followup.BACKGROUND_ACTOR)
    for memory in (first, second):
        update.amend_all(background, memory.id, "enrich", lambda tx, m: {"cues": ["hook"]}, None)
    assert store.undo()["subject"] == "Add: Logs are JSON"
    assert [memory.cues for memory in store.list()] == [["hook"]]
    assert store.undo()["action"] == "add"
    assert store.list() == []


def test_another_users_change_is_neither_shown_nor_undone(store):
    Store.open(user="ann").add("Ann is leaving in May.")
    with pytest.raises(MemtoolError, match="another user's") as raised:
        store.undo()
    assert "May" not in str(raised.value)
