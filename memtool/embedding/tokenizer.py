"""Tokenize without loading the vocabulary, which would take half a second.

The vocabulary is kept in SQLite. `tokenizers` gets only the entries that occur in the text at
hand, and so gives the same ids as it would with all of them.
"""

import json
import re
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers.models import Unigram, WordPiece

from memtool import caches, files

_PIPELINE = "pipeline.json"
_VOCABULARY = "vocabulary.db"
_UNKNOWN = "\0unknown\0"


def convert(source: Path, target: Path) -> dict[str, Any]:
    """Split tokenizer.json into a pipeline and a vocabulary. Gives the rest, for `Tokenizer`."""
    config = json.loads(source.read_bytes())
    model = config["model"]
    if model["type"] == "Unigram" and not model.get("byte_fallback"):
        entries = [(piece, piece, n, score) for n, (piece, score) in enumerate(model["vocab"])]
        unknown = model["unk_id"]
    elif model["type"] == "WordPiece":
        entries = [(p.removeprefix("##"), p, n, 0) for p, n in model["vocab"].items()]
        unknown = model["vocab"][model["unk_token"]]
    else:
        raise ValueError(f"its tokenizer is {model['type']}")
    whole = tokenizers.Tokenizer.from_file(str(source)).compile()
    first, last = whole.encode("", padding=None).ids
    special = {token["id"] for token in config["added_tokens"]}  # in a text, `<s>` is just text
    with closing(sqlite3.connect(target / _VOCABULARY)) as db, db:
        db.execute(
            "CREATE TABLE pieces (surface, piece, id, score, PRIMARY KEY (surface, piece))"
            " WITHOUT ROWID"
        )
        rows = sorted(entry for entry in entries if entry[2] not in special)
        db.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?, ?, ?)", rows)
    # With a model that knows only bytes, the pipeline gives back the normalised text.
    spelling = [["<unk>", 0.0], *([f"<0x{n:02X}>", 0.0] for n in range(256))]
    config |= dict.fromkeys(("post_processor", "decoder", "padding", "truncation"))
    config["added_tokens"] = []
    config["model"] = {"type": "Unigram", "unk_id": 0, "vocab": spelling, "byte_fallback": True}
    (target / _PIPELINE).write_text(json.dumps(config), encoding="utf-8")
    return {
        "kind": model["type"],
        "first": first,
        "last": last,
        "unknown": unknown,
        "longest": max(len(entry[0]) for entry in entries),
        "lowest_score": min(entry[3] for entry in entries),
    }


class Tokenizer:
    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        self._facts = facts
        self._vocabulary = folder / _VOCABULARY
        self._pipeline = pipeline = tokenizers.Tokenizer.from_file(str(folder / _PIPELINE))
        # The normaliser is slow to compile, so it is a step of its own, which is compiled once.
        splitter, pipeline.pre_tokenizer = pipeline.pre_tokenizer, None
        self._normaliser = pipeline.compile()
        pipeline.normalizer, pipeline.pre_tokenizer = None, splitter
        self._splitter = pipeline.compile()
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        """Each text's ids, between the start and end marks, cut to `limit`."""
        facts = self._facts
        texts = [
            _spelled(self._normaliser, text.encode(errors="replace").decode()) for text in texts
        ]
        entries = [(_UNKNOWN, facts["unknown"], facts["lowest_score"]), *self._entries(texts)]
        model: Unigram | WordPiece
        if facts["kind"] == "Unigram":
            model = Unigram([(piece, score) for piece, _, score in entries], unk_id=0)
        else:
            model = WordPiece({e[0]: n for n, e in enumerate(entries)}, unk_token=_UNKNOWN)
        with self._lock:
            self._pipeline.model = model
            compiled = self._pipeline.compile()
        bodies = ([entries[n][1] for n in compiled.encode(text).ids] for text in texts)
        return [[facts["first"], *body[: limit - 2], facts["last"]] for body in bodies]

    def _entries(self, texts: Sequence[str]) -> list[tuple[str, int, float]]:
        spelled = (_spelled(self._splitter, text) for text in texts)
        words = {word for text in spelled for word in re.split("(?=▁)", text)}
        longest = self._facts["longest"]
        substrings = {
            word[start:end]
            for word in words
            for start in range(len(word))
            for end in range(start + 1, min(len(word), start + longest) + 1)
        }
        uri = files.sqlite_uri(self._vocabulary, "immutable=1")
        connect = partial(sqlite3.connect, uri, uri=True, check_same_thread=False)
        with caches.connection(self._vocabulary, connect) as db:
            return db.execute(
                "SELECT piece, pieces.id, score FROM json_each(?) JOIN pieces ON surface = value",
                [json.dumps(list(substrings), ensure_ascii=False)],
            ).fetchall()


def _spelled(step: Any, text: str) -> str:
    """The text as a step of the pipeline leaves it. The step's model knows only bytes."""
    return bytes(n - 1 for n in step.encode(text).ids).decode()
