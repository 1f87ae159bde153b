"""Passes PTX from standard input on, if ptxas makes good code of it.

The faults that are looked for leave results right and kernels several
times slower, so no other test would notice them.
"""

import os
import re
import subprocess
import sys

FAULTS = {
    "registers spill": r"\b[1-9]\d* bytes spill (stores|loads)",
    "wgmma is serialised": r"instructions are serialized|wait is injected",
    "setmaxnreg is ignored": r"setmaxnreg.* ignored",
}


def main() -> int:
    ptx = sys.stdin.read()
    target = re.search(r"^\.target (\w+)", ptx, re.MULTILINE)
    if target is None:
        print("error: the input is not PTX", file=sys.stderr)
        return 1
    ptxas = subprocess.run(
        ["ptxas", "-v", f"--gpu-name={target[1]}", "-o", os.devnull, "-"],
        input=ptx,
        capture_output=True,
        text=True,
        check=False,
    )
    report = ptxas.stdout + ptxas.stderr
    faults = [name for name, pattern in FAULTS.items() if re.search(pattern, report)]
    if ptxas.returncode != 0 or "Used " not in report:
        faults.append("ptxas assembled no kernel")
    if faults:
        print(f"{report}error: {', '.join(faults)}", file=sys.stderr)
        return 1
    print(ptx)
    return 0


if __name__ == "__main__":
    sys.exit(main())
