import shutil

import pytest
from support import cli, cli_json, commit_files, git, make_repo, state_of, texts, write

from memtool import Store

RULES = (
    "## Build\n\nInstall packages with npm\n\n## Tags\n\nTag releases by date\n\n"
    "## Deploy\n\nDeploy on Mondays\n"
)
LIST = "## Build\n\n- Install with npm\n- Tag by date\n- Deploy on Mondays\n"


@pytest.fixture
def rules(home):
    return write(home, "app/CLAUDE.md", RULES)


def test_a_second_run_adds_nothing_whatever_happened_in_the_store(store, home, rules):
    write(home, "app/docs/adr/0001-a.md", "# Use a queue\n\nFor jobs.")
    edited, replaced, archived, moved = store.import_path("app").added
    file = store.root / edited.path
    commit_files(store.root, {edited.path: file.read_text().replace("npm", "yarn, always")})
    store.supersede(replaced.id, "Tag releases by number")
    store.archive(archived.id)
    store.update(moved.id, project="other", source="elsewhere")
    shutil.copytree(home / "app", home / "copy")
    before = state_of(store.root)
    for folder in ("app", "copy"):
        report = store.import_path(folder)
        assert (report.added, report.updated, report.unchanged) == ([], [], 4)
    assert state_of(store.root) == before


def test_a_reworded_rule_is_updated_and_a_removed_one_is_archived(store, rules):
    first = store.import_path(rules).added[0]
    store.update(first.id, tags="mine")
    rules.write_text("## Git\n\nSquash every merge\n\n## Build\n\nInstall packages with pnpm\n")
    report = store.import_path(rules)
    assert texts(report.added) == ["Git: Squash every merge"]
    now = store.show(first.id)
    assert (now.text, now.tags) == ("Build: Install packages with pnpm", ["mine"])
    assert len(store.list()) == 2
    rules.write_text(RULES.replace("Build", "Shipping"))
    assert store.import_path(rules).added == []
    assert store.show(first.id).text == "Shipping: Install packages with npm"
    assert len(store.list()) == 3


def test_the_users_line_outlasts_changes_to_the_lines_around_it(store, rules):
    rules.write_text(LIST)
    (memory,) = store.import_path(rules).added
    file = store.root / memory.path
    commit_files(store.root, {memory.path: file.read_text().replace("by date", "by my date")})
    for source in (LIST.replace("npm", "pnpm"), LIST.replace("- Install with npm\n", "")):
        rules.write_text(source)
        store.import_path(rules)
        expected = source.replace("## Build", "Build:").replace("by date", "by my date")
        assert texts(store.list()) == [expected.strip()]
    rules.write_text("")
    store.import_path(rules)
    assert texts(store.list()) == ["Build:\n\n- Tag by my date"]


def test_a_note_changed_on_both_sides_keeps_the_stores_text(store, home):
    note = write(home, "n/plan.md", "Ship in May.")
    (memory,) = store.import_path("n").added
    note.write_text("Something else entirely.")
    assert texts(store.import_path(note).updated) == ["Something else entirely."]
    file = store.root / memory.path
    file.write_text(file.read_text().replace("Something else", "My words"))
    note.write_text("Ship in July.")
    assert "uncommitted edits" in store.import_path("n").skipped[0].reason
    commit_files(store.root, {})
    assert "so did" in store.import_path("n").skipped[0].reason
    assert texts(store.list()) == ["My words entirely."]


@pytest.mark.slow
def test_an_archived_note_stays_archived_when_its_source_changes(store, home):
    note = write(home, "n/plan.md", "Ship in May.")
    store.archive(store.import_path("n").added[0].id)
    note.write_text("Ship in June.")
    store.import_path("n")
    assert store.list() == []


def test_a_secret_added_to_the_source_leaves_the_memory_alone(store, home):
    note = write(home, "n/db.md", "The database is shared.")
    store.import_path("n")
    note.write_text("The database password is hunter2x9")
    write(home, "n/new.md", "Another note.")
    assert [remark.path for remark in store.import_path("n").skipped] == ["n/db.md"]
    assert set(texts(store.list())) == {"The database is shared.", "Another note."}


def test_what_was_added_by_hand_is_not_repeated(store, home):
    memory = store.add("Ship in May.")
    report = store.import_path(write(home, "plan.md", "Ship in  May.\n"))
    assert (report.added, report.skipped[0].reason) == ([], f"already stored as {memory.short_id}")


@pytest.mark.slow
def test_each_user_and_project_imports_for_itself(store, rules):
    for options in ({"user": "ann"}, {"user": "bob"}, {"project": "a"}, {"project": "b"}):
        other = Store.open(**options)
        assert len(other.import_path(rules).added) == len(other.list()) == 3
    assert store.list() == []


@pytest.mark.slow
def test_another_clone_is_the_same_source_and_another_repository_is_not(store, home):
    for name in ("shop", "blog"):
        commit_files(make_repo(home / name), {"adr/0001-a.md": f"# Host\n\nThe {name} is at home."})
        assert len(cli_json("import", name, "--global")["added"]) == 1
    git(home, "clone", "-q", "shop", "clone")
    write(home, "clone/adr/0001-a.md", "# Host\n\nIn the cloud.")
    report = cli_json("import", "clone", "--global")
    assert (len(report["added"]), len(report["updated"])) == (0, 1)


def test_what_was_forgotten_does_not_return(store, home, rules):
    note = write(home, "n/plan.md", "Ship in May.")
    erased = [store.import_path(path).added[0] for path in (rules, note)]
    export = write(home, "all.jsonl", cli("export").stdout)
    for memory in erased:
        store.forget(memory.id)
    note.write_text("Ship in May, or June.")
    before = state_of(store.root)
    for path, count in ((rules, 1), (note, 1), (export, 2)):
        assert ["forget" in r.reason for r in store.import_path(path).skipped] == [True] * count
    assert state_of(store.root) == before
    rules.write_text(RULES + "## Git\nSquash every merge\n")
    assert texts(store.import_path(rules).added) == ["Git: Squash every merge"]


@pytest.mark.slow
def test_a_forgotten_list_does_not_return_with_a_new_item(store, rules):
    rules.write_text(LIST)
    store.forget(store.import_path(rules).added[0].id)
    rules.write_text(LIST + "- Squash every merge\n")
    report = store.import_path(rules)
    assert "a part of it was erased" in report.skipped[0].reason
    assert "npm" not in "".join(texts(store.list()))


@pytest.mark.parametrize("in_between", [pytest.param(True, marks=pytest.mark.slow), False])
@pytest.mark.parametrize(("old", "new"), [("a.md", "ops/b.md"), ("a.mdc", "b.mdc")])
def test_a_renamed_and_edited_file_leaves_one_statement(store, home, old, new, in_between):
    first = write(home, f"notes/{old}", "Staging is reset on Mondays.")
    (memory,) = store.import_path("notes").added
    second = write(home, f"notes/{new}", first.read_text())
    first.unlink()
    if in_between:
        store.import_path("notes")
    second.write_text("Staging is reset on Fridays.")
    store.import_path("notes")
    assert [(m.id, m.text) for m in store.list()] == [(memory.id, second.read_text())]
    assert store.show(memory.id).source.endswith(new)


def test_a_like_note_in_another_file_is_another_memory(store, home):
    store.import_path(write(home, "notes/a.md", "Staging is reset on Mondays."))
    store.import_path(write(home, "notes/b.md", "Testing is reset on Mondays."))
    assert len(store.list()) == 2


def test_rules_that_become_one_leave_no_fragment(store, rules):
    store.import_path(rules)
    rules.write_text(RULES.replace("## Tags", "").replace("## Deploy", "") + "\nNone is allowed.")
    store.import_path(rules)
    (memory,) = store.list()
    assert memory.title == "Build"
    assert len(memory.supersedes) == 2
