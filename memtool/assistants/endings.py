"""Starting a capture when a conversation ends or is about to be compacted."""

from pathlib import Path

from memtool.assistants.events import HookEvent
from memtool.clients import folders, known
from memtool.git.repo import Repo
from memtool.store import detached


def start_capture(event: HookEvent, repo: Repo) -> None:
    """Detached, as clients kill a hook that is still running when they exit."""
    client = known.CLIENTS.get(event.client or "")
    transcript = _transcript(event, client)
    late = bool(client and client.writes_transcript_late)
    if not transcript or (event.name == "SessionEnd" and not (late or transcript.exists())):
        return  # nothing was said, or the client was told to keep no record
    if not late:
        transcript.open("rb").close()
    options = {name: event.flags.get(name) for name in ("--project", "--user")}
    named = [f"{k}={v}" for k, v in (options | {"--session": event.session}).items() if v]
    named += ["--late"] * late
    detached.start(repo.root, "capture", str(transcript), "--background", *named, cwd=event.cwd)


def _transcript(event: HookEvent, client: known.Client | None) -> Path | None:
    if event["transcript_path"]:
        return Path(event.cwd, event["transcript_path"])
    if not (client and event.client and event.session):
        return None
    if client.has_database:
        from memtool.capture.formats import opencode

        return next(iter(opencode.copies(lambda folder: True, event.session)), None)
    return folders.own_transcript(event.client, event.session)
