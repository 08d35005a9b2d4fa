import json

import pytest
from pytest import approx

from monitor_runs import TRAINING, Run, crashed, figures, training
from support import SAMPLES, tree_rows, warning_counts


@pytest.fixture
def blocks(profgraph, write):
    def view(content, *arguments):
        stored = content.pickle() if isinstance(content, Run) else content
        return profgraph.json(write("run", stored), "--view", "blocks", *arguments)

    return view


def by_path(report):
    return {row["path"]: row for row in report["rows"]}


def spread(row):
    return row["median"], row["p95"], row["max"]


def trace(*spans):
    """A torch trace of (name, start, duration[, thread]) in seconds. aten:: names are operators."""
    events = [
        {
            "ph": "X",
            "cat": "cpu_op" if name.startswith("aten::") else "user_annotation",
            "name": name,
            "pid": 1,
            "tid": thread[0] if thread else 1,
            "ts": start * 10**6,
            "dur": duration * 10**6,
        }
        for name, start, duration, *thread in spans
    ]
    return json.dumps({"schemaVersion": 1, "traceEvents": events})


def test_a_row_has_its_name_depth_share_and_spread(blocks):
    step = by_path(blocks(training()))["train/step"]
    assert (step["name"], step["depth"], step["estimated"]) == ("step", 1, False)
    assert step["share"] == approx(25 / 33)
    # Among 2, 3, 4, 5 and 11, the 95th percentile has rank 3.8.
    assert spread(step) == approx((4, 9.8, 11))


def test_percentiles_are_interpolated(blocks):
    run = Run()
    for seconds in 8, 1, 2, 4:
        run.leaf("step", seconds)
    run.leaf("once", 7)
    assert [spread(row) for row in blocks(run)["rows"]] == [approx((3, 7.4, 8)), (7, 7, 7)]


def test_open_time_is_marked_and_has_no_part_in_the_spread(blocks, profgraph):
    rows = by_path(blocks(crashed()))
    assert [row["estimated"] for row in rows.values()] == [True, True, False]
    assert spread(rows["train"]) == (None, None, None)
    assert spread(rows["train/step"]) == (2, 2, 2)
    text = profgraph.text("run")
    assert "~7.00 s" in text and " open " in text and "an open block counts until" in text


@pytest.mark.parametrize("options", [(), ("--all",)])
def test_open_time_is_marked_in_the_tree_too(profgraph, write, options):
    name = write("run", crashed().pickle())
    rows = tree_rows(profgraph.json(name, "--view", "tree", *options))
    assert [row["estimated"] for row in rows.values()] == [True, True, False]
    inverted = tree_rows(profgraph.json(name, "--invert", *options))
    assert inverted["step;train"]["estimated"] and not inverted["forward;step;train"]["estimated"]
    assert "an open block counts until" in profgraph.text(name, "--view", "tree", *options)


def test_text(profgraph, write):
    assert profgraph.text(write("run", training().pickle())).splitlines()[2:] == [
        "   cum     %    self  calls  median     p95     max  block",
        "5.00 s  15.2  5.00 s      1  5.00 s  5.00 s  5.00 s  load",
        "28.0 s  84.8  3.00 s      1  28.0 s  28.0 s  28.0 s  train",
        "25.0 s  75.8  5.00 s      5  4.00 s  9.80 s  11.0 s  └─ step",
        "20.0 s  60.6  20.0 s      5  3.00 s  8.80 s  10.0 s     └─ forward",
    ]


def test_text_has_no_spread_where_every_block_ran_once(profgraph, write):
    run = Run()
    run.leaf("once", 1)
    headings = profgraph.text(write("run", run.pickle())).splitlines()[2]
    assert headings.split() == ["cum", "%", "self", "calls", "block"]


@pytest.mark.parametrize(
    "options, order",
    [([], "bca"), (["-s", "cum"], "acb"), (["-s", "name"], "abc"), (["-s", "max"], "cab")],
)
def test_order(blocks, options, order):
    run = Run()
    for name, seconds in ("b", 1), ("c", 3), ("a", 2), ("a", 2):
        run.leaf(name, seconds)
    assert "".join(by_path(blocks(run, *options))) == order


def test_cuts_leave_rest_rows(blocks):
    def cumulative(*options):
        report = blocks(training(), *options)
        figures(report)
        return [(row["name"], row["cumulative"]) for row in report["rows"]]

    rest = "[1 more]"
    assert cumulative("--top", 2) == [("train", 28), ("step", 25), (rest, 20), (rest, 5)]
    assert cumulative("--depth", 1) == [("load", 5), ("train", 28), (rest, 25)]
    assert cumulative("--min-percent", 80) == [("train", 28), (rest, 25), (rest, 5)]


def test_only_text_is_pruned_unasked(blocks, profgraph):
    run = Run()
    for number in range(100):
        run.leaf(f"block{number}", 1 + number)
    assert len(blocks(run)["rows"]) == 100
    text = profgraph.text("run")
    assert "60 more" in text and "block60" in text and "block59" not in text
    assert "block0\n" in profgraph.text("run", "--all")


def test_warm_up_leaves_its_ancestors_and_takes_its_children(blocks):
    report = blocks(training(), "--skip-first", 2, "--strict")
    assert figures(report) == {
        "load": (1, 0, 5, 5),
        "train": (1, 0, 3, 15),
        "train/step": (3, 0, 3, 12),
        "train/step/forward": (3, 0, 9, 9),
        "[warm-up]": (None, 0, 13, 13),
    }
    assert spread(by_path(report)["train/step"]) == approx((4, 4.9, 5))
    assert spread(by_path(report)["train"]) == (15, 15, 15)
    assert "13 s in 4 instances" in report["warnings"][0]["message"]


def test_a_block_with_nothing_after_its_warm_up_stays(blocks):
    report = blocks(training(), "--skip-first", 5)
    assert figures(report) == TRAINING
    assert "nothing was left out" in report["warnings"][0]["message"]
    assert figures(blocks(crashed(), "--skip-first", 1))["train/step"] == (1, 1, 3, 5)


def test_a_block_that_ran_only_during_warm_up_goes(blocks):
    run = Run()
    with run.block("step"):
        run.leaf("compile", 9)
    run.leaf("step", 1)
    assert figures(blocks(run, "--skip-first", 1)) == {
        "step": (1, 0, 1, 1),
        "[warm-up]": (None, 0, 9, 9),
    }


def test_warm_up_is_counted_in_each_thread(blocks):
    spans = trace(("a", 0, 9, 1), ("a", 9, 1, 1), ("a", 1, 7, 2), ("a", 8, 2, 2), ("a", 0, 4, 3))
    report = blocks(spans, "--skip-first", 1)
    assert figures(report) == {"a": (3, 0, 7, 7), "[warm-up]": (None, 0, 16, 16)}
    assert spread(report["rows"][0]) == approx((2, 3.8, 4))
    assert warning_counts(report) == {"warm-up": 1}


def test_the_pieces_that_a_filter_leaves_are_one_instance(blocks):
    report = blocks(training(), "--ignore", "step")
    assert figures(report) == {"load": (1, 0, 5, 5), "train": (1, 0, 3, 3)}
    assert spread(by_path(report)["train"]) == (3, 3, 3)


OPERATORS = trace(
    ("aten::outer", 0, 10),
    ("step", 1, 8),
    ("aten::linear", 2, 5),
    ("inner", 3, 2),
    ("aten::add", 20, 4),
)


def test_named_blocks_nest_through_other_spans(blocks):
    assert figures(blocks(OPERATORS)) == {
        "step": (1, 0, 6, 8),
        "step/inner": (1, 0, 2, 2),
        "[outside blocks]": (None, 0, 6, 6),
    }


def test_all_spans_are_shown_on_request_or_without_named_blocks(blocks):
    rows = figures(blocks(OPERATORS, "--all"))
    assert (len(rows), rows["aten::outer/step/aten::linear"]) == (5, (1, 0, 3, 5))
    assert figures(blocks(trace(("aten::add", 0, 4)))) == {"aten::add": (1, 0, 4, 4)}


def test_the_numbered_steps_of_torch_are_one_block(blocks):
    steps = trace(("ProfilerStep#3", 0, 9), ("ProfilerStep#4", 9, 1), ("ProfilerStep#5", 10, 2))
    assert figures(blocks(steps, "--skip-first", 1)) == {
        "ProfilerStep#*": (2, 0, 3, 3),
        "[warm-up]": (None, 0, 9, 9),
    }
    assert figures(blocks(steps, "--all"))["ProfilerStep#4"] == (1, 0, 1, 1)


def test_groups_are_top_rows(profgraph, write):
    name = write("run", training().log() + crashed().log())
    report = profgraph.json(name, "--group-by", "thread", "--skip-first", 1)
    rows = figures(report)
    assert (rows["run 1"], rows["run 2"]) == ((None, 0, 0, 33), (None, 0, 0, 7))
    assert (rows["run 1/[warm-up]"][3], rows["run 2/train/step"]) == (11, (1, 1, 3, 5))


def test_a_deep_trace_does_not_repeat_its_long_paths(blocks):
    depth = 20_000
    rows = blocks(trace(*(("level", i, 2 * (depth - i)) for i in range(depth))))["rows"]
    assert (len(rows), rows[600]["path"]) == (depth, "/".join(["level"] * 601))
    assert (rows[-1]["path"], rows[-1]["depth"], rows[-1]["self"]) == ("…/level", depth - 1, 2)


def test_a_profile_without_spans_has_no_blocks(profgraph):
    assert "lacks the evidence" in profgraph.error(SAMPLES / "wordcount.prof", "--view", "blocks")
