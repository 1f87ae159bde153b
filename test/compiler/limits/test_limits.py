"""Inputs inside the limits compile, and those outside are refused by name."""

import array
import re
import subprocess
import unittest
from pathlib import Path

import programs
from cases import CASES, NESTS, bytecode, compile_case

ROOT = Path(__file__).parents[3]
# Any process that needs more than 2 GB fails.
SMALL_MEMORY = ["prlimit", f"--data={2 * 10**9}"]


class LimitsTest(unittest.TestCase):
    def test_each_side_of_each_limit(self) -> None:
        for case in (case for case in CASES if not case.is_slow):
            with self.subTest(case.name):
                done = compile_case(case, SMALL_MEMORY)
                self.assertEqual(done.returncode, bool(case.refusal), done.stderr)
                self.assertIn(case.refusal, done.stderr)

    def test_large_constants_reach_their_kernels(self) -> None:
        # Two are equal, one is a splat, and the function never reads another.
        count = 1 << 15
        type_ = f"tensor<{count}xi32>"
        values = [range(count), range(count), [7] * count, range(5, count + 5)]
        blobs = [array.array("i", each).tobytes().hex() for each in values]
        unused, dense = (array.array("i", range(n, n + count)) for n in (9, 100))
        body = [
            f'%unused = arith.constant dense<"0x{unused.tobytes().hex()}"> : {type_}',
            f'%s0 = arith.constant dense<"0x{dense.tobytes().hex()}"> : {type_}',
        ]
        for i, name in enumerate(["%s1", "%s2", "%s3", "%y"]):
            body.append(f"%c{i} = arith.constant dense_resource<w{i}> : {type_}")
            body.append(f"{name} = arith.addi %s{i}, %c{i} : {type_}")
        listed = ", ".join(f'w{i}: "0x04000000{blob}"' for i, blob in enumerate(blobs))
        text = programs.function([], type_, body)
        text += f"{{-# dialect_resources: {{ builtin: {{ {listed} }} }} #-}}"
        for source in text.encode(), bytecode(text):
            command = ["hetero", "run", "-", "--device", "host", "--check"]
            output = subprocess.check_output(command, input=source)
            self.assertIn(b"= 112 116 120 124", output)

    def test_hetero_opt_refuses_deep_nesting(self) -> None:
        done = subprocess.run(
            ["hetero-opt"],
            input=programs.nested(10**6),
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, f"^<stdin>:1:[0-9]+: error: the program {NESTS}")

    def test_hetero_opt_reports_a_stack_overflow(self) -> None:
        done = subprocess.run(
            ["prlimit", f"--stack={8 << 20}", "hetero-opt"],
            input="!t = " + "tuple<" * 10**6,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 1)
        self.assertEqual(done.stderr, f"<stdin>: error: the program {NESTS}\n")

    def test_the_manual_gives_each_limit(self) -> None:
        header = (ROOT / "dialects/hetero/Limits.h").read_text()
        manual = (ROOT / "docs/limits.md").read_text()
        limits = re.findall(r"(kMax\w+) = (?:int64_t\{)?(\d+)(?:\} << (\d+))?;", header)
        self.assertEqual(len(limits), header.count("inline constexpr"))
        for name, number, shift in limits:
            in_mib = name.endswith("Bytes") and shift == "20"
            value = f"{number} MiB" if in_mib else f"{int(number) << int(shift or 0):,}"
            self.assertRegex(manual, rf"\| {value}[^|]* \| `{name}` \|")


if __name__ == "__main__":
    unittest.main()
