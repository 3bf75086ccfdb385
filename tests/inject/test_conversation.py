"""A conversation's state: deciding changes nothing, and parallel hooks agree when they commit."""

import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support import commit_files, memory_file
from support.hooks import UNHURRIED, prompt, read, start

from memtool import Moment, Store
from memtool.inject.conversation import Conversation
from memtool.inject.decide import Request, decide, fill_watchlist
from memtool.inject.watchlist import Watchlist
from memtool.store import scratch

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"


def test_a_memory_comes_once_and_again_after_an_edit_or_compaction(shop):
    memory = shop.add(RULE)
    assert [RULE in prompt(QUESTION).context for _ in range(3)] == [True, False, False]
    assert RULE in prompt(QUESTION, session="two").context
    commit_files(shop.root, {memory.path: memory_file(f"{RULE} a day", id=memory.id)})
    assert "a day" in prompt(QUESTION).context
    start("resume")
    assert prompt(QUESTION).stdout == ""
    start("compact")
    assert RULE in prompt(QUESTION).context
    shop.compacted(session="one")
    assert RULE in prompt(QUESTION).context


def test_hooks_that_run_at_once_give_a_memory_once(shop):
    shop.add("About payments", paths="src/**")
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda n: read(f"src/{n}.py", hook=UNHURRIED), range(6))
    assert sum("About payments" in reply.context for reply in replies) == 1


def test_records_of_old_conversations_are_deleted(shop):
    shop.add(RULE)
    prompt(QUESTION)
    folder = shop.root / ".git/memtool/conversations"
    for path in list(folder.iterdir()):
        os.utime(path.rename(folder / f"old-{path.name}"), (0, 0))
    prompt(QUESTION, session="two")
    assert not list(folder.glob("old-*"))
    assert prompt(QUESTION, session="two").stdout == ""


def every_file(folder):
    """Return each file's content and time of change, and the name of each folder."""
    found = {}
    for path in folder.rglob("*"):
        if path.name.endswith("-shm"):  # SQLite's readers keep their locks there
            continue
        found[path] = path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
    return found


@contextmanager
def opened(store, moment, **options):
    """Yield the library and the request that `decide` takes."""
    watchlist = Watchlist(store.repo, store.cwd, None, None, moment, [])
    with store.operation() as ctx:
        library = ctx.library()
        fill_watchlist(ctx, library, watchlist)
        yield library, Request(ctx, watchlist, {}, **options)


def decision_for(store, moment, conversation, **options):
    with opened(store, moment, **options) as (library, request):
        return decide(moment, conversation, library, request)


@pytest.mark.parametrize(
    ("moment", "options", "expected"),
    [
        (Moment(), {"start": True}, "Answer briefly"),
        (Moment(prompt="how are refunds approved?"), {}, "was withdrawn"),
        (Moment(files=["src/pay.py"]), {}, 'caution="stale'),
        (Moment(task="find out how refunds are approved"), {}, "two approvals"),
        (Moment(command="git push"), {"may_hold": True}, "held this command"),
    ],
)
def test_deciding_changes_no_file_and_notifies_nobody(shop, home, moment, options, expected):
    retired = shop.add(RULE)
    assert RULE in prompt(QUESTION).full
    shop.archive(retired.id)
    shop.add("Answer briefly", pinned=True)
    shop.add("Refunds are approved with two approvals")
    shop.add("Never force-push", commands="git push", guard=True)
    shop.add("Generated code", paths="src/**")
    commit_files(shop.cwd, {"src/pay.py": "changed"})
    commit_files(shop.root, {"memories/global/active/broken.md": "---\nstatus: [\n---\n"})
    told = []
    store = Store.open(session="one", notify=told.append)
    conversation = Conversation(store.repo, "one", None)

    with opened(store, moment, **options) as (library, request):
        before = every_file(home)
        decision = decide(moment, conversation, library, request)
        assert every_file(home) == before
    assert expected in decision.injection.block
    assert told == []
    assert (
        decision_for(store, moment, conversation, **options).injection.block
        == decision.injection.block
    )


def two_decisions(store, moment, **options):
    """Return two hooks' conversations and decisions, made before either has committed."""
    pairs = []
    for _ in range(2):
        conversation = Conversation(store.repo, "one", None)
        pairs.append((conversation, decision_for(store, moment, conversation, **options)))
    return pairs


def test_a_commit_leaves_out_what_a_parallel_hook_has_claimed(shop):
    shop.add("About all the code", paths="src/**")
    shop.add("About payments", paths="src/pay.py")
    slower = Conversation(shop.repo, "one", None)
    decision = decision_for(shop, Moment(files=["src/pay.py"]), slower)
    assert len(decision.injection.memories) == 2
    assert "About all the code" in read("src/web.py").full
    assert re.findall(">(.*)</mem>", slower.commit(decision).block) == ["About payments"]


def test_only_one_of_two_hooks_gives_the_brief_and_the_index(shop):
    shop.add("Answer briefly", pinned=True)
    shop.add(RULE)
    blocks = []
    for conversation, decision in two_decisions(shop, Moment(), start=True):
        blocks.append(conversation.commit(decision._replace(claims_brief=True)).block)
    assert "Answer briefly" in blocks[0]
    assert RULE in blocks[0]
    assert blocks[1] == ""


def test_only_one_of_two_hooks_holds_a_command(shop):
    shop.add("Never force-push", commands="git push", guard=True)
    pairs = two_decisions(shop, Moment(command="git push"), may_hold=True)
    first, second = (conversation.commit(decision) for conversation, decision in pairs)
    assert "Never force-push" in first.block
    assert second is None


def test_a_scratch_value_is_replaced_whole_and_a_damaged_one_is_empty(tmp_path):
    file = tmp_path / "new/value"
    assert scratch.read(file) == {}
    values = [{"a": "a" * 90_000}, {"b": "短"}]
    scratch.write(file, values[0])
    writer = threading.Thread(target=lambda: [scratch.write(file, v) for v in values * 50])
    writer.start()
    seen = [scratch.read(file) for _ in range(200)]
    writer.join()
    assert all(value in values for value in seen)
    for damaged in (b"", b"\0" * 50, file.read_bytes()[:5], b"junk"):
        file.write_bytes(damaged)
        assert scratch.read(file) == {}
