"""Reading trace.bin: files written from the specification, whole, damaged and malformed."""

import random
import subprocess

import pytest
from pytest import approx

from support import ROOT, assert_tree_adds_up, warning_counts
from trace_bytes import (LINES, MS, OPEN, SERIES, SPANS, STACKS, Writer, every_chunk_type, payload,
                         signature, table, with_crc)

VERSION_1 = ROOT / "tests" / "data" / "trace-v1.bin"


def blocks(profgraph, data, *options):
    """Finished calls, open ones and milliseconds by path, and the warnings."""
    report = profgraph.json("-", "--view", "blocks", "--all", *options, stdin=data)
    rows = {row["path"]: (row["calls"], row["open"], round(row["cumulative"] * 1000))
            for row in report["rows"]}
    return rows, warning_counts(report)


def figures(profgraph, data, view, *keys):
    rows = profgraph.json("-", "--view", view, stdin=data)["rows"]
    return [tuple(row[key] for key in keys) for row in rows]


def version_1_run(index):
    return signature() + VERSION_1.read_bytes().split(signature())[index + 1]


def test_version_1_is_read_whole(profgraph):
    report = profgraph.json(VERSION_1, "--view", "flat")
    assert report["total"] == approx(33.12)
    assert warning_counts(report) == {"lost-events": 3, "several-runs": 1, "mixed-evidence": 1}
    rows = {row["name"]: row for row in report["rows"]}
    assert {name: (rows[name]["calls"], round(rows[name]["self"], 9))
            for name in ("main", "work", "step", "load", "save")} == {
        "main": (2, 11), "work": (10, 22), "step": (1, 0.06), "load": (1, 0.04), "save": (1, 0.02)}
    assert [rows["work"][key] for key in ("file", "line", "column", "object", "symbol")] == [
        "app.py", 10, 4, "app.so", "_Z4workv"]


def test_version_1_spans_events_and_summary(profgraph):
    run = version_1_run(0)
    assert blocks(profgraph, run) == (
        {"step": (1, 0, 100), "step/load": (1, 0, 40), "save": (0, 1, 20)}, {"lost-events": 3})
    assert figures(profgraph, run, "kernels", "name", "device_time") == [("gemm", approx(0.008))]
    assert (12, 5, 0.004, "x += 1") in figures(
        profgraph, run, "lines", "line", "hits", "cost", "source")
    assert "4096" in profgraph.text("-", "--view", "leaks", "--format", "csv", stdin=run)
    ticks = profgraph.text("-", "--view", "ticks", "--format", "csv", stdin=run)
    assert "the first" in ticks and "loaded" in ticks and "app.py:5" in ticks
    report = profgraph.json("-", stdin=run)
    assert (report["total"], report["selected"]) == (0.5, 0.12)
    assert [(each["file"], each["producer"]) for each in report["inputs"]] == [
        ("-", "by hand"), ("a.json", "torch.profiler"), ("b.json", "torch.profiler")]


def test_version_1_stacks_and_totals(profgraph):
    late = profgraph.flat("-", "--time", "0.001:", stdin=version_1_run(1))
    assert {name: row["self"] for name, row in late.items()} == {"main": 0, "work": 2}
    totals = version_1_run(2)
    assert figures(profgraph, totals, "edges", "calls", "cumulative") == [(6, 20)]
    assert dict(figures(profgraph, totals, "flat", "name", "estimated")) == {
        "main": False, "work": True}


def long_block():
    """Five writes of a program whose block `train` runs through all of them."""
    w = Writer()
    return [w.open(),
            w.blocks(("step", 10, 20, 1, 1), ("train", 0, 25, 0, 0, 1, "a note")),
            w.blocks(("step", 30, 45, 2, 1), ("train", 0, 50, 0, 0, 0, "a note")),
            w.blocks(("save", 60, 67, 3, 0)),
            w.close()]


def test_blocks_replace_their_open_records(profgraph):
    assert blocks(profgraph, b"".join(long_block()), "--strict") == (
        {"train": (1, 0, 50), "train/step": (2, 0, 25), "save": (1, 0, 7)}, {})


@pytest.mark.parametrize("damaged, expected", [
    (0, {"train": (1, 0, 50), "train/step": (2, 0, 25), "save": (1, 0, 7)}),
    (1, {"train": (1, 0, 50), "train/step": (1, 0, 15), "save": (1, 0, 7)}),
    (2, {"train": (0, 1, 25), "train/step": (1, 0, 10), "save": (1, 0, 7)}),
])
@pytest.mark.parametrize("damage", [
    lambda chunk: chunk[:-9] + b"?" + chunk[-8:],
    lambda chunk: b"?" * 24 + chunk[24:],
    lambda chunk: chunk[:50],
])
def test_damage_costs_only_its_chunk(profgraph, damaged, expected, damage):
    chunks = long_block()
    chunks[damaged] = damage(chunks[damaged])
    rows, warnings = blocks(profgraph, b"".join(chunks))
    assert rows == expected
    assert warnings["damaged-chunk"] == warnings["missing-chunk"] == 1
    profgraph.run("-", "--strict", stdin=b"".join(chunks), status=2)


def test_writers_that_overlap_are_one_run_even_with_equal_thread_ids(profgraph):
    a, b = Writer(1), Writer(2)
    data = (a.open() + b.open() + a.blocks(("x", 0, 10, 0, 0)) + b.blocks(("y", 2, 5, 0, 0))
            + b.close() + a.close())
    assert blocks(profgraph, data) == ({"x": (1, 0, 10), "y": (1, 0, 3)}, {})


def test_joined_files_are_runs_that_line_up_by_the_wall_clock(profgraph):
    def run(start, wall):
        w = Writer()
        return w.open(start * MS, wall * MS) + w.blocks(("x", start, start + 10, 0, 0)) + w.close()

    data = run(500, 9000) + run(70, 8000) + run(70, 8000)
    assert blocks(profgraph, data) == ({"x": (3, 0, 30)}, {"several-runs": 1})
    assert profgraph.flat("-", "--time", "0.5:", stdin=data)["x"]["self"] == approx(0.01)
    assert profgraph.flat("-", "--thread", "^1$", stdin=data)["x"]["calls"] == 3


def test_blocks_that_do_not_nest_are_nested_by_time(profgraph):
    w = Writer()
    data = w.open() + w.blocks(("a", 0, 10, 0, 0), ("b", 5, 20, 1, 9)) + w.close()
    report = profgraph.json("-", "--view", "tree", stdin=data)
    assert report["total"] == approx(0.02)
    assert warning_counts(report) == {"overlapping-spans": 1}
    assert_tree_adds_up(report)


def test_bad_records_are_skipped_and_counted(profgraph):
    w = Writer()
    spans = [(0, MS, 0, 1, 1), (0, MS, 1, 9, 1), (0, MS, 2, 1, 0), (MS, 0, 3, 1, 1),
             (0, 2**63 - 1, 4, 1, 1)]
    data = (w.open() + w.chunk(SPANS, functions=[("x", 0, 0, 1)], tracks=[("1",)], spans=spans,
                               ticks=[(0, 1, 77, "stray")])
            + w.raw(SPANS, table(10, 40, 2**32 - 1, 0, b"")) + w.close())
    assert blocks(profgraph, data) == ({"x": (1, 0, 1)}, {"bad-record": 5, "missing-block": 1})


def test_lines_in_their_own_metric_stay_beside_blocks(profgraph):
    w = Writer()
    lines = dict(metrics=[("memory", "bytes")], functions=[("f", "a.py", 1)],
                 rows=[(1, 0, 2, 2, 3)], costs={1: [(64, 64)]})
    data = (w.open() + w.chunk(LINES, **lines) + w.blocks(("x", 0, 10, 0, 0))
            + w.chunk(LINES, **lines) + w.close())
    assert blocks(profgraph, data) == ({"x": (1, 0, 10)}, {})
    report = profgraph.json("-", "--view", "lines", "--metric", "memory", stdin=data)
    assert report["total"] == 128
    assert [(row["line"], row["hits"], row["cost"]) for row in report["rows"]] == [(3, 4, 128)]


def test_samples_keep_times_only_if_all_have_them(profgraph):
    w = Writer()
    stacks = dict(metrics=[("size", "bytes")], functions=[("f",)], nodes=[(0, 1)], samples=[(1,)],
                  weights={1: [(8,)]})
    timed = dict(stacks, moments=[(5, 0)])
    data = (w.open() + w.chunk(STACKS, **timed) + w.chunk(STACKS, **stacks)
            + w.chunk(STACKS, **timed) + w.close())
    report = profgraph.json("-", stdin=data)
    assert (report["total"], warning_counts(report)) == (24, {"mixed-evidence": 1})
    assert "time" in profgraph.error("-", "--time", "0:1", stdin=data)


def test_a_later_minor_version_is_read(profgraph):
    w = Writer()
    data = (signature(minor=9) + w.raw(OPEN, payload(writer=[(0, 0)]) + table(900, 2, 1, 0, b"??"))
            + w.raw(500, b"anything") + w.blocks(("x", 0, 10, 0, 0, 1 << 20), extra=b"\xff" * 5)
            + w.close())
    assert blocks(profgraph, data, "--strict") == ({"x": (1, 0, 10)}, {"unknown-chunk": 1})


def test_what_cannot_be_understood_is_refused(profgraph):
    w = Writer()
    assert "version 2.3" in profgraph.error("-", stdin=w.open() + signature(2, 3))
    assert "type 500" in profgraph.error("-", stdin=w.open() + w.raw(500, b"", flags=1))
    assert "byte 16" in profgraph.error("-", stdin=signature())


def test_series_alone_need_no_metric(profgraph):
    w = Writer()
    data = w.open() + w.chunk(SERIES, series=[(0, "cpu")], points={1: [(0, 1)]}) + w.close()
    assert profgraph.json("-", "--view", "summary", "--strict", stdin=data)["warnings"] == []


@pytest.mark.parametrize("seed", range(40))
def test_any_content_behind_sound_crcs_is_survived(profgraph, seed):
    chance = random.Random(seed)
    runs = every_chunk_type()
    head, *chunks = chance.choice([*runs, runs[0], b"".join(runs)]).split(b"\x89PKC")
    for index, chunk in enumerate(chunks):
        end = 24 + int.from_bytes(chunk[4:8], "little")
        data = bytearray(chunk[24:end])
        for _ in range(chance.randrange(3) if data else 0):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 2, 3, 0x7F, 0xFF])
        chunks[index] = chunk[:24] + with_crc(bytes(data)) + chunk[end + 4:]
    for view in "tree", "blocks", "ticks", "lines", "kernels", "leaks", "summary":
        done = subprocess.run([profgraph.program, "-", "--view", view], capture_output=True,
                              input=b"\x89PKC".join([head, *chunks]), timeout=60)
        assert done.returncode in (0, 2), done.stderr


def test_limits_hold_for_the_parts_too(profgraph):
    message = profgraph.error(VERSION_1.with_name("trace-v1.1.bin"), "--max-name", "25")
    assert "in the part 'functions': the name that starts" in message
    assert message.count("trace-v1.1.bin") == 1


def test_a_stored_trace_with_parts_opens_whole(profgraph):
    def rows(*options):
        report = profgraph.json(VERSION_1.with_name("trace-v1.1.bin"), *options, "--strict")
        return report["rows"]

    assert [(row["path"], row["calls"], row["failed"]) for row in rows("--view=blocks")] == [
        ("outer", 1, 0), ("outer/inner", 1, 1)]
    assert rows("--view=ticks")[0]["from"] == "first run"
    assert [row["value"] for row in rows("--view=series", "--per-instance")] == [2.5, 1.5]
    assert [row["name"] for row in rows()[:2]] == ["main", "work"]
    assert [(row["line"], row["hits"]) for row in rows("--view=lines")] == [(6, 4), (7, 3)]
    assert rows("--view=lines", "--metric=size")[0]["cost"] == pytest.approx(1e6, abs=100)
