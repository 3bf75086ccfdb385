"""Which memories a read may see."""

from __future__ import annotations

import json
import re
import time
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple


class Scope(NamedTuple):
    """By default: live memories of one project and global, for one user and conversation."""

    project: str | None = None
    user: str | None = None
    session: str | None = None
    all_projects: bool = False
    any_session: bool = False
    any_user: bool = False
    live: bool = True
    now: float | None = None
    statuses: Sequence[str] = ()
    types: Sequence[str] = ()
    importances: Sequence[str] = ()
    tags: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    phrases: Sequence[str] = ()
    excluded: Sequence[str] = ()
    pinned: bool = False
    with_paths: bool = False
    linked: bool = False  # replaces another, is a copy of one, or contradicts one
    also_read: Sequence[str] = ()  # further projects, such as a submodule's parent

    @property
    def projects(self) -> tuple[str, ...]:
        """Every project that reads cover. Writes go to the first."""
        return tuple(filter(None, (self.project, *self.also_read)))

    def sql(self, importance_default: str) -> tuple[str, list[object]]:
        """A condition on the catalog's `memories` table, and its parameters."""
        clauses: list[tuple[object, ...]] = [("1",)]
        if self.live:
            clauses.append(("active = 1 AND expires > ?", self.now or time.time()))
        if not self.all_projects:
            clauses.append((f"project IN (''{', ?' * len(self.projects)})", *self.projects))
        if not self.any_user:
            clauses.append(("user IN ('', ?)", (self.user or "").casefold()))
        if not self.any_session:
            clauses.append(("only_session IN ('', ?)", self.session or ""))
        importances = [*self.importances, *[""] * (importance_default in self.importances)]
        choices = {"status": self.statuses, "type": self.types, "importance": importances}
        for column, values in choices.items():
            if values:
                clauses.append(
                    (f"{column} IN (SELECT value FROM json_each(?))", json.dumps(values))
                )
        clauses += [("instr(tags, ?)", f"\n{fold(tag)}\n") for tag in self.tags]
        clauses += [("updated >= ?", self.since)] if self.since else []
        clauses += [("updated < ?", self.until)] if self.until else []
        says = "(instr(folded, ?) AND has_phrase(folded, ?))"
        clauses += [(says, fold(text), fold(text)) for text in self.phrases]
        clauses += [(f"NOT {says}", fold(text), fold(text)) for text in self.excluded]
        clauses += [("pinned",)] if self.pinned else []
        clauses += [("has_paths",)] if self.with_paths else []
        clauses += [("linked",)] if self.linked else []
        return " AND ".join(str(c[0]) for c in clauses), [v for c in clauses for v in c[1:]]


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def has_phrase(folded: str, phrase: str) -> bool:
    """Whether the phrase occurs, and not as part of a longer Latin word."""
    before = r"(?<![a-z0-9])" if re.match(r"[a-z0-9]", phrase) else ""
    after = r"(?![a-z0-9])" if re.search(r"[a-z0-9]$", phrase) else ""
    return re.search(before + re.escape(phrase) + after, folded) is not None
