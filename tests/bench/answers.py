"""Checks that a peer gave the same answer as our command."""

import re
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Any

from case import expect_close, report_of
from measure import Failed

Check = Callable[[Path, Path], None]
FEWEST_COMPARED = 10


def number(text: str) -> float:
    return float(text.replace(",", ""))


def total_in(peer_output: Path, pattern: str) -> float:
    found = re.search(pattern, peer_output.read_text(errors="replace"))
    if found is None:
        raise Failed(f"there is no total in {peer_output}")
    return number(found[1])


def same_roots(ours: list[str], total_pattern: str, tolerance: float) -> Check:
    """The top rows of our tree must add up to the peer's total."""

    def check(_: Path, peer_output: Path) -> None:
        roots = sum(row["cumulative"] for row in report_of(ours)["rows"] if row["depth"] == 0)
        expect_close("the total", roots, total_in(peer_output, total_pattern), tolerance)

    return check


def same_top(
    ours: list[str],
    total_pattern: str,
    row_pattern: str,
    label: Callable[[Any], str] = itemgetter("name"),
    unit: float = 1,
    tolerance: float = 0,
    comparable: Callable[[Any], bool] = lambda row: True,
) -> Check:
    """Compares the total, and the cumulative cost of each of our rows that the peer names alike.

    The row pattern has the groups `name` and either `cost` or `percent`. The unit is the peer's in
    ours, and the tolerance is in the unit of its rows.
    """
    in_percent = "<percent>" in row_pattern

    def check(_: Path, peer_output: Path) -> None:
        report, total = report_of(ours), total_in(peer_output, total_pattern)
        expect_close("the total", report["total"] / unit, total, 0 if in_percent else tolerance)
        theirs: dict[str, float] = {}
        for found in re.finditer(row_pattern, peer_output.read_text(errors="replace"), re.M):
            theirs.setdefault(found["name"], number(found["percent" if in_percent else "cost"]))
        rows = [row for row in report["rows"] if label(row) in theirs and comparable(row)]
        if len(rows) < FEWEST_COMPARED:
            raise Failed(f"only {len(rows)} of our rows are in {peer_output}")
        for row in rows:
            cost = row["cumulative"] / (report["total"] / 100 if in_percent else unit)
            expect_close(label(row), cost, theirs[label(row)], tolerance)

    return check


def same_figures(ours: list[str], key: str, unit: float = 1) -> Check:
    """For a peer whose every line starts with a figure: they must be those of our rows' `key`."""

    def check(_: Path, peer_output: Path) -> None:
        figures = sorted(row[key] / unit for row in report_of(ours)["rows"])
        theirs = sorted(number(line.split()[0]) for line in peer_output.read_text().splitlines())
        if not figures or len(figures) != len(theirs):
            raise Failed(f"we give {len(figures)} rows, and the peer {len(theirs)}")
        for figure, their_figure in zip(figures, theirs):
            expect_close(f"a row's {key}", figure, their_figure, 1e-6 * abs(figure))

    return check
