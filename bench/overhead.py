"""What each backend adds to starting a command and to a download."""

import socketserver
import threading
from pathlib import Path

from inputs import cached, write_empty_files
from measure import Command, heading, row, slowdown, speed_up, start_up

BARE_BWRAP = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc true".split()
MEGABYTES = 500


class Download(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        while self.rfile.readline().strip():
            pass
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {MEGABYTES * 10**6}\r\n\r\n".encode())
        megabyte = bytes(10**6)
        for _ in range(MEGABYTES):
            self.wfile.write(megabyte)


def compare_start(label: str, other: str, baseline: Command, ours: Command, rounds: int) -> None:
    row(label, other, slowdown(lambda: start_up(ours), lambda: start_up(baseline), rounds))


def report(binary: Path, scratch: Path) -> None:
    heading("Task", "Compared with", "Our time over theirs")
    empty, crowded = cached(scratch / "empty", lambda _: None), cached(scratch / "crowded", write_empty_files)
    ours: Command = [binary, "run", "--backend", "virtual", "-c", "true"]
    compare_start("`run -c true`, virtual", "`bash -c true`", ["bash", "-c", "true"], ours, 501)
    for backend in "landlock", "bwrap":
        ours = [binary, "run", "--backend", backend, "--workspace", empty, "true"]
        compare_start(f"`run true`, {backend}", "bare bubblewrap", BARE_BWRAP, ours, 201)
        ours = [binary, "run", "--backend", backend, "--workspace", crowded, "true"]
        compare_start("The same, in a workspace of 50,000 files", "bare bubblewrap", BARE_BWRAP, ours, 21)

    with socketserver.TCPServer(("127.0.0.1", 0), Download) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_address[1]}"
        curl = ["curl", "-fsS", "-o", "/dev/null", "-w", "%{size_download}", f"http://{host}/"]
        # Inside, curl would otherwise take a loopback address for the sandbox's own.
        ours = [binary, "run", "--backend", "landlock", f"--allow-net-out={host}", *curl, "--noproxy", ""]
        ratio = speed_up([*curl, "--noproxy", "*"], ours, empty, 9)
        row(f"{MEGABYTES} MB through the proxy", "a direct download", f"{1 / ratio:.2f}x")
        server.shutdown()
