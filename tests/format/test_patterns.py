"""The field `forbid`, and matching its patterns."""

import pytest
from support import cli, cli_json, commit_files, git, memory_file, write

from memtool import MemtoolError
from memtool.format import patterns
from memtool.inject import globs


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"log\(.*[\u2600-\u27BF\U0001F300-\U0001FAFF]", "log('done 🎉')", "log('完成')"),
        (r"[\u{1F300}-\u{1FAFF}]", "🎉", "u1F300"),
        (r"\\u2600", r"\u2600", "☀"),
        (r"(?i)print\(f?.debug", 'print(f"DEBUG {x}")', "print(total)"),
        (r"\bprint\(", "print(1)", "pprint(1)"),
        (r"\b密码\b", "# 密码 = 1", "# 改密码了"),
        ("临时|待办", "// 临时方案", "// 最终方案"),
        (r"--force(?!-with-lease)", "git push --force", "git push --force-with-lease"),
        (r"^a{,2}b", "aab", "aaab"),
        (r"^pip install", "cd app\npip install x", "uv pip install x"),
    ],
)
def test_patterns_as_people_write_them(pattern, matching, other):
    patterns.check(pattern)
    assert patterns.matches(pattern, matching)
    assert not patterns.matches(pattern, other)


def test_many_patterns_are_told_apart():
    many = [rf"\bname{number}\b" for number in range(600)]
    found = patterns.search([*many, "(", " "], ["name599 \ud800", "no thing", "name3(name7)"])
    assert found == [(0, many[599]), (2, many[3]), (2, many[7])]


@pytest.mark.parametrize("pattern", [r"(a+)+$", r"(?=a)(a|aa)+$"])
def test_a_pattern_that_backtracks_without_end_still_answers(pattern):
    assert patterns.search([pattern], ["a" * 5000 + "!", "aa"]) == [(1, pattern)]


@pytest.mark.parametrize("pattern", ["print(", "*.exe", " ", "((a{999}){999}){999}", "a" * 301])
def test_an_invalid_pattern_is_refused(pattern):
    with pytest.raises(MemtoolError, match="`forbid` cannot have"):
        patterns.check(pattern)


def test_flags_keep_each_pattern_whole(store):
    added = cli_json("add", "No sleeps (ever).", "--forbid", r"sleep\(\d{1,3}", "--forbid", "a;b")
    assert added["forbid"] == [r"sleep\(\d{1,3}", "a;b"]
    assert store.update(added["id"], guard=True)[0].guard
    with pytest.raises(MemtoolError, match="`forbid` cannot have"):
        store.update(added["id"], forbid="(")


@pytest.mark.parametrize("value", ["true", "{who: guests}", "['*.exe']"])
def test_a_stored_file_that_uses_the_key_in_another_way_still_works(store, value):
    old = memory_file("An old note.", forbid=value)
    commit_files(store.root, {"memories/global/active/old.md": old})
    [memory] = store.update("old", importance="high")
    assert not patterns.search(memory.forbid, ["true a.exe guests"])


def test_what_the_git_hook_runs_refuses_an_invalid_pattern(store):
    write(store.root, "memories/global/active/new.md", memory_file("No prints.", forbid="print("))
    git(store.root, "add", ".")
    result = cli("validate", "--staged", status=1)
    assert "new.md:4" in result.stdout + result.stderr


def test_which_files_a_memory_covers():
    assert globs.covers([], "a/b.py")
    assert globs.covers(["*.py"], "a/b.py")
    assert not globs.covers(["*.js"], "a/b.py")
    assert globs.covers(["!tests"], "a/b.py")
    assert not globs.covers(["!tests"], "tests/b.py")
