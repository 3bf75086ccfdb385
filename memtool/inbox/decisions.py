"""What review in a terminal and in the assistant share: the queue, its labels, and a decision."""

from collections.abc import Iterable
from typing import NamedTuple

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.memory import Memory
from memtool.inbox import accept, review, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.choices import Choices


class Decision(NamedTuple):
    """What the user decided about a candidate as they saw it. `supersede` and `append` are ids."""

    candidate: Candidate
    accepted: bool = True
    choices: Choices | None = None
    supersede: str | None = None
    append: str | None = None

    def carry_out(self, ctx: Context) -> Memory:
        """Accept or reject the candidate. Raise if it is no longer what the user saw."""
        seen = self.candidate.memory
        with ctx.operation() as ctx:
            if _has_changed(seen, waiting.find(ctx, seen.path).memory):
                raise MemtoolError("it has changed since it was shown", "review it again")
            if not self.accepted:
                return review.reject(ctx, seen.path)
            return accept.accept(
                ctx, seen.path, supersede=self.supersede, append=self.append, **(self.choices or {})
            )


def _has_changed(seen: Memory, now: Memory) -> bool:
    # The project's name does not count, as accepting another candidate may have settled it.
    if seen.project and now.project:
        now = now._replace(project=seen.project)
    return now != seen


def queue(ctx: Context) -> list[Candidate]:
    """Return the candidates that need a decision, with those of one conversation together."""
    with ctx.operation() as ctx:
        found = review.review(ctx, similar=False)
    ordered = []
    for group in by_conversation(candidate for candidate in found if not candidate.is_handoff):
        ordered.extend(group)
    return ordered


def by_conversation(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(conversation(candidate), []).append(candidate)
    return list(groups.values())


def conversation(candidate: Candidate) -> str:
    """Return the conversation's id, else the transcript or other source without its line."""
    memory = candidate.memory
    if memory.session:
        return memory.session
    return (memory.source or "").partition(":")[0]


def heading(first: Candidate) -> str:
    """Return where and when the candidates of one group were said."""
    name = conversation(first)
    day = first.memory.created[:10]
    if first.memory.session:
        return f"Conversation {name[:8]}, {day}"
    if name:
        return f"From {name}, {day}"
    return "Proposed directly"


def facts(candidate: Candidate) -> list[str]:
    """Return short labels for what kind of memory it would be, and for whom."""
    memory = candidate.memory
    found = ["hand-off" if candidate.is_handoff else memory.type]
    if memory.importance != "normal":
        found.append(memory.importance)
    found.append(memory.place)
    if memory.pinned:
        found.append("pinned")
    if memory.guard:
        found.append("guard")
    if memory.expires:
        found.append(f"until {memory.expires[:10]}")
    for tag in memory.tags:
        found.append(f"#{tag}")
    return found


def details(candidate: Candidate) -> list[str]:
    """Return lines that say what it rests on, and when it would come up."""
    memory = candidate.memory
    lines = [f"> {' '.join(quote.split())}" for quote in candidate.quotes]
    if memory.source:
        lines.append(f"from {memory.source}")
    if memory.reason:
        lines.append(f"because {memory.reason}")

    hidden = ["tags"]  # they are among the facts
    if not candidate.goes_to_team:  # the user must see every word that a team would get
        hidden.append("cues")
    for name in sorted(field_rules.label_lists()):
        items = getattr(memory, name)
        if items and name not in hidden:
            lines.append(f"{name}: {', '.join(items)}")
    return lines


def warnings(candidate: Candidate) -> list[str]:
    """Return a sentence if accepting would set a guard, and one if other people would get it."""
    found = []
    if candidate.memory.guard:
        found.append("Accepting sets a guard, which stops the assistant from doing this")
    if candidate.goes_to_team:
        found.append(f"Accepting shares this with the team store {candidate.memory.store}")
    return found


def relation(candidate: Candidate, other: Memory) -> str:
    return "replaces" if other.id in candidate.memory.supersedes else "may replace"
