"""The pull request for a proposal: its words, and the host's own program, `gh` or `glab`."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from memtool import platforms
from memtool.format import layout
from memtool.git import remote, urls
from memtool.git.repo import Repo, git_environment
from memtool.store import memory_changes
from memtool.store.memory_changes import Changed
from memtool.text import count

_SECONDS = 20
_MOST_LISTED = 40  # so that the description fits on a Windows command line
_FOOTER = (
    "Once this is merged, the team's coding assistants are given these memories. To reject it, "
    "close it and delete its branch."
)


class Words(NamedTuple):
    title: str
    description: str


class Opened(NamedTuple):
    """Where to find the pull request. `program` opened it; if None, the user has yet to."""

    link: str | None
    program: str | None


def words(repo: Repo, base: str, tip: str) -> Words:
    """Describe what `tip` changes. Memories are quoted as code, so that none mentions anyone."""
    changes = memory_changes.between(repo, base, tip)
    lines = [_line(change) for change in changes[:_MOST_LISTED]]
    if len(changes) > _MOST_LISTED:
        lines.append(f"- and {len(changes) - _MOST_LISTED} more")
    other_files = [path for path in repo.changes(base, tip) if not layout.is_memory(path)]
    if other_files:
        lines.append(f"- Other files: {_quoted(', '.join(other_files))}")
    return Words(_title(changes), "\n".join([*lines, "", _FOOTER]))


def _title(changes: Sequence[Changed]) -> str:
    if not changes:
        return "Update the team's memory store"
    if len(changes) == 1:
        title = memory_changes.excerpt(changes[0].latest.title, 80)
        return f"{changes[0].action.capitalize()} a memory: {title}"
    actions = Counter(change.action for change in changes)
    parts = [
        f"{action} {count(number, 'memory', 'memories')}" for action, number in actions.items()
    ]
    return ", ".join(parts).capitalize()


def _line(change: Changed) -> str:
    file = change.latest
    kind = " a guard" if file.field("guard").lower() == "true" else ""
    place = _quoted(layout.filed_under(file.path) or "global")
    line = f"- **{change.action.capitalize()}{kind}** in {place}: {_quoted(file.title)}"
    if change.reason:
        line += f"\n  Why: {_quoted(change.reason)}"
    return line


def _quoted(text: str) -> str:
    without_backticks = memory_changes.excerpt(text, 200).replace("`", "'")
    return f"`{without_backticks}`"


def create(repo: Repo, branch: str, base: str, text: Words) -> Opened:
    """Open the pull request with the first program that can, or else give the page that does."""
    url = remote.url_of(repo) or ""
    arguments = {
        "gh": ["pr", "create", "--head", branch, "--base", base, "--body"],
        "glab": ["mr", "create", "--yes", "-s", branch, "-b", base, "--description"],
    }
    for program in ("glab", "gh") if _is_gitlab(url) else ("gh", "glab"):
        output = _run(repo, program, *arguments[program], text.description, "--title", text.title)
        if output is not None:
            links = re.findall(r"https?://\S+", output)
            return Opened(urls.shown(links[-1]) if links else None, program)
    return Opened(_page_to_open(url, branch, base), None)


def update(repo: Repo, program: str, branch: str, text: Words) -> None:
    """Bring the title and description up to date. A failure leaves them as they were."""
    arguments = {
        "gh": ["pr", "edit", branch, "--body"],
        "glab": ["mr", "update", branch, "--description"],
    }
    _run(repo, program, *arguments[program], text.description, "--title", text.title)


def state(repo: Repo, program: str, branch: str) -> str:
    """Return what the host says of the pull request, such as "merged" or "closed"; else ""."""
    arguments = {
        "gh": ["pr", "view", branch, "--json", "state"],
        "glab": ["mr", "view", branch, "--output", "json"],
    }
    try:
        return str(json.loads(_run(repo, program, *arguments[program]) or "")["state"]).lower()
    except (ValueError, KeyError, TypeError):
        return ""


def _is_gitlab(url: str) -> bool:
    host = (urls.address(url) or "").removeprefix("ssh://").partition("/")[0]
    return "gitlab" in host


def _page_to_open(url: str, branch: str, base: str) -> str | None:
    """Return GitLab's page for a new merge request, or else the one that GitHub and Gitea use."""
    found = urls.split_remote(url)
    if not found:
        return None
    site = f"https://{found[0]}"
    if url.startswith("http"):  # its scheme and port are those of the web site too
        site = urls.without_login(url).rstrip("/").removesuffix(".git")
    if _is_gitlab(url):
        return f"{site}/-/merge_requests/new?merge_request%5Bsource_branch%5D={quote(branch)}"
    return f"{site}/compare/{quote(base)}...{quote(branch)}?expand=1"


def _run(repo: Repo, program: str, *arguments: str) -> str | None:
    """Return the program's output, or None if it is missing or fails. It may not ask anything."""
    path = platforms.find_program(program)
    if path is None:
        return None
    try:
        done = subprocess.run(
            [path, *arguments],
            cwd=repo.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=git_environment(),
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout
