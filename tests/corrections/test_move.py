import pytest
from support import cli, cli_json, make_repo, run, texts, write
from support.clones import assert_sound, bare, clone, holders
from support.systems import NEEDS_SIGNALS

from memtool import MemtoolError, Store


@pytest.fixture
def team(store, home):
    store.store_add("team", url := bare(home / "team.git"))
    return url


def test_between_projects(shop):
    memory = shop.add("Callbacks retry three times.")
    moved = cli_json("move", memory.short_id, "--global")
    assert (moved["id"], moved["project"]) == (memory.id, None)
    assert shop.move(memory.id, to="Clinic").project == "clinic"
    shop.undo()
    assert shop.show(memory.id).project is None
    cli("move", memory.short_id, status=1)


def test_to_the_team_and_back_from_outside_the_repository(store, team, home, notices):
    remote = "git@example.com:acme/shop.git"
    here = Store.open(cwd=make_repo(home / "shop", remote))
    memory = here.supersede(here.add("Callbacks retry once.").id, "Callbacks retry twice.")
    moved = store.move(memory.id, store="team")
    assert (moved.id, moved.store, moved.updated) == (memory.id, "team", memory.updated)
    assert any("history of personal still holds" in notice for notice in notices)
    assert [m.store for m in here.list()] == ["team"]
    assert_sound(store)
    store.sync()
    mate = clone(team, home / "mate")
    theirs = Store.open(mate.root, cwd=make_repo(home / "their-shop", remote))
    assert texts(theirs.list()) == [memory.text]
    mate.move(memory.id, store="personal")
    assert [m.store for m in theirs.list()] == ["personal"]
    assert [m["outcome"] for m in mate.undo()["memories"]] == ["moved back"]
    assert [m.store for m in theirs.list()] == ["team"]


def test_the_team_is_shown_all_that_it_gets_and_gets_no_private_history(store, team, notices):
    old = store.add("Reviews go to ZEBRA.")
    fields = {"source": "notes/ZEBRA.md", "session": "ZEBRA-1", "title": "ZEBRA is leaving"}
    new = store.supersede(old.id, "Reviews go to the rota.", reason="ZEBRA is let go", **fields)
    new = store.update(new.id, title="Reviews")[0]
    file = store.root / new.path
    file.write_text(file.read_text().replace("---\n", "---\n# ZEBRA\nowner: ZEBRA\n", 1))
    store.commit()
    moved = store.move(new.id, store="team")
    for line in (store.repo_of("team").root / moved.path).read_text().splitlines():
        assert f"| {line}" in notices[-1]
    store.sync()
    assert holders(team, "rota")
    assert not holders(team, "ZEBRA", old.id)


@NEEDS_SIGNALS
def test_an_interrupted_move_is_finished_by_moving_again(store, team):
    memory = store.add("Deploys happen on Tuesdays.")
    hook = write(store.root, ".git/hooks/pre-commit.user", "#!/bin/sh\nkill -9 $MOVER\n")
    hook.chmod(0o755)
    script = f"export MOVER=$$; exec memtool move {memory.id} --store team"
    run(["sh", "-c", script], status=-9)
    hook.unlink()
    assert {m.id for m in store.list()} == {memory.id}
    store.move(memory.id, store="team")
    assert [m.store for m in store.list()] == ["team"]
    assert_sound(store)


def test_a_move_that_the_old_store_refuses_is_reported_and_can_be_undone(store, team):
    memory = store.add("Deploys happen on Tuesdays.")
    hook = write(store.root, ".git/hooks/pre-commit.user", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(MemtoolError):
        store.move(memory.id, store="team")
    hook.unlink()
    assert any("is in 2 stores" in found.detail for found in store.doctor())
    with pytest.raises(MemtoolError, match="several stores"):
        store.archive(memory.id)
    store.undo()
    assert [m.store for m in store.list()] == ["personal"]


def test_forget_also_erases_the_old_stores_history(store, team):
    memory = store.add("The zeppelin docks at noon.", store="team")
    store.move(memory.id, store="personal")
    store.forget(memory.id)
    assert holders(store.root, "zeppelin") == []


def test_a_moved_memory_that_was_deleted_is_restored_where_it_was_last(store, team):
    memory = store.add("Deploys happen on Tuesdays.")
    moved = store.move(memory.id, store="team")
    (store.repo_of("team").root / moved.path).unlink()
    store.commit()
    assert store.restore(memory.id).store == "team"
