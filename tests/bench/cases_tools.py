"""The tree, the plot and the recorder."""

import sys

from answers import same_roots
from case import Bench, Case, Race
from inputs import generated, long_series, require

MATPLOTLIB = """import matplotlib, numpy, sys
matplotlib.use("Agg")
from matplotlib import pyplot
for values in numpy.fromfile(sys.argv[1]).reshape(16, -1):
    pyplot.plot(values, linewidth=0.5)
pyplot.gcf().set_size_inches(12, 6)
pyplot.savefig(sys.argv[2], dpi=100)"""
CALLEES = """import pstats, sys
pstats.Stats(sys.argv[1]).sort_stats("cumulative").print_stats(0).print_callees(20)"""
RECORDED_SECONDS = 10


def tree_from_edges(bench: Bench) -> Race:
    path = str(generated(bench.folder, "pstats"))
    ours, peer = [bench.program("profgraph"), path], [sys.executable, "-c", CALLEES, path]
    check = same_roots(ours, r"in ([\d.]+) seconds", 0.0005)
    return Race(ours, "pstats' print_callees", peer, 1 / 8, check=check)


def tree_from_stacks(bench: Bench) -> Race:
    path = str(generated(bench.folder, "pprof"))
    ours = [bench.program("profgraph"), path]
    peer = [require("go"), "tool", "pprof", "-tree", "-unit=s", path]
    check = same_roots(ours, r"of ([\d.]+)s total", 0.005)
    return Race(ours, "go tool pprof -tree", peer, 1 / 5, check=check)


def tree_beside_list(bench: Bench) -> Race:
    path = generated(bench.folder, "pstats")
    return Race([bench.program("profgraph"), str(path)], "our flat view", bench.top(path), 2)


def plot(bench: Bench) -> Race:
    trace, values = long_series(bench.folder)
    picture = str(bench.folder / "plot.png")
    ours = [bench.program("profplot"), str(trace), "-o", picture]
    peer = [sys.executable, "-c", MATPLOTLIB, str(values), picture]
    return Race(ours, "matplotlib", peer, 1 / 10)


def recorder(bench: Bench) -> Race:
    sleepers = f"for i in 1 2 3 4 5 6 7 8 9; do sleep {RECORDED_SECONDS} & done; wait"
    ours = [bench.program("profrec"), "-o", str(bench.folder / "trace.bin"), "--"]
    spin = f"import time\nwhile time.process_time() < {RECORDED_SECONDS}: sum(range(10**4))"
    peer = [sys.executable, "-c", spin]
    return Race([*ours, "sh", "-c", sleepers], "one busy core", peer, 1 / 100, rounds=1)


CASES = [
    Case("tree", "The call tree of the dump of `pstats`", tree_from_edges),
    Case("tree-cost", "The same", tree_beside_list),
    Case("tree-stacks", "The call tree of the samples of `pprof`", tree_from_stacks),
    Case("plot", "16 series of a million points, to PNG", plot),
    Case("profrec", "Recording a tree of 10 sleeping processes for 10 s", recorder),
]
