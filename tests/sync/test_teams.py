import sys

import pytest
import yaml
from support import cli, cli_json, commit_files, git, make_repo, memory_file, run, write
from support.clones import bare, clone, holders, live

from memtool import MemtoolError, Store

HOOK = ".pre-commit-config.yaml"


@pytest.fixture
def url(tmp_path):
    return bare(tmp_path / "team.git")


def test_personal_memories_reach_neither_the_teams_remote_nor_its_site(store, url, tmp_path):
    cli("store", "add", "team", url)
    store.add("My zanzibar note on deploys")
    store.propose("A zanzibar candidate", store="team")
    shared = store.add("Deploys happen on Tuesdays", store="team")
    assert [synced["store"] for synced in cli_json("sync")["stores"]] == ["team"]
    store.site_build(tmp_path / "site", store="team")
    for place in (url, tmp_path / "site"):
        assert holders(place, "zanzibar") == []
        assert holders(place, "Tuesdays")
    assert {hit.memory.store for hit in store.search("deploys")} == {"personal", "team"}
    assert git(store.root, "status", "--porcelain") == ""

    colleague = Store.init(tmp_path / "colleague", model=False)
    with pytest.raises(MemtoolError, match="store add"):
        colleague.sync(remote=url)
    assert colleague.store_add("Work", url)["live"] == 1
    colleague.forget(shared.id)
    colleague.sync(rewrite_remote=True)
    store.sync()
    assert holders(store.root, "Tuesdays") == holders(tmp_path / "site", "Tuesdays") == []


def test_two_stores_never_share_a_remote(store, url, tmp_path):
    own = bare(tmp_path / "own.git")
    store.sync(remote=own)
    store.store_add("team", url)
    for args in (("store", "add", "x", f"file://{own}/"), ("sync", "--remote", url)):
        assert "would mix" in cli(*args, status=1).stderr
    git(store.root, "remote", "set-url", "origin", url)
    assert "would mix" in cli("sync", status=1).stderr
    assert git(url, "for-each-ref") == ""


@pytest.mark.parametrize("name", ["personal", "../out", ".hidden", "", "a b"])
def test_bad_names_are_refused(store, url, name):
    for action in (lambda: store.store_add(name, url), lambda: store.store_remove(name)):
        with pytest.raises(MemtoolError):
            action()
    assert len(store.store_list()) == 1


def test_a_failed_add_leaves_nothing_and_a_new_hosted_repository_works(store, tmp_path):
    cli("store", "add", "team", tmp_path / "missing", status=1)
    assert list((store.root / "stores").iterdir()) == []
    git(tmp_path, "clone", "-q", "--bare", make_repo(tmp_path / "readme"), "hosted.git")
    for _ in range(2):
        store.store_add("team", str(tmp_path / "hosted.git"))
    assert store.sync()["stores"][0]["sent"] == 1


def test_remove_protects_unsynced_work_and_ends_the_projects_setting(store, url):
    store.store_add("team", url)
    store.config("project_stores.shop", "team")
    store.add("Ship on Tuesdays", project="shop", store="team")
    assert "`share` offers it shop" in cli("store", "list").stdout
    assert "remote lacks" in cli("store", "remove", "team", status=1).stderr
    store.sync()
    cli("store", "remove", "team")
    assert live(store) == []
    assert list((store.root / "stores").iterdir()) == []
    assert store.config("project_stores") == {}


def test_the_workflow_validates_a_checkout(store, tmp_path):
    checkout = tmp_path / "checkout"
    git(tmp_path, "clone", "-q", store.root, checkout)
    workflow = yaml.safe_load((checkout / ".github/workflows/validate.yml").read_text())
    step = ["bash", "-ec", workflow["jobs"]["validate"]["steps"][-1]["run"]]
    run(step, cwd=checkout)
    commit_files(checkout, {"memories/global/active/bad.md": memory_file("x", importance="huge")})
    assert "bad.md:4" in run(step, cwd=checkout, status=1).stderr


def hook_that_marks(file):
    entry = f"      - {{id: mark, name: mark, entry: touch {file}, language: system}}\n"
    return f"repos:\n  - repo: local\n    hooks:\n{entry.replace('}', ', pass_filenames: false}')}"


def by_sync(store, other, url):
    other.sync()
    store.sync()


def by_pull_of_a_url(store, other, url):
    git(store.root, "pull", "-q", other.root, "main")
    (store.root / ".git/FETCH_HEAD").unlink()


def by_squash(store, other, url):
    git(store.root, "pull", "-q", "--squash", other.root, "main")
    git(store.root, "commit", "-qm", "Squashed")
    (store.root / ".git/FETCH_HEAD").unlink()


def by_cherry_pick(store, other, url):
    git(store.root, "fetch", "-q", other.root, "main")
    git(store.root, "cherry-pick", "FETCH_HEAD")


def with_an_own_edit_on_top(store, other, url):
    by_sync(store, other, url)
    commit_files(store.root, {HOOK: (store.root / HOOK).read_text() + "# mine\n"})


@pytest.mark.parametrize(
    "arrive", [by_sync, by_pull_of_a_url, by_squash, by_cherry_pick, with_an_own_edit_on_top]
)
@pytest.mark.slow
def test_a_hook_from_elsewhere_waits_for_trust(store, url, tmp_path, arrive):
    store.sync(remote=url)
    other, mark = clone(url, tmp_path / "other"), tmp_path / "ran"
    commit_files(other.root, {HOOK: hook_that_marks(mark)})
    arrive(store, other, url)
    store.add("Still works")
    write(store.root, "memories/global/active/bad.md", "no header")
    git(store.root, "add", "-A")
    assert "front matter" in git(store.root, "commit", "-m", "Bad", status=1)
    git(store.root, "reset", "-q", "--hard")
    assert f"touch {mark}" in cli("trust", status=1).stdout
    assert not mark.exists()
    cli("trust", "--yes")
    store.add("Now it runs")
    assert mark.exists()


def test_own_edits_stay_trusted_and_a_clones_do_not(store, url, tmp_path, notices):
    commit_files(store.root, {"mkdocs.yml": "site_name: First\n"})
    commit_files(store.root, {"mkdocs.yml": "site_name: Second\n"})
    assert store.sync(remote=url)["stores"][0]["untrusted"] == []
    other = clone(url, tmp_path / "other", notify=notices.append)
    assert "memtool trust" in notices[-1]
    with pytest.raises(MemtoolError, match="memtool trust"):
        other.site_build()
    (change,) = other.trust(lambda change: True)
    assert "+site_name: Second" in change["diff"]
    write(other.root, "mkdocs.yml", "site_name: Mine\n")
    assert other.trust() == []


SCRIPTED = {
    "hook": (HOOK, hook_that_marks("x").replace("touch x", "python tools/run.py"), "tools/run.py"),
    "site hook": ("mkdocs.yml", "hooks: [tools/run.py]\n", "tools/run.py"),
    "what a script imports": ("mkdocs.yml", "hooks: [tools/run.py]\n", "tools/helper.py"),
}


@pytest.mark.parametrize(("config", "text", "script"), SCRIPTED.values(), ids=SCRIPTED)
@pytest.mark.slow
def test_a_script_of_a_trusted_configuration_waits_too(store, url, tmp_path, config, text, script):
    def use():
        cli("add", str(len(store.list())))
        return cli("site", "build", status=None)

    commit_files(store.root, {config: text, "tools/run.py": "import helper", "tools/helper.py": ""})
    assert store.sync(remote=url)["stores"][0]["untrusted"] == []
    other, mark = clone(url, tmp_path / "other"), tmp_path / "ran"
    commit_files(other.root, {script: f"open({str(mark)!r}, 'w')", "README.md": "Welcome"})
    other.sync()
    assert store.sync()["stores"][0]["untrusted"] == [script]
    assert use().returncode == (config != HOOK)
    assert not mark.exists()
    assert "+open(" in cli("trust", "--yes").stdout
    assert use().returncode == 0
    assert mark.exists()


@pytest.mark.parametrize(
    ("config", "path"),
    [("INHERIT: base.yml", "base.yml"), ("theme: {custom_dir: look}", "look/main.html")],
)
def test_what_the_site_configuration_loads_waits_too(store, url, tmp_path, config, path):
    commit_files(store.root, {"mkdocs.yml": config, path: "site_name: Ours"})
    store.sync(remote=url)
    other = clone(url, tmp_path / "other")
    commit_files(other.root, {path: "site_name: Theirs"})
    by_pull_of_a_url(store, other, url)
    with pytest.raises(MemtoolError, match=f"{path}.*may be run by mkdocs.yml"):
        store.site_build()


@pytest.mark.slow
def test_a_pulled_module_is_never_imported(store, url, tmp_path):
    commit_files(store.root, {"mkdocs.yml": "site_name: Ours\n"})
    store.sync(remote=url)
    other, mark = clone(url, tmp_path / "other"), tmp_path / "ran"
    modules = ["yaml", "mkdocs", "git", "click", "json", "pre_commit", "git_filter_repo"]
    commit_files(other.root, {f"{name}.py": f"open({str(mark)!r}, 'w')" for name in modules})
    by_sync(store, other, url)
    for program in (["memtool"], [sys.executable, "-m", "memtool"]):
        for command in ("add Tabs", "site build", "forget tabs --yes"):
            run([*program, *command.split()], cwd=store.root)
    write(store.root, "memories/global/active/typed.md", memory_file("Typed"))
    git(store.root, "add", "-A")
    git(store.root, "commit", "-m", "Through the hook")
    assert not mark.exists()
