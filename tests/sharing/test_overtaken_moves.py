"""One machine moves a memory to the team, while another changes the personal one."""

import pytest
from support import texts
from support.clones import assert_sound, bare, clone, holders, sync_all

from memtool import Store

OLD = "Callbacks retry three times."
NEW = "Callbacks retry five times."


@pytest.fixture
def memory(work):
    return work.add(OLD)


@pytest.fixture
def desktop(work, memory, home):
    work.sync(remote=bare(home / "me.git"))
    work.sync()
    other = clone(str(home / "me.git"), home / "desktop")
    other.store_add("team", str(home / "team.git"))
    return Store.open(other.root, cwd=work.cwd)


@pytest.mark.parametrize("mover_syncs_first", [True, False])
@pytest.mark.slow
def test_a_replaced_memory_is_retired_for_the_team_too(
    work, desktop, memory, home, mover_syncs_first
):
    desktop.supersede(memory.id, NEW, reason="ZEBRA asked")
    work.move(memory.id, store="team")
    machines = [work, desktop] if mover_syncs_first else [desktop, work]
    sync_all(*machines, *machines)
    for store in machines:
        assert texts(store.list()) == [NEW]
        assert store.show(memory.id).status == "archived"
        assert_sound(store)
    assert not holders(home / "team.git", "ZEBRA", "five")


def test_an_edited_memory_is_disputed_until_one_is_kept(work, desktop, memory, home):
    desktop.update(memory.id, text=NEW)
    desktop.sync()
    work.move(memory.id, store="team")
    sync_all(work, desktop)
    (dispute,) = desktop.forks()
    assert sorted(texts(dispute.rivals)) == [NEW, OLD]
    assert work.inject("callbacks retry").block.count("caution") == 2
    work.settle(next(rival.id for rival in dispute.rivals if rival.text == NEW))
    sync_all(work, desktop)
    assert texts(desktop.list()) == [NEW]
    assert not holders(home / "team.git", "five")
