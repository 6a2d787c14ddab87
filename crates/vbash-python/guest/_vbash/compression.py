"""Streams of bzip2 and xz, which the host packs and unpacks. A request holds no NUL, so it has hexadecimal."""

from . import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Buffer

# The most that one request carries.
PIECE = 256 << 10
# What a decoder does not take is sent again, so it is offered less.
OFFER = 8 << 10


class Stream:
    """Owns the host's half of a stream, from its first use until its end."""

    _handle: int | None = None

    def _release(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            kernel.call("close_codec", handle)

    def __del__(self) -> None:
        self._release()

    def __reduce__(self) -> str:
        raise TypeError(f"cannot pickle '{type(self).__name__}' object")


class Compressor(Stream):
    def __init__(self, format: str, level: int, check: int = 0) -> None:
        self._settings = (format, level, check)
        self._waiting = bytearray()
        self._is_flushed = False

    def compress(self, data: Buffer, /) -> bytes:
        """Take more data, and return the compressed bytes that are ready."""
        if self._is_flushed:
            raise ValueError("Compressor has been flushed")
        self._waiting += memoryview(data).tobytes()
        ready = []
        while len(self._waiting) > PIECE:
            ready.append(self._send(is_last=False))
        return b"".join(ready)

    def flush(self) -> bytes:
        """End the stream, and return the rest of it."""
        if self._is_flushed:
            raise ValueError("Repeated call to flush()")
        self._is_flushed = True
        rest = self._send(is_last=True)
        self._release()
        return rest

    def _send(self, is_last: bool) -> bytes:
        piece = self._waiting[:PIECE]
        del self._waiting[:PIECE]
        if self._handle is None:
            # A stream that is known to be short needs far less memory.
            size = len(piece) if is_last else -1
            self._handle = int(kernel.call("compressor", *self._settings, size)[0])
        return kernel.call("compress", self._handle, piece.hex(), int(is_last))[0]


class Decompressor(Stream):
    def __init__(self, format: str, memory_limit: int = -1) -> None:
        self._settings = (format, memory_limit)
        self._waiting = bytearray()
        self._fault = ""
        self.eof = False
        self.needs_input = True
        self.unused_data = b""

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        """Take more of the stream, and return at most `max_length` bytes of its content."""
        if self.eof:
            raise EOFError("End of stream already reached")
        self._waiting += memoryview(data).tobytes()
        content = bytearray()
        self.needs_input = False
        while not (self.eof or self.needs_input or len(content) == max_length):
            room = PIECE if max_length < 0 else min(PIECE, max_length - len(content))
            content += self._receive(room)
        return bytes(content)

    def _receive(self, room: int) -> bytes:
        if self._fault:
            raise self._error(self._fault)
        if self._handle is None:
            self._handle = int(kernel.call("decompressor", *self._settings)[0])
        state, taken, content = kernel.call("decompress", self._handle, self._waiting[:OFFER].hex(), room)
        del self._waiting[: int(taken)]
        if state == b"going":
            self.needs_input = not self._waiting and len(content) < room
            return content
        self._release()
        if state != b"ended":
            self._fault = state.decode()
            raise self._error(self._fault)
        self.eof = True
        self.unused_data = bytes(self._waiting)
        return content

    def _error(self, fault: str) -> Exception:
        """The exception for a stream that is "corrupt", or "too large" for the memory limit."""
        return OSError("Invalid data stream")
