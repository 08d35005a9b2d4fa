"""profplot's utilization plot."""

import json
import random

import pytest
from pytest import approx

from plotting import GAP, GIB, Plotter, Recording
from tool import Tool

SMALL = ("--size", "640x300")


@pytest.fixture
def plot(tmp_path):
    return Plotter(Tool("profplot", tmp_path))


def machine(cores, gpus=0):
    trace = Recording("python train.py").series("cpu", "percent", [50] * 10, capacity=100)
    for core in range(cores):
        trace.series(f"cpu{core}", "percent", [core % 100] * 10, capacity=100)
    trace.series("memory", "bytes", [GIB] * 10, capacity=16 * GIB)
    trace.series("process.cpu", "percent", [150] * 10, capacity=100 * cores)
    trace.series("process.rss", "bytes", [GIB] * 10).series("process.read", "bytes/s", [5e6] * 10)
    trace.series("cgroup.memory", "bytes", [GIB] * 10, capacity=2 * GIB)
    for gpu in map(str, range(gpus)):
        device = {"device": gpu, "model": "Model X"}
        trace.series(f"gpu{gpu}.load", "percent", [80] * 10, capacity=100, **device)
        trace.series(f"gpu{gpu}.memory", "bytes", [GIB] * 10, capacity=80 * GIB, **device)
    return trace


def test_each_monitor_has_a_panel_that_says_what_it_measures(plot, write):
    words = plot.lettering(write("t.bin", machine(2, gpus=2).bytes()))
    titles = ["python train.py", "Machine", "Process tree", "Cgroup", "GPU 0", "GPU 1"]
    heights = [words.find(title).y for title in [*titles, "Disk traffic", "time from the start"]]
    assert heights == sorted(set(heights))
    assert "100% is all cores" in words.whole and "100% is one core" in words.whole
    assert words.texts.count("Model X · the whole device, other jobs included") == 2
    assert {"cpu1", "CPU limit 200%", "memory limit 16 GiB", "limit 2 GiB"} <= set(words.texts)
    assert plot.stderr == ""


@pytest.mark.parametrize("cores, expected", [(15, "each of 15 cores"), (16, "Cores")])
def test_many_cores_become_a_heat_map(plot, write, cores, expected):
    words = plot.lettering(write("t.bin", machine(cores).bytes()))
    assert {"each of 15 cores", "Cores"} & set(words.texts) == {expected}


def test_a_heat_map_keeps_peaks_and_gaps(plot, write):
    trace = Recording()
    for core in range(16):
        values = [0] * 10_000
        values[3_005] = 100 if core == 8 else 0
        values[6_000:7_000] = [GAP] * 1_000
        trace.series(f"cpu{core}", "percent", values, step=0.001)
    words, pixels = plot.both(write("t.bin", trace.bytes()), *SMALL)
    x = (words.find("2 s").x + words.find("4 s").x) / 2

    def darkest(core):
        return min(sum(pixels.at(x + offset, words.find(core).y)) for offset in range(-2, 3))

    assert darkest("cpu8") < 200 < 600 < darkest("cpu0") < 3 * 255
    x = (3 * words.find("6 s").x + words.find("8 s").x) / 4
    assert pixels.at(x, words.find("cpu8").y) == (255, 255, 255)


def test_one_sample_in_a_million_shows(plot, write):
    values = [50.0] * 1_000_000
    values[600_300], values[200_300] = 100, 0
    trace = Recording().series("load", "percent", values, step=1e-5)
    words, pixels = plot.both(write("t.bin", trace.bytes()), *SMALL)
    left, right = words.find("100%").right + 2, pixels.width
    top, upper, lower = (words.find(label).y for label in ("100%", "80%", "20%"))
    for y, time in (top + 2, "6 s"), (upper, "6 s"), (lower, "2 s"):
        assert pixels.coloured_in_row(y, left, right) == [approx(words.find(time).x, abs=1.5)]
    assert "bands from least to greatest" in words.whole


@pytest.mark.parametrize("count", [10, 10_000])
@pytest.mark.parametrize("name, unit", [("load", "percent"), ("memory", "bytes")])
def test_a_gap_stays_empty(plot, write, count, name, unit):
    values = [GAP if 4 <= 10 * i / count < 6 else 70 for i in range(count)]
    trace = Recording().series(name, unit, values, step=10 / count)
    words, pixels = plot.both(write("t.bin", trace.bytes()), *SMALL)
    start, end = words.find("4 s"), words.find("6 s")
    top = words.find("t.bin").bottom + 28
    drawn = [x for x in range(100, 600) if pixels.coloured_in_column(x, top, start.top)]
    missing = sorted(set(range(100, 600)) - set(drawn))
    assert missing == list(range(missing[0], missing[-1] + 1))
    assert (missing[0], missing[-1] + 1) == approx((start.x, end.x), abs=1.5)


def test_a_limit_is_a_dotted_line_at_its_value(plot, write):
    trace = Recording().series("cgroup.memory", "bytes", [2 * GIB] * 10, capacity=6 * GIB)
    words, pixels = plot.both(write("t.bin", trace.bytes()), *SMALL)
    assert "limit 6 GiB" in words.texts
    assert 100 < len(pixels.coloured_in_row(words.find("6 GiB").y, 100, 600)) < 350
    assert pixels.coloured_in_row(words.find("4 GiB").y, 100, 600) == []


def test_a_far_limit_does_not_flatten_the_curve(plot, write):
    trace = Recording().series("process.cpu", "percent", [90, 100], capacity=12_800)
    assert {"limit 12,800%, off the scale", "100%"} <= set(
        plot.lettering(write("t.bin", trace.bytes())).texts
    )


def test_phases_of_a_second_file_line_up_by_the_wall_clock(plot, write):
    series = Recording().series("load", "percent", [1] * 10)
    blocks = Recording(wall_start=2).block("train", 0, 4).tick("begun", 0).tick("warm", 2)
    inputs = write("t.bin", series.bytes()), write("b.bin", blocks.bytes())
    words, pixels = plot.both(*inputs, *SMALL)
    filled = pixels.coloured_in_row(words.find("train", -1).y - 7, 0, pixels.width)
    assert (filled[0], filled[-1]) == approx((words.find("2 s").x, words.find("6 s").x - 2), abs=2)
    assert words.find("warm").left == approx(words.find("4 s").x + 6, abs=1.5)
    assert "begun" not in words.texts


def test_offset_moves_the_phases(plot, write):
    series = write("t.bin", Recording().series("load", "percent", [1] * 10).bytes())
    blocks = write("b.bin", Recording().block("train", 0, 4).bytes())
    words = plot.lettering(series, blocks, "--offset", "b.bin=3")
    assert words.find("train", -1).left == approx(words.find("3 s").x + 3, abs=1)
    assert "--offset" in plot.error(series, blocks, "--offset=b.bin=3", "--compare", "-o", "p.png")


def test_thousands_of_short_blocks_show_as_shares(plot, write):
    trace = Recording().series("load", "percent", [1] * 10).block("train", 0, 10)
    for step in range(5_000):
        start = step / 500
        trace.block("forward", start, start + 0.0005, 1)
        trace.block("backward", start + 0.0005, start + 0.002, 1)
    words, pixels = plot.both(write("t.bin", trace.bytes()), "--size", "640")
    top = round(words.find("train", -1).y + 9.5)
    for x in range(100, 600, 7):
        column = [pixels.at(x, y) for y in range(top, top + 17)]
        for name, height in ("forward", 4), ("backward", 12.5):
            swatch = pixels.at(words.find(name).left - 12, words.find(name).y)
            assert column.count(swatch) == approx(height, abs=1.5)


def test_without_blocks_the_outer_spans_are_the_phases(plot, write):
    span = {"ph": "X", "pid": 1, "tid": 1}
    events = [{**span, "name": f"level{i}", "ts": i, "dur": 100 - 2 * i} for i in range(5)]
    events += [{**span, "ph": "C", "name": "cpu", "ts": i, "args": {"value": i}} for i in (0, 50)]
    words = plot.lettering(write("t.json", json.dumps(events)))
    assert "level2" in words.texts and "level3" not in words.texts
    assert "cpu" in words.texts and "Machine" not in words.texts


def test_compared_runs_start_together(plot, write):
    old = Recording().series("load", "percent", [80] * 10)
    new = Recording(wall_start=500).series("load", "percent", [40] * 6)
    inputs = write("old.bin", old.bytes()), write("new.bin", new.bytes())
    words, pixels = plot.both("--compare", *inputs, "--time", ":8", *SMALL)
    assert {"old.bin", "new.bin"} <= set(words.texts)
    for level, end in ("80%", "8 s"), ("40%", "6 s"):
        drawn = pixels.coloured_in_row(words.find(level).y, 0, pixels.width)
        start = 2 * words.find("2 s").x - words.find("4 s").x
        assert (drawn[0], drawn[-1]) == approx((start, words.find(end).x), abs=2)


def test_time_keeps_the_labels_of_the_whole_run(plot, write):
    trace = Recording().series("load", "percent", [1] * 100)
    texts = plot.lettering(write("t.bin", trace.bytes()), "--time", "40:50").texts
    assert [text for text in texts if text.endswith(" s")] == [f"{i} s" for i in range(40, 51)]


def test_series_chooses_and_units_share_a_panel(plot, write):
    trace = machine(2).series("inlet", "°C", [20, 21]).series("outlet", "°C", [30, 35])
    words = plot.lettering(write("t.bin", trace.bytes()), "--series", "let$")
    assert words.find("inlet").y == approx(words.find("outlet").y) and "Series in °C" in words.texts
    assert "Machine" not in words.texts
    assert "finds no series" in plot.error("t.bin", "--series", "none", "-o", "p.png")


def test_a_legend_leaves_the_shared_prefix_to_the_title(plot, write):
    trace = Recording().series("heap.used", "bytes", [1, 2]).series("heap.free", "bytes", [2, 1])
    assert {"heap", "used", "free"} <= set(plot.lettering(write("t.bin", trace.bytes())).texts)


def test_a_log_without_times_is_plotted_by_sample_number(plot, write):
    rows = "".join(f"0, {90 if sample in (6, 7) else 10} %\n" for sample in range(11))
    words, pixels = plot.both(write("gpu.csv", "index, utilization.gpu [%]\n" + rows), *SMALL)
    assert "sample number" in words.texts and "time from the start" not in words.texts
    drawn = pixels.coloured_in_row(words.find("80%").y, 0, pixels.width)
    assert (drawn[0], drawn[-1]) == approx((words.find("6").x, words.find("8").x), abs=2)


def test_what_does_not_fit_is_named(plot, write):
    trace = Recording()
    for i in range(20):
        trace.series(f"counter{i}", None, [1, 1 if i == 3 else 2])
    words = plot.lettering(write("t.bin", trace.bytes()))
    sentence = "No room for 4 series (counter17, counter18, counter19, counter3)"
    assert sentence in words.whole and sentence in plot.stderr


def test_a_page_too_small_for_one_panel_is_refused(plot, write):
    name = write("t.bin", machine(2).bytes())
    assert "320x200 is too small" in plot.error(name, "--size", "320x200", "-o", "p.png")


def test_one_sample_is_too_few(plot, write):
    name = write("t.bin", Recording().series("cpu", "percent", [5]).bytes())
    message = plot.error(name, "-o", "p.png")
    assert "t.bin: too few samples" in message and "--interval" in message
    assert not (plot.tool.folder / "p.png").exists()


@pytest.mark.parametrize("size", ["320x260", "480x360", "800x600", "1100", "3000x2000"])
@pytest.mark.parametrize("cores, gpus", [(2, 0), (128, 8)])
def test_no_text_overlaps_or_leaves_the_page(plot, write, size, cores, gpus):
    trace = machine(cores, gpus)
    for thread in range(1, 6):
        trace.block("a long name " * 20, 0, 4, thread=thread).block("κοντό", 4, 10, thread=thread)
    assert "Machine" in plot.lettering(write("t.bin", trace.bytes()), "--size", size).texts


@pytest.mark.parametrize("seed", range(8))
def test_extreme_values_still_give_a_tidy_picture(plot, write, seed):
    chance = random.Random(seed)
    choices = [0, -1, 1e-320, 1e-9, 1.7e308, -1.7e308, 1e18, GAP, float("inf"), 12345.678]
    trace = Recording().series("steady", None, [3, 3], step=10 ** chance.uniform(-9, 8))
    for unit in None, "bytes", "seconds", "percent":
        values = chance.choices(choices, k=3)
        trace.series(f"in {unit}", unit, values, capacity=chance.choice(choices))
    assert "steady" in plot.lettering(write("t.bin", trace.bytes())).texts
