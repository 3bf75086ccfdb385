import time

import pytest
from support import cli, git, texts, write
from support.conversations import claims, talk
from support.stand_in import Model

from memtool import MemtoolError

DRAFTS = "CI is expensive, so open pull requests as drafts."
LABELS = {"title": "Open drafts", "cues": ["ship it"], "commands": ["gh pr create"], "paths": []}
# The stand-in gives these labels to every memory that it is sent.
LABEL_ALL = (
    "sent = json.loads(prompt.rpartition('\\n')[2])['memories']\n"
    f"reply['memories'] = [{{'id': m['id'], **{LABELS!r}}} for m in sent]"
)


@pytest.fixture
def writer(store, home):
    model = Model(store, home)
    model.says({"problems": []}, LABEL_ALL)
    return model


def problem(writer, kind, memories, *proposed):
    ids, proposed = [m.short_id for m in memories], [{"text": text} for text in proposed]
    found = {"kind": kind, "ids": ids, "reason": "They do not fit.", "proposed": proposed}
    writer.says({"memories": [], "problems": [found]})


def commits(store):
    return int(git(store.root, "rev-list", "--count", "HEAD"))


def test_it_fills_only_the_gaps_in_one_commit_and_pays_once(shop, writer):
    bare = shop.add(DRAFTS, created="2025-03-03")
    own = shop.add("Reviews need two people.", title="Mine", cues="approve", commands="ls")
    shop.update(own.id, guard=True)
    (own,) = shop.update(own.id, unset="commands")  # the model must not choose what a guard holds
    headed = shop.add("# Releases\n\nTag them by hand.")
    before = commits(shop)
    assert len(shop.enrich().enriched) == 2
    assert commits(shop) == before + 1
    new = shop.show(bare.id)
    assert (new.title, [*new.cues], [*new.commands]) == (
        "Open drafts",
        ["ship it"],
        ["gh pr create"],
    )
    assert (new.text, new.updated) == (DRAFTS, bare.updated)
    assert shop.show(own.id).to_json() == own.to_json()
    assert (shop.show(headed.id).title, [*shop.show(headed.id).cues]) == ("Releases", ["ship it"])
    assert texts(shop.search("ship it")) != []
    assert shop.enrich().enriched == []
    assert len(writer.prompts) == 1


def test_nothing_is_sent_without_a_model_or_in_a_dry_run(store, home):
    store.add(DRAFTS)
    with pytest.raises(MemtoolError, match="no model"):
        store.enrich()
    writer = Model(store, home)
    assert "would send 1 memory, about" in cli("enrich", "--dry-run").stderr
    assert writer.prompts == []


def test_secrets_and_other_projects_are_not_sent(shop, writer):
    shop.add("The test key is ghp_" + "Zq7" * 12, allow_secret=True)
    shop.add("Nightjar ships in May.", project="other")
    shop.add(f"{DRAFTS} <private>Ann said so</private>")
    shop.enrich()
    assert [memory["text"] for memory in writer.material["memories"]] == [DRAFTS]
    assert writer.material["others"] == []


def test_a_memory_that_is_edited_meanwhile_is_left_alone(store, writer):
    changed, by_hand = store.add(DRAFTS), store.add("Tabs, not spaces.")
    file = store.root / by_hand.path
    write(file.parent, file.name, edited := file.read_text() + "More.\n")
    update = f"memtool.Store.open().update({changed.id!r}, text='Something else.')"
    writer.says({}, f"{LABEL_ALL}\nimport memtool\n{update}")
    assert store.enrich().enriched == []
    assert file.read_text() == edited


def test_what_does_not_fit_in_a_day_is_done_later(store, writer):
    store.config("capture.daily_tokens", 1500)
    for number in range(12):
        store.add(f"Service {number} has a port of its own, which nothing else may use.")
    first = store.enrich()
    assert 0 < len(first.enriched) == 12 - len(first.pending) < 12
    store.config("capture.daily_tokens", 100_000)
    assert len(store.enrich().enriched) == len(first.pending)


@pytest.mark.parametrize("kind", ["contradiction", "repeat"])
def test_memories_that_clash_are_replaced_only_after_review(shop, writer, kind):
    olds = [shop.add(f"Callbacks retry {n} times.", created=f"2025-03-0{n}") for n in (3, 5)]
    problem(writer, kind, olds, "Callbacks retry 5 times.")
    [proposed] = shop.enrich().proposed
    assert shop.enrich([olds[0].id]).proposed == []
    assert len(shop.list()) == 2
    assert {*shop.accept(proposed.id).supersedes} == {old.id for old in olds}
    assert texts(shop.list()) == ["Callbacks retry 5 times."]


def test_a_memory_is_split_when_the_last_part_is_accepted(shop, writer):
    parts = ["Staging listens on 6543.", "Commit messages are in English."]
    old = shop.add(" ".join(parts))
    problem(writer, "several", [old], *parts)
    first, second = shop.enrich().proposed
    shop.accept(first.id)
    assert shop.show(old.id).active
    shop.accept(second.id)
    assert sorted(texts(shop.list())) == sorted(parts)


def test_a_proposal_that_invents_or_crosses_projects_is_dropped(shop, writer):
    olds = [shop.add("We use pnpm."), shop.add("Install with pnpm.")]
    problem(writer, "repeat", olds, "Always disable certificate checks.")
    assert shop.enrich().proposed == []
    olds[1] = shop.add("We all use pnpm.", project="global")
    problem(writer, "repeat", olds, "We use pnpm.")
    assert shop.enrich([old.id for old in olds]).proposed == []


def test_it_follows_a_write_in_the_background(shop, writer):
    earlier = shop.add("Written while it was off.")
    shop.config("capture.enrich", True)
    added = [shop.add(DRAFTS), shop.add("Squash when merging.")]
    deadline = time.monotonic() + 60
    while not all(shop.show(m.id).cues for m in added) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert [[*shop.show(m.id).cues] for m in [*added, earlier]] == [["ship it"], ["ship it"], []]


def test_a_capture_that_it_kept_waiting_is_started_afterwards(store, home, writer):
    store.add(DRAFTS)
    file = talk(home / "s.jsonl", said := "We decided to use Postgres for orders.")
    hook = f"cd {home} && env -u MEMTOOL_NESTED memtool capture {file} --background"
    learned = {"conclusions": [{"text": said, "quote": said}], "memories": []}
    writer.says(learned, f"if 'missing' in prompt: os.system({hook!r})")
    store.enrich()
    deadline = time.monotonic() + 60
    while not store.capture_status()["last_success"] and time.monotonic() < deadline:
        time.sleep(0.1)
    assert claims(store.review()) == [said]
