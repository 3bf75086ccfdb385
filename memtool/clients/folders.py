"""Where each client keeps its own files, and which of them it loads by itself."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memtool.clients import known

CLAUDE_MEMORY = "claude-memory:"  # how the `source` of a note from Claude's memory folder starts
MAX_INCLUDE_DEPTH = 4
CLIENTS = tuple(known.CLIENTS)
_MAIN_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", "QWEN.md")
_MENTION = r"(?<![^\s(:：])@([^\s`@\0]+\.mdc?)\b"


def of_user(client: str) -> Path:
    """The client's folder in the user's home, unless its own variable has moved it."""
    if moved := os.environ.get(known.CLIENTS[client].moved_by):
        return Path(moved)
    if client == "opencode":
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / client
    home = client == "gemini" and os.environ.get("GEMINI_CLI_HOME")
    return Path(home or Path.home()) / f".{client}"


def settings_files(client: str, scope: str, project: Path) -> tuple[Path, Path]:
    """The file for hooks, and the file for the MCP server."""
    described = known.CLIENTS[client]

    def place(name: str) -> Path:
        if scope == "project":
            return project / name
        if name.startswith("~/") and not os.environ.get(described.moved_by):
            return Path(name).expanduser()
        return of_user(client) / name.removeprefix("~/")

    hooks, server = described.project_files if scope == "project" else described.user_files
    return place(hooks), place(server)


def transcripts() -> Iterator[Path]:
    """Every conversation that a client keeps in a file of its own."""
    for client, described in known.CLIENTS.items():
        if described.transcripts:
            yield from filter(Path.is_file, of_user(client).glob(described.transcripts))


def own_transcript(client: str, session: str) -> Path | None:
    """The transcript of a conversation, for a client whose events do not name it."""
    pattern = known.CLIENTS[client].own_transcript if client in CLIENTS else ""
    return of_user(client) / pattern.format(session) if pattern else None


def claude_project(folder: Path) -> Path:
    """Where Claude Code keeps the conversations held in a folder. Two folders may share it."""
    return of_user("claude") / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def claude_memory(root: Path) -> Path:
    """Claude Code's own notes on a repository, which all of its worktrees share."""
    main, linked, _ = _text(root / ".git").removeprefix("gitdir: ").partition("/.git/worktrees/")
    return claude_project(Path(os.path.normpath(root / main)) if linked else root) / "memory"


def loads_itself(client: str, source: str, root: Path) -> bool:
    """Whether a memory's `source` is a file that this client reads by itself in this checkout.

    The source is a path from `root`, a full path that may start with `~`, or `claude-memory:NAME`.
    """
    if source.startswith(CLAUDE_MEMORY):
        return client == "claude" and _is_claude_note(source.removeprefix(CLAUDE_MEMORY), root)
    file = root / os.path.expanduser(source)
    if client not in CLIENTS or not os.path.isfile(file):
        return False
    if file.parent.name == "memory" and file.parent == claude_memory(root):
        return client == "claude" and _is_claude_note(file.name, root)
    if _is_entry(client, file, root):
        return True
    # Another file may be a link to it, or include it with `@path`.
    places = dict.fromkeys([root, root / f".{client}", file.parent, of_user(client)])
    beside = (place / name for place in places for name in _MAIN_FILES)
    loaded = {path for path in beside if os.path.isfile(path) and _is_entry(client, path, root)}
    for _ in range(MAX_INCLUDE_DEPTH if known.CLIENTS[client].includes_rules else 0):
        loaded |= {other for path in loaded for other in included_by(path, _text(path))}
    return os.path.realpath(file) in map(os.path.realpath, loaded)


def included_by(file: Path, text: str) -> list[Path]:
    """The Markdown files that this text of a rule file names with `@path`, outside code."""
    names = re.findall(_MENTION, re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text))
    return [Path(os.path.normpath(file.parent / os.path.expanduser(name))) for name in names]


def _is_entry(client: str, file: Path, root: Path) -> bool:
    """Whether the client looks for this very file, and no other one beside it comes first."""
    described = known.CLIENTS[client]
    preferred = described.preferred_rules.get(file.name, ())
    if any(os.path.isfile(file.parent / name) for name in preferred):
        return False
    return any(
        file.is_relative_to(folder) and re.fullmatch(names, file.relative_to(folder).as_posix())
        for folder, names in (
            (root, described.project_rules),
            (of_user(client), described.user_rules),
        )
    )


def _is_claude_note(name: str, root: Path) -> bool:
    file = claude_memory(root) / name
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1" or not os.path.isfile(file):
        return False
    index = _text(file) if name == "MEMORY.md" else ""  # only the start of a long one is loaded
    return index.count("\n") <= 200 and len(index.encode()) <= 25_000


def _text(file: Path) -> str:
    """The start of a regular file, or nothing."""
    with suppress(OSError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(100_000)
    return ""
