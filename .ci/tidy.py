"""Runs clang-tidy on every source file of a finished build.

A file that passed is not checked again until it, a header of the project that
it includes, its flags or the linter change.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hetero/tidy"
CLANG_TIDY = "clang-tidy-22"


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


def check(build: Path, plugin: Path, source: Path, stamp: Path) -> bool:
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", "--load", plugin, "-p", build, source],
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
    build = arguments.build.resolve()

    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    inputs = read_inputs(build)
    stamps: dict[Path, Path] = {}
    unbuilt: list[Path] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        wanted = any(source.is_relative_to(path.resolve()) for path in arguments.paths)
        if not wanted or source.is_relative_to(build):
            continue
        if source not in inputs:
            unbuilt.append(source)
            continue
        settings = {folder / ".clang-tidy" for folder in source.parents}
        files = inputs[source] | {path for path in settings if path.is_file()}
        stamps[source] = CACHE / fingerprint(version + entry["command"], files)

    CACHE.mkdir(parents=True, exist_ok=True)
    plugin = build_plugin(version)
    stale = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(f"clang-tidy: checking {len(stale)} of {len(stamps)} files", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(
            pool.map(lambda one: check(build, plugin, one, stamps[one]), stale)
        )
    for source in unbuilt:
        print(f"{source} has not been built", file=sys.stderr)
    return 0 if all(passed) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
