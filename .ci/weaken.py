"""Makes the GNU-unique symbols of a shared library weak.

The loader gives a process one copy of a unique symbol, whatever its version. Two
releases of LLVM that GCC has built, as conda-forge's PoCL and lavapipe bring them,
then call into each other and crash.
"""

import struct
import sys
from pathlib import Path

SHT_DYNSYM = 11
STB_WEAK, STB_GNU_UNIQUE = 2, 10
SYMBOL_BYTES, INFO_OFFSET = 24, 4


def weaken(elf: bytearray) -> None:
    table, entry_bytes, count = struct.unpack_from("<40xQ10xHH", elf)
    for header in range(table, table + count * entry_bytes, entry_bytes):
        kind, start, size = struct.unpack_from("<4xI16xQQ", elf, header)
        if kind != SHT_DYNSYM:
            continue
        for info in range(start + INFO_OFFSET, start + size, SYMBOL_BYTES):
            if elf[info] >> 4 == STB_GNU_UNIQUE:
                elf[info] = STB_WEAK << 4 | elf[info] & 0xF


def main() -> None:
    for library in {Path(name).resolve() for name in sys.argv[1:]}:
        elf = bytearray(library.read_bytes())
        weaken(elf)
        library.unlink()  # It is a hard link into conda's cache.
        library.write_bytes(elf)


if __name__ == "__main__":
    main()
