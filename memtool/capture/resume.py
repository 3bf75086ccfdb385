"""Going on by itself with a reading of a repository's past that was stopped."""

import os
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from memtool import state
from memtool.capture import accounts
from memtool.context import Context
from memtool.store import checkouts, detached
from memtool.text import digest

Kind = Literal["past", "commits"]  # each is a flag of `capture`


class _Unfinished(NamedTuple):
    kind: Kind
    folder: str
    project: str | None
    capped_on: str  # the day on which the daily cap stopped it, if it did


def start(ctx: Context, kind: Kind) -> None:
    """Read this repository's earlier conversations, or its commits, in a background process.

    Conversations get the daily cap first, so commits wait for any that are still to be read.
    """
    note_unfinished(ctx, kind)
    if kind == "past" or not accounts.file(ctx.repo, _name(ctx, "past")).exists():
        _start(ctx, _Unfinished(kind, str(ctx.cwd), ctx.named_project, ""))


def start_waiting_commits(ctx: Context) -> None:
    """Start the reading of this repository's commits, if it waited for the conversations."""
    if accounts.file(ctx.repo, _name(ctx, "commits")).exists():
        start(ctx, "commits")


def note_unfinished(ctx: Context, kind: Kind, *, capped: bool = False) -> None:
    """Record that this reading has more to do."""
    capped_on = date.today().isoformat() if capped else ""
    unfinished = _Unfinished(kind, str(ctx.cwd), ctx.named_project, capped_on)
    accounts.save(ctx.repo, _name(ctx, kind), unfinished)


def note_finished(ctx: Context, kind: Kind) -> None:
    accounts.file(ctx.repo, _name(ctx, kind)).unlink(missing_ok=True)


def start_unfinished(ctx: Context) -> None:
    """Start each of this user's unfinished readings, unless the cap has stopped it today."""
    if not ctx.settings["capture.auto"]:
        return
    by_folder: dict[str, _Unfinished] = {}
    for file in state.CAPTURE.of(ctx.repo).glob(f"{_prefix(ctx)}-*.json"):
        row = accounts.load(ctx.repo, file.stem)
        if not row:
            continue
        unfinished = _Unfinished(*row)
        if not os.path.isdir(unfinished.folder):
            file.unlink(missing_ok=True)
        elif unfinished.kind == "past" or unfinished.folder not in by_folder:
            by_folder[unfinished.folder] = unfinished

    today = date.today().isoformat()
    for unfinished in by_folder.values():
        if unfinished.capped_on != today and not checkouts.is_off(Path(unfinished.folder)):
            _start(ctx, unfinished)


def _start(ctx: Context, unfinished: _Unfinished) -> None:
    options = {"--project": unfinished.project, "--user": ctx.user}
    flags = [f"{name}={value}" for name, value in options.items() if value]
    arguments = ["capture", f"--{unfinished.kind}", "--background", *flags]
    with suppress(OSError):  # the record stays for the next capture
        detached.start(ctx.root, *arguments, cwd=unfinished.folder)


def _prefix(ctx: Context) -> str:
    return f"unfinished-{digest(ctx.user) or 'all'}"


def _name(ctx: Context, kind: Kind) -> str:
    # In hexadecimal, because `digest` ignores case and a path may not be valid text.
    place = os.fsencode(ctx.checkout().root).hex()
    return f"{_prefix(ctx)}-{kind}-{digest(place)}"
