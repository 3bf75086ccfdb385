"""init and trust: taking in a store, on top of sync, team stores and forget."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any, Self

from memtool.api.base import PathLike
from memtool.api.mounting import Mounting
from memtool.store.memory import PERSONAL


class Sharing(Mounting):
    @classmethod
    def init(
        cls,
        path: PathLike | None = None,
        *,
        clone: str | None = None,
        model: bool = True,
        **options: Any,
    ) -> Self:
        """Make, finish or `clone` a store, and fetch the model. `options` are those of `open`.

        A team's store is not made the personal one, but mounted beside it.
        """
        from memtool.store import creation, githook

        store = cls(path, **options)
        if clone and store._mount_if_team(clone):
            clone = None
        if clone:
            creation.clone(clone, store.root)
        creation.create(store.root)
        for name, repo in store._repos().items():
            if name != PERSONAL:
                githook.install(repo)
            if problem := githook.problem(repo):
                store.notify(problem)
        if model:
            store._install_model()
        if clone:
            store._arrived(PERSONAL)
        store._refresh()
        return store

    def trust(
        self, approve: Callable[[dict[str, Any]], bool] | None = None, *, store: str | None = None
    ) -> builtins.list[dict[str, Any]]:
        """Each changed file that can run code: its `store`, `path`, `diff` and if it is `trusted`.

        `approve` is asked about each. Exactly the content that it was shown becomes trusted.
        """
        from memtool.store import trust

        changes = []
        for name in [store] if store else self._repos():
            repo = self._repo_of(name)
            for path in trust.untrusted(repo):
                data = trust.content(repo, path) or b""
                change = {"store": name, "path": path, "diff": trust.difference(repo, path, data)}
                if trusted := bool(approve and approve(change)):
                    trust.approve(repo, path, data)
                changes.append({**change, "trusted": trusted})
        return changes
