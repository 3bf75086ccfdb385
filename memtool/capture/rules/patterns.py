"""Matching the ways in which something can be said."""

import re
from functools import lru_cache

from memtool.text import fold


def opening(*branches: str) -> re.Pattern[str]:
    """Words that open a sentence, in any letter case, with the punctuation after them."""
    # re.ASCII: otherwise \b misses a word that touches Chinese text.
    return re.compile(rf"^(?:{'|'.join(branches)})[\s，,。.!！：:—-]*", re.ASCII | re.IGNORECASE)


class Cue:
    """Regular expressions, one a line, for `plain` text. English ones match whole words only."""

    def __init__(self, lines: str) -> None:
        self.lines = lines
        branches = [line.strip() for line in lines.strip().splitlines()]
        # Sorted into three, as most text then needs to be tried against only a few.
        self._leading = _compiled([b[1:] for b in branches if b[0] == "^"])
        self._english = _compiled([b for b in branches if b[0] != "^" and b.isascii()], r"\b(?=\w)")
        self._chinese = _compiled([b for b in branches if b[0] != "^" and not b.isascii()])

    def __call__(self, text: str) -> bool:
        found = self._leading.match(text) or self._english.search(text)
        return bool(found or (not text.isascii() and self._chinese.search(text)))


def _compiled(branches: list[str], before: str = "") -> re.Pattern[str]:
    """One flat alternation, in which `re` passes over a branch by its first character."""
    whole = [branch for branch in branches if not branch.isascii()]
    if english := "|".join(filter(str.isascii, branches)):
        whole.append(rf"(?:{english})(?!(?<=\w)\w)")
    return re.compile(f"{before}(?:{'|'.join(whole)})" if whole else r"\A(?!)", re.ASCII)


def any_of(*cues: Cue) -> Cue:
    return Cue("\n".join(cue.lines.strip() for cue in cues))


QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`|‘[^’]*’|\'(?<!\w\')[^\']*\'(?!\w)')
_FILLER = opening(
    r"(?:ok(?:ay)?|k|alright|all right|right|so|and|also|oh|ah|well|yeah|yes|yep|fine|good|great"
    r"|cool|nice|thanks|thx|hmm+|ugh|actually|anyway|then|but|plus|sure|hey|please|pls|wait|again"
    r"|one more (?:thing|(?=rule))|nah|nope|no(?= *[,.:!-]| (?:we|i|it)\b)"
    r"|(?:that['’]?s )?wrong(?=[,.:!])|sorry"
    r"|sounds good|makes sense|scratch that|on second thoughts?|as i said|like i said|correction"
    r"|btw|by the way|fair enough|perfect)(?![\w'’-])",
    r"(?:好的?|好吧|行吧?|嗯+|哦+|对|可以|停|不对|不行|不是|不|错了|那?算了|等等|还有)(?=[\s，,。！!：:]|$)",
    r"对了|另外|那么|那(?![个些种样里边台条次])|所以|顺便[说提]一?[下句]",
)
_CONTRACTION = re.compile(
    r"\b(?:(do|does|did|is|are|was|has|have|should|would|could|ca|wo)n'?t"
    r"|(we|i|you|they)'(ll|re|ve|d|m)|(we|i)(ve)|(i)(m|d(?= rather| like| prefer))"
    r"|(let|it|that)'?(s))\b"
)
_SPELLED = {"ca": "can", "wo": "will", "ll": "will", "re": "are", "ve": "have", "d": "would"}


def bare(text: str) -> str:
    """The text without opening filler such as "ok, so"."""
    while filler := _FILLER.match(text):
        text = text[filler.end() :]
    return text


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Lower case, no filler and no contractions. What is quoted is mentioned, not said: `X`."""
    text = bare(QUOTED.sub("X", fold(text))).replace("’", "'")
    return _CONTRACTION.sub(_spelled_out, text).rstrip(" .。!！~")


def _spelled_out(found: re.Match[str]) -> str:
    if found[1]:
        return f"{_SPELLED.get(found[1], found[1])} not"
    word, ending = filter(None, found.groups())
    others = {"m": "am", "s": "us" if word == "let" else "is"}
    return f"{word} {(_SPELLED | others)[ending]}"
