"""Another clone's forget never takes lines with it that only this machine has."""

import pytest
from support import git, memory_file, write
from support.clones import assert_sound, edit, holders, live

from memtool import MemtoolError

SECRET = "The courier Ilse Varnhagen lives at 9 Okapi Lane and opens the gate at dawn."
SENT_LINE = "Her dog is called Quagga."


@pytest.fixture
def memory(store, other):
    """A memory that both machines have. `other` wrote it, and has sent an edit of it."""
    memory = other.add(SECRET, title="Courier")
    other.update(memory.id, text=f"{SECRET}\n{SENT_LINE}")
    other.sync()
    store.sync()
    return memory


def append(store, memory, text):
    with (store.root / memory.path).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")


def kept_file(store, memory):
    return store.root / f".git/memtool/kept-aside/{memory.short_id}.md"


def test_unsent_staged_and_edited_lines_are_kept_and_named(store, other, memory, notices):
    edit(other, memory, "at dawn.", "at dawn, except on holidays.\nCommitted here.")
    append(other, memory, "Only staged.")
    git(other.root, "add", memory.path)
    file = other.root / memory.path
    file.write_text(file.read_text().replace("Only staged.", "还没有提交。"), encoding="utf-8")
    write(other.root, f".git/memtool/drafts/{memory.id}-0.md", f"{SECRET} In the editor.")
    store.forget(memory.id)
    store.sync(rewrite_remote=True)
    other.sync()

    kept = kept_file(other, memory)
    assert set(kept.read_text("utf-8").splitlines()) == {
        "(forgotten), except on holidays.",
        "Committed here.",
        "Only staged.",
        "还没有提交。",
        "(forgotten). In the editor.",
    }
    assert any(str(kept) in notice for notice in notices)
    assert holders(other.root, "okapi", "varnhagen", "quagga") == []
    assert_sound(other)


@pytest.mark.slow
def test_nothing_is_kept_of_what_was_sent_even_after_a_failed_sync(store, other, memory, url):
    other.add("Something to push")
    store.forget(memory.id)
    store.sync(rewrite_remote=True)
    hook = write(url, "hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(MemtoolError, match="refused"):
        other.sync()
    hook.unlink()
    other.sync()
    assert not kept_file(other, memory).exists()
    assert holders(other.root, "okapi", "quagga") == []


@pytest.mark.slow
def test_a_paragraph_that_was_wrapped_again_is_not_kept(store, other, memory):
    edit(other, memory, "lives at 9 Okapi Lane and", "lives\nat 9 Okapi\nLane and")
    append(other, memory, "Ask for a receipt.")
    store.forget(memory.id)
    store.sync()
    other.sync()
    assert kept_file(other, memory).read_text() == "Ask for a receipt.\n"
    other.accept(other.propose("Ask for a receipt.").id)  # it does not count as forgotten
    assert live(other) == ["Ask for a receipt."]


@pytest.mark.slow
def test_an_uncommitted_reason_for_replacing_it_is_kept(store, other, memory):
    fields = {"supersedes": memory.id, "reason": "Rail is cheaper"}
    file = write(other.root, "memories/global/active/rail.md", memory_file("Use rail.", **fields))
    store.forget(memory.id)
    store.sync()
    other.sync()
    assert file.read_text() == memory_file("Use rail.")
    assert kept_file(other, memory).read_text() == "reason: Rail is cheaper\n"


def test_my_own_forget_erases_my_edits_too(store):
    memory = store.add(SECRET)
    append(store, memory, SENT_LINE)
    store.forget(memory.id)
    assert holders(store.root, "quagga") == []
