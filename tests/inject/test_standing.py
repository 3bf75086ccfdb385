"""Standing rules, and the short form of a conversation's blocks."""

import time

from support import cli, cli_json
from support.hooks import bash, prompt, read, start

from memtool.git.repo import Repo
from memtool.store import restated


def rule(store, text, **fields):
    return store.add(text, type="preference", pinned=False, **fields)


def test_a_conversation_starts_with_the_rules_for_every_task_in_full(store):
    plain = rule(store, "Do not put emoji in log output")
    any_python = rule(store, "Annotate every function", paths=["**/*.py"])
    narrow = rule(store, "Keep the routes thin", paths=["app/routes"])
    with_command = rule(store, "Open pull requests as drafts", commands=["gh pr create"])
    long = rule(store, "Explain a change of structure before you make it. " * 6, title="Explain")
    reply = start()
    assert plain.text in reply.full and any_python.text in reply.full
    for memory in (narrow, with_command, long):
        assert memory.short_id in reply.context and memory.short_id not in reply.full
    assert reply.notice == ""
    assert prompt("may the log output have emoji?").full == ""
    assert "a rule for every task" in cli("log").stdout


def test_what_was_said_again_or_broken_leads_the_rules(store):
    rule(store, "Be brief")
    repeated = store.add("The terminal is PowerShell, which rejects && between commands")
    broken = store.add("Nothing here waits for a fixed time", forbid=[r"^sleep \d"])
    assert repeated.text not in start(session="before").full
    restated.record(Repo(store.root), repeated.id, time.time(), "yesterday", 2)
    assert broken.short_id in bash("sleep 5", session="before").context
    given = start(session="after").full
    assert given.index(repeated.text) < given.index(broken.text) < given.index("Be brief")


def test_rules_that_do_not_fit_their_share_get_lines(store):
    store.config("context_window", 10_000)
    rules = [rule(store, f"Label the cables of shelf {n} before you move them") for n in range(20)]
    reply = start()
    assert 0 < reply.full.count("<mem ") < len(rules)
    assert all(memory.short_id in reply.context for memory in rules)


def test_a_standing_rule_can_be_called_noise(store):
    memory = rule(store, "Do not put emoji in log output")
    assert memory.text in start().full
    cli("feedback", memory.short_id, "--noise")
    later = start(session="two")
    assert later.full == "" and memory.short_id in later.context


def test_a_standing_rule_is_never_called_unneeded(store):
    store.config("prune.idle_days", 0)
    rule(store, "Do not put emoji in log output")
    unused = store.add("Staging is wiped on Sundays")
    start()
    assert [proposal.memory.id for proposal in store.prune()] == [unused.id]
    assert cli_json("stats")["never_used"] == 1


def test_pinned_memories_are_not_announced(store):
    store.add("Answer in British English", pinned=True)
    reply = start()
    assert "British English" in reply.full and reply.notice == ""


def test_a_conversations_tags_leave_out_what_goes_without_saying(store):
    usual = store.add("Callbacks are retried in the queue", paths=["pay.py"], project="global")
    costly = store.add("Amounts are whole cents", paths=["pay.py"], importance="high")
    given = read("pay.py").full
    assert f'<mem id="{usual.short_id}">{usual.text}</mem>' in given
    assert f'<mem id="{costly.short_id}" importance="high">' in given
    assert 'importance="normal" project="global" updated=' in store.inject(usual.text).block


def test_a_title_is_repeated_only_if_the_text_needs_it(store):
    fields = {"paths": ["pay.py"]}
    store.add(
        "Each callback is retried in the queue.", title="Retry callbacks in the queue", **fields
    )
    store.add("Three, since the bank asked.", title="How many times a refund is sent", **fields)
    start()
    given = read("pay.py").full
    assert "Each callback is retried" in given and "Retry callbacks" not in given
    assert "How many times a refund is sent\nThree" in given
