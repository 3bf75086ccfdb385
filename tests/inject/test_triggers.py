"""Memories arrive when the work calls for them: at a command, an error, a plan or a task."""

import json
import re
from pathlib import Path

import pytest
from support import cli_json, commit_files, make_repo, write
from support.hooks import bash, prompt, read, send

from memtool import Store
from memtool.store import triggers

DRAFTS = "Open pull requests as drafts, against develop"
PORT = "EADDRINUSE on port 4100 means that the fake payment gateway is still running; kill it"
MIGRATIONS = "Database migrations are generated with atlas, never written by hand"


@pytest.fixture
def store(store, home, monkeypatch):
    folder = make_repo(home / "shop")
    commit_files(folder, {"src/pay/retry.py": "", "src/web/page.py": "", "pkg/lib/core.py": ""})
    monkeypatch.chdir(folder)
    store = Store.open(cwd=folder)
    store.add("Staging databases are wiped on Sundays")
    return store


def transcript(*records):
    """Append Claude Code's records, each `(uuid, parent, role, text)`."""
    file = Path.home() / "talk.jsonl"
    with file.open("a") as stream:
        for uuid, parent, role, text in records:
            message = {"role": role, "content": [{"type": "text", "text": text}]}
            record = {"type": role, "uuid": uuid, "parentUuid": parent, "message": message}
            print(json.dumps(record), file=stream)
    return str(file)


def test_a_command_brings_its_memory_once(store):
    store.add(DRAFTS, commands="gh pr create")
    assert bash("gh pr list").stdout == ""
    assert DRAFTS in bash("cd src && gh pr create --fill").full
    assert bash("gh pr create", "PostToolUse").stdout == ""
    assert DRAFTS in bash("gh pr create", "PostToolUseFailure", session="two", error="").full


def test_an_error_brings_its_memory(store):
    store.add(PORT)
    failure = {"name": "PostToolUseFailure"}
    assert bash("ls x", error="ls: cannot access 'x': No such file", **failure).stdout == ""
    error = "Exit code 1\nError: listen EADDRINUSE: address already in use :::4100"
    assert PORT in bash("npm test", error=error, **failure).full


def test_the_assistants_plan_is_read_at_its_next_call_and_at_a_short_answer(store):
    store.add(MIGRATIONS)
    path = transcript(("a", None, "assistant", "Next I will write the database migration by hand."))
    assert MIGRATIONS in read("README.md", transcript_path=path).full
    assert MIGRATIONS in prompt("ok, go ahead", session="two", transcript_path=path).full
    assert prompt("ok, go ahead", session="three").stdout == ""


def test_a_subagent_gets_the_memories_of_its_task_in_its_prompt(store):
    store.add(MIGRATIONS)
    task = {"description": "Add it", "prompt": "Write the database migration for the new column"}
    assert MIGRATIONS in prompt("how do we make database migrations?").full
    output = send("PreToolUse", tool_name="Agent", tool_input=task).output
    assert set(output) == {"hookEventName", "updatedInput"}
    assert output["updatedInput"]["description"] == "Add it"
    assert output["updatedInput"]["prompt"].startswith(task["prompt"])
    assert MIGRATIONS in output["updatedInput"]["prompt"]
    unrelated = task | {"prompt": "Fix the typo in the README"}
    assert send("PreToolUse", session="two", tool_name="Agent", tool_input=unrelated).stdout == ""


def test_code_that_is_written_brings_its_memory(store):
    memory = store.add("Never call datetime.utcnow(); use clock.now_utc(), which tests can freeze")

    def edit(code):
        change = {"file_path": "src/web/page.py", "new_string": code}
        return send("PostToolUse", tool_name="Edit", tool_input=change)

    assert edit("total = price * quantity").stdout == ""
    assert memory.text in edit("started = datetime.utcnow()").full


def test_a_broad_glob_brings_no_crowd_and_hides_no_narrow_one(store):
    for n in range(12):
        write(
            store.root,
            f"memories/projects/shop/active/rule-{n}.md",
            f"---\nstatus: active\ncreated: 2026-03-02\npaths: [src/**]\n---\nGeneral rule {n}\n",
        )
    store.commit()
    memory = store.add("Retries live in the queue", paths="src/pay/retry.py")
    assert read("src/web/page.py").full == ""
    given = read("src/pay/retry.py").full
    assert memory.text in given
    assert given.count("<mem ") == 1


def test_a_rewind_gives_its_memories_again(store):
    store.add(MIGRATIONS)
    store.add(DRAFTS, commands="gh pr create")
    asked, path = "how do we make database migrations?", transcript(("u1", None, "user", "hello"))
    assert DRAFTS in bash("gh pr create", transcript_path=path).full
    transcript(("a1", "u1", "assistant", "Hi"))
    assert MIGRATIONS in prompt(asked, transcript_path=path).full
    transcript(("u2", "a1", "user", asked), ("a2", "u2", "assistant", "Done"))
    assert prompt(asked, transcript_path=path).full == ""
    transcript(("u3", "a1", "user", asked), ("a3", "u3", "assistant", "Done"))
    assert MIGRATIONS in prompt(asked, transcript_path=path).full
    assert bash("gh pr create", transcript_path=path).full == ""


def test_what_the_client_loads_by_itself_is_not_given_twice(store):
    write(Path.cwd(), "CLAUDE.md", f"- {MIGRATIONS}\n")
    store.import_path("CLAUDE.md")
    for client, given in (("claude", False), ("codex", True)):
        opening = send("SessionStart", "--client", client, session=f"start of {client}")
        answer = prompt("how do we make database migrations?", "--client", client, session=client)
        assert ("atlas" in opening.context, "atlas" in answer.context) == (given, given)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("lib/**", "pkg/lib/**"),
        (".", "/pkg"),
        ("./*.py", "pkg/*.py"),
        ("../src/web", "src/web"),
        ("src/**", "src/**"),
        ("*.py", "*.py"),
    ],
)
def test_paths_typed_in_a_subfolder_start_at_the_root(store, typed, stored):
    added = cli_json("add", "The core is generated", "--paths", typed, cwd=Path("pkg"))
    assert added["paths"] == [stored]
    inside = Store.open(cwd="pkg")
    assert list(inside.update(inside.add("Another").id, paths=typed)[0].paths) == [stored]


def test_a_file_brings_its_memories_once(store):
    store.add("About payments", paths="src/pay/**")
    store.add("Pinned", pinned=True)
    store.add("Foreign", paths="src/**", project="other")
    store.add("Private", paths="src/**", session="else", session_only=True)
    Store.open(user="ann").add("Ann's", paths="src/**")
    assert read("src/other.py").stdout == read("../src/pay/a.py").stdout == ""
    assert re.findall(">(.*)</mem>", read(store.cwd / "src/pay/a.py").context) == ["About payments"]
    assert read("src/pay/b.py").stdout == ""
    assert "About payments" in read("src/pay/b.py", agent_id="a1").context
    assert "Ann's" in read("src/other.py", env={"MEMTOOL_USER": "ann"}).context
    store.add("Added since", paths="other.py")
    assert "Added since" in read("src/other.py").context


@pytest.mark.parametrize(
    "command",
    [
        "sed -n 1,9p 'my notes.py' | head",
        "*** Begin Patch\n*** Update File: my notes.py\n@@\n-a\n+b\n*** End Patch",
    ],
)
def test_files_are_found_in_commands_and_patches(store, command):
    store.add("About the notes", paths="src/*.py")
    folder = write(store.cwd, "src/my notes.py", "a").parent
    assert "notes" in send("PostToolUse", tool_input={"command": command}, cwd=str(folder)).context


def test_the_log_can_explain_every_trigger():
    assert sorted([*triggers.TEXTS, *triggers.REASONS]) == sorted(triggers.Trigger)
