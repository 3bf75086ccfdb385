"""Every word that the user typed is read as theirs, and no other word is."""

import io
import json
import random

import pytest
from support.conversations import append, claims, claude_records

from memtool.assistants.events import HookEvent
from memtool.capture import forks, pasted, transcript

SAID = "We decided to use Redis for sessions."
NOISE = "We decided to use Memcached for everything."


def read(text, name="t.jsonl"):
    return transcript.Transcript(io.BytesIO(text.encode()), name, 0).read()


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def codex(kind, **payload):
    return {"type": kind, "payload": payload}


@pytest.mark.parametrize(
    "prompt",
    [
        f"# Context from my IDE setup:\n\n## File\n{NOISE}\n\n## My request for Codex:\n{SAID}",
        f"<attached_files>{NOISE}</attached_files>\n<user_query>\n{SAID}\n</user_query>",
        f"<command-message>x</command-message>\n<command-args>{SAID}</command-args>",
        f"The RSS <channel> element is wrong. {SAID}",
        f"<task-notification> is a tag that I keep seeing. {SAID}",
        f"Strip `<think>` and `<private>`. {SAID} Strip `</think>` too.",
        f"About the <think> tag. {SAID}\n<think>{NOISE}</think>",
        f"Put ``` around code. {SAID}\n```\n{NOISE}\n```",
        f"好的~~~ {SAID}",
        f"It fails like this:\n```\n{NOISE}\n```\n{SAID}",
        f"Look\n```\n{NOISE}\n\n{SAID}",
        f"Two things:\n- {SAID}\n- Be brief.",
        f"{SAID}\nMein Kollege schrieb:\nHallo,\n\n{NOISE}",
        f"About the carts:\nas I see it, they are slow. {SAID}",
        f"{SAID}\r\nHe wrote:\r\n{NOISE}",
        f"{SAID}\n同事发来的：\n{NOISE}",
        f"$ make\n{NOISE}\n\n{SAID}",
        f"10:01 start\n10:02 {NOISE}\n10:03 stop\n{SAID}",
        f"{SAID}\n<ticket_body>\n{NOISE}\n</ticket_body>",
        f"{SAID}\n<system-reminder>\n{NOISE}",
    ],
)
def test_layout_tells_typed_words_from_the_rest(prompt):
    own, _ = pasted.split(prompt)
    assert SAID in own
    assert NOISE not in own


@pytest.mark.parametrize(
    "notice",
    [
        f"[SYSTEM NOTIFICATION - NOT USER INPUT]\n{NOISE}",
        f'<cross-session-message from="other">\n{NOISE}\n</cross-session-message>',
        f"<task-notification>\n<task-id>1</task-id>\n</task-notification>\n{NOISE}",
        f"<bash-stdout><user_query>{NOISE}</user_query></bash-stdout>",
    ],
)
def test_a_clients_notice_is_neither_captured_nor_searched_by(notice):
    assert read(lines(*claude_records(notice))).turns == []
    event = HookEvent()
    event.read([], {"prompt": notice})
    assert event.prompt == ""


def test_what_is_typed_into_a_question_or_a_refusal_counts():
    refusal = f"The user doesn't want to proceed with this tool use. So, the user said:\n{SAID}"
    refused = [{"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": refusal}]
    answers = {"questions": [], "answers": {"Which queue?": "RabbitMQ"}}
    records = [
        *claude_records(refused, toolUseResult="Error"),
        *claude_records([{"type": "tool_result", "content": "…"}], toolUseResult=answers),
    ]
    said = [(turn.role, turn.text) for turn in read(lines(*records)).turns]
    assert said == [("user", SAID), ("assistant", "Which queue?"), ("user", "RabbitMQ")]


def test_an_older_codex_logs_its_commands_as_calls():
    outputs = [
        "Exit code: 2\nWall time: 0.1 seconds\nOutput:\nno such target",
        json.dumps({"output": "built", "metadata": {"exit_code": 0}}),
    ]
    records = []
    for call, command in enumerate(["make al", ["bash", "-lc", "make all"]]):
        given = {"name": "shell", "arguments": json.dumps({"command": command})}
        records.append(codex("response_item", type="function_call", call_id=str(call), **given))
        result = {"call_id": str(call), "output": outputs[call]}
        records.append(codex("response_item", type="function_call_output", **result))
    found = [(turn.role, turn.text) for turn in read(lines(*records)).turns]
    assert found == [("failed", "make al\nno such target"), ("worked", "make all")]


def test_an_unclosed_private_span_hides_the_rest_and_says_so():
    batch = read(f"User: <private>\nAssistant: Fine.\nUser: {NOISE}\n", "t.txt")
    assert batch.turns == []
    assert "never closed" in batch.skipped[2]


def test_a_fork_gives_only_what_is_new(store, home):
    original = claude_records(SAID, "Shall I add a cache?")
    assert claims(store.capture(append(home / "a.jsonl", original))) == [SAID]
    new = claude_records("We chose Vite for the web build.", parent=original[-1]["uuid"])
    fork = append(home / "b.jsonl", [*original, *new])
    with transcript.opened(fork) as opened:
        batch = forks.without_copies(store, str(fork), opened.read())
    assert [turn.text for turn in batch.turns] == [
        "Shall I add a cache?",
        "We chose Vite for the web build.",
    ]


UNCLOSED = (
    "<channel>",
    "\n<think>\n",
    "<system-reminder>",
    "&lt;hook_context&gt;",
    "\n<tool-use-id>\n",
    "\n<tool-use>\n",
    "\n<details>\n",
    "\n```\n",
    "~~~",
    "\n---\n",
    '\n"""\n',
    "<pasted_content>",
    "\n[记忆上下文]\n",
    "\n## Heading\n",
    ":\n",
    "\n> ",
    "\n$ ",
    "\n\n",
)


def as_claude(messages):
    return "t.jsonl", lines(*claude_records(*messages))


def as_codex(messages):
    records = []
    for number, text in enumerate(messages):
        kind = ("user_message", "agent_message")[number % 2]
        if kind == "user_message":
            text = f"# Context from my IDE setup:\n\n## My request for Codex:\n{text}"
        records.append(codex("event_msg", type=kind, message=text))
    return "t.jsonl", lines(*records)


def as_specstory(messages):
    text = "<!-- Generated by SpecStory -->\n\n"
    for number, message in enumerate(messages):
        text += f"_**{('User', 'Agent')[number % 2]}**_\n\n{message}\n\n---\n\n"
    return "t.md", text


def as_plain_text(messages):
    labelled = [f"{('User', 'Assistant')[n % 2]}: {text}\n" for n, text in enumerate(messages)]
    return "t.txt", "".join(labelled)


@pytest.mark.parametrize("saved_as", [as_claude, as_codex, as_specstory, as_plain_text])
def test_every_typed_word_is_read_whatever_is_left_unclosed(saved_as):
    for seed in range(100):
        chance = random.Random(seed)
        messages = [[f"m{number}w{word}x" for word in range(5)] for number in range(6)]
        typed = [word for words in messages[::2] for word in words]
        for opener in chance.sample(UNCLOSED, 6):  # each once, as two fences would make a block
            chance.choice(messages).insert(chance.randint(1, 4), opener)

        name, text = saved_as([" ".join(words) for words in messages])
        prompts = [turn for turn in read(text, name).turns if turn.role == "user"]
        sent = " ".join(f"{turn.text} {turn.pasted}" for turn in prompts)
        assert [word for word in typed if word not in sent] == [], f"seed {seed}:\n{text}"
