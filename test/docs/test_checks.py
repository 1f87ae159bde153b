"""Shows that the checks of the manual fail on pages that are wrong.

usage: test_checks.py BUILD
"""

import sys
import tempfile
import unittest
from pathlib import Path

import test_commands
import test_links

BUILD = Path(sys.argv.pop()).resolve()


class WrongPages(unittest.TestCase):
    def write(self, text: str) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        page = Path(folder.name, "page.md")
        page.write_text(text)
        return page

    def check_commands(self, text: str) -> str:
        try:
            return test_commands.main(BUILD, self.write(text)) or ""
        except SystemExit as stop:
            return str(stop)

    def test_a_command_that_fails(self) -> None:
        page = "```sh\ntrue\n```\n\n```sh\nfalse | cat\ntrue\n```\n"
        self.assertIn(":6: this failed", self.check_commands(page))

    def test_output_that_differs(self) -> None:
        page = "```cpp\n// a.cpp\nint a, b;\n```\n\n```sh\ncat a.cpp\n```\n\n```text\n"
        self.assertEqual(self.check_commands(page + "...\nint ... b;\n```\n"), "")
        self.assertIn("print 'int c;'", self.check_commands(page + "int c;\n```\n"))

    def test_flags_of_a_command_that_cannot_run(self) -> None:
        page = "```sh\nfalse && hetero run \\\n {} cuda # needs a GPU\n```\n"
        self.assertEqual(self.check_commands(page.format("--device")), "")
        self.assertIn("['--dev']", self.check_commands(page.format("--dev")))
        self.assertIn("['bulid']", self.check_commands("```sh\n./dev bulid\n```\n"))

    def test_links(self) -> None:
        page = self.write(
            "# A `b`, c\n[x](#a-b-c) [x](#c) [x](gone.md) `docs/gone.md` `docs/*.md`"
        )
        self.assertEqual(
            list(test_links.find_faults(page)),
            [
                "page.md has no heading #c",
                "the link to gone.md leads nowhere",
                "there is no docs/gone.md",
            ],
        )


if __name__ == "__main__":
    unittest.main()
