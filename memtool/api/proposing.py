"""propose, and finding what waits for review."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from memtool import files
from memtool.api.writing import Fields, Writing, pinned_if_global, refuse_personal
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store import checkouts, projects, refs
from memtool.store.memory import PERSONAL, Memory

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
            refuse_personal(lifecycle.draft(text, self._stamped(given))[0], old)
        stated, given = given, pinned_if_global(self._addressed(text, given, store))
        draft = lifecycle.draft(text, given)[0]._replace(store=given["store"] or PERSONAL)
        for waiting in self._inbox():
            memory = waiting.memory
            same = _claim(memory) == _claim(draft) and _aim(memory) == _aim(draft)
            if same and self._is_from_here(waiting):
                return self._proposed_again(memory, stated)
        repeat = None if supersedes else self._repeat(draft.store, text, given)
        if repeat and not lifecycle.additions(repeat, stated):
            self.notify(f"already there as {repeat.short_id}; nothing was added")
            return repeat
        if not (supersedes or repeat) and Settled(self._repo).has(text, draft.project, draft.user):
            fix = "if it is wanted after all, store it with `memtool add`"
            raise MemtoolError("this was proposed before, and has been reviewed", fix)
        return inbox.put(self._repo, text, given)

    def _proposed_again(self, memory: Memory, fields: Mapping[str, Any]) -> Memory:
        from memtool.store import document, inbox, lifecycle

        if not (changes := lifecycle.additions(memory, fields)):
            self.notify(f"already there as {memory.short_id}; nothing was added")
            return memory
        data = document.amend(memory.path, (self.root / memory.path).read_bytes(), changes)
        memory = inbox.parse(memory.path, data).memory
        files.write(self.root / memory.path, data, durable=True)
        self.notify(f"already there as {memory.short_id}; updated its {', '.join(changes)}")
        return memory

    def _addressed(
        self, text: str, fields: Mapping[str, Any], store: str | None = None
    ) -> dict[str, Any]:
        """A candidate's fields, with whom, which project and which store it is for."""
        from memtool.store import lifecycle

        named, fields = fields.get("project"), self._stamped(fields)
        store = store or self._default_store(named, lifecycle.draft(text, fields)[0])
        self._repo_of(store)
        project = self._read(
            lambda lib: (lib.in_project(named) if named else lib).view(store).scope.project
        )
        named = named or self._named_project
        origin = f"{'named' if named else 'project'} {project or 'global'}"
        return fields | {
            "project": project,
            "store": None if store == PERSONAL else store,
            "checkout": [*self._checkout().described(), origin],
        }

    def _from_origin(self, candidate: Candidate) -> Self:
        """The store as seen from where a candidate was said, unless its project was changed."""
        origin, project = checkouts.from_description(candidate.origin), candidate.memory.project
        if not origin.name or origin.identities.get("project") != [project or "global"]:
            return self._replace(_named_project=project or "global", _origin=origin)
        present = checkouts.inspect(origin.root, self._repo)
        same = present.root == origin.root and projects.is_same(
            present.identities, origin.identities
        )
        return self._replace(_named_project="", _origin=present if same else origin)

    def _is_from_here(self, candidate: Candidate) -> bool:
        """Two repositories that no store has recorded yet may go by one name."""
        origin, here = checkouts.from_description(candidate.origin), self._checkout()
        unnamed = origin.name and here.name and "project" in origin.identities
        return not unnamed or projects.is_same(here.identities, origin.identities)

    def _placed(self, candidate: Candidate, library: Library) -> Candidate:
        """The candidate with the name that its project has now, which a sync may have changed."""
        memory, there = candidate.memory, self._from_origin(candidate)
        if there._named_project or memory.store not in library.projects:
            return candidate
        project = there._scoped(library).view(memory.store).scope.project
        if project == memory.project:
            return candidate
        origin = [line for line in candidate.origin if not line.startswith("project ")]
        return candidate._replace(
            memory=memory._replace(project=project), origin=[*origin, f"project {project}"]
        )

    def _inbox(self) -> builtins.list[Candidate]:
        """The reader's candidates in inbox/, of every project."""
        from memtool.store import inbox

        found = []
        for item in inbox.read(self._repo, self.settings["importance_default"]):
            if isinstance(item, MemtoolError):
                self.notify(f"skipped {item}")
            elif item.memory.visible_to(self._reader, self.session or item.memory.session):
                found.append(item)
        return found and self._read(lambda lib: [self._placed(item, lib) for item in found])

    def _candidates(self) -> builtins.list[Candidate]:
        """The same, and the committed files whose status is `candidate`."""
        from memtool.store.inbox import Candidate

        def committed(library: Library) -> builtins.list[Memory]:
            library = library.everything().within(any_session=not self.session)
            return library.within(statuses=["candidate"]).select()

        return [*self._inbox(), *map(Candidate, self._read(committed))]

    def candidate(self, ref: str) -> Candidate:
        """The candidate with this id, id prefix, name or path."""
        wanted, waiting = refs.Ref(ref, self.cwd), self._candidates()
        places = self._read(lambda library: library.places)
        targets = {
            refs.Target(c.memory.id, c.memory.path, c.memory.project, c.memory.store): c
            for c in waiting
        }
        # A candidate for a team still waits in the personal store's inbox.
        places = {t.store: places.get(t.store, places[PERSONAL]) for t in targets}
        in_inbox = [t for t in targets if t.path == wanted.path_in(self.root)]
        if not (matches := in_inbox or refs.choose(wanted, targets, places)):
            fix = "`memtool review --list` shows them"
            raise refs.NotFound(f"no candidate matches {ref[:80]!r}", fix)
        return targets[refs.only(wanted, matches)]


def _claim(memory: Memory) -> object:
    return memory.text.split(), memory.project, memory.store, memory.user, memory.session_only


def _aim(memory: Memory) -> object:
    return list(memory.supersedes)
