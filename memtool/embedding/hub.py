"""A model's files from Hugging Face. The user's own cache is read, and never changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.utils import logging

from memtool.embedding.embedder import Unavailable
from memtool.text import shorten

TIMEOUT = 10


class Download:
    """Fetches each file into `folder` when it is first asked for, all from one commit."""

    def __init__(self, name: str, revision: str | None, folder: Path) -> None:
        self._name = name
        self._revision = revision
        self._folder = folder
        logging.set_verbosity_error()  # type: ignore[no-untyped-call]

    def find(self, file: str) -> Path | None:
        """Return the file's path, or None if the model has no such file."""
        with self._explained():
            if self._revision:  # a pinned file in the user's cache needs no network
                cached = self._cached(file, self._revision)
                if cached:
                    return cached
            if self._listing is None:
                return self._cached(file, "main")
            commit, names = self._listing
            if file not in names:
                return None
            return self._cached(file, commit) or self._fetch(file, commit)

    @cached_property
    def _listing(self) -> tuple[str, set[str]] | None:
        """The commit and its files. None if the hub fails but the user's cache has the model."""
        try:
            info = hub.model_info(self._name, revision=self._revision, timeout=TIMEOUT)
        except Exception:
            is_cached = all(self._cached(f, "main") for f in ("modules.json", "model.safetensors"))
            if self._revision or not is_cached:
                raise
            return None
        commit = self._revision or str(info.sha)
        return commit, {file.rfilename for file in info.siblings or ()}

    def _cached(self, file: str, revision: str) -> Path | None:
        found = hub.try_to_load_from_cache(self._name, file, revision=revision)
        if isinstance(found, str):
            return Path(found)
        return None

    def _fetch(self, file: str, commit: str) -> Path:
        # The download asks this too, but would go on asking a silent hub for many minutes.
        url = hub.hf_hub_url(self._name, file, revision=commit)
        hub.get_hf_file_metadata(url, timeout=TIMEOUT)
        return Path(hub.hf_hub_download(self._name, file, revision=commit, cache_dir=self._folder))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the hub raises many kinds, its HTTP client's among them
            reason = shorten(str(error).strip().partition("\n")[0], 160)
            fix = (
                "check the model's name, and run `memtool init` again when huggingface.co"
                " (or HF_ENDPOINT) can be reached"
            )
            raise Unavailable(f"could not download {self._name}: {reason}", fix) from None
