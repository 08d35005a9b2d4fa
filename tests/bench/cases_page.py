"""The HTML page: its size, and how soon a browser can use it."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from case import Bench, Case, Row
from inputs import Unavailable, generated, require
from measure import Failed

TIMER = Path(__file__).resolve().parents[1] / "browser" / "time_to_usable.py"
MOST_BYTES = 5_000_000
MOST_SECONDS = 2


def in_new_browser(page: Path) -> dict[str, float]:
    run = subprocess.run([sys.executable, str(TIMER), str(page)], capture_output=True, text=True)
    if run.returncode != 0:
        raise Failed(f"the browser failed on {page}:\n{run.stderr}")
    times: dict[str, float] = json.loads(run.stdout)
    return times


def large_page(bench: Bench) -> list[Row]:
    require("chromium")
    require("chromedriver")
    if importlib.util.find_spec("selenium") is None:
        raise Unavailable("selenium is not installed")
    page = bench.folder / "report.html"
    dump = generated(bench.folder, "pstats")
    cost = bench.meter.once([bench.program("profgraph"), str(dump), "--format", "html"], page)
    size = page.stat().st_size
    rounds = [in_new_browser(page) for _ in range(bench.rounds)]
    rows = [Row(f"size, written in {cost.cpu_seconds:.1f} s of CPU", f"{size / 1e6:.2f} MB",
                f"under {MOST_BYTES / 1e6:.0f} MB", size < MOST_BYTES)]
    for key, what in [("usable", "from opening to a painted flame graph"),
                      ("slowest_action", "slowest change of tab, zoom or search")]:
        seconds = median(times[key] for times in rounds)
        rows.append(Row(what, f"{seconds:.2f} s", f"under {MOST_SECONDS} s",
                        seconds < MOST_SECONDS))
    return rows


CASES = [Case("page", "The page of a dump of 100,000 functions, in headless Chromium", large_page)]
