"""add and supersede."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from memtool.api.reading import Reading
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store import layout, projects, routes
from memtool.store.git import Repo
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
        """Commit a new memory. A repeat of a live one gives that one, with any new fields set."""
        from memtool.store import lifecycle

        given = self._stamped(lifecycle.tidy(fields))
        draft = lifecycle.draft(text, given)[0]  # refuse before waiting for the lock
        store = store or self._default_store(given.get("project"), draft)
        self._read(self._mention_doubts)
        with self._writing(store) as tx:
            given["project"] = self._destination(tx, store, given.get("project"))
            if repeat := self._repeat(store, text, given):
                return self._repeated(tx, repeat, given)
            memory = self._create(tx, store, text, pinned_if_global(given))
            tx.commit(self._message("add", memory, source=memory.source))
        return memory

    def _repeat(self, store: str, text: str, fields: Mapping[str, Any]) -> Memory | None:
        return self._read(lambda library: _repeat(library.only(store), text, fields))

    def _repeated(self, tx: Transaction, memory: Memory, fields: Mapping[str, Any]) -> Memory:
        """Apply the fields that a repeat brings to the memory that it repeats."""
        from memtool.store import lifecycle

        if not (changes := lifecycle.additions(memory, fields)):
            self.notify(f"already stored as {memory.short_id}; nothing was added")
            return memory
        self.notify(f"already stored as {memory.short_id}; updated its {', '.join(changes)}")
        memory = lifecycle.amend(tx, memory, changes | self._verified(changes))
        tx.commit(self._message("update", memory))
        return memory

    def supersede(
        self,
        ref: str,
        text: str | None = None,
        *,
        by: str | None = None,
        reason: str | None = None,
        store: str | None = None,
        **fields: Unpack[Fields],
    ) -> Memory:
        """Archive a memory in favour of new `text`, or of the memory `by`. Gives the successor.

        A personal replacement for a team's memory is written only if `store` names that team.
        """
        from memtool.store import lifecycle

        if (text is None) == (by is None):
            raise MemtoolError("a replacement is needed", "give either its text or --by REF")
        given = lifecycle.tidy({**fields, "reason": reason})
        reason = given.get("reason")
        named, store = store, self._find(ref).store
        if named and named != store:
            raise MemtoolError(f"that memory is in the store {store}", "leave out --store")
        with self._writing(store) as tx:
            old = self._find(ref)
            if by is None:
                given = self._stamped(lifecycle.inheritance(old) | given)
                if not named:
                    refuse_personal(lifecycle.draft(text or "", given)[0], old)
                if old.expires and "expires" not in given:
                    self.notify("the replacement does not expire; --expires gives it an end")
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
        return self._read(
            lambda library: library.within(any_session=not self.session).find(ref, self.cwd)
        )

    def _find_active(self, ref: str) -> Memory:
        memory = self._find(ref)
        if not memory.active:
            raise MemtoolError(f"{memory.short_id} is {memory.status}", "name a live memory")
        return memory

    def _stamped(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        stamps = {"user": self.user, "session": fields.get("session") or self.session}
        return {**fields, **{name: value for name, value in stamps.items() if value}}

    def _default_store(self, project: str | None, memory: Memory | None = None) -> str:
        """The store that `project_stores` sends a write to. What is personal is never sent."""
        from memtool.store import audience

        chosen: dict[str, str] = self.settings["project_stores"]
        if not chosen:
            return PERSONAL
        stores, checkout = self._read(lambda library: library.projects), self._checkout()
        if name := project or self._named_project or (not checkout.name and self.project):
            store = routes.for_name(self._repo, chosen, name, stores)
        else:
            store = (routes.for_checkout(self._repo, chosen, checkout, stores) or ("", PERSONAL))[1]
        if store != PERSONAL and memory and audience.is_personal(memory):
            self.notify(f"this is personal, so it stays out of {store}; --store {store} shares it")
            return PERSONAL
        return store

    def _destination(self, tx: Transaction, store: str, named: str | None) -> str | None:
        """The project to write to. A write from a repository records which repository it is."""
        from memtool.store import project_file

        def run(library: Library) -> tuple[str | None, dict[str, projects.Known]]:
            scope = (library.in_project(named) if named else library).view(store).scope
            return scope.project, library.projects

        (project, stores), checkout = self._read(run), self._checkout()
        known, linked = stores[store], projects.matches(checkout, stores[PERSONAL])
        if linked and store != PERSONAL and not checkout.name:  # a linked folder, or one inside it
            checkout = checkout._replace(name=linked[0], identities=stores[PERSONAL][linked[0]])
        if not (project and checkout.name):
            return project
        own = projects.matches(checkout, known)
        if not own and not projects.is_identified(known.get(project, {})):
            elsewhere = (named or self._named_project) and layout.slug(project) != checkout.name
            own = [] if elsewhere else [project]
        for name in own if project in own else ():
            project_file.record_writer(tx, name, checkout, known.get(name, {}))
        return project

    def _verified(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A memory that is given `paths` is true at the project's current commit."""
        checkout = self._checkout()
        if not fields.get("paths") or fields.get("verified_at") or not checkout.is_repository:
            return {}
        return {"verified_at": Repo(checkout.root).head()}

    def _create(self, tx: Transaction, store: str, text: str, fields: Mapping[str, Any]) -> Memory:
        from memtool.store import lifecycle

        default = {"importance": self.settings["importance_default"]}
        fields = {**default, **fields, **self._verified(fields)}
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


def refuse_personal(new: Memory, old: Memory) -> None:
    """Replacing a team's memory must not carry a personal text into the team's store."""
    from memtool.store import audience

    if old.store != PERSONAL and audience.is_personal(new) and not audience.is_personal(old):
        fix = f"`memtool add` keeps it to yourself; `supersede --store {old.store}` shares it"
        raise MemtoolError(f"this is personal, and {old.short_id} is a team's memory", fix)


def pinned_if_global(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A global preference is for every conversation, unless it says otherwise."""
    everywhere = fields.get("type") == "preference" and not fields["project"]
    return {"pinned": everywhere, **fields}


def _repeat(library: Library, text: str, fields: Mapping[str, Any]) -> Memory | None:
    """A live memory with this text that everyone who would see the new one sees already."""
    library = library.within(project=fields["project"], also_read=(), session=fields.get("session"))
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
