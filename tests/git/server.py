"""A web server on the loopback, in front of the real `git http-backend`."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import decompress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Server(ThreadingHTTPServer):
    """The first part of a path may choose a behaviour, and the rest then names a repository below `root`:

    /old/     speaks only version 0 of the protocol
    /private/ wants `authorization`
    /to/HOST/ redirects there
    /canned/  answers with what `canned` holds for the method
    """

    def __init__(self, root: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = root
        self.host = f"127.0.0.1:{self.server_port}"
        self.authorization = ""
        self.canned: dict[str, bytes] = {}
        self.seen_authorizations: list[str | None] = []


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen_authorizations.append(self.headers["Authorization"])
        _, behaviour, rest = self.path.split("/", 2)
        if behaviour == "to":
            self.answer(302, [f"Location: http://{rest}"], b"")
        elif behaviour == "private" and self.headers["Authorization"] != self.server.authorization:
            self.answer(401, ["WWW-Authenticate: Basic"], b"")
        elif behaviour == "canned":
            kind = "advertisement" if self.command == "GET" else "result"
            self.answer(200, [f"Content-Type: application/x-git-upload-pack-{kind}"], self.server.canned[self.command])
        elif behaviour in ("old", "private"):
            self.run_backend(f"/{rest}", body, "" if behaviour == "old" else self.headers.get("Git-Protocol", ""))
        else:
            self.run_backend(self.path, body, self.headers.get("Git-Protocol", ""))

    do_POST = do_GET

    def run_backend(self, target: str, body: bytes, protocol: str) -> None:
        path, _, query = target.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": protocol,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        if self.headers["Content-Encoding"] == "gzip":
            body = decompress(body)
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = head.decode().split("\r\n")
        status = int(headers.pop(0).split()[1]) if headers[0].startswith("Status:") else 200
        self.answer(status, headers, content)

    def answer(self, status: int, headers: list[str], content: bytes) -> None:
        self.send_response(status)
        for header in headers:
            self.send_header(*header.split(": ", 1))
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line each."""


@contextmanager
def serving(root: Path) -> Iterator[Server]:
    with Server(root) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
