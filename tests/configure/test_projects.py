import pytest
from support import cli, cli_json, commit_files, git, make_repo, memory_file, texts

from memtool import MemtoolError, Store
from memtool.git import urls


def seen_from(folder):
    return texts(Store.open(cwd=folder).list())


def test_a_worktrees_memory_outlives_it(store, home):
    main = make_repo(home / "shop")
    git(main, "worktree", "add", home / "feature")
    assert "project shop" in cli("add", "Kept", cwd=home / "feature").stdout
    git(main, "worktree", "remove", home / "feature")
    (main / "src").mkdir()
    assert seen_from(main / "src") == ["Kept"]
    assert seen_from(home) == []


def test_renames_clones_and_later_remotes_are_one_project(store, home):
    Store.open(cwd=make_repo(home / "shop")).add("One")
    renamed = (home / "shop").rename(home / "renamed")
    git(renamed, "remote", "add", "origin", "https://bot:hunter22@Example.com/Team/Store.git")
    Store.open(cwd=renamed).add("Two")
    git(home, "clone", "-q", renamed, "copy")
    shallow = make_repo(home / "other", "git@example.com:team/store")
    assert seen_from(home / "copy") == seen_from(shallow) == ["Two", "One"]
    assert "hunter22" not in git(store.root, "log", "-p")


@pytest.mark.parametrize("remotes", [(None, None), ("git@a.com:x/api", "git@a.com:y/api")])
def test_two_repositories_of_one_name_are_two(store, home, remotes):
    one, two = (make_repo(home / str(n) / "api", url) for n, url in enumerate(remotes))
    Store.open(cwd=one).add("One")
    assert seen_from(two) == []
    Store.open(cwd=two).add("Two")
    assert (seen_from(one), seen_from(two)) == (["One"], ["Two"])


def test_projects_begun_from_one_template_are_two(store, home):
    Store.open(cwd=make_repo(home / "billing", "git@a.com:x/billing")).add("One")
    git(home, "clone", "-q", "billing", "search")
    git(home / "search", "remote", "set-url", "origin", "git@a.com:x/search")
    assert seen_from(home / "search") == []


def test_a_repository_keeps_its_memories_after_its_first_commit(store, home):
    git(home, "init", "-q", "new")
    Store.open(cwd=home / "new").add("Early")
    commit_files(home / "new", {"a": "b"})
    assert seen_from(home / "new") == ["Early"]


def test_link_ties_a_folder_or_moves_a_repository(store, home):
    commit_files(store.root, {"memories/projects/Shop/active/a.md": memory_file("By hand")})
    (home / "notes/deep").mkdir(parents=True)
    cli("project", "link", "shop", cwd=home / "notes")
    assert seen_from(home / "notes/deep") == ["By hand"]
    repo = make_repo(home / "web")
    Store.open(cwd=repo).add("Of web")
    cli("project", "link", "shop", cwd=repo)
    assert seen_from(repo) == ["By hand"]
    listed = cli_json("project", "list", cwd=repo)
    assert [(row["project"], row["current"]) for row in listed] == [("Shop", True), ("web", False)]


def test_precedence(store, home):
    repo = make_repo(home / "repo")
    store.config("default_project", "fallback")

    def project(*args, **options):
        return cli_json("status", *args, **options)["project"]

    assert project("--project", "Flag", cwd=repo, env={"MEMTOOL_PROJECT": "env"}) == "flag"
    assert project(cwd=repo, env={"MEMTOOL_PROJECT": "env"}) == "env"
    assert project(cwd=repo) == "repo"
    assert project(cwd=store.root) == "fallback"
    assert cli_json("add", "Everywhere", "--global", cwd=repo)["project"] is None


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Team/api.git",
        "ssh://git@example.com:2222/team/api",
        "https://user:p@ss@example.com/team/api.git/",
    ],
)
def test_remote_spellings(url):
    assert urls.split_remote(url)[0] == "example.com/team/api"


def test_an_empty_git_folder_that_a_sandbox_left_makes_no_project(store, home):
    (home.parent / ".git").mkdir()
    assert Store.open().add("A note outside any repository").project is None


@pytest.mark.parametrize("damage", ["config", "HEAD", "moved"])
def test_a_repository_that_git_cannot_read_is_reported_and_gets_no_global_write(
    store, home, damage
):
    folder = make_repo(home / "api")
    if damage == "config":
        (folder / ".git/config").write_text("[core\n")
    elif damage == "HEAD":
        (folder / ".git/HEAD").unlink()
    else:
        git(folder, "worktree", "add", "-q", home / "tree")
        folder.rename(home / "renamed")
        folder = home / "tree"
    with pytest.raises(MemtoolError, match="cannot tell which project") as refusal:
        Store.open(cwd=folder).add("Meant for the api")
    assert "git" in refusal.value.fix
    assert store.list(all_projects=True) == []


def test_a_misspelled_change_to_a_context_is_refused(store):
    with pytest.raises(TypeError, match="sesion"):
        store.using(sesion="one")
