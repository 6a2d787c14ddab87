"""Sockets and name lookups, which cannot work, and say so."""

import _socket
from types import ModuleType

from . import patches
from .exports import export

NO_NETWORK = "sockets are not supported in this sandbox's Python; use curl, in the shell or through subprocess"
LOOPBACK = "127.0.0.1"

# Programs name these before they come to make a socket. WASI lacks them, or has other numbers than Linux.
CONSTANTS = {
    "AF_UNIX": 1,
    "AF_INET": 2,
    "AF_INET6": 10,
    "SOCK_STREAM": 1,
    "SOCK_DGRAM": 2,
    "SOCK_RAW": 3,
    "SOL_SOCKET": 1,
    "SOMAXCONN": 4096,
    "SO_BROADCAST": 6,
    "SO_KEEPALIVE": 9,
    "SO_LINGER": 13,
    "SO_RCVBUF": 8,
    "SO_REUSEADDR": 2,
    "SO_REUSEPORT": 15,
    "SO_SNDBUF": 7,
    "SOL_TCP": 6,
    "TCP_KEEPCNT": 6,
    "TCP_KEEPIDLE": 4,
    "TCP_KEEPINTVL": 5,
    "TCP_NODELAY": 1,
}
NATIVE_FAMILIES = {CONSTANTS["AF_INET"]: _socket.AF_INET, CONSTANTS["AF_INET6"]: _socket.AF_INET6}
NO_FAMILY = -1

native_inet_pton = _socket.inet_pton
native_inet_ntop = _socket.inet_ntop


def refuse(*args: object, **options: object) -> None:
    # An OSError would be retried, or taken to mean that the server is down.
    raise NotImplementedError(NO_NETWORK)


class socket(_socket.socket):
    __slots__ = ()

    def __init__(self, *args: object, **options: object) -> None:
        refuse()


def gethostbyname_ex(host: str, /) -> tuple[str, list[str], list[str]]:
    """Return the name, the aliases and the addresses of this host. No other can be looked up."""
    if host not in ("localhost", LOOPBACK, _socket.gethostname()):
        refuse()
    return "localhost" if host == LOOPBACK else host, [], [LOOPBACK]


def gethostbyname(host: str, /) -> str:
    """Return the address of this host. No other can be looked up."""
    return gethostbyname_ex(host)[2][0]


def inet_pton(family: int, address: str, /) -> bytes:
    """Convert an IP address from text to bytes."""
    return native_inet_pton(NATIVE_FAMILIES.get(family, NO_FAMILY), address)


def inet_ntop(family: int, address: bytes, /) -> str:
    """Convert an IP address from bytes to text."""
    return native_inet_ntop(NATIVE_FAMILIES.get(family, NO_FAMILY), address)


def close_socket_module(module: ModuleType) -> None:
    export(module, socket, gethostbyname, gethostbyname_ex, SocketType=socket, gethostbyaddr=gethostbyname_ex)
    export(module, getaddrinfo=refuse, getnameinfo=refuse, socketpair=refuse)
    export(module, inet_pton, inet_ntop, **CONSTANTS)


def explain_https_urls(request: ModuleType) -> None:
    """Without `ssl`, it would call https an unknown type of URL."""
    request.UnknownHandler.https_open = refuse


def explain_https_connections(client: ModuleType) -> None:
    # The class must stay missing: `urllib.request` takes it as a sign that `ssl` is there.
    def __getattr__(name: str) -> object:
        message = f"module 'http.client' has no attribute {name!r}"
        if name == "HTTPSConnection":
            # With the name, the traceback would suggest `HTTPConnection`.
            raise AttributeError(f"{message}: {NO_NETWORK}", name="")
        raise AttributeError(message)

    export(client, __getattr__)


def install() -> None:
    patches.on_import("_socket", close_socket_module)
    patches.on_import("urllib.request", explain_https_urls)
    patches.on_import("http.client", explain_https_connections)
