"""What a conversation has shown so far about how relevant each memory is to it.

The evidence holds ids, figures and the memories' own words, and nothing that was said.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from memtool.search import relevance_model
from memtool.store.triggers import Trigger

if TYPE_CHECKING:
    from memtool.inject.watchlist import Match
    from memtool.search.hit import Hit

_MOST_MEMORIES = 300
_TOPIC_DECAY = 0.9  # how much of the topic is left after each new text
# The conversation model was fitted on stores of these sizes.
_SMALLEST_FITTED = 60
_LARGEST_FITTED = 300
_TINY_STORE = 5
# What one match needs in order to be enough by itself.
_SHARE_THRESHOLD = 1 / math.sqrt(2)  # at most two memories match the file or command
_TEXT_THRESHOLD = 0.99
_CODE_THRESHOLD = 0.8


class Cause(NamedTuple):
    """The strongest single reason for a memory. `matched` is a glob, a command or some terms."""

    strength: float
    trigger: Trigger
    matched: list[str]


class Evidence:
    """The signals for each memory. They are only in memory; `Conversation` stores them."""

    def __init__(self, saved: Mapping[str, Any]) -> None:
        self._signals: dict[str, dict[str, float]] = saved.get("signals", {})
        self._causes: dict[str, tuple[float, str, list[str]]] = saved.get("causes", {})
        self._texts: float = saved.get("texts", 0)  # how many were read; old ones count less
        self.store_size: int = saved.get("size", 0)  # how many memories are in scope
        self.changed = False

    def to_saved(self) -> dict[str, Any]:
        return {
            "signals": self._signals,
            "causes": self._causes,
            "texts": self._texts,
            "size": self.store_size,
        }

    def add_text(self, trigger: Trigger, hits: Iterable[Hit]) -> None:
        """Add the best matches for one text, such as a prompt or an error."""
        self.changed = True
        self._texts = self._texts * _TOPIC_DECAY + 1
        for signals in self._signals.values():
            signals["topic"] = signals.get("topic", 0) * _TOPIC_DECAY

        for hit in hits:
            memory_id = hit.memory.id
            # A near miss counts for something, and a far one for next to nothing.
            score = math.log1p(math.exp(relevance_model.log_odds(hit.relevance) + 2))
            self._keep_highest(memory_id, best_text=score)
            if trigger == Trigger.PROMPT:
                self._keep_highest(memory_id, best_prompt=score, command_named=_names_command(hit))
            signals = self._signals[memory_id]
            signals["topic"] = signals.get("topic", 0) + hit.signals["above_crowd"]
            signals["preference"] = hit.memory.type == "preference"
            self._keep_strongest(memory_id, Cause(hit.relevance, trigger, hit.signals["terms"]))

    def add_code(self, hits: Iterable[Hit]) -> None:
        """Add the best keyword matches for code that the assistant writes."""
        for hit in hits:
            self._keep_highest(hit.memory.id, code_keywords=hit.signals["keywords"])
            cause = Cause(hit.relevance / 2, Trigger.CODE, hit.signals["terms"])
            self._keep_strongest(hit.memory.id, cause)

    def add_matches(self, matches: Iterable[Match], *, writing: bool) -> None:
        """Add the memories whose globs or commands match a tool call."""
        for match in matches:
            if match.trigger == Trigger.COMMAND:
                self._keep_highest(match.id, command=1)
            else:
                written = match.share if writing else 0.0
                self._keep_highest(match.id, file=match.share, written_file=written)
            self._keep_strongest(match.id, Cause(match.share, match.trigger, [match.pattern]))

    def signals(self, memory_id: str) -> dict[str, float]:
        """Return the inputs of the conversation model for one memory."""
        signals = dict(self._signals[memory_id])
        signals["topic"] = signals.get("topic", 0) / (self._texts + 1)
        size = min(max(self.store_size, _SMALLEST_FITTED), _LARGEST_FITTED)
        signals["store_size"] = math.log(size)
        return signals

    def relevances(self) -> dict[str, float]:
        """Return the relevance of each memory that has any evidence, the highest first."""
        relevances = {}
        for memory_id in self._signals:
            relevances[memory_id] = relevance_model.relevance(
                "conversation", self.signals(memory_id)
            )
        return dict(sorted(relevances.items(), key=lambda pair: -pair[1]))

    def cause(self, memory_id: str) -> Cause:
        strength, trigger, matched = self._causes[memory_id]
        return Cause(strength, Trigger(trigger), matched)

    def match_is_enough(self, match: Match) -> bool:
        """Return whether a matching file or command calls for its memory with no other evidence."""
        if match.share >= _SHARE_THRESHOLD:
            return True
        return match.trigger == Trigger.COMMAND and self._store_is_small()

    def hit_is_enough(self, hit: Hit, trigger: Trigger) -> bool:
        """Return whether one matching text calls for its memory with no other evidence."""
        if hit.dropped:
            return False
        if trigger == Trigger.PROMPT:
            return True
        if trigger == Trigger.CODE:  # code has many words, so one or two are always shared
            return self._store_is_small() and hit.relevance >= _CODE_THRESHOLD
        return relevance_model.log_odds(hit.relevance) >= self._least_log_odds()

    def drop_least_relevant(self, ranked_ids: Iterable[str]) -> None:
        """Limit the size of the evidence. `ranked_ids` has the most relevant memory first."""
        for memory_id in list(ranked_ids)[_MOST_MEMORIES:]:
            del self._signals[memory_id]
            del self._causes[memory_id]

    def _least_log_odds(self) -> float:
        """Return what a plan or an error must reach. More memories give more chance matches."""
        size = min(max(self.store_size, _TINY_STORE), _SMALLEST_FITTED)
        share = math.log(size / _TINY_STORE) / math.log(_SMALLEST_FITTED / _TINY_STORE)
        return share * relevance_model.log_odds(_TEXT_THRESHOLD)

    def _store_is_small(self) -> bool:
        return self.store_size < _SMALLEST_FITTED

    def _keep_highest(self, memory_id: str, **values: float) -> None:
        signals = self._signals.setdefault(memory_id, {})
        for name, value in values.items():
            if value > signals.get(name, -1):
                signals[name] = value
                self.changed = True

    def _keep_strongest(self, memory_id: str, cause: Cause) -> None:
        earlier = self._causes.get(memory_id)
        if earlier is None or cause.strength >= earlier[0]:
            # Only built-in types can be saved.
            self._causes[memory_id] = (cause.strength, cause.trigger.value, cause.matched)


def _names_command(hit: Hit) -> bool:
    """Return whether the prompt names one of the memory's commands, as in "commit this"."""
    terms = tuple(hit.signals["terms"])
    for command in hit.memory.commands:
        if " " in command and command.split()[-1].lower().startswith(terms):
            return True
    return False
