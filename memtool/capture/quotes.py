"""Finding where a model's quotes were said, and so what its conclusion really rests on."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memtool.capture.findings import Basis
from memtool.capture.turns import ASSISTANT, FAILED, USER, WORKED, Turn
from memtool.format.gist import gist
from memtool.text import fold

_SHORTEST_QUOTE = 6  # bytes, so that two Chinese characters are enough
_PROMPTS_TO_ACCEPT = 3  # the user may ask about a proposal before agreeing to it


class Said(NamedTuple):
    """One turn's text, or what was pasted into it, in the form in which quotes are compared."""

    conversation: int
    turn: Turn
    words: str
    is_pasted: bool = False

    @property
    def is_typed(self) -> bool:
        """Whether the user typed it."""
        return self.turn.role == USER and not self.is_pasted

    @property
    def is_foreign(self) -> bool:
        """Whether it is pasted text or a tool's, and so neither speaker's."""
        return self.is_pasted or self.turn.role in (FAILED, WORKED)

    @property
    def speaker(self) -> str:
        return "pasted" if self.is_pasted else self.turn.role

    def has(self, quote: str) -> bool:
        plain = _plain_words(quote)
        return len(plain.encode()) >= _SHORTEST_QUOTE and plain in self.words


class Quotable:
    """Everything that the model was given to quote from, oldest first."""

    def __init__(self, conversations: Sequence[Sequence[Turn]]) -> None:
        self._said = []
        for number, turns in enumerate(conversations):
            for turn in turns:
                self._said.append(Said(number, turn, _plain_words(turn.text)))
                if turn.pasted:
                    self._said.append(Said(number, turn, _plain_words(turn.pasted), is_pasted=True))

    def find(self, quote: str) -> Said | None:
        """Return where a quote was said: last by the user, or else first by anyone."""
        sources = [said for said in self._said if said.has(quote)]
        typed = [said for said in sources if said.is_typed]
        if typed:
            return typed[-1]
        return next(iter(sources), None)

    def times_typed(self, quotes: Iterable[str]) -> int:
        """Return how many different prompts these quotes come from."""
        prompts = set()
        for quote in quotes:
            said = self.find(quote)
            if said is not None and said.is_typed:
                prompts.add(said)
        return len(prompts)

    def acceptance(self, proposal: Said, agreed: str) -> Said | None:
        """Return the prompt, soon after the assistant's proposal, that has the words `agreed`."""
        plain = _plain_words(agreed)
        if proposal.turn.role != ASSISTANT or not plain:
            return None
        whole_words = re.compile(rf"(?<!\w){re.escape(plain)}(?!\w)", re.ASCII)
        after = self._said[self._said.index(proposal) + 1 :]
        prompts = [said for said in after if said.is_typed]
        for prompt in prompts[:_PROMPTS_TO_ACCEPT]:
            if prompt.conversation == proposal.conversation and whole_words.search(prompt.words):
                return prompt
        return None

    def basis(self, claimed: str, text: str, source: Said, acceptance: Said | None) -> Basis:
        """Return what a conclusion rests on. The model cannot claim more than turns show."""
        if source.is_foreign or self._is_taken_from_foreign_text(text, source):
            return "pasted"
        if claimed == "discussed":
            return "discussed"
        if claimed == "inferred":
            return "inferred"
        if source.is_typed:
            return "accepted" if claimed == "accepted" else "stated"
        if acceptance is not None:
            return "accepted"
        return "inferred"

    def _is_taken_from_foreign_text(self, text: str, source: Said) -> bool:
        """Return whether a text owes more words to one paste or tool than to the user.

        Otherwise a pasted instruction could go live on the strength of the "look at this" above it.
        """
        conversation = [said for said in self._said if said.conversation == source.conversation]
        foreign = [said for said in conversation if said.is_foreign]
        if not foreign:
            return False
        vouched_for = set(gist(source.words))
        for said in conversation:
            if said.is_typed:
                vouched_for.update(gist(said.words))

        words = set(gist(text))
        own = words & vouched_for
        others = words - vouched_for
        return any(len(others.intersection(gist(said.words))) > len(own) for said in foreign)


def _plain_words(text: str) -> str:
    """Return a text without the marks that a model drops or changes when it copies."""
    unmarked = re.sub(r"[*`_\"'“”‘’…]", "", fold(text))
    return " ".join(unmarked.split()).strip(" .。")
