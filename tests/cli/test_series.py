"""The series view, on the counters of Chrome traces."""

import pytest
from pytest import approx

from traces import counter, mark, named, span, trace


def series_of(profgraph, *arguments):
    rows = profgraph.json(*arguments, "--view", "series")["rows"]
    return {row["name"]: (row["count"], row["min"], row["max"], row["mean"]) for row in rows}


def write_points(write, points, *others):
    return write("t.json", trace(*(counter("q", t, value=v) for t, v in points), *others))


@pytest.mark.parametrize(
    "points, expected",
    [
        ([(0, 10), (30, 2), (40, 50)], (3, 2, 50, 8)),
        ([(40, 50), (0, 10), (30, 2)], (3, 2, 50, 8)),
        ([(5, -7)], (1, -7, -7, -7)),
        ([(5, 1), (5, 2), (5, 6)], (3, 1, 6, 3)),
        ([(0, 4), (10, None), (90, 8), (100, None)], (2, 4, 8, 6)),
        ([(0, 4), (10, float("nan")), (90, 8), (100, 8)], (3, 4, 8, 6)),
        ([(0, None)], (0, None, None, None)),
        ([(0, 0.1), (3, 0.1), (10, 0.1)], (3, 0.1, 0.1, 0.1)),
    ],
)
def test_the_mean_weighs_by_time_and_leaves_out_gaps(profgraph, write, points, expected):
    assert series_of(profgraph, write_points(write, points)) == {"q": expected}


def test_each_argument_id_and_process_has_its_own_series(profgraph, write):
    events = [
        counter("heap", 0, used=1, free="2", note="full"),
        {**counter("heap", 1, used=3), "tid": 2},
        {**counter("heap", 0, used=4), "pid": 2},
        {**counter("heap", 0, used=5), "id": "0x1"},
        named("process", "server"),
    ]
    rows = profgraph.json(write("t.json", trace(*events)), "--view", "series")["rows"]
    assert [(row["name"], row["track"], row["max"]) for row in rows] == [
        ("heap.used", "server (1)", 3),
        ("heap.free", "server (1)", 2),
        ("heap.used", "process 2", 4),
        ("heap[0x1].used", "server (1)", 5),
    ]
    assert {(row["unit"], row["capacity"]) for row in rows} == {(None, None)}


def test_torch_memory_is_a_series_of_bytes_for_each_device(profgraph, write):
    def instant(time, kind, index, allocated, reserved):
        totals = {"Total Allocated": allocated, "Total Reserved": reserved}
        return mark("i", time, name="[memory]",
                    args={"Device Type": kind, "Device Id": index, **totals})

    events = instant(0, 0, -1, 8, 0), instant(1, 1, 1, 2048, 4096), instant(3, 1, 1, 0, 4096)
    devices = [{"id": 0, "totalGlobalMem": 2**20}, {"totalGlobalMem": 2**30, "id": 1}]
    path = write("t.json", trace(*events, deviceProperties=devices, distributedInfo={"rank": 3}))
    rows = profgraph.json(path, "--view", "series")["rows"]
    assert [[row[key] for key in ("name", "unit", "capacity", "max")] for row in rows] == [
        ["cpu.allocated", "bytes", None, 8],
        ["gpu1.allocated", "bytes", 2**30, 2048],
        ["gpu1.reserved", "bytes", 2**30, 4096],
    ]
    assert rows[1]["track"] == "rank 3, process 1, device 1"
    assert "2.00 KiB" in profgraph.text(path, "--view", "series")


def test_time_and_within_keep_the_value_that_held(profgraph, write):
    blocks = span("step", 10, 20), span("step", 35, 50), span("step", 60, 60)
    path = write_points(write, [(0, 10), (30, 2), (40, 50), (55, 99), (70, 0)], *blocks)
    assert series_of(profgraph, path, "--time", "0.00002:0.00004") == {"q": (2, 2, 10, 6)}
    within = series_of(profgraph, path, "--within", "step")["q"]
    assert within == approx((3, 2, 50, (10 * 10 + 5 * 2 + 10 * 50) / 25))


def test_rows_keep_their_order_unless_sorted(profgraph, write):
    path = write("t.json", trace(counter("cpu2", 0, value=1), counter("cpu10", 0, value=9)))
    assert list(series_of(profgraph, path)) == ["cpu2", "cpu10"]
    assert list(series_of(profgraph, path, "--sort", "max", "--top", "1")) == ["cpu10"]


def test_it_is_the_default_only_where_there_are_no_spans(profgraph, write):
    assert profgraph.json(write_points(write, [(0, 1)]))["view"] == "series"
    assert profgraph.json(write_points(write, [(0, 1)], span("a", 0, 1)))["view"] == "tree"
    assert "lacks" in profgraph.error(write("t.json", trace(span("a", 0, 1))), "--view", "series")
