"""What was imported from a repository follows its files, on every branch and with no command."""

import pytest
from support import cli, commit_files, git, texts, write

from memtool import Store
from memtool.importers import live
from memtool.store import followed, reports

SHIP = "## Deploy\n\n- Deploy with make ship\n- Invoices are rounded half up\n"
HELM = SHIP.replace("make ship", "helm upgrade")
TESTS = "\n## Tests\n\nNever mock the database\n"


@pytest.fixture
def repo(shop, home):
    """A repository whose rules were imported."""
    commit_files(home / "shop", {"CLAUDE.md": SHIP + TESTS})
    shop.import_path(".")
    return home / "shop"


def served(folder):
    """Follow the folder's files in this process, and return the text of all that is live there."""
    store = Store.open(cwd=folder)
    live.follow(store)
    return "\n".join(texts(store.list()))


def test_a_deleted_rule_is_gone_at_the_next_prompt_and_the_user_is_told(shop, repo):
    write(repo, "CLAUDE.md", SHIP.replace("- Deploy with make ship\n", "") + TESTS)
    assert texts(shop.list()) == ["Tests: Never mock the database"]  # before the file is read
    block = shop.recall("deploy with make ship, invoices rounded").block
    assert "half up" in block
    assert "make ship" not in block
    (report,) = reports.recent(shop.repo, None)
    assert "CLAUDE.md changed" in report.message
    assert shop.undo()["subject"].endswith("1 from CLAUDE.md")


def test_branches_keep_their_own_rules_and_switching_writes_nothing(shop, repo):
    main = git(repo, "branch", "--show-current").strip()
    git(repo, "checkout", "-qb", "helm")
    commit_files(repo, {"CLAUDE.md": HELM})
    on_branch = served(repo)
    assert "helm" in on_branch
    assert "make ship" not in on_branch
    assert "mock" not in on_branch
    head = shop.repo.head()
    git(repo, "checkout", "-q", main)
    on_main = served(repo)
    assert ("make ship" in on_main, "mock" in on_main, "helm" in on_main) == (True, True, False)
    git(repo, "checkout", "-q", "helm")
    assert served(repo) == on_branch
    assert shop.repo.head() == head

    git(repo, "branch", "-qD", main)
    assert served(repo) == on_branch
    assert len([memory for memory in shop.list(all=True) if memory.active]) == 1


@pytest.mark.slow
def test_a_worktrees_edit_stays_there_and_has_the_users_edits(shop, repo, home):
    (memory,) = [one for one in shop.list() if one.title == "Deploy"]
    file = shop.root / memory.path
    commit_files(shop.root, {memory.path: file.read_text().replace("half up", "half even")})
    shop.update(memory.id, commands="make ship", guard=True)
    git(repo, "worktree", "add", "-q", str(home / "other"))
    write(home / "other", "CLAUDE.md", HELM + TESTS)
    there = served(home / "other")
    assert ("helm" in there, "half even" in there, "make ship" in there) == (True, True, False)
    assert "helm" not in "".join(texts(shop.list()))
    assert all(one.guard for one in shop.list(all=True) if one.title == "Deploy")
    assert memory.id in followed.current_ids(shop.repo, None)


@pytest.mark.slow
def test_an_undone_change_is_not_made_again(shop, repo):
    write(repo, "CLAUDE.md", HELM + "\n## New\n\nSign every commit\n")
    served(repo)
    shop.undo()
    assert len(shop.list()) == 2
    now = served(repo)
    assert ("make ship" in now, "mock" in now, "Sign" in now) == (True, True, False)
    shop.import_path(".")
    assert "make ship" not in served(repo)


@pytest.mark.slow
def test_renamed_new_broken_and_deleted_files(shop, repo):
    ids = {memory.id for memory in shop.list()}
    (repo / "CLAUDE.md").rename(repo / "AGENTS.md")
    served(repo)
    assert {(one.id, one.source) for one in shop.list()} == {(id_, "AGENTS.md") for id_ in ids}
    write(repo, "AGENTS.md", f"<<<<<<< HEAD\n{SHIP}=======\n{HELM}>>>>>>> other\n")
    assert "helm" not in served(repo)
    assert {memory.id for memory in shop.list()} == ids
    (repo / "AGENTS.md").unlink()
    record = "# Queue\n\nStatus: Accepted\n\n## Decision\n\nUse a queue."
    write(repo, "docs/adr/0001-queue.md", record)
    assert served(repo).startswith("Use a queue.")
    assert len(shop.list()) == 1
    write(repo, "docs/adr/0001-queue.md", record.replace("Accepted", "Rejected"))
    assert served(repo) == ""


def test_nothing_is_followed_while_the_project_is_off(shop, repo):
    cli("project", "off", cwd=repo)
    head = shop.repo.head()
    write(repo, "CLAUDE.md", HELM)
    live.follow(shop)
    assert shop.repo.head() == head


@pytest.mark.slow
def test_a_teams_rules_are_not_imported_again_and_its_store_is_never_written(shop, home):
    repo = home / "shop"
    commit_files(repo, {"CLAUDE.md": SHIP + TESTS})
    git(home, "init", "-q", "--bare", "team.git")
    cli("store", "add", "team", home / "team.git", cwd=repo)
    shop.import_path(".", store="team")
    assert shop.import_path(".").added == []
    head = shop.repo_of("team").head()
    write(repo, "CLAUDE.md", HELM + TESTS)
    assert "make ship" not in served(repo)
    assert {(one.title, one.store) for one in shop.list()} == {
        ("Deploy", "personal"),
        ("Tests: Never mock the database", "team"),
    }
    assert shop.repo_of("team").head() == head


@pytest.mark.slow
def test_notes_stay_and_links_and_includes_are_followed(shop, repo):
    write(repo, "docs/01-intro.md", "Welcome to the shop.")
    shop.import_path("docs")
    (repo / "CLAUDE.md").rename(repo / "AGENTS.md")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    write(repo, "style.md", "Indent with tabs.")
    write(repo, "AGENTS.md", f"@style.md\n\n{HELM}")
    now = served(repo)
    assert all(words in now for words in ("Welcome", "tabs", "helm"))
    assert len(shop.list()) == 3
    write(repo, "AGENTS.md", HELM)
    assert "tabs" not in served(repo)
