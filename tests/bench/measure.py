"""Running commands in turn, and what they cost."""

import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

# Rounds stop early once they have taken this long, so that a slow peer runs fewer times.
SECONDS_PER_RACE = 25


class Failed(Exception):
    """A command failed, or two commands gave different answers."""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.wall_seconds for cost in costs),
        max(cost.peak_mib for cost in costs),
    )


class Meter:
    def __init__(self, folder: Path) -> None:
        self.launcher = folder / "launch"
        source = Path(__file__).with_name("launch.c")
        subprocess.run(["cc", "-O2", str(source), "-o", str(self.launcher)], check=True)

    def once(self, command: list[str], output: Path, exit_codes: tuple[int, ...] = (0,)) -> Cost:
        """Times add up the command's children, and memory is that of the largest process."""
        errors, report = output.with_suffix(".errors"), output.with_suffix(".cost")
        launch = [str(self.launcher), str(report), *command]
        with output.open("wb") as out, errors.open("wb") as err:
            run = subprocess.run(launch, stdout=out, stderr=err, stdin=subprocess.DEVNULL)
        if run.returncode not in exit_codes:
            raise Failed(f"{' '.join(command)} failed:\n{errors.read_text(errors='replace')}")
        cpu, wall, kib = map(float, report.read_text().split())
        return Cost(cpu, wall, kib / 1024)

    def in_turn(
        self,
        commands: list[list[str]],
        outputs: list[Path],
        rounds: int,
        exit_codes: tuple[int, ...] = (0,),
    ) -> list[Cost]:
        """Alternating the commands lets a change in the machine's speed fall on all of them."""
        costs: list[list[Cost]] = [[] for _ in commands]
        for _ in range(rounds):
            for command, output, own in zip(commands, outputs, costs):
                own.append(self.once(command, output, exit_codes))
            if sum(cost.wall_seconds for own in costs for cost in own) > SECONDS_PER_RACE:
                break
        return [median(own) for own in costs]
