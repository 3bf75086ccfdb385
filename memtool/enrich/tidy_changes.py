"""Checking the merges and retirements that the model asked for, and making them in one commit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memtool import dates, likeness
from memtool.capture import checks
from memtool.context import Context
from memtool.enrich import problems, selection
from memtool.errors import MemtoolError
from memtool.format import field_rules
from memtool.format.gist import gist
from memtool.format.memory import PERSONAL, Memory
from memtool.inbox import authorship
from memtool.store import lifecycle, restated
from memtool.store.transaction import Transaction
from memtool.text import count, shorten
from memtool.write import add, commits

_EXACT_VALUE = r"`[^`\n]+`|\d+(?:\.\d+)*"  # code and numbers, which a merge must keep
_MIN_KEPT = 0.6  # of each merged memory's words
_MAX_RETIRED_SHARE = 1 / 3  # of the memories shown; a model that wants more has misunderstood
_MAX_TITLE = 120
_MAX_REASON = 300


class _Merge(NamedTuple):
    olds: Sequence[Memory]
    title: str
    text: str
    reason: str


class _Retirement(NamedTuple):
    """`by` is the memory that repeats or overrules this one, if any does."""

    memory: Memory
    by: Memory | None
    reason: str


def apply(ctx: Context, reply: Mapping[str, Any], shown: Sequence[Memory]) -> list[Memory]:
    """Commit the changes that pass the checks, tell the user, and return the merged memories."""
    with commits.writing(ctx) as tx:
        # The user may have edited any of them while the model was answering.
        present = authorship.captured(ctx, selection.unchanged(ctx, shown))
        free = {memory.short_id: memory for memory in present}
        retirements = _retirements(ctx, reply["retired"], free)
        merges = _merges(reply["merged"], free)

        merged = []
        for merge in merges:
            new = _stage_merge(ctx, tx, merge)
            if new:
                merged.append(new)
        retired = []
        for memory, _, reason in retirements:
            changes = {"status": "archived", "reason": authorship.TIDY_REASON + reason}
            retired.append(lifecycle.amend(tx, memory, changes))
        if not tx.changes:
            return []
        replaced_ids = field_rules.union(*(new.supersedes for new in merged))
        replaced = [memory for memory in present if memory.id in replaced_ids]
        commits.commit_as(ctx, tx, authorship.TIDY, [*merged, *retired, *replaced], None)

    for new in merged:
        for old_id in new.supersedes:
            restated.pass_on(ctx.repo, old_id, new.id)
    for memory, by, _ in retirements:
        if by:
            restated.pass_on(ctx.repo, memory.id, by.id)
    ctx.notify(_summary(merged, retired))
    return merged


def _retirements(
    ctx: Context, items: Sequence[Mapping[str, Any]], free: dict[str, Memory]
) -> list[_Retirement]:
    """Return the sound retirements, and take their memories out of `free`."""
    most = int(len(free) * _MAX_RETIRED_SHARE)
    said_again = restated.counts(ctx.repo)
    relied_on = set()
    found: list[_Retirement] = []
    for item in items[:most]:
        memory = free.get(item["id"])
        by = free.get(item["by"])
        if memory is None or memory.id in relied_on:
            continue
        reason = _reason(item)
        if item["kind"] == "one_task" and not said_again[memory.id]:
            found.append(_Retirement(memory, None, reason))
        elif by and _can_stand_for(by, memory, item["kind"]):
            found.append(_Retirement(memory, by, f"{reason} (see {by.short_id})"))
            relied_on.add(by.id)
        else:
            continue
        del free[memory.short_id]
    return found


def _can_stand_for(by: Memory, memory: Memory, kind: str) -> bool:
    if by.id == memory.id or by.user != memory.user:
        return False
    if kind == "outdated":
        return dates.timestamp(by.created) >= dates.timestamp(memory.created)
    has_its_patterns = set(memory.forbid) <= set(by.forbid)
    return kind == "repeat" and has_its_patterns and _keeps_values(by.full_text, memory)


def _merges(items: Sequence[Mapping[str, Any]], free: dict[str, Memory]) -> list[_Merge]:
    """Return the merges that lose nothing, and take their memories out of `free`."""
    found = []
    for item in items:
        ids = field_rules.union(item["ids"])
        olds = [free[short_id] for short_id in ids if short_id in free]
        text = checks.clean(item["text"])
        if len(olds) < max(2, len(ids)) or not _is_sound(text, olds):
            continue
        title = shorten(checks.clean(item["title"]), _MAX_TITLE)
        found.append(_Merge(olds, title, text, _reason(item)))
        for short_id in ids:
            del free[short_id]
    return found


def _is_sound(text: str, olds: Sequence[Memory]) -> bool:
    """Return whether one text can take the place of these memories, inventing and losing little."""
    if len({old.user for old in olds}) > 1 or not problems.is_faithful("repeat", [text], olds):
        return False
    # A pattern applies to the files under `paths`, so other paths would change what it forbids.
    if any(old.forbid for old in olds) and len({frozenset(old.paths) for old in olds}) > 1:
        return False
    for old in olds:
        kept = likeness.containment(set(gist(old.text)), within=set(gist(text)))
        if kept < _MIN_KEPT or not _keeps_values(text, old):
            return False
    return True


def _keeps_values(text: str, old: Memory) -> bool:
    return set(re.findall(_EXACT_VALUE, old.text)) <= set(re.findall(_EXACT_VALUE, text))


def _stage_merge(ctx: Context, tx: Transaction, merge: _Merge) -> Memory | None:
    """Put a merge in the transaction. Return None if its text may not be stored."""
    latest = max(merge.olds, key=lambda old: dates.timestamp(old.created))
    fields = field_rules.inherited(latest) | field_rules.combined(merge.olds)
    fields |= {
        "title": merge.title,
        "created": latest.created,  # so that whatever was said later can still replace it
        "source": latest.source,
        "session": latest.session,
        "verified_at": latest.verified_at,
        "supersedes": [old.id for old in merge.olds],
        "reason": merge.reason,
    }
    if any(old.type == "preference" for old in merge.olds):  # a standing rule stays one
        fields["type"] = "preference"
    try:
        new = add.create(ctx, tx, PERSONAL, merge.text, fields)
    except MemtoolError as error:
        ctx.notify(f"did not merge {latest.short_id}: {error.cause}")
        return None
    for old in merge.olds:
        lifecycle.retire(tx, old, new, merge.reason)
    return new


def _reason(item: Mapping[str, Any]) -> str:
    return shorten(checks.clean(item["reason"]), _MAX_REASON) or "no reason was given"


def _summary(merged: Sequence[Memory], retired: Sequence[Memory]) -> str:
    """Say what was done. It is kept for days, so it gives no title that may yet be forgotten."""
    done = []
    if merged:
        parts = sum(len(memory.supersedes) for memory in merged)
        done.append(f"merged {parts} captured memories into {len(merged)}")
    if retired:
        done.append(f"retired {count(len(retired), 'captured memory', 'captured memories')}")
    ids = selection.short_ids([*merged, *retired])
    return f"{' and '.join(done)} ({ids}); `memtool undo` takes that back"
