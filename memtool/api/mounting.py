"""store add, store list and store remove."""

from __future__ import annotations

import builtins
import os
import re
from typing import Any

from memtool import files
from memtool.api.syncing import Syncing
from memtool.errors import MemtoolError
from memtool.store import layout
from memtool.store.memory import PERSONAL


class Unsynced(MemtoolError):
    """A team store holds work that its remote lacks."""


class Mounting(Syncing):
    def store_add(self, name: str, url: str) -> dict[str, Any]:
        """Mount a team's repository beside the personal store. An empty one gets the template."""
        from memtool.store import creation, githook, remote, transaction

        name, url = _store_name(name), remote.absolute(url, self.cwd)
        self._refuse_shared_remote(name, url)
        mounts = self.root / layout.MOUNTS
        with files.locked(self._repo.state / "mounts.lock", transaction.WRITE_PATIENCE):
            if name not in self._repos():
                partial = mounts / f".{name}"  # unseen by reads until it is whole
                creation.remove(partial)
                creation.clone(url, partial)
                creation.create(partial, team=True)
                partial.rename(mounts / name)
            elif not remote.same(url, remote.url_of(self._repo_of(name)) or ""):
                fix = f"choose another name, or run `memtool sync --store {name} --remote URL`"
                raise MemtoolError(f"there is a store called {name} already", fix)
        self._arrived(name)
        self._refresh()
        if problem := githook.problem(self._repo_of(name)):
            self.notify(problem)
        return next(row for row in self.store_list() if row["name"] == name)

    def store_list(self) -> builtins.list[dict[str, Any]]:
        """Each store, its remote, its live memories, and the projects that write to it."""
        from memtool.store import remote

        repos, chosen = self._repos(), self.settings["project_stores"]
        live = self._read(
            lambda library: {s: library.only(s).within(all_projects=True).count() for s in repos}
        )
        return [
            {
                "name": name,
                "path": str(repo.root),
                "url": remote.shown(remote.url_of(repo) or "") or None,
                "live": live[name],
                "projects": sorted(project for project in chosen if chosen[project] == name),
            }
            for name, repo in repos.items()
        ]

    def store_remove(self, name: str, *, force: bool = False) -> None:
        """Delete this machine's copy of a team store. Only `force` gives up unsynced work."""
        from memtool import site
        from memtool.store import creation, transaction

        name = _store_name(name)
        repo = self._repo_of(name)
        with transaction.exclusive(repo):
            unsent = ("rev-list", "-1", "--min-parents=1", "--all", "--not", "--remotes")
            if not force and (repo.text(*unsent) or repo.uncommitted()):
                fix = f"commit and run `memtool sync --store {name}`, or pass --yes to lose it"
                raise Unsynced(f"{name} holds work that its remote lacks", fix)
            site.erase(repo)
        for project, store in self.settings["project_stores"].items():
            if store == name:
                self.config_unset(f"project_stores.{project}")
        creation.remove(repo.root.rename(repo.root.with_name(f".{os.urandom(6).hex()}")))

    def _mount_if_team(self, url: str) -> bool:
        """Mount a team's repository beside the personal store, which is made if there is none."""
        from memtool.store import creation, remote

        url = remote.absolute(url, self.cwd)
        repos = self._repos() if self._repo.git_dir.exists() and self._repo.head() else {}
        known = [n for n, repo in repos.items() if remote.same(url, remote.url_of(repo) or "?")]
        if PERSONAL in known or not (known or remote.has_file(url, creation.TEAM)):
            return False
        name = layout.slug(re.split(r"[/\\:]", url.rstrip("/\\").removesuffix(".git"))[-1])
        name = known[0] if known else "team" if name in ("", PERSONAL) else name
        creation.create(self.root)
        self.store_add(name, url)
        self.notify(
            f"this is a team's store, so it is mounted as {name}, beside a personal store of your "
            f"own; `memtool add --store {name}` writes to it"
        )
        return True

    def _arrived(self, store: str) -> None:
        """Take in a fresh clone, whose history may still hold what was forgotten."""
        from memtool.sharing import tombstones

        if tombstones.read(self._repo_of(store), "HEAD"):
            self._sync(store, None, push=False, rewrite=False)
        else:
            self._untrusted(store)


def _store_name(name: str) -> str:
    slug = layout.slug(name)
    if slug == PERSONAL:
        raise MemtoolError("`personal` is your own store", "name a team store")
    if not slug or slug != name.lower():
        raise MemtoolError(f"{name!r} is not a store name", "use letters, digits and dashes")
    return slug
