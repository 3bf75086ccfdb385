"""Give a text once, though both the personal store and a team's hold it."""

from collections.abc import Iterable

from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject.block import Item
from memtool.inject.conversation import Conversation


class Twins:
    """Of the memories that have one text in different stores, the first that is asked for wins."""

    def __init__(self, library: Library, conversation: Conversation) -> None:
        self._library = library
        self._conversation = conversation
        self._store_by_text: dict[str, str] = {}

    def claim(self, memory: Memory) -> bool:
        """Reserve a memory's text for it. Return False if another store's was there first."""
        if len(self._library.views) == 1:
            return True
        text = " ".join(memory.full_text.split())
        if text not in self._store_by_text:
            self._store_by_text[text] = self._given_before(memory).store
        return self._store_by_text[text] == memory.store

    def claim_each(self, items: Iterable[Item]) -> list[Item]:
        """Claim each item's text, and return the items that got theirs."""
        claimed = []
        for item in items:
            got_it = self.claim(item.memory)
            if got_it:
                claimed.append(item)
        return claimed

    def _given_before(self, memory: Memory) -> Memory:
        """Return the twin that the conversation has been given, or else this memory."""
        for twin in self._library.with_text(memory.text):
            if twin.title == memory.title and self._conversation.has(twin):
                return twin
        return memory
