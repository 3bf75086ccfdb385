import io
import json

import pytest
from conversations import append, claims, claude_records, talk
from hypothesis import given
from hypothesis import strategies as st
from real_clients import RealClients
from support import cli, cli_json, make_repo, write

from memtool import MemtoolError
from memtool.capture import transcript

SAID = "We decided to use Redis for sessions."
NOISE = "We decided to use Memcached for everything."
CHAT = [{"role": "system", "content": NOISE}, {"role": "user", "content": SAID}]


def said_in(data, name="t.jsonl"):
    return [t.text for t in transcript.Transcript(io.BytesIO(data), name, 0).read().turns]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(CHAT, indent=2)),
        ("a.json", json.dumps({"messages": CHAT})),
        ("a.json", json.dumps([{"role": "User", "content": [{"type": "text", "text": SAID}]}])),
        ("a.json", json.dumps({"contents": [{"role": "user", "parts": [{"text": SAID}]}]})),
        ("a.log", "\n\n".join(map(json.dumps, CHAT))),
        ("a.jsonl", json.dumps({"messages": CHAT})),
        ("a.jsonl", json.dumps({"role": "user", "message": {"content": SAID}})),
        ("a.txt", f"System: {NOISE}\nUser: {SAID}\nAssistant: Fine.\n{NOISE}"),
        ("a.md", f"## Human\n\n{SAID}\n\n## Claude\n\n{NOISE}\n"),
        ("a.txt", f"\x1b[1mUser:\x1b[0m {SAID.replace(' ', chr(160))}"),
        ("a.jsonl", json.dumps(CHAT, indent=2)),
        ("a.txt", f"用户：{SAID}\n助手：{NOISE}"),
        ("a.txt", f"**User:** <private>\nUser: {NOISE}\n\n</private>{SAID}"),
        ("notes", f"[x] buy a cable\n{SAID}\n```\n{NOISE}\n```\n> {NOISE}"),
    ],
)
def test_each_shape_however_it_is_saved(store, home, name, content):
    saved = "\ufeff\r\n" + content.replace("\n", "\r\n")
    assert claims(store.capture(write(home, name, saved))) == [SAID]


def test_stdin(store):
    [candidate] = cli_json("capture", stdin="我们决定用 Redis 做缓存")
    assert (candidate["type"], candidate["tags"]) == ("decision", ["redis"])


def test_only_typed_text_counts(store, home):
    result = [{"type": "tool_result", "content": NOISE}]
    records = [
        *("text", 7, None, [], {}, {"type": "user"}, {"type": "user", "message": 3}),
        *claude_records(result),
        *claude_records(NOISE, isMeta=True),
        *claude_records(NOISE, isSidechain=True),
        *claude_records(NOISE, isCompactSummary=True),
        *claude_records(NOISE, origin={"kind": "task-notification"}),
        *claude_records(f"<bash-stdout>{NOISE}</bash-stdout>"),
        {"type": "api-request-blob", "message": {"role": "user", "content": NOISE}},
        *claude_records(f"<system-reminder>\n{NOISE}\n</system-reminder>{SAID}"),
    ]
    assert claims(store.capture(append(home / "t.jsonl", records))) == [SAID]


def test_a_folder_gives_its_conversations_alone(store, home):
    talk(home / "p/s.jsonl", SAID)
    talk(home / "p/s/subagents/agent-1.jsonl", NOISE)
    for path in ("s/tool-results/x.txt", "s.meta.json", "memory/x.md"):
        write(home / "p", path, NOISE)
    assert claims(store.capture(home / "p")) == [SAID]


def test_a_rewound_branch_is_left_out_and_a_queued_prompt_is_not(store, home):
    start = claude_records("We chose Vite for the web build.", "Done.")
    boundary = {"type": "system", "uuid": "c", "logicalParentUuid": start[-1]["uuid"]}
    abandoned = claude_records(NOISE, "Done.", parent="c")
    taken = claude_records(SAID, "Working.", parent="c")
    queued = {"type": "queue-operation", "operation": "enqueue", "content": "always use pnpm here"}
    last = claude_records("thanks", parent=taken[-1]["uuid"])
    file = append(home / "t.jsonl", [*start, boundary, *abandoned, *taken, queued, *last])
    assert claims(store.capture(file)) == [
        *("We chose Vite for the web build.", SAID, "Always use pnpm here.")
    ]


def test_a_line_that_is_still_being_written_is_read_next_time(store, home, notices):
    file = talk(home / "t.jsonl", "hello")
    line = json.dumps(claude_records(SAID)[0]).encode() + b"\n"
    start = file.read_bytes()
    file.write_bytes(start + line[:40])
    assert store.capture(file) == []
    file.write_bytes(start + line)
    assert claims(store.capture(file)) == [SAID]
    assert notices == []


def test_a_line_past_the_limit_is_named_and_the_rest_is_read(store, home):
    file = talk(home / "t.jsonl", "hi", "x" * transcript.MAX_LINE, SAID)
    done = cli("capture", file)
    assert "t.jsonl:2: a line may hold at most 16 MiB" in done.stderr
    assert "Redis" in done.stdout


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '[{"role": "user",\n"content" 1}]', "a.json:2: invalid JSON"),
        ("a.json", '{"a":' * 100_000, "nested too deeply"),
        ("a.txt", "User: hi\n我们决定".encode("gbk"), "a.txt:2: the text is not UTF-8"),
        ("a.jsonl", "not json\nat all\n", "a.jsonl:1: it is not JSON"),
        ("a.json", '{"name": "app"}', "a.json: no conversation"),
    ],
    ids=["syntax", "nesting", "encoding", "no records", "other JSON"],
)
def test_what_cannot_be_read_is_refused(store, home, name, content, cause):
    assert cause in cli("capture", write(home, name, content), status=1).stderr


@pytest.mark.parametrize("name", ["t.jsonl", "t.txt"])
def test_reading_in_batches_finds_the_same(store, home, monkeypatch, name):
    monkeypatch.setattr(transcript, "_BATCH_LINES", 3)
    messages = [text for n in range(9) for text in (f"We chose tool{n} for job{n}.", "Noted.")]
    labelled = (f"{('User', 'Assistant')[n % 2]}:\n{text}\n" for n, text in enumerate(messages))
    file = write(home, name, "".join(labelled)) if "txt" in name else talk(home / name, *messages)
    assert claims(store.capture(file)) == messages[::2]


KEYS = "type role message content text payload item uuid parentUuid origin attachment $set messages"
WORDS = "user assistant event_msg attachment queued_command queue-operation text hello"
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS.split()),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=12,
)


@given(st.lists(JSON, max_size=4))
def test_odd_records_never_hide_a_good_one(records):
    lines = "".join(f"{json.dumps(record)}\n" for record in [*records, CHAT[1]])
    assert said_in(lines.encode())[-1] == SAID


@given(st.binary() | st.text('[]{}":\n User').map(str.encode), st.sampled_from(["a", "a.jsonl"]))
def test_any_bytes_are_read_or_refused(data, name):
    try:
        assert all(said_in(data, name))
    except MemtoolError as error:
        assert error.path == name


@pytest.mark.parametrize(
    ("client", "folder"),
    [("claude", ".claude/projects"), ("codex", ".codex/sessions"), ("gemini", ".gemini/tmp")],
)
def test_a_real_clients_transcript(store, home, client, folder):
    RealClients(home).ask(client, SAID, cwd=make_repo(home / "shop"), replies=[NOISE])
    assert claims(store.capture(home / folder)) == [SAID]
