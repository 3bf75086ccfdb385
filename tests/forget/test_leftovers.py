"""Each place that still has the text is erased or named."""

import pytest
from support import git, write
from support.clones import holders

from memtool import Store
from memtool.store import reports

SECRET = "The courier Ilse Varnhagen lives at 9 Okapi Lane."


def test_successors_that_inherited_its_cues_or_tags_are_named(store):
    memory = store.add(SECRET, cues=["Ilse's address"], tags=["varnhagen"])
    second = store.supersede(memory.id, "Parcels go by post.")
    third = store.supersede(second.id, "Parcels go by rail.")
    store.add("Bills go by post.", tags=["billing"])
    assert store.forget(memory.id)["mentions"] == [third.path, store.show(second.id).path]


def test_a_file_named_after_it_is_named(store):
    memory = store.add(SECRET, title="Courier")
    named = store.add("See the address book.", title="Ilse Varnhagen")
    store.update(named.id, title="Addresses")
    store.add("Tip well.", title="Lane closures")
    assert store.forget(memory.id)["mentions"] == [named.path]


def test_another_stores_history_and_a_commit_message_are_named(store, team, notices):
    copy = store.add(SECRET, title="Copy", store="team")
    store.update(copy.id, text="Ask the depot.")
    memory = store.add(SECRET, title="Courier")
    write(store.root, ".gitignore", (store.root / ".gitignore").read_text() + "*.bak\n")
    git(store.root, "commit", "--all", "--no-verify", "-qm", "Tidy", "-m", SECRET)
    assert store.forget(memory.id)["mentions"] == [f"stores/team/{copy.path}"]
    commit = git(store.root, "log", "--grep=^Tidy", "--format=%h")
    assert any(f"message of commit {commit}" in notice for notice in notices)


@pytest.mark.slow
def test_my_old_store_is_named_when_a_teammate_forgets_what_i_shared(store, team, url, tmp_path):
    memory = store.add(SECRET, title="Courier")
    store.move(memory.id, store="team")
    store.sync()
    said = []
    teammate = Store.init(tmp_path / "teammate", model=False, notify=said.append)
    teammate.store_add("team", url)
    teammate.forget(memory.id)
    assert any("moved between stores" in message for message in said)
    teammate.sync(rewrite_remote=True)

    (outcome,) = store.sync()["stores"]
    assert outcome["mentions"] == [memory.path]
    store.forget(memory.path)
    assert holders(store.root, "okapi") == []


def test_records_that_quote_it_are_erased_or_named(store):
    text = "快递员伊尔莎住在霍加狓巷九号。"
    memory = store.add(text, title="Courier")
    reports.save(store.repo, None, "capture", f"proposed: {text}")
    reports.save(store.repo, None, "capture", "proposed: Courier")
    reports.save(store.repo, None, "sync", "erased 3f9a1c2e")
    draft = ".git/memtool/drafts/00000000-0000-4000-8000-000000000000-0.md"
    write(store.root, draft, f"Ring twice. {text}")
    store.inject(text, session="one")
    assert store.forget(memory.id)["mentions"] == [draft]
    assert [report.message for report in reports.recent(store.repo, None)] == ["erased 3f9a1c2e"]
    assert holders(store.root, "霍加狓") == [str(store.root / draft)]
