import json
import os
import subprocess
import sys
import threading
from functools import cache
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, MODEL, git, texts

from memtool.embedding import install
from memtool.embedding import model as models
from memtool.embedding.embedder import Unavailable
from memtool.embedding.encoder import Encoder

SMALL = "sentence-transformers/all-MiniLM-L6-v2"  # the same dimension, another tokenizer
# From SentenceTransformer(name).encode(texts, normalize_embeddings=True)
REFERENCE = json.loads((DATA / "reference-vectors.json").read_bytes())


def encoder(name):
    install.install(name)
    return Encoder(models.folder_for(name))


def original(name, *names):
    """The folder with a model's own files."""
    from huggingface_hub import snapshot_download

    wanted = names or ["*.safetensors", "*.json"]
    return Path(snapshot_download(name, allow_patterns=list(wanted), ignore_patterns="o*/*"))


def variant(home, changes):
    """A folder with the small model, in which some JSON files are changed or, for None, missing."""
    folder, source = home / "variant", original(SMALL)
    (folder / "1_Pooling").mkdir(parents=True)
    for name in {*install._NEEDED, "modules.json", *changes}:
        if name not in changes:
            (folder / name).symlink_to(source / name)
        elif changes[name] is not None:
            (folder / name).write_text(json.dumps(changes[name]), "utf-8-sig")
    return str(folder)


def distance(embedder, reference, query=False):
    sentences, expected = zip(*REFERENCE[reference].items(), strict=True)
    sentences = [sentence.strip() for sentence in sentences]
    together = embedder.embed(sentences, query)
    apart = np.concatenate([embedder.embed([sentence], query) for sentence in sentences])
    return max(np.abs(together - expected).max(), np.abs(apart - expected).max())


@pytest.mark.parametrize("name", [MODEL, pytest.param(SMALL, marks=pytest.mark.slow)])
def test_vectors_equal_the_reference(model, name):
    assert distance(encoder(name), name) < 1e-4


def test_the_default_models_stored_vectors_stay_valid(model):
    assert encoder(MODEL).key == "1d7df227f112544a"


@pytest.mark.slow
def test_a_vector_does_not_depend_on_the_texts_beside_it(model):
    sentences = [f"Rule {n}: " + "retry 支付 " * (n * 7 % 11) for n in range(90)]
    for name in (MODEL, SMALL):
        apart = np.concatenate([encoder(name).embed([text]) for text in sentences[::9]])
        assert np.abs(encoder(name).embed(sentences)[::9] - apart).max() < 1e-5


@pytest.mark.slow
def test_e5_gets_its_prefixes(model):
    e5 = encoder("intfloat/e5-small-v2")
    assert distance(e5, "e5 query", query=True) < 1e-4
    assert distance(e5, "e5 passage") < 1e-4


@pytest.mark.parametrize(
    "layout",
    [
        {
            "1_Pooling/config.json": {"pooling_mode_max_tokens": True},
            "sentence_bert_config.json": {"max_seq_length": 16},
        },
        {
            "1_Pooling/config.json": {"pooling_mode": "max"},
            "tokenizer_config.json": {"model_max_length": 16},
        },
    ],
)
def test_a_model_is_run_with_the_pooling_length_and_prompts_that_it_declares(home, layout):
    prompts = {"prompts": {"query": "ask: ", "document": "note: "}}
    declared = encoder(variant(home, layout | {"config_sentence_transformers.json": prompts}))
    assert distance(declared, "max query", query=True) < 1e-4
    assert distance(declared, "max passage") < 1e-4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "a Dense module"),
        ({"1_Pooling/config.json": {"pooling_mode_lasttoken": True}}, "pooling is lasttoken"),
        ({"1_Pooling/config.json": {"pooling_mode": ["cls", "mean"]}}, "cls and mean"),
        ({"1_Pooling/config.json": None}, "no 1_Pooling/config.json"),
        ({"model.safetensors": None}, "no model.safetensors"),
        ({"config.json": {"model_type": "mpnet"}}, "a mpnet model"),
        ({"config.json": {"model_type": "bert", "position_embedding_type": "alibi"}}, "alibi"),
    ],
)
def test_a_model_that_would_run_wrongly_is_refused(home, changes, cause):
    with pytest.raises(Unavailable, match=cause):
        install.install(variant(home, changes))


@pytest.mark.slow
def test_a_model_that_was_converted_without_a_recipe_runs_and_then_gains_one(home):
    name = variant(home, {"sentence_bert_config.json": {"max_seq_length": 256}})
    key, folder = encoder(name).key, models.folder_for(name)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    del manifest["recipe"]
    (folder / "manifest.json").write_text(json.dumps(manifest | {"key": "earlier"}))
    converted = (folder / "weights.f32").stat().st_mtime_ns
    assert Encoder(folder).embed(["still works"]).shape == (1, 384)
    assert not models.is_installed(name)
    assert distance(encoder(name), SMALL) < 1e-4
    assert encoder(name).key not in ("earlier", key)
    assert (folder / "weights.f32").stat().st_mtime_ns == converted


@pytest.mark.slow
@pytest.mark.parametrize("file", ["tokens.bin", "weights.f32", "vocabulary.db"])
def test_the_check_finds_damaged_files(home, file):
    settings = {"embedding.model": variant(home, {}), "embedding.endpoint": ""}
    install.install(settings["embedding.model"])
    os.truncate(models.folder_for(settings["embedding.model"]) / file, 5000)
    with pytest.raises(Unavailable, match="damaged"):
        models.check(settings)


@pytest.fixture
def hub(home):
    """A hub with the small model. It never answers a path that has `silent_on` in it."""
    source, commit, over = original(SMALL), "c" * 40, threading.Event()
    names = [path.relative_to(source).as_posix() for path in source.rglob("*.*")]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if server.silent_on in self.path:
                over.wait()
                return
            listing = {"id": "a/b", "sha": commit, "siblings": [{"rfilename": n} for n in names]}
            file = self.path.partition(f"/resolve/{commit}/")[2]
            body = (source / file).read_bytes() if file else json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", sha256(file.encode()).hexdigest())
            self.send_header("Content-Length", len(body))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *args):
            pass

    def run(code, hf_home=home / "hf"):
        """In a process of its own, as the hub's library reads its variables only once."""
        url = f"http://127.0.0.1:{server.server_port}"
        env = os.environ | {"HF_ENDPOINT": url, "HF_HOME": str(hf_home), "no_proxy": "127.0.0.1"}
        code = f"from memtool.embedding import hub, install; {code}"
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False).stderr

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.silent_on, server.run = [], "nothing", run
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        over.set()
        server.shutdown()


def large_files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path.name for path in paths if path.stat().st_size > 20e6)


@pytest.mark.slow
@pytest.mark.parametrize("silent_on", ["/", "model.safetensors"])
def test_a_silent_hub_is_given_up_and_a_later_download_leaves_one_copy(hub, home, silent_on):
    hub.silent_on = silent_on
    assert "could not download a/b" in hub.run("hub.TIMEOUT = 1; install.install('a/b')")
    hub.silent_on = "nothing"
    hub.run("install.install('a/b')")
    assert distance(Encoder(models.folder_for("a/b")), SMALL) < 1e-4
    assert large_files(home) == ["tokens.bin", "weights.f32"]


@pytest.mark.slow
def test_the_users_own_copy_is_used_and_kept(hub, home):
    hub.run("[hub.hub.hf_hub_download('a/b', f, revision='c' * 40) for f in install._NEEDED]")
    theirs, hub.asked = large_files(home / "hf"), []
    hub.run("install.install('a/b')")
    assert models.is_installed("a/b")
    assert not any("model.safetensors" in path for path in hub.asked)
    assert large_files(home / "hf") == theirs != []


def test_the_default_model_is_asked_for_at_its_pinned_revision(hub):
    hub.silent_on = "resolve"
    hub.run(f"hub.TIMEOUT = 1; install.install({MODEL!r})")
    asked = [path for path in hub.asked if MODEL in path]
    assert asked
    assert all(models.PINNED[MODEL] in path for path in asked)


@cache
def both_tokenizers(name):
    whole = tokenizers.Tokenizer.from_file(str(original(name, "tokenizer.json") / "tokenizer.json"))
    return whole.compile(), encoder(name).tokenizer


WORDS = st.sampled_from(
    [" ", "  ", "\n", "数据库", "连接池", "getUser", "ﬁ", "é", "▁", "😀", "ing"]
)


@pytest.mark.parametrize("name", [MODEL, SMALL])
@given(st.lists(WORDS | st.text(max_size=8), max_size=20).map("".join))
def test_the_partial_vocabulary_gives_the_same_ids(model, name, text):
    whole, partial = both_tokenizers(name)
    assert partial.encode([text], 512) == [whole.encode(text, padding=None, truncation=None).ids]


@pytest.mark.slow
def test_a_model_change_rebuilds_vectors_and_never_mixes_them(model, store):
    store.add("Invoices are numbered without gaps")
    store.add("The logo is teal")
    first = [hit.signals["meaning"] for hit in store.search("bill sequence")]
    head = git(store.root, "rev-parse", "HEAD")
    store.config("embedding.model", "someone/not-downloaded", local=True)
    assert texts(store.search("invoices")) == ["Invoices are numbered without gaps"]
    store.config("embedding.model", str(original(SMALL)))
    hits = store.search("bill sequence")
    assert texts(hits)[0].startswith("Invoices")
    assert [hit.signals["meaning"] for hit in hits] != first
    store.config("embedding.model", "none")
    assert store.search("bill sequence") == []
    store.config_unset("embedding.model")
    assert [hit.signals["meaning"] for hit in store.search("bill sequence")] == first
    assert git(store.root, "rev-parse", "HEAD") == head
