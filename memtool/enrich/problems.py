"""Proposing what to do about memories that contradict or repeat each other, or hold too much."""

from collections.abc import Mapping, Sequence
from typing import Any

from memtool.capture import checks
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.inbox import candidates, claims, propose, waiting
from memtool.store import lifecycle
from memtool.text import shorten

_LEAST_SHARED = 0.6  # of a proposed text's words must come from the memories that it replaces
_LEAST_KEPT = 0.6  # of their words must be in what replaces them, unless they contradict
_LISTS = ("tags", "cues", "paths", "commands")


def put(ctx: Context, problem: Mapping[str, Any], olds: Sequence[Memory]) -> list[Memory]:
    """Put the proposed memories in the inbox. Nothing changes until the user accepts them."""
    texts = [checks.clean(item["text"]) for item in problem["proposed"]]
    if not _is_sound(problem["kind"], texts, olds) or _is_pending(ctx, olds):
        return []
    latest = max(olds, key=lambda memory: memory.created)
    fields = lifecycle.inheritance(latest) | {
        "project": latest.project or "global",
        "supersedes": [old.id for old in olds],
        "reason": shorten(checks.clean(problem["reason"]), 300) or problem["kind"],
        "source": f"{candidates.ENRICH_SOURCE}{problem['kind']}",
        "expires": latest.expires,
        "quotes": [f"{old.short_id}: {shorten(old.full_text, 300)}" for old in olds],
    }
    if problem["kind"] == "repeat":
        fields |= {key: [*{v: 0 for old in olds for v in getattr(old, key)}] for key in _LISTS}
        fields |= {key: any(getattr(old, key) for old in olds) for key in ("pinned", "guard")}
        fields["expires"] = all(old.expires for old in olds) and latest.expires
    proposed = []
    for item, text in zip(problem["proposed"], texts, strict=True):
        titled = fields | {"title": shorten(checks.clean(item["title"]), 120)}
        try:
            addressed = propose.addressed(ctx, titled, latest.store)
            proposed.append(candidates.put(ctx.repo, text, addressed))
        except MemtoolError as error:
            ctx.notify(f"skipped a proposal for {latest.short_id}: {error.cause}")
    return proposed


def _is_sound(kind: str, texts: Sequence[str], olds: Sequence[Memory]) -> bool:
    """The memories have one audience, and the new texts neither invent nor drop much."""
    is_split = kind == "several" and len(olds) == 1 and len(texts) > 1
    is_merge = kind in ("contradiction", "repeat") and len(olds) > 1 and len(texts) == 1
    audiences = {(old.place, old.user, old.session_only and old.session) for old in olds}
    if not (is_split or is_merge) or len(audiences) > 1:
        return False
    old_words = [set(claims.gist(old.full_text)) for old in olds]
    new_words = [set(claims.gist(text)) for text in texts]
    before, after = set[str]().union(*old_words), set[str]().union(*new_words)
    if any(len(words & before) <= _LEAST_SHARED * len(words) for words in new_words):
        return False
    kept = max(len(words & after) / max(1, len(words)) for words in old_words)
    return kind == "contradiction" or kept >= _LEAST_KEPT


def _is_pending(ctx: Context, olds: Sequence[Memory]) -> bool:
    ids = {old.id for old in olds}
    return any(ids & {*other.memory.supersedes} for other in waiting.in_inbox(ctx))
