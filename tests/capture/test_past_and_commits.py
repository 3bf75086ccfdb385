"""Learning from what a repository already has, and from the assistant's own notes."""

import os
from pathlib import Path

import pytest
from support import cli, cli_json, git, make_repo, write
from support.conversations import append, claims, talk
from support.stand_in import Model, answer, conclusion

from memtool.clients.known import claude

REDIS, POSTGRES = "We decided to keep sessions in Redis.", "We decided to use Postgres for orders."
NOTE = "---\nname: tz\ndescription: Tests need UTC\ntype: project\n---\n\n{}\n"


def held(folder, name, *messages, day=1):
    """A conversation in March 2025, in a repository that was there by then."""
    git_dir = Path(git(folder, "rev-parse", "--absolute-git-dir"))
    for made in (git_dir / "description", git_dir / "commondir"):
        if made.exists():
            os.utime(made, (0, 1_700_000_000))
    file = claude.CLIENT.project_folder(folder) / f"{name}.jsonl"
    talk(file, *messages, cwd=str(folder), timestamp=f"2025-03-{day:02}T12:00:00Z")
    os.utime(file, (0, 1_740_800_000 + day * 86400))
    return file


def commit(folder, message):
    write(folder, "src/pool.py", message)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def history(shop):
    tried = commit(shop.cwd, "Cache prices, because the page is slow")
    commit(shop.cwd, "Fix a typo")
    reason = "Stale prices were charged."
    commit(shop.cwd, f'Revert "Cache prices"\n\nThis reverts commit {tried}.\n\n{reason}')
    commit(
        shop.cwd, "Cap the pool at 8\n\nOtherwise pgbouncer drops us.\n\nSigned-off-by: A <a@b.c>"
    )


def test_past_conversations_are_those_of_this_repository_alone(shop, home):
    held(shop.cwd, "a", REDIS)
    git(shop.cwd, "worktree", "add", "-q", home / "tree")
    held(home / "tree", "b", POSTGRES, day=2)
    namesake = make_repo(home.parent / "home-shop")
    assert claude.CLIENT.project_folder(namesake) == claude.CLIENT.project_folder(shop.cwd)
    held(namesake, "c", "We decided to use Oracle for payroll.")
    said = {"type": "user_message", "message": "We chose Vite for builds."}
    meta = {"type": "session_meta", "payload": {"cwd": str(shop.cwd / "web")}}
    append(home / ".codex/sessions/2025/r.jsonl", [meta, {"type": "event_msg", "payload": said}])
    write(shop.cwd, ".specstory/history/a.md", "_**User**_\n\nAlways squash merges.\n")
    found = {candidate["text"] for candidate in cli_json("capture", "--past")}
    assert found == {REDIS, POSTGRES, said["message"], "Always squash merges."}
    assert shop.capture_past() == shop.survey() == []


@pytest.mark.slow
def test_a_model_reads_what_the_rules_read_and_goes_on_where_it_stopped(shop, home, notices):
    for day in range(1, 6):
        held(shop.cwd, f"s{day}", f"rename module {day}", day=day)
    shop.capture_past()
    model = Model(shop, home)
    [source] = shop.survey()
    shop.config("capture.daily_tokens", 100)
    assert "0 of 5 done" in cli("capture", "--past").stderr
    assert model.prompts == []
    shop.config("capture.daily_tokens", 100_000)
    shop.capture_past()
    sent = [turns[0]["user"] for turns in model.material["conversations"]]
    assert sent == [f"rename module {day}" for day in range(1, 6)]
    assert source.tokens == pytest.approx(shop.capture_status()["tokens_today"], rel=0.1)


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_of_two_conclusions_that_changed_the_later_is_kept(shop, home, order):
    said = ["sessions live in Redis", "sessions moved to Postgres"]
    files = [held(shop.cwd, f"s{n}", text, day=n + 1) for n, text in enumerate(said)]
    rivals = "[known['id'] for known in json.loads(prompt.rpartition('\\n')[2])['known']]"
    model = Model(shop, home)
    both = answer(*(conclusion(f"The {text}.", text) for text in said))
    model.says(both, f"for found in reply['conclusions']: found['replaces'] = {rivals}")
    for file in files[::order]:
        shop.capture(file)
    assert claims(shop.review()) == ["The sessions moved to Postgres."]


def test_without_a_model_no_commit_is_read(shop, history):
    assert "only by a model" in cli("capture", "--commits").stderr
    assert shop.review() == []


def test_commits_are_chosen_by_having_an_explanation_in_any_language(shop, home):
    commit(shop.cwd, "Fijar el analizador\n\nLa versión 4 borra los comentarios.")
    commit(shop.cwd, "Fix a typo\n\nSigned-off-by: A <a@b.c>")
    model = Model(shop, home)
    shop.capture_commits()
    [sent] = model.material["commits"]
    assert "borra los comentarios" in sent["message"]


def test_a_model_writes_what_the_commits_teach(shop, home, history):
    model = Model(shop, home)
    lesson = conclusion("Do not cache prices.", "Stale prices were charged", paths=["src/pool.py"])
    model.says(answer(lesson, conclusion("Invented.", "nobody wrote this")))
    assert "commits: 2 to read, about" in cli("capture", "--commits", "--dry-run").stdout
    [found] = shop.capture_commits()
    assert found.memory.source == f"commit:{git(shop.cwd, 'rev-parse', 'HEAD~')[:12]}"
    assert [*found.memory.paths] == model.material["commits"][0]["files"] == ["src/pool.py"]
    assert shop.capture_commits() == []
    assert len(model.prompts) == 1


def test_commits_need_a_repository(store):
    assert "not in a git repository" in cli("capture", "--commits", status=1).stderr


def test_the_assistants_new_notes_become_candidates(shop, home):
    folder, file = claude.CLIENT.notes_folder(shop.cwd), talk(home / "s.jsonl", "hello")
    write(folder, "old.md", "Staging listens on port 6543.")
    shop.import_path(folder)
    write(folder, "MEMORY.md", "- [Time zone](tz.md) — for tests\n")
    write(folder, "tz.md", NOTE.format("Run the tests with TZ=UTC."))
    [found] = shop.capture(file)
    assert (found.memory.source, found.memory.project) == ("claude-memory:tz.md", "shop")
    first = shop.accept(found.memory.id)
    assert shop.capture(file) == []
    assert shop.import_path(folder).added == []
    for zone in ("Asia/Tokyo", "Europe/Paris"):
        write(folder, "tz.md", NOTE.format(f"Run the tests with TZ={zone}."))
        shop.capture(file)
    [changed] = shop.review()
    assert ("Paris" in changed.memory.text, [*changed.memory.supersedes]) == (True, [first.id])


@pytest.fixture
def sources(shop, history):
    held(shop.cwd, "a", REDIS)
    write(claude.CLIENT.notes_folder(shop.cwd), "tz.md", NOTE.format("Run the tests with TZ=UTC."))
    record = "# 1. Use Kafka\n\n## Status\n\nAccepted\n\n## Decision\n\nEvents go through Kafka.\n"
    write(shop.cwd, "docs/adr/0001-use-kafka.md", record)
    write(shop.cwd, "docs/deploys.md", "# Deploys\n\nDeploys happen on Tuesdays.\n")


def test_setup_with_yes_names_the_sources_and_their_cost_and_spends_nothing(shop, sources):
    shown = cli("setup", "gemini", "--yes").stdout
    for words in ("memtool setup --learn", "12,000 tokens", "1 past conversation: free, or about"):
        assert words in shown
    assert [s.kind for s in shop.survey()] == [
        "notes",
        "records",
        "docs",
        "conversations",
        "commits",
    ]
    assert (shop.settings["capture.model"], shop.list(), shop.review()) == ("none", [], [])
