"""The subjects that generated.py writes scripts about, one in each module."""

from __future__ import annotations

import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence


class Subject(random.Random, ABC):
    """Writes scripts about one part of the language. They may call `show`, which prints each argument in brackets."""

    # Runs once, before a batch of scripts. Each script then runs in a subshell, with three arguments.
    setup = ""
    # A script that matches one of these meets a fault of bash 5.2, and is left out. docs/compatibility.md has them.
    bash_faults: Sequence[re.Pattern[str]] = ()
    left_out = 0

    @abstractmethod
    def any_script(self) -> str: ...

    def script(self) -> str:
        while True:
            text = self.any_script()
            if not any(fault.search(text) for fault in self.bash_faults):
                return text
            self.left_out += 1

    def one_of(self, *makers: Callable[[], str]) -> str:
        return self.choice(makers)()

    def several(self, make: Callable[[], str], least: int = 1, most: int = 3, between: str = "") -> str:
        return between.join(make() for _ in range(self.randint(least, most)))
