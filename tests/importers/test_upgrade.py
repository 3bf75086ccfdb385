"""Importing again corrects what the first release made of the same files."""

import hashlib
import json
import uuid

import pytest
from support import commit_files, memory_file, texts, write

from memtool.format import document

RULES = """## Git

1. Never do any of these:
- push straight to main
- skip the commit hooks
- amend a shared commit
2. Keep commits small.

## Schema

The following are forbidden.

- dropping a column
- renaming a table
"""
FRAGMENTS = [
    "Git:\n\n1. Never do any of these:",
    "Git: push straight to main",
    "Git: skip the commit hooks",
    "Git: amend a shared commit",
    "Git:\n\n2. Keep commits small.",
    "Schema: The following are forbidden.",
    "Schema: dropping a column",
    "Schema: renaming a table",
]


def digest(*parts):
    return hashlib.sha256(json.dumps([None, "", *parts]).encode()).hexdigest()


def imported_before(store, file, found, title=None, **fields):
    """Commit memories as the first release wrote them. A `title` makes one stand for the file."""
    origin, files = digest(str(file), not title)[:12], {}
    for text in found:
        content = digest(title or document.title_of(text), " ".join(text.split()))[:16]
        own = {
            "id": str(uuid.uuid4())[:-12] + (origin if title else content[:12]),
            "source": f"{file.parent.name}/{file.name}",
            "import_key": f"{origin}-{content}-active",
            **({"title": title} if title else {}),
        }
        files[f"memories/global/active/m{content}.md"] = memory_file(text, **own, **fields)
    commit_files(store.root, files)
    return {memory.text: memory for memory in store.list()}


@pytest.fixture
def rules(home):
    return write(home, "app/CLAUDE.md", RULES)


@pytest.mark.slow
def test_fragments_become_whole_and_the_users_changes_stay(store, rules):
    old = imported_before(store, rules, FRAGMENTS)
    store.update(old["Git: skip the commit hooks"].id, tags="mine", pinned=True)
    store.forget(old["Git: amend a shared commit"].id)
    path = old["Schema: dropping a column"].path
    edited = (store.root / path).read_text().replace("Schema: dropping a column", "Ask Ann first.")
    commit_files(store.root, {path: edited})
    report = store.import_path(rules)
    live = {memory.text: memory for memory in store.list()}
    git_rules = live.pop(
        "Git:\n\n1. Never do any of these:\n- push straight to main\n- skip the commit hooks\n"
        "2. Keep commits small."
    )
    assert (git_rules.tags, git_rules.pinned, git_rules.source) == (
        ["mine"],
        True,
        "~/app/CLAUDE.md",
    )
    assert live.pop("Ask Ann first.")
    assert list(live) == ["Schema:\n\nThe following are forbidden.\n\n- renaming a table"]
    assert report.added == []
    again = store.import_path(rules)
    assert (again.added, again.updated) == ([], [])


def test_a_rule_whose_title_is_now_cut_elsewhere_still_follows_its_file(store, home):
    text = "Prefer tabs vs. spaces in Go files."
    file = write(home, "app/CLAUDE.md", text)
    origin = digest(str(file), True)[:12]
    content = digest("Prefer tabs vs", text)[:16]
    stored = memory_file(text, import_key=f"{origin}-{content}-active-unpinned")
    commit_files(store.root, {"memories/global/active/tabs.md": stored})
    assert store.import_path(file, dry_run=True).unchanged == 1

    file.write_text("Prefer tabs vs. spaces in all Go files.")
    assert store.import_path(file).skipped == []
    assert texts(store.list()) == [file.read_text()]


def test_a_flood_is_unpinned_and_a_later_pin_stays(store, home):
    lines = [f"The tool takes the option --o{n}." for n in range(90)]
    file = write(home, "a/b.mdc", "---\nalwaysApply: true\n---\n- " + "\n- ".join(lines))
    imported_before(store, file, lines, pinned="true")
    store.import_path(file)
    assert not any(memory.pinned for memory in store.list())
    store.update(store.list()[0].id, pinned=True)
    store.import_path(file)
    assert texts(memory for memory in store.list() if memory.pinned) == texts(store.list())


def test_records_get_their_status_date_and_decision_and_templates_go(store, home):
    text = "# Mesh\n\nDate: March 3rd, 2018\n\nStatus: Reverted\n\n## Decision\n\nUse a mesh."
    for name, title in (("0001-mesh.md", "Mesh"), ("adr.template.md", "Form")):
        file = write(home, f"adr/{name}", text.replace("Mesh", title))
        imported_before(store, file, [file.read_text()], title, created="2026-01-01T10:00:00Z")
    report = store.import_path("adr")
    mesh, form = report.updated
    assert (mesh.status, mesh.created, form.status) == ("archived", "2018-03-03", "archived")
    assert mesh.text.startswith("Use a mesh.\n\n")
    assert (report.added, store.list()) == ([], [])


@pytest.mark.slow
def test_a_forgotten_rule_does_not_return_under_its_lead_in(store, rules):
    store.forget(imported_before(store, rules, FRAGMENTS)["Schema: dropping a column"].id)
    store.import_path(rules)
    assert not any("dropping" in memory.text for memory in store.list(all=True))
