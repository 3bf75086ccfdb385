"""Candidates that would go to a team's store."""

import pytest
from support import cli, git, texts
from support.conversations import claims

from memtool import Store
from memtool.inbox import candidates


@pytest.fixture
def team(store):
    return Store.init(store.root / "stores/team", model=False)


def test_accepting_all_leaves_what_the_team_would_get_unseen(store, team):
    store.propose("Use tabs")
    shared = store.propose("Deploy on Tuesdays", store="team")
    assert "shares this with the team store team" in cli("review").stdout
    assert f"{shared.short_id} still waits" in cli("review", "--accept-all").stderr
    assert (texts(store.list()), claims(store.review())) == (["Use tabs"], [shared.text])


@pytest.mark.parametrize("how", [None, "repeat", "supersede", "append"])
def test_private_history_stays_behind(store, team, how):
    old = store.add("Deploy on Tuesdays", store="team")
    private = {
        "session": "private-session",
        "source": "private-notes.md:3",
        "quotes": ["a private remark"],
        "aliases": ["private-alias"],
    }
    text = old.text if how == "repeat" else "Tag each release"
    candidate = candidates.put(store.repo, text, {**private, "tags": ["release"]})
    options = {how: old.id} if how in ("supersede", "append") else {"store": "team"}
    memory = Store.open(session="private-review").accept(candidate.id, **options)
    assert (memory.store, memory.tags) == ("team", ["release"])
    assert "private" not in git(team.root, "log", "-p", "--format=%B", "--", "memories")


def test_the_team_is_told_why_its_memory_was_replaced(store, team):
    old = store.add("Retry three times", store="team")
    candidate = store.propose("Retry five times", supersedes=old.id, reason="the bank asked")
    new = store.accept(candidate.id)
    assert (new.store, new.supersedes, new.reason) == ("team", [old.id], "the bank asked")


def test_accepting_into_a_team_does_not_lift_a_limit(store, team):
    ann = Store.open(user="ann", session="one")
    candidate = ann.propose("Skip the linter for now", session_only=True)
    memory = ann.accept(candidate.id, store="team")
    assert (memory.user, memory.session_only, memory.session) == ("ann", True, "one")
