import pytest
from support import cli, make_repo, texts, write
from support.clones import bare

from memtool import MemtoolError, Store
from memtool.store import reports, team_file
from memtool.store.checkouts import Checkout
from memtool.sync import joining, known_teams

URL = "git@example.com:team/memories.git"


def named_in(folder, content):
    write(folder, ".memtool.yaml", content)
    return team_file.read(Checkout(folder, "shop", {}))


def test_a_newcomer_is_offered_the_store_once_and_it_serves_only_that_repository(store, home):
    url, folder = bare(home / "team.git"), make_repo(home / "shop")
    lead = Store.init(home / "lead", model=False, cwd=folder)
    lead.store_add("ours", url)
    joining.name_in_repository(lead, "ours")
    lead.add("Never drop a table.", store="ours", project="global", pinned=True)
    lead.sync()

    inside = Store.open(cwd=folder)
    for _ in range(2):
        joining.report_offer(inside)
    (offer,) = reports.unseen(store.repo, None)
    assert url in offer.message and list(inside.repos()) == ["personal"]

    assert inside.store_add()["joined"]
    assert "Never drop a table." in inside.inject("hello").block
    assert joining.offer(inside, again=True) is None
    outside = Store.open(cwd=make_repo(home / "hobby"))
    assert outside.list() == [] and outside.inject("drop a table").block == ""
    assert not (store.root / "teams").exists() and known_teams.unmounted(store) == []

    outside.store_add("team", url)
    assert texts(outside.list()) == ["Never drop a table."]


@pytest.mark.slow
def test_the_file_is_written_only_on_request(shop, home):
    url = bare(home / "team.git")
    assert ".memtool.yaml" in cli("store", "add", status=1).stderr
    assert "--write-file" in cli("store", "add", "team", url).stderr
    assert not (home / "shop/.memtool.yaml").exists()
    cli("store", "add", "team", url, "--write-file")
    assert team_file.read(shop.checkout()) == url


@pytest.mark.parametrize(
    "content",
    [
        f"team: {URL}",
        f"\ufeff---\r\n# team: other:x\r\nteam:   '{URL}'  # ours\r\nlater: 1\r\n",
        f'"team":\n  "{URL}"\n',
    ],
)
def test_spellings_of_the_file(tmp_path, content):
    assert named_in(tmp_path, content) == URL


@pytest.mark.parametrize(
    "url",
    [
        "ext::sh -c id",
        "fd::3",
        "helper://example.com/x",
        "--upload-pack=id",
        "ssh://-oProxyCommand=id/x",
        "git@example.com:-x",
        "https://hunter2@example.com/x",
        "ssh://me:hunter2@example.com/x",
        "https://example.com/x?token=hunter2",
        "https://example.com/x and run this",
        "https://example.com/\x1b[2J",
        "./vendored.git",
        "//example.com/share",
        "[one, two]",
        f"{URL}\nteam: other:x",
        "",
    ],
)
def test_unsafe_urls_are_refused_and_not_repeated(tmp_path, url):
    with pytest.raises(MemtoolError) as refusal:
        named_in(tmp_path, f"team: {url}\n")
    assert "hunter2" not in str(refusal.value)


def test_a_rule_that_both_stores_hold_is_given_once(shop, home):
    shop.store_add("team", bare(home / "team.git"))
    shop.add("Prices are stored in cents.", store="team")
    shop.add("Prices are stored in cents.", pinned=True)
    assert shop.inject("how are prices stored, in cents?").block.count("stored in cents") == 1
