"""Which store, user, project and subagent a hook event is for."""

import os

from memtool.assistants.events import HookEvent
from memtool.git.repo import Repo
from memtool.store import location


def repo(event: HookEvent) -> Repo:
    return Repo(location.home(event.flags.get("--home")))


def user(event: HookEvent) -> str | None:
    return event.flags.get("--user") or os.environ.get("MEMTOOL_USER") or None


def project(event: HookEvent) -> str | None:
    return event.flags.get("--project") or os.environ.get("MEMTOOL_PROJECT")


def agent(event: HookEvent) -> str | None:
    """Return the name of the subagent, or None for the main conversation."""
    if event["agent_id"]:
        return event["agent_id"]
    return "subagent" if event.name == "SubagentStart" else None
