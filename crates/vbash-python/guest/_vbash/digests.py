"""What `hashlib` would take from OpenSSL."""

from _operator import index

from . import patches
from .exports import export

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Buffer
    from types import ModuleType


def install() -> None:
    patches.on_import("hashlib", complete)


def complete(hashlib: ModuleType) -> None:
    export(hashlib, pbkdf2_hmac, __all__=(*hashlib.__all__, "pbkdf2_hmac"), __getattr__=explain_absence)


def explain_absence(name: str) -> object:
    reason = ": it needs OpenSSL, which the sandbox's Python lacks; use pbkdf2_hmac" if name == "scrypt" else ""
    raise AttributeError(f"module 'hashlib' has no attribute '{name}'{reason}")


def bytes_of(data: Buffer) -> bytes:
    try:
        return bytes(memoryview(data))
    except TypeError:
        raise TypeError(f"a bytes-like object is required, not '{type(data).__name__}'") from None


def pbkdf2_hmac(hash_name: str, password: Buffer, salt: Buffer, iterations: int, dklen: int | None = None) -> bytes:
    """Derive a key from a password, as RFC 8018 describes."""
    import hashlib

    secret, salt = bytes_of(password), bytes_of(salt)
    inner, outer = hashlib.new(hash_name), hashlib.new(hash_name)
    size = inner.digest_size
    length = size if dklen is None else index(dklen)
    if index(iterations) < 1:
        raise ValueError("iteration value must be greater than 0.")
    if length < 1:
        raise ValueError("key length must be greater than 0.")

    # Every HMAC starts with the same two padded keys, so they are hashed only once.
    if len(secret) > inner.block_size:
        secret = hashlib.new(hash_name, secret).digest()
    secret = secret.ljust(inner.block_size, b"\0")
    inner.update(bytes(byte ^ 0x36 for byte in secret))
    outer.update(bytes(byte ^ 0x5C for byte in secret))

    key = b""
    while len(key) < length:
        message = salt + (len(key) // size + 1).to_bytes(4)
        block = 0
        for _ in range(iterations):
            first, second = inner.copy(), outer.copy()
            first.update(message)
            second.update(first.digest())
            message = second.digest()
            block ^= int.from_bytes(message)
        key += block.to_bytes(size)
    return key[:length]
