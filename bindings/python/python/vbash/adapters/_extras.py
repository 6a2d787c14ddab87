"""The error for an optional extra that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, package: str) -> Iterator[None]:
    """Goes around the imports of `package`, and names the extra if that is missing or too old."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        advice = f"install the extra `{extra}` of vbash-sandbox, as in `pip install './bindings/python[{extra}]'`"
        raise ImportError(f"{error}: {advice}", name=error.name) from error
