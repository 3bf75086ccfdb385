"""Propose what to do about memories that contradict or repeat each other, or hold too much."""

from collections.abc import Mapping, Sequence
from typing import Any

from memtool import likeness
from memtool.capture import checks
from memtool.context import Context
from memtool.enrich import selection
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.gist import gist
from memtool.format.memory import Memory
from memtool.inbox import candidates, propose, waiting
from memtool.text import shorten

_MIN_BORROWED = 0.6  # of a proposed text's words must come from the memories that it replaces
_MIN_KEPT = 0.6  # of one old memory's words must be in the proposal, unless they contradict
_MAX_TITLE = 120
_MAX_REMARK = 300  # for a reason or a quote


def propose_fix(ctx: Context, problem: Mapping[str, Any], olds: Sequence[Memory]) -> list[Memory]:
    """Put the model's replacements in the inbox. Nothing changes until the user accepts them."""
    kind = problem["kind"]
    texts = [checks.clean(item["text"]) for item in problem["proposed"]]
    if not _has_right_shape(kind, texts, olds) or not _have_one_audience(olds):
        return []
    if not is_faithful(kind, texts, olds) or _is_proposed_already(ctx, olds):
        return []
    if len(selection.unchanged(ctx, olds)) < len(olds):
        return []

    latest = max(olds, key=lambda memory: memory.created)
    fields = _shared_fields(problem, olds, latest)
    proposed = []
    for item, text in zip(problem["proposed"], texts, strict=True):
        title = shorten(checks.clean(item["title"]), _MAX_TITLE)
        try:
            addressed = propose.addressed(ctx, fields | {"title": title}, latest.store)
            proposed.append(candidates.put(ctx.repo, text, addressed))
        except MemtoolError as error:
            ctx.notify(f"skipped a proposal for {latest.short_id}: {error.cause}")
    return proposed


def _shared_fields(
    problem: Mapping[str, Any], olds: Sequence[Memory], latest: Memory
) -> dict[str, Any]:
    """Return the fields that every memory of one proposal has."""
    kind = problem["kind"]
    fields = field_rules.inherited(latest) | {
        "project": latest.project or "global",
        "supersedes": [old.id for old in olds],
        "reason": shorten(checks.clean(problem["reason"]), _MAX_REMARK) or kind,
        "source": f"{candidates.ENRICH_SOURCE}{kind}",
        "expires": latest.expires,
        "quotes": [f"{old.short_id}: {shorten(old.full_text, _MAX_REMARK)}" for old in olds],
    }
    if kind == "repeat":
        fields |= field_rules.combined(olds)
        if not all(old.expires for old in olds):  # one of them was meant to last
            fields["expires"] = None
    return fields


def _has_right_shape(kind: str, texts: Sequence[str], olds: Sequence[Memory]) -> bool:
    """Return whether one memory is split into several, or several are merged into one."""
    if kind == "several":
        return len(olds) == 1 and len(texts) > 1
    if kind in ("contradiction", "repeat"):
        return len(olds) > 1 and len(texts) == 1
    return False


def _have_one_audience(memories: Sequence[Memory]) -> bool:
    audiences = set()
    for memory in memories:
        session = memory.session if memory.session_only else None
        audiences.add((memory.place, memory.user, session))
    return len(audiences) == 1


def is_faithful(kind: str, texts: Sequence[str], olds: Sequence[Memory]) -> bool:
    """Return whether the new texts neither invent nor drop much."""
    old_words: set[str] = set()
    for old in olds:
        old_words.update(gist(old.full_text))
    new_words: set[str] = set()
    for text in texts:
        words = set(gist(text))
        if likeness.containment(words, within=old_words) <= _MIN_BORROWED:
            return False
        new_words |= words

    if kind == "contradiction":
        return True
    shares_kept = [likeness.containment(set(gist(old.full_text)), new_words) for old in olds]
    return max(shares_kept) >= _MIN_KEPT


def _is_proposed_already(ctx: Context, olds: Sequence[Memory]) -> bool:
    ids = {old.id for old in olds}
    return any(ids.intersection(other.memory.supersedes) for other in waiting.in_inbox(ctx))
