"""The SQL conditions that select the memories of a `Scope` from the catalog."""

import json
import re
import time
import zlib

from memtool.index.scope import Scope
from memtool.text import fold

JSON_LIST = "(SELECT value FROM json_each(?))"  # takes a whole list as one parameter
# The values of the column `linked`, apart from 0.
REPLACES = 1
OPPOSES = 2

_HAS_PHRASE = "(instr(folded, ?) AND has_phrase(folded, ?))"  # `instr` spares most calls to Python


class Where:
    """Conditions that must all hold, and their parameters."""

    def __init__(self) -> None:
        self._conditions: list[str] = []
        self.parameters: list[object] = []

    def add(self, condition: str, *parameters: object) -> None:
        self._conditions.append(condition)
        self.parameters.extend(parameters)

    def sql(self) -> str:
        return " AND ".join(self._conditions)


def add_scope(where: Where, scope: Scope, importance_default: str) -> None:
    """Add a condition for each restriction that the scope makes."""
    _add_visibility(where, scope)
    _add_search_filters(where, scope, importance_default)
    _add_kinds(where, scope)
    if scope.ids is not None:
        where.add(f"id IN {JSON_LIST}", json.dumps(scope.ids))
    if scope.text is not None:
        where.add("digest = ?", text_digest(scope.text))
    if scope.ref:
        where.add("(name = ? OR path = ? OR id BETWEEN ? AND ?)", *scope.ref)


def index_hint(scope: Scope) -> str:
    """Return the clause that makes SQLite use a small partial index, if one fits the scope."""
    if scope.pinned:
        return "INDEXED BY by_pinned"
    if scope.watched:
        return "INDEXED BY by_watched"
    if scope.with_names:
        return "INDEXED BY by_names"
    if scope.linked:
        return "INDEXED BY by_links"
    return ""


def text_digest(text: str) -> int:
    """Return a number that is equal for texts that differ only in white space."""
    return zlib.crc32(" ".join(text.split()).encode(errors="replace"))


def has_phrase(folded: str, phrase: str) -> bool:
    """Return whether the phrase occurs, and not as part of a longer Latin word."""
    pattern = re.escape(phrase)
    if re.match(r"[a-z0-9]", phrase):
        pattern = rf"(?<![a-z0-9]){pattern}"
    if re.search(r"[a-z0-9]$", phrase):
        pattern = rf"{pattern}(?![a-z0-9])"
    return re.search(pattern, folded) is not None


def _add_visibility(where: Where, scope: Scope) -> None:
    """An empty project, user or conversation means that the memory is for all of them."""
    if scope.live:
        where.add("active = 1 AND expires > ?", scope.now or time.time())
    if not scope.all_projects:
        placeholders = ", ?" * len(scope.projects)
        where.add(f"project IN (''{placeholders})", *scope.projects)
    if scope.withheld and not scope.all_projects:
        where.add("?", False)  # with a literal, SQLite would refuse the index hints
    if scope.own_project:
        where.add("project = ?", scope.project or "")
    if not scope.any_user:
        where.add("user IN ('', ?)", (scope.user or "").casefold())
    if not scope.any_session:
        where.add("only_session IN ('', ?)", scope.session or "")
    if scope.hidden and scope.live and not scope.all_projects:
        where.add(f"id NOT IN {JSON_LIST}", json.dumps(scope.hidden))


def _add_search_filters(where: Where, scope: Scope, importance_default: str) -> None:
    if scope.statuses:
        where.add(f"status IN {JSON_LIST}", json.dumps(scope.statuses))
    if scope.types:
        where.add(f"type IN {JSON_LIST}", json.dumps(scope.types))
    if scope.importances:
        importances = list(scope.importances)
        if importance_default in importances:
            importances.append("")  # a memory that states none has the default
        where.add(f"importance IN {JSON_LIST}", json.dumps(importances))
    if scope.since:
        where.add("updated >= ?", scope.since)
    if scope.until:
        where.add("updated < ?", scope.until)
    for tag in scope.tags:
        where.add("instr(tags, ?)", f"\n{fold(tag)}\n")
    for phrase in map(fold, scope.phrases):
        where.add(_HAS_PHRASE, phrase, phrase)
    for phrase in map(fold, scope.excluded):
        where.add(f"NOT {_HAS_PHRASE}", phrase, phrase)


def _add_kinds(where: Where, scope: Scope) -> None:
    if scope.pinned:
        where.add("pinned")
    if scope.with_paths:
        where.add("has_paths")
    if scope.with_names:
        where.add("names != ''")
    if scope.watched:
        where.add("watched")
    if scope.linked:
        where.add("linked")
    if scope.active:
        where.add("active")
    if scope.misfiled:
        where.add("status IN ('superseded', 'archived') AND path GLOB '*/active/*.md'")
