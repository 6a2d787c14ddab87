from typing import Any, final

class NativeError(Exception): ...

@final
class Target:
    def perform(self, operation: object) -> Any: ...  # noqa: ANN401

@final
class Cancellation:
    def cancel(self) -> None: ...

@final
class Bridge:
    def library(self) -> Target: ...
    def perform(self, target: Target, operation: object) -> Any: ...  # noqa: ANN401
    def start(self, target: Target, operation: object, id: int) -> Cancellation: ...
    def receive(self) -> tuple[dict[str, Any], Any]: ...
    @property
    def sent(self) -> int: ...
