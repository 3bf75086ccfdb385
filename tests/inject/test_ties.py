"""A memory arrives with the code that it names, with no `paths` and no model."""

import pytest
from support import cli, commit_files, git
from support.hooks import eventually, read, send

from memtool.inject import name_usage

RULE = "merge_tags keeps the first spelling of each tag."


@pytest.fixture
def code(shop):
    files = {
        "src/tags.py": "def merge_tags(a, b):\n    pass\n\ndef run():\n    pass\n",
        "src/views.py": "from tags import merge_tags\n\nmerge_tags(1, 2)\n",
        "web/cache.ts": "export class Cache {\n  evict(key: string): void {\n  }\n}\n",
        "config.yaml": "payments:\n  max_retries: 3\n",
    }
    commit_files(shop.cwd, files)
    return shop.cwd


@pytest.mark.parametrize(
    ("text", "file"),
    [
        (RULE, "src/tags.py"),
        ("调用`evict`之前先加锁。", "web/cache.ts"),
        ("The bank fixed max_retries by contract.", "config.yaml"),
        ("views.py is generated, so edit its template.", "src/views.py"),
    ],
)
def test_it_comes_once_with_the_file_that_defines_the_name(shop, code, text, file):
    shop.add(text)
    others = {"src/tags.py", "src/views.py", "web/cache.ts", "config.yaml"} - {file}
    assert [read(code / other).context for other in others] == [""] * 3
    assert text in read(code / file).full
    assert read(code / file).context == ""


def test_it_follows_the_definition_to_another_file(shop, code):
    shop.add(RULE)
    git(code, "mv", "src/tags.py", "src/labels.py")
    arguments = {"file_path": str(code / "src/labels.py"), "old_string": "a", "new_string": "b"}
    assert RULE in send("PreToolUse", tool_name="Edit", tool_input=arguments).full
    assert "merge_tags" in cli("log").stdout


def test_all_that_name_a_function_come_before_its_first_edit(shop, code):
    for number in range(5):
        shop.add(f"Rule {number} of merge_tags is about case {number * 7}.")
    assert read(code / "src/tags.py").context.count("<mem ") == 5


def test_a_common_word_or_a_name_that_is_everywhere_ties_nothing(shop, code):
    files = {f"app/m{number}/index.ts": "get_logger()\n" for number in range(20)}
    commit_files(code, files | {"src/log.py": "def get_logger():\n    pass\n"})
    shop.add("We run the checks, and never `run` twice.")
    shop.add("Messages from get_logger are in English.")
    shop.add("Each index.ts only exports.")
    for file in ("src/tags.py", "src/log.py", "app/m1/index.ts"):
        assert "<mem " not in read(code / file).context


@pytest.mark.slow
def test_a_large_repository_is_searched_in_the_background(shop, code, monkeypatch):
    commit_files(code, {f"app/m{number}.py": "merge_tags()\n" for number in range(20)})
    monkeypatch.setattr(name_usage, "_LARGE_INDEX_BYTES", 0)
    assert name_usage.is_specific(shop.repo, code, "merge_tags")
    eventually(lambda: not name_usage.is_specific(shop.repo, code, "merge_tags"))
