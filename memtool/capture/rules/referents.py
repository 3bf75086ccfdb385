"""What "the second one" or "your suggestion" stood for, and what was being discussed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from memtool.capture.rules import hedges, phrases
from memtool.capture.rules.patterns import bare, plain
from memtool.capture.rules.statements import is_asserted
from memtool.capture.turns import ASSISTANT, USER, Turn
from memtool.inbox.claims import gist
from memtool.index import terms
from memtool.index.catalog import _has_phrase
from memtool.smalltalk import is_smalltalk
from memtool.text import is_chinese, sentences, shorten

_PLACES = [
    ("first", "1st", "former", "one", "1", "a", "一", "前者"),
    ("second", "2nd", "two", "2", "b", "二"),
    ("third", "3rd", "three", "3", "c", "三"),
    ("fourth", "4th", "four", "4", "d", "四"),
]
_INDEX = {word: n for n, words in enumerate(_PLACES) for word in words}
_CHOICE = re.compile(
    r"\b(?:the )?(first|second|third|fourth|last|1st|2nd|3rd|4th) (?:one|option|approach|idea)\b"
    r"|\bthe (first|second|third|former|latter)(?=$|[,.]| then| for)"
    r"|(?:\b(?:option|approach|plan|number) |#)([1-4a-d]|one|two|three|four)\b"
    r"|(?<=with )([1-4a-d])(?=$|[,.](?!\d)| then)"
    r"|第([一二三四1-4])[个种条套](?:方案|办法|做法)?(?=$|[吧，。,\s好就来])"
    r"|方案 ?([一二三四1-4a-d])(?![a-z律])|([a-d]) ?方案|(前者|后者|最后一[个种])",
    re.ASCII | re.IGNORECASE,
)
_TAKING = re.compile(r"^(?:let us (?:do|use)|do|use|take|就?[用选]|就) ?")
_AFTER_CHOICE = re.compile(r"$|[,，吧]| ?(?:then|please|it is|好了)")
_LABEL = r"(?:(?:option|approach|方案) ?[1-9a-d一二三四]\W|[1-9a-d][.)、）:：](?!\d)|[一二三四]、)"
_NUMBERED = re.compile(rf"(?im)(?:^[#* (-]*|(?<=[.:;：；。,，]) *\(?){_LABEL}[*:： ]*")
_BULLET = re.compile(r"(?m)^[-*•] +(.+)")
_EITHER = re.compile(
    r"(?:\b(?:either|could|can|use|between)\b|可以(?:考虑|用)?|要么|[:：]) *([^.。:：]{2,80}?)"
    r"(?:,? or |，?或者?|，?也可以|，?要么|，?还是)([^.。?？]{2,80})"
)
_ADVICE = re.compile(
    r"(?i)\bi(?:['’]d| would)? (?:recommend|suggest|propose)"
    r"|\bi(?:['’]d| would) (?:go with|pick|choose|lean towards?|(?=use|put|keep|store))"
    r"|\bmy (?:recommendation|suggestion|pick)(?: is| would be|:)"
    r"|(?<!不)我?更?(?:建议|推荐|倾向于?)[:：]?"
)
_READ = 2000  # characters of an earlier turn


class Meant(NamedTuple):
    claim: str
    quote: str


def points(claim: str) -> bool:
    """Whether a decision names what was decided only by pointing at it."""
    return bool(_CHOICE.search(claim) or phrases.ASSENT(plain(claim)))


@lru_cache(maxsize=4096)
def takes_up(sentence: str) -> bool:
    """Whether this is a short answer that takes an option, or the assistant's advice."""
    if len(sentence) > 120:
        return False
    text = _TAKING.sub("", plain(sentence))
    choice = _CHOICE.match(text)
    return bool(choice and _AFTER_CHOICE.match(text, choice.end())) or phrases.ASSENT(
        plain(sentence)
    )


class Lead(NamedTuple):
    """The turns that led up to one. The last `unsettled` of them follow the last conclusion."""

    turns: Sequence[Turn]
    unsettled: int

    def weighed(self, statement: str) -> bool:
        """Whether it names one of the options that were just discussed."""
        texts = [turn.text[:_READ].lower() for turn in self._open()[-6:]]
        if not any(map(phrases.WEIGHING, texts)):
            return False
        named = _names(statement)
        return any(not named.isdisjoint(_names(text)) for text in texts)

    def is_answered_by(self, sentence: str) -> bool:
        """Whether it opens with nothing but the name of an option that the assistant weighed."""
        name = plain(bare(sentence).partition(",")[0].partition("，")[0])
        if not 1 < len(name) < 20 or not name.isascii() or len(name.split()) > 2:
            return False
        replies = [turn.text.lower() for turn in self._open()[-3:] if turn.role == ASSISTANT]
        named = any(name in reply and _has_phrase(reply, name) for reply in replies)
        return named and not is_smalltalk(name) and is_asserted(sentence) and self.weighed(name)

    def reported_fault(self) -> bool:
        return any(phrases.FAULT(plain(request)) for request in self._requests(self.turns))

    def fault(self) -> str:
        """The user's report of what went wrong."""
        requests = self._requests(self._open()) or self._requests(self.turns)
        reports = [request for request in requests if phrases.FAULT(plain(request))]
        return next(iter(reports or (requests if len(requests) < 3 else ())), "")

    def question(self) -> str:
        """The request that led to the options being weighed."""
        turns = self._open()[-8:]
        for number, turn in enumerate(turns):
            exchange = (other.text[:_READ].lower() for other in turns[number : number + 2])
            if (requests := self._requests([turn])) and any(map(phrases.WEIGHING, exchange)):
                return requests[0]
        return ""

    def resolve(self, claim: str) -> Meant | None:
        """A decision that `points`, with the thing in place of the pointer."""
        choice = _CHOICE.search(claim)
        if not (meant := self._option(choice) if choice else self._advice()):
            return None
        rest = claim[choice.end() :].strip(" ,，.。吧") if choice else ""
        reason = f" ({rest})" if len(gist(rest)) > 1 and not hedges.REQUEST(plain(rest)) else ""
        lead_in = "决定：" if is_chinese(claim) else "Decided: "
        return meant._replace(claim=lead_in + meant.claim + reason)

    def _option(self, choice: re.Match[str]) -> Meant | None:
        place = _INDEX.get(next(filter(None, choice.groups())).lower(), -1)
        for turn in reversed(self.turns):
            if options := _options(turn.text[: 4 * _READ]):
                option = shorten(options[place], 200) if place < len(options) else ""
                return Meant(option, f"{turn.role}: {option}") if option else None
        return None

    def _advice(self) -> Meant | None:
        for turn in [turn for turn in reversed(self._open()) if turn.role == ASSISTANT][:3]:
            for sentence in sentences(turn.text):
                if (cue := _ADVICE.search(sentence)) and not sentence.endswith(("?", "？")):
                    advice = sentence[cue.end() :].strip(" .。")
                    if choice := _CHOICE.search(advice):
                        return self._option(choice)
                    subject = sentence[: cue.start()].strip(" ,，")
                    claim = shorten(f"{advice} ({subject})" if subject else advice, 300)
                    return Meant(claim, f"{turn.role}: {sentence}") if advice else None
        return None

    def _open(self) -> Sequence[Turn]:
        return self.turns[max(0, len(self.turns) - self.unsettled) :]

    def _requests(self, turns: Sequence[Turn]) -> list[str]:
        said = (" ".join(sentences(t.text[:_READ])[:2]) for t in turns if t.role == USER)
        telling = [text for text in said if len(text.encode()) > 15 and not is_smalltalk(text)]
        return [shorten(bare(text), 140) for text in telling[-4:]]


def _options(text: str) -> list[str]:
    either = _EITHER.search(text)
    numbered = [part.strip().partition("\n")[0] for part in _NUMBERED.split(text)[1:]]
    for found in (numbered, _BULLET.findall(text), either.groups() if either else ()):
        if len(found) > 1:
            return [option.replace("**", "").strip(" .。;；,，") for option in found]
    return []


def _names(text: str) -> set[str]:
    """Words that could name an option: no function words, and Chinese characters in pairs."""
    return {term for term in terms.of_prompt(text) if len(term) > 1} - {"use", "go", "keep", "one"}
