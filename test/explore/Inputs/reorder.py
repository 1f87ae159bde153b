"""Runs a `hetero` command with its passes left out, repeated and reordered.

usage: reorder.py SHUFFLES COMMAND...

Each run must succeed, or fail with a message that names a pass to run.
"""

import random
import re
import subprocess
import sys
from collections.abc import Iterator

ADVICE = re.compile(r"\b(run|needs) hetero-[a-z-]+|hetero-[a-z-]+ .*\b(first|before)\b")


def variations(passes: list[str], shuffles: int) -> Iterator[list[str]]:
    for index, name in enumerate(passes):
        before, after = passes[:index], passes[index + 1 :]
        yield [*before, *after]
        yield [*before, name, name, *after]
        if after:
            yield [*before, after[0], name, *after[1:]]
    # A whole shuffle mostly fails at its first pass; a few moves get further.
    generator = random.Random(1)
    for _ in range(shuffles):
        changed = list(passes)
        for _ in range(generator.randint(1, 2)):
            name = changed.pop(generator.randrange(len(changed)))
            changed.insert(generator.randint(1, len(changed)), name)
        yield changed


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=120
    )


def main() -> int:
    command = sys.argv[2:]
    passes = run([*command, "--print-pipeline"]).stdout.strip().split(",")
    counts = {"right": 0, "refused": 0, "faulty": 0}
    for changed in variations(passes, int(sys.argv[1])):
        result = run([*command, "--pipeline", ",".join(changed)])
        if result.returncode == 0:
            counts["right"] += 1
        elif result.returncode == 1 and ADVICE.search(result.stderr):
            counts["refused"] += 1
        else:
            counts["faulty"] += 1
            print(",".join(changed), result.returncode, result.stderr[:400], sep="\n  ")
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return 0 if counts["right"] and counts["refused"] and not counts["faulty"] else 1


if __name__ == "__main__":
    sys.exit(main())
