"""The model is reached through an endpoint or a real client, and is given no tools."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import cli, cli_json, write
from support.conversations import claims, talk
from support.real_clients import RealClients, tool
from support.stand_in import answer, conclusion

from memtool.inject.block import count_tokens

HINT = "finance closes the books on the third working day"
FACT = "The books close on the third working day."
ANSWER = answer(conclusion(FACT, HINT))


@pytest.fixture
def server(store, monkeypatch):
    """`refuse` gives the reason for which a request is refused, if there is one."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((self.path, self.headers["Authorization"], body))
            message = {"content": f"```json\n{json.dumps(ANSWER)}\n```"}
            reply = {"choices": [{"message": message}], "usage": server.usage}
            refusal = server.refuse(body)
            self.send_response(server.refusal_status if refusal else 200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"error": {"message": refusal}} if refusal else reply).encode()
            )

    monkeypatch.setenv("MODEL_KEY", "dummy")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.usage, server.refuse = [], {"total_tokens": 5000}, lambda body: ""
        server.refusal_status = 400
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/"
        chosen = {
            "model": "endpoint",
            "endpoint": url,
            "api_key_env": "MODEL_KEY",
            "model_name": "m",
        }
        for name, value in chosen.items():
            store.config(f"capture.{name}", value)
        yield server
        server.shutdown()


def long_talk(home):
    steps = (t for n in range(30) for t in (f"rename module {n}", f"Step {n}. " + "word " * 900))
    return talk(home / "s.jsonl", *steps, HINT)


def test_an_endpoint_is_asked_for_the_schema(store, home, server):
    assert claims(store.capture(talk(home / "s.jsonl", HINT))) == [FACT]
    [(path, key, body)] = server.seen
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer dummy", "m")
    assert body["response_format"]["type"] == "json_schema"
    assert store.capture_status()["tokens_today"] == 5000


@pytest.mark.parametrize(
    "refuse",
    [
        lambda body: "response_format" in body and "unknown field",
        lambda body: body.get("enable_thinking") is not False and "must be set to false",
    ],
    ids=["no schemas", "no thinking"],
)
def test_a_server_is_asked_in_the_form_that_it_accepts(store, home, server, refuse):
    server.refuse = refuse
    assert claims(store.capture(talk(home / "s.jsonl", HINT))) == [FACT]


def test_a_server_that_fails_on_a_schema_is_asked_once_without(store, home, server):
    server.refusal_status = 500
    server.refuse = lambda body: "response_format" in body and "unknown field"
    assert claims(store.capture(talk(home / "s.jsonl", HINT))) == [FACT]
    assert len(server.seen) == 2


def test_a_refusal_gives_the_servers_reason(store, home, server, notices):
    server.refuse = lambda body: "model m was not found"
    assert store.capture(talk(home / "s.jsonl", HINT)) == []
    assert "model m was not found" in notices[-1]


def test_a_local_server_is_sent_what_fits_in_a_small_context(store, home, server):
    assert FACT in claims(store.capture(long_talk(home)))
    prompts = [body["messages"][0]["content"] for _, _, body in server.seen]
    assert max(map(count_tokens, prompts)) <= 3072
    assert all(f"rename module {n}" in "".join(prompts) for n in range(30))


def test_a_prompt_that_the_server_cut_is_a_failure(store, home, server, notices):
    store.config("capture.context_tokens", 64_000)
    server.usage = {"prompt_tokens": 4096}
    assert FACT not in claims(store.capture(long_talk(home)))
    assert "capture.context_tokens" in notices[-1]


def tools_of(request):
    """The names of the tools that a request offers, in any of the three APIs."""

    def names(value):
        if isinstance(value, dict):
            inner = value.get("tools") or value.get("functionDeclarations")
            return names(inner) if inner is not None else {value.get("name") or value.get("type")}
        return {name for item in value for name in names(item)} - {None}

    added = [item for item in request.get("input", ()) if item["type"] == "additional_tools"]
    return names([*(request.get("tools") or ()), *added])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "model", "allowed"),
    [
        ("claude", "", {"StructuredOutput"}),
        ("codex", "", {"request_user_input"}),
        ("codex", "gpt-6.2-sol", {"request_user_input"}),
        ("gemini", "", set()),
    ],
)
def test_a_real_client_writes_with_no_tools_and_keeps_no_record(
    store, home, client, model, allowed
):
    clients = RealClients(home)
    cli("setup", client, "--capture-model", client, env=clients.env)
    store.config("capture.model_name", model)
    mention = f"{HINT}, see @{write(home, 'other.txt', 'ATTACHED')} too"
    reply = tool("StructuredOutput", **ANSWER) if client == "claude" else json.dumps(ANSWER)
    command = ["memtool", "capture", talk(home / "s.jsonl", mention)]
    exchange = clients.run(command, cwd=home, replies=[reply])
    assert [candidate["text"] for candidate in cli_json("review")] == [FACT], exchange.stderr
    assert HINT in exchange.sent
    assert "ATTACHED" not in exchange.sent
    assert tools_of(exchange.requests[0]) - {"DeferredToolPlaceholder"} == allowed
    assert not [*home.glob(".[cg]*/**/*.jsonl")]


@pytest.mark.slow
def test_a_client_that_is_not_logged_in_says_so(store, home):
    store.config("capture.model", "claude")
    command = ["memtool", "capture", talk(home / "s.jsonl", HINT)]
    exchange = RealClients(home).run(command, cwd=home, env={"ANTHROPIC_API_KEY": ""})
    assert "Not logged in" in exchange.stderr
