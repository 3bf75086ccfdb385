"""How every request to an OpenAI-compatible server is addressed, and how its failure is told."""

import ipaddress
import json
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.text import shorten


def headers(key: str) -> dict[str, str]:
    """Some servers refuse Python's own User-Agent, and some refuse an empty key."""
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        fix = "put only the key in its environment variable"
        raise MemtoolError("the API key holds characters that cannot be sent", fix)
    plain = {"Content-Type": "application/json", "User-Agent": "memtool"}
    return plain | {"Authorization": f"Bearer {key}"} if key else plain


def proxy_for(url: str) -> str | None:
    """The proxy that the system names for this URL. A server on this machine needs none."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise MemtoolError("the endpoint is not a URL", "start it with http:// or https://")
    if _is_this_machine(parts.hostname) or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxy = urllib.request.getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def refusal(status: int, body: str, key: str) -> str:
    """The status, and the cause that the body gives."""
    said: object = body
    with suppress(ValueError):
        said = json.loads(body)
    if isinstance(said, list) and said:
        said = said[0]
    for field in ("error", "detail", "message"):
        if isinstance(said, dict):
            said = said.get(field) or said
    return printable(f"HTTP {status}: {said}", key).removesuffix(":")


def printable(message: str, key: str) -> str:
    """One short line without secrets. A server may quote the key back."""
    if key.strip():
        message = message.replace(key.strip(), "[key]")
    line = "".join(c if c.isprintable() else " " for c in secrets.mask(message[:4000]))
    return shorten(" ".join(line.split()), 300)
