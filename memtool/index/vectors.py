"""A vector for each passage, in one flat file, fed from a cache keyed by content and model."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memtool import files, state
from memtool.embedding import model
from memtool.embedding.embedder import Embedder, Interrupted, Unavailable
from memtool.embedding.encoder import Floats, mapped, unit
from memtool.errors import Busy
from memtool.format.memory import Memory
from memtool.index import background, catalog, passages
from memtool.index.catalog import Snapshot
from memtool.index.passages import Passage
from memtool.index.updates import PATIENCE, Index
from memtool.progress import Progress
from memtool.store.settings import Settings
from memtool.text import short_hash

_CHUNK = 256
QUICK_BYTES = 2000
TEXT_BESIDE_CUES = 0.5  # the weight of a passage's own vector; the mean of its cues has 1


def load(snapshot: catalog.Snapshot, embedder: Embedder, width: int) -> Floats:
    """The vectors made so far, in passage order. There may be fewer than passages."""
    count = min(_count(snapshot, embedder, width), snapshot.meta.passages)
    if not count:
        return np.zeros((0, width), np.float32)
    return mapped(_file(snapshot, embedder, width))[: count * width].reshape(count, width)


def missing(snapshot: catalog.Snapshot, embedder: Embedder, width: int) -> int:
    return max(0, snapshot.meta.passages - _count(snapshot, embedder, width))


def at_most(snapshot: catalog.Snapshot, count: int, size: int) -> bool:
    """Whether the last `count` passages come to no more than `size` bytes."""
    first = snapshot.meta.passages - count
    return count * 20 <= size and len("".join(_texts(_passages(snapshot, first))).encode()) <= size


def fill(
    snapshot: catalog.Snapshot, embedder: Embedder, width: int, progress: Progress, timeout: float
) -> None:
    """Append the vectors that are missing. If interrupted, the next call carries on."""
    with files.locked(state.lock(snapshot.repo, "vectors"), timeout):
        count = _count(snapshot, embedder, width)
        new = _passages(snapshot, count)
        if not new:
            return
        cache = state.VECTORS.of(snapshot.repo) / f"{embedder.key}.db"
        with _file(snapshot, embedder, width).open("ab") as file:
            file.truncate(count * width * 4)
            for start in range(0, len(new), _CHUNK):
                progress("Embedding", start, len(new))
                file.write(_vectors(cache, embedder, width, new[start : start + _CHUNK]))
                file.flush()
        progress("Embedding", len(new), len(new))


def purge(snapshot: catalog.Snapshot) -> None:
    """Erase the cached vectors of every text that this index does not have, for every model."""
    wanted = set(map(_key, _texts(_passages(snapshot, 0))))
    with files.locked(state.lock(snapshot.repo, "vectors"), 600):
        for path in state.VECTORS.of(snapshot.repo).glob("*.db"):
            with _cache(path) as cache:
                with cache:
                    keys = cache.execute("SELECT key FROM vectors").fetchall()
                    unwanted = [row for row in keys if row[0] not in wanted]
                    cache.executemany("DELETE FROM vectors WHERE key = ?", unwanted)
                cache.execute("VACUUM")


def _vectors(path: Path, embedder: Embedder, width: int, wanted: list[Passage]) -> bytes:
    found = _embedded(path, embedder, width, _texts(wanted))

    def vector(text: str, cues: Sequence[str]) -> bytes:
        if not cues:
            return found[text]
        rows = np.frombuffer(b"".join(found[t] for t in (text, *cues)), np.float32)
        own, *others = rows.reshape(-1, width)
        return unit(np.mean(others, 0)[None] + TEXT_BESIDE_CUES * own).tobytes()

    return b"".join(vector(*passage) for passage in wanted)


def _embedded(
    path: Path, embedder: Embedder, width: int | None, texts: list[str], query: bool = False
) -> dict[str, bytes]:
    """Each text's vector, from the cache or into it. What is made before a failure is kept."""
    found = {}
    with _cache(path) as cache:
        for text in texts:
            row = cache.execute("SELECT vector FROM vectors WHERE key = ?", [_key(text)]).fetchone()
            if row and (width is None or len(row[0]) == width * 4):
                found[text] = row[0]

    def keep(made: Iterable[Floats]) -> None:
        fresh = {text: vector.tobytes() for text, vector in zip(new, made, strict=False)}
        if width and any(len(vector) != width * 4 for vector in fresh.values()):
            raise Unavailable("the model's vectors changed size", "give the new model a new name")
        found.update(fresh)
        with _cache(path) as cache, cache:
            rows = [(_key(text), vector) for text, vector in fresh.items()]
            cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    if new := [text for text in dict.fromkeys(texts) if text not in found]:
        try:
            keep(embedder.embed(new, query))
        except Interrupted as failure:
            keep(failure.finished)
            raise
    return found


def _passages(snapshot: catalog.Snapshot, first: int) -> list[Passage]:
    return [
        passage
        for row, memory in snapshot.from_passage(first)
        for number, passage in enumerate(passages.indexed(memory), row)
        if number >= first
    ]


def _texts(found: list[Passage]) -> list[str]:
    return [text for passage in found for text in (passage.text, *passage.cues)]


@contextmanager
def _cache(path: Path) -> Iterator[sqlite3.Connection]:
    """If the cache proves damaged, it is deleted and the rest of the block is skipped."""
    path.parent.mkdir(exist_ok=True)
    try:
        with closing(_connect(path)) as cache:
            yield cache
    except sqlite3.DatabaseError as error:
        _discard(path, error)


def _connect(path: Path) -> sqlite3.Connection:
    cache = sqlite3.connect(path)
    try:
        cache.execute("PRAGMA synchronous = OFF")
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    except sqlite3.DatabaseError as error:
        cache.close()
        _discard(path, error)
        return _connect(path)
    return cache


def _discard(path: Path, error: sqlite3.DatabaseError) -> None:
    if isinstance(error, sqlite3.OperationalError):  # busy or full, rather than damaged
        raise error
    path.unlink()


def _key(text: str) -> bytes:
    return bytes.fromhex(short_hash(text, 32))


def _file(snapshot: catalog.Snapshot, embedder: Embedder, width: int) -> Path:
    return snapshot.folder / f"vectors-{embedder.key}-{width}.f32"


def _count(snapshot: catalog.Snapshot, embedder: Embedder, width: int) -> int:
    with suppress(FileNotFoundError):
        return _file(snapshot, embedder, width).stat().st_size // (width * 4)
    return 0


class Model(NamedTuple):
    embedder: Embedder
    prompts: Floats  # the background's
    memories: Floats

    @property
    def width(self) -> int:
        return int(self.prompts.shape[1])


def open_model(settings: Settings, index: Index) -> Model | None:
    """The model with its view of the background, which takes a second or two to make, once."""
    timeout = model.BULK_SECONDS if index.patient else model.PROMPT_SECONDS
    embedder = model.load(settings, timeout=timeout)
    if embedder is None:
        return None
    prompts, notes = background.lines("prompts"), background.lines("memories")
    count = len(prompts) + len(notes)
    path = model.cache_root() / "background" / f"{embedder.key}-{background.checksum()}.f32"
    known: Floats = np.zeros(0, np.float32)
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        known = mapped(path).reshape(count, -1)
    if not known.size:
        if not index.patient:
            index.catch_up_later()
            return None
        folder = state.VECTORS.of(index.repo)
        asked = _embedded(folder / f"{embedder.key}-prompts.db", embedder, None, prompts, True)
        noted = _embedded(folder / f"{embedder.key}.db", embedder, None, notes)
        data = b"".join([*map(asked.__getitem__, prompts), *map(noted.__getitem__, notes)])
        with suppress(OSError):
            files.write(path, data)
        known = np.frombuffer(data, np.float32).reshape(count, -1)
    return Model(embedder, known[: len(prompts)], known[len(prompts) :])


def rehearse(memories: Sequence[Memory], settings: Settings) -> None:
    """Embed memories that are not yet committed. A local model remembers its last few texts."""
    if embedder := model.load(settings, timeout=model.BULK_SECONDS):
        embedder.embed(_texts([p for memory in memories for p in passages.indexed(memory)]))


def catch_up(index: Index, snapshot: Snapshot, settings: Settings) -> None:
    if opened := open_model(settings, index):
        current(index, snapshot, opened)


def current(index: Index, snapshot: Snapshot, opened: Model) -> Floats:
    """Embed what is new, now if there is time and otherwise in the background."""
    embedder, width = opened.embedder, opened.width
    lacking = missing(snapshot, embedder, width)
    if lacking and not index.patient and not at_most(snapshot, lacking, QUICK_BYTES):
        index.catch_up_later()
    elif lacking:
        with suppress(Busy):
            fill(snapshot, embedder, width, index.progress, PATIENCE * index.patient)
    return load(snapshot, embedder, width)
