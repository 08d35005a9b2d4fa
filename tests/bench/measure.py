"""Running two commands in turn, and what they cost."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float


def run_once(command: list[str], output: Path) -> Cost:
    """The figures include the command's children. Its output goes to a file, as a user's might."""
    errors = output.with_suffix(".errors")
    with output.open("wb") as out, errors.open("wb") as err:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err, stdin=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.read_text(errors='replace')}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.wall_seconds for cost in costs),
        max(cost.peak_mib for cost in costs),
    )


def run_in_turn(commands: list[list[str]], outputs: list[Path], rounds: int) -> list[Cost]:
    """Alternating the commands lets a change in the machine's speed fall on all of them."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, output, own in zip(commands, outputs, costs):
            own.append(run_once(command, output))
    return [median(own) for own in costs]
