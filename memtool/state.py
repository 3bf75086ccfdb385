"""Every file and folder that memtool keeps in a store's `.git/memtool/`, on this machine only.

Declare a new one here. `backup` and `forget` go by this list, so neither can miss it.
"""

from pathlib import Path
from typing import Literal, NamedTuple, Protocol


class _Repository(Protocol):
    state: Path


class Record(NamedTuple):
    """A file or folder, or a glob for several, and what `backup` and `forget` do with it.

    `forget` deletes `all` of it, the `matching` files that have a forgotten id or text, only the
    `entries` about the forgotten memories (which needs code in `forget/cleanup.py`), or `nothing`.
    Whatever still quotes the text after that is named to the user.
    """

    name: str
    backed_up: bool = False
    forget: Literal["all", "matching", "entries", "nothing"] = "nothing"

    def of(self, repo: _Repository) -> Path:
        """Return this record's path in a store."""
        return repo.state / self.name


# Caches. `forget` rebuilds the first two from what is left.
INDEX = Record("index")
VECTORS = Record("vectors")
CHANGELOG = Record("index/*.db*", forget="all")
SETTINGS = Record("settings.json")
LOCAL_SETTINGS_CHECKED = Record("untracked.json")
CHECKOUTS = Record("checkouts")
AUTHORS = Record("authors.json", forget="all")
INBOX_SUMMARY = Record("inbox.json", forget="all")
CONVERSATIONS = Record("conversations", forget="matching")

# Records of what happened here, and of what the user decided.
USAGE = Record("usage.db", backed_up=True, forget="entries")
DRAFTS = Record("drafts", backed_up=True, forget="entries")
FAILURES = Record("failures.jsonl", backed_up=True, forget="all")  # a message may quote any text
FAILURES_SHOWN = Record("shown.json", backed_up=True)
CAPTURE = Record("capture", backed_up=True)
REPORTS = Record("reports", backed_up=True, forget="entries")
FOLLOWED = Record("followed", backed_up=True)  # the imported rules of each branch, as hashes
LOOKS = Record("looks", backed_up=True, forget="matching")  # at memories that may be stale
REVIEWED = Record("settled", backed_up=True)
TRUSTED = Record("trusted", backed_up=True)
ROUTES = Record("routes.json", backed_up=True)
LEARNED = Record("learned", backed_up=True, forget="matching")
RESTATED = Record("restated", backed_up=True, forget="matching")
CLIENTS = Record("clients.json", backed_up=True)
AGREED_REMOTE = Record("agreed-remote.json", backed_up=True)
TOMBSTONES_SEEN = Record("clean.json", backed_up=True)
REMOTE_HOLDS = Record("remote-holds", backed_up=True)  # any fetch may bring forgotten text back
SENT_COMMITS = Record("sent.json", backed_up=True)  # the last commits that the remote was seen with
KEPT_ASIDE = Record("kept-aside", backed_up=True)  # own lines of memories that others forgot
WRITTEN_WHILE_OFF = Record("written-while-off", backed_up=True, forget="matching")
MADE_HERE = Record("made-here.json", forget="all")
LAST_ERASURE = Record("last-erasure")  # only its time counts
LAST_REVIEWED = Record("last-reviewed")  # when the last commit that a review dropped was made
RECEIVED = Record("received.json")
UNREACHABLE = Record("unreachable")
SITES = Record("sites")
JOINED = Record("joined", backed_up=True)  # the URL by which a repository named this team store
OFFERED_TEAMS = Record("offered-teams", backed_up=True)
PROPOSAL = Record("proposal.json", backed_up=True)

# Work in progress. Whoever finds one after a crash finishes or undoes the work.
JOURNAL = Record("journal.json", backed_up=True)
TO_ENRICH = Record("to-enrich", forget="matching")
ERASING = Record("erasing", backed_up=True)
CLONING = Record("cloning")
RECEIVING = Record("receive.started")
CATCHING_UP = Record("catch-up.started")
GIT_RUNNING = Record("git-running-*")  # an empty file for each git command of ours, while it runs
MESSAGE = Record("message", forget="all")
SCRATCH = Record("scratch-*")
HALF_WRITTEN = Record(".*.memtool-tmp", forget="all")
LOCKS = Record("*.lock")

RECORDS = [value for value in list(globals().values()) if isinstance(value, Record)]


def lock(repo: _Repository, name: str) -> Path:
    """Return the path of the store's lock file with this name."""
    return repo.state / f"{name}.lock"
