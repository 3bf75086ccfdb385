"""How every request to an OpenAI-compatible server is addressed, and how its failure is told."""

import http.client
import ipaddress
import json
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.text import shorten


class Refused(MemtoolError):
    """The server answered with an error."""

    status = 0
    retry_after = 1.0


def post(url: str, body: object, key: str, timeout: float) -> bytes:
    """One request with no retry and no redirect, for when the library is too slow to import."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    try:
        proxy = proxy_for(url)
        request = urllib.request.Request(url, json.dumps(body).encode(), headers(key))
        opener.add_handler(urllib.request.ProxyHandler({request.type: proxy} if proxy else {}))
        opener.add_handler(urllib.request.UnknownHandler())
        if "https" in (request.type, urlsplit(proxy or "").scheme):  # loading certificates is slow
            opener.add_handler(urllib.request.HTTPSHandler())
        with opener.open(request, timeout=timeout) as response:
            answer: bytes = response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise MemtoolError(printable(str(getattr(error, "reason", error)), key)) from None
    if response.status < http.HTTPStatus.MULTIPLE_CHOICES:
        return answer
    refused = Refused(refusal(response.status, answer.decode(errors="replace"), key))
    refused.status = response.status
    with suppress(ValueError):
        refused.retry_after = max(0.0, float(response.headers.get("Retry-After", "")))
    raise refused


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
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        fix = "write it like https://example.com/v1 or http://localhost:11434/v1"
        raise MemtoolError("the endpoint is not a valid URL", fix) from None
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
