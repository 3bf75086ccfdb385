"""What a conversation has shown so far about each memory's bearing on it.

It holds ids, figures and the memories' own words, and nothing that was said.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from memtool.inject.ledger import IN_CONTEXT, Ledger
from memtool.inject.watchlist import Match
from memtool.search import judge
from memtool.search.hit import Hit

_FILE = f"{IN_CONTEXT}evidence"
_KEPT = 300  # memories
_FADING = 0.9  # how much of the topic is left after each new text
_FEW = 1 / math.sqrt(2)  # the share of each of two memories that fit a file or a command
_FITTED_SIZES = (60, 300)  # of the stores that the judge of conversations was fitted on
_BEYOND_DOUBT = 0.99
_CLEAR_CODE = 0.8


class Cause(NamedTuple):
    """The strongest single reason for a memory: a glob, a command or the terms that matched."""

    strength: float
    trigger: str
    matched: list[str]


class Evidence:
    def __init__(self, ledger: Ledger) -> None:
        saved = ledger.load(_FILE) or {"signals": {}, "causes": {}, "texts": 0}
        self._ledger = ledger
        self._signals: dict[str, dict[str, float]] = saved["signals"]
        self._causes: dict[str, Any] = saved["causes"]
        self._texts: float = saved["texts"]
        self.size: int = saved.get("size", 0)  # how many memories are in scope
        self.changed = False

    def read(self, trigger: str, hits: Iterable[Hit]) -> None:
        """Take in the best matches for a prompt, a plan, a task or an error."""
        self._texts, self.changed = self._texts * _FADING + 1, True
        for signals in self._signals.values():
            signals["topic"] = signals.get("topic", 0) * _FADING
        for hit in hits:
            # A near miss counts for something, and a far one for next to nothing.
            match = math.log1p(math.exp(judge.log_odds(hit.relevance) + 2))
            signals = self._raise(hit.memory.id, best_text=match)
            if trigger == "prompt":
                self._raise(hit.memory.id, best_prompt=match, command_named=_names_command(hit))
            signals["topic"] = signals.get("topic", 0) + hit.signals["above_crowd"]
            signals["preference"] = hit.memory.type == "preference"
            self._blame(hit.memory.id, Cause(hit.relevance, trigger, hit.signals["terms"]))

    def read_code(self, hits: Iterable[Hit]) -> None:
        for hit in hits:
            self._raise(hit.memory.id, code_keywords=hit.signals["keywords"])
            self._blame(hit.memory.id, Cause(hit.relevance / 2, "code", hit.signals["terms"]))

    def note(self, matches: Iterable[Match], *, writing: bool) -> None:
        for memory_id, trigger, pattern, share, _ in matches:
            if trigger == "command":
                self._raise(memory_id, command=1)
            else:
                self._raise(memory_id, file=share, written_file=share * writing)
            self._blame(memory_id, Cause(share, trigger, [pattern]))

    def signals(self, memory_id: str) -> dict[str, float]:
        found = self._signals[memory_id]
        size = math.log(min(max(self.size, _FITTED_SIZES[0]), _FITTED_SIZES[1]))
        return found | {"topic": found.get("topic", 0) / (self._texts + 1), "store_size": size}

    def relevances(self) -> Mapping[str, float]:
        """For each memory that there is any evidence of, the most relevant first."""
        found = {i: judge.relevance("conversation", self.signals(i)) for i in self._signals}
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    def is_certain(self, match: Match) -> bool:
        """Whether a file or a command is enough by itself: it is, if few memories share it."""
        return match.share >= _FEW or (match.trigger == "command" and self._is_small())

    def is_clear(self, hit: Hit, trigger: str) -> bool:
        """Whether one text is enough. Among many memories, all but a prompt match by chance."""
        if trigger == "code":  # which has many words, so that one or two are always shared
            enough = self._is_small() and hit.relevance >= _CLEAR_CODE
        else:
            enough = trigger == "prompt" or self._is_small() or hit.relevance >= _BEYOND_DOUBT
        return enough and not hit.dropped

    def cause(self, memory_id: str) -> Cause:
        return Cause(*self._causes[memory_id])

    def save(self) -> None:
        if self.changed:
            kept = [*(self.relevances() if len(self._signals) > _KEPT else self._signals)][:_KEPT]
            signals = {i: self._signals[i] for i in kept}
            causes = {i: self._causes[i] for i in kept}
            counts = {"texts": self._texts, "size": self.size}
            self._ledger.save(_FILE, {"signals": signals, "causes": causes, **counts})

    def _is_small(self) -> bool:
        return self.size < _FITTED_SIZES[0]

    def _raise(self, memory_id: str, **values: float) -> dict[str, float]:
        """Each of these signals is the highest value that it has had."""
        signals = self._signals.setdefault(memory_id, {})
        for name, value in values.items():
            if value > signals.get(name, -1):
                signals[name], self.changed = value, True
        return signals

    def _blame(self, memory_id: str, cause: Cause) -> None:
        if memory_id not in self._causes or cause.strength >= self._causes[memory_id][0]:
            self._causes[memory_id] = tuple(cause)


def _names_command(hit: Hit) -> bool:
    """A prompt that says "commit this" is about to lead to `git commit`."""
    verbs = (command.split()[-1].lower() for command in hit.memory.commands if " " in command)
    return any(verb.startswith(tuple(hit.signals["terms"])) for verb in verbs)
