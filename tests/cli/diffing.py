"""Runs of a made-up shop with seeded noise, and asking profdiff about them."""

import json
import marshal
import random
from collections import Counter

from dumps import Call, call, stats_of


def shop(**changed):
    """1 s in all. A keyword replaces the calls that `main` makes under that name."""
    parts = {
        "load_user": [call("load_user", 0.05, call("query", 0.01))],
        "parse": [call("parse", 0.2)],
        "price": [call("price", 0.1, call("<sorted>", 0.05))],
        "route": [call("route", 0.15, call("distance", 0.1))],
        "render": [call("render", 0.12, call("<sorted>", 0.02))],
        "save": [call("save", 0.08, call("encode", 0.1))],
        **changed,
    }
    return call("main", 0.02, *[made for part in parts.values() for made in part])


def disturbed(made, rng, speed, noise):
    own = made.own * (1 if "sleep" in made.name else speed) * rng.lognormvariate(0, noise)
    return Call(made.name, own, [disturbed(each, rng, speed, noise) for each in made.callees])


def write_runs(write, folder, root, count=5, speed=1, noise=0.03, rekey=lambda key: key):
    """Gives the folder. `rekey` changes each function's file, line and name."""
    rng = random.Random(folder)
    for number in range(count):
        stats = {
            rekey(key): (*figures, {rekey(caller): edge for caller, edge in callers.items()})
            for key, (*figures, callers) in stats_of(disturbed(root, rng, speed, noise)).items()
        }
        write(f"{folder}/{number:02}.prof", marshal.dumps(stats))
    return folder


def write_sampled(write, folder, weights, samples, count=1):
    """Folded stacks, drawn by these weights. A weight of 1 in all gives about `samples`."""
    rng = random.Random(folder)
    for number in range(count):
        size = round(samples * sum(weights.values()))
        drawn = Counter(rng.choices(list(weights), list(weights.values()), k=size))
        write(f"{folder}/{number:02}", "".join(f"{s} {n}\n" for s, n in drawn.items()))
    return folder


def report_of(profdiff, *arguments, fails):
    report = json.loads(profdiff.text(*arguments, "--format", "json", status=int(fails)))
    assert report["verdict"] == ("regression" if fails else "pass")
    return report


def passing(profdiff, *arguments):
    return report_of(profdiff, *arguments, fails=False)


def failing(profdiff, *arguments):
    return report_of(profdiff, *arguments, fails=True)


def names(findings):
    return [finding["name"] for finding in findings]


def rows_of(report):
    rows = {row["name"]: row for row in report["rows"]}
    assert len(rows) == len(report["rows"])
    return rows


def statuses(report):
    """All but "unchanged"."""
    return {row["name"]: row["status"] for row in report["rows"] if row["status"] != "unchanged"}
