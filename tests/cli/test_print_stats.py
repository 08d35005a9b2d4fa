"""Reading the print_stats listing."""

import io
import pstats

import pytest
from pytest import approx

from support import SAMPLES, warning_counts

LISTING = """\
         30 function calls (21 primitive calls) in 1.500 seconds

   Ordered by: internal time

   ncalls  tottime  percall  cumtime  percall filename:lineno(function)
     10/1    1.000    0.100    1.500    1.500 C:\\My Code (2)\\a:1(b).py:16(fib)
       20    0.500    0.025    0.500    0.025 {method 'join' of 'str' objects}
        0    0.000             0.000          profile:0(profiler)
"""
JOIN = "<method 'join' of 'str' objects>"


def test_a_real_listing_agrees_with_its_dump(profgraph, write):
    out = io.StringIO()
    stats = pstats.Stats(str(SAMPLES / "wordcount.prof"), stream=out)
    stats.sort_stats("time").print_stats().print_callers().print_callees()
    report = profgraph.json(write("listing.txt", out.getvalue()), "--strict")
    assert (report["view"], report["calls"]) == ("flat", stats.total_calls)
    assert report["total"] == round(stats.total_tt, 3)
    assert len(report["rows"]) == len(stats.stats)
    for row in report["rows"]:
        primitive, calls, own, whole, _ = stats.stats[row["file"], row["line"] or 0, row["name"]]
        assert (row["calls"], row["primitive_calls"]) == (calls, primitive)
        assert (row["self"], row["cumulative"]) == approx((own, whole), abs=0.00051)


def prefixed(prefix):
    return "".join(prefix + line for line in LISTING.splitlines(True))


@pytest.mark.parametrize(
    "content",
    [
        LISTING,
        LISTING.replace("\n", "\r\n"),
        LISTING.replace("\n", "\r"),
        LISTING.replace("\n", "\n\n"),
        LISTING.replace("fib", "\x1b[1;31mfib\x1b[0m"),
        LISTING.rstrip(),
        LISTING.encode("utf-8-sig"),
        LISTING.encode("utf-16"),
        b"\xfe\xff" + LISTING.encode("utf-16-be"),
        "epoch 1 0.25 loss\n" * 9000 + LISTING + "3 0.5 0.5 done\n",
        prefixed("> "),
        prefixed("2026-01-05T10:00:00.1234567Z "),
        LISTING + LISTING.replace("internal", "cumulative"),
    ],
    ids=lambda content: "",
)
def test_however_it_was_saved(profgraph, write, content):
    name = write("saved.txt", content)
    rows = profgraph.flat(name, "--strict")
    assert {key: rows["fib"][key] for key in ("file", "line", "calls", "primitive_calls")} == {
        "file": "C:\\My Code (2)\\a:1(b).py", "line": 16, "calls": 10, "primitive_calls": 1
    }
    assert [(name, row["self"]) for name, row in rows.items()] == [
        ("fib", 1), (JOIN, 0.5), ("profiler", 0)
    ]
    assert profgraph.json(name)["total"] == 1.5


def test_a_reduced_listing_keeps_the_total_and_says_so(profgraph, write):
    report = profgraph.json(write("a.txt", LISTING[: LISTING.index("0.025 {")]))
    assert (report["total"], len(report["rows"])) == (1.5, 1)
    assert warning_counts(report) == {"partial-listing": 1, "unreadable-line": 1}
    assert "line 7" in profgraph.run("a.txt").stderr


def test_listings_of_two_runs_add_up(profgraph, write):
    name = write("a.txt", LISTING + LISTING.replace("1.500 seconds", "1.501 seconds"))
    assert profgraph.flat(name)["fib"]["calls"] == 20
    assert warning_counts(profgraph.json(name)) == {"several-listings": 1}


def test_a_samplers_listing_has_no_calls(profgraph, write):
    text = LISTING.replace("ncalls", "nsamples").replace("percall", "persample")
    assert profgraph.flat(write("a.txt", text))["fib"]["calls"] is None


def test_a_rounded_zero_is_not_shown_as_zero(profgraph, write):
    assert "<1 ms" in profgraph.text(write("a.txt", LISTING))


def test_what_needs_a_call_graph_is_refused(profgraph, write):
    name = write("a.txt", LISTING)
    assert "choose from: flat" in profgraph.error(name, "--view", "tree")
    assert "a.txt: the focus filter needs a call graph" in profgraph.error(name, "--focus", "fib")
