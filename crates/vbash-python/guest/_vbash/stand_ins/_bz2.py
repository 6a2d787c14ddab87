"""What `bz2` is built on."""

from _operator import index

from _vbash import compression


class BZ2Compressor(compression.Compressor):
    """Compresses data piece by piece."""

    def __init__(self, compresslevel: int = 9, /) -> None:
        if not 1 <= index(compresslevel) <= 9:
            raise ValueError("compresslevel must be between 1 and 9")
        super().__init__("bzip2", index(compresslevel))


class BZ2Decompressor(compression.Decompressor):
    """Decompresses one stream piece by piece."""

    def __init__(self) -> None:
        super().__init__("bzip2")
