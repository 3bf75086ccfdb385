"""A remote's URL: its spellings, and how to show it safely."""

import os
import re
from pathlib import Path

from memtool.errors import MemtoolError

_USUAL_PORTS = ("", "22", "80", "443", "9418")


def split_remote(url: str) -> tuple[str, str] | None:
    """A remote's `host/path`, and its port unless that is a usual one."""
    found = re.fullmatch(r"(?!file:)[\w+]+://(?:[^/]*@)?([^/:]+)(?::(\d*))?/([^?#]+).*", url)
    found = found or re.fullmatch(r"(?:[^/]*@)?([^/:\\]{2,}):()(?!//)(.+)", url)
    if not found:
        return None
    place = f"{found[1]}/{found[3].strip('/')}".lower().removesuffix(".git")
    return place, "" if (found[2] or "") in _USUAL_PORTS else found[2]


def address(url: str) -> str | None:
    """A remote as `project.yaml` has it: `host/path`, or `ssh://host:port/path`."""
    place, port = split_remote(url) or (None, "")
    return f"ssh://{place.replace('/', f':{port}/', 1)}" if place and port else place


def shown(text: str) -> str:
    """A URL, or git's output, without credentials."""
    text = re.sub(r"(?<=://)(?!git@)\S*@", "***@", text)
    return re.sub(r"(://[^\s?]*)\?[^\s']*", r"\1?***", text)


def absolute(url: str, cwd: Path) -> str:
    """A remote as typed. A folder is made absolute, since git runs in the store."""
    url = url.strip()
    if not url or url.startswith("-") or not url.isprintable():
        raise MemtoolError("that is not a git remote", "give its URL, or its folder")
    is_url = re.match(r"[^/\\]{2,}:", url)
    return url if is_url else os.path.abspath(cwd / os.path.expanduser(url))


def same(one: str, other: str) -> bool:
    """Whether two URLs are spellings of one repository."""

    def key(url: str) -> str:
        folder = os.path.realpath(url.removeprefix("file://"))
        remote = split_remote(url)
        return remote[0] if remote else folder.removesuffix(".git").rstrip("/\\")

    return key(one) == key(other)
