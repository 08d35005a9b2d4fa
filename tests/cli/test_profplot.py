"""profplot's command line, its files, and the plots of calls and spans."""

import json
import re
import subprocess

import pytest
from pytest import approx

from plotting import Lettering, Plotter, Recording, png_size
from support import SAMPLES
from tool import Tool

STACKS = "main;parse 60\nmain;render;draw 20\nmain 20\n"
SMALL = ("--size", "640")


@pytest.fixture
def plot(tmp_path):
    return Plotter(Tool("profplot", tmp_path))


@pytest.fixture
def stacks(write):
    return write("stacks.txt", STACKS)


def test_sizes_and_formats(plot, stacks):
    size = ("--size", "800x300")
    assert png_size(plot.file("a.png", stacks, *size).read_bytes()) == (800, 300)
    assert png_size(plot.file("a.PNG", stacks, *size, "--dpi", 192).read_bytes()) == (1600, 600)
    assert png_size(plot.file("a.png", stacks).read_bytes())[0] == 1100
    drawing = plot.file("a.svg", stacks, *size).read_text()
    assert re.search('<svg .*width="800(px)?" height="300', drawing)
    page = Lettering(plot.file("a.out", stacks, *size, "--format", "pdf"))
    assert (page.width, page.height) == approx((800, 300))


def test_a_pipe_gets_the_same_picture(plot, stacks):
    command = [plot.tool.program, stacks, "-o", "-"]
    piped = subprocess.run(command, cwd=plot.tool.folder, capture_output=True, check=True)
    assert piped.stdout == plot.file("a.png", stacks).read_bytes()


def test_dark_and_title(plot, stacks):
    assert plot.pixels(stacks, *SMALL).at(0, 0) == (255, 255, 255)
    words, pixels = plot.both(stacks, *SMALL, "--dark", "--title", "Before & after")
    assert max(pixels.at(0, 0)) < 40
    assert words.texts[0] == "Before & after" and "stacks.txt" in words.texts[1]


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("", "name the picture with -o"),
        ("-o a.jpg", "a.jpg: expected the extension .png, .svg or .pdf"),
        ("-o a.png --format gif", "--format: expected png, svg or pdf"),
        ("-o a.png --kind pie", "choose from: utilization, flame, icicle, timeline, bars"),
        ("-o a.png --size 10x10", "--size: expected"),
        ("-o a.png --size 800x", "--size: expected"),
        ("-o a.png --dpi 5", "--dpi: expected"),
        ("-o a.png --size 16000x16000 --dpi 300", "too large"),
        ("-o a.png --kind timeline", "stacks.txt: a timeline needs spans"),
        ("-o a.png --kind utilization", "stacks.txt: there are no series"),
        ("-o a.png --compare", "--compare takes from 2 to 8 files"),
        ("-o a.png --kind bars --series x", "--series needs --kind utilization"),
        ("-o a.png --kind bars --invert", "--invert needs"),
        ("-o a.png --series (", "--series: "),
        ("-o a.png --ignore main", "nothing to plot"),
        ("-o none/a.png", "none/a.png: cannot write"),
        ("-o stacks.txt --format png", "will not overwrite an input"),
    ],
)
def test_errors_are_one_line_and_leave_no_file(plot, stacks, arguments, expected):
    assert expected in plot.error(stacks, *arguments.split())
    assert [path.name for path in plot.tool.folder.iterdir()] == [stacks]


def test_strict_refuses_a_damaged_file(plot, write):
    name = write("stacks.txt", STACKS + "main;cut")
    plot.file("a.png", name)
    assert "warning" in plot.stderr
    assert "--strict" in plot.error(name, "--strict", "-o", "b.png")


@pytest.mark.parametrize("kind, direction", [("flame", -1), ("icicle", 1)])
def test_boxes_are_as_wide_as_their_cost(plot, stacks, kind, direction):
    words, pixels = plot.both(stacks, "--kind", kind, *SMALL)
    for depth, name, start, end in (1, "parse", "0", "60"), (2, "draw", "60", "80"):
        y = words.find(name).y
        assert y - words.find("main").y == approx(direction * depth * 18, abs=1)
        assert words.find(name).left == approx(words.find(start).x + 3, abs=1)
    drawn = pixels.coloured_in_row(y - 7, 0, pixels.width)
    assert (drawn[0], drawn[-1] + 2) == approx((words.find("60").x, words.find("80").x), abs=1.5)


def test_invert_starts_from_self_cost(plot, stacks):
    words = plot.lettering(stacks, "--invert")
    assert words.find("parse").y == words.find("draw").y > words.find("render").y


def test_the_rest_is_grey(plot, stacks):
    words, pixels = plot.both(stacks, "--top", 2, *SMALL)
    rest = words.find("1 more")
    assert pixels.at(rest.right + 9, rest.y) != (255, 255, 255)
    assert not pixels.is_coloured(rest.right + 9, rest.y)


def test_only_estimates_are_hatched(plot, write):
    calls = "cfn={}\ncalls=1 1\n1 {}\n".format
    text = "events: Ir\nfn=main\n" + calls("a", 60) + calls("b", 40)
    text += "fn=a\n" + calls("shared", 60) + "fn=b\n" + calls("shared", 40)
    text += "fn=shared\n1 50\n" + calls("leaf", 50) + "fn=leaf\n1 50\n"
    words, pixels = plot.both(write("callgrind.out", text), *SMALL)

    def shades(name):
        label = words.find(name)
        return len({pixels.at(label.right + x, label.y) for x in range(5, 25)})

    assert shades("main") == shades("a") == 1 < shades("leaf")
    assert "estimated" in words.texts


def test_names_stay_text(plot, write):
    name = write("stacks.txt", b"<b>bold</b> &lt;esc\x1bape\xff 5\n")
    texts = plot.lettering(name).texts
    assert "<b>bold</b> &lt" in texts and r"esc\x1bape\xff" in [text.lower() for text in texts]


def test_a_very_deep_stack_is_cut_and_says_so(plot, write):
    name = write("deep.txt", ";".join(f"f{i}" for i in range(1000)) + " 1\n")
    assert "of 1000 levels" in plot.lettering(name).whole and "of 1000 levels" in plot.stderr


def test_bars_of_functions(plot, stacks):
    words, pixels = plot.both(stacks, "--kind", "bars", "--top", 1, *SMALL)
    assert "60 · 60.0%" in words.texts and "The costliest 1 of 4." in words.texts
    bar = pixels.coloured_in_row(words.find("parse").y, 0, pixels.width)
    assert (bar[0], bar[-1]) == approx((words.find("0").x, words.find("60").x), abs=1.5)


def test_a_line_profile_gets_bars_of_its_lines(plot, write):
    text = "Timer unit: 1e-06 s\n\nTotal time: 0.004 s\nFile: a.py\nFunction: work at line 1\n\n"
    text += "Line #      Hits         Time  Per Hit   % Time  Line Contents\n" + "=" * 62 + "\n"
    text += "     1                                           def work():\n"
    text += "     2         1       1000.0   1000.0     25.0      quick()\n"
    text += "     3         1       3000.0   3000.0     75.0      slow()\n"
    words = plot.lettering(write("lines.txt", text))
    assert words.find("3.00 ms · 75.0%").y < words.find("1.00 ms · 25.0%").y
    assert "a.py:3 slow()" in words.whole


def test_bars_of_blocks_nest(plot, write):
    trace = Recording().block("train", 0, 8).block("step", 1, 3, 1).block("save", 8, 10)
    words = plot.lettering(write("t.bin", trace.bytes()), "--kind", "bars")
    assert words.find("step").left > words.find("train").left == words.find("save").left
    assert words.find("2.00 s · 20.0%").y == words.find("step").y


def test_a_timeline_has_threads_streams_and_open_spans(plot, write):
    host = {"ph": "X", "pid": 1, "tid": 1, "cat": "cpu_op"}
    device = {"ph": "X", "pid": 0, "tid": 7, "cat": "kernel", "args": {"device": 0}}
    events = [
        {**device, "name": "gemm", "ts": 400, "dur": 200},
        {**host, "name": "outer", "ts": 0, "dur": 1000},
        {**host, "name": "inner", "ts": 200, "dur": 200},
        {**host, "ph": "B", "tid": 2, "name": "stuck", "ts": 600},
    ]
    words, pixels = plot.both(write("t.json", json.dumps(events)), "--kind", "timeline", *SMALL)
    rows = [words.find(name, -1) for name in ("outer", "inner", "stuck", "GPU 0, stream 7", "gemm")]
    assert rows[0].y + 18 == approx(rows[1].y) and rows[1].y < rows[3].y < rows[4].y
    kernel = pixels.coloured_in_row(rows[-1].y - 7, 0, pixels.width)
    ends = words.find("400 µs").x, words.find("600 µs").x - 2
    assert (kernel[0], kernel[-1]) == approx(ends, abs=1.5)
    assert "never finished" in words.texts
    assert len({pixels.at(rows[2].right + x, rows[2].y) for x in range(5, 25)}) > 1


@pytest.mark.parametrize("size", ["320x200", "1100"])
@pytest.mark.parametrize("kind", ["flame", "bars"])
@pytest.mark.parametrize("sample", ["wordcount.prof", "routes.callgrind", "primes.heap.pb.gz"])
def test_samples_are_tidy(plot, sample, kind, size):
    assert plot.lettering(SAMPLES / sample, "--kind", kind, "--size", size).texts[0] == sample
