"""Sync sends things only where the user meant them to go."""

import pytest
from support import cli, cli_json, commit_files, git, memory_file, state_of
from support.clones import bare, clone, holders, live

from memtool import Store
from memtool.git.remote import WouldShare

PERSONAL = "Keep my answers short, zanzibar"


@pytest.fixture
def url(tmp_path):
    return bare(tmp_path / "acme.git")


@pytest.fixture
def team(store, url):
    store.store_add("team", url)
    store.add("Deploys are on Tuesdays", store="team")
    store.sync()
    return store.root / "stores/team"


@pytest.fixture
def leads(url, tmp_path, monkeypatch):
    """A remote that holds somebody else's store, with no mark of a team."""
    with monkeypatch.context() as patch:
        patch.setenv("GIT_AUTHOR_EMAIL", "lead@example.com")
        Store.init(tmp_path / "lead", model=False).sync(remote=url)
    return url


@pytest.mark.parametrize("start", [[], ["origin/main"]])
@pytest.mark.slow
def test_a_side_branch_is_pushed_under_its_own_name(store, team, url, start):
    main = git(url, "rev-parse", "main")
    git(team, "switch", "-qc", "proposal", *start)
    for turn in range(2):
        store.add(f"Draft {turn}", store="team")
        assert store.sync()["stores"][0]["sent"] == 1
    assert git(url, "rev-parse", "main", "proposal").split() == [main, git(team, "rev-parse", "@")]


def test_master_pairs_with_the_remotes_main(store, url, tmp_path):
    clone(url, tmp_path / "first").sync()
    git(store.root, "branch", "-m", "master")
    git(store.root, "branch", "side")
    store.add("From master")
    store.sync(remote=url)
    assert git(url, "branch") == "* main"
    assert "From master" in git(url, "log", "main")


@pytest.mark.slow
def test_a_forget_counts_on_every_branch(store, team, url, tmp_path):
    first, second = (store.add(f"Zanzibar {n}", store="team") for n in range(2))
    store.sync()
    git(team, "switch", "-qc", "proposal")
    store.forget(first.id)
    other = clone(url, tmp_path / "other")
    other.forget(second.id)
    other.sync(rewrite_remote=True)
    store.sync()
    assert "Zanzibar" not in git(url, "log", "-p", "proposal")
    git(team, "switch", "-q", "main")
    store.sync()
    assert holders(team, "zanzibar") == []


def test_init_clone_mounts_a_teams_store(team, url, tmp_path, notices):
    for _ in range(2):
        newcomer = clone(url, tmp_path / "newcomer", notify=notices.append)
    assert "mounted as acme" in notices[-1]
    newcomer.add(PERSONAL, type="preference")
    assert [synced["store"] for synced in newcomer.sync()["stores"]] == ["acme"]
    assert live(newcomer) == ["Deploys are on Tuesdays", PERSONAL]
    assert holders(url, "zanzibar") == []


def test_a_personal_store_that_is_a_teams_clone_asks_each_time(team, url, tmp_path):
    git(tmp_path, "clone", "-q", url, "newcomer")
    newcomer = Store.init(tmp_path / "newcomer", model=False)
    for word in ("first", "second"):
        newcomer.add(f"{PERSONAL} {word}")
        with pytest.raises(WouldShare, match=word):
            newcomer.sync()
        assert holders(url, f"zanzibar {word}") == []
        newcomer.sync(yes=True)


def test_a_clone_of_someone_elses_store_asks_if_it_can_and_else_shows_what_went(leads, tmp_path):
    notices = []
    mine = clone(leads, tmp_path / "mine", notify=notices.append)
    mine.add("My zanzibar diary")
    with pytest.raises(WouldShare, match="zanzibar"):
        mine.sync(can_ask=True)
    assert holders(leads, "zanzibar") == []
    mine.sync()
    assert "lead@example.com" in notices[-1] and "My zanzibar diary" in notices[-1]


def test_a_first_sync_into_someone_elses_history_asks(store, leads):
    store.add("My zanzibar diary")
    before = state_of(store.root)
    said = cli("sync", "--remote", leads, status=1).stderr
    assert all(word in said for word in ("lead@example.com", "My zanzibar diary", "--yes"))
    assert (state_of(store.root), git(store.root, "remote")) == (before, "")
    store.sync(remote=leads, push=False)
    with pytest.raises(WouldShare):
        store.sync()
    assert holders(leads, "zanzibar") == []
    cli("sync", "--yes")
    store.add(PERSONAL, type="preference")
    assert store.sync()["stores"][0]["sent"] == 1


def test_a_clone_of_someone_elses_store_asks_about_a_preference(leads, tmp_path):
    newcomer = clone(leads, tmp_path / "newcomer")
    newcomer.add(PERSONAL, type="preference")
    with pytest.raises(WouldShare, match="zanzibar"):
        newcomer.sync()


def test_init_repairs_a_team_stores_hook(team):
    hook = team / ".git/hooks/pre-commit"
    script = hook.read_text()
    hook.write_text(script.replace("python", "gone"))
    Store.init(model=False)
    assert hook.read_text() == script


def test_a_contradiction_is_settled_without_a_remote(store):
    older = store.add("The cache is Redis")
    newer = memory_file("The cache is Postgres", created="2099-01-01", conflicts_with=older.id)
    commit_files(store.root, {"memories/global/active/newer.md": newer})
    assert len(store.forks()) == 1
    assert cli_json("sync", "--keep", older.id, "--keep", "newer") == {"stores": [], "forks": []}
    assert len(live(store)) == 2
