"""Uses the system features that sandboxes tend to break."""

import multiprocessing
import os
import socket
import tempfile


def main() -> None:
    with multiprocessing.Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]

    os.makedirs("one/inner")
    os.makedirs("two")
    os.rename("one/inner", "two/inner")

    for address in [os.path.join(tempfile.mkdtemp(), "socket"), "relative", f"\0{os.urandom(8).hex()}"]:
        with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
            server.bind(address)
            server.listen()
            client.connect(address)
            client.send(b"x")
            assert server.accept()[0].recv(1) == b"x"

    controller, terminal = os.openpty()
    os.write(controller, b"typed\n")
    assert os.read(terminal, 6) == b"typed\n"
    print("all work")


if __name__ == "__main__":
    main()
