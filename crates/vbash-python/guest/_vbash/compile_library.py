"""Compiles each source file that is named, into a file whose name is its position among them.

It runs while the runtime is prepared, and before the rest of this package has bytecode.
"""

import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER

# The flags and the hash of a file that is never compared with its source.
UNCHECKED = (0b01).to_bytes(4, "little") + bytes(8)


def main() -> None:
    for position, path in enumerate(sys.argv[1:]):
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec", dont_inherit=True)
        with open(str(position), "wb") as bytecode:
            bytecode.write(MAGIC_NUMBER + UNCHECKED + marshal.dumps(code))


if __name__ == "__main__":
    main()
