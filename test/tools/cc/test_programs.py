"""Programs print what they printed before, and their products become kernels.

Each of cases/ has its output in a .txt file. In programs/, the comment before each
pragma gives the report's verdict, and the launches that the nest makes in all.
"""

import os
import re
import unittest

from support import FLAGS, HERE, VERDICT, ScratchTest, compilers_for, run, run_traced

LAUNCHES = {
    "batched_relu.cpp": 2,
    "column_major.c": 1,
    "flat_int32.c": 2,
    "hand_tiled.c": 1,
    "loop_orders.c": 3,
    "lower_gram.c": 1,
    "matrix_vector.c": 2,
    "nested_vectors.cpp": 1,
    "trap_forward_solve.c": 0,
    "trap_live_values.c": 0,
    "trap_overlap.c": 2,
    "two_products.c": 2,
}
COMMENT = re.compile(r"// (?:offloaded, (\d+) launch|kept: (.*))")


def devices():
    listing = run("hetero", "devices", "--json").stdout
    found = [name for name in ("opencl", "cuda") if f'"{name}:' in listing]
    assert "opencl" in found or os.environ.get("CI") != "true", "CI needs OpenCL"
    return ["host", *found]


class Programs(ScratchTest):
    maxDiff = None

    def build(self, source):
        program = self.folder / source.stem
        _, compiler = compilers_for(source)
        built = run(compiler, *FLAGS, "--hetero-report", source, "-o", program, "-lm")
        return program, VERDICT.findall(built.stderr)

    def test_cases(self):
        sources = sorted((HERE / "cases").glob("*.c*"))
        self.assertEqual([source.name for source in sources], list(LAUNCHES))
        names = devices()
        for source in sources:
            with self.subTest(source.name):
                program, verdicts = self.build(source)
                if not source.name.startswith("trap_"):
                    self.assertEqual([v for v in verdicts if v[2] == "kept"], [])
                expected = source.with_suffix(".txt").read_text()
                self.assertEqual(run(program).stdout, expected)
                for device in names:
                    self.assertEqual(
                        (device, *run_traced(program, device=device)),
                        (device, expected, LAUNCHES[source.name]),
                    )

    def check_program(self, *names):
        files = [HERE / "programs" / name for name in names]
        source, original = files[0], self.folder / "original"
        comments = {
            (str(file), str(number + 1)): match
            for file in files
            for number, line in enumerate(file.read_text().splitlines(), 1)
            if (match := COMMENT.search(line))
        }
        program, verdicts = self.build(source)
        self.assertEqual({verdict[:2] for verdict in verdicts}, set(comments))
        for file, line, verdict, detail in verdicts:
            with self.subTest(line=line, detail=detail):
                reason = comments[file, line][2]
                self.assertEqual(verdict, "kept" if reason else "offloaded")
                self.assertIn(reason or "", detail)

        run(compilers_for(source)[0], *FLAGS, source, "-o", original, "-lm")
        launches = sum(int(match[1] or 0) for match in comments.values())
        self.assertEqual(run_traced(program), (run(original).stdout, launches))

    def test_arrays(self):
        self.check_program("arrays.c")

    def test_bounds(self):
        self.check_program("bounds.c")

    def test_classes(self):
        self.check_program("classes.cpp", "layer.h")

    def test_objects(self):
        self.check_program("objects.cpp")

    def test_data_on_a_device(self):
        self.check_program("device_data.c")

    def test_repeats(self):
        self.check_program("repeats.c")

    def test_traps(self):
        self.check_program("traps.c")


if __name__ == "__main__":
    unittest.main()
