"""Where things live in a store, and how they are named."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from memtool.errors import MemtoolError

CONFIG = "config.yaml"
LOCAL_CONFIG = "config.local.yaml"
HOOK_CONFIG = ".pre-commit-config.yaml"
SITE_CONFIG = "mkdocs.yml"
INBOX = "inbox"
MOUNTS = "stores"
MAX_NAME_BYTES = 72
HANDOFF = f"{INBOX}/handoff_"


def scope_folder(project: str | None) -> str:
    return f"memories/projects/{project}" if project else "memories/global"


def memory_path(project: str | None, name: str, status: str = "active") -> str:
    folder = "archived" if status in ("superseded", "archived") else "active"
    return f"{scope_folder(project)}/{folder}/{name}.md"


def project_file(project: str) -> str:
    return f"{scope_folder(project)}/project.yaml"


def name_of(path: str) -> str:
    return path.rpartition("/")[2][: -len(".md")]


def is_memory(path: str) -> bool:
    """Whether a file claims to be a memory. `project_of` checks that it is filed properly."""
    return path.startswith("memories/") and path.lower().endswith(".md") and "/." not in path


def is_project_file(path: str) -> bool:
    return path.count("/") == 3 and path == project_file(path.split("/")[2])


def project_of(path: str) -> str | None:
    """The project whose folder holds this memory; None for global."""
    match path.split("/"):
        case ["memories", "global", "active" | "archived", _]:
            return None
        case ["memories", "projects", project, "active" | "archived", _]:
            return project
    raise MemtoolError(
        "a memory must be directly inside an active/ or archived/ folder",
        "move it to memories/global/active/ or memories/projects/PROJECT/active/",
        path,
    )


def filed_under(path: str) -> str | None:
    """The project whose folder holds this file, even if it is misplaced there."""
    return path.split("/")[2] if path.startswith("memories/projects/") else None


@lru_cache(maxsize=16)  # the name of a project is asked for with each of its files
def slug(title: str) -> str:
    """A readable name, in the title's own script, that is legal on every system."""
    plain = unicodedata.normalize("NFKC", title).lower()
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" or c == "_" else " " for c in plain)
    name = "-".join(kept.split()).encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip("-")
    reserved_on_windows = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name)
    return f"{name}-note" if reserved_on_windows else name


def project_slug(name: str) -> str:
    """The folder name for a project as a user typed it."""
    if "/" in name or "\\" in name or not slug(name):
        raise MemtoolError(f"{name!r} is not a project name", "use letters, digits and dashes")
    return slug(name)


def free_name(title: str, memory_id: str, taken: Callable[[str], bool]) -> str:
    """A free file name for this title. A taken name gets part of the id, so clones differ."""
    base = slug(title) or "memory"
    names = (base, f"{base}-{memory_id[:4]}", f"{base}-{memory_id[:8]}", f"{base}-{memory_id}")
    return next(name for name in names if not taken(name))
