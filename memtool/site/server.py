"""The site on loopback, for whoever has its address."""

import hashlib
import secrets
import socketserver
import sys
import tempfile
import threading
from collections.abc import Callable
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

_HOST = "127.0.0.1"
_TYPES = MimeTypes()  # not the system's, which on Windows may call a script plain text
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'",
}


class Server(socketserver.ThreadingTCPServer):
    """Serves `url` from `serve_forever()` on. Closing it deletes its copy of the site.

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
        """Changes when the site would: with HEAD, the settings, and the day (memories expire)."""
        names = (layout.SITE_CONFIG, layout.CONFIG, layout.LOCAL_CONFIG)
        state = (self._repo.head(), date.today(), [files.read(self._repo.root / n) for n in names])
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]

    def read(self, path: str) -> tuple[bytes | None, str]:
        """A file of the site as it should be now, and that version. Old pages are never served."""
        with self._lock:
            version = self.version()
            if version != self._built or not (self._root / "index.html").exists():
                self._build(self._root)
                self._built = version
            try:
                file = (self._root / path).resolve()
                inside = file.is_relative_to(self._root) and not file.name.startswith(".")
                return (file.read_bytes() if inside else None), version
            except (OSError, ValueError):
                return None, version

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
            return self._send(403, b"Open the address that `memtool site serve` printed.")
        if not slash:
            return self._send(302, b"", Location=f"/{token}/")
        if path == ".version":
            return self._send(200, self.server.version().encode())
        path = unquote(path) or "index.html"
        try:
            data, version = self.server.read(path)
        except (MemtoolError, OSError) as error:
            return self._send(503, f"The site cannot be built.\n\n{error}".encode(errors="replace"))
        if data is None:
            return self._send(404, b"There is no such page.")
        kind = _TYPES.guess_type(path)[0] or "application/octet-stream"
        # The page's script reads this header, and reloads when `.version` says otherwise.
        return self._send(200, data, kind, **{"Server-Timing": f"memtool;desc={version}"})

    do_HEAD = do_GET

    def _send(self, status: int, body: bytes, kind: str = "text/plain", **headers: str) -> None:
        self.send_response(status)
        headers |= {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: each holds the token."""
