"""Passes PTX from standard input on, if it asks for the lowest version it can.

ptxas must take the code as it is, and refuse it under the version before.
"""

import os
import re
import subprocess
import sys

# The last version of each series that has ended.
BEFORE_SERIES = {7: "6.5", 8: "7.8", 9: "8.8"}


def assembles(ptx: str, target: str) -> bool:
    command = ["ptxas", "-O0", f"--gpu-name={target}", "-o", os.devnull, "-"]
    return subprocess.run(command, input=ptx, text=True, check=False).returncode == 0


def main() -> int:
    ptx = sys.stdin.read()
    head = re.search(r"^\.version (\d+)\.(\d+)\n\.target (\w+)", ptx, re.MULTILINE)
    if head is None or not assembles(ptx, head[3]):
        sys.exit("error: ptxas refuses the input")
    major, minor, target = int(head[1]), int(head[2]), head[3]
    before = f"{major}.{minor - 1}" if minor else BEFORE_SERIES[major]
    if assembles(ptx.replace(head[0], f".version {before}\n.target {target}"), target):
        sys.exit(f"error: version {before} would do")
    print(ptx)
    return 0


if __name__ == "__main__":
    sys.exit(main())
