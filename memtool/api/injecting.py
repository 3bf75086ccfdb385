"""inject."""

from __future__ import annotations

from memtool.api.reading import Reading, check_length
from memtool.inject import budget as budgets
from memtool.inject import selection
from memtool.inject.block import Injection
from memtool.inject.ledger import Ledger
from memtool.retrieval.library import Library
from memtool.store import usage


class Injecting(Reading):
    def inject(
        self,
        prompt: str = "",
        *,
        budget: int | None = None,
        context_used: int = 0,
        session: str | None = None,
        start: bool = False,
        format: str | None = None,
        max_bytes: int | None = None,
    ) -> Injection:
        """The block for a prompt: pinned and relevant memories, each once per `session`.

        With `start`, the opening brief. `format` is `xml` or `list`.
        """
        check_length(prompt)
        store = self._replace(session=session)
        ledger = Ledger(self._repo, store.session, self.user)

        def run(library: Library) -> Injection:
            settings = library.settings
            tokens = budgets.tokens_for(settings, budget, context_used)
            style = format or settings["inject_format"]
            room = budgets.Room(tokens, max_bytes, settings["language"], style)
            injection = selection.select(library, None if start else prompt, room, ledger)
            library.warn_about(injection.memories)
            return injection

        injection = store._read(run)
        ledger.note(injection.memories)
        usage.record(self._repo, [memory.id for memory in injection.memories], injected=True)
        return injection
