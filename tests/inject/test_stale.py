import pytest
from support import cli, cli_json, commit_files, git, make_repo, memory_file, texts

from memtool import MemtoolError, Store
from memtool.inject import globs


@pytest.fixture
def shop(shop, home):
    commit_files(home / "shop", {"src/支付.py": "1", "src/old.py": "1", "docs/a.md": "1"})
    return shop


def test_changed_and_removed_files_make_a_memory_stale_until_it_is_verified(shop):
    memory = shop.add("Payment callbacks retry", paths="src/*.py")
    shop.add("Docs are generated", paths="docs")
    assert memory.verified_at == git(shop.cwd, "rev-parse", "HEAD")
    commit_files(shop.cwd, {"README.md": "unrelated"})
    assert "stale" not in shop.inject("payment callbacks retry").block
    git(shop.cwd, "rm", "-q", "src/old.py")
    commit_files(shop.cwd, {"src/支付.py": "2"})
    head = git(shop.cwd, "rev-parse", "HEAD")
    (found,) = cli_json("stale")
    assert (found["id"], found["changed"], found["gone"]) == (
        memory.id,
        ["src/支付.py"],
        ["src/old.py"],
    )
    assert [commit["commit"] for commit in found["commits"]] == [head]
    assert f"{head[:8]} " in cli("stale").stdout
    assert 'caution="stale' in shop.inject("payment callbacks retry").block
    assert 'caution="stale' in shop.inject_files(["src/new.py"]).block
    assert cli_json("verify", memory.short_id)["verified_at"] == head
    assert "Memtool-Action: verify" in git(shop.root, "log", "-1")
    assert shop.stale() == []
    assert "stale" not in shop.inject("payment callbacks retry").block


def test_a_reverted_change_and_an_older_checkout_are_not_stale(shop):
    commit_files(shop.cwd, {"docs/a.md": "2"})
    shop.add("Docs are generated", paths="docs")
    commit_files(shop.cwd, {"docs/a.md": "3"})
    commit_files(shop.cwd, {"docs/a.md": "2"})
    assert shop.stale() == []
    git(shop.cwd, "checkout", "-q", "HEAD~3")
    assert shop.stale() == []


@pytest.mark.parametrize("verified_at", ['""', "f" * 40, "--output=x"])
def test_without_a_known_commit_the_date_counts(shop, verified_at):
    note = memory_file("Typed", paths="docs/**", verified_at=verified_at, created="2090-01-01")
    folders = ("projects/shop", "global")
    commit_files(shop.root, {f"memories/{folder}/active/typed.md": note for folder in folders})
    assert shop.stale() == []
    commit_files(shop.cwd, {"docs/a.md": "2"}, env={"GIT_COMMITTER_DATE": "2091-01-01T00:00:00"})
    assert [found.memory.project for found in shop.stale()] == ["shop"]


def test_verify_needs_the_memorys_own_repository(shop, home):
    memory = shop.add("Docs are generated", paths="docs")
    for elsewhere in (home, make_repo(home / "other")):
        with pytest.raises(MemtoolError, match="project's git repository"):
            Store.open(cwd=elsewhere).verify(memory.id)
        assert texts(Store.open(cwd=elsewhere, project="shop").stale()) == []


@pytest.mark.parametrize(
    ("patterns", "covered", "not_covered"),
    [
        ("src/*.py", "src/a.py", "src/x/a.py"),
        ("src/**/*.py", "src/a.py", "lib/src/a.py"),
        ("src/**", "src/x/y/a.py", "src"),
        ("*.{ts,tsx}", "web/a.tsx", "web/a.js"),
        ("./src/pay/", "src/pay/a.py", "src/payroll.py"),
        ("Src\\Pay", "src/pay/a.py", "pay/a.py"),
        ("/README.md", "README.md", "docs/README.md"),
        ("/work/shop/src", "src/a.py", "lib/src/a.py"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("src !*_test.go", "src/a.go", "src/a_test.go"),
        ("**/" * 200 + "z", "a/" * 50 + "z", "a/" * 50 + "y"),
    ],
    ids=lambda value: value[:20],
)
def test_globs(patterns, covered, not_covered):
    assert globs.matching(patterns.split(), [covered, not_covered], "/work/shop") == [covered]
