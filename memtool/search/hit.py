"""One result of a search, with the signals that explain it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memtool.format.memory import Memory
from memtool.index import terms


class Hit(NamedTuple):
    """A memory that matches a text.

    `relevance` (0 to 1) depends on the text alone, and decides what is injected. `score` adds
    tags, importance and freshness, and decides the order. `dropped` says why it would not be
    injected, and is empty if it would.
    """

    memory: Memory
    score: float
    relevance: float
    passage: str
    signals: Mapping[str, Any]
    dropped: str = ""

    @property
    def highlights(self) -> list[tuple[int, int]]:
        """The spans of `passage` that have the text's words."""
        return list(terms.spans(self.passage, set(self.signals.get("terms", ()))))

    @property
    def rounded_signals(self) -> dict[str, Any]:
        """The signals, with each number rounded for display."""
        rounded = dict(self.signals)
        for name, value in self.signals.items():
            if isinstance(value, float):
                rounded[name] = round(value, 2)
        return rounded

    def to_json(self, *, explain: bool = False) -> dict[str, Any]:
        found = {
            **self.memory.to_json(),
            "score": round(self.score, 4),
            "relevance": round(self.relevance, 4),
            "passage": self.passage,
            "highlights": self.highlights,
        }
        if explain:
            found["explain"] = {
                **self.rounded_signals,
                "kept": not self.dropped,
                "dropped": self.dropped,
            }
        return found
