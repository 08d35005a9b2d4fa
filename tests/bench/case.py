"""What a cases_*.py module offers: a list named CASES, each a race or rows of measurements."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, Union

from measure import Failed, Meter

TOP_20 = ["--view", "flat", "--sort", "cumulative", "--top", "20"]


@dataclass(frozen=True)
class Bench:
    build: Path
    # Keeps inputs from run to run.
    folder: Path
    meter: Meter
    rounds: int

    def program(self, name: str) -> str:
        return str(self.build / "bin" / name)

    def top(self, *paths: Path) -> list[str]:
        """Load, then the top 20 functions by cumulative cost."""
        return [self.program("profgraph"), *map(str, paths), *TOP_20]


@dataclass(frozen=True)
class Race:
    """Our command beside a peer. Each ratio is ours over the peer's."""

    ours: list[str]
    peer_name: str
    peer: list[str]
    most_cpu_ratio: Optional[float] = 1
    most_mib: Optional[float] = None
    most_memory_ratio: Optional[float] = None
    most_wall_ratio: Optional[float] = None
    rounds: Optional[int] = None
    exit_codes: tuple[int, ...] = (0,)
    # Given the files with our output and the peer's, raises Failed if their answers differ.
    check: Optional[Callable[[Path, Path], None]] = None


@dataclass(frozen=True)
class Row:
    """Any other measurement, with its figures as they are to be printed."""

    what: str
    ours: str
    # The peer's figure, or a limit.
    against: str
    # None for a figure that has no target.
    met: Optional[bool]


@dataclass(frozen=True)
class Case:
    name: str
    # The input and the work, in a line of Markdown.
    about: str
    # Makes the inputs, and raises inputs.Unavailable if this machine cannot.
    prepare: Callable[[Bench], Union[Race, list[Row]]]
    # Takes gigabytes or many minutes, and so runs only when asked for.
    large: bool = False


def report_of(command: list[str]) -> Any:
    """What one of our commands reports, as JSON."""
    run = subprocess.run([*command, "--format", "json"], capture_output=True)
    if not run.stdout:
        raise Failed(f"{' '.join(command)} failed:\n{run.stderr.decode(errors='replace')}")
    return json.loads(run.stdout)


def expect_close(what: str, ours: float, theirs: float, tolerance: float = 0) -> None:
    """The tolerance is for the digits that the peer does not print."""
    if not abs(ours - theirs) <= tolerance + 1e-9 * abs(theirs):
        raise Failed(f"{what} is {ours} by us and {theirs} by the peer")
