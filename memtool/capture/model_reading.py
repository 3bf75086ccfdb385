"""One call in which the language model reads a part of a conversation, or several short ones."""

from collections.abc import Sequence
from typing import NamedTuple

from memtool.capture import checks, messages, prompts, related, summary
from memtool.capture.findings import Finding
from memtool.capture.language_model import LanguageModel
from memtool.capture.turns import ASSISTANT, USER, Turn
from memtool.context import Context
from memtool.inject.block import count_tokens

MOST_CONVERSATIONS = 40  # in one call

# Limits in characters.
_LONGEST_SUMMARY = 1200
_SHORTEST_WORTH_A_CALL = 200  # of turns in which the user says nothing but small talk

# How the room in one call is divided. A little is left over.
_TURNS_SHARE = 0.84
_KNOWN_SHARE = 0.14
# Less is sent of related memories beside few turns: this many tokens, and a share of the turns'.
_KNOWN_TOKENS = 1500
_KNOWN_SHARE_OF_TURNS = 0.25

_EMPTY = prompts.about_conversations(known=[], conversations=[], summarise=False)


class Excerpt(NamedTuple):
    """The turns of a conversation that the model has yet to read, and those before them."""

    turns: Sequence[Turn]
    before: Sequence[Turn] = ()
    handoff_due: bool = False

    @property
    def last_reply(self) -> list[Turn]:
        """The reply that ends `before`, if the user's first words may be an answer to it."""
        if self.before and self.before[-1].role == ASSISTANT and self.turns[0].role == USER:
            return [self.before[-1]]
        return []

    @property
    def is_idle(self) -> bool:
        """Whether it is too slight to be worth sending."""
        turns = [*self.last_reply, *self.turns]
        if summary.prompts(turns):
            return False
        return sum(len(turn.text) for turn in turns) < _SHORTEST_WORTH_A_CALL


class Reading(NamedTuple):
    """What the model made of the first turns that it was offered. With none read, they wait."""

    turns_read: int
    findings: Sequence[Finding] = ()
    summary: str = ""


def read(ctx: Context, language_model: LanguageModel, excerpt: Excerpt) -> Reading:
    """Make one call, on as many of the excerpt's turns as fit."""
    if excerpt.is_idle:
        return Reading(len(excerpt.turns))

    sent = _as_sent(language_model, excerpt)
    context_turns = len(excerpt.last_reply)
    tokens_left = room_for_turns(language_model)
    for number, turn in enumerate(sent):
        tokens_left -= messages.cost(turn)
        if tokens_left < 0 and number > context_turns:  # one new turn is always sent
            fitting = excerpt.turns[: number - context_turns]
            excerpt = Excerpt(fitting, excerpt.before, handoff_due=False)
            break
    return read_together(ctx, language_model, [excerpt])[0]


def read_together(
    ctx: Context, language_model: LanguageModel, excerpts: Sequence[Excerpt]
) -> list[Reading]:
    """Make one call on these excerpts, which are of one project, oldest first, and fit in it."""
    conversations = [_as_sent(language_model, excerpt) for excerpt in excerpts]
    turn_tokens = 0
    for turns in conversations:
        turn_tokens += sum(map(messages.cost, turns))
    known_tokens = min(
        language_model.allowance(_EMPTY) * _KNOWN_SHARE,
        _KNOWN_TOKENS + turn_tokens * _KNOWN_SHARE_OF_TURNS,
    )
    known = related.find(ctx, conversations, int(known_tokens))

    # From the few turns that end a conversation, the model could not tell what its goal was.
    last = excerpts[-1]
    summarise = last.handoff_due and (not last.before or summary.amount_of_work(last.turns) > 2)
    question = prompts.about_conversations(
        known=known,
        conversations=[messages.entries(turns) for turns in conversations],
        summarise=summarise,
    )
    reply = language_model.ask(question)
    if reply is None:
        return [Reading(0)] * len(excerpts)

    found = checks.conclusions(reply["conclusions"], conversations, related.root_of(ctx))
    readings = []
    for excerpt, findings in zip(excerpts, found, strict=True):
        readings.append(Reading(len(excerpt.turns), related.resolved(findings, known)))
    if summarise:
        handoff = checks.clean(reply["summary"])[:_LONGEST_SUMMARY]
        readings[-1] = readings[-1]._replace(summary=handoff)
    return readings


def room_for_turns(language_model: LanguageModel) -> int:
    """Return how many tokens of turns the next call can take."""
    return int(language_model.allowance(_EMPTY) * _TURNS_SHARE)


def cost(language_model: LanguageModel, excerpt: Excerpt) -> int:
    """Return about how many tokens an excerpt's turns add to a call."""
    if excerpt.is_idle:
        return 0
    return sum(map(messages.cost, _as_sent(language_model, excerpt)))


def estimate(language_model: LanguageModel, turn_tokens: int, conversations: int) -> int:
    """Return about what it costs to read this many conversations, whose turns have these tokens."""
    if not turn_tokens:
        return 0
    room = int(language_model.room(_EMPTY) * _TURNS_SHARE)
    calls = 1 + max(turn_tokens // max(room, 1), conversations // MOST_CONVERSATIONS)
    return turn_tokens + calls * count_tokens(_EMPTY.prompt)


def _as_sent(language_model: LanguageModel, excerpt: Excerpt) -> list[Turn]:
    longest = min(messages.LONGEST_MESSAGE, language_model.room(_EMPTY) // 4)
    return messages.shortened([*excerpt.last_reply, *excerpt.turns], longest)
