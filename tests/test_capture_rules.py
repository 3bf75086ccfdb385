from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtool.capture.rules import finder
from memtool.capture.turns import Turn, prose
from memtool.inbox import claims

OPTIONS = "Two ways:\n1. BullMQ, which needs Redis\n2. pg-boss, on your Postgres"


def find(*messages):
    roles = ("user", "assistant")
    return finder.find([Turn(roles[n % 2], prose(text), n) for n, text in enumerate(messages)])


def test_conclusions_are_told_from_what_only_sounds_like_one():
    lines = (Path(__file__).parent / "data/statements.txt").read_text("utf-8").splitlines()[1:]
    assert [line for line in lines if len(find(line[2:])) != (line[0] == "+")] == []


@pytest.mark.parametrize(
    ("said", "kind", "text"),
    [
        (
            "ok so we decided to use Redis, can you set it up?",
            "decision",
            "We decided to use Redis.",
        ),
        ("好，最终方案是按标题切分，你先写测试", "decision", "最终方案是按标题切分。"),
        ("Remember this:\nstaging listens on 6543", "fact", "Staging listens on 6543."),
        ("记住，新页面一律放分包", "preference", "新页面一律放分包。"),
        ("Never edit a migration. Always add a new one.", "preference", None),
        ("We chose SQLite. It needs no server.", "decision", None),
    ],
)
def test_the_conclusion_is_kept_and_the_rest_is_not(said, kind, text):
    assert [(f.type, f.text.partition("\n")[0]) for f in find(said)] == [(kind, text or said)]


@pytest.mark.parametrize(
    ("offer", "answer", "chosen", "other"),
    [
        (OPTIONS, "let's go with the second one", "pg-boss", "BullMQ"),
        (OPTIONS, "option 1", "BullMQ", "pg-boss"),
        (OPTIONS, "pg-boss. less to run", "g-boss", "BullMQ"),
        ("You could use BullMQ or pg-boss.", "we'll go with the latter", "pg-boss", "BullMQ"),
        ("BullMQ is fine. I'd recommend pg-boss.", "go with your suggestion", "pg-boss", "BullMQ"),
        ("方案一：定时扫表\n方案二：延迟消息", "就用方案二吧", "延迟消息", "扫表"),
        ("扫表有延迟。我建议用延迟消息。", "行，就按你说的来", "延迟消息", "扫表"),
    ],
)
def test_a_choice_is_spelled_out_with_its_subject(offer, answer, chosen, other):
    [finding] = find("we need a queue for invoices", offer, answer)
    assert chosen in finding.claim
    assert other not in finding.text
    assert "queue for invoices" in finding.text


@pytest.mark.parametrize(
    "said", ["let's go with the second one", "就按你说的来", "never do that again", "以后别这样"]
)
def test_a_pointer_to_nothing_is_dropped(said):
    assert find("hello", "Hi.", said) == []


def test_a_decision_that_is_taken_back_is_dropped():
    first = ("We decided to use Algolia for docs search", "It is hosted.")
    assert [f.claim for f in find(*first, "scratch that, we'll use Pagefind")] == [
        "We'll use Pagefind.",
    ]
    assert find(*first, "scratch that") == []
    assert len(find(*first, "We'll use zod instead of joi in the docs")) == 2


def test_an_assistant_finds_causes_but_decides_nothing():
    reply = "I decided to use a lock. The root cause is that two workers share a row."
    [finding] = find("the export job fails at random", reply)
    assert finding.text == (
        "The root cause is that two workers share a row.\n\nContext: the export job fails at random"
    )
    assert find("the job fails", "The root cause is probably that two workers share a row.") == []


@pytest.mark.parametrize(
    ("known", "new", "same"),
    [
        ("Use Postgres for orders", "ok, we decided to use postgres for the orders.", True),
        ("For the cache, use Redis", "Let's go with Redis for the cache", True),
        ("Retry three times. Then page someone.", "Retry three times", True),
        ("我们决定用 Redis 做缓存", "就用Redis做缓存吧", True),
        ("Use pnpm, not npm", "Use npm, not pnpm", False),
        ("Never deploy on Fridays", "Deploy on Fridays", False),
        ("Retry 3 times", "Retry 5 times", False),
        ("Postgres for orders and Redis for sessions", "Redis for orders", False),
    ],
)
def test_a_repeat_says_nothing_more(known, new, same):
    assert claims.says(known, new) == same


PIECES = [
    "remember",
    "记住",
    ":",
    ",",
    "，",
    " ",
    "\n",
    "we decided",
    "option 2",
    "1. a\n2. b",
    "ok",
]
PIECES += ["found it", "就", "吧", "`", '"', "?", ".", "I'd recommend", "agreed", "never", "x"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), max_size=5))
def test_any_words_give_findings_that_say_something(messages):
    assert all(finding.claim.strip(".。") and finding.quotes for finding in find(*messages))


@pytest.mark.parametrize(
    ("asked", "reply", "causes"),
    [
        ("the page crashes on Safari", "This is due to Safari lacking regex lookbehind.", 1),
        ("builds are slow now", "The slowdown is because COPY invalidates the layer cache.", 1),
        ("fix the lint errors", "Turns out there were only two of those, both fixed.", 0),
        ("改一下文案", "改好了，原来是“提交”，现在是“保存”。", 0),
    ],
)
def test_a_cause_is_told_from_a_report_of_work(asked, reply, causes):
    assert len(find(asked, reply)) == causes
