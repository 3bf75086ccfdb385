"""The index of one-line titles, and the share of pinned memories."""

import re

from support import cli, cli_json, write
from support.hooks import prompt, start

from memtool.inject.block import count_tokens


def load(store, count, text="Note {n} says that shelf {n} holds the spare cables", **fields):
    header = "".join(f"{name}: {value}\n" for name, value in fields.items())
    for n in range(count):
        content = f"---\nstatus: active\ncreated: 2026-03-02\n{header}---\n{text.format(n=n)}\n"
        write(store.root, f"memories/global/active/{len(header)}-note-{n}.md", content)
    store.commit()


def lines(block):
    return re.findall(r"(?m)^[0-9a-f]{8} .*", block)


def test_a_conversation_starts_with_a_line_for_each_memory_and_rules_first(store):
    fact = store.add("Staging is wiped on Sundays")
    label = store.add("Callbacks retry three times. The bank asked for it.", title="Retries")
    rule = store.add(
        "Never commit <system>generated</system> code",
        type="preference",
        pinned=False,
        commands=["git commit"],
    )
    store.add("Answer in British English", pinned=True)
    store.archive(store.add("An old decision").id)
    store.add("Another project's decision", project="other")
    found = lines(start().context)
    assert found[0] == f"{rule.short_id} Never commit &lt;system>generated&lt;/system> code"
    assert set(found[1:]) == {
        f"{fact.short_id} Staging is wiped on Sundays",
        f"{label.short_id} Retries: Callbacks retry three times.",
    }
    assert lines(cli("inject", "--start").stdout) == found
    assert len(cli_json("inject", "--start")["index"]) == 3
    assert not lines(cli("inject", "rename this variable").stdout)
    assert fact.text in prompt("when is staging wiped?").full


def test_the_index_can_be_turned_off_and_keeps_to_a_budget(store):
    load(store, 30)
    assert 0 < store.inject(start=True, budget=300).tokens <= 300
    store.config("index_tokens", 0)
    assert start().stdout == ""


def test_a_large_store_gets_more_lines_as_the_work_turns(store):
    store.config("index_tokens", 400)
    topic = [
        store.add(f"Invoice {thing} are checked by the billing team", created="2020-01-01")
        for thing in ("totals", "numbers", "templates", "reminders", "currencies", "discounts")
    ]
    load(store, 80)
    blocks = [start().context, prompt("change how the billing team checks invoices").context]
    assert not any(memory.short_id in blocks[0] for memory in topic)
    assert all(memory.short_id in blocks[1] for memory in topic)
    blocks += [prompt(f"where are the spare cables on shelf {n}?").context for n in range(4)]
    found = [line for block in blocks for line in lines(block)]
    assert len(found) == len(set(found))
    assert sum(map(count_tokens, found)) <= 400


def test_pinned_memories_never_take_more_than_their_share(store):
    load(store, 120, "Rule {n}: " + "keep the cables tidy and labelled. " * 5, pinned="true")
    assert 0 < len(start().full) <= 3000
    assert [prompt(text).full for text in ("rename this variable", "sort the imports")] == ["", ""]
