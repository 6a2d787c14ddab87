"""From the keywords of `Sandbox` to the native module's options."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from ._callbacks import Callbacks
from ._options import Options, Permissions, Secret
from ._values import to_bytes, to_list
from .errors import ConfigError, OptionTypeError, SandboxError

_KEYWORDS = Options.__annotations__.keys()

# The settings and permissions that take a list, though some take a bool too.
_LISTS = {
    "accept_gap",
    "allow_audit_under",
    "allow_backend",
    "allow_env",
    "allow_gap",
    "allow_host_command",
    "allow_net_out",
    "allow_read",
    "allow_sessions_under",
    "allow_write",
    "deny",
    "host_command",
    "secret_header",
}

_LOCAL = {
    "approve_host",
    "keep_changes_in",
    "on_event",
    "on_warning",
    "providers",
    "python",
    "secrets",
    "trust_roots",
}


class Opening:
    """The options as the native module takes them, and the callbacks among them."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.callbacks: Callbacks | None = None
        self.native: dict[str, object] = {}
        config: dict[str, object] = {}
        for option, value in options.items():
            if option not in _KEYWORDS:
                raise _error(OptionTypeError, option, _describe_unknown("option", option, _KEYWORDS))
            if value is None:
                continue
            try:
                self._add(option, value, config)
            except (TypeError, ValueError) as error:
                kind = OptionTypeError if isinstance(error, TypeError) else ConfigError
                raise _error(kind, option, f"invalid `{option}`: {error}") from None
        self.local_options = tuple(option for option in options if option in _LOCAL and options[option])
        if config:
            self.native["config"] = json.dumps(config)

    def blame(self, error: SandboxError) -> SandboxError:
        """Names the option, where the native module has named a field of its operation."""
        for option in self.native:
            if str(error).startswith(f"open.{option}"):
                return _error(ConfigError, option, f"invalid {str(error).removeprefix('open.')}")
        return error

    def _add(self, option: str, value: Any, config: dict[str, object]) -> None:  # noqa: ANN401
        match option:
            case "files":
                self._add_files(value)
            case "providers":
                self._add_providers(value)
            case "commands":
                commands = {_text(name): _function(command) for name, command in _items(value)}
                if commands:
                    self._callbacks().commands = commands
                    self.native["commands"] = list(commands)
            case "on_event":
                self._callbacks().on_event = _function(value)
                self.native["has_listener"] = True
            case "approve_host":
                self._callbacks().approve_host = _function(value)
                self.native["has_approver"] = True
            case "on_warning":
                self._callbacks().on_warning = _function(value)
            case "secrets":
                self.native[option] = [_secret(secret) for secret in to_list(value)]
            case "trust_roots":
                self.native[option] = [_text(path) for path in to_list(value)]
            case "snapshot":
                self.native[option] = bytes(memoryview(value))
            case "keep_changes_in" | "python" | "policy_file":
                self.native[option] = _text(value)
            case "tenant":
                self.native[option] = _text(value) if isinstance(value, str) else json.dumps(_settings(value))
            case "permissions":
                self.native[option] = _permissions(value)
            case _:
                config[option] = _setting(option, value)

    def _callbacks(self) -> Callbacks:
        if self.callbacks is None:
            self.callbacks = Callbacks()
            self.native["owner"] = self.callbacks.number
        return self.callbacks

    def _add_files(self, files: object) -> None:
        whole = []
        lazy = []
        for key, content in _items(files):
            path = _text(key)
            if callable(content):
                self._callbacks().lazy_files[path] = content
                lazy.append(path)
            else:
                whole.append((path, to_bytes(content, f"the content of {path!r}")))
        self.native["files"] = whole
        self.native["lazy_files"] = lazy

    def _add_providers(self, providers: object) -> None:
        mounts = []
        for key, value in _items(providers):
            guest = _text(key)
            provider, access = value if type(value) is tuple else (value, "ro")
            if access not in ("ro", "rw", "overlay"):
                raise ValueError(f'the access must be "ro" or "rw", not {access!r}')
            self._callbacks().providers[guest] = _provider(provider)
            mounts.append((guest, access))
        self.native["providers"] = mounts


def _provider(provider: object) -> object:
    if hasattr(provider, "cat_file") and hasattr(provider, "ls"):
        from .fsspec_provider import FsspecProvider

        return FsspecProvider(provider)
    for method in ("stat", "list", "read"):
        if not callable(getattr(provider, method, None)):
            raise TypeError(f"a provider needs the method {method}(), which {type(provider).__name__} lacks")
    return provider


def _settings(settings: object) -> dict[str, object]:
    return {_text(key): _setting(key, value) for key, value in _items(settings) if value is not None}


def _permissions(permissions: object) -> dict[str, object]:
    settings = _settings(permissions)
    for key in settings:
        if key not in Permissions.__annotations__:
            raise TypeError(_describe_unknown("permission", key, Permissions.__annotations__))
    return settings


def _setting(key: str, value: object) -> object:
    if key == "workspace":
        return _workspace(value)
    if key == "mount":
        return [_mount(mount) for mount in _mounts(value)]
    is_list = key in _LISTS or (key == "env" and not isinstance(value, Mapping))
    if is_list and not isinstance(value, bool):
        return [_plain(item) for item in to_list(value)]
    return _plain(value)


def _workspace(value: object) -> object:
    match value:
        case os.PathLike():
            # As text, a name that ends in ":ro" would be cut.
            return {"path": _text(value), "access": "rw"}
        case (path, access):
            return {"path": _text(path), "access": _text(access)}
    return _plain(value)


def _mounts(value: object) -> list[object]:
    if isinstance(value, Mapping):
        return [value]
    # A tuple is one mount, unless its first item is a whole mount itself.
    if isinstance(value, tuple) and len(value) in (2, 3) and isinstance(value[1], str | os.PathLike):
        if ":" not in os.fspath(value[1]):
            return [value]
    return to_list(value)


def _mount(value: object) -> object:
    match value:
        case (host, guest):
            return {"host": _text(host), "guest": _text(guest)}
        case (host, guest, access):
            return {"host": _text(host), "guest": _text(guest), "access": _text(access)}
    return _plain(value)


def _plain(value: object) -> object:
    """The value as JSON can hold it."""
    if isinstance(value, str | os.PathLike):
        return _text(value)
    if isinstance(value, float):
        # JSON has no infinity, and as text it gets the library's own message.
        return repr(value) if not value.is_integer() else int(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError("the time needs a time zone, such as tzinfo=timezone.utc")
        return value.isoformat()
    if isinstance(value, Mapping):
        return {_text(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    raise TypeError(f"it cannot be {type(value).__name__}")


def _secret(secret: object) -> object:
    if not isinstance(secret, Secret):
        raise TypeError(f"each must be a vbash.Secret, not {type(secret).__name__}")
    fields = {"host": _text(secret.host), "name": _text(secret.name), "value": _text(secret.value)}
    return fields if secret.reads_below is None else {**fields, "reads_below": _text(secret.reads_below)}


def _text(value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        raise TypeError(f"expected a string or a path, not {type(text).__name__}")
    # It raises for a name that is not UTF-8, which the settings cannot hold.
    text.encode()
    return text


def _items(value: object) -> Iterable[tuple[Any, Any]]:
    if not isinstance(value, Mapping):
        raise TypeError(f"expected a mapping, not {type(value).__name__}")
    return value.items()


def _function(value: object) -> Callable[..., object]:
    if not callable(value):
        raise TypeError(f"expected a function, not {type(value).__name__}")
    return value


def _describe_unknown(what: str, name: str, known: Iterable[str]) -> str:
    import difflib

    hints = [f"; did you mean `{match}`?" for match in difflib.get_close_matches(name, list(known), n=1)]
    return f"there is no {what} `{name}`{''.join(hints)}"


def _error(kind: type[ConfigError], option: str, message: str) -> ConfigError:
    error = kind(message)
    error.option = option
    return error
