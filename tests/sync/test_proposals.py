import json
import os
import shutil
import sys

import pytest
from support import cli, git, write
from support.clones import assert_sound, bare, holders, live

from memtool import Store
from memtool.sync import pull_request

PROTECT_MAIN = """#!/bin/sh
if grep -q ' refs/heads/main$' && [ -z "$REVIEWED" ]; then echo protected branch >&2; exit 1; fi
"""
FIRST = "Prices are stored in cents."


class Host:
    """The team's remote, and a reviewer who alone may push to its main branch."""

    def __init__(self, home):
        self.url = bare(home / "team.git")
        self.folder = home / "reviewer"

    def protect(self):
        write(self.url, "hooks/pre-receive", PROTECT_MAIN).chmod(0o755)
        git(self.folder.parent, "clone", "-q", self.url, self.folder)

    def branches(self):
        return git(self.url, "branch", "--list", "memtool/*", "--format=%(refname:short)").split()

    def git(self, *args):
        git(self.folder, "fetch", "-q", "--prune")
        return git(self.folder, *args, env={"REVIEWED": "1"})

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Reviewed")
        self.git("push", "-q")

    def merge(self, how):
        (branch,) = self.branches()
        if how == "squash":
            self.git("merge", "--squash", f"origin/{branch}")
            self.git("commit", "-qm", "Squashed")
        elif how == "rebase":
            self.git("commit", "--allow-empty", "-qm", "Something else")
            self.git("cherry-pick", f"HEAD..origin/{branch}")
        else:
            self.git("merge", "--no-ff", "-m", "Merged", f"origin/{branch}")
        self.git("push", "-q")

    def delete_branch(self):
        git(self.url, "branch", "-D", *self.branches())


@pytest.fixture
def host(store, home):
    host = Host(home)
    store.store_add("team", host.url)
    store.add(FIRST, store="team")
    store.sync()
    host.protect()
    return host


def stand_in(home, monkeypatch, name):
    """Put a program on PATH that logs its arguments, and answers with the file `answer`."""
    script = f"#!{sys.executable}\nimport json, sys\n"
    script += f"print(json.dumps(sys.argv[1:]), file=open({str(home / 'calls')!r}, 'a'))\n"
    script += f"print(open({str(home / 'answer')!r}).read())\n"
    if os.name == "nt":
        pytest.skip("Windows cannot run a shell script as a program")
    write(home, f"bin/{name}", script).chmod(0o755)
    write(home, "answer", "https://example.com/pull/7")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)


def calls(home):
    return [json.loads(line) for line in (home / "calls").read_text().splitlines()]


def assert_ended(store, host):
    team = store.root / "stores/team"
    assert store.status()["sync"]["stores"][0]["proposal"] is None
    assert git(team, "rev-parse", "HEAD") == git(host.url, "rev-parse", "main")
    assert_sound(store)


@pytest.mark.parametrize(
    "how", ["squash", *(pytest.param(how, marks=pytest.mark.slow) for how in ("merge", "rebase"))]
)
def test_a_refused_push_becomes_a_proposal_that_a_merge_ends(store, host, notices, how):
    for text in ("Sessions live in Redis.", "Deploys are on Tuesdays."):
        store.add(text, store="team")
        (synced,) = store.sync()["stores"]
    assert synced["sent"] == 1 and synced["proposal"]["commits"] == 2
    assert host.branches() == [synced["proposal"]["branch"]]

    host.merge(how)
    (host.folder / "memories/global/active/sessions-live-in-redis.md").write_text(
        git(host.url, "show", "main:memories/global/active/sessions-live-in-redis.md").replace(
            "Redis.", "Valkey."
        )
    )
    host.commit()
    store.sync()
    assert "was merged" in notices[-1]
    assert live(store) == ["Deploys are on Tuesdays.", FIRST, "Sessions live in Valkey."]
    assert_ended(store, host)
    assert "Team memory" in (host.folder / "README.md").read_text()


@pytest.mark.slow
def test_a_rejection_loses_nothing_and_proposes_only_later_work(store, host, notices):
    (first,) = store.list()
    store.add("ZEBRA is the new queue.", store="team")
    store.update(first.id, text="Prices are stored in ZEBRA units.")
    store.sync()
    host.delete_branch()
    store.add("Later work.", store="team")
    store.sync()

    assert any("rejected" in notice for notice in notices)
    assert {(memory.store, memory.text) for memory in store.list()} == {
        ("personal", "ZEBRA is the new queue."),
        ("team", FIRST),
        ("team", "Later work."),
    }
    assert "ZEBRA units" in git(store.root, "grep", "-h", "units", "--", "memories/global/archived")
    (branch,) = host.branches()
    assert "ZEBRA" not in git(host.url, "log", "-p", branch)

    store.undo()
    store.sync()
    assert host.branches() == []
    assert_ended(store, host)


@pytest.mark.slow
def test_forgetting_a_rejected_memory_erases_it_from_the_team_store_too(store, host):
    slip = store.add("The ZEBRA contract ends in May.", store="team")
    store.sync()
    host.delete_branch()
    store.sync()
    store.forget(slip.id)
    assert not holders(store.root, "ZEBRA")


@pytest.mark.slow
def test_it_receives_meanwhile_and_keeps_what_a_reviewer_removes(store, host):
    store.add("Kept.", store="team")
    store.add("Removed.", store="team")
    store.sync()
    (branch,) = host.branches()
    write(
        host.folder,
        "memories/global/active/new.md",
        "---\nstatus: active\ncreated: 2026-01-01\n---\nNew.",
    )
    host.commit()
    host.git("checkout", "-q", branch)
    host.git("rm", "-q", "memories/global/active/removed.md")
    host.commit()
    tip = git(host.url, "rev-parse", branch)

    assert "wait for review" in cli("sync").stdout and branch in cli("status").stdout
    assert git(host.url, "rev-parse", branch) == tip
    stores = {memory.text: memory.store for memory in store.list()}
    assert stores == {FIRST: "team", "Kept.": "team", "New.": "team", "Removed.": "personal"}


@pytest.mark.slow
def test_forgetting_takes_the_text_out_of_the_proposal(store, host):
    store.add("Kept.", store="team")
    slip = store.add("The ZEBRA contract ends in May.", store="team")
    store.sync()
    store.forget(slip.id)
    store.sync()
    git(host.url, "gc", "-q", "--prune=now")
    assert not holders(host.url, "ZEBRA") and not holders(store.root, "ZEBRA")
    host.merge("squash")
    store.sync()
    assert live(store) == ["Kept.", FIRST]
    assert_ended(store, host)


@pytest.mark.slow
def test_gh_opens_the_pull_request_and_says_when_it_is_closed(store, host, home, monkeypatch):
    stand_in(home, monkeypatch, "gh")
    store.add("Ask @everyone `first`.", store="team")
    assert "https://example.com/pull/7" in cli("sync", "--propose").stdout
    (create,) = calls(home)
    assert create[:2] == ["pr", "create"] and create[-1].startswith("Add a memory: Ask")
    assert "`Ask @everyone 'first'" in create[create.index("--body") + 1]

    write(home, "answer", '{"state": "CLOSED"}')
    assert "rejected" in cli("sync").stderr
    assert_ended(store, host)


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@example.com:t/m.git", "https://example.com/t/m/compare/main...b?expand=1"),
        ("https://x:y@gitlab.example.com/t/m.git", "https://gitlab.example.com/t/m/-/merge_req"),
    ],
)
def test_without_a_program_the_link_is_given(store, monkeypatch, url, link):
    git(store.root, "remote", "add", "origin", url)
    monkeypatch.setattr("memtool.platforms.find_program", {"git": shutil.which("git")}.get)
    opened = pull_request.create(store.repo, "b", "main", pull_request.Words("Title", "Text"))
    assert opened.link.startswith(link) and opened.program is None


def test_glab_opens_a_merge_request(store, home, monkeypatch):
    git(store.root, "remote", "add", "origin", "git@gitlab.example.com:t/m.git")
    stand_in(home, monkeypatch, "glab")
    opened = pull_request.create(store.repo, "b", "main", pull_request.Words("Title", "Text"))
    assert opened == ("https://example.com/pull/7", "glab")
    assert calls(home)[0][:2] == ["mr", "create"]


@pytest.mark.slow
def test_a_side_branch_receives_from_main(store, home):
    url = bare(home / "team.git")
    store.store_add("team", url)
    store.sync()
    git(store.root / "stores/team", "checkout", "-qb", "idea")
    store.add("Mine.", store="team")
    mate = Store.init(home / "mate", model=False)
    mate.store_add("team", url)
    mate.add("Theirs.", store="team")
    mate.sync()
    store.sync()
    assert live(store) == ["Mine.", "Theirs."]
    assert "Mine" not in git(url, "log", "main")
