"""Runs the commands of one page, in order, in one shell. See docs/testing.md.

usage: test_commands.py BUILD PAGE
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pages import ROOT, Block, blocks_of
from shell import EXCUSE, find_unknown_words, is_excused, split_commands

FILE_NAME = re.compile(r"(?://|#) ([\w/-]+\.\w+)\n")
TIME_LIMIT = "10m"
SEPARATOR = "=== next block ==="
# The real one would build the project again.
DEV = '#!/bin/sh\n[ "$1" = exec ] && shift && exec "$@"\n'


@dataclass
class Step:
    block: Block
    script: str = ""
    expected: str = ""


def save(name: str, text: str) -> str:
    return (
        f"mkdir -p $(dirname {name}); cat > {name} <<'END OF FILE'\n{text}END OF FILE\n"
    )


def runnable_part(block: Block) -> str:
    """Checks the flags of the rest."""
    is_listing = block.language == "console"
    text = block.text
    if is_listing:
        text = "".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*\n)", text))
    script = ""
    for command in split_commands(text):
        if not (is_listing or EXCUSE.match(text) or is_excused(command)):
            script += command
        elif unknown := list(find_unknown_words(command)):
            sys.exit(f"line {block.line}: no help has {unknown}, as in\n{command}")
    return script


def plan(page: Path) -> Iterator[Step]:
    blocks = blocks_of(page)
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.language in {"sh", "bash", "console"}:
            step = Step(block, runnable_part(block))
            shows_output = (
                following and following.is_adjacent and following.language == "text"
            )
            if following and shows_output and step.script == block.text:
                step.expected = following.text
            yield step
        elif name := FILE_NAME.match(block.text):
            yield Step(block, save(name[1], block.text))


def copy_checkout(folder: Path, build: Path) -> None:
    """Makes a checkout that commands can write to. Its build is the real one."""

    def unwanted(parent: str, names: list[str]) -> list[str]:
        if Path(parent) != ROOT:
            return []
        return [
            name
            for name in names
            if name.startswith((".", "build", "dist"))
            or build.is_relative_to(ROOT / name)
        ]

    shutil.copytree(ROOT, folder, ignore=unwanted, symlinks=True)
    (folder / "dev").write_text(DEV)
    (folder / "build").mkdir()
    for entry in build.iterdir():
        if entry.name != "plugin":
            (folder / "build" / entry.name).symlink_to(entry)


def run(steps: list[Step], build: Path) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as home:
        copy_checkout(Path(home, "checkout"), build)
        script = "".join(f"{step.script}echo '{SEPARATOR}'\n" for step in steps)
        environment = {**os.environ, "HOME": home, "XDG_CACHE_HOME": f"{home}/.cache"}
        for name in ("HETERO_CACHE_DIR", "HETERO_CACHE_SIZE"):
            environment.pop(name, None)
        return subprocess.run(
            ["timeout", TIME_LIMIT, "bash", "-euo", "pipefail", "-c", script],
            cwd=Path(home, "checkout"),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )


def find_missing(expected: str, output: str) -> str | None:
    """Returns the first line that the output lacks, whatever their spacing."""
    rest = " ".join(output.split())
    for line in expected.splitlines():
        for piece in filter(str.strip, line.split("...")):
            _, found, rest = rest.partition(" ".join(piece.split()))
            if not found:
                return line
    return None


def main(build: Path, page: Path) -> str | None:
    steps = list(plan(page))
    result = run(steps, build)
    print(result.stdout)
    outputs = result.stdout.split(SEPARATOR)[:-1]
    if result.returncode != 0:
        step = steps[len(outputs)]
        failure = f"this failed with status {result.returncode}"
        return f"{page}:{step.block.line}: {failure}:\n{step.script}"
    for step, output in zip(steps, outputs, strict=True):
        if missing := find_missing(step.expected, output):
            return (
                f"{page}:{step.block.line}: did not print '{missing}':\n{step.script}"
            )
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
