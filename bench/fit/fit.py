#!/usr/bin/env python3
"""Fits the GPU cost model's constants to timings, or judges them. See README.md."""

import argparse
import ctypes
import gzip
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]

ROOT = Path(__file__).resolve().parents[2]
CONSTANTS = ROOT / "runtime/cost/Constants.def"
CONSTANT = re.compile(r"^(HETERO_CONSTANT\(\w+, )([\d.e+-]+)\)", re.MULTILINE)


class Timings:
    """The runs in some outputs of hetero-time-schedules, grouped by shape."""

    def __init__(self, files: list[Path]) -> None:
        self.kernels: list[str] = []
        self.shapes: list[str] = []
        profiles: list[list[float]] = []
        runs, facts = [], []
        for file in files:
            known: dict[str, tuple[int, int, int]] = {}
            for line in gzip.decompress(file.read_bytes()).decode().splitlines():
                head, *parts = line.split(" |")
                kind, *words = head.split()
                if kind == "kernel":
                    known[words[0]] = (len(profiles), int(words[3]), int(words[4]))
                    profiles.append([float(field) for field in parts[1].split()])
                    self.kernels.append(f"{words[1]} {words[2]}{parts[0]}")
                elif kind == "shape":
                    for run in parts[0].split():
                        number, slices, time = run.split(":")
                        index, most_slices, is_on_menu = known[number]
                        runs.append([index, *words[1:], slices, most_slices])
                        facts.append([len(self.shapes), is_on_menu, int(time)])
                    self.shapes.append(" ".join(words))
        self.profiles = np.array(profiles)
        self.runs = np.array(runs, dtype=np.float64)
        self.shape, self.is_on_menu, self.time = np.array(facts).T
        self.starts = np.flatnonzero(np.diff(self.shape, prepend=-1))
        self.behind = self.time / self.least(self.time.astype(np.float64))

    def least(self, values: Floats) -> Floats:
        """For each run, the least value among the runs of its shape."""
        return np.minimum.reduceat(values, self.starts)[self.shape]

    def mean(self, values: Floats, weights: Floats) -> Floats:
        """The same with a weighted mean."""
        total = np.add.reduceat(values * weights, self.starts)
        return (total / np.add.reduceat(weights, self.starts))[self.shape]


class Model:
    """runtime/cost/Model.cpp, with any constants."""

    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            sources = [ROOT / "bench/fit/Predict.cpp", ROOT / "runtime/cost/Model.cpp"]
            flags = ["-std=c++20", "-O2", "-fno-math-errno", "-shared", "-fPIC"]
            library = f"{folder}/model.so"
            subprocess.run(
                ["c++", *flags, f"-I{ROOT}", *sources, "-o", library], check=True
            )
            self.library = ctypes.CDLL(library)

    def predict(self, constants: Floats, data: Timings) -> Floats:
        times = np.empty(len(data.runs))
        self.library.predict(
            constants.ctypes,
            data.profiles.ctypes,
            len(data.profiles),
            data.runs.ctypes,
            len(data.runs),
            times.ctypes,
        )
        return times


def residuals(predicted: Floats, data: Timings) -> Floats:
    """A choice needs only the order within a shape, and most near its front."""
    error = np.log(predicted / data.time)
    believed = predicted / data.least(predicted)
    weights = np.minimum(data.behind, believed) ** -4
    offset = data.mean(error, weights)
    scale = np.sqrt(weights / data.mean(weights, np.ones_like(weights)))
    return np.concatenate([scale * (error - offset), offset[data.starts]])


def fit(model: Model, start: Floats, data: Timings) -> Floats:
    def constants(logs: Floats) -> Floats:
        return start * np.exp(logs)

    def loss(logs: Floats) -> Floats:
        # A constant about which the timings say nothing stays as it is.
        errors = residuals(model.predict(constants(logs), data), data)
        return np.concatenate([errors, 0.05 * logs])

    zeros = np.zeros_like(start)
    found = least_squares(loss, zeros, loss="soft_l1", f_scale=0.05, max_nfev=40)
    return constants(found.x)


def regrets(predicted: Floats, data: Timings) -> Floats:
    """For each shape, the time of the model's choice over the best that was timed."""
    is_chosen = predicted == data.least(predicted)
    return np.maximum.reduceat(np.where(is_chosen, data.behind, 0), data.starts)


def report(predicted: Floats, data: Timings) -> None:
    groups = np.array([shape.split()[0] for shape in data.shapes])
    errors = np.abs(np.log(predicted / data.time))
    of_all = regrets(predicted, data)
    print("| Group | Shapes | Median error | Choice over the best: mean | Worst |")
    print("|---|---:|---:|---:|---:|")
    for group in [*dict.fromkeys(groups), "all"]:
        inside = (groups == group) | (group == "all")
        mean = np.exp(np.log(of_all[inside]).mean())
        print(
            f"| {group} | {inside.sum()} | {np.median(errors[inside[data.shape]]):.1%}"
            f" | {mean:.3f} | {of_all[inside].max():.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="gzipped timings")
    parser.add_argument("--write", action="store_true", help="refit Constants.def")
    arguments = parser.parse_args()
    data, model, text = Timings(arguments.files), Model(), CONSTANTS.read_text()
    found = CONSTANT.findall(text)
    constants = np.array([float(value) for *_, value in found])
    if arguments.write:
        fitted = fit(model, constants, data)
        constants = np.array([float(f"{value:.3g}") for value in fitted])
        values = iter(constants)
        CONSTANTS.write_text(
            CONSTANT.sub(lambda old: f"{old[1]}{next(values):g})", text)
        )
    report(model.predict(constants, data), data)


if __name__ == "__main__":
    main()
