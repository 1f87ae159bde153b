"""Runs the commands of docs/tutorial.md, in order, in one shell.

usage: test_tutorial.py BUILD

Each `sh` block must succeed. If a `text` block follows it, the output must have
that block's lines in order; `...` stands for anything.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.M)
SEPARATOR = "=== next block ==="


def find_missing(expected: str, output: str) -> str | None:
    """Returns the first line that the output lacks, whatever their spacing."""
    rest = " ".join(output.split())
    for line in expected.splitlines():
        if line != "...":
            _, found, rest = rest.partition(" ".join(line.split()))
            if not found:
                return line
    return None


def run(commands: list[str], build: Path) -> subprocess.CompletedProcess[str]:
    """Gives the shell a checkout and a home of its own."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "build").symlink_to(build)
        Path(home, "examples").symlink_to(ROOT / "examples")
        script = f"echo '{SEPARATOR}'\n".join(commands)
        return subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=home,
            env={**os.environ, "HOME": home, "HETERO_CACHE_DIR": f"{home}/cache"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )


def main() -> str | None:
    blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    if not blocks:
        return "the tutorial has no commands"
    result = run([commands for commands, _ in blocks], Path(sys.argv[1]).resolve())
    print(result.stdout)
    outputs = result.stdout.split(SEPARATOR)
    if result.returncode != 0:
        return f"this failed:\n{blocks[len(outputs) - 1][0]}"
    for (commands, expected), output in zip(blocks, outputs, strict=True):
        if missing := find_missing(expected, output):
            return f"this did not print '{missing}':\n{commands}"
    return None


if __name__ == "__main__":
    sys.exit(main())
