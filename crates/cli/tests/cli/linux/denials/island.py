"""Runs its arguments in a network that has no way out, beside a name server and an echo server.

It must start in network and mount namespaces of its own. Each name that the name server is asked
about goes to the file `asked`, in the folder above the home.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading

SERVER = "192.0.2.7"
NAME_SERVER = os.environ.get("NAME_SERVER", "192.0.2.53")
NAMES = {"db.corp.test": SERVER, "inner.wild.test": "127.0.0.2", "outer.wild.test": SERVER}
FOLDER = os.path.dirname(os.environ["HOME"])
SIOCSIFFLAGS, SIOCSIFADDR = 0x8914, 0x8916

assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
control = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 0x49))
for label, address in [(b"lo:1", SERVER), (b"lo:2", "192.0.2.53")]:
    request = struct.pack("16sH2x4s16x", label, socket.AF_INET, socket.inet_aton(address))
    fcntl.ioctl(control, SIOCSIFADDR, request)

for name, text in {
    "resolv.conf": f"nameserver {NAME_SERVER}\nsearch corp.test\noptions timeout:30\n",
    "hosts": f"127.0.0.1 localhost\n::1 localhost\n127.0.0.2 near.test\n{SERVER} far.test\n",
}.items():
    with open(f"{FOLDER}/{name}", "w") as file:
        file.write(text)
    subprocess.run(["mount", "--bind", f"{FOLDER}/{name}", f"/etc/{name}"], check=True)


def answer_queries(server, log):
    while True:
        query, client = server.recvfrom(512)
        labels, end = [], 12
        while query[end]:
            labels.append(query[end + 1 : end + 1 + query[end]].decode())
            end += 1 + query[end]
        name = ".".join(labels)
        print(name, file=log, flush=True)
        record = b""
        if name in NAMES and query[end + 2] == 1:
            record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(NAMES[name])
        header = struct.pack("!5H", 0x8180 if name in NAMES else 0x8183, 1, bool(record), 0, 0)
        server.sendto(query[:2] + header + query[12 : end + 5] + record, client)


def echo(client):
    with client:
        while data := client.recv(1 << 16):
            client.sendall(data)


def accept(server):
    while True:
        start(echo, server.accept()[0])


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


control.bind((NAME_SERVER, 53))
start(answer_queries, control, open(f"{FOLDER}/asked", "w"))
start(accept, socket.create_server(("0.0.0.0", 5432), backlog=512))
without_rights = [] if os.getuid() == 0 else ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
sys.exit(subprocess.run(without_rights + sys.argv[1:]).returncode)
