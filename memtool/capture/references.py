"""What "the second one" or "your suggestion" stood for, and what was being discussed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from memtool.capture import cues, statements
from memtool.capture.turns import ASSISTANT, USER, Turn, sentences, shorten
from memtool.inject.smalltalk import is_smalltalk

_PLACES = [
    ("first", "1st", "former", "one", "1", "a", "一", "前者"),
    ("second", "2nd", "two", "2", "b", "二"),
    ("third", "3rd", "three", "3", "c", "三"),
    ("fourth", "4th", "four", "4", "d", "四"),
]
_INDEX = {word: n for n, words in enumerate(_PLACES) for word in words}
CHOICE = re.compile(
    r"(?i)\b(?:the )?(first|second|third|fourth|last|1st|2nd|3rd|4th) (?:one|option|approach|idea)\b"
    r"|\bthe (first|second|third|former|latter)(?=$|[,.]| then| for)"
    r"|(?:\b(?:option|approach|plan|number) |#)([1-4a-d]|one|two|three|four)\b"
    r"|(?<=with )([1-4a-d])(?=$|[,.](?!\d)| then)"
    r"|第([一二三四1-4])[个种条套](?:方案|办法|做法)?(?=$|[吧，。,\s好就来])|方案 ?([一二三四1-4a-d])(?![a-z律])"
    r"|([a-d]) ?方案|(前者|后者|最后一[个种])",
    re.ASCII,
)
_LABEL = r"(?:(?:option|approach|方案) ?[1-9a-d一二三四]\W|[1-9a-d][.)、）:：](?!\d)|[一二三四]、)"
_NUMBERED = re.compile(rf"(?im)(?:^[#* -]*|(?<=[.:;：；。,，]) *){_LABEL}[*:： ]*")
_BULLET = re.compile(r"(?m)^[-*•] +(.+)")
_EITHER = re.compile(
    r"(?:\b(?:either|could|can|use|between)\b|可以(?:考虑|用)?|要么|[:：]) *([^.。:：]{2,80}?)"
    r"(?:,? or |，?或者?|，?也可以|，?要么|，?还是)([^.。?？]{2,80})"
)


def chosen(choice: re.Match[str], before: Sequence[Turn]) -> tuple[str, Turn] | None:
    """The option that was picked by its place, and the turn that offered it."""
    place = _INDEX.get(next(filter(None, choice.groups())).lower(), -1)
    for turn in reversed(before):
        if options := _options(turn.text):
            return (shorten(options[place], 200), turn) if place < len(options) else None
    return None


def _options(text: str) -> list[str]:
    either = _EITHER.search(text)
    numbered = [part.strip().partition("\n")[0] for part in _NUMBERED.split(text)[1:]]
    for found in (numbered, _BULLET.findall(text), either.groups() if either else ()):
        if len(found) > 1:
            return [option.replace("**", "").strip(" .。;；,，") for option in found]
    return []


def recommended(before: Sequence[Turn]) -> tuple[str, Turn] | None:
    """What the assistant last advised."""
    for turn in [turn for turn in reversed(before) if turn.role == ASSISTANT][:3]:
        for sentence in sentences(turn.text):
            if (cue := cues.RECOMMENDS.search(sentence)) and not sentence.endswith(("?", "？")):
                advice = sentence[cue.end() :].strip()
                if choice := CHOICE.search(advice):
                    return chosen(choice, before)
                subject = sentence[: cue.start()].strip(" ,，")
                return shorten(
                    f"{advice.rstrip('.。')} ({subject})" if subject else advice, 300
                ), turn
    return None


def subject(before: Sequence[Turn], *, fault: bool = False) -> str:
    """The request that led here: for a cause the report of the fault, else the open question."""
    said = [" ".join(sentences(turn.text)[:2]) for turn in before if turn.role == USER]
    said = [text for text in said if len(text.encode()) > 15 and not is_smalltalk(text)][-4:]

    best = next((text for text in said if fault and cues.FAULT.search(text.lower())), None)
    return shorten(statements.bare(best or next(iter(said), "")), 140)
