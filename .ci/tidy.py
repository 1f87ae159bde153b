"""Runs clang-tidy on every source file of a finished build, and on the Python
binding, for which the interpreter needs nanobind.

A file that passed is not checked again until it, a header of the project that
it includes, its flags or the linter change.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hetero/tidy"
CLANG_TIDY = "clang-tidy-22"


class Job(NamedTuple):
    source: Path
    options: list[str]  # Tell clang-tidy how the file is compiled.
    command: str
    inputs: set[Path]  # Empty if it has not been built.


def read_inputs(build: Path) -> dict[Path, set[Path]]:
    """Maps each source file to the project's files that compiling it read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs: dict[Path, set[Path]] = {}
    for record in listing.split("\n\n"):
        paths = [build / line.strip() for line in record.splitlines()[1:]]
        own = {path for path in paths if path.is_relative_to(ROOT) and path.is_file()}
        for source in (path for path in own if path.suffix in {".c", ".cpp"}):
            inputs.setdefault(source, set()).update(own)
    return inputs


def build_jobs(build: Path) -> list[Job]:
    inputs = read_inputs(build)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    return [
        Job(source, ["-p", str(build)], command, inputs.get(source, set()))
        for source, command in commands.items()
        if not source.is_relative_to(build)
    ]


def binding_jobs() -> list[Job]:
    """Only pip builds these, so the build folder knows nothing of them."""
    folder = ROOT / "bindings/python/native"
    nanobind = distribution("nanobind")
    options = [
        *("--", "-std=c++20", f"-I{ROOT}/include", '-DHETERO_PYTHON_VERSION=""'),
        *("-isystem", str(nanobind.locate_file("nanobind/include"))),
        *("-isystem", str(ROOT / "bindings/python/third_party")),
        *("-isystem", sysconfig.get_path("include")),
    ]
    headers = {*folder.glob("*.h"), *ROOT.glob("include/hetero/*.h")}
    return [
        Job(source, options, nanobind.version, headers | {source})
        for source in sorted(folder.glob("*.cpp"))
    ]


def fingerprint(settings: str, inputs: set[Path]) -> str:
    """Hashes what decides the linter's verdict, wherever the checkout lies."""
    root = bytes(ROOT)
    digest = hashlib.sha256(settings.encode().replace(root, b""))
    for path in sorted(inputs):
        if path.suffix != ".pch":
            digest.update(path.read_bytes().replace(root, b""))
    return digest.hexdigest()


def build_plugin(version: str) -> Path:
    source = ROOT / ".ci/TidyScope.cpp"
    plugin = CACHE / f"{fingerprint(version, {source})}.so"
    if not plugin.exists():
        include = subprocess.check_output(["llvm-config-22", "--includedir"], text=True)
        flags = ["-shared", "-fPIC", "-isystem", include.strip()]
        subprocess.check_call(["clang++-22", *flags, source, "-o", plugin])
    return plugin


def stamp_of(job: Job, version: str) -> Path:
    settings = {folder / ".clang-tidy" for folder in job.source.parents}
    files = job.inputs | {path for path in settings if path.is_file()}
    return CACHE / fingerprint(version + job.command, files)


def check(job: Job, plugin: Path, stamp: Path) -> bool:
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", "--load", plugin, job.source, *job.options],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT])
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    def is_wanted(path: Path) -> bool:
        return any(path.is_relative_to(each.resolve()) for each in arguments.paths)

    jobs = build_jobs(arguments.build.resolve())
    if is_wanted(ROOT / "bindings/python/native"):
        jobs += binding_jobs()
    jobs = [job for job in jobs if is_wanted(job.source)]
    unbuilt = [job.source for job in jobs if not job.inputs]

    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    plugin = build_plugin(version)
    stamps = {stamp_of(job, version): job for job in jobs if job.inputs}
    stale = [stamp for stamp in stamps if not stamp.exists()]
    print(f"clang-tidy: checking {len(stale)} of {len(stamps)} files", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(lambda one: check(stamps[one], plugin, one), stale))
    for source in unbuilt:
        print(f"{source} has not been built", file=sys.stderr)
    return 0 if all(passed) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
