"""What can be chosen while accepting, and what holds afterwards."""

import json
import shutil
from pathlib import Path

import pytest
from support import (
    CHECKOUT,
    cli,
    cli_json,
    commit_files,
    git,
    hooks,
    make_repo,
    memory_file,
    state_of,
)
from support.conversations import talk

from memtool import Store

CLINIC = CHECKOUT / "benchmarks/cases/clinic/memories.jsonl"


@pytest.fixture
def team(store):
    return Store.init(store.root / "stores/team", model=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proposed", "chosen", "place"),
    [
        ({}, {"scope": "global"}, "global"),
        ({}, {"store": "team"}, "team:shop"),
        ({"project": "global"}, {"scope": "project"}, "shop"),
        ({"project": "global"}, {"store": "team"}, "team:global"),
        ({"project": "global"}, {"store": "team", "scope": "project"}, "team:shop"),
        ({"store": "team"}, {"store": "personal"}, "shop"),
        ({"project": "other"}, {"store": "team", "scope": "project"}, "team:other"),
    ],
)
def test_the_place_does_not_depend_on_where_review_runs(shop, team, home, proposed, chosen, place):
    candidate = shop.propose("Deploys are on Tuesdays", **proposed)
    elsewhere = Store.open(cwd=make_repo(home / "blog"))
    assert elsewhere.accept(candidate.id, **chosen).place == place
    assert shop.find(candidate.id).place == place
    assert [m.id for m in shop.list()] == ([] if "other" in place else [candidate.id])
    assert shop.review() == []


def test_choices_win_over_what_a_replacement_inherits(shop):
    old = shop.add("Retry three times", pinned=True)
    new = shop.accept(shop.propose("Retry once").id, supersede=old.id, pinned=False, scope="global")
    assert (new.pinned, new.place, new.supersedes) == (False, "global", [old.id])


def test_an_accepted_guard_holds_its_command(shop):
    candidate = shop.propose("Squash the branch first")
    before = state_of(shop.root)
    assert "--command" in cli("review", "--accept", candidate.id, "--guard", status=1).stderr
    cli("review", "--accept", candidate.id, "--store", "nowhere", status=1)
    assert state_of(shop.root) == before
    flags = ("--guard", "--command", "gh pr create", "--pin", "--global")
    [memory] = cli_json("review", "--accept", candidate.id, *flags)
    assert (memory["pinned"], memory["project"]) == (True, None)
    assert hooks.bash("gh pr create -f").output["permissionDecision"] == "deny"


@pytest.mark.slow
@pytest.mark.parametrize("how", [None, "supersede", "append"])
def test_an_accepted_standing_rule_is_in_every_later_conversation(shop, home, how):
    old = shop.add("Modules have one default export", type="decision")
    facts = (f"Service {n} listens on port {8000 + n} in staging" for n in range(300))
    folder = Path(old.path).parent
    newer = {"created": "2099-01-01", "importance": "high"}
    commit_files(
        shop.root, {folder / f"{n}.md": memory_file(t, **newer) for n, t in enumerate(facts)}
    )
    [candidate] = shop.capture(talk(home / "s.jsonl", "From now on use named exports only"))
    shop.accept(candidate.memory.id, **({how: old.id} if how else {}))
    for session in ("two", "three"):
        assert "named exports only" in hooks.start(session=session).context


def test_an_old_conclusion_keeps_its_date_and_is_not_pruned_at_once(store, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr("time.time", lambda: 1.6e9)
        store.show(store.add("In use for years", pinned=True).id)
    memory = store.accept(store.propose("Use tabs", created="2021-03-02").id)
    assert (memory.created[:10], store.prune()) == ("2021-03-02", [])


@pytest.mark.slow
def test_the_site_withholds_a_rejected_candidate_without_its_history(store):
    store.add("Use Postgres")
    store.reject(store.add("Zebra idea", status="candidate").id)
    restored = store.reject(store.add("Lint it", status="candidate").id)
    store.archive(store.restore(restored.id).id)
    shutil.rmtree(store.root / ".git")
    git(store.root, "init", "-q", "-b", "main")
    commit_files(store.root, {})
    assert Store.open().site_build()["memories"] == 2


@pytest.mark.slow
def test_only_likely_replacements_are_offered(store, model):
    texts = [json.loads(line)["text"] for line in CLINIC.read_text("utf-8").splitlines()[:60]]
    files = {f"memories/global/active/{n}.md": memory_file(t) for n, t in enumerate(texts)}
    commit_files(store.root, files)
    expected = {
        "Check insurance eligibility in real time at booking.": ["12"],
        "Waitlist offers lapse after 45 minutes.": ["6"],
        "Patients can download their invoices from the portal.": [],
        "Celery workers run on their own two machines.": [],
    }
    for text in expected:
        store.propose(text)
    assert {c.memory.text: [m.name for m in c.similar] for c in store.review()} == expected
