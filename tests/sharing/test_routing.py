"""What reaches a team store without the user naming it."""

import pytest
from support import commit_files, git, make_repo, memory_file, texts, write
from support.clones import bare, holders
from support.conversations import talk

from memtool import MemtoolError, Store


@pytest.fixture
def team(store, home):
    store.store_add("team", bare(home / "team.git"))
    return store.root / "stores/team"


@pytest.fixture
def work(team, home):
    return Store.open(cwd=make_repo(home / "work/api", "git@example.com:acme/api.git"))


@pytest.fixture
def hobby(team, home):
    return Store.open(cwd=make_repo(home / "hobby/api", "git@example.com:me/api.git"))


def test_a_route_set_in_a_repository_is_that_repositorys(work, hobby):
    work.config("project_stores.api", "team")
    assert (hobby.add("Hobby").store, work.add("Work").store) == ("personal", "team")
    assert (texts(hobby.list()), texts(work.list())) == (["Hobby"], ["Work"])


def test_a_route_set_elsewhere_goes_to_the_first_writer_alone(store, work, hobby):
    store.config("project_stores.api", "team")
    assert (work.add("Work").store, hobby.add("Hobby").store) == ("team", "personal")


def test_a_route_means_the_teams_project_when_my_own_has_its_name(store, work, hobby):
    hobby.add("Hobby")
    work.add("Work", store="team")
    write(store.root, "config.local.yaml", "project_stores:\n  api: team\n")
    assert (work.add("Work again").store, hobby.add("Hobby again").store) == ("team", "personal")
    assert store.add("By name", project="api").store == "personal"


def test_a_route_ignores_letter_case_and_needs_a_store(store, team):
    store.config("project_stores.Proj", "Team")
    assert store.add("One", project="PROJ").store == store.config("project_stores.proj") == "team"
    with pytest.raises(MemtoolError, match="no store called"):
        store.config("project_stores.other", "nowhere")
    store.config_unset("project_stores.PROJ")
    assert store.add("Two", project="proj").store == "personal"


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("My salary is 90k.", {"user": "me"}, "personal"),
        ("We are on the login branch.", {"session": "s", "session_only": True}, "personal"),
        ("Answer me in short sentences.", {}, "personal"),
        ("Be blunt.", {"type": "preference"}, "personal"),
        ("Explain the code before changing it.", {"type": "preference"}, "personal"),
        ("回答要简短，先给代码。", {"type": "preference"}, "personal"),
        ("Never push straight to main.", {"type": "preference"}, "team"),
        ("提交前一律跑测试。", {"type": "preference"}, "team"),
        ("The API answers with JSON.", {}, "team"),
    ],
)
def test_what_is_personal_needs_the_teams_name(work, text, fields, expected):
    work.config("project_stores.api", "team")
    writer = Store.open(user=fields.pop("user", None), cwd=work.cwd)
    assert writer.propose(text, **fields).store == writer.add(text, **fields).store == expected
    assert writer.add(text, store="team", **fields).store == "team"


def test_a_captured_preference_stays_personal_and_a_decision_does_not(work, home, team):
    work.config("project_stores.api", "team")
    said = "From now on always answer me in short sentences, because I have dyslexia."
    for found in work.capture(talk(home / "t.jsonl", said, "OK", "We decided to use Kafka.")):
        work.accept(found.memory.id)
    assert not holders(team, "dyslexia")
    assert holders(team, "Kafka")


def test_a_personal_text_does_not_replace_or_join_a_teams_memory_unasked(work, team):
    shared = work.add("Deploys happen on Tuesdays.", store="team")
    mine = Store.open(user="me", cwd=work.cwd)
    candidate = work.propose("Tell me about ZEBRA before each deploy.")
    for attempt in (
        lambda: mine.supersede(shared.id, "ZEBRA day is mine."),
        lambda: mine.propose("ZEBRA day is mine.", supersedes=shared.id),
        lambda: work.accept(candidate.id, supersede=shared.id),
        lambda: work.accept(candidate.id, append=shared.id),
    ):
        with pytest.raises(MemtoolError, match="this is personal"):
            attempt()
    assert not holders(team, "ZEBRA")
    assert mine.supersede(shared.id, "ZEBRA day is mine.", store="team").store == "team"


def test_no_url_or_path_reaches_the_team_and_a_teammate_still_finds_the_project(work, team, home):
    git(work.cwd, "remote", "add", "mine", "git@example.com:me-private/moonlight.git")
    work.add("Work", store="team")
    notes = Store.open(cwd=write(home, "private-notes/deep/a", "").parent.parent)
    notes.project_link("notes")
    Store.open(cwd=notes.cwd / "deep").add("From a folder", store="team")
    assert texts(notes.list()) == ["From a folder"]
    work.sync()
    assert not holders(home / "team.git", "moonlight", "acme/api", "private-notes")
    mate = Store.init(home / "mate", model=False)
    mate.store_add("team", str(home / "team.git"))
    theirs = make_repo(home / "theirs", "https://example.com/Acme/api")
    assert texts(Store.open(mate.root, cwd=theirs).list()) == ["Work"]


def test_a_personal_link_holds_for_the_team_after_a_rename(work, team):
    work.config("project_stores.api", "team")
    work.add("Before")
    git(work.cwd, "remote", "set-url", "origin", "git@example.com:acme/renamed.git")
    assert work.list() == []
    work.project_link("api")
    assert (work.add("After").store, texts(work.list())) == ("team", ["After", "Before"])


def test_a_teams_project_is_not_claimed_by_its_name(store, team, hobby, notices):
    commit_files(team, {"memories/projects/api/active/vue.md": memory_file("Acme uses Vue.")})
    assert hobby.list() == []
    assert "memtool project link api --store team" in hobby.status()["project_doubts"][0]
    hobby.project_link("api", store="team")
    assert texts(hobby.list()) == ["Acme uses Vue."]


def test_an_import_for_the_team_leaves_out_what_git_ignores(work, team):
    shared = "- Use pnpm for every install.\n\n@docs/mine.md\n"
    commit_files(work.cwd, {"CLAUDE.md": shared, ".gitignore": "CLAUDE.local.md\nmine.md\n"})
    write(work.cwd, "CLAUDE.local.md", "- Keep ZEBRA commits small and tidy.\n")
    write(work.cwd, "docs/mine.md", "- Keep OKAPI commits small and tidy.\n")
    report = work.import_path(".", store="team")
    assert texts(report.added) == ["Use pnpm for every install."]
    assert {"CLAUDE.local.md", "docs/mine.md"} <= {remark.path for remark in report.skipped}
    assert not holders(team, "ZEBRA", "OKAPI")
    assert len(work.import_path("CLAUDE.local.md", store="team").added) == 1


def test_an_export_for_the_team_leaves_out_what_is_personal(store, team, home):
    Store.open(user="me").add("My ZEBRA salary.")
    store.add("Deploys happen on Tuesdays.")
    file = write(home, "all.jsonl", Store.open(user="me").export())
    assert texts(store.import_path(file, store="team").added) == ["Deploys happen on Tuesdays."]
