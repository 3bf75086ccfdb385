"""A route says where `share` offers a project, and sends nothing by itself."""

import pytest
from support import commit_files, git, make_repo, memory_file, texts, write
from support.clones import bare, holders
from support.conversations import talk

from memtool import MemtoolError, Store


def offered(store, **options):
    """The teams that `share` would offer a new memory to, with no REF and no --store."""
    store.add("A new memory", **options)
    try:
        return {offer.store for offer in store.share_offers()}
    except MemtoolError as error:
        assert "not clear which team" in error.cause
        return set()


def test_a_route_set_in_a_repository_is_that_repositorys(work, hobby):
    work.config("project_stores.api", "team")
    assert (offered(hobby), offered(work)) == (set(), {"team"})


def test_a_route_set_elsewhere_goes_to_the_first_writer_alone(store, work, hobby):
    store.config("project_stores.api", "team")
    assert (offered(work), offered(hobby)) == ({"team"}, set())


@pytest.mark.slow
def test_a_route_means_the_teams_project_when_my_own_has_its_name(store, work, hobby, home):
    store.store_add("other", bare(home / "other.git"))
    hobby.add("Hobby")
    work.add("Work", store="team")
    work.add("Work", store="other")
    write(store.root, "config.local.yaml", "project_stores:\n  api: team\n")
    assert (offered(work), offered(hobby)) == ({"team"}, set())
    assert offered(Store.open(project="api")) == set()


def test_without_a_route_a_project_is_offered_to_the_one_team_that_has_it(work, hobby):
    work.add("Work", store="team")
    assert (offered(work), offered(hobby)) == ({"team"}, set())


def test_a_route_ignores_letter_case_and_needs_a_store(store, team):
    store.config("project_stores.Proj", "Team")
    assert offered(Store.open(project="PROJ")) == {store.config("project_stores.proj")} == {"team"}
    with pytest.raises(MemtoolError, match="no store called"):
        store.config("project_stores.other", "nowhere")
    store.config_unset("project_stores.PROJ")
    assert offered(Store.open(project="proj")) == set()


@pytest.mark.slow
def test_no_write_follows_a_route(work, home, team):
    work.config("project_stores.api", "team")
    work.add("ZEBRA: I am on medical leave from 3 May.")
    work.add("ZEBRA 我下周请假去医院")
    work.accept(work.propose("The ZEBRA API answers with JSON.").id)
    work.move(work.add("ZEBRA deploys on Tuesdays.", project="global").id, to="api")
    work.import_path(write(home, "CLAUDE.md", "- Use ZEBRA for every install.\n"))
    for found in work.capture(talk(home / "t.jsonl", "We decided to use ZEBRA for events.")):
        work.accept(found.memory.id)
    assert len(work.list()) == 6
    assert not holders(team, "ZEBRA")


def test_a_users_own_text_does_not_replace_or_join_a_teams_memory_unasked(work, team):
    shared = work.add("Deploys happen on Tuesdays.", store="team")
    mine = Store.open(user="me", cwd=work.cwd)
    candidate = mine.propose("Tell me about ZEBRA before each deploy.")
    for attempt in (
        lambda: mine.supersede(shared.id, "ZEBRA day is mine."),
        lambda: mine.propose("ZEBRA day is mine.", supersedes=shared.id),
        lambda: mine.accept(candidate.id, supersede=shared.id),
        lambda: mine.accept(candidate.id, append=shared.id),
    ):
        with pytest.raises(MemtoolError, match="this is personal"):
            attempt()
    assert not holders(team, "ZEBRA")
    assert mine.supersede(shared.id, "ZEBRA day is mine.", store="team").store == "team"


def test_replacing_a_teams_memory_says_that_the_team_gets_the_text(store, team, notices):
    shared = store.add("Deploys happen on Tuesdays.", store="team")
    store.supersede(shared.id, "Deploys happen on Fridays.")
    assert "the team gets it at the next sync" in notices[-1]


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_personal_link_holds_for_the_team_after_a_rename(work, team):
    work.config("project_stores.api", "team")
    work.share(work.add("Before").id)
    git(work.cwd, "remote", "set-url", "origin", "git@example.com:acme/renamed.git")
    assert work.list() == []
    work.project_link("api")
    assert (texts(work.list()), offered(work)) == (["Before"], {"team"})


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


@pytest.mark.slow
def test_an_export_for_the_team_leaves_out_what_is_personal(store, team, home):
    Store.open(user="me").add("My ZEBRA salary.")
    store.add("Deploys happen on Tuesdays.")
    file = write(home, "all.jsonl", Store.open(user="me").export())
    assert texts(store.import_path(file, store="team").added) == ["Deploys happen on Tuesdays."]
