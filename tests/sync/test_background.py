import os
import sys

import pytest
from support import cli, cli_json, commit_files, git, run, write
from support.clones import bare, clone, holders, live
from support.hooks import eventually, processes_in, prompt, start
from support.systems import RUNS_A_SCRIPT

from memtool import Store, state
from memtool.store import failures


@pytest.fixture
def mate(store, home):
    """A teammate, who shares the store `team`."""
    store.store_add("team", url := bare(home / "team.git"))
    store.sync()
    mate = clone(url, home / "mate")
    git(mate.repo_of("team").root, "config", "user.name", 'Mei "Lin" mei@example.com')
    return mate


def settled(home):
    eventually(lambda: not any("sync" in line for line in processes_in(home)))


def in_background(**options):
    assert cli("sync", "--background", **options).stderr == ""


@pytest.mark.slow
def test_a_teammates_supersede_reaches_the_next_prompt(store, mate, home):
    old = mate.add("Payment callbacks retry three times.", store="team")
    mate.sync()
    store.sync()
    assert "three times" in prompt("How often do payment callbacks retry?").full
    new = mate.supersede(old.id, "Payment callbacks retry five times.")
    mate.sync()
    store.add("Deploys happen on Tuesdays.", store="team")
    start("resume")
    eventually(lambda: new.text in live(store))
    settled(home)
    context = prompt("How often do payment callbacks retry?").context
    assert f"Memory {old.short_id}, given earlier, no longer holds" in context
    assert 'store="team" author="Mei Lin mei">Payment callbacks retry five' in context
    assert "Tuesdays" not in git(home / "team.git", "log", "--format=%s")
    assert "team has 1 unsent commit" in cli("status").stdout
    assert "team has 1 unsent commit" in [found.detail for found in store.doctor()]


def test_it_starts_only_when_due(store, home):
    marker = state.RECEIVING.of(store.repo)
    start(session="no remote")
    store.store_add("team", bare(home / "team.git"))
    cli("config", "sync.auto", "off")
    start(session="off")
    assert not marker.exists()
    store.config_unset("sync.auto")
    start(session="due")
    first = marker.stat().st_mtime_ns
    start(session="too soon")
    assert marker.stat().st_mtime_ns == first
    os.utime(marker, (0, 0))
    start(session="due again")
    assert marker.stat().st_mtime_ns > first
    settled(home)


@pytest.mark.slow
def test_both_sends_but_never_without_consent(store, mate, home):
    other = Store.init(home / "other", model=False)
    commit_files(other.root, {"NOTES.md": "Someone else's."})
    other.sync(remote=(url := bare(home / "shared.git")))
    git(store.root, "remote", "add", "origin", url)
    store.add("I prefer short answers.", type="preference")
    store.add("Deploys happen on Tuesdays.", store="team")
    store.config("sync.auto", "both")
    in_background()
    assert "Tuesdays" in git(home / "team.git", "log", "--format=%s")
    assert "short" not in git(url, "log", "--format=%s")
    assert "needs your consent" in failures.recent(store.repo)[0].message


@pytest.mark.slow
def test_what_a_sync_would_say_is_told_once_at_the_next_start_and_in_status(store, mate):
    text = "The vendor contact lives at 14 Larch Row and takes calls after nine."
    forgotten = mate.add(text, store="team", title="ZEBRA")
    mate.sync()
    store.sync()
    store.add(f"{text} Ask about invoices.", title="Note to self")
    mate.forget(forgotten.id)
    mate.add("Deploys happen on Tuesdays.", store="team")
    mate.sync(rewrite_remote=True)
    in_background()
    store.config("sync.auto", "off")
    told = start(session="next").notice
    for said in (told, cli("status").stdout):
        assert "erased what another clone forgot" in said and forgotten.short_id in said
        assert "note-to-self.md" in said and 'added "Deploys happen on Tuesdays' in said
    assert "erased" not in start(session="later").notice
    assert not holders(store.root, "ZEBRA")


def test_being_offline_shows_only_in_status(store, mate, home):
    (home / "team.git").rename(home / "away.git")
    in_background()
    assert failures.recent(store.repo) == []
    assert "could not be synced in the background" in cli("status").stdout
    (home / "away.git").rename(home / "team.git")
    in_background()
    assert store.status()["sync"]["stores"] == [
        {"store": "team", "unsent": 0, "unreachable": None, "proposal": None}
    ]


@pytest.mark.slow
@RUNS_A_SCRIPT
def test_a_silent_remote_is_given_up_and_nothing_may_prompt(store, home):
    git(store.root, "remote", "add", "origin", "ssh://example.invalid/memories.git")
    ssh = write(home, "ssh", "#!/bin/sh\nenv > $HOME/seen\nexec sleep 600\n")
    ssh.chmod(0o755)
    script = "from memtool import cli; from memtool.sync import background as b;"
    script += "b.ANSWER_SECONDS = 2; cli.main()"
    env = {"GIT_SSH": str(ssh), "GIT_ASKPASS": "ask", "SSH_ASKPASS": "ask"}
    run([sys.executable, "-Pc", script, "sync", "--background"], env=env)
    quiet = {"GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GIT_TERMINAL_PROMPT=0"}
    assert quiet <= {*(home / "seen").read_text().splitlines()}
    eventually(lambda: not any("sleep" in line for line in processes_in(home)), 20)


def test_code_that_arrives_stays_untrusted(store, mate):
    commit_files(mate.repo_of("team").root, {".pre-commit-config.yaml": "repos: []\n"})
    mate.sync()
    in_background()
    assert [(c["path"], c["trusted"]) for c in store.trust()] == [
        (".pre-commit-config.yaml", False)
    ]


@pytest.mark.slow
def test_a_clone_offers_the_team_stores(store, mate, home):
    store.sync(remote=(url := bare(home / "own.git")))
    env = {"MEMTOOL_HOME": str(home / "laptop")}
    said = cli("init", "--no-model", "--clone", url, env=env).stderr
    run(["sh", "-c", said.partition("here too: ")[2]], env=env)
    assert [row["name"] for row in cli_json("store", "list", env=env)] == ["personal", "team"]
    assert cli_json("status", env=env)["unmounted"] == []


def test_a_login_in_a_teams_url_is_not_committed(store, mate, home):
    store.store_remove("team")
    git(home, "clone", "-q", home / "team.git", store.root / "stores/old")
    git(
        store.root / "stores/old", "remote", "set-url", "origin", "https://ann:pw@example.invalid/t"
    )
    store.sync(remote=(url := bare(home / "own.git")))
    offered = clone(url, home / "laptop").status()["unmounted"]
    assert offered == [{"name": "old", "url": "https://example.invalid/t"}]


def test_a_team_memory_keeps_its_author_through_later_changes(store, mate):
    memory = mate.add("Payment callbacks retry three times.", store="team")
    mate.sync()
    store.sync()
    store.move(memory.id, to="shop")
    store.supersede(memory.id, "Payment callbacks retry three times a day.")
    assert store.show(memory.id).author == 'Mei "Lin" mei'
    listed = cli_json("list", "--all", "--all-projects")
    assert {m["status"]: m.get("author") for m in listed} == {
        "active": None,  # by someone who has given git no name
        "superseded": 'Mei "Lin" mei',
    }
    assert (
        'team:shop by Mei "Lin" mei' in cli("search", "payment", "--all", "--all-projects").stdout
    )
