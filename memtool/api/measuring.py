"""eval."""

from __future__ import annotations

from typing import Any

from memtool.api.base import PathLike
from memtool.api.injecting import Injecting
from memtool.errors import MemtoolError
from memtool.inject import budget
from memtool.inject.ledger import Ledger
from memtool.inject.selection import Selection
from memtool.retrieval.library import Library


class Measuring(Injecting):
    def eval(self, path: PathLike, k: int = 5) -> dict[str, Any]:
        """Score `search` (its top `k`) and `inject` on labelled prompts. It counts as no use."""
        from memtool.retrieval import evaluation

        cases = evaluation.read_cases(self.cwd / path)
        names: dict[str, str] = {}

        def answer(library: Library, case: evaluation.Case) -> evaluation.Outcome:
            if case.project:
                library = library.in_project(case.project)
            try:
                relevant = [library.find(ref) for ref in case.relevant]
                acceptable = [library.find(ref) for ref in case.acceptable]
            except MemtoolError as error:
                raise MemtoolError(error.cause, error.fix, str(path), case.line) from None
            found = [hit.memory for hit in library.rank(case.prompt, k)]
            room, ledger = budget.room_for(library.settings), Ledger(self._repo, None, None, None)
            selection = Selection(library, self._checkout(), room, ledger, lambda: self._reader)
            given = selection.for_prompt(case.prompt, start=False).memories
            given = [memory for memory in given if not memory.pinned or memory in relevant]
            names.update((memory.id, memory.name) for memory in [*relevant, *given])
            ids = [
                [memory.id for memory in group] for group in (relevant, acceptable, found, given)
            ]
            return evaluation.Outcome(case._replace(relevant=ids[0], acceptable=ids[1]), *ids[2:])

        def run(library: Library) -> list[evaluation.Outcome]:
            outcomes = []
            for done, case in enumerate(cases, 1):
                outcomes.append(answer(library, case))
                self.progress("Asking", done, len(cases))
            return outcomes

        return {"k": k, **evaluation.report(self._read(run), names)}
