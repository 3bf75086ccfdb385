"""The personal store's list of the user's team stores, from which another machine offers them.

Each is a file that holds the URL, named for the store and that URL, so two machines never clash.
"""

import re
from contextlib import suppress

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.git import remote, urls
from memtool.git.log import Message
from memtool.store import create, location, transaction
from memtool.text import short_hash

_FOLDER = "teams"


def record(ctx: Context) -> None:
    """List the mounted stores that are not listed yet. If that fails, a sync tries again."""
    listed = {name for name, _ in _listed(ctx).values()}
    mounted = location.teams(ctx.root)
    new = {n: url for n in mounted.keys() - listed if (url := remote.url_of(mounted[n]))}
    if new and not ctx.repo.tree("HEAD", create.TEAM):
        with suppress(MemtoolError), transaction.begin(ctx.repo) as tx:
            for name, url in new.items():
                url = _without_login(url)
                tx.write(f"{_FOLDER}/{name}.{short_hash(url, 6)}.md", f"{url}\n".encode())
            tx.commit(Message("mount", ", ".join(sorted(new))))


def drop(ctx: Context, name: str) -> None:
    if paths := [path for path, (listed, _) in _listed(ctx).items() if listed == name]:
        with transaction.begin(ctx.repo) as tx:
            for path in paths:
                tx.read(path)
                tx.write(path, None)
            tx.commit(Message("mount", f"no longer {name}"))


def unmounted(ctx: Context) -> list[dict[str, str]]:
    """The `name` and `url` of each team store that only the user's other machines have."""
    repos = ctx.repos()
    here = [*filter(None, map(remote.url_of, repos.values()))]
    return [
        {"name": name, "url": url}
        for name, url in dict(_listed(ctx).values()).items()
        if name not in repos and not any(urls.same(url, other) for other in here)
    ]


def _listed(ctx: Context) -> dict[str, tuple[str, str]]:
    """By path, each name and URL."""
    found = {}
    for entry, data in ctx.repo.read(ctx.repo.tree("HEAD", _FOLDER)).items():
        named = re.fullmatch(rf"{_FOLDER}/([\w-]+)\.\w{{6}}\.md", entry.path)
        url = data.decode("utf-8-sig", "replace").strip()
        if named and url.isprintable() and url[:1] not in ("", "-"):
            found[entry.path] = named[1], url
    return found


def _without_login(url: str) -> str:
    """An ssh user's name is part of the address. Over HTTP it may be a token."""
    url = re.sub(r"(?i)^(https?://)(?:[^/]*@)?([^?]*).*", r"\1\2", url)
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", url)
