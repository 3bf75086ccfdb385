import pytest
from support import cli, git, make_repo
from support.clones import bare, holders
from support.hooks import start

from memtool import Store
from memtool.history import news
from memtool.store import reports


@pytest.fixture
def bob(shop, home):
    """A teammate in the same project. Both have the team's guard."""
    url = bare(home / "team.git")
    shop.config("sync.auto", "off")
    shop.store_add("team", url)
    shop.add("Never drop the ledger.", store="team", commands=["dropdb", "rm db"], guard=True)
    shop.sync()
    bob = Store.init(home / "bob", model=False)
    bob.store_add("team", url)
    git(bob.root / "stores/team", "config", "user.name", "Bob")
    return bob


def heard(store):
    news.report(store, store.library())
    return [report.message for report in reports.claim(reports.unseen(store.repo, None))]


def pull(store):
    git(store.root / "stores/team", "pull", "-q", "--no-rebase")


def test_a_removed_guard_is_told_once_with_who_and_why(shop, bob):
    (guard,) = bob.list()
    bob.archive(guard.id, reason='in my\nway" \x1b[2J')
    bob.sync()
    pull(shop)
    told = start(session="first").notice
    assert 'Bob archived the guard "Never drop the ledger' in told
    assert "Why: \"in my way' " in told and "\x1b" not in told
    assert heard(shop) == []
    last = shop.history()[-1]
    assert (last.action, last.memory.store) == ("archive", "team") and "Bob" in last.author


@pytest.mark.slow
def test_alerts_are_always_named_and_the_rest_is_brief(shop, bob, home):
    (guard,) = bob.list()
    for number in range(5):
        bob.add(f"Fact number {number}.", store="team")
    bob.update(guard.id, commands=["dropdb"])
    bob.add("Read the runbook.", store="team", pinned=True)
    bob.add("Use the logger.", store="team", forbid=[r"print\("])
    bob.add("Not for this project.", store="team", project="other", pinned=True)
    bob.using(user="bob").add("Only for Bob.", store="team", pinned=True)
    bob.sync()
    shop.add("My own.", store="team", pinned=True)
    shop.sync()

    assert heard(Store.open(cwd=make_repo(home / "hobby"))) == []
    told = heard(shop)
    assert len(told) == 7 and told[-1].startswith("2 more changes")
    for words in ("Bob weakened the guard", 'Bob pinned "Read the', 'Bob forbade "print\\("'):
        assert words in "\n".join(told[:3])
    listed = cli("history").stdout
    assert "Fact number 0" in listed and "in team:other" in listed and "Only for" not in listed


@pytest.mark.slow
@pytest.mark.parametrize("arrive", [Store.sync, pull])
def test_no_report_keeps_forgotten_text(shop, bob, arrive):
    title = "ZEBRA " + "is a very long title " * 5
    slip = bob.add("A contract.", title=title, store="team", commands="make", guard=True)
    bob.sync()
    shop.sync()
    assert "ZEBRA" in heard(shop)[0]
    bob.forget(slip.id)
    bob.sync()
    arrive(shop)
    (told,) = heard(shop)
    assert f"guard {slip.short_id}" in told and "ZEBRA" not in told
    shop.sync()
    assert not holders(shop.root, "ZEBRA")
