"""Writes and prints .npy files, sharing no code with the tool.

npy.py write FILE DESCR ORDER SHAPE VALUE...
npy.py print FILE
"""

import ast
import struct
import sys
from pathlib import Path

CODES = {"f4": "f", "f8": "d", "i4": "i", "u2": "H", "i8": "q", "b1": "?"}
# A complex number is written and printed as its two parts.
CODES |= {"c8": "f"}


def write(path: Path, descr: str, order: str, shape: str, *values: str) -> None:
    fields = {
        "descr": descr,
        "fortran_order": order == "F",
        "shape": tuple(int(size) for size in shape.split("x")),
    }
    header = (repr(fields).ljust(117) + "\n").encode()
    numbers = [ast.literal_eval(value) for value in values]
    data = struct.pack(descr[0] + CODES[descr[1:]] * len(numbers), *numbers)
    path.write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data)


def show(path: Path) -> None:
    content = path.read_bytes()
    start = 10 + struct.unpack_from("<H", content, 8)[0]
    fields = ast.literal_eval(content[10:start].decode())
    descr = fields["descr"]
    order = descr[0].replace("|", "<")
    values = struct.iter_unpack(order + CODES[descr[1:]], content[start:])
    print(descr, fields["shape"], *(value for (value,) in values))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), *sys.argv[3:])
    else:
        show(Path(sys.argv[2]))
