"""The one HTTP client, for the embeddings and the chat of any OpenAI-compatible server."""

import http.client
import ipaddress
import json
import time
import urllib.request
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from memtool import secrets
from memtool.errors import MemtoolError
from memtool.text import shorten

_MAX_RETRIES = 4
_FIRST_BACKOFF_SECONDS = 0.5  # doubled at each retry, unless the server says how long to wait


class Retry(NamedTuple):
    """Which refusals are tried again, and the longest wait for one, in seconds."""

    statuses: Container[int]
    longest_wait: float


NEVER = Retry((), 0)
AFTER_RATE_LIMIT = Retry((429,), 30)
AFTER_TRANSIENT_ERRORS = Retry((408, 409, 429, *range(500, 600)), 60)


class Refused(MemtoolError):
    """The server answered with an error."""

    status = 0
    retry_after: float | None = None


class Client:
    """Sends only this key, which may be empty, and only to this server: it follows no redirect."""

    def __init__(self, base_url: str, key: str, timeout: float) -> None:
        self._base_url = base_url
        self._key = key
        self._timeout = timeout
        self._headers = _headers(key)
        self._opener = _opener(base_url)

    def post(self, path: str, body: object, retry: Retry) -> bytes:
        """Send the body as JSON, and return the answer.

        A server that is down or silent is not asked again, as that would multiply the wait.
        """
        for attempt in range(_MAX_RETRIES):
            try:
                return self._post_once(path, body)
            except Refused as refused:
                wait = refused.retry_after
                if wait is None:
                    wait = _FIRST_BACKOFF_SECONDS * 2**attempt
                if refused.status not in retry.statuses or wait > retry.longest_wait:
                    raise
            time.sleep(wait)
        return self._post_once(path, body)

    def describe(self, status: int, answer: bytes) -> str:
        """Return the status and the cause that an answer gives, in one line and without secrets."""
        cause: object = answer.decode(errors="replace")
        with suppress(ValueError):
            cause = json.loads(answer)
        # Each server nests its message in another way.
        if isinstance(cause, list) and cause:
            cause = cause[0]
        for field in ("error", "detail", "message"):
            if isinstance(cause, dict):
                cause = cause.get(field) or cause
        return self._printable(f"HTTP {status}: {cause}").removesuffix(":")

    def _post_once(self, path: str, body: object) -> bytes:
        data = json.dumps(body).encode()
        try:
            request = urllib.request.Request(self._base_url + path, data, self._headers)
            with self._opener.open(request, timeout=self._timeout) as response:
                answer: bytes = response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise MemtoolError(self._printable(str(reason))) from None
        if response.status < http.HTTPStatus.MULTIPLE_CHOICES:
            return answer
        refused = Refused(self.describe(response.status, answer))
        refused.status = response.status
        with suppress(ValueError):
            refused.retry_after = max(0.0, float(response.headers.get("Retry-After", "")))
        raise refused

    def _printable(self, message: str) -> str:
        """Return the message as one short line without secrets."""
        key = self._key.strip()
        if key:  # a server may quote it back
            message = message.replace(key, "[key]")
        message = secrets.mask(message[:4000])
        for character in set(message):
            if not character.isprintable():
                message = message.replace(character, " ")
        return shorten(message, 300)


def _headers(key: str) -> dict[str, str]:
    key = key.strip()
    if not key.isascii() or not key.isprintable():
        fix = "put only the key in its environment variable"
        raise MemtoolError("the API key holds characters that cannot be sent", fix)
    # Some servers refuse Python's own User-Agent, and some refuse an empty key.
    headers = {"Content-Type": "application/json", "User-Agent": "memtool"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    return headers


def _opener(url: str) -> urllib.request.OpenerDirector:
    """Return an opener without urllib's handlers for redirects and errors."""
    _check_url(url)
    scheme = urlsplit(url).scheme
    proxy = _proxy_for(url)
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    if proxy:
        opener.add_handler(urllib.request.ProxyHandler({scheme: proxy}))
    if scheme == "https" or proxy.startswith("https:"):  # loading certificates is slow
        opener.add_handler(urllib.request.HTTPSHandler())
    return opener


def _check_url(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    fix = "write it like https://example.com/v1 or http://localhost:11434/v1"
    raise MemtoolError("the endpoint is not a valid URL", fix)


def _proxy_for(url: str) -> str:
    """Return the proxy that the system names for this URL, or an empty string."""
    parts = urlsplit(url)
    if _is_this_machine(str(parts.hostname)) or urllib.request.proxy_bypass(parts.netloc):
        return ""
    proxy = urllib.request.getproxies().get(parts.scheme)
    if not proxy:
        return ""
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        fix = "name an HTTP proxy in https_proxy, or list the endpoint's host in no_proxy"
        raise MemtoolError("the system's proxy cannot be used", fix)
    return proxy


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"
