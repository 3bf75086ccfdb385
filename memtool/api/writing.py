"""add and supersede."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from memtool.api.reading import Reading
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store import layout, projects
from memtool.store.memory import PERSONAL, Memory

if TYPE_CHECKING:
    from memtool.store.transaction import Message, Transaction


class Fields(TypedDict, total=False):
    """A memory's fields, as in its file. `project="global"` means none."""

    title: str | None
    type: str | None
    status: str | None
    importance: str | None
    project: str | None
    tags: str | Sequence[str] | None
    cues: str | Sequence[str] | None
    pinned: bool | None
    created: str | None
    updated: str | None
    expires: str | None
    session: str | None
    source: str | None
    session_only: bool | None
    paths: str | Sequence[str] | None
    verified_at: str | None
    allow_secret: bool | None


class Writing(Reading):
    def add(self, text: str, *, store: str | None = None, **fields: Unpack[Fields]) -> Memory:
        """Commit a new memory. An exact repeat of a live one gives that one instead."""
        from memtool.store import lifecycle

        given = self._stamped(lifecycle.tidy(fields))
        lifecycle.draft(text, given)  # refuse before waiting for the lock
        store = store or self._default_store(given.get("project"))
        with self._writing(store) as tx:
            given["project"] = self._destination(tx, store, given.get("project"))
            if repeat := self._read(lambda library: _repeat(library.only(store), text, given)):
                self.notify(f"already stored as {repeat.short_id}; nothing was added")
                return repeat
            memory = self._create(tx, store, text, pinned_if_global(given))
            tx.commit(self._message("add", memory, source=memory.source))
        return memory

    def supersede(
        self,
        ref: str,
        text: str | None = None,
        *,
        by: str | None = None,
        reason: str | None = None,
        **fields: Unpack[Fields],
    ) -> Memory:
        """Archive a memory in favour of new `text`, or of the memory `by`. Gives the successor."""
        from memtool.store import lifecycle

        if (text is None) == (by is None):
            raise MemtoolError("a replacement is needed", "give either its text or --by REF")
        given = lifecycle.tidy({**fields, "reason": reason})
        reason = given.get("reason")
        store = self._find(ref).store
        with self._writing(store) as tx:
            old = self._find(ref)
            if by is None:
                given = self._stamped(lifecycle.inheritance(old) | given)
                if fields.get("project"):
                    given["project"] = self._destination(tx, store, given["project"])
                new = self._create(tx, store, text or "", given | {"supersedes": [old.id]})
            else:
                new = self._find(by)
                if new.id == old.id or not new.active or new.store != store:
                    fix = "name another live memory of the same store"
                    raise MemtoolError(f"{new.short_id} cannot replace {old.short_id}", fix)
                links = {"supersedes": lifecycle.linked(new.supersedes, old.id)}
                new = lifecycle.amend(tx, new, given | links)
            lifecycle.retire(tx, old, new, reason)
            details = {"supersedes": [old.id], "reason": reason, "source": new.source}
            tx.commit(self._message("supersede", new, **details))
        return new

    def _find(self, ref: str) -> Memory:
        """The memory that a write is aimed at. With no conversation named, it may be any one's."""
        return self._read(lambda library: library.within(any_session=not self.session).find(ref))

    def _find_active(self, ref: str) -> Memory:
        memory = self._find(ref)
        if not memory.active:
            raise MemtoolError(f"{memory.short_id} is {memory.status}", "name a live memory")
        return memory

    def _stamped(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        stamps = {"user": self.user, "session": fields.get("session") or self.session}
        return {**fields, **{name: value for name, value in stamps.items() if value}}

    def _default_store(self, project: str | None) -> str:
        chosen: dict[str, str] = self.settings["project_stores"]
        return chosen.get(project or self.project or "", PERSONAL) if chosen else PERSONAL

    def _destination(self, tx: Transaction, store: str, named: str | None) -> str | None:
        """The project to write to. A repository is recorded on the first write from it."""
        view = self._read(lambda library: library.view(store))
        if named:
            return projects.chosen(named, view.snapshot.projects)
        project, checkout = view.scope.project, self._checkout()
        if project and checkout.name and not self._named_project:
            recorded = view.snapshot.projects.get(project, {})
            if any(set(v) - set(recorded.get(k, ())) for k, v in checkout.identities.items()):
                from memtool.store import project_file

                path = layout.project_file(project)
                tx.write(path, project_file.revise(path, tx.read(path), checkout.identities))
        return project

    def _create(self, tx: Transaction, store: str, text: str, fields: Mapping[str, Any]) -> Memory:
        from memtool.store import lifecycle
        from memtool.store.git import Repo

        fields = {"importance": self.settings["importance_default"], **fields}
        if fields.get("paths") and not fields.get("verified_at") and self._checkout().name:
            fields["verified_at"] = Repo(self._checkout().root).head()
        memory = self._read(
            lambda library: lifecycle.create(
                tx, text, fields, library.view(store).snapshot.has_path
            )
        )
        return memory._replace(store=store)

    def _message(self, action: str, memory: Memory, **details: Any) -> Message:
        from memtool.store.transaction import Message

        session = self.session or (memory.session if action in ("add", "supersede") else None)
        details |= {"session": session, "actor": self._author}
        return Message(action, memory.title, [memory.id], **details)

    @property
    def _author(self) -> str:
        """Who a commit names as its actor."""
        return self.actor or self._reader or "user"


def pinned_if_global(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A global preference is for every conversation, unless it says otherwise."""
    everywhere = fields.get("type") == "preference" and not fields["project"]
    return {"pinned": everywhere, **fields}


def _repeat(library: Library, text: str, fields: Mapping[str, Any]) -> Memory | None:
    """A live memory with this text that everyone who would see the new one sees already."""
    library = library.within(project=fields["project"], session=fields.get("session"))
    for memory in library.with_text(text.removeprefix("\ufeff")):
        narrower = (
            (memory.session_only and not fields.get("session_only"))
            or (memory.user and not fields.get("user"))
            or (memory.expires and not fields.get("expires"))
        )
        same_title = fields.get("title", memory.title) == memory.title
        if memory.project == fields["project"] and same_title and not narrower:
            return memory
    return None
