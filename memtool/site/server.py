"""Serves the site on this machine, to whoever has its address."""

import hashlib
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

from memtool import files
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import Repo
from memtool.site import words
from memtool.store import settings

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
    allow_reuse_address = sys.platform != "win32"  # where it would share a port that is in use
    request_queue_size = 64

    def __init__(self, repo: Repo, build: Callable[[Path], object], port: int) -> None:
        self._repo, self._build, self._built = repo, build, ""
        self._lock = threading.Lock()
        self._folder = tempfile.TemporaryDirectory(prefix="memtool-site-")
        self._root = Path(self._folder.name).resolve()
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            fix = "choose another with --port"
            raise MemtoolError(f"port {port} cannot be used: {error.strerror}", fix) from None
        port = self.server_address[1]
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (_HOST, "localhost")}
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{_HOST}:{port}/{self.token}/"
        try:
            self.read("index.html")
        except BaseException:
            self.server_close()
            raise

    def version(self) -> str:
        """A digest of what the pages depend on: HEAD, the settings and, for expiry, the day."""
        names = (layout.SITE_CONFIG, layout.CONFIG, layout.LOCAL_CONFIG)
        state = (self._repo.head(), date.today(), [files.read(self._repo.root / n) for n in names])
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]

    def language(self) -> str:
        """The store's language, or English if its settings cannot be read."""
        with suppress(MemtoolError, OSError):
            return str(settings.load(self._repo)["language"])
        return "en"

    def read(self, path: str) -> bytes | None:
        """A file of the site as it should be now. Old pages are never served."""
        with self._lock:
            version = self.version()
            if version != self._built or not (self._root / "index.html").exists():
                self._build(self._root)
                self._built = version
            try:
                file = (self._root / path).resolve()
                inside = file.is_relative_to(self._root) and not file.name.startswith(".")
                return file.read_bytes() if inside else None
            except (OSError, ValueError):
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
        token, slash, path = self.path.partition("?")[0].removeprefix("/").partition("/")
        known = secrets.compare_digest(token.encode(), self.server.token.encode())
        if not known or self.headers.get("Host", "").lower() not in self.server.hosts:
            return self._send(403, self._error("Open the address that memtool site serve printed."))
        if not slash:
            return self._send(302, b"", Location=f"/{token}/")
        version = self.server.version()
        if path == ".version":
            return self._send(200, version.encode(), "text/plain")
        path = unquote(path) or "index.html"
        reload = _RELOAD.format(token=token, version=version).encode()
        try:
            data = self.server.read(path)
        except (MemtoolError, OSError) as error:
            return self._send(503, self._error("The site cannot be built.", str(error)) + reload)
        if data is None:
            return self._send(404, self._error("There is no such page.", home=token) + reload)
        kind = _TYPES.guess_type(path)[0] or "application/octet-stream"
        return self._send(200, data + reload if kind == "text/html" else data, kind)

    do_HEAD = do_GET

    def _error(self, title: str, cause: str = "", home: str = "") -> bytes:
        """A page that says what went wrong. With the token as `home`, it links to the site."""
        language = self.server.language()
        _ = words.translator(language)
        link = f'<a href="/{home}/">{_("Home")}</a>' if home else ""
        values = {"language": language, "title": _(title), "cause": html.escape(cause)}
        return _ERROR_PAGE.format(**values, home=link).encode(errors="replace")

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
