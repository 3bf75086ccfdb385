"""Which saved conversations `capture --past` takes for this repository's."""

import hashlib
import os
import sqlite3
from contextlib import closing

import pytest
from support import git, make_repo, write
from support.conversations import OpenCodeDatabase, append, claims, talk

from memtool.capture import past

SAID = "We decided to use Redis for sessions."
URL = "https://example.invalid/o/Shop.git"
LONG_AGO = 1_600_000_000


@pytest.fixture
def here(store, home):
    folder = make_repo(home / "shop")
    git(folder, "config", "remote.origin.url", URL)
    return store.using(cwd=folder)


def codex_log(home, name, folder, **recorded):
    header = {"type": "session_meta", "payload": {"id": name, "cwd": str(folder), "git": recorded}}
    said = {"type": "event_msg", "payload": {"type": "user_message", "message": SAID}}
    said["timestamp"] = "2020-09-13T12:00:00Z"
    return append(home / f".codex/sessions/{name}.jsonl", [header, said])


def found(here):
    return {path.stem for path in past.conversations(here)}


def test_a_recorded_repository_outranks_the_age(here, home):
    head = git(here.cwd, "rev-parse", "HEAD").strip()
    old_logs = [
        codex_log(home, "same-remote", here.cwd, repository_url="git@example.invalid:o/shop"),
        codex_log(home, "same-commit", here.cwd, commit_hash=head),
        codex_log(home, "no-record", here.cwd),
    ]
    for log in old_logs:
        os.utime(log, (LONG_AGO, LONG_AGO))
    codex_log(home, "other", here.cwd, repository_url="git@example.invalid:o/blog")
    assert found(here) == {"same-remote", "same-commit"}
    assert claims(here.capture_past()) == [SAID]


def test_opencodes_project_id_is_proof_either_way(here, home):
    database = OpenCodeDatabase(home)
    for session in ("ours", "theirs"):
        database.start(session, here.cwd)
    ours = hashlib.sha1(b"git-remote:example.invalid/o/Shop").hexdigest()
    with closing(sqlite3.connect(database.file)) as connection, connection:
        connection.execute("ALTER TABLE session ADD project_id DEFAULT 'abc123'")
        change = "UPDATE session SET project_id = ?, time_updated = 1 WHERE id = 'ours'"
        connection.execute(change, [ours])
    assert [path.name for path in past.conversations(here)] == ["opencode.db#ours"]


def test_a_damaged_database_is_reported(here, home, notices):
    write(home, ".local/share/opencode/opencode.db", "not a database " * 100)
    codex_log(home, "fine", here.cwd)
    assert found(here) == {"fine"}
    assert "skipped OpenCode's conversations" in " ".join(notices)


def test_a_removed_worktrees_conversations_are_found(here, home):
    git(here.cwd, "branch", "carts")
    commit = git(here.cwd, "log", "-1", "--format=[gone %h] %s").strip()
    logs = home / ".claude/projects/p"
    talk(logs / "named.jsonl", SAID, cwd=str(home / "shop-carts"), gitBranch="carts")
    talk(logs / "committed.jsonl", "Commit it.", commit, cwd=str(home / "elsewhere"))
    talk(logs / "namesake.jsonl", SAID, cwd=str(home / "shop-admin"), gitBranch="main")
    talk(logs / "unrelated.jsonl", SAID, cwd=str(home / "blog"), gitBranch="carts")
    codex_log(home, "recorded", home / "worktrees/1", repository_url=URL)
    assert found(here) == {"named", "committed", "recorded"}
    [candidate] = here.capture_past()
    assert candidate.memory.project == "shop"
