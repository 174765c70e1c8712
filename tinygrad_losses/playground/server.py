"""The local host: one page and one question, for this computer's own browser alone."""

from __future__ import annotations

import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .front import whole_page
from .model import answer_json

LARGEST_REQUEST = 4096  # bytes
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'"
)


class Server(ThreadingHTTPServer):
    """Listens on 127.0.0.1. Port 0 picks a free one."""

    allow_reuse_address = sys.platform != "win32"  # where it would share a busy port

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as problem:
            raise OSError(
                f"cannot listen on port {port} ({problem}); it may be busy, so choose another with "
                "--port, or any free one with --port 0"
            ) from None
        self.page, self.address = whole_page("server"), f"http://127.0.0.1:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up is no news."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self._may_ask("/"):
            self._send(self.server.page, "text/html")

    def do_POST(self) -> None:
        if not self._may_ask("/ask"):
            return
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 9 and int(length) <= LARGEST_REQUEST):
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        try:
            reply = answer_json(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            self.send_error(HTTPStatus.BAD_REQUEST, "The state is not JSON")
        else:
            self._send(reply.encode(), "application/json")

    def _may_ask(self, path: str) -> bool:
        """Another site's script has another Origin or, after DNS rebinding, another Host."""
        host, port = self.headers.get("Host"), self.server.server_port
        ours = host in (f"127.0.0.1:{port}", f"localhost:{port}")
        if not ours or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path.partition("?")[0] != path:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return True
        return False

    def _send(self, content: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """A drag makes dozens of requests a second."""
