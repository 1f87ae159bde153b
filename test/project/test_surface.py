"""docs/compatibility.md lists exactly the flags, passes and variables that exist."""

import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/compatibility.md").read_text()
FLAG = r"--?[a-z][a-z-]*"
SOURCE_FOLDERS = [
    *("runtime", "codegen", "compiler", "check", "explore", "bindings", "tools"),
]


def section(title):
    return PAGE.split(f"### {title}\n")[1].split("\n#")[0]


def help_of(*command):
    return subprocess.check_output([*command, "--help"], text=True)


class Surface(unittest.TestCase):
    def test_commands_and_flags(self):
        prose, table = section("Commands").split("\n| Command", 1)
        shared = set(re.findall(f"`({FLAG})`", prose))
        rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", table, re.MULTILINE))
        commands = help_of("hetero").split("Subcommands:")[1].split("\n\n")[0]
        self.assertCountEqual(rows, re.findall(r"^  (\w+)", commands, re.MULTILINE))
        for command, row in rows.items():
            text = help_of("hetero", command)
            flags = set(re.findall(f"^  (?:-h,)?({FLAG})", text, re.MULTILINE))
            listed = set(re.findall(f"`({FLAG})`", row))
            listed |= shared if "--gemm" in flags else {"--help"}
            with self.subTest(command):
                self.assertEqual(listed, flags)

    def test_passes(self):
        self.assertEqual(
            set(re.findall("`(hetero-[a-z-]+)`", section("Passes"))),
            set(re.findall("--(hetero-[a-z-]+)", help_of("hetero-opt"))),
        )

    def test_environment(self):
        read = set()
        for folder in SOURCE_FOLDERS:
            for file in (ROOT / folder).rglob("*.cpp"):
                read |= set(re.findall('"(HETERO_[A-Z_]+)"', file.read_text()))
        self.assertEqual(
            set(re.findall("HETERO_[A-Z_]+", section("Environment"))), read
        )


if __name__ == "__main__":
    unittest.main()
