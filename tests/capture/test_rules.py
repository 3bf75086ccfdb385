import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA

from memtool.capture import rules
from memtool.capture.turns import Turn, prose
from memtool.inbox import claims


def find(*messages):
    roles = ("user", "assistant")
    return rules.find([Turn(roles[n % 2], prose(text), n) for n, text in enumerate(messages)])


def test_what_only_sounds_like_a_conclusion_is_not_one():
    lines = (DATA / "statements.txt").read_text("utf-8").splitlines()[1:]
    assert [line for line in lines if find(line)] == []


@pytest.mark.parametrize(
    ("said", "kind", "text"),
    [
        (
            "ok so we decided to use Redis, can you set it up?",
            "decision",
            "We decided to use Redis.",
        ),
        ("好，最终方案是按标题切分，你先写测试", "decision", "最终方案是按标题切分。"),
        ("we decided to send alerts to 飞书", "decision", "We decided to send alerts to 飞书."),
        ("Remember this:\nstaging listens on 6543", "fact", "Staging listens on 6543."),
        ("remember that the kiosk boots offline", "fact", "The kiosk boots offline."),
        ("记住，测试库每周日清空", "fact", "测试库每周日清空。"),
        ("以后都用英文写提交信息。", "preference", None),
        ("From now on, keep PRs under 400 lines.", "preference", None),
        ("Never edit a migration. Otherwise staging drifts.", "preference", None),
    ],
)
def test_an_explicit_statement_is_kept_and_the_rest_is_not(said, kind, text):
    assert [(f.type, f.text) for f in find(said)] == [(kind, text or said)]


@pytest.mark.parametrize(
    "said",
    [
        *("we decided on the second one", "最终方案是方案二", "never do that again", "以后别这样"),
        *("that memory is useless, from now on stop showing that memory", "以后别再给我提这条记忆"),
        "From now on don't show me that note about Redis.",
    ],
)
def test_a_pointer_or_a_complaint_about_a_memory_is_not_a_conclusion(said):
    assert find("hello", "Hi.", said) == []


def test_a_decision_that_is_taken_back_is_dropped():
    first = ("We decided to use Algolia for docs search", "It is hosted.")
    again = find(*first, "scratch that, we chose Pagefind for search")
    assert [finding.claim for finding in again] == ["We chose Pagefind for search."]
    assert find(*first, "scratch that") == []


def test_nothing_is_taken_from_the_assistant():
    assert find("the job fails", "We decided to use a lock. The root cause is a shared row.") == []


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
@pytest.mark.slow
def test_any_words_give_findings_that_say_something(messages):
    assert all(finding.claim.strip(".。") and finding.quotes for finding in find(*messages))
