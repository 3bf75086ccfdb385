"""The memories and candidates that the model is shown beside what it reads."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import NotRequired, TypedDict, TypeVar

from memtool import dates
from memtool.capture.checks import LONGEST_TEXT
from memtool.capture.findings import Finding
from memtool.capture.language_model import tokens_of
from memtool.capture.privacy import Privacy
from memtool.capture.turns import USER, Turn, prose, safe
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.gist import gist
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inbox import waiting
from memtool.inbox.candidates import Candidate
from memtool.index.library import Library
from memtool.search import lookup
from memtool.text import shorten

T = TypeVar("T")

_MOST_HITS = 10  # for each query
_QUERIES = 8  # a conversation that is read alone is split into this many parts, each searched for
_QUERY_CHARACTERS = 2000
_CHARACTERS_OF_A_TURN = 400  # in a query


class Shown(TypedDict):
    """A memory as the model sees it."""

    id: str
    date: str
    text: str
    newer: NotRequired[bool]  # than everything that the model reads beside it


def find(ctx: Context, conversations: Sequence[Sequence[Turn]], tokens: int) -> list[Shown]:
    """Return the closest live memories and waiting candidates, alternating, as far as they fit.

    They are shown whole, as the model must carry over what still holds of one that it replaces.
    """
    parts = _parts(conversations)
    live = ctx.read(lambda library: _closest_live(library, parts))
    privacy = Privacy(ctx)
    by_id = {}
    for memory in interleaved([live, _closest_waiting(ctx, parts)]):
        if privacy.allows(memory):
            by_id[memory.id] = memory

    times = [dates.timestamp(turn.time) for turn in chain.from_iterable(parts) if turn.time]
    last_said = max(times, default=math.inf)
    entries = []
    for memory in by_id.values():
        entry = shown(memory, LONGEST_TEXT)
        if dates.timestamp(memory.created) > last_said:
            entry["newer"] = True
        entries.append(entry)
    return within(entries, tokens)


def shown(memory: Memory, longest: int = 300) -> Shown:
    """Return what may be sent of a memory, with its text cut to `longest` characters."""
    text = shorten(safe(prose(memory.full_text)), longest)
    return Shown(id=memory.short_id, date=memory.created[:10], text=text)


def interleaved(rankings: Sequence[Sequence[Memory]]) -> list[Memory]:
    """Return the first memory of each list, then the second of each, and so on."""
    memories: list[Memory] = []
    for same_rank in zip_longest(*rankings):
        memories += [memory for memory in same_rank if memory is not None]
    return memories


def within(items: Iterable[T], tokens: int) -> list[T]:
    """Return the first items that fit in this many tokens."""
    kept = []
    for item in items:
        tokens -= tokens_of(item)
        if tokens < 0:
            break
        kept.append(item)
    return kept


def resolved(findings: Iterable[Finding], known: Sequence[Shown]) -> list[Finding]:
    """Return the findings without links to what the model was never shown.

    One that repeats a memory is kept only if it is the user's, so that it can be counted.
    """
    ids = {entry["id"] for entry in known}
    kept = []
    for finding in findings:
        if finding.repeats not in ids:
            replaces = [other for other in finding.replaces if other in ids]
            kept.append(finding._replace(repeats="", replaces=replaces))
        elif finding.is_the_users:
            kept.append(finding._replace(replaces=[]))
    return kept


def projects_in_scope(ctx: Context) -> set[str]:
    """Return the names that the working project has in any store."""
    names: set[str] = set()
    for view in ctx.library().views:
        names.update(view.scope.projects)
    return names


def waiting_here(ctx: Context) -> list[Candidate]:
    """Return the candidates of this project, and the global ones."""
    projects = projects_in_scope(ctx)
    found = []
    for candidate in waiting.in_inbox(ctx):
        project = candidate.memory.project
        if candidate.is_handoff:
            continue
        if project is None or (project in projects and waiting.is_from_here(ctx, candidate)):
            found.append(candidate)
    return found


def root_of(ctx: Context) -> Path | None:
    """Return the repository in which the model's paths are looked up, if git will read it."""
    checkout = ctx.checkout()
    if not checkout.is_repository:
        return None
    try:
        Repo(checkout.root).query("rev-parse", "--git-dir")
    except MemtoolError as error:  # the model has been paid, so its conclusions are still kept
        ctx.notify(f"paths are not looked up in the repository: {error}")
        return None
    return checkout.root


def _parts(conversations: Sequence[Sequence[Turn]]) -> list[Sequence[Turn]]:
    """Split the conversations into the runs of turns that are each searched for."""
    parts_of_each = math.ceil(_QUERIES / len(conversations))
    parts = []
    for turns in conversations:
        size = math.ceil(len(turns) / parts_of_each)
        for start in range(0, len(turns), size):
            parts.append(turns[start : start + size])
    return parts


def _closest_live(library: Library, parts: Sequence[Sequence[Turn]]) -> list[Memory]:
    """Return each part's best hits, and then the other memories if there are only a few."""
    rankings = []
    for part in parts:
        rankings.append([hit.memory for hit in lookup.rank(library, _query(part), _MOST_HITS)])
    closest = interleaved(rankings)
    if library.count() <= 2 * _MOST_HITS:
        closest += library.select()
    return closest


def _closest_waiting(ctx: Context, parts: Sequence[Sequence[Turn]]) -> list[Memory]:
    """Candidates are not indexed, so they are ranked by the words that they share with a part."""
    memories = [candidate.memory for candidate in waiting_here(ctx)]
    if not memories:
        return []
    rankings = []
    for part in parts:
        words: set[str] = set()
        for turn in part:
            words.update(gist(turn.text))
        ranked = sorted(memories, key=partial(_closeness, words), reverse=True)
        rankings.append(ranked[: 2 * _MOST_HITS])
    return interleaved(rankings)


def _closeness(words: set[str], memory: Memory) -> float:
    shared = words.intersection(gist(memory.text))
    about_its_words = len(memory.text) / 6
    return len(shared) / (5 + about_its_words)  # the 5 keeps very short texts from leading


def _query(turns: Sequence[Turn]) -> str:
    users_first = sorted(turns, key=lambda turn: turn.role != USER)
    text = "\n".join(turn.text[:_CHARACTERS_OF_A_TURN] for turn in users_first)
    return text[:_QUERY_CHARACTERS]
