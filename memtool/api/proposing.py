"""propose, and finding what waits for review."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from memtool.api.writing import Fields, Writing, pinned_if_global
from memtool.errors import MemtoolError
from memtool.retrieval.library import MIN_PREFIX, Library, NotFound
from memtool.retrieval.scope import fold
from memtool.store import layout, projects
from memtool.store.memory import PERSONAL, Memory, listing

if TYPE_CHECKING:
    from memtool.store.inbox import Candidate


class Proposing(Writing):
    def propose(
        self,
        text: str,
        *,
        supersedes: str | None = None,
        reason: str | None = None,
        store: str | None = None,
        **fields: Unpack[Fields],
    ) -> Memory:
        """Put a candidate in the inbox, to replace the memory `supersedes` if one is named.

        A repeat of a live or waiting memory gives that one; of a rejected one, it is refused.
        """
        from memtool.capture.repeats import Settled
        from memtool.store import inbox, lifecycle

        given = lifecycle.tidy({**fields, "reason": reason})
        if supersedes:
            old = self._find_active(supersedes)
            given, store = lifecycle.inheritance(old) | given | {"supersedes": [old.id]}, old.store
            given["project"] = given["project"] or "global"
        given = self._addressed(given, store)
        given = pinned_if_global(given)
        draft = lifecycle.draft(text, given)[0]._replace(store=given["store"] or PERSONAL)
        known = [candidate.memory for candidate in self._inbox()]
        if not supersedes:
            known += self._read(lambda library: library.with_text(text))
        for memory in known:
            if _claim(memory) == _claim(draft) and (memory.active or _aim(memory) == _aim(draft)):
                self.notify(f"already there as {memory.short_id}; nothing was added")
                return memory
        if not supersedes and Settled(self._repo).has(text, draft.project, draft.user):
            fix = "if it is wanted after all, store it with `memtool add`"
            raise MemtoolError("this was proposed before, and has been reviewed", fix)
        return inbox.put(self._repo, text, given)

    def _addressed(self, fields: Mapping[str, Any], store: str | None = None) -> dict[str, Any]:
        """A candidate's fields, with whom, which project and which store it is for."""
        named = fields.get("project")
        store = store or self._default_store(named)
        self._repo_of(store)
        view = self._read(lambda library: library.view(store))
        project, checkout = view.scope.project, self._checkout()
        if named:
            project = projects.chosen(named, view.snapshot.projects)
        own = project and checkout.name and not named and not self._named_project
        return self._stamped(fields) | {
            "project": project,
            "store": None if store == PERSONAL else store,
            "checkout": str(checkout.root) if own else None,
        }

    def _inbox(self) -> builtins.list[Candidate]:
        """The reader's candidates in inbox/, of every project."""
        from memtool.store import inbox

        found = []
        for item in inbox.read(self._repo, self.settings["importance_default"]):
            if isinstance(item, MemtoolError):
                self.notify(f"skipped {item}")
            elif item.memory.visible_to(self._reader, self.session or item.memory.session):
                found.append(item)
        return found

    def _candidates(self) -> builtins.list[Candidate]:
        """The same, and the committed files whose status is `candidate`."""
        from memtool.store.inbox import Candidate

        def committed(library: Library) -> builtins.list[Memory]:
            library = library.everything().within(any_session=not self.session)
            return library.within(statuses=["candidate"]).select()

        return [*self._inbox(), *map(Candidate, self._read(committed))]

    def candidate(self, ref: str) -> Candidate:
        """The candidate with this id, id prefix, name or path."""
        ref = ref.strip()
        matches = [
            candidate
            for candidate in self._candidates()
            for memory in [candidate.memory]
            if (len(ref) >= MIN_PREFIX and memory.id.startswith(ref.lower()))
            or fold(ref).removesuffix(".md") == fold(layout.name_of(memory.path))
            or self.root / memory.path in (self.root / ref, (self.cwd / ref).resolve())
        ]
        if len(matches) > 1:
            listed = listing(candidate.memory for candidate in matches)
            raise MemtoolError(f"{ref!r} matches several candidates:{listed}", "use the path")
        if not matches:
            raise NotFound(
                f"no candidate matches {ref[:80]!r}", "`memtool review --list` shows them"
            )
        return matches[0]


def _claim(memory: Memory) -> object:
    return memory.text.split(), memory.project, memory.store, memory.user, memory.session_only


def _aim(memory: Memory) -> object:
    return list(memory.supersedes)
