"""Holds random loop nests to Python's own result.

random_nests.py products|tangles DRAWS FOLDER

A product must be raised, and be right. A tangle has random dependences, and may
be refused. All numbers are small integers, so that no sum depends on its order.
"""

import math
import os
import random
import re
import sys
from pathlib import Path

from nests import Nest, agree, interpret, run


def indent(headers, body):
    for header in reversed(headers):
        body = [header, *("  " + line for line in body)]
    return body


FORMS = 3 * ["plain"] + ["based", "back", "tile", "offset", "guard", "two", "any"]


class Product:
    def __init__(self, dice):
        self.dice = dice
        self.nest = Nest("", dice.choice(["i32", "f32", "f64"]))
        self.nest.is_static = dice.random() < 0.25
        self.nest.has_cells = dice.random() < 0.3
        self.kept = dice.choice(["ij", "ij", "ij", "ij", "hij", "i"])
        self.subscripts, self.tiles, self.points = {}, {}, {}
        for axis in self.kept + "k":
            is_empty = not self.nest.is_static and dice.random() < 0.06
            size = dice.choice([0, -3]) if is_empty else dice.randint(2, 11)
            self.nest.sizes[f"n{axis}"] = size
            self.add_loop(axis)

    def add_loop(self, x):
        """The loops along one axis, and its subscript, which runs from 0."""
        dice, n, t = self.dice, f"n{x}", self.dice.choice([2, 3, 4])
        form = dice.choice(FORMS)
        tiles, point, subscript = [], [f"for {x} in range(0, {n}):"], x
        if form == "based":
            point, subscript = [f"for {x} in range({t}, {n} + {t}):"], f"({x} - {t})"
        if form == "back":
            subscript = f"({n} - 1 - {x})"
        if form == "any":
            self.nest.sizes[f"t{x}"], t = t, f"t{x}"
        if form in ("tile", "offset", "guard", "any"):
            tiles = [f"for {x}0 in range(0, {n}, {t}):"]
        if form == "two":
            tiles = [
                f"for {x}1 in range(0, {n}, {2 * t}):",
                f"for {x}0 in range({x}1, min({x}1 + {2 * t}, {n}), {t}):",
            ]
        if form in ("tile", "two", "any"):
            point = [f"for {x} in range({x}0, min({x}0 + {t}, {n})):"]
        if form == "offset":
            point = [f"for {x} in range(0, min({t}, {n} - {x}0)):"]
        if form == "guard":
            point = [f"for {x} in range(0, {t}):", f"if {x}0 + {x} < {n}:"]
        if form in ("offset", "guard"):
            subscript = f"({x}0 + {x})"
        self.tiles[x], self.points[x], self.subscripts[x] = tiles, point, subscript

    def add_array(self, name, axes):
        """Declares an array in a random layout, and gives its element."""
        dice, nest = self.dice, self.nest
        axes = dice.sample(axes, len(axes))
        shifts = [dice.choice([0, 0, 0, 2]) for _ in axes]
        shape = [
            max(nest.sizes[f"n{axis}"], 0) + shift + dice.choice([0, 0, 3])
            for axis, shift in zip(axes, shifts, strict=True)
        ]
        parts = [
            f"({self.subscripts[axis]} + {shift})"
            for axis, shift in zip(axes, shifts, strict=True)
        ]
        if len(axes) > 1 and dice.random() < 0.4:
            flat = parts[0]
            for axis, part, size in zip(axes[1:], parts[1:], shape[1:], strict=True):
                nest.sizes[f"ld{name}{axis}"] = size
                flat = f"({flat} * ld{name}{axis} + {part})"
            parts, shape = [flat], [math.prod(shape)]
        nest.shapes[name] = shape
        return f"{name}[{', '.join(parts)}]"

    def restrict(self, x, y):
        """Keeps axis x within a triangle, by its loop's bounds if it can."""
        is_lower, gap = self.dice.random() < 0.5, self.dice.randint(0, 1)
        own, other = self.subscripts[x], self.subscripts[y]
        if own == x and not self.tiles[x]:
            bounds = (
                f"0, min({other} + {gap}, n{x})"
                if is_lower
                else f"{other} + {gap}, n{x}"
            )
            self.points[x] = [f"for {x} in range({bounds}):"]
        else:
            self.points[x].append(
                f"if {own} {'<' if is_lower else '>='} {other} + {gap}:"
            )

    def draw(self):
        dice, kept = self.dice, list(self.kept)
        a = self.add_array("a", [*self.kept.replace("j", ""), "k"])
        b = self.add_array("b", [*self.kept.replace("i", ""), "k"])
        c, bias = self.add_array("c", kept), self.add_array("bias", kept[-1:])
        term = dice.choice(
            [
                f"{a} * {b}",
                f"{b} * {a}",
                f"2 * {a} * {b}",
                f"{a} * {b} * 3",
                f"({a} + 1) * {b}",
            ]
        )
        sign = dice.choice("++-")
        order = dice.sample([*kept, "k"], len(kept) + 1)
        style = dice.choice(["update", "split", "scalar", "partial"])
        if style in ("scalar", "partial"):
            order.sort(key="k".__eq__)
        if dice.random() < 0.3:
            inner = dice.randrange(1, len(order))
            if style != "split" or "k" not in (order[inner], order[inner - 1]):
                self.restrict(order[inner], order[inner - 1])

        def loops(axes, tiled):
            tiles = [h for x in dice.sample(tiled, len(tiled)) for h in self.tiles[x]]
            return tiles + [header for x in axes for header in self.points[x]]

        update = [f"{c} {sign}= {term}"]
        if style == "update":
            lines = indent(loops(order, order), update)
        elif style == "split":
            outer, inner = order[: order.index("k")], order[order.index("k") :]
            start = dice.choice([f"{c} = 0", f"{c} *= 2", f"{c} = {bias}"])
            body = indent(loops(inner[1:], inner[1:]), [start])
            body += indent(loops(inner, inner), update)
            end = f"{c} = {c} + {bias} if {c} > 0 else 0"
            body += indent(loops(inner[1:], inner[1:]), [end]) * dice.randint(0, 1)
            lines = indent(loops(outer, outer), body)
        else:
            forms = [(c, "s"), ("0", f"{c} + s"), ("0", f"{c} + 2 * s")]
            if style == "scalar":
                forms += [("0", "s"), (bias, f"2 * s - {c}")]
            start, end = dice.choice(forms)
            inside = ["k"] if style == "scalar" else []
            body = indent(loops("k", inside), [f"s {sign}= {term}"])
            tiled = [x for x in order if x not in inside]
            lines = indent(
                loops(order[:-1], tiled), [f"s = {start}", *body, f"{c} = {end}"]
            )
        self.nest.text = "\n".join(lines)
        return self.nest


def draw_tangle(dice):
    nest = Nest("", "i32", {"n": dice.randint(2, 5), "ld": 12})
    nest.is_static = dice.random() < 0.4
    nest.sizes["n"] += 20 * (not nest.is_static and dice.random() < 0.08)
    nest.shapes = {"x": [12, 12], "y": [144], "z": [12]}

    def element(counters):
        parts = []
        for counter in (
            dice.sample(counters * 2, 2)
            if len(counters) < 2
            else dice.sample(counters, 2)
        ):
            other = dice.choice(counters)
            unusual = [
                f"{counter} + 1",
                f"{counter} + {other}",
                f"2 * {counter}",
                f"n - {counter}",
                "1",
            ]
            parts.append(dice.choice([counter] * 10 + unusual))
        i, j = parts
        return dice.choice([f"x[{i}, {j}]", f"y[({i}) * ld + {j}]", f"z[{i}]"])

    def value(counters):
        x, y = element(counters), element(counters)
        return dice.choice(
            [x, f"{x} * {y}", f"{x} + {counters[-1]}", f"max({x}, {y})", "3"]
        )

    def block(counters):
        lines = []
        for _ in range(dice.choice([1, 1, 2])):
            if not counters or (len(counters) < 3 and dice.random() < 0.6):
                name = "ijk"[len(counters)]
                first = dice.choice(["0", "0", "1", *counters[-1:]])
                end = dice.choice(["n", "n", "n", *counters[-1:]])
                header = (
                    f"for {name} in range({first}, {end}, {dice.choice([1, 1, 1, 2])}):"
                )
                lines += indent([header], block([*counters, name]))
                continue
            target = element(counters)
            body = [
                f"{target} {dice.choice(['=', '+=', '+=', '*='])} {value(counters)}"
            ]
            if dice.random() < 0.15:
                body = [f"s = {value(counters)}", *body, f"{element(counters)} += s"]
            tests = [
                f"{element(counters)} > 0",
                f"{counters[0]} != {counters[-1]} + 1",
                f"{counters[-1]} == 2",
            ]
            lines += indent([f"if {dice.choice(tests)}:"] * (dice.random() < 0.2), body)
        return lines

    nest.text = "\n".join(block([]))
    return nest


def fill(nest, dice):
    specials = nest.element != "i32" and dice.random() < 0.5
    for name, shape in nest.shapes.items():
        values = [dice.randint(-4, 4) for _ in range(math.prod(shape))]
        if specials and values:
            for special in dice.sample([math.inf, -math.inf, math.nan], 2):
                values[dice.randrange(len(values))] = special
        nest.data[name] = values


def judge(kind, got, want):
    """What became of a nest, or None if that must not happen."""
    if want is None:
        is_safe = isinstance(got, list) or got.startswith("status 1")
        return "out of range" if is_safe and kind == "tangles" else None
    if agree(got, want):
        return "right"
    refusal = r"status 1: .*(:\d+: error: cannot raise this loop nest|rows .* overlap)"
    is_refused = isinstance(got, str) and re.match(refusal, got)
    return "refused" if is_refused and kind == "tangles" else None


def main(kind, draws, folder):
    first = int(os.environ.get("HETERO_TEST_SEED", "1"))
    draws = int(os.environ.get("HETERO_TEST_DRAWS", draws))
    verdicts = []
    for seed in range(first, first + draws):
        dice = random.Random(seed)
        nest = Product(dice).draw() if kind == "products" else draw_tangle(dice)
        fill(nest, dice)
        want = interpret(nest)
        got = run(
            nest, Path(folder, str(seed)), os.environ.get("HETERO_DEVICE", "host")
        )
        verdicts.append(judge(kind, got, want))
        if verdicts[-1] is None:
            print(
                f"HETERO_TEST_SEED={seed} HETERO_TEST_DRAWS=1 fails with {nest.sizes}:"
            )
            print(nest.text, got if isinstance(got, str) else "WRONG", sep="\n")
    print({verdict: verdicts.count(verdict) for verdict in set(verdicts)})
    # Refusing everything is no way to pass.
    return None in verdicts or verdicts.count("right") < draws // 5


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
