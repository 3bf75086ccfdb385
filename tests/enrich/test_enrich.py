import time

import pytest
from support import cli, git, texts, write
from support.conversations import claims, talk
from support.stand_in import Model

from memtool import MemtoolError, Store
from memtool.store import reports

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


@pytest.mark.slow
def test_it_follows_a_write_in_the_background(shop, writer):
    earlier = shop.add("Written while it was off.")
    shop.config("capture.enrich", True)
    added = [shop.add(DRAFTS), shop.add("Squash when merging.")]
    deadline = time.monotonic() + 60
    while not all(shop.show(m.id).cues for m in added) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert [[*shop.show(m.id).cues] for m in [*added, earlier]] == [["ship it"], ["ship it"], []]


@pytest.mark.slow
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


def sent_texts(writer):
    material = writer.material
    return [memory["text"] for memory in material["memories"] + material["others"]]


def in_background(store, *memories):
    """Queue these as a write does, and do the background process's work here."""
    for memory in memories:
        write(store.root, f".git/memtool/to-enrich/all.{memory.id}", "")
    return store.enrich(background=True)


def test_nothing_of_a_project_that_is_off_is_sent_from_anywhere(shop, writer, home):
    earlier = shop.add("The merger closes in March.")
    shop.config("capture.enrich", True)
    cli("project", "off")
    during = [shop.add("The merger is secret."), shop.add("The merger is big.", project="global")]
    assert not (shop.root / ".git/memtool/to-enrich").exists()
    shop.config("capture.enrich", False)
    with pytest.raises(MemtoolError, match="off"):
        shop.enrich()

    elsewhere = Store.open(cwd=home)
    public = elsewhere.add("A merger needs a lawyer.")
    in_background(elsewhere, earlier, *during, public)
    assert sent_texts(writer) == [public.text]

    cli("project", "on")
    time.sleep(1)  # a memory's date has whole seconds
    later = shop.add("The merger is announced.")
    in_background(shop, *during, later)
    assert later.text in sent_texts(writer)
    assert not {memory.text for memory in during} & set(sent_texts(writer))


def test_what_it_does_in_the_background_is_reported_later(store, writer):
    parts = ["Staging listens on 6543.", "Commit messages are in English."]
    old = store.add(" ".join(parts))
    found = {"kind": "several", "ids": [old.short_id], "proposed": [{"text": t} for t in parts]}
    writer.says({"problems": [found]}, LABEL_ALL)
    in_background(store, old)
    labelled, proposed = (report.message for report in reports.unseen(store.repo, None))
    assert labelled == f"labelled 1 memory ({old.short_id})"
    assert proposed.startswith("proposed 2 replacements")
    assert "memtool review" in proposed


def test_a_memory_that_is_forgotten_during_one_call_is_not_sent_in_the_next(store, writer):
    store.config("capture.context_tokens", 4096)
    filler = "It listens on a port of its own, and nothing else may use that port. " * 12
    memories = [store.add(f"Service {name}. {filler}", title=name) for name in "ABCDEF"]
    last = store.add("The zanzibar deal closes in May.")
    is_first_call = f"len(open({str(writer.home / 'prompts')!r}).readlines()) == 1"
    forget = f"import memtool\nif {is_first_call}: memtool.Store.open().forget({last.id!r})"
    writer.says({"memories": [], "problems": []}, forget)
    result = store.enrich([memory.id for memory in [*memories, last]])
    assert result.pending == []
    assert len(writer.prompts) > 1
    assert "zanzibar" not in " ".join(writer.prompts[1:])
