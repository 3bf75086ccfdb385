"""`.memtool.yaml`, in which a code repository names its team's store.

The repository may be a stranger's, so the URL is checked before any use. A prompt may read this
file, so its one key is found without the YAML parser, which is slow to import.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.git import urls
from memtool.git.repo import Repo
from memtool.store import checkouts
from memtool.store.checkouts import Checkout

NAME = ".memtool.yaml"
_MAX_BYTES = 65_536
_MAX_URL_LENGTH = 300
_TEAM_LINE = r"""(?mx)
    ^ [ ]* ["']? team ["']? [ \t]* : \s+
    (?: "(?P<double>[^"\n]*)" | '(?P<single>[^'\n]*)' | (?P<plain>[^\s\#"'].*?) )
    [ \t]* (?: [ \t]\#.* )? $
"""
_FIX = "it needs one line such as `team: git@example.com:team/memories.git`"


def read(checkout: Checkout) -> str | None:
    """Return the URL that a repository names, or None without the file. Refuse an unsafe one."""
    file = checkout.root / NAME
    if not checkout.is_repository or not os.path.isfile(file):
        return None
    with file.open("rb") as stream:
        text = files.decode(stream.read(_MAX_BYTES), str(file))
    lines = list(re.finditer(_TEAM_LINE, text))
    if len(lines) != 1:
        raise MemtoolError("this file does not name exactly one team store", _FIX, str(file))
    url = lines[0]["double"] or lines[0]["single"] or lines[0]["plain"] or ""
    return checked(url, checkout.root)


def checked(url: str, root: Path) -> str:
    """Return the URL as git is to be given it, if the repository at `root` may name it."""
    file = str(root / NAME)
    is_printable = url.isprintable() and len(url) <= _MAX_URL_LENGTH
    if is_printable and urls.is_plain_remote(url):
        return url
    folder = urls.folder_of(url, root) if is_printable else None
    if folder is None:
        # The URL is not quoted, since it may hold a password.
        cause = "the team's URL must be a plain https, ssh or git address, with no login in it"
        raise MemtoolError(cause, _FIX, file)
    # A push to a folder runs that folder's hooks, and a repository can bring such a folder along.
    around = checkouts.root_of(folder.parent)
    if folder.is_relative_to(root) or (around and not checkouts.surrounds_home(around)):
        raise MemtoolError("the team's store may not be a folder in a repository", _FIX, file)
    return str(folder)


def mark_joined(repo: Repo, url: str) -> None:
    """Limit a team store to the repositories that name this URL."""
    files.write(state.JOINED.of(repo), url.encode())


def joined_url(repo: Repo) -> str | None:
    """Return the URL by which a store was joined, or None if the user added it by name."""
    marker = files.read(state.JOINED.of(repo))
    return None if marker is None else marker.decode()


def any_names(worked_in: Iterable[Checkout], url: str) -> bool:
    """Return whether one of these repositories names this URL. A faulty file names none."""
    for checkout in worked_in:
        try:
            named = read(checkout)
        except (MemtoolError, OSError):
            continue
        if named and (named == url or urls.same(named, url)):
            return True
    return False
