"""The tree, the plot and the recorder."""

import sys

from case import Bench, Case, Race
from inputs import generated, long_series

MATPLOTLIB = """import matplotlib, numpy, sys
matplotlib.use("Agg")
from matplotlib import pyplot
for values in numpy.fromfile(sys.argv[1]).reshape(16, -1):
    pyplot.plot(values, linewidth=0.5)
pyplot.gcf().set_size_inches(12, 6)
pyplot.savefig(sys.argv[2], dpi=100)"""
RECORDED_SECONDS = 10


def tree(bench: Bench) -> Race:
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
    Case("tree", "The call tree of a dump of 100,000 functions", tree),
    Case("plot", "16 series of a million points, to PNG", plot),
    Case("profrec", "Recording a tree of 10 sleeping processes for 10 s", recorder),
]
