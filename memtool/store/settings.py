"""A store's settings. They are cached, so that reading them needs no YAML."""

from typing import Any

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo

FORMAT = 1
Settings = dict[str, Any]  # by dotted name, such as "retrieval.top_k"


def load(repo: Repo) -> Settings:
    shared = files.read(repo.root / layout.CONFIG)
    if shared is None:
        raise MemtoolError(f"there is no store at {repo.root}", "run `memtool init`")
    local = files.read(repo.root / layout.LOCAL_CONFIG) or b""
    if local:
        _refuse_tracked(repo, local)
    definition = (files.packaged("schema") / "config.schema.json").stat()
    key = [shared.hex(), local.hex(), definition.st_size, definition.st_mtime]
    settings: Settings | None = files.read_json(state.SETTINGS.of(repo), key)
    if settings is None:
        from memtool.store import settings_file

        settings = settings_file.resolve(shared, local, FORMAT)
        files.write_json(state.SETTINGS.of(repo), key, settings)
    return settings


def _refuse_tracked(repo: Repo, local: bytes) -> None:
    """Local settings may run commands, so a pull must never be able to supply them."""
    marker, key = state.LOCAL_SETTINGS_CHECKED.of(repo), [repo.head(), local.hex()]
    if files.read_json(marker, key):
        return
    if repo.tracked(f":(icase){layout.LOCAL_CONFIG}"):
        fix = f"read it, then run `git rm --cached {layout.LOCAL_CONFIG}` and commit"
        raise MemtoolError("local settings are tracked by git", fix, layout.LOCAL_CONFIG, 1)
    files.write_json(marker, key, True)
