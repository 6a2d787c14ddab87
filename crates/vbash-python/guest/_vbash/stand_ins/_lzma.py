"""What `lzma` is built on. Only the xz format is supported, with its presets."""

from _operator import index as _index

from _vbash import compression as _compression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Buffer
    from typing import NoReturn

FORMAT_AUTO, FORMAT_XZ, FORMAT_ALONE, FORMAT_RAW = range(4)
CHECK_NONE, CHECK_CRC32, CHECK_CRC64, CHECK_SHA256, CHECK_ID_MAX, CHECK_UNKNOWN = 0, 1, 4, 10, 15, 16
FILTER_LZMA1, FILTER_LZMA2 = 0x4000000000000001, 0x21
FILTER_DELTA, FILTER_X86, FILTER_POWERPC, FILTER_IA64, FILTER_ARM, FILTER_ARMTHUMB, FILTER_SPARC = range(3, 10)
MF_HC3, MF_HC4, MF_BT2, MF_BT3, MF_BT4 = 3, 4, 18, 19, 20
MODE_FAST, MODE_NORMAL = 1, 2
PRESET_DEFAULT, PRESET_EXTREME = 6, 1 << 31

_MAGIC = b"\xfd7zXZ\0"
_CHECK_OFFSET = 7
# How nearly every file of the older .lzma format starts.
_OLD_MAGIC = b"]\0\0"
_ONLY_XZ = "the sandbox's Python supports only the xz format, without custom filters"


class LZMAError(Exception):
    """A stream cannot be compressed or decompressed."""


def is_check_supported(check_id: int, /) -> bool:
    """Whether streams with this integrity check can be read and written."""
    return check_id in (CHECK_NONE, CHECK_CRC32, CHECK_CRC64, CHECK_SHA256)


def _encode_filter_properties(filter: object, /) -> NoReturn:
    raise NotImplementedError(_ONLY_XZ)


def _decode_filter_properties(filter_id: int, encoded_props: Buffer, /) -> NoReturn:
    raise NotImplementedError(_ONLY_XZ)


class LZMACompressor(_compression.Compressor):
    """Compresses data piece by piece."""

    def __init__(
        self, format: int = FORMAT_XZ, check: int = -1, preset: int | None = None, filters: object = None
    ) -> None:
        if format != FORMAT_XZ or filters is not None:
            raise NotImplementedError(_ONLY_XZ)
        level = PRESET_DEFAULT if preset is None else _index(preset) & ~PRESET_EXTREME
        if not 0 <= level <= 9:
            raise LZMAError("Invalid or unsupported options")
        if check != -1 and not is_check_supported(check):
            raise LZMAError("Unsupported integrity check")
        super().__init__("xz", level, CHECK_CRC64 if check == -1 else check)


class LZMADecompressor(_compression.Decompressor):
    """Decompresses one stream piece by piece."""

    def __init__(self, format: int = FORMAT_AUTO, memlimit: int | None = None, filters: object = None) -> None:
        if format not in (FORMAT_AUTO, FORMAT_XZ) or filters is not None:
            raise NotImplementedError(_ONLY_XZ)
        super().__init__("xz", -1 if memlimit is None else min(_index(memlimit), 1 << 62))
        self._start = b""

    @property
    def check(self) -> int:
        return self._start[_CHECK_OFFSET] if len(self._start) > _CHECK_OFFSET else CHECK_UNKNOWN

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        self._start += memoryview(data).cast("B")[: _CHECK_OFFSET + 1 - len(self._start)]
        return super().decompress(data, max_length)

    def _error(self, fault: str) -> Exception:
        if fault == "too large":
            return LZMAError("Memory usage limit was exceeded")
        if self._start.startswith(_OLD_MAGIC):
            return LZMAError(_ONLY_XZ)
        if not self._start.startswith(_MAGIC):
            return LZMAError("Input format not supported by decoder")
        return LZMAError("Corrupt input data")
