import pytest
from support import cli, cli_json, commit_files, editor, git, memory_file, state_of, texts, write
from support.conversations import claims, talk

from memtool import MemtoolError, Store
from memtool.inbox import summaries

DRAFT = "memories/global/active/draft.md"


def commits(store):
    return int(git(store.root, "rev-list", "--count", "HEAD"))


def test_accepting_is_one_commit_without_the_quoted_lines(store, home):
    said = "ok we decided to use Redis for sessions, can you tell Nightjar"
    [candidate] = store.capture(talk(home / "s.jsonl", said, sessionId="s1"))
    before = commits(store)
    [accepted] = cli_json("review", "--accept", candidate.memory.short_id)
    assert (accepted["id"], accepted["status"]) == (candidate.memory.id, "active")
    assert commits(store) == before + 1
    last = git(store.root, "log", "-1", "-p")
    assert "Memtool-Source: s.jsonl:1" in last
    assert "Memtool-Session: s1" in last
    assert "Nightjar" not in last
    assert cli_json("review") == []


@pytest.mark.parametrize("how", [None, "supersede", "append"])
def test_accepting_again_after_a_kill_changes_nothing(store, how):
    old, candidate = store.add("Use Postgres"), store.propose("Use SQLite")
    left = (store.root / candidate.path).read_bytes()
    options = {how: old.id} if how else {}
    first = store.accept(candidate.id, **options)
    after = state_of(store.root)
    write(store.root, candidate.path, left)
    assert store.accept(candidate.id, **options).id == first.id
    assert state_of(store.root) == after


def test_a_refused_commit_keeps_the_candidate(store):
    candidate = store.propose("Use SQLite")
    write(store.root, ".git/hooks/pre-commit.user", "#!/bin/sh\nexit 1\n").chmod(0o755)
    before = state_of(store.root)
    cli("review", "--accept", candidate.name, status=1)
    assert state_of(store.root) == before


@pytest.mark.slow
@pytest.mark.parametrize("search", ["keywords", "model"])
def test_a_candidate_is_shown_beside_what_it_may_replace(store, home, request, search):
    if search == "model":
        request.getfixturevalue("model")
    store.add("Commit messages are in English")
    old = store.add("Payment callbacks retry three times", tags="db", importance="high")
    store.capture(talk(home / "s.jsonl", "We decided that payment callbacks retry five times"))
    [candidate] = cli_json("review")
    assert [memory["id"] for memory in candidate["similar"]] == [old.id]
    assert "may replace" in cli("review").stdout
    how = ("--supersede", old.short_id, "--reason", "one user")
    [new] = cli_json("review", "--accept", candidate["id"], *how)
    assert (new["supersedes"], new["importance"], new["tags"][0]) == ([old.id], "high", "db")
    assert texts(store.inject("how often do payment callbacks retry").memories) == [new["text"]]
    assert store.show(old.id).reason == "one user"


def test_a_change_on_another_subject_is_not_shown_as_a_replacement(store, home):
    store.add("Commit messages are in English and name the ticket")
    store.capture(
        talk(home / "s.jsonl", "We decided to send ticket alerts by mail instead of Slack")
    )
    assert [candidate.similar for candidate in store.review()] == [[]]


def test_a_proposed_replacement_takes_effect_only_when_accepted(store):
    old = store.add("Retry three times", project="shop", tags="retry")
    candidate = store.propose("Retry five times", supersedes=old.short_id, reason="the bank asked")
    assert store.show(old.id).active
    new = store.accept(candidate.id)
    assert (new.project, new.tags) == ("shop", ["retry"])
    assert store.show(old.id).superseded_by == [new.id]


def test_proposing_a_repeat(store):
    live, waiting = store.add("Use tabs"), store.propose("Use Vite")
    assert store.propose("Use tabs").id == live.id
    assert store.propose("Use  Vite").id == waiting.id
    store.reject(waiting.id)
    with pytest.raises(MemtoolError, match="proposed before"):
        store.propose("Use Vite")


def test_appending(store):
    old = store.add("Retry three times.")
    cli("review", "--accept", store.propose("Wait a minute.").id, "--append", old.name)
    assert texts(store.list()) == ["Retry three times.\n\nWait a minute."]
    ann = Store.open(user="ann")
    with pytest.raises(MemtoolError, match="more people"):
        ann.accept(ann.propose("Mine alone").id, append=old.id)


@pytest.mark.parametrize(("flag", "status"), [("--accept", "active"), ("--reject", "archived")])
def test_a_committed_candidate(store, flag, status):
    commit_files(store.root, {DRAFT: memory_file("Use tabs", status="candidate")})
    assert claims(store.review()) == ["Use tabs"]
    cli("review", flag, "draft")
    assert store.show("draft").status == status
    assert store.review() == []


def test_a_file_typed_into_the_inbox(store, notices):
    commit_files(store.root, {DRAFT: memory_file("An older draft")})
    typed = memory_file("Use tabs", Status="Candidate", tags="a，b", aliases="[indent]")
    write(store.root, "inbox/draft.md", "\ufeff" + typed.replace("status: active\n", ""))
    write(store.root, "inbox/broken.md", "no header")
    memory = store.accept("draft")
    assert memory.tags == ["a", "b"]
    assert "aliases: [indent]" in (store.root / memory.path).read_text()
    assert sorted(texts(store.list())) == ["An older draft", "Use tabs"]
    assert "inbox/broken.md:1" in notices[0]


def test_candidates_are_their_users_own(store):
    candidate = Store.open(user="ann").propose("Ann likes tabs")
    assert cli_json("review", "--user", "bob") == []
    for flag in ("--accept", "--reject", "--edit"):
        assert "no candidate" in cli("review", flag, candidate.id, "--user", "bob", status=1).stderr
    assert [summaries.count_waiting(store.repo, user) for user in ("bob", "ann")] == [0, 1]
    assert cli_json("review", "--accept-all", "--user", "ann")[0]["user"] == "ann"


def test_an_invalid_edit_changes_nothing(store, home):
    candidate = store.propose("Use tabs")
    before = state_of(store.root)
    env = editor(home, "status: candidate", "status: maybe") | {"TMPDIR": str(home)}
    assert "`status` cannot be" in cli("review", "--edit", candidate.id, env=env, status=1).stderr
    assert state_of(store.root) == before


@pytest.mark.slow
def test_the_list_says_how_to_retire_a_rival(store):
    store.add("Commit messages are in English")
    store.propose("Payment callbacks retry five times")
    assert "--supersede" not in cli("review").stderr
    store.add("Payment callbacks retry three times")
    assert "--supersede OLD" in cli("review").stderr
