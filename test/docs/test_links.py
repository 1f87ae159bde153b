"""Checks that the links of the manual, and the files that it names, exist.

usage: test_links.py PAGE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, blocks_of, prose_of

LINK = re.compile(r"\]\((?!\w+:)([^)\s#]*)(?:#([^)\s]*))?\)")
CODE = re.compile(r"`([^`\n]+)`")
FOLDERS = ".ci bench bindings check cmake codegen compiler dialects docs examples"
FOLDERS += " explore passes runtime test tools include/hetero"
SOURCE_PATH = re.compile(
    rf"(?<![\w/.${{}}-])(?:{'|'.join(map(re.escape, FOLDERS.split()))})/[\w./*-]*"
)


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them of headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def find_faults(page: Path) -> Iterator[str]:
    prose = prose_of(page)
    for path, anchor in LINK.findall(CODE.sub("code", prose)):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"the link to {path} leads nowhere"
        elif anchor and target.suffix == ".md" and anchor not in anchors_of(target):
            yield f"{target.name} has no heading #{anchor}"
    scripts = [block.text for block in blocks_of(page) if block.language == "sh"]
    for code in CODE.findall(prose) + scripts:
        for path in SOURCE_PATH.findall(code):
            if not any(ROOT.glob(path.rstrip("./"))):
                yield f"there is no {path}"


def main(pages: list[str]) -> str | None:
    faults = [f"{page}: {fault}" for page in pages for fault in find_faults(Path(page))]
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
