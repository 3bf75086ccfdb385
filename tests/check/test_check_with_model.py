"""`check` with a language model."""

import pytest
from support import cli, commit_files, write
from support.stand_in import Model

from memtool import Store

KEY_LINE = "MIIEowIBAAKCAQEA7bq9Zk3vR1xYp0LmN8sTuW2cDfGhJ4aE6iO5yXzVbQnKr{:03}"


@pytest.fixture
def reviewer(shop, home):
    reviewer = Model(shop, home)
    reviewer.says({"broken": []})
    commit_files(shop.cwd, {"pay.py": "def round_cents(x):\n    return down(x)\n"})
    write(shop.cwd, "pay.py", "def round_cents(x):\n    return up(x)\n")
    return reviewer


def test_a_contradiction_has_its_line_and_reason(shop, reviewer):
    memory = shop.add("round_cents rounds half down.")
    reviewer.says({"broken": [{"id": memory.short_id, "why": "It goes up.", "place": "pay.py:70"}]})

    (finding,) = shop.check().findings

    assert finding[1:] == ("pay.py", 2, "broken", "It goes up.")
    assert "-    return down(x)\n2+    return up(x)" in reviewer.material["diff"][0]["lines"]
    assert shop.check(model=False).broken == []
    assert len(reviewer.prompts) == 1


def test_no_secret_is_sent(shop, reviewer):
    shop.add("round_cents rounds half down.")
    shop.add("round_cents is tested on the host hidden.example.", allow_secret=True)
    body = "\n".join(KEY_LINE.format(n) for n in range(40))
    key = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----\nlast\n"
    commit_files(shop.cwd, {"key.pem": key})
    write(shop.cwd, "key.pem", key.replace("r020", "r999"))
    write(shop.cwd, "new.pem", key)
    notices = []

    Store.open(notify=notices.append).check()

    (prompt,) = reviewer.prompts
    assert "MIIEow" not in prompt
    assert "hidden.example" not in prompt
    assert "43+last" in prompt
    assert "1 memory may not be sent" in notices[0]


@pytest.mark.parametrize("reply", ["no idea", {"broken": [{"id": "unknown"}]}])
def test_an_unusable_answer_is_no_pass(shop, reviewer, reply):
    shop.add("round_cents rounds half down.")
    reviewer.says(reply)
    report = shop.check()
    assert not report.read_by_model
    assert report.summary.startswith("the check is not complete: the model")


def test_a_spent_cap_is_no_pass(shop, reviewer):
    shop.add("round_cents rounds half down.")
    shop.config("capture.daily_tokens", 1)
    done = cli("check", "--json", status=2)
    assert "capture.daily_tokens" in done.stderr
    assert reviewer.prompts == []


@pytest.mark.slow
def test_nothing_is_sent_where_memtool_is_off(shop, reviewer):
    shop.add("round_cents rounds half down.")
    shop.project_off()
    assert not shop.check().read_by_model
    assert reviewer.prompts == []


@pytest.mark.slow
def test_a_large_diff_is_read_whole_in_calls_that_fit(shop, reviewer):
    shop.add("Never put emoji in logs.", type="preference")
    shop.config("capture.context_tokens", 4096)
    write(shop.cwd, "long.py", "".join(f"step_{n}()\n" for n in range(400)))

    assert shop.check().read_by_model

    assert len(reviewer.prompts) > 1
    assert all("emoji" in prompt for prompt in reviewer.prompts)
    sent = "".join(reviewer.prompts)
    assert all(f"{n + 1}+step_{n}()" in sent for n in range(400))
