"""Read dates as people type them, and write them in ISO 8601."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta

_YEAR_FIRST = r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?: ?[日号])?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_TIME = r"(?:[Tt ,]*(\d\d?)(:\d\d(?::\d\d)?)(?:\.\d+)? ?([AaPp][Mm])? ?([Zz]|UTC|[+-][\d:]+)?)?"
_WORDED = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%Y%m%d")


def now() -> str:
    return from_timestamp(time.time())


def from_timestamp(seconds: float) -> str:
    """ISO 8601 in local time, to the second."""
    return datetime.fromtimestamp(int(seconds)).astimezone().isoformat()


def normalise(text: str) -> str:
    """ISO 8601 for any unambiguous spelling. Raises ValueError with the cause otherwise."""
    import unicodedata

    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if found := re.fullmatch(_YEAR_FIRST + _TIME, text):
        year, month, day = map(int, found.groups()[:3])
    elif found := re.fullmatch(_YEAR_LAST + _TIME, text):
        first, second, year = map(int, found.groups()[:3])
        month, day = sorted((first, second))
        if month != day <= 12:
            raise ValueError("it could be day/month or month/day")
    else:
        for spelling in _WORDED:
            with suppress(ValueError):
                return datetime.strptime(text.replace(",", ""), spelling).date().isoformat()
        raise ValueError("it is not a date")
    if not 1971 <= year <= 9998:
        raise ValueError("the year is out of range")
    calendar_day = date(year, month, day).isoformat()
    hour, rest, half, zone = found.groups()[3:]
    if hour is None:
        return calendar_day
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    zone = (zone or "").upper().replace("UTC", "Z")
    return datetime.fromisoformat(f"{calendar_day}T{hours:02}{rest}{zone}").isoformat()


def timestamp(when: str, *, end_of_day: bool = False) -> float:
    """Seconds since the epoch for a normalised date. With no zone it is local time."""
    moment = datetime.fromisoformat(when)
    if end_of_day and "T" not in when:
        moment += timedelta(days=1)
    return moment.timestamp()


def resolve(text: str, *, direction: int) -> str:
    """Like `normalise`, but a span (`12h`, `7d`, `2w`) counts forwards (1) or back (-1)."""
    if span := re.fullmatch(r"(\d{1,4}) ?([hdw])", text.strip().lower()):
        hours = int(span[1]) * {"h": 1, "d": 24, "w": 168}[span[2]] * direction
        return (datetime.now().astimezone() + timedelta(hours=hours)).isoformat(timespec="seconds")
    return normalise(text)


def has_passed(expires: str | None) -> bool:
    return bool(expires and timestamp(expires, end_of_day=True) <= time.time())
