"""Memory files as people save and type them."""

import json
import subprocess
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import DATA, cli_json, git, memory_file

from memtool import MemtoolError, Store, dates
from memtool.format import document
from memtool.store import settings_file

PATH = "memories/projects/checkout/active/retry.md"
CLEAN = """---
tags: [重试, 支付]
project: checkout
importance: high
status: active
created: 2026-03-02
---
# 支付回调最多重试三次

超过三次转人工。
"""


def parse(text):
    return document.parse(PATH, text.encode())


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("---\ntags", "\ufeff---\ntags"),
        ("---\ntags", "\n \n---  \n\ntags"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("status: active", "Status: Active"),
        ("status: active", "status: 'active'  # still"),
        ("checkout", "Checkout"),
        ("[重试, 支付]", "重试, 支付"),
        ("[重试, 支付]", "[重试，支付]"),
        ("[重试, 支付]", "重试、支付；"),
        ("[重试, 支付]", "\n  - 重试\n  - '#支付'"),
        ("[重试, 支付]", "#重试 #支付"),
        ("2026-03-02", "2026/3/2"),
        ("2026-03-02", "2026年3月2日"),
        ("2026-03-02", "March 2, 2026"),
        ("2026-03-02", "2026-03-02\naliases: [a]\ncontent: x\non: y\nexpires:"),
        ("---\n# 支", "---\n\n\n# 支"),
    ],
)
def test_spellings_give_the_clean_result(clean, typed):
    assert parse(CLEAN.replace(clean, typed)) == parse(CLEAN)


def test_defaults():
    memory = parse(CLEAN)
    assert (memory.title, memory.type) == ("支付回调最多重试三次", "fact")
    assert (memory.updated, memory.pinned) == ("2026-03-02", False)
    assert memory.id == document.parse(PATH.replace("active/", "archived/"), CLEAN.encode()).id


def test_scalars_stay_as_typed():
    fields = {"tags": "[no, 1.10, 012, 12:30]", "title": "fix #12 now", "verified_at": "0123456"}
    memory = parse(memory_file("x", **fields))
    assert memory.tags == ["no", "1.10", "012", "12:30"]
    assert (memory.title, memory.verified_at) == ("fix #12 now", "0123456")


@pytest.mark.parametrize(
    ("clean", "typed", "line", "said"),
    [
        ("importance", "importnace", 4, "did you mean `importance`"),
        ("high", "urgent", 4, "high, normal, low"),
        ("status: active\n", "", 1, "status: active"),
        ("status: active", "status：active", 5, "full-width"),
        ("status: active", "status:active", 5, "space after"),
        ("status: active", "status: active\nStatus: archived", 6, "twice"),
        ("2026-03-02", "2026-02-30", 6, "range"),
        ("2026-03-02", "03/02/2026", 6, "day/month or month/day"),
        ("[重试, 支付]", "[重试, 支付", 2, "invalid YAML"),
        ("[重试, 支付]", "&a [x]\nmore: *a", 3, "aliases"),
        ("[重试, 支付]", "[" * 50_000, 2, "nest(ed|ing)"),
        ("checkout", "billing", 3, "folder"),
        ("02\n---", "02", 1, "not closed"),
        ("---\ntags", "tags", 1, "no front matter"),
        ("# 支", "---\nname: x\n---\n# 支", 8, "second header"),
        ("超过", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n", 10, "conflict"),
    ],
    ids=range(16),
)
def test_faults_name_line_cause_and_fix(clean, typed, line, said):
    with pytest.raises(MemtoolError, match=said) as refused:
        parse(CLEAN.replace(clean, typed))
    assert (refused.value.path, refused.value.line) == (PATH, line)
    assert refused.value.fix


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings_are_named(encoding):
    with pytest.raises(MemtoolError, match="not UTF-8"):
        document.parse(PATH, CLEAN.encode(encoding))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2026-03-02 10:15", "2026-03-02T10:15:00"),
        ("2026/3/2 9:05 PM", "2026-03-02T21:05:00"),
        ("2026-03-02T10:15:00.123Z", "2026-03-02T10:15:00+00:00"),
        ("2026-03-02 10:15:00 +0800", "2026-03-02T10:15:00+08:00"),
        ("25.12.2026", "2026-12-25"),
    ],
)
def test_dates(typed, meant):
    assert dates.normalise(typed) == meant


PIECES = st.sampled_from(
    [
        *"\n\r\t :#-[]{},'\"&*!|>?%@`\\\0\x85\u2028：",
        "---",
        "tags",
        "id",
        "title",
        "created",
        "2026",
    ]
)


@given(st.lists(PIECES | st.text(max_size=3), max_size=12), st.integers(0, len(CLEAN)))
def test_any_damage_is_read_or_refused_and_edits_keep_the_rest(pieces, at):
    data = (CLEAN[:at] + "".join(pieces) + CLEAN[at:]).encode()
    with suppress(MemtoolError):
        memory = document.parse(PATH, data)
        edited = document.amend(PATH, data, {"importance": "low", "reason": "a: b"})
        assert document.parse(PATH, edited) == memory._replace(importance="low", reason="a: b")


@given(st.lists(PIECES | st.sampled_from(["retrieval", "top_k", "format", "1"]), max_size=12))
def test_any_settings_are_read_or_refused(pieces):
    with suppress(MemtoolError):
        assert settings_file.resolve("".join(pieces).encode(), b"", 1)["retrieval.top_k"] >= 1


@given(st.text(min_size=1, max_size=40).map(lambda text: " ".join(text.split())))
@example("null")
@example("~")
def test_any_title_survives_being_written(title):
    fields = {"status": "active", "created": "2026-03-02", "title": title, "allow_secret": True}
    assert document.parse(PATH, document.compose("Body", fields)).title == (title or "Body")


def test_a_format_1_store_opens_whole(home):
    """The bundle is never regenerated: it stands for stores that users already have."""
    data = DATA
    root = home / ".memtool"
    subprocess.run(["git", "clone", "-q", data / "format-1.bundle", root], check=True)
    head = git(root, "rev-parse", "HEAD")
    store = Store.init(model=False, user="tester@example.com", session="s1")
    found = {m.id: m.to_json() for m in store.list(all=True, all_projects=True)}
    stored = json.loads((data / "format-1.json").read_text(encoding="utf-8"))
    assert {m["id"]: {key: found[m["id"]][key] for key in m} for m in stored} == {
        m["id"]: m for m in stored
    }
    assert cli_json("validate") == []
    assert git(root, "rev-parse", "HEAD") == head


def test_a_text_that_is_read_once_is_still_checked_for_each_place():
    data = document.compose(
        "password: blue-horse-battery-staple",
        {"status": "active", "created": "2026-03-02", "project": "shop"},
    )
    one, other = (f"memories/projects/shop/active/{name}.md" for name in "ab")
    with document.parse_cache():
        assert (
            document.parse(one, data, stored=data).id != document.parse(other, data, stored=data).id
        )
        assert document.parse(one, data, "low", data).importance == "low"
        with pytest.raises(MemtoolError, match="looks like a password"):
            document.parse(one, data)
        with pytest.raises(MemtoolError):
            document.parse("memories/projects/blog/active/a.md", data, stored=data)
