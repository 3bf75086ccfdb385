"""project list, project link and project split."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from typing import Any

from memtool.api.editing import Editing
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store import projects
from memtool.store.memory import PERSONAL, Memory


class Placing(Editing):
    def project_list(self) -> builtins.list[dict[str, Any]]:
        """Each project, its live memories, and the identities that mean it."""

        def run(library: Library) -> builtins.list[dict[str, Any]]:
            return [
                {
                    "project": project,
                    "store": snapshot.store,
                    "current": project in scope.projects,
                    "live": counts.get(project, 0),
                    **{k: identities.get(k, []) for k in ("remotes", "roots", "folders")},
                }
                for _, snapshot, scope in library.within(all_projects=True).views
                for counts in [dict(snapshot.query("project, count(*)", scope, "GROUP BY project"))]
                for project, identities in sorted(snapshot.projects.items())
            ]

        return self._read(run)

    def project_link(self, name: str, *, store: str = PERSONAL) -> str:
        """Tie the working repository, or plain folder, to a project and to no other."""
        from memtool.store import project_file
        from memtool.store.transaction import Message

        checkout = self._checkout()
        if checkout.root.is_relative_to(self.root) or name.lower() == "global":
            raise MemtoolError("neither the store nor `global` is a project", "run it in a project")
        with self._writing(store) as tx:
            stores = self._read(lambda library: library.projects)
            known, evidence = stores[store], projects.to_record(checkout, shared=store != PERSONAL)
            target, current = projects.named(name, known), projects.matches(checkout, known)
            recorded = known.get(target, {})
            teams = [team[target] for team in stores.values() if target in team]
            if not teams:
                self.notify(f"{target} is a new project")
            if store == PERSONAL and not projects.is_identified(recorded):
                for team in teams:  # the link then holds for the team's project, without telling it
                    for key in ("remotes", "remote_hashes", "clones"):
                        evidence[key] = [*evidence.get(key, ()), *team.get(key, ())]
            verified = target in current or not projects.is_doubtful(recorded)
            project_file.record(tx, target, evidence, verified=verified)
            for project in current:
                if project != target:
                    project_file.release(tx, project, checkout)
                    self.notify(
                        f"{project} keeps its memories; "
                        f"`memtool update REF --project {target}` moves one here"
                    )
            if tx.changes:
                tx.commit(Message("link", f"project {target}", actor=self.actor))
        return target

    def project_split(
        self, name: str, refs: Iterable[str] = (), *, store: str = PERSONAL
    ) -> builtins.list[Memory]:
        """Give the working repository a new project, and move these memories to it."""
        self._repo_of(store)
        known = self._read(lambda library: library.projects[store])
        if projects.named(name, known) in known:
            raise MemtoolError(f"there is a project called {name} already", "choose a new name")
        ids = [self._find(ref).id for ref in refs]
        target = self._replace(notify=lambda remark: None).project_link(name, store=store)
        return self.update(ids, project=target) if ids else []
