"""Embedding models: a local transformer, or an endpoint that the user configured."""

from __future__ import annotations

import os
import zlib
from functools import lru_cache
from pathlib import Path

from memtool.embedding.embedder import MANIFEST, Embedder, Unavailable
from memtool.format import layout
from memtool.store.settings import Settings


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

    try:
        return Encoder(folder)
    except (OSError, ValueError, KeyError) as error:
        fix = f"delete {folder} and run `memtool init`"
        raise Unavailable(f"the model's files are damaged ({error})", fix) from None
