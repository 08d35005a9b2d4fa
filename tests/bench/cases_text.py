"""Chrome traces, perf script and folded stacks."""

import sys

from case import Bench, Case, Race
from inputs import generated, require

JSON_SUM = """import collections, json, sys
sums = collections.Counter()
for event in json.load(open(sys.argv[1]))["traceEvents"]:
    sums[event["name"]] += event.get("dur", 0)
print(sums.most_common(20))"""


def against_md5sum(bench: Bench, kind: str, ratio: float) -> Race:
    path = generated(bench.folder, kind)
    return Race(bench.top(path), "md5sum", [require("md5sum"), str(path)], ratio, 40)


def chrome(bench: Bench) -> Race:
    path = generated(bench.folder, "chrome")
    peer = [sys.executable, "-c", JSON_SUM, str(path)]
    return Race(bench.top(path), "json.load and a sum", peer, 1 / 15, 50)


def chrome_tenfold(bench: Bench) -> Race:
    small, large = generated(bench.folder, "chrome"), generated(bench.folder, "chrome", 10)
    return Race(bench.top(large), "ours on a tenth of it", bench.top(small), 12, None, 12)


CASES = [
    Case("perf-script", "200 MB of text", lambda bench: against_md5sum(bench, "perf-script", 1.2)),
    Case("folded", "100 MB of text", lambda bench: against_md5sum(bench, "folded", 1.5)),
    Case("chrome", "A million spans in 272 MB", chrome),
    Case("chrome-x10", "Ten million spans", chrome_tenfold, large=True),
]
