"""Finding conclusions by their wording, at no cost."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from memtool.capture import cues, references, statements
from memtool.capture.findings import Finding
from memtool.capture.repeats import gist
from memtool.capture.statements import Statement, bare, plain
from memtool.capture.turns import USER, Turn, is_chinese, masked, sentences, shorten

_LOOK_BACK = 12  # turns
_ENDS = 3000  # characters read at each end of a longer message, whose middle was pasted
_TYPES = {"standing": "preference", "kept": "fact", "cause": "fact"}
# Most replies have none of these, and looking for a plain word is much faster than any pattern.
_CAUSE_WORDS = (
    *(
        "cause",
        "culprit",
        "turns out",
        "turned out",
        "found it",
        "found the",
        "traced",
        "confirmed",
    ),
    *("reproduced", "it out", "it down", "that's ", "the bug", "problem", "issue", "the reason"),
    *("因", "由于", "问题", "祸首", "原来", "导致", "引起", "造成", "到了", "复现", "确认", "查"),
)


def find(turns: Sequence[Turn], new: int = 0) -> list[Finding]:
    """The conclusions of the turns from number `new` on. Earlier turns only give context."""
    found: list[tuple[int, Finding]] = []
    for number in range(new, len(turns)):
        turn, before = turns[number], turns[max(0, number - _LOOK_BACK) : number]
        settled = found[-1][0] + 1 if found else 0
        since = min(len(before), number - settled)
        fresh = list(_of_turn(turn, before, since))
        if fresh:  # masking is slow, so it waits until there is something to keep
            fresh = list(_of_turn(masked(turn), [*map(masked, before)], since))
        if found and (fresh or turn.role == USER):
            prompts = sum(t.role == USER for t in turns[settled : number + 1][-2 * _LOOK_BACK :])
            if _withdraws(turn, fresh, found[-1][1], turns[settled - 1], prompts):
                found.pop()
        found += [(number, finding) for finding in fresh]
    return [finding for _, finding in found]


def _withdraws(turn: Turn, fresh: list[Finding], last: Finding, source: Turn, prompts: int) -> bool:
    """Whether a turn takes back the last finding, which was said `prompts` prompts earlier."""
    if turn.role != USER:  # the assistant's last diagnosis of one request is the one that held
        return source.role != USER and not prompts
    if last.type != "decision" or prompts > 4:
        return False
    text = turn.text[:_ENDS].lower()
    related = len(set(gist(last.claim)) & set(gist(text))) > is_chinese(text)
    decides = any(finding.type == "decision" for finding in fresh)
    if cues.RETRACTION.search(text):
        return decides or (related and prompts < 3) or (prompts == 1 and len(text) < 30)
    return decides and related and bool(cues.CHANGE.search(text))


def _of_turn(turn: Turn, before: Sequence[Turn], since: int) -> Iterator[Finding]:
    """`since` counts the turns of `before` that follow the last conclusion."""
    text = turn.text
    if len(text) > 4 * _ENDS:
        text = f"{text[:_ENDS]}{'.' * statements.LONGEST}{text[-_ENDS:]}"
    if turn.role == USER:
        stated = _of_user(sentences(text))
    else:
        lowered = text.lower()
        if not any(word in lowered for word in _CAUSE_WORDS):
            return
        stated = _of_assistant(sentences(text), before)
    for statement, quote in stated:
        finding = _complete(statement, turn, quote, before, before[len(before) - since :])
        if finding:
            yield finding


def _of_user(said: list[str]) -> Iterator[tuple[Statement, str]]:
    number = 0
    while number < len(said):
        quote, number = said[number], number + 1
        statement = statements.of_user(quote) or _picks(quote) or _found(quote)
        if not statement:
            continue
        while number < len(said) and _continues(statement, said[number]):
            gap = "" if is_chinese(quote[-1:]) or quote[-1] in "。！：" else " "
            announced = _only_announces(statement)
            text = bare(said[number]) if announced else f"{statement.text}{gap}{said[number]}"
            statement, quote = statement._replace(text=text), f"{quote}{gap}{said[number]}"
            number += 1
        if not _only_announces(statement):
            yield statement, quote


def _picks(sentence: str) -> Statement | None:
    """A short answer that takes up an option or the assistant's advice."""
    if len(sentence) > 120:
        return None
    text = plain(sentence)
    picked = references.CHOICE.match(
        re.sub(r"^(?:let['’]?s do|do|use|take|就?[用选]|就) ?", "", text)
    )
    if picked and not re.match(
        r"$|[,，吧]| ?(?:then|please|it is|好了)", picked.string[picked.end() :]
    ):
        return None
    if (picked or cues.ASSENT.search(text)) and statements.is_asserted(sentence):
        return None if cues.TEMPORARY.search(text) else Statement("decision", bare(sentence))
    return None


def _found(sentence: str) -> Statement | None:
    """A cause that is announced: "Found it: …"."""
    if (cue := cues.FOUND.match(sentence)) and statements.is_asserted(sentence):
        return Statement("cause", sentence[cue.end() :])
    return None


def _only_announces(statement: Statement) -> bool:
    """Whether the conclusion itself is still to come, as after "Remember this:"."""
    return not gist(statement.text) or statement.text.endswith((":", "："))


def _continues(statement: Statement, sentence: str) -> bool:
    if len(statement.text + sentence) > statements.LONGEST or not statements.is_asserted(sentence):
        return False
    if _only_announces(statement):
        return not cues.REQUEST.match(plain(sentence))
    if cues.ANOTHER.match(sentence):
        return False
    if other := statements.of_user(sentence):  # "Never edit an old one. Always add a new one."
        leans = re.search(r"\b(?:one|ones|them|instead)\b|^(?:都|只能|一律|必须)", plain(sentence))
        return bool(leans) and "decision" not in (other.kind, statement.kind)
    return bool(cues.REASON.match(plain(sentence)))


def _of_assistant(said: list[str], before: Sequence[Turn]) -> Iterator[tuple[Statement, str]]:
    """An assistant decides nothing and prefers nothing, but it does find causes."""
    reported = any(t.role == USER and cues.FAULT.search(t.text[:500].lower()) for t in before)
    announced = False
    for sentence in said:
        found = _found(sentence)
        text = found.text if found else sentence
        lowered = plain(text[: statements.LONGEST + 1])
        explains = (announced or found) and cues.EXPLAINS.search(lowered)
        diagnoses = reported and (explains or cues.DIAGNOSIS.search(lowered))
        if (diagnoses or cues.CAUSE.search(lowered)) and len(text) <= statements.LONGEST:
            if statements.is_asserted(text) and not text.endswith((":", "：")):
                yield Statement("cause", text), sentence
                return
        announced = bool(found and not text) or lowered.rstrip(":：") in (
            "root cause",
            "根因",
            "根本原因",
        )


def _complete(
    statement: Statement, turn: Turn, quote: str, before: Sequence[Turn], topic: Sequence[Turn]
) -> Finding | None:
    """Make a statement stand alone. One that points at something unknown is dropped."""
    claim, quotes, chinese = statement.text, [f"{turn.role}: {quote}"], is_chinese(statement.text)
    vague = len(gist(claim)) < (4 if chinese else 3)
    if statement.kind == "decision":
        choice = references.CHOICE.search(claim)
        if choice or cues.ASSENT.search(plain(claim)):
            meant = references.chosen(choice, before) if choice else references.recommended(topic)
            if not meant:
                return None
            rest = claim[choice.end() :].strip(" ,，.。吧") if choice else ""
            claim = ("决定：" if chinese else "Decided: ") + meant[0]
            claim += f" ({rest})" if len(gist(rest)) > 1 else ""
            quotes.insert(0, f"{meant[1].role}: {meant[0]}")
            vague = True
    elif statement.kind == "cause":
        if len(gist(claim)) < 4:
            return None
        vague = True
    elif len(gist(claim)) < 1 + (statement.kind != "standing") or _points(claim):
        return None
    else:
        vague = False
    context = references.subject(topic or before, fault=statement.kind == "cause") if vague else ""
    return Finding(
        _tidy(claim),
        _TYPES.get(statement.kind, statement.kind),
        turn.line,
        [shorten(quote, 600) for quote in quotes],
        "high" if statement.emphatic else "normal",
        context,
    )


def _points(claim: str) -> bool:
    """Whether all that it says is "never do that again"."""
    words = (
        r"\b(?:do|doing|that|this|it|again|ever|stop|not|like|way)\b|这样|这么|那样|[做干写搞再]"
    )
    return not re.sub(
        words, "", " ".join(gist(claim)).replace("这 ", "这").replace("那 ", "那")
    ).strip()


def _tidy(claim: str) -> str:
    claim = claim.strip(" ,，;；")
    first = claim.split(" ", 1)[0]
    claim = claim[0].upper() + claim[1:] if first.isalpha() and not is_chinese(claim) else claim
    return claim if claim[-1] in ".。!！…" else claim + ("。" if is_chinese(claim) else ".")
