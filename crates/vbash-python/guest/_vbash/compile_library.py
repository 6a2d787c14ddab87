"""Compiles each source file that is named, into a file whose name is its position among them.

It runs while the runtime is prepared, and before the rest of this package has bytecode.
"""

import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER
from types import CodeType

from _opcode_metadata import opmap  # type: ignore[import-not-found]

# The flags and the hash of a file that is never compared with its source.
UNCHECKED = (0b01).to_bytes(4, "little") + bytes(8)
OWN_FOLDER = __file__.rpartition("/")[0] + "/"
# The flags of a code object.
IS_FUNCTION = 0x1
CAN_BE_RESUMED = 0x20 | 0x80 | 0x200
IS_NOT_MONITORED = 0x2000000
# These look into the frame that calls them, and would find its caller's.
NEED_A_FRAME = {"super", "globals", "locals", "eval", "exec"}


def stands_for_c(path: str) -> bool:
    return path.startswith(OWN_FOLDER) and not path.startswith(OWN_FOLDER + "sqlite_shell/")


def without_frames(code: CodeType) -> CodeType:
    """Makes functions as invisible as those in C: to tracebacks, warnings, debuggers and `sys._getframe`.

    CPython passes over a frame that has not reached its RESUME, as it does for helper frames of its own.
    """
    constants = tuple(without_frames(value) if isinstance(value, CodeType) else value for value in code.co_consts)
    code = code.replace(co_consts=constants)
    if not code.co_flags & IS_FUNCTION or code.co_flags & CAN_BE_RESUMED:
        return code
    if not NEED_A_FRAME.isdisjoint(code.co_names):
        return code
    instructions = bytearray(code.co_code)
    instructions[2 * instructions[::2].index(opmap["RESUME"])] = opmap["NOP"]
    return code.replace(co_code=bytes(instructions), co_flags=code.co_flags | IS_NOT_MONITORED)


def main() -> None:
    for position, path in enumerate(sys.argv[1:]):
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec", dont_inherit=True)
        if stands_for_c(path):
            code = without_frames(code)
        with open(str(position), "wb") as bytecode:
            bytecode.write(MAGIC_NUMBER + UNCHECKED + marshal.dumps(code))


if __name__ == "__main__":
    main()
