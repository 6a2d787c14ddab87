"""A company's registry on the loopback. It serves files at paths, which is all that each package manager needs."""

import base64
import gzip
import secrets
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Tools and the sandbox treat 127.0.0.1 as special. This address takes the way that a real registry's does.
HOST = "127.0.0.2"
USER = "dev"
TOKEN_PREFIX = "fake-token-"


@dataclass
class Request:
    method: str
    path: str
    has_token: bool


class Registry(ThreadingHTTPServer):
    """It speaks HTTPS, with a certificate from the company's own authority, and demands a token for everything."""

    def __init__(self, folder):
        super().__init__((HOST, 0), Handler)
        self.address = f"{HOST}:{self.server_port}"
        self.url = f"https://{self.address}"
        self.token = TOKEN_PREFIX + secrets.token_hex(12)
        self.files = {}
        self.requests = []
        self.authority = make_certificates(folder)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "server.pem", folder / "server.key")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def serve(self, path, content, kind="application/octet-stream"):
        self.files[path] = (content.encode() if isinstance(content, str) else content, kind)

    def served(self, path):
        return Request("GET", path, has_token=True) in self.requests and path in self.files

    def accepts(self, authorization):
        basic = base64.b64encode(f"{USER}:{self.token}".encode()).decode()
        # Cargo sends its token bare.
        return authorization in [f"Bearer {self.token}", f"Basic {basic}", self.token]

    def finish_request(self, connection, client):
        try:
            with self.tls.wrap_socket(connection, server_side=True) as secured:
                super().finish_request(secured, client)
        except OSError as error:
            print(f"registry: {error}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path.split("?")[0], self.server.accepts(self.headers["Authorization"]))
        self.server.requests.append(request)
        if not request.has_token:
            self.reply(401, b'{"error": "a token is needed"}')
        elif request.method in ["PUT", "POST"]:
            self.reply(200, b"{}")
        elif request.path.endswith("/debug"):
            self.quote_request()
        elif request.path in self.server.files:
            self.reply(200, *self.server.files[request.path])
        else:
            self.reply(404, b'{"error": "not found"}')

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def quote_request(self):
        content = f"you sent {self.headers['Authorization']}".encode()
        self.send_response(200, content.decode())
        self.send_header("X-Debug", content.decode())
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            content = gzip.compress(content * 5000)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def reply(self, status, content, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="company"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, format, *values):
        print("registry:", format % values)


def make_certificates(folder):
    """Makes an authority and the server's certificate, and gives the authority's."""

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("authority", "-addext", "keyUsage=critical,keyCertSign")
    signer = ["-CA", "authority.pem", "-CAkey", "authority.key"]
    make("server", *signer, "-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE")
    return (folder / "authority.pem").read_text()
