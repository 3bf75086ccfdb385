"""Having the language model read a conversation, one call at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.capture import checks, prompts, related, rules, summary
from memtool.capture.findings import Finding
from memtool.capture.language_model import LanguageModel, tokens_of
from memtool.capture.turns import ASSISTANT, USER, Turn, abridged, safe
from memtool.context import Context
from memtool.inject.block import count_tokens

# Limits in characters.
_LONGEST_MESSAGE = 3000
_LONGEST_PASTE = 800
_LONGEST_SUMMARY = 1200
_SHORTEST_WORTH_A_CALL = 200  # of turns in which the user says nothing but small talk

# How the room in one call is divided. A little is left over.
_TURNS_SHARE = 0.8
_KNOWN_SHARE = 0.14
_FLAGGED_SHARE = 0.04
_TOKENS_AROUND_A_TURN = 6  # for its speaker and JSON's punctuation


class Reading(NamedTuple):
    """What the model made of the first turns that it was offered. With none read, they wait."""

    turns_read: int
    findings: Sequence[Finding] = ()
    summary: str = ""


def read(
    ctx: Context,
    language_model: LanguageModel,
    turns: Sequence[Turn],
    before: Sequence[Turn],
    handoff_due: bool,
) -> Reading:
    """Make one call, on as many of `turns` as fit.

    The reply that ends `before` is sent too, as the user's first words may be an answer to it.
    """
    last_reply = []
    if before and before[-1].role == ASSISTANT and turns[0].role == USER:
        last_reply.append(before[-1])
    if _is_idle([*last_reply, *turns]):
        return Reading(len(turns))

    empty = prompts.about_conversation(known=[], conversation=[], flagged=[], summarise=False)
    room = language_model.allowance(empty)
    longest = min(_LONGEST_MESSAGE, language_model.room(empty) // 4)
    sent = _fitting(last_reply, turns, longest, room * _TURNS_SHARE)
    turns_read = len(sent) - len(last_reply)

    summarise = handoff_due and turns_read == len(turns) and len(summary.prompts(sent)) > 2
    known = related.find(ctx, sent, int(room * _KNOWN_SHARE))
    flagged = [finding.claim for finding in rules.find(sent)]
    question = prompts.about_conversation(
        known=known,
        conversation=_dated(sent),
        flagged=related.within(flagged, int(room * _FLAGGED_SHARE)),
        summarise=summarise,
    )
    reply = language_model.ask(question)
    if reply is None:
        return Reading(0)

    findings = checks.conclusions(reply["conclusions"], sent, related.root_of(ctx))
    handoff = ""
    if summarise:
        handoff = checks.clean(reply["summary"])[:_LONGEST_SUMMARY]
    return Reading(turns_read, related.resolved(findings, known), handoff)


def estimate(language_model: LanguageModel, turns: Sequence[Turn]) -> int:
    """Return about how many tokens it takes to send these turns."""
    if _is_idle(turns):
        return 0
    material = 0
    for turn in turns:
        text = turn.text[:_LONGEST_MESSAGE] + turn.pasted[:_LONGEST_PASTE]
        material += count_tokens(text) + _TOKENS_AROUND_A_TURN
    empty = prompts.about_conversation()
    calls = 1 + material // language_model.room(empty)
    return material + calls * count_tokens(empty.prompt)


def _is_idle(turns: Sequence[Turn]) -> bool:
    if summary.prompts(turns):
        return False
    return sum(len(turn.text) for turn in turns) < _SHORTEST_WORTH_A_CALL


def _fitting(
    last_reply: Sequence[Turn], turns: Sequence[Turn], longest: int, tokens: float
) -> list[Turn]:
    """Return the last reply and the first turn, then as many more as fit in these tokens."""
    sent = [_as_sent(turn, longest) for turn in [*last_reply, turns[0]]]
    used = sum(tokens_of(_entry(turn)) for turn in sent)
    for turn in turns[1:]:
        shortened = _as_sent(turn, longest)
        used += tokens_of(_entry(shortened))
        if used > tokens:
            break
        sent.append(shortened)
    return sent


def _as_sent(turn: Turn, longest: int) -> Turn:
    text = abridged(safe(turn.text), longest)
    pasted = abridged(safe(turn.pasted), min(longest, _LONGEST_PASTE))
    return turn._replace(text=text, pasted=pasted)


def _entry(turn: Turn) -> dict[str, str]:
    entry = {turn.role: turn.text}
    if turn.pasted:
        entry["pasted"] = turn.pasted
    return entry


def _dated(turns: Sequence[Turn]) -> list[dict[str, str]]:
    """Return the messages as they are sent, with the date on the first one of each day."""
    entries = []
    latest_day = ""
    for turn in turns:
        entry = _entry(turn)
        day = turn.time[:10]
        if day > latest_day:
            latest_day = day
            entry = {"date": day, **entry}
        entries.append(entry)
    return entries
