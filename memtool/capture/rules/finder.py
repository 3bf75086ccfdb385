"""Finding conclusions by their wording, at no cost."""

import re
from collections.abc import Iterator, Sequence

from memtool.capture.findings import Finding
from memtool.capture.rules import hedges, phrases, referents, statements
from memtool.capture.rules.patterns import Cue, bare, plain
from memtool.capture.rules.referents import Lead
from memtool.capture.rules.statements import Statement, is_asserted
from memtool.capture.turns import USER, Turn, masked
from memtool.inbox.claims import gist
from memtool.text import is_chinese, sentences, shorten

_LOOK_BACK = 12  # turns
_TYPES = {"standing": "preference", "cause": "fact"}
# Few replies have any of these, and looking for plain words is much faster than any cue.
_CAUSE_WORDS = (
    *(
        "cause",
        "culprit",
        "turns out",
        "turned out",
        "it out",
        "found",
        "traced",
        "confirmed",
        "reproduced",
        "it down",
        "the bug",
    ),
    *("problem", "issue", "reason", "came from", "comes from", "s why", "explains"),
    "due to",
    *("因", "由于", "问题", "祸首", "原来", "导致", "引起", "造成", "到了", "复现", "确认", "清楚"),
    *("发现", "所以才"),
)
_LEANING = Cue("one|ones|them|instead\n^(?:都|只能|一律|必须)")
_LOOKS_BACK = Cue("^(?:that|this) (?:is|was|explains)\n^(?:这就是|这导致|导致)")
_POINTERS = {*gist("do doing this again ever stop not like way"), *"这那样么做干写搞再"}


def find(turns: Sequence[Turn], new: int = 0) -> list[Finding]:
    """The conclusions of the turns from number `new` on. Earlier turns only give context."""
    found: list[Finding] = []
    last, prompts = -1, 0  # the turn of the last finding, and the prompts since
    for number in range(new, len(turns)):
        turn = turns[number]
        if turn.role != USER and not _may_name_cause(turn.text):
            continue
        prompts += turn.role == USER
        before = turns[max(0, number - _LOOK_BACK) : number]
        lead = Lead(before, number - last - 1)
        if fresh := _of_turn(turn, lead):  # masking is slow, so it waits for something to keep
            fresh = _of_turn(masked(turn), lead._replace(turns=[*map(masked, before)]))
        if found and last >= 0 and _withdraws(turn, fresh, found[-1], prompts):
            found.pop()
            last = -1
        if fresh:
            found += fresh
            last, prompts = number, 0
    return found


def _withdraws(turn: Turn, fresh: list[Finding], last: Finding, prompts: int) -> bool:
    """Whether a turn takes back the last finding, which was said `prompts` prompts earlier."""
    if turn.role != USER:  # of the assistant's diagnoses in one reply, the last is what held
        return bool(fresh) and not prompts and last.quotes[-1].startswith(turn.role)
    if last.type != "decision" or prompts > 4:
        return False
    text = turn.text[: statements.LONGEST].lower()
    words, said = gist(last.claim), set(gist(text))
    related = len(said.intersection(words)) > (3 if is_chinese(text) else 1) or any(
        word in said
        for word in [word for word in words if word.isascii()][:1]  # what was chosen
    )
    decides = any(finding.type == "decision" for finding in fresh)
    if hedges.RETRACTION(text):
        return decides or (related and prompts < 3) or (prompts == 1 and len(gist(text)) < 6)
    return decides and related and hedges.CHANGE(text)


def _of_turn(turn: Turn, lead: Lead) -> list[Finding]:
    stated = (_of_user if turn.role == USER else _of_assistant)(sentences(turn.text), lead)
    return [f for statement, quote in stated if (f := _complete(statement, quote, turn, lead))]


def _of_user(said: list[str], lead: Lead) -> Iterator[tuple[Statement, str]]:
    number, corrects = 0, bool(said and phrases.CORRECTED.match(said[0]))
    while number < len(said):
        quote, number = said[number], number + 1
        statement = _stated(quote, lead, corrects and number <= 2)
        if not statement and number == 1 and lead.is_answered_by(quote):
            statement = Statement("decision", bare(quote))
        if not statement:
            continue
        while number < len(said) and _continues(statement, following := said[number]):
            gap = "" if quote[-1] in "。！：" else " "
            text = bare(following) if _announces(statement) else statement.text + gap + following
            statement, quote = statement._replace(text=text), quote + gap + following
            number += 1
        if not _announces(statement):
            yield statement, quote


def _stated(sentence: str, lead: Lead, corrects: bool) -> Statement | None:
    for statement in statements.readings(sentence, corrects):
        if statement.kind == "pick":
            if lead.weighed(statement.text):
                return statement._replace(kind="decision")
        elif statement.kind != "diagnosis":
            return statement
        elif lead.reported_fault():
            return statement._replace(kind="cause")
    if referents.takes_up(sentence) and is_asserted(sentence):
        return None if hedges.TEMPORARY(plain(sentence)) else Statement("decision", bare(sentence))
    return _found(sentence)


def _found(sentence: str) -> Statement | None:
    """A cause that is announced: "Found it: …"."""
    if (cue := phrases.FOUND.match(sentence)) and is_asserted(sentence):
        return Statement("cause", sentence[cue.end() :])
    return None


def _announces(statement: Statement) -> bool:
    """Whether the conclusion itself is still to come, as after "Remember this:"."""
    return not gist(statement.text) or statement.text.endswith((":", "："))


def _continues(statement: Statement, sentence: str) -> bool:
    if len(statement.text + sentence) > statements.LONGEST or not is_asserted(sentence):
        return False
    if _announces(statement):
        return not hedges.REQUEST(plain(sentence))
    if hedges.ANOTHER.match(sentence):
        return False
    if others := statements.readings(sentence):  # "Never edit an old one. Always add a new one."
        return _LEANING(plain(sentence)) and "decision" not in (others[0].kind, statement.kind)
    return hedges.REASON(plain(sentence))


def _may_name_cause(text: str) -> bool:
    return any(map(text.lower().__contains__, _CAUSE_WORDS))


def _of_assistant(said: list[str], lead: Lead) -> Iterator[tuple[Statement, str]]:
    """An assistant decides nothing and prefers nothing, but it does find causes."""
    announced = False
    for number, sentence in enumerate(said):
        if len(sentence) > statements.LONGEST or not (announced or _may_name_cause(sentence)):
            continue
        found = _found(sentence)
        text = found.text if found else sentence
        words = plain(text)
        diagnoses = ((announced or found) and phrases.EXPLAINS(words)) or phrases.DIAGNOSIS(words)
        announced = bool(found and not text) or words.rstrip(":：") in ("root cause", "根本原因")
        states = phrases.CAUSE(words) or (diagnoses and lead.reported_fault())
        if states and not announced and is_asserted(text) and not text.endswith((":", "：")):
            if number and _LOOKS_BACK(words):
                text = sentence = f"{said[number - 1]} {sentence}"
            yield Statement("cause", text), sentence
            return


def _complete(statement: Statement, quote: str, turn: Turn, lead: Lead) -> Finding | None:
    """Make a statement stand alone. One that points at something unknown is dropped."""
    claim, quotes, context = statement.text, [f"{turn.role}: {quote}"], ""
    words = gist(claim)
    if statement.kind == "cause":
        if len(words) < 4:
            return None
        context = lead.fault()
    elif statement.kind == "decision" and referents.points(claim):
        if not (meant := lead.resolve(claim)):
            return None
        claim, context = meant.claim, lead.question()
        quotes.insert(0, meant.quote)
    elif _POINTERS.issuperset(words) or (statement.kind == "fact" and len(words) < 2):
        return None
    elif (
        statement.kind == "decision" and len(words) < 3 + is_chinese(claim) and " for " not in claim
    ):
        context = lead.question()
    return Finding(
        _tidy(claim),
        _TYPES.get(statement.kind, statement.kind),
        turn.line,
        [shorten(quote, 600) for quote in quotes],
        "high" if statement.emphatic else "normal",
        context,
    )


def _tidy(claim: str) -> str:
    claim = claim.strip(" ,，;；")
    if is_chinese(claim):
        return claim if claim[-1] in ".。!！…" else f"{claim}。"
    if re.match(r"[a-z'’]+[ ,:]", claim):
        claim = claim[0].upper() + claim[1:]
    return claim if claim[-1] in ".!…" else f"{claim}."
