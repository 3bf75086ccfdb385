"""Find the date in a phrase that a person wrote."""

import re
from contextlib import suppress

from memtool import dates

_MAX_SEARCHED = 200  # characters

_IN_DIGITS = re.compile(
    r"""
    (?<![\d-])
    ( \d{4} [ ]?[-/.年][ ]? \d\d? [ ]?[-/.月][ ]? \d\d?   # 2021-03-03, 2021 年 3 月 3
    | \d\d? [-/.] \d\d? [-/.] \d{4}                       # 23.03.2021, 3/23/2021
    | (?:19|20)\d\d [01]\d [0-3]\d                        # 20210303
    )
    (?!\d)
    """,
    re.VERBOSE,
)
_IN_WORDS = re.compile(
    r"""
    \b (?: (?P<day_before>\d\d?) (?:st|nd|rd|th)? (?:[ ]of)? [ .-]+ )?   # 3rd of
    (?P<month> (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [a-z]* ) [ .,-]+
    (?: (?P<day_after>\d\d?) (?:st|nd|rd|th)? [ ,]+ )?                   # 3rd,
    (?P<year>\d{4}) \b
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A year and a month with no day: `2021-03` or `2021年3月`.
_YEAR_AND_MONTH = re.compile(r"^(?P<year>\d{4}) ?[-/年] ?(?P<month>\d\d?)(?![\d/-])")


def first_in(text: str) -> str:
    """Return the first date in a phrase such as `Monday, March 3rd, 2021`, in ISO form.

    A month stands for its first day. Raises ValueError if there is no date or it is ambiguous.
    """
    text = text[:_MAX_SEARCHED]
    with suppress(ValueError):
        return dates.normalise(text)

    found = []  # where each date starts, and a spelling of it that `normalise` reads
    for match in _IN_DIGITS.finditer(text):
        found.append((match.start(), match[1]))
    for match in _IN_WORDS.finditer(text):
        day = match["day_before"] or match["day_after"] or "1"
        found.append((match.start(), f"{day} {match['month'][:3]} {match['year']}"))
    if found:
        _, earliest = min(found)
        return dates.normalise(earliest)

    month = _YEAR_AND_MONTH.match(text)
    if month:
        return dates.normalise(f"{month['year']}-{month['month']}-1")
    return dates.normalise(text)  # which raises the error that says why
