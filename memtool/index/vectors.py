"""A vector for each passage, in one flat file for each model, which is fed from `vector_cache`."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memtool import files, state
from memtool.embedding import model as models
from memtool.embedding.embedder import Embedder
from memtool.embedding.encoder import Floats, mapped, unit
from memtool.errors import Busy
from memtool.index import background, passages, vector_cache
from memtool.index.catalog import Snapshot
from memtool.index.passages import Passage
from memtool.index.updates import LOCK_TIMEOUT, Index
from memtool.store.settings import Settings

TEXT_BESIDE_CUES = 0.5  # the weight of a passage's own vector; the mean of its cues has 1
# So much new text is embedded even while a prompt waits.
_QUICK_PASSAGES = 100
_QUICK_BYTES = 2000
_CHUNK = 256  # passages that are embedded and written at a time
_FLOAT_BYTES = 4


class Model(NamedTuple):
    """An embedder, with its vectors of the background's prompts and memories."""

    embedder: Embedder
    prompts: Floats
    memories: Floats

    @property
    def width(self) -> int:
        return int(self.prompts.shape[1])


def open_model(settings: Settings, index: Index) -> Model | None:
    """Return the configured model, or None if there is none at hand.

    Its first use embeds the background, which takes a second or two. A reader that is not blocking
    leaves that to a background process, and gets None.
    """
    timeout = models.BULK_SECONDS if index.blocking else models.PROMPT_SECONDS
    embedder = models.load(settings, timeout=timeout)
    if embedder is None:
        return None
    prompt_count = len(background.lines("prompts"))
    count = prompt_count + len(background.lines("memories"))
    path = models.cache_root() / "background" / f"{embedder.key}-{background.checksum()}.f32"
    matrix: Floats
    try:
        matrix = mapped(path).reshape(count, -1)
    except (FileNotFoundError, NotADirectoryError, ValueError):  # missing, empty or cut short
        matrix = np.zeros(0, np.float32)
    if matrix.size == 0:
        if not index.blocking:
            index.catch_up_later()
            return None
        matrix = _embed_background(index, embedder)
        with suppress(OSError):
            files.write(path, matrix.tobytes())
    return Model(embedder, matrix[:prompt_count], matrix[prompt_count:])


def catch_up(index: Index, snapshot: Snapshot, settings: Settings) -> None:
    """Embed the passages that have no vector yet, if there is a model."""
    model = open_model(settings, index)
    if model is not None:
        current(index, snapshot, model)


def current(index: Index, snapshot: Snapshot, model: Model) -> Floats:
    """Embed what is new, now if there is time and else in the background, and return the vectors.

    They are in the order of the passages. There may be fewer of them than passages.
    """
    stored = _stored_count(snapshot, model)
    if stored < snapshot.meta.passages:
        if index.blocking or _is_quick_to_embed(snapshot, stored):
            with suppress(Busy):  # another process is at it
                _append_missing(index, snapshot, model)
            stored = _stored_count(snapshot, model)
        else:
            index.catch_up_later()

    count = min(stored, snapshot.meta.passages)  # the file may be ahead of this snapshot
    if count == 0:
        return np.zeros((0, model.width), np.float32)
    return mapped(_file(snapshot, model))[: count * model.width].reshape(count, model.width)


def purge(snapshot: Snapshot) -> None:
    """Erase the cached vectors of every text that this index does not have, for every model."""
    texts = _texts(_passages_from(snapshot, 0))
    with files.locked(state.lock(snapshot.repo, "vectors"), LOCK_TIMEOUT):
        for path in state.VECTORS.of(snapshot.repo).glob("*.db"):
            vector_cache.keep_only(path, texts)


def _embed_background(index: Index, embedder: Embedder) -> Floats:
    """Return a row for each of the background's prompts, and then for each of its memories."""
    folder = state.VECTORS.of(index.repo)
    prompts = background.lines("prompts")
    memories = background.lines("memories")
    # A model may embed one text differently as a query, so prompts have a cache of their own.
    prompt_cache = folder / f"{embedder.key}-prompts.db"
    by_prompt = vector_cache.embed(prompt_cache, embedder, prompts, width=None, query=True)
    by_memory = vector_cache.embed(folder / f"{embedder.key}.db", embedder, memories, width=None)
    return np.array([by_prompt[text] for text in prompts] + [by_memory[text] for text in memories])


def _is_quick_to_embed(snapshot: Snapshot, first: int) -> bool:
    """Return whether the passages from this one on are few and short enough."""
    if snapshot.meta.passages - first > _QUICK_PASSAGES:
        return False
    texts = _texts(_passages_from(snapshot, first))
    return passages.byte_length("".join(texts)) <= _QUICK_BYTES


def _append_missing(index: Index, snapshot: Snapshot, model: Model) -> None:
    """Append the vectors that the file lacks. If this is interrupted, the next call carries on."""
    with files.locked(state.lock(snapshot.repo, "vectors"), index.lock_timeout):
        stored = _stored_count(snapshot, model)
        new = _passages_from(snapshot, stored)
        if not new:
            return
        cache = state.VECTORS.of(snapshot.repo) / f"{model.embedder.key}.db"
        with _file(snapshot, model).open("ab") as file:
            file.truncate(stored * model.width * _FLOAT_BYTES)  # a kill may have left half a vector
            for start in range(0, len(new), _CHUNK):
                index.progress("Embedding", start, len(new))
                chunk = new[start : start + _CHUNK]
                by_text = vector_cache.embed(
                    cache, model.embedder, _texts(chunk), width=model.width
                )
                file.write(b"".join(_vector(passage, by_text).tobytes() for passage in chunk))
                file.flush()
        index.progress("Embedding", len(new), len(new))


def _vector(passage: Passage, by_text: dict[str, Floats]) -> Floats:
    """Return the passage's own vector, blended with those of its cues."""
    own = by_text[passage.text]
    if not passage.cues:
        return own
    cues = np.mean([by_text[cue] for cue in passage.cues], axis=0)
    return unit(cues + TEXT_BESIDE_CUES * own)


def _passages_from(snapshot: Snapshot, first: int) -> list[Passage]:
    found = []
    for row, memory in snapshot.from_passage(first):
        for number, passage in enumerate(passages.indexed(memory), row):
            if number >= first:
                found.append(passage)
    return found


def _texts(found: list[Passage]) -> list[str]:
    """Return every text that the vectors of these passages are made from."""
    texts = []
    for passage in found:
        texts.append(passage.text)
        texts.extend(passage.cues)
    return texts


def _file(snapshot: Snapshot, model: Model) -> Path:
    return snapshot.folder / f"vectors-{model.embedder.key}-{model.width}.f32"


def _stored_count(snapshot: Snapshot, model: Model) -> int:
    try:
        size = _file(snapshot, model).stat().st_size
    except FileNotFoundError:
        return 0
    return size // (model.width * _FLOAT_BYTES)
