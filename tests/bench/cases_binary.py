"""pstats, pprof and perf.data."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

from case import Bench, Case, Race, expect_close, report_of
from inputs import generated, recorded_with_perf, require

PSTATS = "import pstats, sys; pstats.Stats(sys.argv[1]).sort_stats('cumulative').print_stats(20)"


def same_total(ours: list[str], pattern: str) -> Callable[[Path, Path], None]:
    def check(_: Path, peer_output: Path) -> None:
        theirs = float(re.findall(pattern, peer_output.read_text())[0])
        expect_close("the total", report_of(ours)["total"], theirs, 0.01)

    return check


def pstats(bench: Bench) -> Race:
    path = generated(bench.folder, "pstats")
    peer = [sys.executable, "-c", PSTATS, str(path)]
    check = same_total(bench.top(path), r"in ([\d.]+) seconds")
    return Race(bench.top(path), "Python's pstats", peer, 1 / 16, 64, check=check)


def perf(bench: Bench) -> Race:
    path = recorded_with_perf(bench.folder)
    peer = [require("perf"), "report", "-i", str(path), "--stdio", "--children", "-g", "none"]
    return Race(bench.top(path), "perf report", peer, 1 / 10, 64)


def pprof(bench: Bench) -> Race:
    path = generated(bench.folder, "pprof")
    peer = [require("go"), "tool", "pprof", "-top", "-cum", "-nodecount=20", str(path)]
    check = same_total(bench.top(path), r"of ([\d.]+)s total")
    return Race(bench.top(path), "go tool pprof", peer, 1 / 10, 100, check=check)


CASES = [
    Case("pstats", "A dump of 100,000 functions and about 400,000 edges", pstats),
    Case("perf", "280,000 real frame-pointer samples of 4,000 functions", perf),
    Case("pprof", "200,000 samples", pprof),
]
