"""The syntax of `search`: phrases, exclusions and field filters. A prompt is never read as this."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from memtool import dates
from memtool.errors import MemtoolError
from memtool.format.memory import IMPORTANCES, STATUSES, TYPES

MAX_PROMPT = 1_000_000  # characters
# For each filter with fixed values: the field of `Scope` that it sets, and the values.
CHOICES = {
    "type": ("types", TYPES),
    "importance": ("importances", IMPORTANCES),
    "status": ("statuses", STATUSES),
}
_FILTERS = ("tag", "tags", *CHOICES, "since", "until")
_TOKEN = (  # not compiled here, as every prompt imports this module
    r"(?<!\S)(?P<field>tag|type|importance|status|since|until)[:：](?P<value>\"[^\"]+\"|\S+)"
    r"|(?<!\S)-(?P<excluded>[\"“][^\"“”]+[\"”]|\w\S+)"
    r"|[\"“](?P<phrase>[^\"“”]+)[\"”]"
)

ScopeChanges = dict[str, Any]  # the arguments for `Library.within`


def parse(
    query: str, filters: Mapping[str, Any], occurs: Callable[[str], bool]
) -> tuple[str, ScopeChanges]:
    """Return the text to rank by, and the scope that the query and the filters set.

    `occurs` says whether some memory has a phrase. If one has `rm -rf`, the dash starts a
    command's option, and excludes nothing.
    """
    stated = _stated(filters)
    phrases = []
    excluded = []
    text = ""
    position = 0
    for token in re.finditer(_TOKEN, query, re.IGNORECASE):
        text += query[position : token.start()]
        position = token.end()
        if token["field"]:
            values = stated.setdefault(token["field"].lower(), [])
            values.extend(_listed(token["value"].strip('"')))
        elif token["phrase"]:
            phrases.append(token["phrase"])
            text += token["phrase"]
        else:
            words_before = query[: token.start()].split()
            if words_before and occurs(f"{words_before[-1]} {token[0]}"):
                text += token[0]
            else:
                excluded.append(token["excluded"].strip('"“”'))
    text += query[position:]
    return text.strip(), {"phrases": phrases, "excluded": excluded, **_scope(stated)}


def parse_filters(filters: Mapping[str, Any]) -> ScopeChanges:
    """Return the scope that these filters set."""
    return _scope(_stated(filters))


def check_length(text: str) -> None:
    """Refuse a prompt or a query that is too long."""
    if len(text) > MAX_PROMPT:
        raise MemtoolError(f"a prompt may hold at most {MAX_PROMPT:,} characters", "shorten it")


def _stated(filters: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the values of each filter that has any."""
    unknown = set(filters) - set(_FILTERS)
    if unknown:
        raise MemtoolError(f"there is no filter `{min(unknown)}`", f"use {', '.join(_FILTERS)}")
    return {name: _listed(value) for name, value in filters.items() if value}


def _scope(stated: dict[str, list[str]]) -> ScopeChanges:
    scope: ScopeChanges = {}
    for name, values in stated.items():
        if name in CHOICES:
            field, allowed = CHOICES[name]
            scope[field] = [value.lower() for value in values]
            unknown = set(scope[field]) - set(allowed)
            if unknown:
                fix = f"use {', '.join(allowed)}"
                raise MemtoolError(f"`{name}` cannot be {min(unknown)}", fix)
        elif name in ("tag", "tags"):
            scope.setdefault("tags", []).extend(value.removeprefix("#") for value in values)
        else:
            # A date such as "March 2, 2026" was cut at its comma.
            scope[name] = _timestamp(", ".join(values), end_of_day=name == "until")
    if "statuses" in scope:  # asking for a status is asking for more than live memories
        scope["live"] = False
    return scope


def _timestamp(when: str, *, end_of_day: bool) -> float:
    try:
        return dates.timestamp(dates.resolve(when, direction=-1), end_of_day=end_of_day)
    except ValueError as error:
        fix = "write a date such as 2026-03-02, or a span such as 7d"
        raise MemtoolError(f"cannot read the date {when!r}: {error}", fix) from None


def _listed(value: str | Iterable[str]) -> list[str]:
    """Return the items of a value, or of several, each of which may be a list with commas."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = ",".join(value)
    items = [item.strip() for item in re.split("[,，]", str(value))]
    return [item for item in items if item]
