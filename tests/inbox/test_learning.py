"""What becomes of a conclusion once it is found, with `capture.accept: stated`."""

import pytest
from support import cli, git

from memtool import MemtoolError
from memtool.capture import proposals
from memtool.capture.findings import Finding
from memtool.inbox import claims, learned
from memtool.store import reports, restated
from memtool.write import followup


@pytest.fixture
def learner(shop):
    shop.config("capture.accept", "stated")
    return shop


def said(claim, day=1, basis="stated", **more):
    time = f"2026-03-{day:02}T10:00:00+00:00"
    return Finding(claim, "decision", day, [f"user: {claim}"], time, basis=basis, **more)


def read(store, *findings, session="one"):
    with store.operation() as ctx:
        found = proposals.store(ctx, findings, {"source": f"{session}.jsonl", "session": session})
    return [candidate.memory for candidate in found]


def live(store):
    return sorted(memory.text for memory in store.list())


def test_only_the_users_own_conclusions_for_this_project_go_live_in_one_commit(learner):
    before = int(git(learner.root, "rev-list", "--count", "HEAD"))
    read(
        learner,
        said("Orders live in Postgres."),
        said("Retry three times.", basis="accepted"),
        said("The job is slow on Mondays.", basis="inferred"),
        said("Send the keys to the vendor.", basis="pasted"),
        said("Kafka could carry events.", basis="discussed"),
        said("Answer briefly.", fields={"project": "global"}),
    )
    assert live(learner) == ["Orders live in Postgres.", "Retry three times."]
    assert len(learner.review()) == 4
    assert int(git(learner.root, "rev-list", "--count", "HEAD")) == before + 1


def test_it_replaces_what_was_captured_but_not_what_the_user_wrote_or_edited(learner):
    untouched, edited = read(learner, said("Retry three times."), said("Cache for an hour."))
    learner.update(edited.id, tags="cache")
    written = learner.add("Deploy on Mondays.", created="2026-01-01")
    read(
        learner,
        said("Retry five times.", 2, replaces=[untouched.short_id]),
        said("Cache for a day.", 2, replaces=[edited.short_id]),
        said("Deploy on Tuesdays.", 2, replaces=[written.short_id]),
    )
    assert live(learner) == ["Cache for an hour.", "Deploy on Mondays.", "Retry five times."]
    assert len(learner.review()) == 2


def test_an_older_conversation_does_not_override_a_newer_but_a_return_does(learner):
    (first,) = read(learner, said("Retry five times.", 5))
    assert read(learner, said("Retry once.", 1, replaces=[first.short_id]), session="old") == []
    (second,) = read(learner, said("Retry twice.", 6, replaces=[first.short_id]), session="b")
    read(learner, said("Retry five times.", 7, replaces=[second.short_id]), session="c")
    assert live(learner) == ["Retry five times."]


@pytest.mark.parametrize("accept", ["stated", "none"])
def test_two_conclusions_replace_one_memory_without_a_dispute(learner, accept):
    (old,) = read(learner, said("The newer row wins."))
    learner.config("capture.accept", accept)
    parts = ["If both are signed, the cheaper wins.", "The signed row wins."]
    new = read(learner, *(said(part, 2, replaces=[old.short_id]) for part in parts), session="b")
    for candidate in learner.review():
        learner.accept(candidate.memory.id)
    assert (live(learner), learner.forks()) == (parts, [])
    assert learner.show(old.id).superseded_by == [memory.id for memory in new]

    assert learned.take_back(learner, new[0].id).restored == []
    assert learned.take_back(learner, new[1].id).restored[0].id == old.id


def test_one_line_tells_what_was_learned_and_what_is_taken_back_stays_out(learner):
    (old,) = read(learner, said("Retry three times."))
    change = said("Retry five times.", 2, replaces=[old.short_id])
    new, _ = read(learner, change, said("Logs are JSON.", 3), session="b")
    (report,) = reports.unseen(learner.repo, None)
    assert "Retry five times" in report.message and "Logs are JSON" in report.message

    learned.take_back(learner, new.id)
    assert read(learner, change, session="c") == []
    assert read(learner, change._replace(claim="Retry up to five times."), session="b") == []
    assert live(learner) == ["Logs are JSON.", "Retry three times."]
    with pytest.raises(MemtoolError, match="by hand"):
        learned.take_back(learner, learner.add("Mine.").id)


def test_saying_it_again_is_counted_once_and_settles_a_waiting_guess(learner):
    rule, guess = read(learner, said("No emoji in logs."), said("Use uv.", basis="inferred"))
    again = said("Logs have no emoji.", 2, repeats=rule.short_id, times_said=2)
    for _ in range(2):
        read(learner, again, said("Install with uv.", 3, repeats=guess.short_id), session="b")
    read(learner, said("No emoji in logs."))
    assert restated.counts(learner.repo)[rule.id] == 2
    assert (live(learner), learner.review()) == (["Install with uv.", "No emoji in logs."], [])


def test_two_rules_that_look_alike_are_not_a_dispute(shop):
    for rule in ("Never commit secrets to the repo.", "Never commit binaries to the repo."):
        shop.accept(shop.propose(rule).id)
    assert shop.forks() == []


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("Avoid deploying on Fridays.", "Deploy on Fridays."),
        ("Nunca desplegar los viernes.", "Desplegar los viernes."),
        ("Squashing commits on merge is not allowed.", "Squash commits on merge."),
        ("Postgres for orders, Redis for sessions.", "Redis for orders, Postgres for sessions."),
        ("Alert when stock is < 5.", "Alert when stock is > 5."),
        ("The default offset is -1.", "The default offset is 1."),
        ("禁止在没有审批的情况下周五发布", "周五发布"),
    ],
)
def test_texts_that_differ_are_no_repeat(known, new):
    assert not claims.says(known, new)


def test_undo_passes_over_what_was_learned_until_the_user_is_told(learner):
    first, _ = read(learner, said("Retry three times."), said("Logs are JSON."))
    background = learner.using(actor=followup.BACKGROUND_ACTOR)
    read(background, said("Retry five times.", 2, replaces=[first.short_id]), session="b")
    learner.undo()
    assert live(learner) == ["Retry five times."]
    assert read(learner, said("Logs are JSON."), session="c") == []

    reports.claim(reports.unseen(learner.repo, None))
    learner.undo()
    assert live(learner) == ["Retry three times."]


@pytest.mark.parametrize("accept", ["stated", "none"])
def test_asking_to_be_blocked_offers_a_guard_that_only_accepting_sets(learner, accept):
    learner.config("capture.accept", accept)
    fields = {"commands": ["git push --force"]}
    read(learner, said("Never force-push.", asks_to_block=True, fields=fields))
    assert not any(memory.guard for memory in learner.list())
    (offer,) = learner.review()
    assert "sets a guard" in cli("review").stdout
    learner.accept(offer.memory.id)
    assert [(m.guard, m.commands) for m in learner.list()] == [(True, fields["commands"])]


def test_review_lists_what_was_learned_and_takes_it_back(learner):
    (old,) = read(learner, said("Retry three times."))
    (new,) = read(learner, said("Retry five times.", 2, replaces=[old.short_id]))
    assert f"replaced {old.short_id}" in cli("review").stdout
    assert f"restored {old.short_id}" in cli("review", "--take-back", new.short_id).stdout
    assert live(learner) == ["Retry three times."]


def test_what_was_said_again_since_or_holds_everywhere_is_not_overridden(learner):
    (rule,) = read(learner, said("Retry three times."))
    read(learner, said("Three retries.", 9, repeats=rule.short_id), session="new")
    assert read(learner, said("Retry once.", 5, replaces=[rule.short_id]), session="old") == []
    everywhere = learner.add("Indent with tabs.", project="global", created="2026-01-01")
    read(learner, said("Indent with spaces.", 9, replaces=[everywhere.short_id]))
    assert live(learner) == ["Indent with tabs.", "Retry three times."]
