import pytest
from support import (
    cli,
    cli_json,
    commit_files,
    git,
    memory_file,
    python_line,
    state_of,
    texts,
    write,
)

from memtool import MemtoolError, Store
from memtool.cli import editor

PLAN = "memories/global/active/plan.md"
ARCHIVED = "memories/global/archived/plan.md"


@pytest.fixture
def retype(home, monkeypatch):
    """Set an editor that makes one replacement each time that it is opened."""

    def set_editor(*replacements):
        write(home, "replacements", repr(list(replacements)))
        script = write(
            home,
            "editor.py",
            "import ast, pathlib, sys\n"
            "file, todo = pathlib.Path(sys.argv[1]), pathlib.Path.home() / 'replacements'\n"
            "(old, new), *rest = ast.literal_eval(todo.read_text())\n"
            "todo.write_text(repr(rest))\n"
            "file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))\n",
        )
        monkeypatch.setenv("EDITOR", python_line(script))

    return set_editor


@pytest.fixture
def plan(store):
    commit_files(store.root, {PLAN: memory_file("Retry three times", tags="[pay]")})
    return store.show("plan")


def is_clean(root):
    return git(root, "status", "--porcelain") == ""


def test_edit_dates_and_commits(store, plan, retype):
    retype(("three", "five"))
    edited = cli_json("edit", "plan", "--reason", "the bank asked")
    assert (edited["id"], edited["text"]) == (plan.id, "Retry five times")
    assert edited["updated"] > plan.updated
    assert store.history("plan")[-1].reason == "the bank asked"
    assert is_clean(store.root)


@pytest.mark.slow
def test_an_edit_that_changes_nothing_commits_nothing(store, plan, retype):
    retype(("absent", ""))
    before = state_of(store.root)
    assert "nothing was changed" in cli("edit", "plan").stderr
    assert state_of(store.root) == before


def test_an_invalid_edit_is_kept_and_offered_again(store, plan, retype):
    retype(("---\nRetry three", "importance: hgh\n---\nRetry nine"), ("hgh", "high"))
    before = state_of(store.root)
    refusal = cli("edit", "plan", status=1).stderr
    assert f"{PLAN}:5:" in refusal and "your text is kept" in refusal
    assert state_of(store.root) == before
    edited = cli_json("edit", "plan")
    assert (edited["text"], edited["importance"]) == ("Retry nine times", "high")
    assert not list(store.root.glob(".git/memtool/drafts/*"))


def test_a_terminal_is_asked_until_the_text_is_valid(retype, monkeypatch):
    def check(text):
        if "bad" in text:
            raise MemtoolError("it is bad")
        return text

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.confirm", lambda *args, **options: True)
    retype(("old", "bad new"), ("bad ", ""))
    assert editor.edit_text("old text", check) == "new text"


def test_an_edit_does_not_overwrite_a_change_made_meanwhile(store, plan, notices):
    def slow_editor(draft, check):
        draft.write_text(memory_file("Mine"))
        store.edit("plan", "Theirs")

    with pytest.raises(MemtoolError, match="changed while you were editing"):
        store.edit("plan", slow_editor)
    assert texts(store.list()) == ["Theirs"]
    (draft,) = store.root.glob(".git/memtool/drafts/*")
    assert "Mine" in draft.read_text() and str(draft) in notices[-1]


@pytest.mark.slow
def test_edit_repairs_a_committed_file_that_is_broken(store, retype):
    commit_files(store.root, {PLAN: memory_file("Plan", description='"a "b" c"')})
    retype(('"b"', "b"))
    assert cli_json("edit", "plan")["text"] == "Plan"


def test_edit_with_no_terminal_and_no_editor_does_not_hang(plan):
    assert "set EDITOR" in cli("edit", "plan", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize(
    "command",
    ["edit plan", "update plan --tags a", "archive plan", "restore plan --at HEAD", "commit"],
)
def test_a_broken_header_is_named_and_left_alone(store, plan, retype, command, committed):
    retype(("absent", ""))
    broken = memory_file("Plan", description='"a "b" c"')
    if committed:
        commit_files(store.root, {PLAN: broken})
    write(store.root, PLAN, broken + "More\n" * (command == "commit"))
    before = state_of(store.root)
    assert f"{PLAN}:4:" in cli(*command.split(), status=1).stderr
    assert state_of(store.root) == before


def test_commit_changes_only_updated_and_id(store):
    header = "\ufeff---\r\n# mine\r\nStatus: Active\r\naliases:\r\n  - p\r\ncreated: 2026/3/2\r\n"
    commit_files(store.root, {PLAN: f"{header}---\r\nOld\r\n"})
    before = store.show("plan")
    write(store.root, PLAN, f"{header}---\r\nNew\r\n")
    after = store.commit()[0].memory
    added = f"updated: {after.updated}\r\nid: {before.id}\r\n"
    assert (store.root / PLAN).read_bytes().decode() == f"{header}{added}---\r\nNew\r\n"
    assert store.commit() == []


def test_commit_keeps_a_new_file_and_a_typed_date_as_they_are(store, plan):
    new = write(store.root, "memories/global/active/新 note.md", memory_file("New"))
    write(store.root, PLAN, memory_file("Retry twice", updated="2026-04-01"))
    assert {edit["action"] for edit in cli_json("commit")} == {"add", "edit"}
    assert new.read_text() == memory_file("New")
    assert store.show(plan.id).updated == "2026-04-01"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["status", "folder", "status, by plain git"])
def test_commit_brings_folder_and_status_together(store, plan, how):
    if how == "folder":
        (store.root / PLAN).rename(store.root / ARCHIVED)
    else:
        write(store.root, PLAN, memory_file("Retry three times", status="archived"))
    if "git" in how:
        commit_files(store.root, {})
    store.commit()
    assert (store.show(plan.id).path, store.show(plan.id).status) == (ARCHIVED, "archived")
    assert is_clean(store.root) and not (store.root / PLAN).exists()
    (store.root / ARCHIVED).rename(store.root / PLAN)
    assert [edit.action for edit in store.commit()] == ["restore"]
    assert [memory.id for memory in store.list()] == [plan.id]


def test_commit_files_a_new_memory_by_its_status(store):
    write(store.root, PLAN, memory_file("Old news", status="archived"))
    assert [edit.path for edit in store.commit()] == [ARCHIVED]
    assert is_clean(store.root)


def test_commit_keeps_the_id_across_a_rename_and_frees_the_name(store, plan):
    git(store.root, "mv", PLAN, "memories/global/active/retries.md")
    write(store.root, "memories/global/active/retries.md", memory_file("Retry four times"))
    assert [edit.action for edit in store.commit()] == ["rename"]
    write(store.root, PLAN, memory_file("Another plan"))
    store.commit()
    assert store.show("retries").id == plan.id != store.show("plan").id
    assert is_clean(store.root)


def test_commit_refuses_a_copy_with_the_same_id(store):
    memory = store.add("Original")
    write(store.root, PLAN, (store.root / memory.path).read_bytes())
    before = state_of(store.root)
    assert f"same id as {memory.path}" in cli("commit", status=1).stderr
    assert state_of(store.root) == before


def test_commit_retires_what_a_new_file_says_it_supersedes(store, plan):
    new = memory_file("Retry five times", supersedes=plan.id, reason="the bank asked")
    write(store.root, "memories/global/active/new.md", new)
    store.commit()
    assert texts(store.list()) == ["Retry five times"]
    assert store.show(plan.id).superseded_by == [store.show("new").id]


def test_one_invalid_file_stops_the_commit_of_every_store(store, plan):
    team = Store.init(store.root / "stores/team", model=False)
    write(store.root, PLAN, memory_file("Retry twice", status="archived"))
    write(team.root, "memories/global/active/good.md", memory_file("Good"))
    write(team.root, "memories/global/active/bad.md", memory_file("Bad", importance="hgh"))
    write(team.root, "memories/global/active/worse.md", "No header")
    before = state_of(store.root), state_of(team.root)
    refusal = cli("commit", status=1).stderr
    assert "bad.md:4:" in refusal and "worse.md:1:" in refusal and str(team.root) in refusal
    assert (state_of(store.root), state_of(team.root)) == before
    for name in ("bad", "worse"):
        (team.root / f"memories/global/active/{name}.md").unlink()
    assert [edit.memory.store for edit in store.commit()] == ["personal", "team"]
    assert is_clean(store.root) and is_clean(team.root)
    commit = store.history("good")[0].commit
    assert "Good" in texts(store.list(at=commit))


@pytest.mark.slow
def test_a_vetoed_commit_leaves_the_edits_as_typed(store, plan):
    write(store.root, ".git/hooks/pre-commit.user", "#!/bin/sh\nexit 1\n").chmod(0o755)
    write(store.root, PLAN, memory_file("Retry twice", status="archived"))
    before = state_of(store.root)
    cli("commit", status=1)
    assert state_of(store.root) == before


def test_commit_takes_settings_and_leaves_other_files(store, notices):
    write(store.root, "config.yaml", "format: 1\nlanguage: zh\n")
    write(store.root, "memories/global/active/note.txt", "Not Markdown")
    assert [edit.path for edit in store.commit()] == ["config.yaml"]
    assert "note.txt" in notices[-1]


def test_update_rewrites_only_its_lines_in_one_commit(store):
    header = "---\ncreated: 2026-03-02\n# mine\nTags:\n  - a\n  - b\nstatus: active\nx: [1,  2]\n"
    commit_files(store.root, {PLAN: f"{header}---\nPlan\n"})
    other, before = store.add("Other"), git(store.root, "rev-parse", "HEAD")
    flags = ("--add-tags", "c", "--remove-tags", "A", "--importance", "high")
    updated = cli_json("update", "plan", other.short_id, *flags)
    assert [memory["tags"] for memory in updated] == [["b", "c"], ["c"]]
    kept = header.replace("\n  - a\n  - b", " [b, c]")
    assert (store.root / PLAN).read_text().startswith(kept)
    cli("update", "plan", other.short_id, *flags)
    assert git(store.root, "rev-parse", "HEAD~") == before


def test_update_moves_by_status_and_project(store, plan):
    cli("update", "plan", "--status", "superseded")
    assert store.show(plan.id).path == ARCHIVED
    cli("update", "plan", "--status", "active", "--project", "Shop", "--expires", "7d")
    assert store.show(plan.id).path == "memories/projects/shop/active/plan.md"
    cli("update", plan.id, "--global", "--unset", "expires,tags", "--text", "Retry once")
    now = store.show(plan.id)
    assert (now.path, now.expires, list(now.tags), now.text) == (PLAN, None, [], "Retry once")


@pytest.mark.slow
def test_only_a_user_named_on_update_itself_becomes_the_owner(store, plan):
    cli("update", "plan", "--tags", "a", env={"MEMTOOL_USER": "ann"})
    assert store.show("plan").user is None
    assert cli_json("update", "plan", "--user", "ann")[0]["user"] == "ann"
    cli("update", "plan", "--tags", "b", env={"MEMTOOL_USER": "bob"}, status=1)


def test_a_refused_update_changes_none_of_its_memories(store, plan):
    old = store.add("Use Postgres")
    store.supersede(old.id, "Use SQLite")
    before = state_of(store.root)
    for refs, fields, cause in [
        (["plan", "absent"], {"tags": "a"}, "no memory matches"),
        (["plan", old.id], {"tags": "a", "status": "active"}, "was replaced"),
        ("plan", {"importnace": "high"}, "did you mean"),
        ("plan", {"unset": "created"}, "cannot be removed"),
        ("plan", {"text": "The password is Xk29fj3Lq9"}, "a password"),
        ("plan", {}, "nothing to change"),
    ]:
        with pytest.raises(MemtoolError, match=cause):
            store.update(refs, **fields)
    assert state_of(store.root) == before


def test_archive_records_why_and_can_be_repeated(store, plan):
    (archived,) = cli_json("archive", "plan", "--reason", "gone")
    assert (archived["path"], archived["reason"]) == (ARCHIVED, "gone")
    before = state_of(store.root)
    cli("archive", "plan")
    assert state_of(store.root) == before and store.list() == []


@pytest.mark.slow
def test_edit_opens_a_broken_file_only_for_its_user(store, retype):
    commit_files(store.root, {PLAN: memory_file("Plan", user="ann", description='"a "b" c"')})
    retype(('"b"', "b"))
    for user in ("bob", ""):
        assert "no memory" in cli("edit", "plan", env={"MEMTOOL_USER": user}, status=1).stderr
        assert PLAN not in cli("doctor", env={"MEMTOOL_USER": user}, status=None).stdout
    assert PLAN in cli("doctor", env={"MEMTOOL_USER": "ann"}, status=1).stdout
    assert cli_json("edit", "plan", env={"MEMTOOL_USER": "Ann"})["text"] == "Plan"
