import pytest
from support import cli, cli_json, commit_files, git, make_repo, memory_file, texts

from memtool import MemtoolError, Store
from memtool.inject import globs
from memtool.store import detached


@pytest.fixture
def shop(shop, home):
    commit_files(home / "shop", {"src/支付.py": "1", "src/old.py": "1", "docs/a.md": "1"})
    return shop


def why(store):
    return [found.to_json()["why"] for found in store.stale()]


def short_head(store):
    return git(store.cwd, "rev-parse", "HEAD")[:7]


def rename(store, old, new):
    git(store.cwd, "mv", old, new)
    git(store.cwd, "commit", "-qm", "Rename")
    return short_head(store)


def test_files_that_merely_changed_are_listed_only_on_request(shop):
    memory = shop.add("Payment callbacks retry", paths="src/*.py")
    assert memory.verified_at == git(shop.cwd, "rev-parse", "HEAD")
    git(shop.cwd, "rm", "-q", "src/old.py")
    commit_files(shop.cwd, {"src/支付.py": "2"})
    head = git(shop.cwd, "rev-parse", "HEAD")
    assert cli_json("stale") == []
    assert "caution" not in shop.inject("payment callbacks retry").block
    (found,) = cli_json("stale", "--all")
    assert (found["changed"], found["gone"]) == (["src/支付.py"], ["src/old.py"])
    assert [commit["commit"] for commit in found["commits"]] == [head]
    assert f"{head[:8]} " in cli("stale", "--all").stdout
    assert cli_json("verify", memory.short_id)["verified_at"] == head
    assert "Memtool-Action: verify" in git(shop.root, "log", "-1")
    assert shop.stale(changed=True) == []


def test_the_caution_says_why_until_the_memories_are_verified(shop):
    commit_files(shop.cwd, {"CHANGES.rst": "news\n", "pay.py": "def retry_later(): pass\n"})
    notes = shop.add("Release notes go in CHANGES.rst")
    retry = shop.add("支付回调用retry_later重试")
    commit = rename(shop, "CHANGES.rst", "CHANGES.md")
    renamed = f"`CHANGES.rst` is now `CHANGES.md`, since {commit}"
    assert f'caution="stale: {renamed}"' in shop.inject("where do release notes go?").block
    assert f"CHANGES.rst (stale: {renamed})" in shop.inject(start=True, session="new").block
    commit_files(shop.cwd, {"pay.py": "", "docs/a.md": "We had retry_later."})
    assert sorted(why(shop)) == [renamed, f"`retry_later` is gone, since {short_head(shop)}"]
    assert shop.status()["stale"] == 2
    assert len(cli_json("verify", notes.short_id, retry.short_id)) == 2
    assert shop.stale() == []
    assert "caution" not in shop.inject("where do release notes go?").block


@pytest.mark.parametrize(
    ("text", "before", "after", "reason"),
    [
        ("MAX_TRIES is 3", "MAX_TRIES = 3", "MAX_TRIES = 5", "`MAX_TRIES` no longer has 3"),
        ("MAX_TRIES is 5", "MAX_TRIES = 3", "MAX_TRIES = 5", None),
        ("add_tag takes a list", "add_tag(tags)", "add_tag(one)", "the code with `add_tag` was"),
        ("add_tag takes a list", "add_tag(tags)", "  add_tag(tags, strict)", None),
        ("We host on GitHub", "# GitHub", "", None),
    ],
)
def test_what_a_change_to_a_named_line_shows(shop, text, before, after, reason):
    commit_files(shop.cwd, {"app.py": before})
    shop.add(text)
    commit_files(shop.cwd, {"app.py": after})
    if reason:
        assert why(shop)[0].startswith(reason)
    else:
        assert why(shop) == []


@pytest.mark.slow
def test_a_plan_is_stale_if_the_code_was_written_without_what_it_names(shop):
    shop.add("The worker will use `lease_job`", paths="worker/*.py")
    shop.add("The worker will use `poll_jobs`", paths="worker/*.py")
    commit_files(shop.cwd, {"worker/main.py": "poll_jobs()"})
    reason = f"`worker/*.py` was written later, without `lease_job`, since {short_head(shop)}"
    assert why(shop) == [reason]


def test_paths_follow_renames_even_after_a_verification(shop):
    commit_files(shop.cwd, {"src/pay.py": "charge()\n"})
    memory = shop.add("Charges are idempotent", paths="src/pay.py")
    rename(shop, "src/pay.py", "src/billing.py")
    rename(shop, "src/billing.py", "src/money.py")
    assert shop.stale() == []
    shop.verify(memory.id)
    commit_files(shop.cwd, {"src/money.py": "refund()\n"})
    assert [found.changed for found in shop.stale(changed=True)] == [["src/money.py"]]


@pytest.mark.parametrize("is_committed_first", [True, False])
def test_code_that_only_another_branch_has_is_marked(shop, is_committed_first):
    git(shop.cwd, "checkout", "-qb", "rewrite")
    if is_committed_first:
        commit_files(shop.cwd, {"cart2.py": "1"})
    shop.add("The cart now lives in cart2.py", paths="cart2.py")
    commit_files(shop.cwd, {"cart2.py": "2"})
    assert "caution" not in shop.inject("where does the cart live?").block
    git(shop.cwd, "checkout", "-q", "-")
    assert "`cart2.py` is not on this branch" in shop.inject("where does the cart live?").block
    shop.verify(shop.stale()[0].memory.id)
    assert shop.stale() == []


def test_a_large_change_is_left_to_one_background_process(shop, monkeypatch):
    started = []
    monkeypatch.setattr(detached, "start", lambda home, *args, cwd: started.append(args))
    shop.add("Old orders are handled in src/old.py")
    git(shop.cwd, "rm", "-q", "src/old.py")
    commit_files(shop.cwd, {f"lib/{number}.py": "2" for number in range(100)})
    for _ in range(2):
        assert "caution" not in shop.inject("where are old orders handled?").block
    assert started == [("stale", "--background")]
    shop.resolve_stale(background=True)
    assert "`src/old.py` is gone" in shop.inject("where are old orders handled?").block


def test_a_reverted_change_and_an_older_checkout_are_not_stale(shop):
    commit_files(shop.cwd, {"docs/a.md": "2"})
    shop.add("Docs are generated", paths="docs")
    commit_files(shop.cwd, {"docs/a.md": "3"})
    commit_files(shop.cwd, {"docs/a.md": "2"})
    assert shop.stale(changed=True) == []
    git(shop.cwd, "checkout", "-q", "HEAD~3")
    assert shop.stale(changed=True) == []


@pytest.mark.parametrize("verified_at", ['""', "f" * 40, "--output=x"])
def test_without_a_known_commit_the_date_counts(shop, verified_at):
    note = memory_file("Typed", paths="docs/**", verified_at=verified_at, created="2090-01-01")
    folders = ("projects/shop", "global")
    commit_files(shop.root, {f"memories/{folder}/active/typed.md": note for folder in folders})
    assert shop.stale(changed=True) == []
    commit_files(shop.cwd, {"docs/a.md": "2"}, env={"GIT_COMMITTER_DATE": "2091-01-01T00:00:00"})
    assert [found.memory.project for found in shop.stale(changed=True)] == ["shop"]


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


@pytest.mark.slow
def test_a_teams_memory_is_confirmed_for_oneself(shop):
    team = Store.init(shop.root / "stores/team", model=False)
    memory = shop.add("Old orders are handled in src/old.py", store="team")
    rename(shop, "src/old.py", "src/orders.py")
    before = git(team.root, "rev-parse", "HEAD")
    assert len(shop.stale()) == 1
    assert "for you only" in cli("verify", memory.short_id).stdout
    assert shop.stale() == []
    assert git(team.root, "rev-parse", "HEAD") == before
    shop.verify(memory.id, team=True)
    assert shop.show(memory.id).verified_at == git(shop.cwd, "rev-parse", "HEAD")
