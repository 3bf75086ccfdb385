"""Read dates as people type them, and write them in ISO 8601."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta

_YEAR_FIRST = r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?[日号])?"
_YEAR_LAST = r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})"
_OPTIONAL_TIME = (
    r"(?:[Tt ,]*(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d)?)(?:\.\d+)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>[Zz]|UTC|[+-][\d:]+)?)?"
)
_OTHER_FORMATS = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%Y%m%d")
_HOURS_IN = {"h": 1, "d": 24, "w": 168}


def now() -> str:
    """Return the present time in ISO 8601."""
    return from_timestamp(time.time())


def from_timestamp(seconds: float) -> str:
    """Return a time in ISO 8601, in the local zone and to the second."""
    return datetime.fromtimestamp(int(seconds)).astimezone().isoformat()


def normalise(text: str) -> str:
    """Return ISO 8601 for any unambiguous spelling. Otherwise raise ValueError with the cause."""
    import unicodedata

    text = " ".join(unicodedata.normalize("NFKC", text).split())
    found = re.fullmatch(_YEAR_FIRST + _OPTIONAL_TIME, text)
    if found:
        return _iso_format(found, int(found["month"]), int(found["day"]))

    found = re.fullmatch(_YEAR_LAST + _OPTIONAL_TIME, text)
    if found:
        # The order is certain only if the numbers are equal, or one is too large for a month.
        month, day = sorted([int(found["first"]), int(found["second"])])
        if day <= 12 and day != month:
            raise ValueError("it could be day/month or month/day")
        return _iso_format(found, month, day)

    for spelling in _OTHER_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), spelling).date().isoformat()
    raise ValueError("it is not a date")


def _iso_format(found: re.Match[str], month: int, day: int) -> str:
    """Return a matched date in ISO 8601, with its time of day if it has one."""
    year = int(found["year"])
    if not 1971 <= year <= 9998:
        raise ValueError("the year is out of range")
    calendar_day = date(year, month, day).isoformat()
    if found["hour"] is None:
        return calendar_day
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
        if found["half"].lower() == "pm":
            hour += 12
    zone = (found["zone"] or "").upper().replace("UTC", "Z")
    return datetime.fromisoformat(f"{calendar_day}T{hour:02}{found['rest']}{zone}").isoformat()


def timestamp(when: str, *, end_of_day: bool = False) -> float:
    """Return the seconds since the epoch for a normalised date. With no zone it is local time."""
    parsed = datetime.fromisoformat(when)
    if end_of_day and "T" not in when:
        parsed += timedelta(days=1)
    return parsed.timestamp()


def resolve(text: str, *, direction: int) -> str:
    """Like `normalise`, but also read a span (`12h`, `7d`, `2w`) as ahead (1) or ago (-1)."""
    span = re.fullmatch(r"(\d{1,4}) ?([hdw])", text.strip().lower())
    if not span:
        return normalise(text)
    number, unit = span.groups()
    offset = timedelta(hours=int(number) * _HOURS_IN[unit] * direction)
    return (datetime.now().astimezone() + offset).isoformat(timespec="seconds")


def has_passed(expires: str | None) -> bool:
    """Return whether an expiry is in the past. A date with no time lasts to the end of its day."""
    if not expires:
        return False
    return timestamp(expires, end_of_day=True) <= time.time()
