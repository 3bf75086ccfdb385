"""inject, and its forms for files, chat messages and assistants' searches."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from memtool.api.connecting import Connecting
from memtool.api.reading import MAX_PROMPT, check_length
from memtool.api.verifying import Verifying
from memtool.inject import budget as budgets
from memtool.inject import ledger as ledgers
from memtool.inject import marks
from memtool.inject.block import Injection, Item
from memtool.inject.selection import Selection
from memtool.retrieval.library import Library
from memtool.store import projects, usage

_WEAK_MATCHES = 3


class Limits(TypedDict, total=False):
    """`budget` and `context_used` are tokens. `format` is `xml` or `list`."""

    budget: int | None
    context_used: int
    format: str | None
    max_bytes: int | None


class Injecting(Verifying, Connecting):
    def inject(
        self,
        prompt: str = "",
        *,
        session: str | None = None,
        agent: str | None = None,
        start: bool = False,
        **limits: Unpack[Limits],
    ) -> Injection:
        """The block for a prompt: pinned and relevant memories, each once per `session`.

        With `start` it opens with the brief, which adds the latest hand-off. `agent` names a
        subagent of the conversation.
        """
        check_length(prompt)

        def choose(selection: Selection, library: Library) -> Injection:
            if not agent:
                self._mention_doubts(library)
            return selection.for_prompt(prompt, start=start)

        return self._replace(session=session)._give(choose, agent, limits)

    def inject_files(
        self, files: Sequence[str], *, agent: str | None = None, **limits: Unpack[Limits]
    ) -> Injection:
        """The block of the memories whose `paths` cover these files, each once per session."""
        from memtool.inject import globs, watchlist

        watched = watchlist.Watchlist(self._repo, self.cwd, self._named_project, self.user, files)
        for root in watched.repositories:
            self._ledger(agent).visit(root)
        store = self._replace(_visited=watched.repositories)

        def choose(selection: Selection, library: Library) -> Injection:
            tied = {}
            for checkout in store._checkouts():  # each project's globs start at its own root
                if checkout.name and not self._named_project:
                    own = library.in_projects(projects.of_checkout(checkout, library.projects))
                else:
                    own = self._scoped(library)
                tied[checkout.root] = own.within(with_paths=True, any_session=True).select()
            if watched.heads == [view.snapshot.meta.head for view in library.views]:
                watched.save(tied)
            return selection.for_files(
                memory
                for root, memories in tied.items()
                for paths in [watchlist.relative(files, self.cwd, root)]
                for memory in memories
                if globs.matching(memory.paths, paths, root.as_posix())
                and memory.visible_to(memory.user, self.session)
            )

        return store._give(choose, agent, limits)

    def inject_messages(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        user: str | None = None,
        session: str | None = None,
        role: str = "user",
        **limits: Unpack[Limits],
    ) -> builtins.list[Mapping[str, Any]]:
        """A chat's messages, with the block as a message of its own before the user's last.

        In a `session`, a memory is given again only when it is no longer among the messages.
        """
        said = [(n, _text_of(message)) for n, message in enumerate(messages)]
        asked = [(n, text) for n, text in said if text and messages[n].get("role") == "user"]
        if not asked:
            return [*messages]
        at, prompt = asked[-1]
        store, history = self._replace(user=user, session=session), "".join(t for _, t in said)
        ledger = store._ledger()
        ledger.forget(given for given in ledger.given if given[:8] not in history)
        text = store.inject(prompt[:MAX_PROMPT], start=True, **limits).block
        return [*messages[:at], *[{"role": role, "content": text}] * bool(text), *messages[at:]]

    def recall(self, query: str, k: int = 5, **limits: Unpack[Limits]) -> Injection:
        """A search as a block: the relevant memories, or else the nearest few, marked as weak."""
        hits = self.search(query, k)
        hits = [hit for hit in hits if not hit.dropped] or hits[:_WEAK_MATCHES]

        def run(library: Library) -> Injection:
            room = budgets.room_for(library.settings, **limits)
            found = marks.marked(library, self._checkout(), [Item(h.memory, hit=h) for h in hits])
            return room.finish(budgets.fill(room, [], found), [hit.memory for hit in hits])

        return self._read(run)._replace(considered=hits) if hits else Injection()

    def compacted(self, *, session: str | None = None, agent: str | None = None) -> None:
        """The conversation has lost its context, so that every memory may be given again."""
        self._replace(session=session)._ledger(agent).reset()

    def reminders(self, injection: Injection, *, start: bool = False) -> builtins.list[str]:
        """What the user has yet to hear in this session: uncommitted edits, and candidates."""
        from memtool.inject import reminders

        ledger, results = self._ledger(), [hit.memory for hit in injection.considered]
        results += [memory for memory in injection.memories if memory.active]
        found = self._read(
            lambda library: [*reminders.edits(library, ledger, results, thorough=start)]
        )
        return [*found, *reminders.candidates(self._repo, ledger, lambda: self._reader)]

    def _ledger(self, agent: str | None = None) -> ledgers.Ledger:
        return ledgers.Ledger(self._repo, self.session, self.user, agent)

    def _give(
        self, choose: Callable[[Selection, Library], Injection], agent: str | None, limits: Limits
    ) -> Injection:
        ledger = self._ledger(agent)
        store = self._replace(_visited=[*dict.fromkeys([*self._visited, *ledger.visited])])

        def run(library: Library) -> tuple[Injection, Sequence[str]]:
            room = budgets.room_for(library.settings, **limits)
            checkout, named = self._checkout(), bool(self._named_project)
            if not checkout.is_repository and self._visited:
                checkout = store._checkouts()[1]
            selection = Selection(library, checkout, room, ledger, lambda: self._reader, named)
            injection = choose(selection, library)
            library.warn_about(memory for memory in injection.memories if memory.active)
            return injection, selection.corrected

        injection, corrected = store._read(run)
        while not ledger.note(injection.memories):
            injection, corrected = store._read(run)
        ledger.forget(corrected)
        usage.record(self._repo, [m.id for m in injection.memories if m.active], injected=True)
        if self.session:
            ledgers.expire(self._repo)
        return injection


def _text_of(message: Mapping[str, Any]) -> str:
    """Content is a text, or a list of parts of which some have one."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(p["text"] for p in content if isinstance(p, Mapping) and p.get("text"))
