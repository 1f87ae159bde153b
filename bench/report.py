#!/usr/bin/env python3
"""Turns the output of `hetero bench --json` into Markdown tables and a chart.

    hetero bench --suite bench/gpu.csv --vs cublas,naive --json | bench/report.py gpu

replaces what lies between `<!-- begin gpu -->` and `<!-- end gpu -->` in
docs/performance.md, and writes the chart beside it as gpu.svg.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

# A row is judged against the first of these that ran it.
PEERS = ("cublas", "openblas", "clblast", "naive", "cublas-default")

BY = "\N{MULTIPLICATION SIGN}"
WIN, LOSS, INK, FAINT, GRID = "#1f6fb2", "#d1495b", "#1f2328", "#59636e", "#dde1e6"
WIDTH, LABELS, BARS, LINE, TOP = 920, 290, 440, 16, 92


class ReportError(Exception):
    """Input that no report can be made from."""


@dataclass(frozen=True)
class Row:
    """One row of a suite, as it was measured."""

    group: str
    title: str
    flops: float
    us: float | None
    correct: bool
    peers: dict[str, float]

    @staticmethod
    def parse(fields: dict[str, Any]) -> Row:
        title, flops = fields.get("file"), 0.0
        if "m" in fields:
            m, n, k, batch = (fields[name] for name in ("m", "n", "k", "batch"))
            words = [f"{batch} {BY}"] if batch != 1 else []
            words += [f"{m}{BY}{n}{BY}{k}", fields["type"], fields["layout"]]
            words += [fields["epilogue"]] if fields["epilogue"] != "none" else []
            title, flops = " ".join(words), 2.0 * m * n * k * batch
        group = fields["group"] or "all"
        return Row(
            group, str(title), flops, fields["us"], fields["correct"], fields["peers"]
        )

    @property
    def yardstick(self) -> str | None:
        return next((peer for peer in PEERS if peer in self.peers), None)

    @property
    def fault(self) -> str:
        return "" if self.correct and self.us else "wrong" if self.us else "failed"

    def ratio(self, peer: str | None) -> float | None:
        """The peer's time over Hetero's. A wrong result has none."""
        if self.us is None or self.fault or peer is None or peer not in self.peers:
            return None
        return self.peers[peer] / self.us


def read_rows(text: str) -> tuple[str, list[Row]]:
    """Returns the device's model, and the rows."""
    try:
        records = json.loads(text)
        models = {record["model"] for record in records}
        rows = [Row.parse(record) for record in records]
    except (ValueError, KeyError, TypeError) as error:
        message = f"the input is not from `hetero bench --json` ({error!r})"
        raise ReportError(message) from error
    if len(models) != 1:
        raise ReportError(f"the rows must be from one device, not {len(models)}")
    return models.pop(), rows


def by_group(rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    return groups


def ratios(rows: list[Row], peer: str | None) -> list[tuple[float, str]]:
    return [(ratio, row.title) for row in rows if (ratio := row.ratio(peer))]


def mean(found: list[tuple[float, str]]) -> float:
    return statistics.geometric_mean(ratio for ratio, _ in found)


def times(ratio: float) -> str:
    """Never prints a loss as 1.00."""
    if 0.995 <= ratio < 1:
        return f"{math.floor(ratio * 1000) / 1000}{BY}"
    return f"{ratio:.{2 if ratio < 10 else 1}f}{BY}"


def marked(ratio: float | None) -> str:
    return "" if ratio is None else times(ratio) + (" ▼" if ratio < 1 else "")


def table(columns: list[str], text_columns: int, lines: list[list[str]]) -> str:
    rule = ["---" if i < text_columns else "---:" for i in range(len(columns))]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |"
        for line in [columns, rule, *lines]
    )


def summary_table(rows: list[Row], peers: list[str]) -> str:
    lines = []
    for peer in peers:
        for group, members in by_group(rows).items():
            if found := ratios(members, peer):
                worst, title = min(found)
                count = f"{len(found)} of {len(members)}"
                cells = [count, marked(mean(found)), marked(worst), title]
                lines.append([group, peer, *cells])
    columns = ["Group", "Against", "Rows", "Geometric mean", "Worst", "Worst row"]
    return table(columns, 2, lines)


def row_table(rows: list[Row], peers: list[str]) -> str:
    columns = ["Group", "Problem", "Hetero µs", "TFLOP/s"]
    columns += [cell for peer in peers for cell in (f"{peer} µs", "Ratio")]
    lines = []
    for row in rows:
        line = [row.group, row.title, f"**{row.fault}**", ""]
        if row.us and not row.fault:
            rate = row.flops / row.us / 1e6
            line[2:] = [f"{row.us:.1f}", f"{rate:.3g}" if rate < 999 else f"{rate:.0f}"]
        for peer in peers:
            time = f"{row.peers[peer]:.1f}" if peer in row.peers else ""
            line += [time, marked(row.ratio(peer))]
        lines.append(line)
    return table(columns, 2, lines)


def markdown(model: str, rows: list[Row], chart_name: str) -> str:
    peers = [peer for peer in PEERS if any(peer in row.peers for row in rows)]
    faults = sum(bool(row.fault) for row in rows)
    checked = (
        f"**{faults} of {len(rows)} rows failed or were wrong**, and are in no mean."
        if faults
        else "Every row was checked, and correct."
    )
    parts = [
        f"Measured on {model}. {checked}\n"
        "A ratio is the peer's time over Hetero's; ▼ marks where Hetero is slower.",
        summary_table(rows, peers),
        f"![The ratio of each row on {model}]({chart_name})",
        row_table(rows, peers),
    ]
    return "\n\n".join(parts)


class Chart:
    """One bar for each row, from 1 on a logarithmic axis."""

    def __init__(self, model: str, rows: list[Row]) -> None:
        self.model, self.rows = model, rows
        self.peer = next(
            (peer for peer in PEERS if any(row.yardstick == peer for row in rows)), None
        )
        # Rows with another yardstick may be far out, and are cut at the edge.
        logs = [math.log2(ratio) for ratio, _ in ratios(rows, self.peer)]
        self.low = min([-1, *map(math.floor, logs)])
        self.high = max([1, *map(math.ceil, logs)])
        self.parts: list[str] = []

    def x(self, ratio: float) -> float:
        place = (math.log2(ratio) - self.low) / (self.high - self.low)
        return LABELS + BARS * min(max(place, 0), 1)

    def text(self, x: float, y: float, words: str, style: str = "") -> None:
        self.parts.append(f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>')

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        self.parts.append(
            f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" '
            f'fill="{fill}"/>'
        )

    def draw_axis(self, bottom: int) -> None:
        for power in range(self.low, self.high + 1):
            x = self.x(2.0**power)
            self.box(x - 0.5, TOP - 8, 1, bottom - TOP + 8, GRID if power else INK)
            label = f"{2**power}{BY}" if power >= 0 else f"1/{2**-power}{BY}"
            for y in (TOP - 14, bottom + 14):
                self.text(x, y, label, f'text-anchor="middle" fill="{FAINT}"')
        one = self.x(1)
        self.text(
            one - 8, TOP - 32, "Hetero slower", f'text-anchor="end" fill="{LOSS}"'
        )
        self.text(one + 8, TOP - 32, "Hetero faster", f'fill="{WIN}"')

    def draw_row(self, row: Row, y: int) -> None:
        self.text(LABELS - 14, y + 11, row.title, 'text-anchor="end"')
        ratio, right = row.ratio(row.yardstick), LABELS + BARS + 12
        if ratio is None:
            self.text(right, y + 11, row.fault or "no peer", f'fill="{LOSS}"')
            return
        colour = WIN if ratio >= 1 else LOSS
        start, end = sorted((self.x(1), self.x(ratio)))
        self.box(start, y + 2, max(end - start, 1), LINE - 4, colour)
        against = "" if row.yardstick == self.peer else f" against {row.yardstick}"
        self.text(right, y + 11, times(ratio) + against, f'fill="{colour}"')

    def draw_group(self, group: str, members: list[Row], y: int) -> None:
        self.text(16, y + 11, group, 'font-weight="bold"')
        peer = next((row.yardstick for row in members if row.yardstick), None)
        if found := ratios(members, peer):
            style = f'font-weight="bold" fill="{WIN if mean(found) >= 1 else LOSS}"'
            label = f"{times(mean(found))} geometric mean"
            self.text(LABELS + BARS + 12, y + 11, label, style)
        for i, row in enumerate(members, 1):
            self.draw_row(row, y + i * LINE)

    def svg(self) -> str:
        groups = by_group(self.rows)
        bottom = TOP + LINE * len(self.rows) + (LINE + 8) * len(groups)
        self.box(0, 0, WIDTH, bottom + 28, "white")
        title = f"Hetero against {self.peer or 'no peer'} on {self.model}"
        self.text(16, 26, title, 'font-size="16" font-weight="bold"')
        self.text(16, 44, "The peer's time over Hetero's", f'fill="{FAINT}"')
        self.draw_axis(bottom)
        y = TOP
        for group, members in groups.items():
            self.draw_group(group, members, y)
            y += LINE * (len(members) + 1) + 8
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
            f'height="{bottom + 28}" viewBox="0 0 {WIDTH} {bottom + 28}" '
            f'font-family="sans-serif" font-size="12" fill="{INK}">'
        )
        return "\n".join([head, *self.parts, "</svg>\n"])


def splice(page: str, name: str, content: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ReportError(f"the page needs the lines {begin} and {end}")
    return f"{before}{begin}\n\n{content}\n\n{end}{after}"


def write_whole(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.part{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", help="of the page's markers, and of the chart")
    parser.add_argument("json", nargs="?", type=Path, help="default: standard input")
    parser.add_argument(
        "--page",
        type=Path,
        default=Path(__file__).resolve().parent.parent / "docs" / "performance.md",
        help="default: docs/performance.md",
    )
    args = parser.parse_args()
    try:
        data = args.json.read_bytes() if args.json else sys.stdin.buffer.read()
        model, rows = read_rows(data.decode(json.detect_encoding(data), "replace"))
        chart = args.page.with_name(f"{args.name}.svg")
        content = markdown(model, rows, chart.name)
        page = splice(args.page.read_text(encoding="utf-8"), args.name, content)
        write_whole(chart, Chart(model, rows).svg())
        write_whole(args.page, page)
    except (ReportError, OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
