import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from support import MODEL, cli, git, texts

from memtool.embedding import install
from memtool.embedding import model as models
from memtool.embedding.encoder import Encoder

SMALL = "sentence-transformers/all-MiniLM-L6-v2"  # the same dimension, another tokenizer
# From SentenceTransformer(name).encode(texts, normalize_embeddings=True)
REFERENCE = json.loads((Path(__file__).parent / "data/reference-vectors.json").read_bytes())


def encoder(name):
    install.install(name)
    return Encoder(models.folder_for(name))


@pytest.mark.parametrize("name", [MODEL, SMALL])
def test_vectors_equal_the_reference(model, name):
    sentences, expected = zip(*REFERENCE[name].items(), strict=True)
    sentences = [sentence.strip() for sentence in sentences]
    if name == SMALL:  # which cuts texts shorter than its positions allow
        sentences, expected = sentences[:3], expected[:3]
    assert np.abs(encoder(name).embed(sentences) - expected).max() < 1e-4
    assert np.abs(encoder(name).embed(sentences[:1]) - expected[:1]).max() < 1e-4


@cache
def both_tokenizers(name):
    whole = tokenizers.Tokenizer.from_file(str(install._download(name) / "tokenizer.json"))
    return whole.compile(), encoder(name).tokenizer


WORDS = st.sampled_from(
    [" ", "  ", "\n", "数据库", "连接池", "getUser", "ﬁ", "é", "▁", "😀", "ing"]
)


@pytest.mark.parametrize("name", [MODEL, SMALL])
@given(st.lists(WORDS | st.text(max_size=8), max_size=20).map("".join))
def test_the_partial_vocabulary_gives_the_same_ids(model, name, text):
    whole, partial = both_tokenizers(name)
    assert partial.encode([text], 512) == [whole.encode(text, padding=None, truncation=None).ids]


def test_a_model_change_rebuilds_vectors_and_never_mixes_them(model, store):
    store.add("Invoices are numbered without gaps")
    store.add("The logo is teal")
    first = [hit.signals["meaning"] for hit in store.search("bill sequence")]
    head = git(store.root, "rev-parse", "HEAD")
    store.config("embedding.model", "someone/not-downloaded", local=True)
    assert texts(store.search("invoices")) == ["Invoices are numbered without gaps"]
    store.config("embedding.model", str(install._download(SMALL)))
    hits = store.search("bill sequence")
    assert texts(hits)[0].startswith("Invoices")
    assert [hit.signals["meaning"] for hit in hits] != first
    store.config("embedding.model", "none")
    assert store.search("bill sequence") == []
    store.config_unset("embedding.model")
    assert [hit.signals["meaning"] for hit in store.search("bill sequence")] == first
    assert git(store.root, "rev-parse", "HEAD") == head


@pytest.fixture
def endpoint(model, store):
    """An embeddings server with the real model behind it. It records what it is sent."""
    real = encoder(MODEL)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            server.sent += sent
            server.key = self.headers["Authorization"]
            if server.answer is None:
                rows = [
                    {"index": n, "embedding": v} for n, v in enumerate(real.embed(sent).tolist())
                ]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.answer or json.dumps({"data": rows[::-1]}).encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.sent, server.answer = [], None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        store.config("embedding.endpoint", f"http://127.0.0.1:{server.server_port}/v1")
        yield server
        server.shutdown()


def test_an_endpoint_embeds_each_text_once(endpoint, store, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy")
    store.config("embedding.api_key_env", "MY_KEY")
    memory = store.add("Invoices are numbered without gaps")
    assert texts(store.inject("发票编号要连续吗").memories) == [memory.text]
    store.inject("log in with password: hunter22")
    assert endpoint.key == "Bearer dummy"
    assert "hunter22" not in "".join(endpoint.sent)
    store.supersede(memory.id, "Invoice numbers may skip")
    store.reindex()
    assert endpoint.sent.count(memory.text) == 1

    for endpoint.answer in (b"busy", b'{"data": []}'):
        done = cli("search", "invoice")
        assert "may skip" in done.stdout
        assert "keywords only" in done.stderr
        cli("add", f"Written while it answers {endpoint.answer}")
