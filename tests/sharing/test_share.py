"""`share` shows what a team will get, sends what is accepted, and remembers a no."""

import pytest
from support import cli, cli_json, commit_files, git, memory_file, texts, write
from support.clones import assert_sound, bare, clone, holders

from memtool import MemtoolError, Store


@pytest.fixture
def work(work, monkeypatch):
    work.config("project_stores.api", "team")
    monkeypatch.chdir(work.cwd)
    return work


def test_many_memories_go_in_one_command_exactly_as_shown(work, home):
    memories = [work.add(f"Service {n} retries.", tags="ops", source="ZEBRA.md") for n in range(16)]
    kept = work.add("I am on medical leave.")
    refs = [memory.short_id for memory in memories]
    refused = cli("share", *refs, status=1)
    assert "Service 15 retries." in refused.stdout and "--yes" in refused.stderr
    assert not holders(home / "team.git", "retries")

    offers = cli_json("share", *refs, status=1)
    assert "Sent 16 memories to team" in cli("share", *refs, "--yes").stdout
    for offer in offers:
        assert git(home / "team.git", "show", f"main:{offer['path']}") == offer["file"].rstrip()
    assert not holders(home / "team.git", "ZEBRA", "medical")
    assert [memory.id for memory in work.list() if memory.store == "personal"] == [kept.id]
    mate = clone(str(home / "team.git"), home / "mate")
    assert len(Store.open(mate.root, cwd=work.cwd).list()) == 16
    assert_sound(work)


def test_with_no_ref_it_offers_only_this_projects_open_live_memories(work, hobby):
    wanted = work.add("The API pages by cursor.")
    work.add("Global", project="global")
    work.archive(work.add("Archived").id)
    work.add("Shared already", store="team")
    work.propose("A candidate")
    Store.open(user="me").add("One user's")
    hobby.add("Another repository's")
    assert [offer.memory.id for offer in Store.open(user="me").share_offers()] == [wanted.id]
    assert "pages by cursor" in cli("share").stdout
    assert work.show(wanted.id).store == "personal"


def test_a_no_holds_for_the_replacement_and_on_other_machines(work, home):
    leave = work.add("I am on leave until May.")
    work.add("The API pages by cursor.")
    work.share_decline(*work.share_offers(leave.id))
    later = work.supersede(leave.id, "I am on leave until June.")
    work.sync(remote=bare(home / "me.git"))
    desktop = clone(str(home / "me.git"), home / "desktop")
    desktop.store_add("team", str(home / "team.git"))
    cli("share", "--store", "team", "--yes", env={"MEMTOOL_HOME": str(desktop.root)})
    assert holders(home / "team.git", "cursor") and not holders(home / "team.git", "leave")
    assert texts(work.share(later.id)) == [later.text]
    assert_sound(work)


def test_undo_passes_over_a_no(work):
    work.add("One")
    work.share_decline(*work.share_offers())
    assert work.undo()["action"] == "add"


def test_a_memory_that_changed_after_it_was_shown_does_not_go(work, team):
    memory = work.add("The API pages by cursor.")
    offers = work.share_offers()
    work.update(memory.id, cues="ZEBRA")
    with pytest.raises(MemtoolError, match="changed since it was shown"):
        work.share(*offers)
    assert not holders(team, "cursor")


def test_a_share_that_could_not_be_sent_says_so_and_can_be_undone_whole(work, home):
    refs = [work.add(f"ZEBRA number {n}.").id for n in range(3)]
    remote = (home / "team.git").rename(home / "away.git")
    with pytest.raises(MemtoolError, match="3 memories moved to team, but not sent"):
        work.share(*refs)
    assert {row["outcome"] for row in work.undo()["memories"]} == {"moved back"}
    remote.rename(home / "team.git")
    work.sync()
    assert not holders(home / "team.git", "ZEBRA")
    assert [memory.store for memory in work.list()] == ["personal"] * 3


def test_a_file_with_uncommitted_edits_or_a_teammates_id_is_named_and_left(work, team, notices):
    edited, fine = work.add("Edited"), work.add("Fine")
    work.add("Seed", store="team")
    write(work.root, "memories/projects/api/active/deploy.md", memory_file("My alias is dd."))
    write(team, "memories/projects/api/active/deploy.md", memory_file("Deploy on Tuesdays."))
    work.commit()
    with (work.root / edited.path).open("a") as file:
        file.write("More\n")
    assert [offer.memory.id for offer in work.share_offers()] == [fine.id]
    assert len([notice for notice in notices if "is not offered" in notice]) == 2


def test_a_shared_rule_is_not_imported_again_and_still_follows_its_file(work, team):
    commit_files(work.cwd, {"CLAUDE.md": "Use pnpm for every install.\n"})
    write(work.cwd, "docs/adr/ZEBRA.md", "# Untracked\n\nKeep the queue short.\n")
    work.import_path("CLAUDE.md")
    work.import_path("docs/adr/ZEBRA.md")
    work.share(*work.share_offers())
    assert holders(team, "CLAUDE.md") and not holders(team, "ZEBRA")
    work.import_path("CLAUDE.md")
    assert [memory.store for memory in work.list()] == ["team", "team"]
    write(work.cwd, "CLAUDE.md", "Use bun for every install.\n")
    assert "pnpm" not in work.inject("what do we use for every install").block


def test_it_needs_a_team_and_a_personal_live_memory(store, home):
    memory = store.add("One")
    with pytest.raises(MemtoolError, match="no team store"):
        store.share(memory.id)
    for name in ("one", "two"):
        store.store_add(name, bare(home / f"{name}.git"))
    with pytest.raises(MemtoolError, match="not clear which team"):
        store.share(memory.id)
    store.share(memory.id, store="Two")
    with pytest.raises(MemtoolError, match="is in two already"):
        store.share(memory.id, store="one")
