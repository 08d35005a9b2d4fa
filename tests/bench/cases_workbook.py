"""A long sheet beside pandas."""

import sys
from importlib.util import find_spec

from case import Bench, Case, Row, expect_close, report_of
from inputs import Unavailable, generated

MOST_CPU_RATIO = 1 / 4
MOST_ADDED_MIB = 30

# The peer writes the very cells that we wrote. Only its call of to_excel is timed.
PANDAS = """import pandas, sys, time, warnings
warnings.simplefilter("ignore")
frame = pandas.read_excel(sys.argv[1])
start = time.process_time()
frame.to_excel(sys.argv[2], index=False)
print(time.process_time() - start, len(frame), frame["Self (s)"].sum())"""


def workbook(bench: Bench) -> list[Row]:
    if not find_spec("pandas") or not find_spec("openpyxl"):
        raise Unavailable("pandas or openpyxl is not installed")
    dump = generated(bench.folder, "pstats")
    ours, theirs = bench.folder / "ours.xlsx", bench.folder / "peer.xlsx"
    printed = [bench.folder / "ours.txt", bench.folder / "peer.txt"]
    write = [bench.program("prof2xlsx"), str(dump), "--sheets", "functions", "-o", str(ours)]
    whole, loading = bench.meter.in_turn([write, bench.top(dump)], printed, bench.rounds)
    bench.meter.once([sys.executable, "-c", PANDAS, str(ours), str(theirs)], printed[1])
    seconds, rows, total = map(float, printed[1].read_text().split())
    report = report_of(bench.top(dump))
    expect_close("the number of rows", rows, len(report["rows"]) + report["omitted_rows"])
    expect_close("the total", report["total"], total)
    ratio, added = whole.cpu_seconds / seconds, whole.peak_mib - loading.peak_mib
    return [
        Row(
            "CPU time, our loading included",
            f"{whole.cpu_seconds:.2f} s, 1/{1 / ratio:.1f} of the peer's",
            f"pandas' to_excel: {seconds:.1f} s; at most 1/{1 / MOST_CPU_RATIO:.0f}",
            ratio <= MOST_CPU_RATIO,
        ),
        Row(
            "Memory added to that of loading",
            f"{added:.0f} MiB, {whole.peak_mib:.0f} MiB in all",
            f"under {MOST_ADDED_MIB} MiB",
            added < MOST_ADDED_MIB,
        ),
    ]


CASES = [Case("workbook", "A sheet of 100,000 functions", workbook)]
