"""Embedding models: a local transformer, or an endpoint that the user configured."""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from memtool import files
from memtool.embedding.embedder import MANIFEST, Embedder, Unavailable
from memtool.format import layout
from memtool.store.settings import Settings

# The thresholds were set with this revision, which needs no recipe.
PINNED = {
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
}
# How long an endpoint may take to answer.
PROMPT_SECONDS = 1
BULK_SECONDS = 30

State = Literal["off", "endpoint", "ready", "missing"]


def cache_root() -> Path:
    """Return the folder for what all of this user's stores share, such as models."""
    if os.environ.get("MEMTOOL_CACHE"):
        return Path(os.environ["MEMTOOL_CACHE"])
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache") / "memtool"


def source_folder(name: str) -> Path | None:
    """Return the folder that the setting names, or None if it names a model on the hub."""
    folder = Path(name).expanduser()
    if folder.is_absolute():
        return folder
    return None


def folder_for(name: str) -> Path:
    """Return where a model's converted files are kept."""
    version = name
    source = source_folder(name)
    if source and (source / "model.safetensors").exists():  # the user may replace these weights
        version += str((source / "model.safetensors").stat().st_mtime_ns)
    checksum = zlib.crc32(version.encode())
    return cache_root() / "models" / f"{layout.slug(Path(name).name)}-{checksum:08x}"


def state(settings: Settings) -> State:
    """Return whether the model is off, behind an endpoint, ready here, or not yet installed."""
    if settings["embedding.model"].lower() == "none":
        return "off"
    if settings["embedding.endpoint"]:
        return "endpoint"
    if (folder_for(settings["embedding.model"]) / MANIFEST).exists():
        return "ready"
    return "missing"


def is_installed(name: str) -> bool:
    """Return whether `install` has nothing to do. A model without its recipe runs, but worse."""
    with suppress(ValueError):
        manifest = json.loads(files.read(folder_for(name) / MANIFEST) or b"")
        return name in PINNED or "recipe" in manifest
    return False


def check(settings: Settings) -> None:
    """Embed a full batch of passages, then a prompt in a hook's time, or raise `Unavailable`."""
    for_passages = load(settings, timeout=BULK_SECONDS)
    for_prompts = load(settings, timeout=PROMPT_SECONDS)
    if for_passages is None or for_prompts is None:
        return
    longest = "Retry the payment 3 times, 然后通知值班的人。" * 10
    notes = [f"Note {n}" for n in range(63)]
    passages = for_passages.embed([longest, *notes])
    prompts = for_prompts.embed(["How often is a payment retried?"], query=True)
    tells_texts_apart = passages[0] @ passages[1] < 0.9999
    if prompts.shape[1] != passages.shape[1] or not tells_texts_apart:
        cause = "the model's vectors do not tell texts apart"
        raise Unavailable(cause, "check that embedding.model names an embedding model")


def load(settings: Settings, *, timeout: float) -> Embedder | None:
    """Return the configured model, if it is at hand. Nothing is downloaded here."""
    name = settings["embedding.model"]
    found = state(settings)
    if found == "endpoint":
        from memtool.embedding.endpoint import Endpoint

        key = os.environ.get(settings["embedding.api_key_env"], "")
        return Endpoint(settings["embedding.endpoint"], name, key, timeout)
    if found == "ready":
        return _local(folder_for(name))
    return None


@lru_cache(maxsize=2)
def _local(folder: Path) -> Embedder:
    from memtool.embedding.encoder import Encoder

    return Encoder(folder)
