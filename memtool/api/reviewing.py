"""review, accept and reject."""

from __future__ import annotations

import builtins
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtool import files
from memtool.api.proposing import Proposing
from memtool.api.writing import refuse_personal
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library, NotFound
from memtool.store.memory import Memory

if TYPE_CHECKING:
    from memtool.store.inbox import Candidate
    from memtool.store.transaction import Transaction


class Reviewing(Proposing):
    def review(self, *, similar: bool = True) -> builtins.list[Candidate]:
        """What waits in every project, oldest first and hand-offs last.

        With `similar`, each comes with the live memories that it might replace.
        """
        from memtool.store import inbox

        waiting = []
        for candidate in self._candidates():
            if self._landed(candidate):
                self._settle(candidate)
            elif not (candidate.is_handoff and inbox.expired(candidate.memory.expires)):
                waiting.append(self.compare(candidate) if similar else candidate)
        return sorted(waiting, key=_place)

    def compare(self, candidate: Candidate) -> Candidate:
        """The candidate, with the live memories that it might replace as they are now."""
        from memtool.capture.hedges import CHANGE

        memory = candidate.memory

        def run(library: Library) -> builtins.list[Memory]:
            found = library.within(all_projects=True).with_ids(memory.supersedes)
            found += [hit.memory for hit in library.similar(memory.full_text)]
            if not found and CHANGE(memory.title.lower()):  # it says that it replaces something
                found = [hit.memory for hit in library.rank(memory.full_text, 2)]
            return [*{other.id: other for other in found}.values()][:3]

        there = self._from_origin(candidate)
        return candidate if candidate.is_handoff else candidate._replace(similar=there._read(run))

    def accept(
        self,
        ref: str,
        *,
        supersede: str | None = None,
        append: str | None = None,
        reason: str | None = None,
    ) -> Memory:
        """Make a candidate live in one commit, and give the memory. It is safe to repeat.

        It can replace the memory `supersede`, or be added to the end of the memory `append`.
        """
        if supersede and append:
            raise MemtoolError("a candidate can replace a memory or be appended to one, not both")
        try:
            candidate = self.candidate(ref)
        except NotFound as missing:
            return self._accepted_before(ref, missing)
        target = supersede or append
        store = self._find(target).store if target else candidate.memory.store
        if candidate.committed and store != candidate.memory.store:
            raise MemtoolError("the two are in different stores", "name a memory of the same one")
        with self._writing(store) as tx:
            candidate = self.candidate(candidate.memory.path)
            if append:
                memory = self._append(tx, candidate, self._find_active(append))
            else:
                memory = self._landed(candidate) or self._admit(
                    tx, store, candidate, supersede, reason
                )
            self._settle(candidate)
        return memory

    def reject(self, ref: str) -> Memory:
        """Drop a candidate for good, and give it. A committed one is archived."""
        from memtool.store import lifecycle

        candidate = self.candidate(ref)
        memory = candidate.memory
        if candidate.committed:
            with self._writing(memory.store) as tx:
                memory = lifecycle.amend(tx, memory, {"status": "archived"})
                tx.commit(self._message("reject", memory))
        self._settle(candidate)
        return memory

    def candidate_file(self, ref: str) -> str:
        """A candidate's whole file, for `revise`."""
        path = self._file_of(self.candidate(ref))
        return files.decode(path.read_bytes(), path.name)

    def revise(self, ref: str, content: str) -> Candidate:
        """Replace a candidate's whole file. It stays a candidate."""
        from memtool.capture.repeats import Settled
        from memtool.store import document, inbox

        old = self.candidate(ref)
        path, data = old.memory.path, content.encode(errors="replace")
        if not old.committed:
            new = inbox.parse(path, data, old.memory.importance)
            self._repo_of(new.memory.store)
            files.write(self._file_of(old), data, durable=True)
            Settled(self._repo).add(old.memory)
            return new
        with self._writing(old.memory.store) as tx:
            data = document.amend(path, data, {"status": "candidate"})
            if data != tx.read(path):
                tx.write(path, data)
                tx.commit(self._message("edit", document.parse(path, data)))
        return self.candidate(path)

    def _admit(
        self,
        tx: Transaction,
        store: str,
        candidate: Candidate,
        supersede: str | None,
        reason: str | None,
    ) -> Memory:
        from memtool.store import dates, lifecycle

        memory = candidate.memory
        olds = [self._find_active(ref) for ref in ([supersede] if supersede else memory.supersedes)]
        if any(old.store != store for old in olds):
            raise MemtoolError("it would replace a memory of another store", "edit or reject it")
        reason = lifecycle.tidy({"reason": reason}).get("reason") or memory.reason
        changes: dict[str, Any] = {"status": "active", "updated": dates.now()}
        for old in olds:
            refuse_personal(memory, old)
        if olds:
            changes |= {"supersedes": [old.id for old in olds], "reason": reason}
        if supersede and olds[0].id not in memory.supersedes:
            changes |= {k: v for k, v in lifecycle.inheritance(olds[0]).items() if v}
            changes["tags"] = [*dict.fromkeys([*olds[0].tags, *memory.tags])] or None
            changes["project"] = olds[0].project
        there = self._from_origin(candidate)
        if opposed := [] if olds else there._contradicted(memory):
            changes["conflicts_with"] = [other.id for other in opposed]
        if candidate.committed:
            new = lifecycle.amend(tx, memory, changes)
        else:
            if "project" not in changes:
                changes["project"] = there._destination(tx, store, None)
            fields = self._fields_of(candidate) | changes
            if not olds and (repeat := self._repeat(store, memory.text, fields)):
                return there._repeated(tx, repeat, fields)
            new = there._create(tx, store, memory.text, fields)
        for other in opposed:
            self.notify(
                f"{new.short_id} contradicts {other.short_id}, so both are marked as disputed\n"
                f"  If it replaces it: memtool supersede {other.short_id} --by {new.short_id}\n"
                f"  If both hold: memtool update {new.short_id} --unset conflicts_with"
            )
        for old in olds:
            lifecycle.retire(tx, old, new, reason)
        details = {"supersedes": [old.id for old in olds], "reason": reason, "source": new.source}
        message = self._message("supersede" if olds else "accept", new, **details)
        tx.commit(message._replace(session=self.session or new.session))
        return new

    def _append(self, tx: Transaction, candidate: Candidate, target: Memory) -> Memory:
        from memtool.store import lifecycle

        memory = candidate.memory
        refuse_personal(memory, target)
        if (memory.user and not target.user) or (memory.session_only and not target.session_only):
            fix = "accept it as a memory of its own"
            raise MemtoolError(f"more people or conversations can see {target.short_id}", fix)
        if not target.text.endswith(f"\n\n{memory.full_text}"):
            tags = [*dict.fromkeys([*target.tags, *memory.tags])]
            changes = {"tags": tags} if len(tags) > len(target.tags) else {}
            target = lifecycle.amend(tx, target, changes, f"{target.text}\n\n{memory.full_text}")
        if candidate.committed:
            lifecycle.amend(tx, memory, {"status": "archived"})
        if tx.changes:
            tx.commit(self._message("append", target, source=memory.source))
        return target

    def _fields_of(self, candidate: Candidate) -> dict[str, Any]:
        """The header that a candidate takes into the store. The user's own keys go with it."""
        from memtool.store import document, inbox, schema, yamltext

        memory = candidate.memory
        content = files.decode(self._file_of(candidate).read_bytes(), memory.path)
        written = yamltext.Parsed(document.split(content, memory.path).header, memory.path).values
        known = schema.definition("memory")["properties"]
        fields = {}
        for key, value in written.items():
            if (name := schema.canonical(key)) in known:
                fields[name] = getattr(memory, name)
            elif name not in inbox.PRIVATE_KEYS:
                fields[key] = value
        if self._stored(memory.id):
            fields.pop("id", None)
        return self._stamped(fields)

    def _contradicted(self, memory: Memory) -> builtins.list[Memory]:
        """The live memories of its project that a new one contradicts."""
        from memtool.capture import contradictions

        hits = self._read(lambda library: library.rank(memory.full_text, 5))
        return [
            other
            for other in (hit.memory for hit in hits)
            if other.id != memory.id
            and (other.project is None) == (memory.project is None)
            and contradictions.contradicts(memory.text, other.text)
        ]

    def _stored(self, memory_id: str) -> Memory | None:
        def run(library: Library) -> builtins.list[Memory]:
            return library.everything().within(any_session=True).with_ids([memory_id])

        return next(iter(self._read(run)), None)

    def _landed(self, candidate: Candidate) -> Memory | None:
        """The memory that this candidate became, if accepting it was cut short after the commit."""
        stored = None if candidate.committed else self._stored(candidate.memory.id)
        return stored if stored and stored.text == candidate.memory.text else None

    def _accepted_before(self, ref: str, missing: NotFound) -> Memory:
        try:
            memory = self._find(ref)
        except NotFound:
            raise missing from None
        if not memory.active:
            raise missing
        self.notify(f"{memory.short_id} is live already")
        return memory

    def _settle(self, candidate: Candidate) -> None:
        from memtool.capture.repeats import Settled

        Settled(self._repo).add(candidate.memory)
        if not candidate.committed:
            self._file_of(candidate).unlink(missing_ok=True)

    def _file_of(self, candidate: Candidate) -> Path:
        root = self._repo_of(candidate.memory.store).root if candidate.committed else self.root
        return root / candidate.memory.path


def _place(candidate: Candidate) -> tuple[bool, float, int, str]:
    """Those of one second are in the order of their lines."""
    from memtool.store import dates

    memory = candidate.memory
    source = memory.source or ""
    return candidate.is_handoff, dates.timestamp(memory.created), len(source), source
