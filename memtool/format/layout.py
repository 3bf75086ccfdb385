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
HANDOFF = f"{INBOX}/handoff_"  # the start of every hand-off's path


def scope_folder(project: str | None) -> str:
    return f"memories/projects/{project}" if project else "memories/global"


def memory_path(project: str | None, name: str, status: str = "active") -> str:
    folder = "archived" if status in ("superseded", "archived") else "active"
    return f"{scope_folder(project)}/{folder}/{name}.md"


def project_file(project: str) -> str:
    return f"{scope_folder(project)}/project.yaml"


def name_of(path: str) -> str:
    """Return a file's name without its folder and its extension, which may be `.md` or `.MD`."""
    file_name = path.rpartition("/")[2]
    return file_name[: -len(".md")]


def is_memory(path: str) -> bool:
    """Return whether a file is meant as a memory. `project_of` checks that it is filed properly."""
    is_hidden = "/." in path
    return path.startswith("memories/") and path.lower().endswith(".md") and not is_hidden


def is_project_file(path: str) -> bool:
    return path.count("/") == 3 and path == project_file(path.split("/")[2])


def project_of(path: str) -> str | None:
    """Return the project whose folder holds this memory, or None if it is global."""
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
    """Return the project whose folder holds this file, even if it is misplaced there."""
    if path.startswith("memories/projects/"):
        return path.split("/")[2]
    return None


@lru_cache(maxsize=16)  # the name of a project is asked for with each of its files
def slug(title: str) -> str:
    """Return a readable file name, in the title's own script, that is legal on every system."""
    characters = []
    for character in unicodedata.normalize("NFKC", title).lower():
        # L, N and M are Unicode's letters, numbers and combining marks.
        if unicodedata.category(character)[0] in "LNM" or character == "_":
            characters.append(character)
        else:
            characters.append(" ")
    name = "-".join("".join(characters).split())
    # File systems limit a name in bytes. A character that the limit cuts in two is dropped.
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip("-")
    if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name):  # Windows reserves these
        return f"{name}-note"
    return name


def project_slug(name: str) -> str:
    """Return the folder name for a project's name as a user typed it."""
    if "/" in name or "\\" in name or not slug(name):
        raise MemtoolError(f"{name!r} is not a project name", "use letters, digits and dashes")
    return slug(name)


def free_name(title: str, memory_id: str, taken: Callable[[str], bool]) -> str:
    """Return a file name for this title that is not `taken`.

    A taken name gets part of the id, and not a counter, so that two clones never pick the same one.
    """
    base = slug(title) or "memory"
    names = (base, f"{base}-{memory_id[:4]}", f"{base}-{memory_id[:8]}", f"{base}-{memory_id}")
    return next(name for name in names if not taken(name))
