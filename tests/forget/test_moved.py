"""One machine forgets a memory that another is moving between stores."""

import pytest
from support import commit_files, memory_file
from support.clones import bare, clone, holders, live, sync_all

SECRET = "The courier Ilse Varnhagen lives at 9 Okapi Lane."
DEPLOY = "memories/global/active/deploy.md"


@pytest.fixture
def team_url(store, other, tmp_path):
    """The remote of a team store that both of one user's machines have mounted."""
    url = bare(tmp_path / "team.git")
    for machine in (store, other):
        machine.store_add("team", url)
        machine.sync()
    return url


def advice(notices):
    return [notice.rpartition(" ")[2] for notice in notices if "To erase it there too" in notice]


def test_the_personal_history_that_arrives_later_is_erased(store, other, team_url, notices):
    memory = other.add(SECRET)
    other.move(memory.id, store="team")
    other.sync(store="team")
    store.sync()
    store.forget(memory.id)
    sync_all(store, other)
    assert holders(store.root, "okapi") == holders(other.root, "okapi") == []
    assert advice(notices) == []


@pytest.mark.slow
@pytest.mark.parametrize("was_sent", [False, True])
def test_a_move_is_erased_if_unsent_and_otherwise_named(store, other, team_url, notices, was_sent):
    memory = store.add(SECRET)
    sync_all(store, other)
    other.move(memory.id, store="team")
    if was_sent:
        other.sync(store="team")
    store.forget(memory.id)
    store.sync()
    other.sync()
    if was_sent:
        assert live(other) == [SECRET]
        assert advice(notices) == [memory.short_id]
        other.forget(memory.short_id)
    else:
        assert holders(team_url, "okapi") == []
    assert holders(other.root, "okapi") == []


@pytest.mark.slow
def test_the_advice_for_a_hand_written_file_spares_its_namesake(other, team_url, notices, tmp_path):
    commit_files(other.root, {DEPLOY: memory_file(SECRET)})
    other.move("deploy", store="team")
    other.sync()
    commit_files(other.root, {DEPLOY: memory_file("Drain the queue first.")})
    teammate = clone(bare(tmp_path / "teammate.git"), tmp_path / "teammate")
    teammate.store_add("team", team_url)
    teammate.forget("deploy")
    teammate.sync()
    other.sync()
    (ref,) = advice(notices)
    other.forget(ref)
    assert holders(other.root, "okapi") == []
    assert live(other) == ["Drain the queue first."]
