"""edit, commit, update and archive."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from memtool.api.writing import Fields, Writing
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store import layout
from memtool.store import refs as refs_
from memtool.store.memory import Memory

if TYPE_CHECKING:
    from memtool.history.edits import Edit
    from memtool.store.transaction import Transaction

Refs = str | Iterable[str]
Editor = Callable[[Path, Callable[[], object]], object]  # given a file, and a check of that file

# Retired with plain git, which moves no file.
_MISFILED = "AND status IN ('superseded', 'archived') AND path GLOB '*/active/*.md'"


class Changes(Fields, total=False):
    user: str | None
    reason: str | None


class Editing(Writing):
    def edit(self, ref: str, text: str | Editor, *, reason: str | None = None) -> Memory:
        """Reword a memory: give its new text, or an editor for the whole file.

        An editor gets the path of a draft and a function that raises while the draft is invalid.
        A draft that was not committed is kept, and is what the next editor gets.
        """
        from memtool.history import drafts
        from memtool.store import document, transaction

        if isinstance(text, str):
            document.check_size(ref, len(text))
            return self._amend(ref, "edit", lambda tx, memory: {}, reason, text)[0]
        store, path = self._locate(ref)
        repo = self._repo_of(store)
        transaction.require_branch(repo)
        with drafts.kept(repo, path, self.notify) as (draft, original):
            text(draft, lambda: document.parse(path, draft.read_bytes()))
            with self._writing(store) as tx:
                if tx.read(path, edited=True) != original:
                    fix = "edit it again, and bring your changes over"
                    raise MemtoolError("this file was changed while you were editing", fix, path)
                edits = self._stage(tx, store, {path: draft.read_bytes()})
                self._commit_edits(tx, edits, reason)
                if not edits and draft.read_bytes() != original:  # edited back to what HEAD has
                    transaction.put(repo, path, draft.read_bytes())
        if not edits:
            self.notify("nothing was changed")
        return edits[0].memory if edits and edits[0].memory else self._find(path)

    def commit(self, *, reason: str | None = None) -> builtins.list[Edit]:
        """Commit what was edited by hand, in every store. If any file is invalid, none is."""
        from memtool.store import validation

        with self._writing_all(self._repos()) as transactions:
            staged, errors = [], []
            for store, tx in transactions.items():
                paths = [p for p in tx.repo.uncommitted() if not validation.is_local_only(p)]
                if others := [path for path in paths if not validation.is_checked(path)]:
                    self.notify(f"left for git, as they are no memories: {', '.join(others[:10])}")
                paths = [*filter(validation.is_checked, paths), *self._committed(store, _MISFILED)]
                try:
                    contents = {path: tx.read(path, edited=True) for path in paths}
                    staged.append((tx, self._stage(tx, store, contents) if contents else []))
                except MemtoolError as error:
                    mounted = tx.repo.root != self.root
                    errors.append(
                        MemtoolError(f"in {tx.repo.root}:\n{error}") if mounted else error
                    )
            if errors:
                raise validation.combined(errors)
            for tx, edits in staged:
                self._commit_edits(tx, edits, reason)
                # What still differs is an outdated staging area, which plain git would commit.
                tx.repo.unstage(filter(layout.is_memory, tx.repo.staged()))
        done = [edit for _, edits in staged for edit in edits]
        reader = self._reader if done else None
        return [e for e in done if not e.memory or e.memory.visible_to(reader, e.memory.session)]

    def update(
        self,
        refs: Refs,
        *,
        text: str | None = None,
        add_tags: str | Sequence[str] = (),
        remove_tags: str | Sequence[str] = (),
        add_tag: str | Sequence[str] = (),
        remove_tag: str | Sequence[str] = (),
        unset: str | Sequence[str] = (),
        **fields: Unpack[Changes],
    ) -> builtins.list[Memory]:
        """Set fields on one or several memories, in one commit. `unset` names fields to remove."""
        from memtool.store import lifecycle, schema

        names = [schema.canonical(name) for name in schema.split_list("unset", unset)]
        lifecycle.tidy(dict.fromkeys(names))
        given = {k: v if v not in ("", []) else None for k, v in lifecycle.tidy(fields).items()}
        given |= dict.fromkeys(names)
        if fixed := [k for k in ("id", "status", "created") if given.get(k, True) is None]:
            raise MemtoolError(f"`{fixed[0]}` cannot be removed")
        added = schema.split_list("tags", add_tags or add_tag)
        removed = {tag.casefold() for tag in schema.split_list("tags", remove_tags or remove_tag)}
        if not (given or added or removed or text is not None):
            raise MemtoolError("nothing to change", "name a field, such as --importance high")

        def changes(tx: Transaction, memory: Memory) -> dict[str, Any]:
            wanted = dict(given)
            if added or removed:
                tags = dict.fromkeys([*(given.get("tags", memory.tags) or ()), *added])
                wanted["tags"] = [tag for tag in tags if tag.casefold() not in removed] or None
            if given.get("project"):
                wanted["project"] = self._destination(tx, memory.store, given["project"])
            if given.get("session_only") and self.session:
                wanted.setdefault("session", self.session)
            if given.get("status") == "active" and memory.superseded_by and not memory.active:
                fix = f"`memtool restore {memory.short_id}` also settles its replacement"
                raise MemtoolError("this memory was replaced by another", fix, memory.path)
            return wanted

        return self._amend(refs, "update", changes, given.get("reason"), text)

    def archive(self, refs: Refs, *, reason: str | None = None) -> builtins.list[Memory]:
        """Retire one or several memories without a replacement, in one commit."""
        from memtool.store import lifecycle

        given = lifecycle.tidy({"status": "archived", "reason": reason or None})

        def changes(tx: Transaction, memory: Memory) -> dict[str, Any]:
            return {"status": "superseded"} if memory.status == "superseded" else given

        return self._amend(refs, "archive", changes, reason)

    def _amend(
        self,
        refs: Refs,
        action: str,
        changes_for: Callable[[Transaction, Memory], Mapping[str, Any]],
        reason: str | None,
        text: str | None = None,
    ) -> builtins.list[Memory]:
        """Change memories, with one commit to a store. Those that would not differ are left be."""
        from memtool.store import lifecycle

        named = [refs] if isinstance(refs, str) else [*refs]

        def find(library: Library) -> builtins.list[Memory]:
            found = (library.within(any_session=not self.session).find(r, self.cwd) for r in named)
            return [*{(memory.store, memory.path): memory for memory in found}.values()]

        with self._writing_all({memory.store for memory in self._read(find)}) as transactions:
            memories, results = self._read(find), []
            for store, tx in transactions.items():
                lifecycle.read_all(tx, [m.path for m in memories if m.store == store])
            for memory in memories:
                tx = transactions[memory.store]
                changes = lifecycle.differences(memory, changes_for(tx, memory))
                if changes or (text is not None and text.strip() != memory.text.strip()):
                    memory = lifecycle.amend(tx, memory, changes, text)
                else:
                    self.notify(f"{memory.short_id} is that way already")
                results.append(memory)
            for store, tx in transactions.items():
                if changed := [m for m in results if m.store == store and m.path in tx.changes]:
                    self._commit_as(tx, action, changed, reason)
        return results

    @contextmanager
    def _writing_all(self, stores: Iterable[str]) -> Iterator[dict[str, Transaction]]:
        """Locks are taken in order of name, so that two writers never wait for each other."""
        with ExitStack() as stack:
            yield {store: stack.enter_context(self._writing(store)) for store in sorted(stores)}

    def _locate(self, ref: str) -> tuple[str, str]:
        """The store and path of a memory, or of a file that needs repair to be one."""
        from memtool.sharing.notes import Note
        from memtool.store import validation

        try:
            memory = self._find(ref)
        except MemtoolError as error:
            if not layout.is_memory(error.path):
                raise
            for store, repo in self._repos().items():
                data = validation.read_working(repo, error.path)
                if isinstance(data, bytes) and Note(error.path, data).visible_to(self._reader):
                    return store, error.path
            raise
        return memory.store, memory.path

    def _committed(self, store: str, also: str = "") -> dict[str, str]:
        """The id at each path of a store's HEAD, whoever the memory belongs to."""

        def run(library: Library) -> dict[str, str]:
            view = library.everything().within(any_user=True, any_session=True).view(store)
            return dict(view.snapshot.query("path, id", view.scope, also))

        return self._read(run)

    def _stage(
        self, tx: Transaction, store: str, contents: Mapping[str, bytes | None]
    ) -> builtins.list[Edit]:
        """Put edited files in the change, and retire what they newly claim to supersede."""
        from memtool.history import edits
        from memtool.store import lifecycle

        rules = edits.Rules(
            store, self._committed(store), self.settings["importance_default"], self.user
        )
        staged = edits.stage(tx, contents, rules)
        for _, _, new, before in [edit for edit in staged if edit.action != "delete"]:
            claimed = set(new.supersedes if new and new.active else ())
            for link in sorted(claimed - set(before.supersedes if before else ())):
                with suppress(MemtoolError):
                    old = self._find((new and self._linked(link, new)) or "")
                    if new and old.active and old.store == store and old.path not in contents:
                        retired = lifecycle.retire(tx, old, new, new.reason)
                        staged.append(edits.Edit("archive", retired.path, retired, old))
        return staged

    def _linked(self, link: str, origin: Memory) -> str | None:
        """The id that a link in this memory's header means."""

        def run(library: Library) -> str | None:
            _, snapshot, scope = library.everything().within(any_session=True).view(origin.store)
            return refs_.Links(snapshot.targets(scope)).resolve(link, origin)

        return self._read(run)

    def _commit_edits(self, tx: Transaction, edits: Sequence[Edit], reason: str | None) -> None:
        if edits:
            memories = [edit.memory for edit in edits if edit.memory]
            actions = {edit.action for edit in edits}
            action = actions.pop() if len(actions) == 1 else "edit"
            self._commit_as(tx, action, memories, reason, ", ".join(e.path for e in edits[:3]))

    def _commit_as(
        self,
        tx: Transaction,
        action: str,
        memories: Sequence[Memory],
        reason: str | None,
        otherwise: str = "",
    ) -> None:
        from memtool.store.transaction import Message

        title = memories[0].title if len(memories) == 1 else f"{len(memories)} memories"
        details: dict[str, Any] = {"reason": reason, "session": self.session, "actor": self._author}
        ids = [memory.id for memory in memories]
        tx.commit(Message(action, title if memories else otherwise, ids, **details))
