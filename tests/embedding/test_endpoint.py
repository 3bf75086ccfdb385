import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from support import MODEL, cli, texts

from memtool import Moment
from memtool.embedding import model as models
from memtool.embedding.embedder import Unavailable
from memtool.embedding.encoder import Encoder
from memtool.embedding.endpoint import Endpoint

MANY = [f"Note {n}" for n in range(70)]
FEW = MANY[:3]


@pytest.fixture
def endpoint(model):
    """An embeddings server with the real model behind it. `refuse` may give another answer."""
    real = Encoder(models.folder_for(MODEL))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            server.requests.append(self)
            status, answer = server.refuse(sent) or (200, None)
            if answer is None:
                server.sent += sent
                vectors = real.embed(sent).tolist()
                rows = [{"index": n, "embedding": v} for n, v in enumerate(vectors)]
                del rows[0]["index"]  # as Gemini does
                answer = {"data": rows[::-1]}
            self.send_response(status)
            self.send_header("Retry-After", server.retry_after)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.sent, server.requests, server.retry_after = [], [], "0.01"
        server.refuse, server.real = lambda sent: None, real
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def embed(endpoint, sent, key="", timeout=30):
    return Endpoint(endpoint.url, "any", key, timeout).embed(sent)


def assert_embeds(endpoint, sent, **options):
    assert np.abs(embed(endpoint, sent, **options) - endpoint.real.embed(sent)).max() < 1e-5
    assert endpoint.sent == sent


def test_an_endpoint_embeds_each_text_once(endpoint, store, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy")
    store.config("embedding.endpoint", endpoint.url)
    store.config("embedding.api_key_env", "MY_KEY")
    memory = store.add("Invoices are numbered without gaps")
    assert texts(store.inject("发票编号要连续吗").memories) == [memory.text]
    store.inject("log in with password: hunter22")
    assert {r.headers["Authorization"] for r in endpoint.requests} == {"Bearer dummy"}
    assert "hunter22" not in "".join(endpoint.sent)
    store.supersede(memory.id, "Invoice numbers may skip")
    store.reindex()
    assert endpoint.sent.count(memory.text) == 1

    for answer in ("busy", {"data": []}):
        endpoint.refuse = lambda sent, answer=answer: (200, answer)
        done = cli("search", "invoice")
        assert "may skip" in done.stdout
        assert "keywords only" in done.stderr
        cli("add", f"Written while it answers {answer}")


@pytest.mark.parametrize("timeout", [1, 30])
@pytest.mark.parametrize(
    ("limit", "status"), [(10, 400), (32, 413), pytest.param(1, 422, marks=pytest.mark.slow)]
)
def test_batches_shrink_to_what_the_server_takes(endpoint, limit, status, timeout):
    endpoint.refuse = lambda sent: len(sent) > limit and (status, "batch size is invalid")
    assert_embeds(endpoint, MANY[:35], timeout=timeout)


@pytest.mark.parametrize("sent", [FEW, MANY], ids=["few", "many"])
def test_a_rate_limit_is_waited_out(endpoint, sent):
    endpoint.refuse = lambda sent: len(endpoint.requests) % 3 and (429, "slow down")
    assert_embeds(endpoint, sent)


@pytest.mark.parametrize(("timeout", "retry_after"), [(1, "0.01"), (30, "3600")])
def test_a_prompt_does_not_wait_long_for_a_rate_limit(endpoint, timeout, retry_after):
    endpoint.refuse, endpoint.retry_after = lambda sent: (429, "slow down"), retry_after
    with pytest.raises(Unavailable, match="429: slow down"):
        embed(endpoint, ["a prompt"], timeout=timeout)
    assert len(endpoint.requests) == 1


def test_finished_batches_outlast_a_spent_quota(endpoint):
    endpoint.refuse = lambda sent: endpoint.sent and (429, "no quota left")
    with pytest.raises(Unavailable, match="no quota left") as failure:
        embed(endpoint, MANY)
    assert np.allclose(failure.value.finished, endpoint.real.embed(MANY[:64]), atol=1e-5)


@pytest.mark.parametrize(
    ("status", "answer"),
    [
        (401, {"error": {"message": "no such key:\nlet-me-in"}}),
        (400, [{"error": {"message": "no such key: let-me-in"}}]),
        (403, {"detail": "no such key: let-me-in"}),
        (200, {"error": "no such key: let-me-in"}),
        (302, "no such key: let-me-in"),
        (307, "no such key: let-me-in"),
    ],
)
def test_a_refusal_gives_its_cause_without_the_key(endpoint, status, answer):
    endpoint.refuse = lambda sent: (status, answer)
    with pytest.raises(Unavailable, match=rf"HTTP {status}: no such key: \[") as failure:
        embed(endpoint, FEW, key="let-me-in")
    assert "let-me-in" not in str(failure.value)
    assert {request.path for request in endpoint.requests} == {"/v1/embeddings"}


def test_nothing_from_the_environment_is_sent_or_gets_in_the_way(endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: foreign\nAuthorization: foreign")
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, endpoint.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert_embeds(endpoint, FEW)
    for request in endpoint.requests:
        assert request.path == "/v1/embeddings"  # a proxy would be sent the whole URL
        assert request.headers["User-Agent"] == "memtool"
        assert "Authorization" not in request.headers
        assert "foreign" not in str(request.headers)


def test_another_host_is_reached_through_the_proxy(endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{endpoint.server_port}")
    endpoint.url = "http://embeddings.invalid/v1"
    assert_embeds(endpoint, FEW)
    assert endpoint.requests[0].path == "http://embeddings.invalid/v1/embeddings"


def test_a_proxy_that_is_not_http_is_refused(endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", f"socks5://127.0.0.1:{endpoint.server_port}")
    endpoint.url = "http://embeddings.invalid/v1"
    with pytest.raises(Unavailable, match="proxy cannot be used"):
        embed(endpoint, FEW)
    assert endpoint.requests == []


def test_only_bulk_work_tries_again_after_a_server_error(endpoint):
    endpoint.refuse = lambda sent: (503, "restarting")
    for sent, attempts in ((FEW, 1), (MANY, 5)):
        endpoint.requests.clear()
        with pytest.raises(Unavailable, match="503: restarting"):
            embed(endpoint, sent)
        assert len(endpoint.requests) == attempts


def test_the_check_fails_where_a_batch_would(endpoint):
    settings = {"embedding.model": "m", "embedding.endpoint": endpoint.url}
    settings["embedding.api_key_env"] = ""
    models.check(settings)
    endpoint.refuse = lambda sent: len(sent) > 1 and (200, {"data": [{"embedding": [1, 0]}]})
    with pytest.raises(Unavailable, match="one vector for each text"):
        models.check(settings)
    endpoint.refuse = lambda sent: max(map(len, sent)) > 200 and (400, "the input is too long")
    with pytest.raises(Unavailable, match="too long"):
        models.check(settings)


@pytest.mark.slow
def test_runs_that_each_spend_a_quota_embed_everything_once(endpoint, store):
    store.config("embedding.endpoint", endpoint.url)
    endpoint.retry_after = "3600"
    endpoint.refuse = lambda sent: len(endpoint.requests) % 2 == 0 and (429, "no quota left")
    for _ in range(7):
        store.reindex()
    endpoint.refuse = lambda sent: None
    asked = len(endpoint.requests)
    store.reindex()
    assert len(endpoint.requests) == asked
    assert len(endpoint.sent) == len(set(endpoint.sent)) > 200


@pytest.mark.slow
def test_doctor_fails_where_a_batch_would(endpoint, store):
    store.config("embedding.endpoint", endpoint.url)
    endpoint.refuse = lambda sent: max(map(len, sent)) > 200 and (400, "the input is too long")
    assert "the input is too long" in cli("doctor", status=1).stdout


def test_an_endpoint_is_sent_prompts_but_not_what_the_assistant_meets(endpoint, store):
    store.add("EADDRINUSE on port 4100 means that the gateway is still running")
    store.config("embedding.endpoint", endpoint.url)
    store.reindex()
    moment = Moment("start the server", "I will start it", error="listen EADDRINUSE port 4100")
    assert store.follow(moment).memories
    assert moment.prompt in endpoint.sent
    assert not {moment.plan, moment.error}.intersection(endpoint.sent)
