"""pstats, perf.data, pprof and callgrind, each beside its own tool."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Optional

import recorded
from answers import same_top
from case import Bench, Case, Race
from inputs import cached, generated, require

PSTATS = "import pstats, sys; pstats.Stats(sys.argv[1]).sort_stats('cumulative').print_stats(20)"


def against_pstats(bench: Bench, path: Path, times: float, mib: Optional[float] = None) -> Race:
    check = same_top(
        bench.top(path),
        r"in ([\d.]+) seconds",
        r"^ *[\d/]+ +[\d.]+ +[\d.]+ +(?P<cost>[\d.]+) +[\d.]+ (?P<name>.*)$",
        label=lambda row: f"{row['file']}:{row['line']}({row['name']})",
        tolerance=0.0005,
    )
    peer = [sys.executable, "-c", PSTATS, str(path)]
    return Race(bench.top(path), "Python's pstats", peer, 1 / times, mib, check=check)


def against_perf(bench: Bench, path: Path, options: list[str], tolerance: float) -> Race:
    ours = [*bench.top(path), *options]
    peer = [require("perf"), "report", "-i", str(path), "--stdio", "--children", "-g", "none"]
    check = same_top(
        ours,
        r"Event count \(approx.\): (\d+)",
        r"^ *(?P<percent>[\d.]+)% +[\d.]+% .* \[[.k]\] (?P<name>\S+) *$",
        unit=1e-9,
        tolerance=tolerance,
    )
    return Race(ours, "perf report", [*peer, *options], check=check)


def frame_pointers(bench: Bench) -> Race:
    race = against_perf(bench, recorded.frame_pointer_samples(bench.folder), [], tolerance=0.02)
    return replace(race, most_cpu_ratio=1 / 10, most_mib=64)


def dwarf(bench: Bench, path: Path) -> Race:
    """The two unwinders give up at different places in a few stacks."""
    race = against_perf(bench, path, ["--no-inline"], tolerance=1)
    return replace(race, most_cpu_ratio=1 / 3, most_memory_ratio=1)


def against_pprof(bench: Bench, path: Path, unit: str, digit: float) -> Race:
    peer = [require("go"), "tool", "pprof", "-top", "-cum", "-nodecount=20", f"-unit={unit}"]
    check = same_top(
        bench.top(path),
        rf"of ([\d.]+){unit} total",
        rf"% +(?P<cost>[\d.]+){unit} +[\d.]+%  (?P<name>.*?)(?: \((?:partial-)?inline\))?$",
        tolerance=digit / 2,
    )
    return Race(bench.top(path), "go tool pprof", [*peer, str(path)], 1 / 10, 100, check=check)


def against_annotate(bench: Bench, path: Path) -> Race:
    peer = [require("callgrind_annotate"), "--inclusive=yes", "--auto=no", str(path)]
    check = same_top(
        bench.top(path),
        r"([\d,]+) \(100.0%\) +PROGRAM TOTALS",
        r"^ *(?P<cost>[\d,]+) \( ?[\d.]+%\)  [^:]*:(?P<name>.*?)(?: \[/[^ ]*\])?$",
        # It counts a recursive function's cost again at each depth.
        comparable=lambda row: not row["estimated"] and row["calls"] == row["primitive_calls"],
    )
    return Race(bench.top(path), "callgrind_annotate", peer, 1 / 20, check=check)


def callgrind(bench: Bench) -> Race:
    path = recorded.callgrind_of_compiler(bench.folder)
    return replace(against_annotate(bench, path), most_mib=path.stat().st_size / 2**20)


def dense_callgrind(bench: Bench, scale: int = 1) -> Path:
    command = [bench.program("profconv"), str(generated(bench.folder, "pstats", scale))]
    return cached(
        bench.folder / f"callgrind-x{scale}",
        lambda out: subprocess.run(
            [*command, "--to", "callgrind", "-o", out], capture_output=True, check=True
        ),
    )


def tenfold(name: str, make: Callable[[Bench, int], Path]) -> Case:
    def prepare(bench: Bench) -> Race:
        large, small = bench.top(make(bench, 10)), bench.top(make(bench, 1))
        return Race(large, "ours on a tenth of it", small, 12, most_memory_ratio=12)

    return Case(f"{name}-x10", f"Ten times the input of `{name}`", prepare, large=True)


CASES = [
    Case(
        "pstats",
        "A generated dump of 100,000 functions and 430,000 edges",
        lambda bench: against_pstats(bench, generated(bench.folder, "pstats"), 16, 64),
    ),
    Case(
        "pstats-real",
        "cProfile's dump of importing and recompiling the standard library",
        lambda bench: against_pstats(bench, recorded.cprofile_dump(bench.folder), 8),
    ),
    Case(
        "start-up",
        "A generated dump of 120 functions",
        lambda bench: replace(
            against_pstats(bench, generated(bench.folder, "pstats", 0.0012), 8), rounds=50
        ),
    ),
    Case("perf", "280,000 real frame-pointer samples of 4,000 generated functions", frame_pointers),
    Case(
        "perf-dwarf",
        "20,000 real DWARF samples of the same program, without inlining",
        lambda bench: dwarf(bench, recorded.dwarf_samples(bench.folder)),
    ),
    Case(
        "perf-python",
        "Real DWARF samples of Python at 4 kHz, without inlining",
        lambda bench: dwarf(bench, recorded.dwarf_samples_of_python(bench.folder)),
    ),
    Case(
        "pprof",
        "200,000 generated samples",
        lambda bench: against_pprof(bench, generated(bench.folder, "pprof"), "s", 0.01),
    ),
    Case(
        "pprof-real",
        "Go's profile of the allocations in checking the types of net/http",
        lambda bench: against_pprof(bench, recorded.go_allocations(bench.folder), "B", 1),
    ),
    Case("callgrind", "Valgrind's 22 MB on every instruction and jump of gcc", callgrind),
    Case(
        "callgrind-dense",
        "The dump of `pstats`, converted: 24 MB with a new edge every 56 bytes",
        lambda bench: against_annotate(bench, dense_callgrind(bench)),
    ),
    tenfold("pstats", lambda bench, scale: generated(bench.folder, "pstats", scale)),
    tenfold("perf", lambda bench, scale: recorded.frame_pointer_samples(bench.folder, scale)),
    tenfold("perf-dwarf", lambda bench, scale: recorded.dwarf_samples(bench.folder, scale)),
    tenfold("pprof", lambda bench, scale: generated(bench.folder, "pprof", scale)),
    tenfold("callgrind-dense", dense_callgrind),
]
