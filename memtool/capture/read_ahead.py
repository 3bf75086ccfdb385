"""Reading several short conversations in one call, before each of them is captured in turn."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memtool.capture import accounts, model_reading, off, places, summary, transcript
from memtool.capture.cursor import MOST_FOR_MODEL, Cursor, HandoffRule, is_handoff_due
from memtool.capture.language_model import LanguageModel
from memtool.capture.model_reading import Excerpt, Reading
from memtool.capture.turns import Turn
from memtool.context import Context
from memtool.errors import MemtoolError


class Unread(NamedTuple):
    """A transcript, as whoever asked for it sees it, and how far it has been read."""

    ctx: Context
    path: str
    cursor: Cursor
    not_before: float = 0
    handoff_rule: HandoffRule = "if due"


class ReadAhead(NamedTuple):
    """What the model made of a conversation's turns, when it read them along with others."""

    turns: Sequence[Turn]
    reading: Reading


class _Member(NamedTuple):
    path: str
    ctx: Context  # of the project that all its turns were worked in
    excerpt: Excerpt
    ended: float


def read(language_model: LanguageModel, queue: Iterable[Unread]) -> dict[str, ReadAhead]:
    """Read as many of the first transcripts as can share a call. Return them by path, oldest first.

    If the first must be read alone, nothing is read. The caller holds `accounts.locked`.
    """
    if not language_model.is_on or language_model.has_stopped:
        return {}
    group = sorted(_first_group(language_model, queue), key=lambda member: member.ended)
    if len(group) < 2 or accounts.inbox_problem(group[0].ctx.repo):
        return {}

    excerpts = [member.excerpt for member in group]
    project = group[0].ctx.using(session="")  # no conversation is shown another's own memories
    readings = model_reading.read_together(project, language_model, excerpts)
    found = {}
    for member, reading in zip(group, readings, strict=True):
        found[member.path] = ReadAhead(member.excerpt.turns, reading)
    return found


def _first_group(language_model: LanguageModel, queue: Iterable[Unread]) -> list[_Member]:
    group: list[_Member] = []
    tokens_left = model_reading.room_for_turns(language_model)
    for unread in queue:
        member = None
        with suppress(MemtoolError, OSError):  # its own capture will say what is wrong
            member = _member(unread)
        if member is None:
            break
        if member.excerpt.is_idle:
            if not group:
                break
            continue
        if group and not _is_same_project(group[0].ctx, member.ctx):
            break
        tokens_left -= model_reading.cost(language_model, member.excerpt)
        if tokens_left < 0:
            break
        group.append(member)
        if len(group) == model_reading.MOST_CONVERSATIONS:
            break
    return group


def _member(unread: Unread) -> _Member | None:
    """Return what is new in a transcript, or None if it is long or spans several projects."""
    ctx = unread.ctx
    with transcript.opened(Path(unread.path)) as opened:
        cursor = unread.cursor.within(opened)
        batch = opened.read(cursor.start, cursor.line, cursor.done)
        batch = off.Filter(ctx, opened, unread.not_before).apply(batch)

    before = [turn for turn in batch.turns if turn.end <= cursor.judged]
    turns = batch.turns[len(before) :]
    if batch.more or len(turns) > MOST_FOR_MODEL:
        return None
    if not turns:
        return _Member(unread.path, ctx, Excerpt([]), 0)
    there, leading = places.ProjectFinder(ctx, batch).leading_turns(turns)
    if len(leading) < len(turns):
        return None

    ended = summary.end_of(batch.turns, opened.modified)
    handoff_due = is_handoff_due(opened, batch, ctx.settings, unread.handoff_rule)
    return _Member(unread.path, there, Excerpt(turns, before, handoff_due), ended)


def _is_same_project(one: Context, other: Context) -> bool:
    if one.project != other.project:
        return False
    return one.checkout().root == other.checkout().root
