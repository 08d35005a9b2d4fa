import json
import pickle
import subprocess
import sys
import tracemalloc

import pytest

from support import assert_tree_adds_up, tree_rows, warning_counts

MAIN, LOAD, GROW = ("/app/main.py", 3), ("/app/db/__init__.py", 7), ("/app/db/rows.py", 20)
IMPORT = ("<frozen importlib._bootstrap_external>", 729)
TRACES = [
    (0, 100, (GROW, LOAD, MAIN), 3),
    (0, 50, (GROW, GROW, MAIN), 3),
    (389047, 1000, (LOAD, MAIN), 2),
    (0, 8, (IMPORT, MAIN), 2),
    (0, 2, (("<unknown>", 0),), 1),
]


def dump(traces, limit=25, protocol=5):
    return pickle.dumps(tracemalloc.Snapshot(traces, limit), protocol)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_each_line_stands_for_a_function(profgraph, write, protocol):
    name = write("heap", dump(TRACES, protocol=protocol))
    figures = {name: (row["self"], row["cumulative"]) for name, row in profgraph.flat(name).items()}
    assert figures == {
        "main.py:3": (0, 1158),
        "db/__init__.py:7": (1000, 1100),
        "rows.py:20": (150, 150),
        "<frozen importlib._bootstrap_external>:729": (8, 8),
        "[unknown]": (2, 2),
    }
    assert profgraph.flat(name, "--metric", "count")["rows.py:20"]["self"] == 2


def test_plumbing_is_folded_but_stays_in_the_total(profgraph, write):
    name = write("heap", dump(TRACES))
    tree = profgraph.json(name, "--min-percent", 0)
    assert (tree["total"], tree["unit"], tree["warnings"]) == (1160, "bytes", [])
    assert_tree_adds_up(tree)
    assert tree_rows(tree)["main.py:3"]["self"] == 8
    assert "importlib" not in profgraph.text(name, "--view", "lines")
    assert "importlib" in profgraph.text(name, "--view", "lines", "--all")


def test_the_top_lines_end_with_the_others_and_the_total(profgraph, write):
    text = profgraph.text(write("heap", dump(TRACES)), "--view", "lines", "--top", 2)
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert rows[4:7] == [
        "150 B 12.9 150 B /app/db/rows.py:20",
        "10 B 0.9 2 other lines",
        "1.13 KiB 100.0 total",
    ]


@pytest.mark.parametrize("trace", [(0, 1, (GROW,), 9), (0, 1, (GROW,)), (1, (GROW,))])
def test_a_false_root_is_reported_and_passes_strict(profgraph, write, trace):
    report = profgraph.json(write("heap", dump([trace], limit=1)), "--strict")
    assert (report["total"], warning_counts(report)) == (1, {"shallow-stacks": 1})


def test_an_empty_snapshot_is_a_profile(profgraph, write):
    report = profgraph.json(write("heap", dump([])), "--view", "lines")
    assert (report["total"], report["rows"]) == (0, [])


def test_many_traces_can_share_a_deep_stack(profgraph, write):
    frames = tuple(("/app/deep.py", line) for line in range(1, 20_001))
    name = write("heap", dump([(0, size, frames, len(frames)) for size in range(50_000)], 65535))
    assert profgraph.json(name, "--view", "flat", "--top", 1)["total"] == sum(range(50_000))


def test_a_cut_keeps_the_whole_traces(profgraph, write):
    whole = dump([(0, 1000 + i, (GROW, MAIN), 2) for i in range(2500)])
    cut = write("cut", whole[: whole.index(b"M" + (1000 + 2200).to_bytes(2, "little"))])
    report = profgraph.json(cut, "--metric", "count")
    assert (report["total"], warning_counts(report)) == (2200, {"truncated": 1})
    assert "cut short" in profgraph.error(cut, "--strict")
    assert profgraph.json(write("late", whole[:-4]), "--metric", "count")["total"] == 2500
    assert "cut short" in profgraph.error(write("early", whole[:60]))


PROGRAM = """\
import json, tracemalloc
def grow(depth):
    return [bytearray(100_000)] + (grow(depth - 1) if depth else [])
tracemalloc.start(50)
kept = grow(3)
import fractions
snapshot = tracemalloc.take_snapshot()
tracemalloc.stop()
snapshot.dump("heap")
print(json.dumps([[s.traceback[0].filename, s.traceback[0].lineno, s.size, s.count]
                  for s in snapshot.statistics("lineno")]))
"""


def test_a_real_snapshot_agrees_with_its_own_statistics(profgraph, write, tmp_path):
    command = [sys.executable, write("program.py", PROGRAM)]
    expected = json.loads(subprocess.check_output(command, cwd=tmp_path))
    for metric, column in ("size", 2), ("count", 3):
        report = profgraph.json("heap", "--view", "lines", "--metric", metric)
        ours = {(row["file"], row["line"] or 0): row["cost"] for row in report["rows"]}
        assert {place: cost for place, cost in ours.items() if cost} == {
            (each[0], each[1]): each[column] for each in expected
        }
        assert "source-changed" not in warning_counts(report)
    top = profgraph.text("heap", "--view", "lines", "--width", 160)
    assert "return [bytearray(100_000)]" in top
