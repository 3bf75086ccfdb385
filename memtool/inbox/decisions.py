"""A review as the terminal and the assistant's form both hold it: the queue, and each verdict."""

from collections.abc import Iterable
from typing import NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import accept, review, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.choices import Choices


class Decision(NamedTuple):
    """A verdict on a candidate as the user saw it. `supersede` and `append` are ids."""

    candidate: Candidate
    accepted: bool = True
    choices: Choices | None = None
    supersede: str | None = None
    append: str | None = None

    def carry_out(self, ctx: Context) -> Memory:
        seen = self.candidate.memory
        with ctx.operation() as ctx:
            if _substance(waiting.find(ctx, seen.path).memory) != _substance(seen):
                raise MemtoolError("it has changed since it was shown", "review it again")
            if not self.accepted:
                return review.reject(ctx, seen.path)
            return accept.accept(
                ctx, seen.path, supersede=self.supersede, append=self.append, **(self.choices or {})
            )


def _substance(memory: Memory) -> object:
    """All but the project's name, which accepting another candidate may have settled."""
    return memory._replace(project=None), bool(memory.project)


def queue(ctx: Context) -> list[Candidate]:
    """The candidates that need a decision, with those of one conversation together."""
    with ctx.operation() as ctx:
        found = [c for c in review.review(ctx, similar=False) if not c.is_handoff]
    return [candidate for group in by_conversation(found) for candidate in group]


def by_conversation(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(conversation(candidate), []).append(candidate)
    return list(groups.values())


def conversation(candidate: Candidate) -> str:
    """The conversation's id, else the transcript or other source without its line."""
    memory = candidate.memory
    return memory.session or (memory.source or "").partition(":")[0]


def heading(first: Candidate) -> str:
    """Where and when the candidates of one group were said."""
    memory, name = first.memory, conversation(first)
    if memory.session:
        return f"Conversation {name[:8]}, {memory.created[:10]}"
    return f"From {name}, {memory.created[:10]}" if name else "Proposed directly"


def facts(candidate: Candidate) -> list[str]:
    """What kind of memory it would be, and for whom."""
    memory = candidate.memory
    found = [
        "hand-off" if candidate.is_handoff else memory.type,
        memory.importance != "normal" and memory.importance,
        memory.place,
        memory.pinned and "pinned",
        memory.guard and "guard",
        memory.expires and f"until {memory.expires[:10]}",
        *(f"#{tag}" for tag in memory.tags),
    ]
    return [fact for fact in found if fact]


def details(candidate: Candidate) -> list[str]:
    """What it rests on, and when it would come up."""
    memory = candidate.memory
    found = [
        *(f"> {' '.join(quote.split())}" for quote in candidate.quotes),
        memory.source and f"from {memory.source}",
        memory.reason and f"because {memory.reason}",
        memory.commands and f"commands: {', '.join(memory.commands)}",
        memory.paths and f"paths: {', '.join(memory.paths)}",
    ]
    return [str(line) for line in found if line]


def relation(candidate: Candidate, other: Memory) -> str:
    return "replaces" if other.id in candidate.memory.supersedes else "may replace"
