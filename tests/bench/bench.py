"""Times profkit beside its peers on large inputs, and prints Markdown tables."""

import argparse
import importlib
import sys
import traceback
from pathlib import Path
from typing import Optional

from case import Bench, Case, Race, Row
from inputs import Unavailable
from measure import Cost, Failed, Meter

RACE_HEADINGS = ["Case", "Ours: CPU, wall, memory", "Peer", "Its CPU, wall, memory", "CPU ratio"]
RACE_HEADINGS += ["Answers", "Target"]


def groups_of_cases() -> dict[str, list[Case]]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("cases_*.py"))
    return {name.removeprefix("cases_"): importlib.import_module(name).CASES for name in modules}


def choose(groups: dict[str, list[Case]], names: list[str], large: bool) -> list[Case]:
    """A large case runs if it is named itself. A case's name comes before a group's."""
    case_names = {case.name for cases in groups.values() for case in cases}
    return [
        case
        for group, cases in groups.items()
        for case in cases
        if case.name in names
        or ((not names or group in set(names) - case_names) and (large or not case.large))
    ]


def describe_ratio(ratio: float) -> str:
    return f"1/{1 / ratio:.1f}" if 0 < ratio < 0.5 else f"{ratio:.2f}x"


def describe_cost(cost: Cost) -> str:
    times = [cost.cpu_seconds, cost.wall_seconds]
    cells = [f"{1000 * time:.1f} ms" if max(times) < 0.1 else f"{time:.2f} s" for time in times]
    return ", ".join([*cells, f"{cost.peak_mib:.0f} MiB"])


def verdict(met: Optional[bool]) -> str:
    return "" if met is None else "met" if met else "MISSED"


def targets_of(race: Race, ours: Cost, peer: Cost) -> dict[str, bool]:
    targets = {}
    if race.most_cpu_ratio:
        met = ours.cpu_seconds <= race.most_cpu_ratio * peer.cpu_seconds
        targets[describe_ratio(race.most_cpu_ratio)] = met
    if race.most_wall_ratio:
        met = ours.wall_seconds <= race.most_wall_ratio * peer.wall_seconds
        targets[f"{describe_ratio(race.most_wall_ratio)} the wall time"] = met
    if race.most_mib:
        targets[f"{race.most_mib:.0f} MiB"] = ours.peak_mib <= race.most_mib
    if race.most_memory_ratio:
        met = ours.peak_mib <= race.most_memory_ratio * peer.peak_mib
        targets[f"{race.most_memory_ratio:g}x the memory"] = met
    return targets


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_headings(headings: list[str]) -> None:
    print_row(headings)
    print("|" + "---|" * len(headings), flush=True)


def run_race(bench: Bench, name: str, race: Race) -> bool:
    outputs = [bench.folder / "ours.txt", bench.folder / "peer.txt"]
    commands, rounds = [race.ours, race.peer], race.rounds or bench.rounds
    if rounds > 1:
        # Otherwise our first run alone would pay for reading the input from disk.
        bench.meter.once(race.ours, outputs[0], race.exit_codes)
    ours, peer = bench.meter.in_turn(commands, outputs, rounds, race.exit_codes)
    if race.check:
        race.check(*outputs)
    targets = targets_of(race, ours, peer)
    met = all(targets.values())
    cells = [name, describe_cost(ours), race.peer_name, describe_cost(peer)]
    cells += [describe_ratio(ours.cpu_seconds / peer.cpu_seconds), "same" if race.check else ""]
    print_row([*cells, f"{', '.join(targets)}: {verdict(met)}" if targets else ""])
    return met


def run_cases(bench: Bench, cases: list[Case]) -> bool:
    """A case that fails is reported, and the others still run."""
    results: list[bool] = []
    measured: list[tuple[str, Row]] = []
    finished = []
    print_headings(RACE_HEADINGS)
    for case in cases:
        try:
            prepared = case.prepare(bench)
            if isinstance(prepared, Race):
                results.append(run_race(bench, case.name, prepared))
            else:
                measured += [(case.name, row) for row in prepared]
            finished.append(case)
        except Unavailable as lack:
            print(f"Skipping {case.name}: {lack}", file=sys.stderr)
        except Exception as error:
            reason = str(error) if isinstance(error, Failed) else traceback.format_exc()
            print(f"{case.name} FAILED: {reason}", file=sys.stderr)
            results.append(False)
    if measured:
        print()
        print_headings(["Case", "What", "Ours", "Peer or limit", "Target"])
    for name, row in measured:
        print_row([name, row.what, row.ours, row.against, verdict(row.met)])
        results.append(row.met is not False)
    print()
    print_headings(["Case", "Input and work"])
    for case in finished:
        print_row([case.name, case.about])
    return bool(results) and all(results)


def list_cases(groups: dict[str, list[Case]]) -> None:
    for group, cases in groups.items():
        print(f"{group}:", *[case.name + "*" * case.large for case in cases])
    print("* only by name, or with --large")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help="cases, or groups of them (default: all)")
    parser.add_argument("--list", action="store_true", help="name the groups and their cases")
    parser.add_argument("--large", action="store_true", help="add the cases that take gigabytes")
    parser.add_argument("--rounds", type=int, default=5, help="the most runs of each command")
    parser.add_argument("--inputs", type=Path, help="where to keep inputs (default: BUILD/bench)")
    parser.add_argument("--build", type=Path, required=True)
    options = parser.parse_args()
    groups = groups_of_cases()
    if options.list:
        list_cases(groups)
        return 0
    for name in options.cases:
        if not choose(groups, [name], options.large):
            parser.error(f"nothing to run for '{name}': see --list")
    folder = (options.inputs or options.build / "bench").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.build.resolve(), folder, Meter(folder), max(1, options.rounds))
    return 0 if run_cases(bench, choose(groups, options.cases, options.large)) else 1


if __name__ == "__main__":
    sys.exit(main())
