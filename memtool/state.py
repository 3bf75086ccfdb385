"""Every file and folder that memtool keeps in a store's `.git/memtool/`, on this machine only.

Declare a new one here. `backup` and `forget` go by this list, so neither can miss it.
"""

from pathlib import Path
from typing import Literal, NamedTuple, Protocol


class _Repository(Protocol):
    state: Path


class Item(NamedTuple):
    """`name` may be a glob. `forget` deletes all of an item, what names the memory, or nothing."""

    name: str
    backed_up: bool = False
    forget: Literal["all", "by id", "nothing"] = "nothing"

    def of(self, repo: _Repository) -> Path:
        return repo.state / self.name


# Caches. `forget` rebuilds the first two from what is left.
INDEX = Item("index")
VECTORS = Item("vectors")
CHANGELOG = Item("index/*.db*", forget="all")
SETTINGS = Item("settings.json")
LOCAL_SETTINGS_CHECKED = Item("untracked.json")
CHECKOUTS = Item("checkouts")
INBOX_SUMMARY = Item("inbox.json", forget="all")
CONVERSATIONS = Item("conversations", forget="by id")

# Records of what happened here, and of what the user decided.
USAGE = Item("usage.db", backed_up=True, forget="by id")
DRAFTS = Item("drafts", backed_up=True, forget="by id")
FAILURES = Item("failures.jsonl", backed_up=True, forget="all")  # a message may quote any text
FAILURES_SHOWN = Item("shown.json", backed_up=True)
CAPTURE = Item("capture", backed_up=True)
REVIEWED = Item("settled", backed_up=True)
TRUSTED = Item("trusted", backed_up=True)
ROUTES = Item("routes.json", backed_up=True)
CLIENTS = Item("clients.json", backed_up=True)
AGREED_REMOTE = Item("agreed-remote.json", backed_up=True)
TOMBSTONES_SEEN = Item("clean.json", backed_up=True)
REMOTE_HOLDS = Item("remote-holds", backed_up=True)  # any fetch may bring forgotten text back
SITES = Item("sites")

# Work in progress. Whoever finds one after a crash finishes or undoes the work.
JOURNAL = Item("journal.json", backed_up=True)
TO_ENRICH = Item("to-enrich", forget="by id")
ERASING = Item("erasing", backed_up=True)
CLONING = Item("cloning")
CATCHING_UP = Item("catch-up.started")
MESSAGE = Item("message", forget="all")
SCRATCH = Item("scratch-*")
HALF_WRITTEN = Item(".*.memtool-tmp", forget="all")
LOCKS = Item("*.lock")

ITEMS = [value for value in list(globals().values()) if isinstance(value, Item)]


def lock(repo: _Repository, name: str) -> Path:
    return repo.state / f"{name}.lock"
