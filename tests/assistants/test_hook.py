"""The hook as a command: what it reads, what it loads, and how much it writes."""

import json
import re
import sys

import pytest
from support import commit_files, memory_file, run
from support.hooks import prompt, send

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"


def modules_loaded(event):
    command = [sys.executable, "-X", "importtime", "-m", "memtool", "inject", "--hook"]
    done = run(command, stdin=json.dumps({"session_id": "one", **event}))
    return done.stdout, set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


@pytest.mark.parametrize("text", ["ok", "好的，继续", "", f"<task-notification>{QUESTION}"])
def test_small_talk_and_prompts_nobody_typed_load_nothing(shop, text):
    shop.add(RULE, pinned=True)
    output, loaded = modules_loaded({"hook_event_name": "UserPromptSubmit", "prompt": text})
    assert output == ""
    assert "json" in loaded
    assert not loaded & {"memtool.context", "sqlite3", "pathlib", "typing"}


def test_prompts_and_files_load_only_what_they_need(shop):
    shop.add(RULE)
    shop.add("Generated code", paths="src/**")
    touch = {"hook_event_name": "PostToolUse", "tool_input": {"file_path": "src/a.py"}}
    output, loaded = modules_loaded(touch)
    assert "Generated" in output
    assert not loaded & {"numpy", "whoosh", "click", "yaml", "subprocess", "dataclasses"}
    assert "sqlite3" not in modules_loaded(touch)[1]
    output, loaded = modules_loaded({"hook_event_name": "UserPromptSubmit", "prompt": QUESTION})
    assert RULE in output
    assert not loaded & {"click", "yaml", "subprocess", "git", "jsonschema"}


@pytest.mark.parametrize("filler", ["word ", "重试", "🙂", '"\\\n'])
@pytest.mark.parametrize("top_k", [pytest.param(5, marks=pytest.mark.slow), 30])
def test_many_long_memories_stay_under_the_clients_cap(shop, filler, top_k):
    shop.config("retrieval.top_k", top_k)
    text = f"{RULE}. {filler * 1000}"[:1000]
    notes = {f"memories/global/active/n{n}.md": memory_file(f"{text} END {n}") for n in range(30)}
    commit_files(shop.root, notes)
    shop.list()
    block = prompt(RULE).context
    assert block.count("<mem ") == len(re.findall(r"END \d+</mem>", block)) > 0
    left_out = int(re.search(r"(\d+) more left out", block)[1])
    assert 0 < left_out <= 30 - block.count("<mem ")


def test_geminis_prompt_is_searched_without_the_brief_before_it(shop):
    shop.add(RULE)
    assert send("BeforeAgent", prompt=f"<hook_context>{QUESTION}</hook_context>\nok").stdout == ""
    assert RULE in send("BeforeAgent", prompt=QUESTION).context
    send("PreCompress", trigger="auto")
    assert send("BeforeAgent", prompt=QUESTION).stdout == ""
