"""One name means one type, so that a search for it finds only that type."""

import collections
import re
import unittest
from pathlib import Path

from test_layering import ALLOWED, ROOT

DEFINITION = re.compile(
    r"^(?:struct|class|enum class|enum|using) (?:HETERO_\w+ )?"
    r"([A-Z]\w*)(?: final)? [:{=]",
    re.MULTILINE,
)


def shared_names(headers):
    """The names that more than one header defines outside any class."""
    homes = collections.defaultdict(set)
    for file, text in headers.items():
        for name in DEFINITION.findall(text):
            homes[name].add(file)
    return {name: sorted(files) for name, files in homes.items() if len(files) > 1}


class Names(unittest.TestCase):
    def test_no_two_headers_define_a_type_of_one_name(self):
        headers = {
            str(file.relative_to(ROOT)): file.read_text()
            for layer in {Path(folder).parts[0] for folder in ALLOWED}
            for file in (ROOT / layer).rglob("*.h")
            if "third_party" not in file.parts
        }
        self.assertIn("include/hetero/Tensor.h", headers)
        self.assertEqual(shared_names(headers), {})

    def test_a_second_definition_is_found_but_no_declaration(self):
        headers = {
            "a.h": "struct Plan {\n};\nclass Queue;\n",
            "b.h": "class HETERO_API Plan : public Base {\n};\nclass Queue {\n};\n",
        }
        self.assertEqual(shared_names(headers), {"Plan": ["a.h", "b.h"]})


if __name__ == "__main__":
    unittest.main()
