"""A SQLite file of one model's vectors, keyed by a hash of the text, so none is embedded twice."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from memtool.embedding.embedder import Embedder, Interrupted, Unavailable
from memtool.embedding.encoder import Floats
from memtool.text import short_hash

_KEYS_IN_A_QUERY = 900  # an older SQLite takes at most 999 parameters


def embed(
    path: Path, embedder: Embedder, texts: list[str], *, width: int | None, query: bool = False
) -> dict[str, Floats]:
    """Return each text's vector, from the cache or into it. What precedes a failure is kept.

    `width` is the size that the vectors must have, if that is known.
    """
    vectors = _load(path, texts, width)
    new = [text for text in dict.fromkeys(texts) if text not in vectors]
    if not new:
        return vectors
    try:
        made = dict(zip(new, embedder.embed(new, query), strict=True))
    except Interrupted as failure:
        _save(path, dict(zip(new, failure.finished, strict=False)), width)
        raise
    _save(path, made, width)
    return vectors | made


def keep_only(path: Path, texts: Iterable[str]) -> None:
    """Erase the vectors of all other texts, leaving no trace of them in the file."""
    wanted = {_key(text) for text in set(texts)}
    with _opened(path) as db:
        with db:
            keys = db.execute("SELECT key FROM vectors").fetchall()
            unwanted = [(key,) for (key,) in keys if key not in wanted]
            db.executemany("DELETE FROM vectors WHERE key = ?", unwanted)
        db.execute("VACUUM")


def check_width(vector: Floats, width: int) -> None:
    """Refuse a vector of another size. An endpoint may serve a new model under an old name."""
    if len(vector) != width:
        raise Unavailable("the model's vectors changed size", "give the new model a new name")


def _load(path: Path, texts: list[str], width: int | None) -> dict[str, Floats]:
    vectors = {}
    text_by_key = {_key(text): text for text in set(texts)}
    keys = list(text_by_key)
    with _opened(path) as db:
        for start in range(0, len(keys), _KEYS_IN_A_QUERY):
            wanted = keys[start : start + _KEYS_IN_A_QUERY]
            placeholders = ", ".join("?" * len(wanted))
            sql = f"SELECT key, vector FROM vectors WHERE key IN ({placeholders})"
            for key, data in db.execute(sql, wanted):
                if width is None or len(data) == width * np.dtype(np.float32).itemsize:
                    vectors[text_by_key[key]] = np.frombuffer(data, np.float32)
    return vectors


def _save(path: Path, vectors: dict[str, Floats], width: int | None) -> None:
    rows = []
    for text, vector in vectors.items():
        if width is not None:
            check_width(vector, width)
        rows.append((_key(text), vector.tobytes()))
    with _opened(path) as db, db:
        db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def _key(text: str) -> bytes:
    return bytes.fromhex(short_hash(text, 32))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the cache. If it proves damaged, it is deleted and the rest of the block is skipped."""
    path.parent.mkdir(exist_ok=True)
    try:
        with closing(_connect(path)) as db:
            yield db
    except sqlite3.DatabaseError as error:
        _delete_if_damaged(path, error)


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path)
    try:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    except sqlite3.DatabaseError as error:
        db.close()
        _delete_if_damaged(path, error)
        return _connect(path)
    return db


def _delete_if_damaged(path: Path, error: sqlite3.DatabaseError) -> None:
    if isinstance(error, sqlite3.OperationalError):  # busy or full, rather than damaged
        raise error
    path.unlink()
