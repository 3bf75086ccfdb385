"""A remote's URL: its spellings, and how to show it safely."""

import os
import re
from pathlib import Path

from memtool.errors import MemtoolError

_USUAL_PORTS = ("", "22", "80", "443", "9418")
# scheme://user@host:port/path, and scp's user@host:path. A one-letter host is a Windows drive.
_WITH_SCHEME = (
    r"(?!file:)[\w+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::(?P<port>\d*))?/(?P<path>[^?#]+).*"
)
_SCP_STYLE = r"(?:[^/]*@)?(?P<host>[^/:\\]{2,}):(?!//)(?P<path>.+)"
# What a stranger may name. Git hands any other scheme to a helper program, and ssh would take a
# leading dash for an option. An ssh user's name is part of the address, and is no login.
_PLAIN_REMOTE = r"""(?x)
    (?: (?:https?|git):// HOST (?::\d+)? /
      | ssh:// (?:\w[\w.-]*@)? HOST (?::\d+)? /
      | (?:\w[\w.-]*@)? HOST : (?!//) /?
    )
    [\w~.] [\w~./%+@-]*
""".replace("HOST", r"(?:[A-Za-z0-9][A-Za-z0-9_.-]+|\[[0-9a-fA-F:]+\])")


def is_plain_remote(url: str) -> bool:
    """Whether this is an https, ssh or git address, with no password, option or command in it."""
    return re.fullmatch(_PLAIN_REMOTE, url) is not None


def folder_of(url: str, start: Path) -> Path | None:
    """The local folder that a remote means, or None. A relative one must begin with a dot."""
    path = url.removeprefix("file://")
    is_path = re.match(r"\.{0,2}[/\\]|[A-Za-z]:[/\\]", path)
    is_network_share = re.match(r"[/\\]{2}", path)  # merely resolving one contacts its host
    if not is_path or is_network_share:
        return None
    return Path(os.path.realpath(start / path))


def without_login(url: str) -> str:
    """A URL that others may see. An ssh user's name stays, but over HTTP it may be a token."""
    url = re.sub(r"(?i)^(https?://)(?:[^/]*@)?([^?]*).*", r"\1\2", url)
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", url)


def split_remote(url: str) -> tuple[str, str] | None:
    """A remote's `host/path`, and its port unless that is a usual one."""
    found = re.fullmatch(_WITH_SCHEME, url) or re.fullmatch(_SCP_STYLE, url)
    if not found:
        return None
    place = f"{found['host']}/{found['path'].strip('/')}".lower().removesuffix(".git")
    port = found.groupdict().get("port") or ""
    if port in _USUAL_PORTS:
        port = ""
    return place, port


def address(url: str) -> str | None:
    """A remote as `project.yaml` has it: `host/path`, or `ssh://host:port/path`."""
    remote = split_remote(url)
    if not remote:
        return None
    place, port = remote
    if not port:
        return place
    host, _, path = place.partition("/")
    return f"ssh://{host}:{port}/{path}"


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
        remote = split_remote(url)
        if remote:
            return remote[0]
        folder = os.path.realpath(url.removeprefix("file://"))
        return folder.removesuffix(".git").rstrip("/\\")

    return key(one) == key(other)
