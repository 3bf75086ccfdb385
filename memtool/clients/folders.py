"""Earlier names, until their callers have moved to `known` and `rule_files`."""

from collections.abc import Iterator
from pathlib import Path

from memtool.clients import known
from memtool.clients.known import CLIENTS as CLIENTS
from memtool.clients.known import claude
from memtool.clients.rule_files import MAX_INCLUDE_DEPTH as MAX_INCLUDE_DEPTH
from memtool.clients.rule_files import included_by as included_by
from memtool.clients.rule_files import loads_itself as loads_itself

CLAUDE_MEMORY = claude.CLIENT.notes_source
claude_project = claude.CLIENT.project_folder
claude_memory = claude.CLIENT.notes_folder


def of_user(client: str) -> Path:
    return known.get(client).user_folder()


def transcripts() -> Iterator[Path]:
    for client in known.each():
        if client.transcripts:
            yield from filter(Path.is_file, client.user_folder().glob(client.transcripts))
