"""The sandbox has no terminal of its own, so each function fails as it does on a pipe. The numbers are Linux's."""

import errno
import os

from _vbash.exports import descriptor_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

TCSANOW, TCSADRAIN, TCSAFLUSH = range(3)
TCIFLUSH, TCOFLUSH, TCIOFLUSH = range(3)
VINTR, VQUIT, VERASE, VKILL, VEOF, VTIME, VMIN = range(7)
IGNBRK, BRKINT, IGNPAR, PARMRK, INPCK, ISTRIP, INLCR, IGNCR, ICRNL = (1 << bit for bit in range(9))
IXON, IXANY, IXOFF = 0x400, 0x800, 0x1000
OPOST, ONLCR = 0x1, 0x4
CSIZE, CS8, PARENB = 0x30, 0x30, 0x100
ISIG, ICANON, ECHO, ECHOE, ECHOK, ECHONL, IEXTEN = 0x1, 0x2, 0x8, 0x10, 0x20, 0x40, 0x8000
TIOCGWINSZ, TIOCSWINSZ, FIONREAD = 0x5413, 0x5414, 0x541B


class error(Exception):
    """A terminal cannot be controlled."""


def _fail(fd: object, /, *settings: object) -> NoReturn:
    try:
        os.fstat(descriptor_of(fd))
    except OSError as failure:
        raise error(*failure.args) from None
    raise error(errno.ENOTTY, os.strerror(errno.ENOTTY))


tcgetattr = tcsetattr = tcgetwinsize = tcsetwinsize = tcdrain = tcflush = tcflow = tcsendbreak = _fail
