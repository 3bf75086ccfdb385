"""Relevance and order, with the real model."""

import json
from datetime import date, timedelta

import pytest
from support import cli, cli_json, commit_files, memory_file, texts, write

RETRY = "Payment callbacks are retried three times, then handed to a person."
OTHERS = [
    "Invoices are numbered without gaps.",
    "前端图标统一用 SVG，不用字体图标。",
    "The iOS app supports the last two versions.",
    "报表在每天凌晨三点生成。",
]
LOG = "".join(f"10:{n % 60:02} INFO [pool] worker {n} idle for {n * 7} ms\n" for n in range(400))


@pytest.fixture
def filled(model, store):
    notes = enumerate([RETRY, *OTHERS])
    commit_files(store.root, {f"memories/global/active/n{n}.md": memory_file(t) for n, t in notes})
    return store


def test_the_right_memory_or_silence(filled):
    for prompt in (
        "支付通知失败了要重试几次",
        "the payment webhook keeps failing, do we try again?",
    ):
        assert texts(filled.inject(prompt).memories) == [RETRY]
        assert texts(filled.inject(f"{prompt}\n{LOG}").memories) == [RETRY]
        assert texts(filled.inject(f"```\n{LOG}```\n{prompt}").memories) == [RETRY]
    for prompt in ("explain how a trie works", "把这个变量改个名", f"is this normal?\n{LOG}", "ok"):
        assert filled.inject(prompt).block == ""
    assert len(filled.search("explain how a trie works")) == 5


def test_cues_bring_a_memory_up(filled):
    assert filled.inject("who do I ask about holidays").block == ""
    memory = filled.add("Form B-12 goes to floor 4.", cues=["requesting holidays", "请假找谁"])
    assert texts(filled.inject("who do I ask about holidays").memories) == [memory.text]


def test_importance_and_freshness_order_equals_and_lift_nothing_else(model, store):
    last_year = str(date.today() - timedelta(365))
    store.add("Payment callbacks retry 3 times.", importance="high", created=last_year)
    store.add("Payment callbacks retry 4 times.", importance="low")
    store.add("The logo is teal.", importance="high")

    def order():
        return "".join(
            t.split()[3] for t in texts(store.inject("retry payment callbacks").memories)
        )

    assert order() == "34"
    store.config("retrieval.freshness_weight", 50)
    assert order() == "43"
    store.config("retrieval.half_life_days", 1e9)
    assert order() == "34"
    store.config("retrieval.top_k", 1)
    assert order() == "3"


def test_tag_and_text_weights(model, store):
    store.add("Payment callbacks retry three times, then stop.")
    tagged = store.add("Callbacks are signed.", tags="payment")
    assert store.search("retry payment callbacks")[0].memory.id != tagged.id
    store.config("retrieval.vector_weight", 0.01)
    store.config("retrieval.threshold", 0)
    assert store.search("retry payment callbacks")[0].memory.id == tagged.id


def test_the_threshold_is_a_setting(filled):
    filled.config("retrieval.threshold", 0)
    assert len(filled.inject("explain how a trie works").memories) == 5
    filled.config("retrieval.threshold", 1)
    assert filled.inject("retry payment callbacks").block == ""


def test_near_duplicates_take_one_slot_and_explain_says_so(filled):
    filled.add("Payment callbacks get retried three times and are then handed to a person.")
    result = cli_json("inject", "retry payment callbacks", "--explain")
    assert len(result["memories"]) == 1
    reasons = [entry["explain"]["dropped"] for entry in result["explain"]]
    assert reasons[0] == ""
    assert reasons[1].startswith("says the same as")
    assert "below the threshold" in reasons[-1]


def test_eval_scores_by_kind_and_lists_misses(filled, home):
    cases = [
        {"prompt": "retry payment callbacks", "relevant": ["n0"], "kind": "keyword"},
        {"Prompt": "explain how a trie works", "relevant": "n1", "kind": "wrong"},
        {"prompt": "write a haiku", "relevant": [], "kind": "none"},
    ]
    write(home, "p.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, cases)))
    report = cli_json("eval", "p.jsonl")
    assert report["kinds"]["keyword"]["inject_recall"] == 1
    overall = report["overall"]
    assert (overall["inject_recall"], overall["quiet"], overall["precision"]) == (0.5, 1, 1)
    assert [(miss["line"], miss["not_injected"]) for miss in report["misses"]] == [(3, ["n1"])]
    assert "not injected: n1" in cli("eval", "p.jsonl").stdout
    write(home, "p.jsonl", '\n{"prompt": "x", "relevant": ["nowhere"]}')
    assert "p.jsonl:2: no memory matches" in cli("eval", "p.jsonl", status=1).stderr


@pytest.mark.parametrize("vectors", [True, False])
def test_a_store_on_one_subject_still_answers(model, store, vectors):
    notes = {n: f"Payment callbacks retry {n} times for bank {n}." for n in range(30)}
    commit_files(
        store.root, {f"memories/global/active/{n}.md": memory_file(notes[n]) for n in notes}
    )
    if not vectors:
        store.config("embedding.model", "none")
    assert len(store.inject("do payment callbacks retry?").memories) == 5
    assert store.inject("write a haiku about rain").block == ""


@pytest.mark.parametrize(
    "rival",
    [
        "The orders service keeps its pending and finished jobs in SQLite.",
        "The orders service never keeps its pending and finished jobs in Postgres.",
    ],
)
def test_memories_that_disagree_are_not_duplicates(model, store, rival):
    store.add("The orders service keeps its pending and finished jobs in Postgres.")
    store.add(rival)
    assert len(store.inject("where does the orders service keep its jobs?").memories) == 2


def test_cues_keep_everyday_prompts_silent_and_explain_names_the_one_that_matched(store):
    for text, cues in {
        "POST bodies are capped at 4 MiB": "request body limit,payload too large,请求体大小限制",
        "Always pass encoding= to open()": "UnicodeDecodeError,reading a text file,编码错误",
        "The public API is a contract": "breaking change,remove a parameter,rename a public class",
    }.items():
        store.add(text, cues=cues)
    everyday = (
        "add a docstring here",
        "why is it still failing?",
        "这个报错是什么原因",
        "undo that",
    )
    assert [store.inject(prompt).block for prompt in everyday] == [""] * len(everyday)
    explained = cli("inject", "the upload fails as its payload is too large", "--explain")
    assert "4 MiB" in explained.stdout
    assert "cue=payload too large" in explained.stderr
