import json

import pytest
from support import cli, commit_files, git
from support.stand_in import Model

from memtool import MemtoolError
from memtool.inject.block import count_tokens
from memtool.store import detached, reports

DECISION = "merge_tags keeps the first casing of each tag"
BEFORE = "def merge_tags(tags):\n    return first_casing(tags)\n"
AFTER = "def merge_tags(tags):\n    return lowered(tags)\n"


@pytest.fixture
def started(monkeypatch):
    """The background processes that would have been started."""
    commands = []
    monkeypatch.setattr(detached, "start", lambda home, *args, cwd: commands.append(args))
    return commands


@pytest.fixture
def model(shop, home, started):
    return Model(shop, home)


@pytest.fixture
def memory(shop):
    """A decision, and a later commit that changes its code."""
    commit_files(shop.cwd, {"tags.py": BEFORE})
    memory = shop.add(DECISION, type="decision")
    shop.add("Invoices are sent on Mondays")
    commit_files(shop.cwd, {"tags.py": AFTER})
    git(shop.cwd, "commit", "-q", "--amend", "-m", "Simplify")
    return memory


def head(store):
    return git(store.cwd, "rev-parse", "HEAD")


def verdict(name, commit="", text=""):
    item = {"id": "1", "verdict": name, "why": "Tags are lowered.", "commit": commit, "text": text}
    return {"verdicts": [item]}


def test_what_holds_is_verified_and_not_sent_again(shop, memory, model):
    model.says(verdict("holds"))
    assert "verified 1" in cli("stale", "--resolve").stderr
    (entry,) = model.material
    assert entry["commits"] == [f"{head(shop)[:7]} Simplify"]
    assert "- return first_casing(tags)\n+ return lowered(tags)" in entry["code"]["tags.py"]
    assert shop.show(memory.id).verified_at == head(shop)
    commit_files(shop.cwd, {"other.py": "1"})
    shop.resolve_stale()
    assert len(model.prompts) == 1


def test_a_breaking_commit_is_named_until_the_code_is_mended(shop, memory, model, started):
    shop.inject("hello")
    assert started == [("stale", "--background")]
    model.says(verdict("broken", head(shop)[:7]))
    shop.resolve_stale(background=True)
    named = f"commit {head(shop)[:7]} broke"
    assert f"still holds, but {named} it: Tags are lowered" in shop.inject(DECISION).block
    assert named in str(reports.unseen(shop.repo, None)[0])
    assert [(found.verdict, found.proposal) for found in shop.stale()] == [("broken", "")]

    commit_files(shop.cwd, {"tags.py": BEFORE})
    assert shop.stale() == []
    shop.resolve_stale()
    assert len(model.prompts) == 1


@pytest.mark.parametrize("decide", ["accept", "reject"])
def test_a_new_wording_is_listed_until_it_is_decided(shop, memory, model, decide):
    model.says(verdict("outdated", head(shop)[:7], "merge_tags lowers every tag"))
    shop.resolve_stale()
    assert "a new wording waits" in cli("stale").stdout
    (candidate,) = shop.review()
    getattr(shop, decide)(candidate.memory.id)
    assert shop.stale() == []
    assert shop.show(memory.id).active == (decide == "reject")


@pytest.mark.parametrize(("names_a_commit", "proposal"), [(True, "retire"), (False, "")])
@pytest.mark.slow
def test_only_a_commit_can_overturn_a_decision(shop, memory, model, names_a_commit, proposal):
    model.says(verdict("outdated", head(shop) if names_a_commit else "1234567"))
    shop.resolve_stale()
    assert [found.proposal for found in shop.stale()] == [proposal]
    assert shop.show(memory.id).active


def test_a_large_change_is_sent_in_few_tokens_and_without_secrets(shop, memory, model):
    key = "AKIA" + "J7Q2M4XW9TR5BN3K"
    filler = [f"merge_tags(tags, casing={number})" for number in range(500)]
    commit_files(shop.cwd, {"tags.py": "\n".join([f"first_casing_of_each_tag = '{key}'", *filler])})
    model.says(verdict("unsure"))
    shop.resolve_stale()
    assert count_tokens(model.prompts[0]) <= 1000
    assert "first_casing_of_each_tag" in json.dumps(model.material)
    assert key not in model.prompts[0]


@pytest.mark.slow
def test_nothing_is_sent_over_the_cap_or_while_off(shop, memory, model):
    shop.config("capture.daily_tokens", 100)
    assert [waiting.id for waiting in shop.resolve_stale().pending] == [memory.id]
    shop.config("capture.daily_tokens", 100_000)
    shop.project_off()
    shop.resolve_stale(background=True)
    with pytest.raises(MemtoolError, match="off in this repository"):
        shop.resolve_stale()
    assert model.prompts == []
