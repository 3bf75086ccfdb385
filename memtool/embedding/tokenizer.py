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

_Piece = tuple[str, int, float]  # a piece, its id and its score
_Entry = tuple[str, str, int, float]  # the same, after the piece as it appears in a text


def convert(source: Path, target: Path) -> dict[str, Any]:
    """Split tokenizer.json into a pipeline and a vocabulary. Return the rest, for `Tokenizer`."""
    config = json.loads(source.read_bytes())
    entries, unknown_id = _read_vocabulary(config["model"])
    whole = tokenizers.Tokenizer.from_file(str(source)).compile()
    first_id, last_id = whole.encode("", padding=None).ids
    special_ids = {token["id"] for token in config["added_tokens"]}
    _write_vocabulary(target / _VOCABULARY, entries, special_ids)
    _write_pipeline(target / _PIPELINE, config)
    return {
        "kind": config["model"]["type"],
        "first": first_id,
        "last": last_id,
        "unknown": unknown_id,
        "longest": max(len(surface) for surface, _, _, _ in entries),
        "lowest_score": min(score for _, _, _, score in entries),
    }


def _read_vocabulary(model: dict[str, Any]) -> tuple[list[_Entry], int]:
    """Return the entries, and the id of the unknown token."""
    entries: list[_Entry] = []
    if model["type"] == "Unigram" and not model.get("byte_fallback"):
        for token_id, (piece, score) in enumerate(model["vocab"]):
            entries.append((piece, piece, token_id, score))
        return entries, model["unk_id"]
    if model["type"] == "WordPiece":
        for piece, token_id in model["vocab"].items():
            entries.append((piece.removeprefix("##"), piece, token_id, 0))
        return entries, model["vocab"][model["unk_token"]]
    raise ValueError(f"its tokenizer is {model['type']}")


def _write_vocabulary(path: Path, entries: list[_Entry], special_ids: set[int]) -> None:
    # Special tokens are left out, so that `<s>` in a text is just text.
    rows = sorted(entry for entry in entries if entry[2] not in special_ids)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            "CREATE TABLE pieces (surface, piece, id, score, PRIMARY KEY (surface, piece))"
            " WITHOUT ROWID"
        )
        db.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?, ?, ?)", rows)


def _write_pipeline(path: Path, config: dict[str, Any]) -> None:
    """Write the normaliser and the splitter, with a model that knows only bytes.

    With that model, and without the splitter, the ids spell out the normalised text.
    """
    vocabulary = [("<unk>", 0.0)]
    for byte in range(256):
        vocabulary.append((f"<0x{byte:02X}>", 0.0))
    pipeline: dict[str, Any] = {
        **config,
        "model": {"type": "Unigram", "unk_id": 0, "vocab": vocabulary, "byte_fallback": True},
        "added_tokens": [],
        "post_processor": None,
        "decoder": None,
        "padding": None,
        "truncation": None,
    }
    path.write_text(json.dumps(pipeline), encoding="utf-8")


class Tokenizer:
    """Turns texts into ids, with the files and the facts that `convert` made."""

    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        self._facts = facts
        self._vocabulary = folder / _VOCABULARY
        self._lock = threading.Lock()
        # The normaliser is slow to compile, so it is a step of its own, which is compiled once.
        pipeline = tokenizers.Tokenizer.from_file(str(folder / _PIPELINE))
        pre_tokenizer = pipeline.pre_tokenizer
        pipeline.pre_tokenizer = None
        self._normaliser = pipeline.compile()
        pipeline.normalizer = None
        pipeline.pre_tokenizer = pre_tokenizer
        self._pipeline = pipeline

    def encode(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        """Return each text's ids, between the start and end marks, and at most `limit` of them."""
        normalised = [self._normalised(text) for text in texts]
        unknown = (_UNKNOWN, self._facts["unknown"], self._facts["lowest_score"])
        pieces = [unknown, *self._pieces_in(normalised)]
        trimmed = self._compile(pieces)

        encoded = []
        for text in normalised:
            # The trimmed tokenizer's ids are positions in `pieces`.
            ids = [pieces[position][1] for position in trimmed.encode(text).ids]
            encoded.append([self._facts["first"], *ids[: limit - 2], self._facts["last"]])
        return encoded

    def _normalised(self, text: str) -> str:
        without_surrogates = text.encode(errors="replace").decode()
        ids = self._normaliser.encode(without_surrogates).ids
        return bytes(token_id - 1 for token_id in ids).decode()  # each id is one byte, plus 1

    def _pieces_in(self, texts: Sequence[str]) -> list[_Piece]:
        """Return every piece of the vocabulary that occurs in these normalised texts."""
        words = set()
        for text in texts:
            words.update(re.split("(?=[▁ ])", text))  # no piece runs on into the next word
        longest = self._facts["longest"]
        substrings = set()
        for word in words:
            for start in range(len(word)):
                for end in range(start + 1, min(len(word), start + longest) + 1):
                    substrings.add(word[start:end])

        uri = files.sqlite_uri(self._vocabulary, "immutable=1")
        connect = partial(sqlite3.connect, uri, uri=True, check_same_thread=False)
        with caches.connection(self._vocabulary, connect) as db:
            return db.execute(
                "SELECT piece, pieces.id, score FROM json_each(?) JOIN pieces ON surface = value",
                [json.dumps(list(substrings), ensure_ascii=False)],
            ).fetchall()

    def _compile(self, pieces: list[_Piece]) -> Any:
        """Return a tokenizer that knows only these pieces."""
        model: Unigram | WordPiece
        if self._facts["kind"] == "Unigram":
            model = Unigram([(piece, score) for piece, _, score in pieces], unk_id=0)
        else:
            positions = {piece: position for position, (piece, _, _) in enumerate(pieces)}
            model = WordPiece(positions, unk_token=_UNKNOWN)
        with self._lock:
            self._pipeline.model = model
            return self._pipeline.compile()
