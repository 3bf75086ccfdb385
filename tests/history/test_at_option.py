import pytest
from support import cli, commit_files, git, memory_file, texts

from memtool import MemtoolError, Store

PLAN = "memories/global/active/plan.md"


@pytest.fixture
def past(home):
    """A store whose one memory changed in March and in April, and expired in May."""
    root = home / ".memtool"
    root.mkdir()
    git(root, "init", "-q", "-b", "main")
    for day, text in [("2026-03-02", "Plan A"), ("2026-04-02", "Plan B")]:
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day}T12:00:00")
        files = {"config.yaml": "format: 1\n", PLAN: memory_file(text, expires="2026-05-01")}
        commit_files(root, files, env=dates)
    return Store.open()


@pytest.mark.parametrize(
    ("when", "believed"),
    [
        ("2026-03-01", []),
        ("2026-03-02", ["Plan A"]),
        ("2026年4月1日", ["Plan A"]),
        ("20260401", ["Plan A"]),
        ("2026-04-02 11:59", ["Plan A"]),
        ("2026-04-02T12:00:00", ["Plan B"]),
        ("2026-05-01", ["Plan B"]),
        ("2026-05-02", []),
        ("Yesterday", []),
        ("HEAD~", ["Plan A"]),
    ],
)
def test_what_was_believed_then(past, when, believed):
    assert texts(past.list(at=when)) == texts(past.search("plan", at=when)) == believed
    assert past.list() == []


def test_a_name_of_digits_is_a_commit_if_there_is_one(past):
    git(past.root, "tag", "1234511", "HEAD~")
    assert past.show("plan", at="1234511").text == "Plan A"


@pytest.mark.parametrize("when", ["soon", "03/04/2026", "--all", "HEAD~9"])
def test_a_time_that_cannot_be_read_is_refused(past, when):
    with pytest.raises(MemtoolError, match="is not a commit"):
        past.list(at=when)


def test_before_the_store_began_nothing_is_shown(past):
    assert "no memory matches" in cli("show", "plan", "--at", "2020-01-01", status=1).stderr


def test_a_memory_made_private_is_not_given_out_from_the_past(store):
    memory = store.add("Salary talks in May")
    Store.open(user="ann").update(memory.id, user="ann")
    assert Store.open(user="bob").list(at="HEAD~") == []
    assert texts(Store.open(user="ann").list(at="HEAD~")) == [memory.text]
