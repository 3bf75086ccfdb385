"""A statement that repeats, or contradicts, a stored one."""

import pytest
from support.conversations import talk

from memtool.inbox.contradictions import contradicts


def test_a_repeat_applies_its_new_fields_and_says_so(store, notices):
    first = store.add("Deploys are frozen.", expires="1d", tags="ops", cues=["release"])
    fields = {"expires": "30d", "pinned": True, "importance": "high", "paths": "deploy/**"}
    again = store.add("Deploys are frozen.", tags="freeze", **fields)
    assert store.list() == [again]
    assert (again.id, again.pinned, again.importance) == (first.id, True, "high")
    assert again.expires > first.expires
    assert (again.tags, again.cues, again.paths) == (["ops", "freeze"], ["release"], ["deploy/**"])
    assert "updated its tags, paths, importance, pinned, expires" in notices[-1]


def test_a_proposed_repeat_brings_its_fields_once_accepted(shop):
    live = shop.add("Never force-push.")
    candidate = shop.propose("Never force-push.", pinned=True)
    assert shop.propose("Never force-push.", tags="git").id == candidate.id
    assert not shop.show(live.id).pinned
    accepted = shop.accept(candidate.id)
    assert (accepted.id, accepted.pinned, accepted.tags) == (live.id, True, ["git"])
    assert (shop.list(), shop.review()) == ([accepted], [])


def test_a_replacement_keeps_the_cues(store):
    old = store.add("Retry three times.", cues=["webhook failed"])
    assert store.supersede(old.id, "Retry five times.").cues == ["webhook failed"]


def test_accepting_a_contradiction_marks_both_until_it_is_decided(shop, home):
    old = shop.add("We keep sessions in Redis.")
    said = "We decided to keep sessions in Postgres instead of Redis."
    new = shop.accept(shop.capture(talk(home / "t.jsonl", said))[0].memory.id)
    assert shop.inject("where do we keep sessions in Redis").block.count("disputed") == 2
    shop.update(new.id, unset="conflicts_with")
    assert shop.forks() == []
    shop.update(new.id, conflicts_with=[old.id])
    shop.supersede(old.id, by=new.id)
    assert shop.forks() == []


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        ("We decided to keep sessions in Postgres.", "We keep sessions in Redis.", True),
        ("Use pnpm instead of npm.", "We use npm.", True),
        ("Callbacks retry five times.", "Callbacks retry three times.", True),
        ("Never squash commits on merge.", "Squash commits on merge.", True),
        ("会话改用 Postgres 存储，不再用 Redis", "会话用 Redis 存储", True),
        ("支付回调最多重试五次", "支付回调最多重试三次", True),
        ("We keep invoices in Postgres.", "We keep sessions in Redis.", False),
        ("The analytics database is Postgres.", "The shop database is MySQL.", False),
        ("Sessions expire after a day.", "We keep sessions in Redis.", False),
        ("Keep sessions in Postgres instead of Redis.", "Rate limits live in Redis.", False),
        ("We keep sessions in Redis for a day.", "We keep sessions in Redis.", False),
    ],
)
def test_what_counts_as_a_contradiction(new, old, expected):
    assert contradicts(new, old) == expected
