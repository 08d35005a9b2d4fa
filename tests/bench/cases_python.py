"""What the Python package costs the program that it measures."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from case import Bench, Case, Row, report_of
from inputs import Unavailable
from measure import Failed

PACKAGE = Path(__file__).resolve().parents[2] / "tools" / "python"
MANY_BLOCKS = 10_000_000

# CPU time of all threads, with the writing. The two loops alternate, and each pair gives a ratio.
BLOCKS = """
import contextlib, json, statistics, sys, time, profkit

def nothing(count):
    for _ in range(count):
        with contextlib.nullcontext(): pass

def blocks(count):
    for _ in range(count):
        with profkit.block("step"): pass

def each(loop, count=100_000):
    start = time.process_time()
    loop(count)
    return (time.process_time() - start) / count

def peak_mib():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024

def summary(pairs):
    columns = (*zip(*pairs), [ours / empty for ours, empty in pairs])
    return [statistics.median(column) for column in columns]

pairs, peaks = [], []
with profkit.block("all"):
    for _ in range(int(sys.argv[1]) // 100_000):
        pairs.append((each(blocks), each(nothing)))
        peaks.append(peak_mib())
print(json.dumps([summary(pairs[:10]), summary(pairs[-10:]), peaks[9], peaks[-1]]))
"""

LINES = """
import json, time, line_profiler, profkit

def make():
    scope = {}
    exec(compile(SOURCE, f"<work {time.time_ns()}>", "exec"), scope)
    return scope["work"]

SOURCE = '''def work(count):
    total = 0
    for number in range(count):
        if number % 3:
            total += number * number
    return total
'''
def seconds(work):
    start = time.process_time()
    work(100_000)
    return time.process_time() - start

ways = [make(), line_profiler.LineProfiler()(make()), profkit.lines(file=False)(make()),
        profkit.lines(file=False, memory=False)(make())]
print(json.dumps([min(column) for column in zip(*[list(map(seconds, ways)) for _ in range(5)])]))
"""


def run_python(source: str, *arguments: str, **variables: str) -> Any:
    environment = {**os.environ, "PYTHONPATH": str(PACKAGE), **variables}
    command = [sys.executable, "-c", source, *arguments]
    return json.loads(subprocess.check_output(command, env=environment))


def cost_row(what: str, figures: list[float], most_ratio: float) -> Row:
    ours, empty, ratio = figures
    return Row(
        what, f"{ours * 1e9:.0f} ns, {ratio:.2f}x",
        f"`nullcontext`: {empty * 1e9:.0f} ns; at most {most_ratio}x", ratio <= most_ratio,
    )


def blocks(bench: Bench) -> list[Row]:
    trace = bench.folder / "blocks.bin"
    trace.unlink(missing_ok=True)
    first, last, early_mib, late_mib = run_python(
        BLOCKS, str(MANY_BLOCKS), PROFKIT_TRACE=str(trace)
    )
    calls = report_of([bench.program("profgraph"), str(trace), "--view", "flat"])["calls"]
    trace.unlink()
    if calls != MANY_BLOCKS + 1:
        raise Failed(f"the trace holds {calls} blocks of {MANY_BLOCKS + 1}")
    return [
        cost_row("A block, among the first million", first, 10),
        cost_row("A block, in the tenth million", last, 10),
        cost_row("A block, switched off", run_python(BLOCKS, "1000000", PROFKIT="0")[0], 1),
        Row("Peak memory after 10 million", f"{late_mib:.1f} MiB",
            f"{early_mib:.1f} MiB after one million; at most 1 more", late_mib <= early_mib + 1),
    ]


def lines(bench: Bench) -> list[Row]:
    if find_spec("line_profiler") is None:
        raise Unavailable("line_profiler is not installed")
    plain, peer, with_memory, time_only = run_python(LINES)
    return [
        Row(what, f"{ours / plain:.0f}x slower", f"line_profiler: {peer / plain:.0f}x", None)
        for what, ours in (("Time and memory", with_memory), ("Time alone", time_only))
    ]


CASES = [
    Case("python-blocks", "10 million empty `profkit.block`s, written to a trace", blocks),
    Case("python-lines", "`profkit.lines` on a loop of arithmetic, its worst case", lines),
]
