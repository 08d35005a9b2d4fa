"""Times profkit beside a peer on large inputs, and prints a Markdown table."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from inputs import Unavailable, generated, long_series, recorded_with_perf, require
from measure import Cost, run_in_turn

TOP_20 = ["--view", "flat", "--sort", "cumulative", "--top", "20"]
PSTATS = "import pstats, sys; pstats.Stats(sys.argv[1]).sort_stats('cumulative').print_stats(20)"
JSON_SUM = """import collections, json, sys
sums = collections.Counter()
for event in json.load(open(sys.argv[1]))["traceEvents"]:
    sums[event["name"]] += event.get("dur", 0)
print(sums.most_common(20))"""
MATPLOTLIB = """import matplotlib, numpy, sys
matplotlib.use("Agg")
from matplotlib import pyplot
for values in numpy.fromfile(sys.argv[1]).reshape(16, -1):
    pyplot.plot(values, linewidth=0.5)
pyplot.gcf().set_size_inches(12, 6)
pyplot.savefig(sys.argv[2], dpi=100)"""
RECORDED_SECONDS = 10


@dataclass(frozen=True)
class Race:
    ours: list[str]
    peer_name: str
    peer: list[str]
    most_cpu_ratio: float
    most_mib: Optional[float] = None
    most_memory_ratio: Optional[float] = None
    rounds: Optional[int] = None
    # Finds the profile's total, in seconds, in the peer's output.
    total_pattern: Optional[str] = None


def races(profgraph: str, folder: Path) -> dict[str, Callable[[], Race]]:
    def top(path: Path) -> list[str]:
        return [profgraph, str(path), *TOP_20]

    def pstats() -> Race:
        path = generated(folder, "pstats")
        peer = [sys.executable, "-c", PSTATS, str(path)]
        return Race(
            top(path), "Python's pstats", peer, 1 / 10, 80, total_pattern=r"in ([\d.]+) seconds"
        )

    def tree() -> Race:
        path = generated(folder, "pstats")
        return Race([profgraph, str(path)], "our flat view", top(path), 2)

    def perf() -> Race:
        path = recorded_with_perf(folder)
        peer = [require("perf"), "report", "-i", str(path), "--stdio", "--children", "-g", "none"]
        return Race(top(path), "perf report", peer, 1 / 6, 90)

    def pprof() -> Race:
        path = generated(folder, "pprof")
        peer = [require("go"), "tool", "pprof", "-top", "-cum", "-nodecount=20", str(path)]
        return Race(
            top(path), "go tool pprof", peer, 1 / 6, 120, total_pattern=r"of ([\d.]+)s total"
        )

    def against_md5sum(kind: str, ratio: float) -> Race:
        path = generated(folder, kind)
        return Race(top(path), "md5sum", [require("md5sum"), str(path)], ratio, 50)

    def chrome() -> Race:
        path = generated(folder, "chrome")
        peer = [sys.executable, "-c", JSON_SUM, str(path)]
        return Race(top(path), "json.load and a sum", peer, 1 / 10, 70)

    def chrome_tenfold() -> Race:
        small, large = generated(folder, "chrome"), generated(folder, "chrome", 10)
        return Race(top(large), "ours on a tenth of it", top(small), 12, None, 12)

    def plot() -> Race:
        trace, values = long_series(folder)
        picture = str(folder / "plot.png")
        ours = [str(Path(profgraph).with_name("profplot")), str(trace), "-o", picture]
        peer = [sys.executable, "-c", MATPLOTLIB, str(values), picture]
        return Race(ours, "matplotlib", peer, 1 / 10)

    def recorder() -> Race:
        tree = f"for i in 1 2 3 4 5 6 7 8 9; do sleep {RECORDED_SECONDS} & done; wait"
        ours = [str(Path(profgraph).with_name("profrec")), "-o", str(folder / "trace.bin"), "--"]
        spin = f"import time\nwhile time.process_time() < {RECORDED_SECONDS}: sum(range(10**4))"
        peer = [sys.executable, "-c", spin]
        return Race([*ours, "sh", "-c", tree], "one busy core", peer, 1 / 100, rounds=1)

    return {
        "pstats": pstats,
        "pstats-tree": tree,
        "perf": perf,
        "pprof": pprof,
        "perf-script": lambda: against_md5sum("perf-script", 1.5),
        "folded": lambda: against_md5sum("folded", 2),
        "chrome": chrome,
        "plot": plot,
        "profrec": recorder,
        "chrome-x10": chrome_tenfold,
    }


def check_total(race: Race, peer_output: Path) -> None:
    if race.total_pattern is None:
        return
    report = subprocess.run([*race.ours, "--format", "json"], capture_output=True, check=True)
    ours = json.loads(report.stdout)["total"]
    found = re.search(race.total_pattern, peer_output.read_text())
    if found is None or abs(float(found[1]) - ours) > 0.01:
        raise SystemExit(f"{race.peer_name} does not give our total of {ours}: see {peer_output}")


def describe_ratio(ratio: float) -> str:
    return f"1/{1 / ratio:.1f}" if ratio < 0.5 else f"{ratio:.2f}x"


def describe_cost(cost: Cost) -> str:
    return f"{cost.cpu_seconds:.2f} s, {cost.wall_seconds:.2f} s, {cost.peak_mib:.0f} MiB"


def run_race(name: str, race: Race, folder: Path, rounds: int) -> bool:
    outputs = [folder / "ours.txt", folder / "peer.txt"]
    ours, peer = run_in_turn([race.ours, race.peer], outputs, race.rounds or rounds)
    check_total(race, outputs[1])
    ratio = ours.cpu_seconds / peer.cpu_seconds
    target, met = describe_ratio(race.most_cpu_ratio), ratio <= race.most_cpu_ratio
    if race.most_mib:
        target += f", {race.most_mib:.0f} MiB"
        met &= ours.peak_mib <= race.most_mib
    if race.most_memory_ratio:
        target += f", {race.most_memory_ratio:.0f}x the memory"
        met &= ours.peak_mib <= race.most_memory_ratio * peer.peak_mib
    cells = [name, describe_cost(ours), race.peer_name, describe_cost(peer), describe_ratio(ratio)]
    print("|", " | ".join([*cells, f"{target}: {'met' if met else 'MISSED'}"]), "|", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help="default: all but chrome-x10, which takes 2.7 GB")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    folder = options.build / "bench"
    folder.mkdir(exist_ok=True)
    known = races(str(options.build / "bin" / "profgraph"), folder)
    if not set(options.cases) <= set(known):
        parser.error(f"the cases are: {', '.join(known)}")

    ready = {}
    for name in options.cases or [name for name in known if name != "chrome-x10"]:
        try:
            ready[name] = known[name]()
        except Unavailable as reason:
            print(f"Skipping {name}: {reason}", file=sys.stderr)
    print("| Case | Ours: CPU, wall, memory | Peer | Its CPU, wall, memory | CPU ratio | Target |")
    print("|---|---|---|---|---|---|")
    results = [run_race(name, race, folder, options.rounds) for name, race in ready.items()]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
