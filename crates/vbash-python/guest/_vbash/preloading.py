"""The modules that the warm memory holds.

Importing one must note nothing of the process, such as its streams, its variables or the time, or else it needs a
function here that renews that. Each one also adds to the memory that every process is charged.
"""

import sys
import time

from . import parking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

MODULES = """
    _strptime _vbash.sqlite_shell argparse ast asyncio base64 bisect collections contextlib copy csv dataclasses
    datetime decimal difflib enum fnmatch fractions functools glob gzip hashlib heapq importlib.util inspect
    itertools json locale logging math operator pathlib pickle pprint random re runpy shlex shutil signal sqlite3
    statistics string struct subprocess tempfile textwrap tomllib traceback types typing unicodedata unittest
    urllib.parse warnings
""".split()


def preload() -> None:
    for name in MODULES:
        __import__(name)
    parking.on_handing_out("random", seed_again)
    parking.on_handing_out("logging", restart_clock)
    parking.on_handing_out("threading", lambda threading: threading.main_thread()._set_native_id())
    forget_loggers(sys.modules["logging"])


def forget_loggers(logging: ModuleType) -> None:
    """`logging.config` turns off every logger that exists, so none may before its module is imported."""

    def loggers_in(module: ModuleType) -> dict[str, str]:
        return {key: value.name for key, value in vars(module).items() if type(value) is logging.Logger}

    def renew(module: ModuleType) -> None:
        vars(module).update({key: logging.getLogger(name) for key, name in holders[module].items()})

    holders = {module: found for module in sys.modules.values() if (found := loggers_in(module))}
    for module in holders:
        parking.on_handing_out(module.__name__, renew)
    logging.root.manager.loggerDict.clear()


def seed_again(random: ModuleType) -> None:
    random.seed()


def restart_clock(logging: ModuleType) -> None:
    vars(logging)["_startTime"] = time.time_ns()
