"""Serves the site on this machine, to whoever has its address."""

import html
import secrets
import socketserver
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from http.server import BaseHTTPRequestHandler
from mimetypes import MimeTypes
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from memtool import files, platforms
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.site import words
from memtool.store import settings
from memtool.text import short_hash

_HOST = "127.0.0.1"
_TYPES = MimeTypes()  # not the system's, which on Windows may call a script plain text
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'",
}
# Every page asks for the version until it changes. A request that fails is simply made again.
_RELOAD = """<script>(async () => {{
  for (;;) {{
    await new Promise((resume) => setTimeout(resume, 2000));
    try {{
      const reply = document.hidden ? null : await fetch("/{token}/.version");
      if (reply?.ok && (await reply.text()) !== "{version}") return location.reload();
    }} catch {{}}
  }}
}})()</script>"""
_ERROR_PAGE = """<!doctype html><html lang="{language}"><title>{title}</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,"><body style="font-family: sans-serif; margin: 2rem">
<h1>{title}</h1><pre style="white-space: pre-wrap">{cause}</pre>{home}"""


class Server(socketserver.ThreadingTCPServer):
    """`serve_forever()` serves the site at `url`. Closing it deletes its copy of the site.

    The token is part of the path: a cookie would also be sent to every other port of this host.
    """

    daemon_threads = True
    allow_reuse_address = platforms.CAN_REUSE_ADDRESS
    request_queue_size = 64

    def __init__(self, repo: Repo, build: Callable[[Path], object], port: int) -> None:
        self._repo = repo
        self._build = build
        self._built_version = ""
        self._lock = threading.Lock()
        self._folder = tempfile.TemporaryDirectory(prefix="memtool-site-")
        self._root = Path(self._folder.name).resolve()
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            fix = "choose another with --port"
            raise MemtoolError(f"port {port} cannot be used: {error.strerror}", fix) from None
        port = self.server_address[1]
        # Any other Host header would be that of a web page that aims its own name at this port.
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (_HOST, "localhost")}
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{_HOST}:{port}/{self.token}/"
        try:
            self.read("index.html")  # build now, so that a failure is reported at the start
        except BaseException:
            self.server_close()
            raise

    def version(self) -> str:
        """Return a hash of what the pages depend on: HEAD, the settings and the day."""
        inputs: list[object] = [self._repo.head(), date.today()]  # a memory may expire overnight
        for name in (layout.SITE_CONFIG, layout.CONFIG, layout.LOCAL_CONFIG):
            inputs.append(files.read(self._repo.root / name))
        return short_hash(repr(inputs))

    def language(self) -> str:
        """Return the store's language, or English if its settings cannot be read."""
        with suppress(MemtoolError, OSError):
            return str(settings.load(self._repo)["language"])
        return "en"

    def read(self, path: str) -> bytes | None:
        """Return a file of the site, or None. A site that is out of date is built again first."""
        with self._lock:
            version = self.version()
            if version != self._built_version or not (self._root / "index.html").exists():
                self._build(self._root)
                self._built_version = version
            with suppress(OSError, ValueError):
                file = (self._root / path).resolve()
                if file.is_relative_to(self._root) and not file.name.startswith("."):
                    return file.read_bytes()
            return None

    def server_close(self) -> None:
        super().server_close()
        with self._lock:
            self._folder.cleanup()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a browser that went elsewhere
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        address = self.path.partition("?")[0].removeprefix("/")
        token, slash, path = address.partition("/")
        if not self._is_allowed(token):
            self._send(403, self._error_page("Open the address that memtool site serve printed."))
        elif not slash:
            self._send(302, b"", Location=f"/{token}/")
        elif path == ".version":
            self._send(200, self.server.version().encode(), "text/plain")
        else:
            self._send_file(unquote(path) or "index.html")

    do_HEAD = do_GET

    def _is_allowed(self, token: str) -> bool:
        has_token = secrets.compare_digest(token.encode(), self.server.token.encode())
        return has_token and self.headers.get("Host", "").lower() in self.server.hosts

    def _send_file(self, path: str) -> None:
        """Send a file of the site. Every page, even an error, reloads when the store changes."""
        reload = _RELOAD.format(token=self.server.token, version=self.server.version()).encode()
        try:
            data = self.server.read(path)
        except (MemtoolError, OSError) as error:
            self._send(503, self._error_page("The site cannot be built.", str(error)) + reload)
            return
        if data is None:
            self._send(404, self._error_page("There is no such page.", link_home=True) + reload)
            return
        kind = _TYPES.guess_type(path)[0] or "application/octet-stream"
        if kind == "text/html":
            data += reload
        self._send(200, data, kind)

    def _error_page(self, title: str, cause: str = "", *, link_home: bool = False) -> bytes:
        """Return a page that says what went wrong. The link home holds the token."""
        language = self.server.language()
        _ = words.translator(language)
        home = ""
        if link_home:
            home = f'<a href="/{self.server.token}/">{_("Home")}</a>'
        page = _ERROR_PAGE.format(
            language=language, title=_(title), cause=html.escape(cause), home=home
        )
        return page.encode(errors="replace")

    def _send(self, status: int, body: bytes, kind: str = "text/html", **headers: str) -> None:
        self.send_response(status)
        headers |= {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: each holds the token."""
