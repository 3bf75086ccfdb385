"""A statement that repeats a stored one."""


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
