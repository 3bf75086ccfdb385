"""The personal store's list of the user's team stores, from which another machine offers them.

Each is a file that holds the URL, named for the store and that URL, so two machines never clash.
"""

import re
from contextlib import suppress
from typing import TypedDict

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.git import remote, urls
from memtool.git.log import Message
from memtool.store import create, location, team_file, transaction
from memtool.text import short_hash

_FOLDER = "teams"


class Team(TypedDict):
    name: str
    url: str


def record(ctx: Context) -> None:
    """List the mounted stores that are not listed yet. If that fails, a sync tries again."""
    listed = {team["name"] for team in _listed(ctx).values()}
    new = {}
    for name, repo in location.teams(ctx.root).items():
        url = None if name in listed else remote.url_of(repo)
        # A joined store is offered by its repository, and must not be added for all of them.
        if url and not team_file.joined_url(repo):
            new[name] = urls.without_login(url)
    # A personal store that is a clone of a team's would tell that team of the others.
    if not new or ctx.repo.tree("HEAD", create.TEAM):
        return
    with suppress(MemtoolError), transaction.begin(ctx.repo) as tx:
        for name, url in new.items():
            tx.write(f"{_FOLDER}/{name}.{short_hash(url, 6)}.md", f"{url}\n".encode())
        tx.commit(Message("mount", ", ".join(sorted(new))))


def drop(ctx: Context, name: str) -> None:
    """Take a team store off the list."""
    paths = [path for path, team in _listed(ctx).items() if team["name"] == name]
    if not paths:
        return
    with transaction.begin(ctx.repo) as tx:
        for path in paths:
            tx.read(path)
            tx.write(path, None)
        tx.commit(Message("mount", f"no longer {name}"))


def unmounted(ctx: Context) -> list[Team]:
    """The team stores that only the user's other machines have."""
    repos = ctx.repos()
    mounted_urls = [remote.url_of(repo) for repo in repos.values()]
    found = {}
    for team in _listed(ctx).values():
        has_its_url = any(url and urls.same(team["url"], url) for url in mounted_urls)
        if team["name"] not in repos and not has_its_url:
            found[team["name"]] = team
    return list(found.values())


def _listed(ctx: Context) -> dict[str, Team]:
    """The teams on the list, by the path of their file."""
    found = {}
    for entry, data in ctx.repo.read(ctx.repo.tree("HEAD", _FOLDER)).items():
        named = re.fullmatch(rf"{_FOLDER}/([\w-]+)\.\w{{6}}\.md", entry.path)
        url = data.decode("utf-8-sig", "replace").strip()
        if named and url and url.isprintable() and not url.startswith("-"):
            found[entry.path] = Team(name=named[1], url=url)
    return found
