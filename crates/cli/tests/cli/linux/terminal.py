"""Runs the `sandbox run` command line in its arguments on a terminal, as a user at the keyboard would."""

import os
import pty
import signal
import sys
import termios


def start(*words: str) -> tuple[int, int]:
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp(sys.argv[1], [*sys.argv[1:], *words])
    return pid, terminal


def expect(terminal: int, wanted: bytes) -> None:
    seen = b""
    while wanted not in seen:
        try:
            seen += os.read(terminal, 1)
        except OSError:
            sys.exit(f"wanted {wanted!r}, saw {seen!r}")


def status(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def main() -> None:
    signal.alarm(100)
    script = """
        tty -s && tty > /dev/null && echo ready > /dev/tty
        read -r word; echo "got $word"
        trap 'resized=1' WINCH
        trap 'count=$((count + 1))' INT
        echo trapped
        until ((resized)); do sleep 0.05; done
        echo "$(stty size)"
        until ((count)); do sleep 0.05; done
        sleep 0.2; sleep 100 & exit $((40 + count))
    """
    pid, terminal = start("-c", script)
    expect(terminal, b"ready")
    os.write(terminal, b"typed\n")
    expect(terminal, b"got typed")
    expect(terminal, b"trapped")
    termios.tcsetwinsize(terminal, (31, 97))
    expect(terminal, b"31 97")
    os.write(terminal, b"\x03")
    ended = status(pid)
    assert ended == 41, f"the trap runs once, and decides the status: {ended}"

    pid, terminal = start("sh", "-c", "echo ready; exec sleep 100")
    expect(terminal, b"ready")
    os.write(terminal, b"\x03")
    assert status(pid) == 130

    pid, terminal = start("bash", "--norc", "-i")
    os.write(terminal, b"sh -c 'echo job $((6 * 7)); exec sleep 100'\n")
    expect(terminal, b"job 42")
    os.write(terminal, b"\x1a")
    expect(terminal, b"Stopped")
    os.write(terminal, b"kill -9 %1; wait; exit 5\nexit 5\n")
    assert status(pid) == 5

    pid, terminal = start("python3", "-c", "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b' ')")
    expect(terminal, b"Function not implemented")
    assert status(pid) == 1


if __name__ == "__main__":
    main()
