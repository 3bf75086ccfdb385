"""Where each client keeps its own files."""

import os
import re
from pathlib import Path


def of_user(client: str) -> Path:
    """The client's folder in the user's home, unless its own variable has moved it."""
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(client, "")
    if moved := os.environ.get(variable):
        return Path(moved)
    home = client == "gemini" and os.environ.get("GEMINI_CLI_HOME")
    return Path(home or Path.home()) / f".{client}"


def claude_project(folder: Path) -> Path:
    """Where Claude Code keeps the conversations held in a folder. Two folders may share it."""
    return of_user("claude") / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))
