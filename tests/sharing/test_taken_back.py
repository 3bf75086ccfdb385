"""What is undone before it is sent never leaves the machine."""

import pytest
from support import git, texts, write
from support.clones import assert_sound, clone, holders, live

from memtool import MemtoolError, Store

SLIP = "ZEBRA is on a performance plan."


@pytest.fixture
def mate(work, home):
    work.add("Deploys happen on Tuesdays.", store="team", title="Deploys")
    work.sync()
    return Store.open(clone(str(home / "team.git"), home / "mate").root, cwd=work.cwd)


SLIPS = {
    "add": lambda work: work.add(SLIP, store="team"),
    "move": lambda work: work.move(work.add(SLIP).id, store="team"),
    "supersede": lambda work: work.supersede("deploys", SLIP, reason="ZEBRA said so"),
    "update": lambda work: work.update("deploys", tags="ZEBRA"),
    "archive": lambda work: work.archive("deploys", reason="ZEBRA said so"),
    "new project": lambda work: work.add(SLIP, store="team", project="ZEBRA"),
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.slow
def test_a_slip_that_is_undone_is_not_sent_even_after_a_merge(work, mate, home, team, slip):
    work.add("Before", store="team")
    SLIPS[slip](work)
    mate.add("A teammate's news", store="team")
    mate.sync()
    work.sync(push=False)
    work.undo()
    git(team, "push", "-q")  # plain git has nothing to send either
    work.sync()
    mate.sync()
    assert not holders(home / "team.git", "ZEBRA")
    assert live(mate) == ["A teammate's news", "Before", "Deploys happen on Tuesdays."]
    assert git(team, "fsck", "--strict", "--no-dangling") == git(team, "status", "-s") == ""


def test_each_further_undo_goes_one_back_and_a_sent_change_is_named(work, mate, home, notices):
    work.add(f"{SLIP} One.", store="team")
    work.add(f"{SLIP} Two.", store="team")
    assert [work.undo()["subject"][:10] for _ in range(2)] == ["Add: ZEBRA"] * 2
    assert not any("forget" in notice for notice in notices)
    assert work.undo()["subject"] == "Add: Deploys"
    assert "memtool forget" in notices[-1]
    work.sync()
    mate.sync()
    assert live(mate) == holders(home / "team.git", "ZEBRA") == []


def test_a_memory_that_is_moved_out_again_is_not_sent(work, mate, home):
    memory = work.add(SLIP, store="team")
    work.add("Meant for the team", store="team")
    work.update(memory.id, tags="people")
    work.move(memory.id, store="personal")
    with pytest.raises(MemtoolError, match="no record of it"):
        work.undo()
    work.sync()
    assert not holders(home / "team.git", "ZEBRA")
    assert holders(home / "team.git", "Meant for the team")
    assert work.show(memory.id).store == "personal"
    assert_sound(work)


def test_after_a_refused_push_the_next_sync_drops_it(work, mate, home):
    hook = write(home, "team.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    work.add(SLIP, store="team")
    with pytest.raises(MemtoolError, match="refused the push"):
        work.sync()
    work.undo()
    hook.unlink()
    work.sync()
    assert not holders(home / "team.git", "ZEBRA")


def test_a_push_whose_answer_was_lost_is_undone_for_the_team_too(work, mate, team):
    known = git(team, "rev-parse", "origin/main")
    work.add(SLIP, store="team")
    work.sync()
    git(team, "update-ref", "refs/remotes/origin/main", known)
    git(team, "update-ref", "refs/memtool/pushing", "HEAD")
    work.undo()
    work.sync()
    mate.sync()
    assert live(work) == live(mate) == ["Deploys happen on Tuesdays."]


def test_what_was_dropped_can_be_restored_or_forgotten(work, mate):
    wanted = work.add("Wanted after all", store="team")
    work.undo()
    unwanted = work.add(SLIP, store="team")
    work.undo()
    work.sync()
    assert work.restore(wanted.short_id).store == "team"
    assert "Wanted after all" in texts(work.list())
    work.forget(unwanted.short_id)
    assert not holders(work.root, "ZEBRA")
