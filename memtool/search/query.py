"""The syntax of `search`: phrases, exclusions and field filters. A prompt is never read so."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from memtool import dates
from memtool.errors import MemtoolError
from memtool.format.memory import IMPORTANCES, STATUSES, TYPES

CHOICES = {
    "type": ("types", TYPES),
    "importance": ("importances", IMPORTANCES),
    "status": ("statuses", STATUSES),
}
_FILTERS = ("tag", "tags", *CHOICES, "since", "until")
_TOKEN = re.compile(
    r"(?<!\S)(?P<field>tag|type|importance|status|since|until)[:：](?P<value>\"[^\"]+\"|\S+)"
    r"|(?<!\S)-(?P<excluded>[\"“][^\"“”]+[\"”]|\w\S+)"
    r"|[\"“](?P<phrase>[^\"“”]+)[\"”]",
    re.IGNORECASE,
)
MAX_PROMPT = 1_000_000  # characters


def parse(
    query: str, filters: Mapping[str, Any], occurs: Callable[[str], object] = lambda phrase: False
) -> tuple[str, dict[str, Any]]:
    """The text to rank by, and the `Scope` fields that the query and the filters set.

    If `rm -rf` `occurs` in a memory, the dash is a command's option and excludes nothing.
    """
    if unknown := set(filters) - set(_FILTERS):
        raise MemtoolError(f"there is no filter `{min(unknown)}`", f"use {', '.join(_FILTERS)}")
    stated = {name: _listed(value) for name, value in filters.items() if value}
    phrases, excluded = [], []

    def take(token: re.Match[str]) -> str:
        if token["field"]:
            stated.setdefault(token["field"].lower(), []).extend(_listed(token["value"].strip('"')))
        elif token["excluded"]:
            before = query[: token.start()].split()[-1:]
            if before and occurs(f"{before[0]} {token[0]}"):
                return token[0]
            excluded.append(token["excluded"].strip('"“”'))
        else:
            phrases.append(token["phrase"])
        return token["phrase"] or ""

    text = _TOKEN.sub(take, query).strip()
    scope: dict[str, Any] = {"phrases": phrases, "excluded": excluded}
    for name, values in stated.items():
        if name in CHOICES:
            field, allowed = CHOICES[name]
            scope[field] = [value.lower() for value in values]
            if unknown := set(scope[field]) - set(allowed):
                raise MemtoolError(
                    f"`{name}` cannot be {min(unknown)}", f"use {', '.join(allowed)}"
                )
        elif name in ("tag", "tags"):
            scope.setdefault("tags", []).extend(value.removeprefix("#") for value in values)
        else:
            scope[name] = moment(", ".join(values), end_of_day=name == "until")
    return text, scope | ({"live": False} if "statuses" in scope else {})


def moment(when: str, *, end_of_day: bool) -> float:
    try:
        return dates.timestamp(dates.resolve(when, direction=-1), end_of_day=end_of_day)
    except ValueError as error:
        fix = "write a date such as 2026-03-02, or a span such as 7d"
        raise MemtoolError(f"cannot read the date {when!r}: {error}", fix) from None


def _listed(value: str | Iterable[str]) -> list[str]:
    parts = value if isinstance(value, Iterable) and not isinstance(value, str) else [str(value)]
    return [item.strip() for part in parts for item in re.split("[,，]", part) if item.strip()]


def check_length(text: str) -> None:
    if len(text) > MAX_PROMPT:
        raise MemtoolError(f"a prompt may hold at most {MAX_PROMPT:,} characters", "shorten it")
