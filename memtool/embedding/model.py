"""Embedding models: a local transformer, or an endpoint that the user configured."""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from memtool import files
from memtool.embedding.embedder import MANIFEST, Embedder, Unavailable
from memtool.format import layout
from memtool.store.settings import Settings

# The thresholds were set with this revision, which needs no recipe.
PINNED = {
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
}
PROMPT_SECONDS, BULK_SECONDS = 1, 30  # how long an endpoint may take to answer


def cache_root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(os.environ.get("MEMTOOL_CACHE") or Path(base or Path.home() / ".cache") / "memtool")


def source_folder(name: str) -> Path | None:
    """The folder that the setting names, unless it names a model on the hub."""
    folder = Path(name).expanduser()
    return folder if folder.is_absolute() else None


def folder_for(name: str) -> Path:
    """Where a model's converted files are kept. A local folder's weights may be replaced."""
    source, stamp = source_folder(name), name
    if source and (source / "model.safetensors").exists():
        stamp += str((source / "model.safetensors").stat().st_mtime_ns)
    return (
        cache_root() / "models" / f"{layout.slug(Path(name).name)}-{zlib.crc32(stamp.encode()):08x}"
    )


def state(settings: Settings) -> str:
    """`off`, `endpoint`, `ready` or `missing`."""
    if settings["embedding.model"].lower() == "none":
        return "off"
    if settings["embedding.endpoint"]:
        return "endpoint"
    return "ready" if (folder_for(settings["embedding.model"]) / MANIFEST).exists() else "missing"


def is_installed(name: str) -> bool:
    """Whether `install` has nothing to do. A model that lacks its recipe runs, but less well."""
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
    passages = for_passages.embed([longest, *(f"Note {n}" for n in range(63))])
    prompts = for_prompts.embed(["How often is a payment retried?"], query=True)
    if prompts.shape[1] != passages.shape[1] or not passages[0] @ passages[1] < 0.9999:
        cause = "the model's vectors do not tell texts apart"
        raise Unavailable(cause, "check that embedding.model names an embedding model")


def load(settings: Settings, *, timeout: float) -> Embedder | None:
    """The configured model, if it is at hand. Nothing is downloaded here."""
    name, found = settings["embedding.model"], state(settings)
    if found == "endpoint":
        from memtool.embedding.endpoint import Endpoint

        key = os.environ.get(settings["embedding.api_key_env"], "")
        return Endpoint(settings["embedding.endpoint"], name, key, timeout)
    return _local(folder_for(name)) if found == "ready" else None


@lru_cache(maxsize=2)
def _local(folder: Path) -> Embedder:
    from memtool.embedding.encoder import Encoder

    return Encoder(folder)
