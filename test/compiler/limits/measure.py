"""Measures the time and memory of `hetero compile`. It and GNU time must be on PATH."""

import argparse
from functools import partial
from typing import NamedTuple

import programs
from cases import CASES, Case, compile_case


class Usage(NamedTuple):
    seconds: float  # Of processor time, with the helpers'.
    mebibytes: int  # The peak of the largest process.
    error: str


def measure(case: Case) -> Usage:
    done = compile_case(case, ["time", "--quiet", "--format", "%U %S %M"])
    *errors, figures = done.stderr.splitlines()
    user, system, peak = figures.split()
    error = f"{''.join(errors)} (status {done.returncode})" if done.returncode else ""
    return Usage(float(user) + float(system), int(peak) >> 10, error)


def measure_limits(pattern: str) -> None:
    for case in CASES:
        if pattern in case.name:
            seconds, mebibytes, error = measure(case)
            ending = error.split("error: ")[-1][-110:] or "compiled"
            print(f"{case.name:34}{seconds:6.2f} s{mebibytes:6} MiB  {ending}")


def measure_scaling(target: str) -> None:
    for kind in ("equal", "different"):
        few, many = (
            measure(
                Case(kind, partial(programs.gemms, n, kind != "equal"), target=target)
            )
            for n in (20, 200)
        )
        print(
            few.error
            or many.error
            or f"{target}, {kind} GEMMs: 20 in {few.seconds:.2f} s, "
            f"200 in {many.seconds:.2f} s ({many.seconds / few.seconds:.1f} times) "
            f"and {many.mebibytes} MiB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    limits = commands.add_parser("limits", help="inputs on both sides of each limit")
    limits.add_argument("pattern", nargs="?", default="", help="part of their name")
    scaling = commands.add_parser("scaling", help="200 GEMMs against 20")
    scaling.add_argument("targets", nargs="+")
    arguments = parser.parse_args()
    if arguments.command == "limits":
        measure_limits(arguments.pattern)
    else:
        for target in arguments.targets:
            measure_scaling(target)


if __name__ == "__main__":
    main()
