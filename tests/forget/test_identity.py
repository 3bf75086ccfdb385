"""Forget erases the memory that was meant, and no other."""

import pytest
from support import cli, commit_files, git, memory_file, write
from support.clones import assert_sound, holders, live, sync_all

from memtool import MemtoolError, Store

ACTIVE = "memories/global/active"
DEPLOY = f"{ACTIVE}/deploy.md"
MINE, BOBS = "Oops, the zanzibar account", "Drain the queue before each deploy"


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.fixture
def bob(other):
    return other


@pytest.mark.parametrize("when", ["unsent", *slow("pushed", "merged", "uncommitted")])
def test_a_namesake_in_another_clone_stays(store, bob, when):
    commit_files(store.root, {DEPLOY: memory_file(MINE)})
    write(bob.root, DEPLOY, memory_file(BOBS))
    if when != "uncommitted":
        commit_files(bob.root, {})
    if when != "unsent":
        store.sync()
    if when == "merged":
        sync_all(bob, store)
    store.forget(next(memory.id for memory in store.list() if memory.text == MINE))
    sync_all(store, bob)
    if when == "uncommitted":
        commit_files(bob.root, {})
    sync_all(bob, store)
    for each in (store, bob):
        assert live(each) == [BOBS]
        assert holders(each.root, "zanzibar") == []
        assert_sound(each)


@pytest.mark.slow
def test_two_namesakes_are_forgotten_at_once(store, bob):
    for each, text in ((store, MINE), (bob, BOBS)):
        commit_files(each.root, {DEPLOY: memory_file(text)})
        each.forget("deploy")
    store.sync()
    assert bob.sync()["stores"][0]["conflicts"] == []
    (tombstone,) = (bob.root / "forgotten").iterdir()
    assert len(tombstone.read_text().splitlines()) == 2


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.slow
def test_offline_edits_of_a_hand_written_memory_are_erased(store, bob, first_release):
    commit_files(store.root, {DEPLOY: memory_file(MINE)})
    sync_all(store, bob)
    commit_files(bob.root, {DEPLOY: memory_file("Wholly new words on zanzibar")})
    git(bob.root, "mv", DEPLOY, f"{ACTIVE}/renamed.md")
    commit_files(bob.root, {})
    write(bob.root, f"{ACTIVE}/renamed.md", memory_file("Still typing on zanzibar"))
    (memory_id,) = store.forget("deploy")["forgotten"]
    if first_release:  # its tombstones hold only the id
        write(store.root, f"forgotten/{memory_id}", f"{memory_id}\n")
        git(store.root, "commit", "-qa", "--amend", "--no-edit", "--no-verify")
    sync_all(store, bob)
    (kept,) = (bob.root / ".git/memtool/kept-aside").iterdir()
    assert kept.read_text() == "Wholly new words on zanzibar\nStill typing on zanzibar\n"
    assert holders(bob.root, "zanzibar") == [str(kept)]
    assert holders(bob.root, MINE) == holders(store.root, "zanzibar") == []


@pytest.mark.slow
def test_the_same_text_can_be_written_again(store, bob):
    commit_files(store.root, {DEPLOY: memory_file(MINE)})
    store.forget("deploy")
    commit_files(store.root, {DEPLOY: memory_file(MINE)})
    sync_all(store, bob)
    assert live(store) == live(bob) == [MINE]


@pytest.mark.parametrize("state", ["deleted", *slow("live", "uncommitted")])
def test_a_name_never_means_another_projects_memory(store, state):
    shops = store.add("Shop callbacks retry", title="Retries", project="shop")
    blogs = store.add("Blog pings never retry", title="Retries", project="blog")
    if state == "deleted":
        git(store.root, "rm", "-q", shops.path, blogs.path)
        commit_files(store.root, {})
    if state == "uncommitted":
        git(store.root, "reset", "-q", "HEAD~2")
    said = cli("forget", "retries", "--project", "blog", "--yes").stdout
    assert f"{blogs.short_id}  Retries  (project blog, in the store personal)" in said
    with pytest.raises(MemtoolError, match="shop has one"):
        Store.open(project="blog").forget("retries")
    assert holders(store.root, "Shop callbacks")


@pytest.mark.parametrize("link", ["[{short}, other]", *slow("{short}", "account", "[[Account]]")])
def test_a_link_by_short_id_or_name_goes_with_its_reason(store, link):
    memory = store.add(MINE, title="Account")
    fields = {"supersedes": link.format(short=memory.short_id), "reason": "zanzibar left"}
    commit_files(store.root, {DEPLOY: memory_file(BOBS, **fields)})
    store.forget(memory.id)
    assert holders(store.root, "zanzibar") == []
    assert ("supersedes" in (store.root / DEPLOY).read_text()) == ("other" in link)
    assert live(store) == [BOBS]


def test_a_contradiction_loses_its_link_and_keeps_its_reason(store):
    memory = store.add(MINE)
    commit_files(store.root, {DEPLOY: memory_file(BOBS, conflicts_with=memory.id, reason="Safer")})
    store.forget(memory.id)
    assert (store.root / DEPLOY).read_text() == memory_file(BOBS, reason="Safer")


SHOP_DEPLOY = "memories/projects/shop/active/deploy.md"


def test_a_teammates_namesake_stays_when_my_moved_file_is_forgotten(store, team):
    commit_files(store.root, {SHOP_DEPLOY: memory_file(MINE)})
    mine = store.move(SHOP_DEPLOY, to="global")
    commit_files(team, {SHOP_DEPLOY: memory_file(BOBS)})
    result = store.forget(str(store.root / mine.path))
    assert [memory["store"] for memory in result["memories"]] == ["personal"]
    assert live(store) == [BOBS]
    assert not (team / "forgotten").exists()


def test_a_hand_written_file_that_was_shared_is_erased_from_both_stores(store, team, notices):
    commit_files(store.root, {DEPLOY: memory_file(MINE)})
    shared = store.move("deploy", store="team")
    store.update(shared.id, text="The zanzibar account is closed")
    notices.clear()
    assert store.forget(shared.id)["mentions"] == []
    assert holders(store.root, "zanzibar") == []
    assert notices == []


@pytest.mark.parametrize("state", ["deleted", "uncommitted"])
def test_a_namesake_in_the_same_store_stays(store, state):
    if state == "deleted":
        commit_files(store.root, {SHOP_DEPLOY: memory_file(BOBS)})
        git(store.root, "rm", "-q", SHOP_DEPLOY)
        commit_files(store.root, {})
    commit_files(store.root, {SHOP_DEPLOY: memory_file(MINE)})
    mine = store.move(SHOP_DEPLOY, to="global")
    if state == "uncommitted":
        write(store.root, SHOP_DEPLOY, memory_file(BOBS))
    store.forget(mine.path)
    assert holders(store.root, "zanzibar") == []
    assert holders(store.root, BOBS) != []


def test_forgetting_a_user_tells_namesakes_apart(store):
    commit_files(store.root, {DEPLOY: memory_file(MINE, user="ann")})
    git(store.root, "rm", "-q", DEPLOY)
    commit_files(store.root, {})
    commit_files(store.root, {DEPLOY: memory_file(BOBS)})
    store.forget(user="ann")
    assert holders(store.root, "zanzibar") == []
    assert live(store) == [BOBS]


def test_an_unfinished_edit_of_a_namesake_stays(store, team):
    commit_files(store.root, {DEPLOY: memory_file(BOBS)})
    memory_id = store.show("deploy").id
    draft = write(store.root, f".git/memtool/drafts/{memory_id}-0.md", memory_file("Drain it"))
    commit_files(team, {DEPLOY: memory_file(MINE)})
    store.forget(str(team / DEPLOY))
    assert draft.exists()
    assert live(store) == [BOBS]
