"""Random nests leave in memory what they leave under the user's compiler.

Usage: test_random.py [SEED [NESTS]]

All arrays lie in one pool, at places where they sometimes overlap, and the whole
pool is compared. `acc kernels` promises no independence, so every nest has a meaning.
"""

import random
import sys
import unittest

from support import FLAGS, HERE, ScratchTest, run, run_traced

SEED, NESTS = 1, 24
START = """\
#include "support.h"
enum { ROWS = 48, STRIDE = 50, PART = ROWS * STRIDE, POOL = 4 * PART };
static unsigned pool[POOL];
"""


def element(choose, name):
    """One way to find an element of an array, for any row and column."""
    return choose(
        [
            f"{name}[({{0}}) * ld + {{1}}]",
            f"{name}[{{0}} + ld * ({{1}})]",
            f"*({name} + ({{0}}) * STRIDE + {{1}} + 1)",
            f"{name}[(ROWS - 1 - ({{0}})) * ld + {{1}}]",
            f"{name}_rows[{{0}}][{{1}}]",
        ]
    ).format


def header(choose, counter, size, outer):
    """Gives the loop over tiles, if any, and the loop itself."""
    kind = choose(["int", "int", "long", "unsigned", "size_t"])
    first = choose([0, 0, 0, 1, 3])
    start = f"for ({kind} {counter} = "
    plain = f"{start}{first}; {counter} < {size}; {counter}++)"
    forms = [
        ("", plain),
        ("", plain),
        ("", f"{start}{first}; {counter} <= {size} - 1; ++{counter})"),
        ("", f"{start}{first}; {counter} < {size}; {counter} += 2)"),
        ("", f"for (int {counter} = {size} - 1; {counter} >= {first}; {counter}--)"),
    ]
    tile, corner = choose(["8", "5", "tile"]), f"{counter}0"
    tiles = f"for ({kind} {corner} = {first}; {corner} < {size}; {corner} += {tile})"
    for end in [f"MIN({corner} + {tile}, {size})", f"{corner} + {tile}"]:
        forms.append((tiles, f"{start}{corner}; {counter} < {end}; {counter}++)"))
    if outer:
        other = choose(outer)
        forms += [
            (
                "",
                f"{start}{first}; {counter} < {other} + {choose([0, 1])}; {counter}++)",
            ),
            (
                "",
                f"{start}{other} + {choose([0, 1])}; {counter} < {size}; {counter}++)",
            ),
            ("", f"{plain} if ({counter} {choose(['<', '>=', '!='])} {other})"),
        ]
    return choose(forms)


def nest(generator):
    choose = generator.choice
    a, b, c = (element(choose, name) for name in "abc")
    order = generator.sample("ijk", 3) if generator.random() < 0.5 else list("ijk")
    sizes = {"i": "m", "j": choose("nm"), "k": choose("pm")}
    headers = [header(choose, x, sizes[x], order[:at]) for at, x in enumerate(order)]
    tiles = " ".join(tile for tile, _ in headers)
    first, second, third = (loop for _, loop in headers)
    out = c("i", "j")
    term = (
        f"{choose([a, a, a, a, c])('i', 'k')} * {b('k', choose(['j', 'j', 'j + 1']))}"
    )
    if order[2] != "k" or generator.random() < 0.3:
        return f"{tiles} {first} {second} {third} {out} {choose('+-')}= {term};"
    finish = choose(
        [
            f"{out} = sum;",
            f"{out} = 3 * sum + p * {out};",
            f"{out} += sum + i - {b('0', 'j')};",
            f"if (sum & 1) {out} = sum; else {out} ^= 5;",
        ]
    )
    inner = f"unsigned sum = {choose(['0', '7', out])}; {third} sum += {term}; {finish}"
    return f"{tiles} {first} {second} {{ {inner} }}"


def program(generator):
    text, calls = START, ""
    for number in range(NESTS):
        text += f"""
static void nest{number}(int m, int n, int p, int ld, int tile,
                   unsigned *a, unsigned *b, unsigned *c) {{
  unsigned *a_rows[ROWS], *b_rows[ROWS], *c_rows[ROWS];
  for (int row = 0; row < ROWS; row++) {{
    int place = row * 7 % ROWS * STRIDE;
    a_rows[row] = a + place, b_rows[row] = b + place, c_rows[row] = c + place;
  }}
  FILL(pool, POOL);
#pragma acc kernels
  {nest(generator)}
  SHOW(pool, POOL);
}}
"""
        for out in ["2 * PART", generator.randrange(4800)]:
            sizes = ", ".join(str(generator.randint(24, 38)) for _ in "mnp")
            arrays = f"pool, pool + PART, pool + {out}"
            calls += f"  nest{number}({sizes}, 49, 6, {arrays});\n"
    return f"{text}int main(void) {{\n{calls}}}\n"


class RandomNests(ScratchTest):
    def test_memory_is_as_under_the_users_compiler(self):
        source = self.folder / "nests.c"
        source.write_text(program(random.Random(SEED)))
        for compiler in ["cc", "hetero-cc"]:
            flags = [*FLAGS, "-O0", "-I", HERE / "programs"]
            run(compiler, *flags, source, "-o", self.folder / compiler)
        output, launches = run_traced(self.folder / "hetero-cc")
        self.assertMultiLineEqual(output, run(self.folder / "cc").stdout)
        self.assertGreaterEqual(launches, NESTS // 4)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        SEED = int(sys.argv.pop(1))
    if len(sys.argv) > 1:
        NESTS = int(sys.argv.pop(1))
    unittest.main()
