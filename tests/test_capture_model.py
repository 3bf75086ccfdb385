import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conversations import claims, everything_in, talk
from real_clients import RealClients, tool
from support import cli, cli_json, write

from memtool.capture import backends
from memtool.store import failures

HINT = "finance closes the books on the third working day"
FACT = "The books close on the third working day."
TOKEN = "ghp_" + "Zq7" * 12


def verdict(text=FACT, quote=HINT, summary=""):
    found = {"text": text, "type": "fact", "importance": "high", "tags": ["close"], "quote": quote}
    return {"conclusions": [found], "summary": summary}


class Model:
    """A command in the model's place. It keeps its prompts, and prints what it is told to."""

    def __init__(self, store, home):
        self.home = home
        self.script = write(home, "model.py", "")
        self.says(json.dumps(verdict()))
        store.config("capture.command", f'"{sys.executable}" "{self.script}"')
        store.config("capture.model", "command")

    def says(self, answer, first=""):
        log = f"open({str(self.home / 'prompts')!r}, 'a')"
        keep = f"print(json.dumps(sys.stdin.read()), file={log}, flush=True)"
        self.script.write_text(f"import json, os, sys, time\n{keep}\n{first}\nprint({answer!r})")

    @property
    def prompts(self):
        file = self.home / "prompts"
        return [json.loads(line) for line in file.open()] if file.exists() else []


@pytest.fixture
def judge(store, home):
    return Model(store, home)


def test_no_model_is_called_by_default(store, home, monkeypatch):
    write(home, "bin/claude", f"#!/bin/sh\ntouch {home}/called\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    for n in range(100):
        store.capture(talk(home / "s.jsonl", f"{HINT} {n}", "OK."), background=True)
    assert not (home / "called").exists()
    assert store.capture_status()["tokens_today"] == 0


def test_only_new_and_masked_text_is_sent_and_the_spend_is_shown(store, home, judge):
    file = talk(home / "s.jsonl", f"{HINT} {TOKEN} <private>Nightjar</private>", "OK.")
    [candidate] = store.capture(file)
    assert (candidate.memory.text, candidate.quotes) == (FACT, [f"user: {HINT}"])
    store.capture(file)
    store.capture(talk(file, "now rename the ledger module"))
    first, second = judge.prompts
    assert HINT in first
    assert "Zq7" not in first
    assert "Nightjar" not in first
    assert "ledger" in second
    assert HINT not in second
    spend = store.capture_status()
    assert spend["calls_today"] == 2
    assert f"{spend['tokens_today']:,}" in cli("status").stdout


def test_the_daily_cap_holds_and_what_waited_is_judged_later(store, home, judge):
    store.config("capture.daily_tokens", 2000)
    for n in range(6):
        store.capture(talk(home / f"{n}.jsonl", f"rename module {n}"))
    assert 0 < len(judge.prompts) < 6
    assert store.capture_status()["tokens_today"] <= 2000
    store.config("capture.daily_tokens", 100_000)
    store.capture(home / "0.jsonl")
    assert len(judge.prompts) == 6


def test_the_model_cannot_start_another_capture(store, home, judge):
    inner = talk(home / "inner.jsonl", "We decided to use Redis for sessions.")
    judge.says(json.dumps(verdict()), f"os.system({f'memtool capture {inner}'!r})")
    store.capture(talk(home / "s.jsonl", HINT))
    assert len(judge.prompts) == 1
    assert claims(store.review()) == [FACT]


@pytest.mark.parametrize(
    ("answer", "first"),
    [
        (f"You've hit your limit for {TOKEN}", ""),
        ('{"error": "rate limited"}', ""),
        (json.dumps(verdict()), "sys.exit(3)"),
        (json.dumps(verdict()), "time.sleep(60)"),
    ],
    ids=["notice", "other JSON", "failure", "hang"],
)
def test_a_bad_answer_is_logged_and_tried_again(store, home, judge, monkeypatch, answer, first):
    judge.says(answer, first)
    with monkeypatch.context() as patch:
        patch.setattr(backends, "TIMEOUT", 3)
        assert store.capture(talk(home / "a.jsonl", HINT), background=True) == []
    assert "the model failed" in failures.recent(store.repo)[0].message
    assert b"Zq7" not in everything_in(store.root)
    judge.says(json.dumps(verdict()))
    assert claims(store.capture(talk(home / "b.jsonl", "thanks"))) == [FACT]


def test_a_conclusion_that_nobody_stated_is_dropped(store, home, judge):
    judge.says(json.dumps(verdict(quote="words that were never said")))
    assert store.capture(talk(home / "s.jsonl", HINT)) == []
    assert len(judge.prompts) == 1


def test_the_model_writes_the_hand_off_when_one_is_due(store, home, judge):
    judge.says(json.dumps(verdict(summary="Done: renames. Open: docs.")))
    assert store.capture(talk(home / "a.jsonl", "rename a module")) == []
    steps = (text for n in range(10) for text in (f"rename module {n}", "Done."))
    assert claims(store.capture(talk(home / "b.jsonl", *steps))) == ["Done: renames. Open: docs."]


def test_an_endpoint(store, home, monkeypatch):
    seen = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append((self.path, self.headers["Authorization"], body["model"]))
            message = {"content": f"```json\n{json.dumps(verdict())}\n```"}
            reply = {"choices": [{"message": message}], "usage": {"total_tokens": 5000}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    monkeypatch.setenv("JUDGE_KEY", "dummy")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/"
        chosen = {
            "model": "endpoint",
            "endpoint": url,
            "api_key_env": "JUDGE_KEY",
            "model_name": "m",
        }
        for name, value in chosen.items():
            store.config(f"capture.{name}", value)
        assert claims(store.capture(talk(home / "s.jsonl", HINT))) == [FACT]
    assert seen == [("/v1/chat/completions", "Bearer dummy", "m")]
    assert store.capture_status()["tokens_today"] == 5000


@pytest.mark.parametrize(
    ("client", "reply"),
    [("claude", tool("StructuredOutput", **verdict())), ("codex", json.dumps(verdict()))],
    ids=["claude", "codex"],
)
def test_a_real_client_as_the_model(store, home, client, reply):
    store.config("capture.model", client)
    command = ["memtool", "capture", talk(home / "s.jsonl", HINT)]
    exchange = RealClients(home).run(command, cwd=home, replies=[reply])
    assert HINT in exchange.sent
    assert [candidate["text"] for candidate in cli_json("review")] == [FACT], exchange.stderr
    assert not [*home.glob(".claude/projects/*/*.jsonl"), *home.glob(".codex/sessions/**/*.jsonl")]
