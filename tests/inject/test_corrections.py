"""A conversation is told when something that it was given no longer holds."""

import re
from pathlib import Path

import pytest
from support import commit_files, git, make_repo, memory_file, write
from support.hooks import eventually, processes_in, prompt, start

from memtool import files
from memtool.inbox import candidates
from memtool.store import checkouts

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"
UNRELATED = "rename the logo file"


def test_a_replaced_memory_is_corrected_once(shop):
    old, other = shop.add(RULE), shop.add("Payment callbacks retry on the slow queue")
    prompt(QUESTION)
    between = shop.supersede(old.id, "Give up after five attempts")
    new = shop.supersede(between.id, "Give up after nine attempts")
    shop.archive(other.id)
    block = prompt("rename the logo file").context
    assert (
        f"{old.short_id}, given earlier, no longer holds: it was superseded by {new.short_id}"
        in block
    )
    assert f"{other.short_id}, given earlier, no longer holds: it was withdrawn" in block
    assert "nine attempts" in block
    assert "five" not in block
    assert prompt("rename the logo file").stdout == ""
    assert prompt("rename the logo file", session="two").stdout == ""


def test_rival_replacements_come_together_and_marked(shop):
    old = shop.add("Retry for ever")
    shop.supersede(old.id, RULE)
    rival = memory_file("Never try again", supersedes=f"[{old.id}]")
    commit_files(shop.root, {"memories/projects/shop/active/rival.md": rival})
    assert prompt(QUESTION).context.count('caution="disputed') == 2


def test_a_line_that_no_longer_holds_is_corrected(store):
    old = store.add("Deploy on Fridays")
    start()
    new = store.supersede(old.id, "Deploy on Mondays")
    answer = prompt("rename this variable").context
    assert f"Memory {old.short_id}, given earlier, no longer holds" in answer
    assert new.text in answer


def remove_with_git(store, memory):
    git(store.root, "rm", "-q", memory.path)
    commit_files(store.root, {})


WAYS_TO_GO = {
    "undone": lambda store, memory: store.undo(),
    "moved": lambda store, memory: store.move(memory.id, to="other"),
    "expired": lambda store, memory: store.update(memory.id, expires="2020-01-01"),
    "removed": remove_with_git,
}


@pytest.mark.parametrize("way", WAYS_TO_GO)
def test_a_memory_that_is_gone_is_withdrawn_once(shop, way):
    shop.add("Sessions live in Redis")
    memory = shop.add(RULE)
    assert RULE in prompt(QUESTION, session="in full").full
    assert RULE in start(session="as a line").context
    assert prompt(UNRELATED, session="as a line").stdout == ""
    WAYS_TO_GO[way](shop, memory)
    for session in ("in full", "as a line"):
        block = prompt(UNRELATED, session=session).context
        assert re.findall(r"Memory (\w+), .* it was withdrawn", block) == [memory.short_id]
        assert prompt(UNRELATED, session=session).stdout == ""


def test_an_undone_edit_brings_back_the_earlier_text(shop):
    memory = shop.add(RULE)
    write(shop.root, memory.path, (shop.root / memory.path).read_text().replace("three", "fifty"))
    shop.commit()
    assert "fifty" in prompt(QUESTION, session="in full").full
    assert "fifty" in start(session="as a line").context
    shop.undo()
    for session in ("in full", "as a line"):
        reply = prompt(UNRELATED, session=session)
        assert f"{memory.short_id}, given earlier, has changed" in reply.context
        assert RULE in reply.full
        assert prompt(UNRELATED, session=session).stdout == ""


def test_more_withdrawals_than_one_block_takes_follow_at_the_next_prompt(shop):
    notes = {f"memories/global/active/n{n}.md": memory_file(f"Note {n}") for n in range(13)}
    commit_files(shop.root, notes)
    start()
    git(shop.root, "rm", "-q", *notes)
    commit_files(shop.root, {})
    assert [prompt(UNRELATED).context.count("withdrawn") for _ in range(3)] == [10, 3, 0]


def test_what_still_holds_is_not_withdrawn(shop, home):
    shop.add(RULE)
    widened = shop.add("Sessions live in Redis")
    origin = [*checkouts.inspect(shop.cwd, shop.repo).described(), "branch main"]
    fields = {"project": "shop", "expires": "2999-01-01", "checkout": origin}
    candidates.put_handoff(shop.repo, "s", "Half way through", fields)
    assert "Half way through" in start().full
    shop.move(widened.id, to="global")
    shop.update(widened.id, tags=["cache"])
    elsewhere = make_repo(home / "elsewhere")
    assert prompt(UNRELATED, cwd=str(elsewhere)).context == ""


def test_nothing_is_withdrawn_while_the_index_catches_up(shop):
    memory = shop.add(RULE)
    assert RULE in prompt(QUESTION).full
    shop.add("Sessions live in Redis")
    commit_files(shop.root, {memory.path: memory_file(RULE, id=memory.id, tags="[pay]")})
    with files.locked(shop.root / ".git/memtool/index.lock", 0):
        assert prompt(UNRELATED).context == ""
    eventually(lambda: not processes_in(Path.home()))
    assert prompt(UNRELATED).context == ""
