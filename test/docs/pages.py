"""Reads the manual's Markdown pages."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$\n?", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    language: str
    text: str
    line: int
    # Only blank lines come between it and the block before.
    is_adjacent: bool


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    blocks: list[Block] = []
    end = 0
    for match in FENCED.finditer(text):
        indent, language, body = match.groups()
        blocks.append(
            Block(
                language,
                re.sub(f"(?m)^{indent}", "", body),
                line=text.count("\n", 0, match.start(3)) + 1,
                is_adjacent=bool(blocks) and not text[end : match.start()].strip(),
            )
        )
        end = match.end()
    return blocks


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())
