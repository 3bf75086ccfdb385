"""Having the model read a conversation, one call at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.capture import checks, prompts, related, rules, summary
from memtool.capture.findings import Finding
from memtool.capture.turns import ASSISTANT, USER, Turn, abridged, safe
from memtool.capture.writer import Writer, tokens_of
from memtool.context import Context
from memtool.inject.block import count_tokens

_LONGEST_MESSAGE, _LONGEST_PASTE, _LONGEST_SUMMARY = 3000, 800, 1200  # characters
_KNOWN_SHARE = 0.2  # of a call is for related memories and flagged sentences


class Verdict(NamedTuple):
    """What the model made of the first `count` turns that it was offered."""

    count: int  # type: ignore[assignment]
    findings: Sequence[Finding] = ()
    summary: str = ""


def consider(
    ctx: Context, writer: Writer, turns: Sequence[Turn], before: Sequence[Turn], due: bool
) -> Verdict:
    """Make one call, on as many turns as fit. A count of 0 means that they must wait.

    The reply that ends `before` is sent too, as the user's first words may be an answer to it.
    """
    lead = [turn for turn in before[-1:] if turn.role == ASSISTANT and turns[0].role == USER]
    if _is_idle([*lead, *turns]):
        return Verdict(len(turns))
    empty = prompts.about_conversation(known=[], conversation=[], flagged=[], summarise=False)
    room = writer.allowance(empty)
    longest = min(_LONGEST_MESSAGE, writer.room(empty) // 4)
    sent = [_as_sent(turn, longest) for turn in lead]
    used = sum(map(_cost, sent))
    for turn in turns:
        sent.append(_as_sent(turn, longest))
        used += _cost(sent[-1])
        if used > room * (1 - _KNOWN_SHARE) and len(sent) > len(lead) + 1:
            sent.pop()
            break
    count = len(sent) - len(lead)
    summarise = due and count == len(turns) and len(summary.prompts(sent)) > 2
    known = related.find(ctx, sent, int(room * _KNOWN_SHARE * 0.7))
    flagged = [finding.claim for finding in rules.find(sent)]
    question = prompts.about_conversation(
        known=known,
        conversation=_dated(sent),
        flagged=related.within(flagged, int(room * _KNOWN_SHARE * 0.2)),
        summarise=summarise,
    )
    if (reply := writer.ask(question)) is None:
        return Verdict(0)
    findings = checks.conclusions(reply["conclusions"], sent, related.root_of(ctx))
    written = checks.clean(reply["summary"])[:_LONGEST_SUMMARY] if summarise else ""
    return Verdict(count, related.resolved(findings, known), written)


def estimate(writer: Writer, turns: Sequence[Turn]) -> int:
    """About how many tokens it takes to send these turns."""
    if _is_idle(turns):
        return 0
    empty = prompts.about_conversation()
    material = sum(
        count_tokens(turn.text[:_LONGEST_MESSAGE] + turn.pasted[:_LONGEST_PASTE]) + 6
        for turn in turns
    )
    return material + (1 + material // writer.room(empty)) * count_tokens(empty.prompt)


def _is_idle(turns: Sequence[Turn]) -> bool:
    return not summary.prompts(turns) and sum(len(turn.text) for turn in turns) < 200


def _as_sent(turn: Turn, longest: int) -> Turn:
    pasted = abridged(safe(turn.pasted), min(longest, _LONGEST_PASTE))
    return turn._replace(text=abridged(safe(turn.text), longest), pasted=pasted)


def _entry(turn: Turn) -> dict[str, str]:
    return {turn.role: turn.text} | ({"pasted": turn.pasted} if turn.pasted else {})


def _cost(turn: Turn) -> int:
    return tokens_of(_entry(turn))


def _dated(turns: Sequence[Turn]) -> list[dict[str, str]]:
    """The messages, with the date on the first one of each day."""
    entries, day = [], ""
    for turn in turns:
        is_new_day = turn.time[:10] > day
        day = max(day, turn.time[:10])
        entries.append(({"date": day} if is_new_day else {}) | _entry(turn))
    return entries
