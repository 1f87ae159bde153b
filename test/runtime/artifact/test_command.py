"""`hetero compile --emit artifact`, the format's description, and the help.

Usage: test_command.py PROGRAM, where PROGRAM has a kernel embedded.
"""

import itertools
import re
import shlex
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LINEAR = HERE / "consumer/linear.mlir"
PROGRAM = Path(sys.argv.pop(1))

Record = dict[str, Any]


def run(*command: str | Path, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, input=stdin, capture_output=True, check=False)


def documented_records():
    """The required and the optional fields of each record in docs/artifacts.md."""
    text = (HERE.parents[2] / "docs/artifacts.md").read_text()
    table = text.split("| Record | Fields |")[1].split("\n\n")[0]
    return {
        name: [
            re.findall(r"(\w+) `(.+?)`", part) for part in fields.partition(";")[::2]
        ]
        for name, fields in re.findall(r"^\| `(\w+)` \| (.*) \|$", table, re.MULTILINE)
    }


class Reader:
    """A second reader, which knows only what the documentation says."""

    RECORDS = documented_records()

    def __init__(self, data: bytes) -> None:
        self.rest = memoryview(data)

    def take(self, count: int) -> bytes:
        taken, self.rest = self.rest[:count], self.rest[count:]
        return bytes(taken)

    def read(self, kind: str) -> Any:
        if kind in ("int", "bool"):
            bits, shift, byte = 0, 0, 0x80
            while byte & 0x80:
                (byte,) = self.take(1)
                bits, shift = bits | (byte & 0x7F) << shift, shift + 7
            return -(bits + 1) // 2 if bits % 2 else bits // 2
        if kind == "bytes":
            return self.take(self.read("int"))
        if kind.startswith("["):
            return [self.read(kind[1:-1]) for _ in range(self.read("int"))]
        return Reader(self.read("bytes")).fields(kind)

    def fields(self, record: str) -> Record:
        required, optional = self.RECORDS[record]
        values = {name: self.read(kind) for name, kind in required}
        if self.rest:
            values |= {name: self.read(kind) for name, kind in optional}
        assert not self.rest, f"{record} has a field that is not documented"
        return values


def decode(file: bytes) -> Record:
    magic, version, length = struct.unpack_from("<8sIQ", file)
    assert (magic, length) == (b"\x89HETERO\n", len(file))
    assert version in {1, 2}
    assert struct.unpack("<I", file[-4:]) == (zlib.crc32(file[:-4]),)
    return Reader(file[20:-4]).fields("Artifact")


def unit_axes(variant: Record) -> tuple[int, ...]:
    return tuple(view["unitAxis"] for view in variant["guard"]["views"])


class Compile(unittest.TestCase):
    def compile(self, *flags: str | Path, stdin: bytes = b"") -> bytes:
        result = run("hetero", "compile", "--emit", "artifact", *flags, stdin=stdin)
        self.assertEqual(result.returncode, 0, result.stderr.decode())
        return result.stdout

    def test_each_target_ends_in_a_general_variant_and_the_newest_is_first(
        self,
    ) -> None:
        targets = "sm_75,host,sm_90a,sm_75-opencl,sm_75"
        file = self.compile("--gemm", "16x16x4096", "--target", targets)
        last = {variant["target"]: variant for variant in decode(file)["variants"]}
        order = list(last)
        self.assertEqual(len(order), 6)
        self.assertLess(order.index(b"sm_90a"), order.index(b"sm_75"))
        self.assertEqual(
            [name for name in order if name.startswith(b"x86")],
            [b"x86-64-v4", b"x86-64-v3", b"x86-64"],
        )
        for variant in last.values():
            self.assertEqual(unit_axes(variant), (-1, -1, -1))
            self.assertEqual(variant["temporaries"], [])

    def test_a_gpu_packs_inputs_of_a_layout_that_was_not_foreseen(self) -> None:
        source = b"""!t = tensor<2048x2048xbf16>
        func.func @f(%a: !t, %b: !t) -> !t {
          %c = hetero.gemm %a, %b : !t, !t -> !t
          return %c : !t
        }"""
        file = self.compile("-", "--target", "sm_90a", stdin=source)
        *others, general = decode(file)["variants"]
        packing = next(each for each in others if unit_axes(each) == (-1, -1, 1))
        self.assertEqual(len(packing["temporaries"]), 2)
        self.assertIn(b"wgmma", packing["images"][0]["code"])
        self.assertEqual(general["temporaries"], [])

    def test_flags_choose_the_fast_variants(self) -> None:
        flags = ["--target", "sm_75", "--dim", "0:0=4,3000", "--views", "tnt"]
        *fast, _ = decode(self.compile(LINEAR, *flags))["variants"]
        self.assertEqual({unit_axes(variant) for variant in fast}, {(0, 1, 0, 0)})
        self.assertGreater(len({variant["images"][0]["code"] for variant in fast}), 1)
        for variant in fast:
            (estimate,) = variant["estimates"]
            self.assertEqual(estimate["m"]["free"], 0)

    def test_by_default_every_layout_of_a_product_has_a_fast_variant(self) -> None:
        source = b"""!t = tensor<64x64xf32>
        func.func @f(%a: !t, %b: !t) -> !t {
          %c = hetero.gemm %a, %b : !t, !t -> !t
          return %c : !t
        }"""
        variants = decode(self.compile("-", "--target", "sm_75", stdin=source))
        self.assertLessEqual(
            set(itertools.product((0, 1), repeat=3)),
            set(map(unit_axes, variants["variants"])),
        )

    def test_weights_are_also_compiled_transposed_and_constants_stored_once(
        self,
    ) -> None:
        flags = ["--target", "spirv-gpu", "--dim", "0:0=8"]
        artifact = decode(self.compile(HERE / "golden/layers.mlir", *flags))
        self.assertLessEqual(
            {(1, 1, 1), (1, 0, 0), (-1, -1, -1)},
            {unit_axes(variant)[:3] for variant in artifact["variants"]},
        )
        self.assertEqual(artifact["data"], [struct.pack("<4f", 1, 2, 3, 4)])
        for variant in artifact["variants"]:
            self.assertEqual(variant["constants"][0]["elements"], b"")
            self.assertFalse(variant["needsF64"])

    def test_the_same_flags_give_the_same_bytes(self) -> None:
        flags = ["--gemm", "8x8x8", "--type", "f64", "--target", "spirv-cpu,x86-64"]
        file = self.compile(*flags)
        self.assertEqual(file, self.compile(*flags))
        self.assertTrue(all(each["needsF64"] for each in decode(file)["variants"]))

    def test_a_schedule_in_the_source_still_leaves_a_general_variant(self) -> None:
        source = b"""func.func @f(%a: tensor<64x512xf32>, %b: tensor<512x64xf32>)
            -> tensor<64x64xf32> {
          %c = hetero.gemm %a, %b {schedule = #hetero.schedule<split_k = 2>}
              : tensor<64x512xf32>, tensor<512x64xf32> -> tensor<64x64xf32>
          return %c : tensor<64x64xf32>
        }"""
        file = self.compile("-", "--target", "sm_75", "--views", "n", stdin=source)
        *fast, general = decode(file)["variants"]
        self.assertNotEqual(fast[0]["temporaries"], [])
        self.assertEqual(general["temporaries"], [])

    def test_a_bad_request_is_explained_and_writes_nothing(self) -> None:
        many = ",".join(map(str, range(17)))
        for flags, words in [
            ("--target sm_80,", "unknown target ''"),
            ("--target sm_90a-opencl", "unknown target 'sm_90a-opencl'"),
            ("--target host --views nx", "must be the letters n and t: at most 3"),
            ("--target host --views nnnn", "at most 3"),
            ("--target host --dim 2:1=4", "has no argument 2 with an axis 1"),
            ("--target host --dim 0:0=4,x", "--dim's N"),
            (f"--target host --dim 0:0={many} --dim 0:1={many}", "the limit is 256"),
            ("--target host --schedule tiles=4", "in the schedule"),
        ]:
            with self.subTest(flags), tempfile.TemporaryDirectory() as folder:
                output = Path(folder, "out")
                command: list[str | Path] = [
                    "compile",
                    LINEAR,
                    "--emit",
                    "artifact",
                    "-o",
                    output,
                ]
                result = run("hetero", *command, *flags.split())
                self.assertEqual(result.returncode, 1)
                self.assertIn(words, result.stderr.decode())
                self.assertFalse(output.exists())

    def test_other_formats_refuse_what_is_for_artifacts(self) -> None:
        for flags in ["--target sm_80,host", "--target sm_80 --views n"]:
            result = run("hetero", "compile", LINEAR, *flags.split())
            self.assertRegex(result.stderr.decode(), "needs? --emit artifact")

    def test_the_golden_files_follow_the_documentation(self) -> None:
        files = list(HERE.glob("golden/*-v1.hetero"))
        self.assertEqual(len(files), 2)
        for file in files:
            self.assertTrue(decode(file.read_bytes())["variants"])


class Embedding(unittest.TestCase):
    def test_the_program_and_the_runtime_are_small_and_have_no_llvm(self) -> None:
        self.assertEqual(run(PROGRAM).returncode, 0)
        libraries = run("ldd", PROGRAM).stdout.decode()
        self.assertNotRegex(libraries, r"LLVM|MLIR|libhetero\.so")
        (runtime,) = re.findall(r"=> (\S*libhetero_runtime\S*)", libraries)
        files = [PROGRAM, Path(runtime)]
        # Unlike a file's size, this leaves out debugging information.
        rows = run("size", *files).stdout.decode().splitlines()[1:]
        self.assertEqual(len(rows), 2)
        self.assertLess(sum(int(row.split()[3]) for row in rows), 2_000_000)
        self.assertNotIn(b"llvm::", run("nm", "--demangle", *files).stdout)


class Help(unittest.TestCase):
    def examples(self, *command: str) -> list[list[str]]:
        text = run("hetero", *command, "--help").stdout.decode()
        lines = text.partition("\nExamples:\n")[2].strip().splitlines()
        self.assertTrue(lines, f"{command} shows no example")
        return [shlex.split(line) for line in lines]

    def test_every_help_has_examples_that_parse(self) -> None:
        text = run("hetero", "--help").stdout.decode()
        listing = text.split("Subcommands:")[1].split("Examples:")[0]
        names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
        self.assertGreaterEqual(len(names), 7)
        examples = self.examples()
        for name in names:
            own = self.examples(name)
            self.assertEqual({words[1] for words in own}, {name})
            examples += own
        with tempfile.TemporaryDirectory() as cache:
            for words in examples:
                # This flag stops a command once its flags are read. Those that
                # lack it are quick.
                takes = run(*words[:2], "--help").stdout
                stop = ["--print-pipeline"] if b"--print-pipeline" in takes else []
                result = run("env", f"HETERO_CACHE_DIR={cache}", *words, *stop)
                self.assertEqual(result.returncode, 0, (words, result.stderr))


if __name__ == "__main__":
    unittest.main()
