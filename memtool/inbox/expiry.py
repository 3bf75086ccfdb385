"""Setting aside the candidates that nobody has decided on for a month, and bringing them back.

Their files stay in the inbox under another name, so `forget` and `backup` still cover them.
"""

import time
from contextlib import suppress
from pathlib import Path

from memtool.context import Context
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.inbox import candidates
from memtool.inbox.candidates import EXPIRED, Candidate
from memtool.store import location, reports
from memtool.text import count

_WAITING_DAYS = 30


def set_aside_old(ctx: Context) -> None:
    """Take the user's old candidates out of review, and say so in the next conversation.

    Age counts from when a candidate arrived or was last edited, not from when it was said.
    """
    arrived_before = time.time() - _WAITING_DAYS * 86400
    old = []
    with candidates.locked(ctx.repo):
        for candidate in candidates.read(ctx.repo):
            if not isinstance(candidate, Candidate) or candidate.is_handoff:
                continue
            memory = candidate.memory
            if not memory.visible_to(ctx.reader, memory.session):
                continue
            file = ctx.root / memory.path
            with suppress(FileNotFoundError):  # it is being reviewed right now
                if file.stat().st_mtime < arrived_before:
                    file.replace(ctx.root / f"{EXPIRED}{memory.short_id}-{file.name}")
                    old.append(memory)
    if old:
        message = (
            f"set aside {count(len(old), 'candidate')} that had waited {_WAITING_DAYS} days, "
            f"starting with {old[0].short_id}; `memtool review --expired` brings them back"
        )
        reports.save(ctx.repo, ctx.user, "review", message)


def bring_back(ctx: Context) -> int:
    """Return the candidates that were set aside to review, and say how many there were."""
    with candidates.locked(ctx.repo):
        expired = set_aside(ctx.repo)
        for file in expired:
            name = file.name.removeprefix(Path(EXPIRED).name)
            returned = file.replace(ctx.root / layout.INBOX / name)
            returned.touch()
    return len(expired)


def set_aside(repo: Repo) -> list[Path]:
    """Return the files of the candidates that were set aside."""
    return [repo.root / path for path in location.inbox_paths(repo) if path.startswith(EXPIRED)]
