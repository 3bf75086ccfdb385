"""Each client's one reader serves both the hook and capture."""

import json
from datetime import datetime

import pytest
from support import run, write
from support.conversations import OpenCodeDatabase, append, claude_records, copilot_records
from support.hooks import UNHURRIED

from memtool.assistants.transcript_tail import read_tail
from memtool.capture import transcript

ASKED = "Add a column for the VAT number"
PLAN = "Next I will write the database migration by hand."
RULE = "Never write a database migration by hand; generate it with atlas"
WHEN = "2026-03-02T10:15:00+00:00"
FOLDER = "/srv/shop"


def codex_event(kind, text):
    item = {"type": kind, "content": [{"type": "text", "text": text}]}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


def qwen_record(kind, text):
    return {"parentUuid": None, "type": kind, "cwd": FOLDER, "message": {"parts": [{"text": text}]}}


RECORDS = {
    "claude": claude_records(ASKED, PLAN, cwd=FOLDER),
    "codex": [
        {"type": "turn_context", "payload": {"cwd": FOLDER}},
        codex_event("UserMessage", ASKED),
        codex_event("AgentMessage", PLAN),
        {"type": "response_item", "payload": {"role": "assistant", "content": PLAN}},
    ],
    "gemini": [
        {"projectHash": "h"},
        {"type": "user", "content": ASKED},
        {"type": "gemini", "content": PLAN},
    ],
    "qwen": [qwen_record("user", ASKED), qwen_record("assistant", PLAN)],
    "copilot": copilot_records(FOLDER, ASKED, PLAN),
    "cursor": [
        {"role": "user", "cwd": FOLDER, "message": {"content": ASKED}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": PLAN}]}},
    ],
}


def transcript_of(client, home):
    write(home, "project/.project_root", FOLDER)  # where Gemini notes the folder
    records = [record | {"timestamp": WHEN} for record in RECORDS[client]]
    return append(home / "project/chats/t.jsonl", records)


@pytest.mark.parametrize("client", RECORDS)
def test_the_hook_sees_the_last_reply_once(home, client):
    path = str(transcript_of(client, home))
    new = read_tail(path, client, {})
    assert new.reply == PLAN
    assert read_tail(path, None, {}).reply == PLAN  # in a hook that names no client
    assert read_tail(path, client, new.next_cursor([], prompt=True)).reply == ""


@pytest.mark.parametrize("client", RECORDS)
def test_capture_has_each_turns_time_and_folder_wherever_it_starts(home, client):
    with transcript.opened(transcript_of(client, home)) as opened:
        turns = opened.read().turns
        assert [(turn.role, turn.text) for turn in turns] == [("user", ASKED), ("assistant", PLAN)]
        assert opened.read(turns[1].start, turns[1].line).turns == [turns[1]]
    for turn in turns:
        assert turn.folder == FOLDER
        assert datetime.fromisoformat(turn.time) == datetime.fromisoformat(WHEN)


def test_a_reply_in_opencodes_database_is_seen_once(home):
    database = OpenCodeDatabase(home)
    database.start("one", FOLDER)
    database.say("one", "assistant", PLAN)
    path = f"{database.file}#one"
    cursor = read_tail(path, "opencode", {}).next_cursor([], prompt=False)
    database.say("one", "user", ASKED)
    assert read_tail(path, "opencode", cursor).reply == ""
    database.say("one", "assistant", "Shall I go on?")
    assert read_tail(path, "opencode", cursor).reply == "Shall I go on?"


def go_ahead(client, session):
    """What the hook prints. These clients' events name no transcript."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": "ok, go ahead"}
    return run([*UNHURRIED, "--client", client], stdin=json.dumps(event)).stdout


def test_go_ahead_is_read_with_copilots_last_reply(store, home):
    store.add(RULE)
    append(home / ".copilot/session-state/one/events.jsonl", copilot_records(home, ASKED, PLAN))
    assert RULE in json.loads(go_ahead("copilot", "one"))["additionalContext"]
    assert go_ahead("copilot", "two") == ""


def test_go_ahead_is_read_with_opencodes_last_reply(store, home):
    store.add(RULE)
    database = OpenCodeDatabase(home)
    database.start("one", home)
    database.say("one", "assistant", PLAN)
    assert RULE in go_ahead("opencode", "one")
    assert go_ahead("opencode", "two") == ""
