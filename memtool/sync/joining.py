"""The team store that a repository names in `.memtool.yaml`: offering it, and naming one there.

Nothing here contacts the store. `stores.store_add` does, once the user has agreed.
"""

import os
from pathlib import Path

from memtool import files, state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL
from memtool.git import remote, urls
from memtool.store import reports, team_file
from memtool.text import short_hash


def store_with(ctx: Context, url: str) -> str | None:
    """Return the name of the store that has this remote, if there is one."""
    for name, repo in ctx.repos().items():
        known = team_file.joined_url(repo) or remote.url_of(repo)
        if known and urls.same(url, known):
            return name
    return None


def offer(ctx: Context, *, again: bool = False) -> str | None:
    """Return the URL that this repository names, unless the user has that store.

    Without `again`, one that `mark_offered` has recorded is left out too. A faulty file raises.
    """
    url = team_file.read(ctx.checkout())
    if url is None:
        return None
    if not again and _marker(ctx, url).exists():
        return None
    return None if store_with(ctx, url) else url


def mark_offered(ctx: Context, url: str) -> None:
    """Record that the user has been offered this store, so that they are not asked again."""
    files.write(_marker(ctx, url), b"")


def report_offer(ctx: Context) -> None:
    """Leave the offer, or what is wrong with the file, for the user to be told once."""
    try:
        url = offer(ctx)
    except (MemtoolError, OSError) as error:
        if not _marker(ctx, str(error)).exists():
            reports.save(ctx.repo, ctx.user, "team", str(error))
            mark_offered(ctx, str(error))
        return
    if url:
        message = (
            f'this repository names a team store, "{url}". To read its memories in the '
            "repositories that name it, run `memtool store add` here"
        )
        reports.save(ctx.repo, ctx.user, "team", message)
        mark_offered(ctx, url)


def url_to_name(ctx: Context, store: str) -> str | None:
    """Return the URL with which this repository could name a store, if it names none yet."""
    checkout = ctx.checkout()
    if not checkout.is_repository or os.path.lexists(checkout.root / team_file.NAME):
        return None
    url = remote.url_of(ctx.repo_of(store))
    if store == PERSONAL or not url:
        return None
    try:
        return team_file.checked(urls.without_login(url), checkout.root)
    except MemtoolError:  # teammates would be refused it
        return None


def name_in_repository(ctx: Context, store: str) -> Path:
    """Write `.memtool.yaml` for this store, and return its path. The user commits it."""
    from memtool.format import yamltext  # a conversation's start imports this module

    url = url_to_name(ctx, store)
    if url is None:
        cause = f"{team_file.NAME} cannot be written for {store} here"
        fix = "run this in a repository that has no such file, for a store with a plain URL"
        raise MemtoolError(cause, fix)
    file = ctx.checkout().root / team_file.NAME
    comment = "# The team's memtool store. To join it, run `memtool store add` here.\n"
    files.write(file, (comment + yamltext.dump({"team": url})).encode())
    return file


def _marker(ctx: Context, text: str) -> Path:
    return state.OFFERED_TEAMS.of(ctx.repo) / short_hash(text)
