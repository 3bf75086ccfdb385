"""Starting a capture when a conversation ends or is about to be compacted."""

from pathlib import Path

from memtool.assistants.events import HookEvent
from memtool.clients import known
from memtool.git.repo import Repo
from memtool.store import detached, settings


def start_capture(event: HookEvent, repo: Repo) -> None:
    """Start it detached, as clients kill a hook that is still running when they exit."""
    if not _has_transcript(event) or not settings.load(repo)["capture.auto"]:
        return
    options = {
        "--project": event.flags.get("--project"),
        "--user": event.flags.get("--user"),
        "--session": event.session,
    }
    arguments = ["capture", event.transcript, "--background"]
    for name, value in options.items():
        if value:
            arguments.append(f"{name}={value}")
    if known.get(event.client).writes_transcript_late:
        arguments.append("--late")
    detached.start(repo.root, *arguments, cwd=event.cwd)


def _has_transcript(event: HookEvent) -> bool:
    """Return whether there is anything to capture. Raise if it is there but cannot be read."""
    client = known.get(event.client)
    if not event.transcript:
        return False
    if client.writes_transcript_late:
        return True

    database = client.database()
    if database and database.session_in(event.transcript):
        return event.session in database.sessions()

    file = Path(event.transcript)
    if event.name == "SessionEnd" and not file.exists():
        return False  # nothing was said, or the client was told to keep no record
    file.open("rb").close()
    return True
