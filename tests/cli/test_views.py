"""The flat, edges, peek and sections views, and sorting."""

import marshal
import pstats

import pytest

from dumps import call, dump_of, random_run, shop, stats_of
from support import SAMPLES

SAMPLE = SAMPLES / "wordcount.prof"
PSTATS_KEYS = sorted(pstats.Stats(str(SAMPLE)).get_sort_arg_defs().items())


def sort_fields(stats, key, order):
    fields = (*stats.stats[key][:4], *key, pstats.func_std_string(key))
    return [fields[index] for index, _ in order]


@pytest.mark.parametrize("word, order", [(word, order) for word, (order, _) in PSTATS_KEYS])
def test_every_key_and_prefix_sorts_as_in_pstats(profgraph, word, order):
    stats = pstats.Stats(str(SAMPLE)).sort_stats(word)
    rows = profgraph.json(SAMPLE, "--view", "flat", "--sort", word)["rows"]
    ours = [(row["file"], row["line"] or 0, row["name"]) for row in rows]
    assert [sort_fields(stats, key, order) for key in ours] == [
        sort_fields(stats, key, order) for key in stats.fcn_list
    ]


@pytest.mark.parametrize(
    "sort, first",
    [
        ("flat", "<recv>"), ("overhead", "<recv>"), ("cum", "main"), ("total", "main"),
        ("2", "main"), ("symbol", "<recv>"), ("calls,name", "<recv>"), ("calls,file", "score"),
    ],
)
def test_other_tools_words_and_several_keys(profgraph, write, sort, first):
    assert next(iter(profgraph.flat(write("a.prof", dump_of(shop())), "-s", sort))) == first


def test_bad_sort_keys(profgraph):
    assert "unknown sort key 'speed'" in profgraph.error(SAMPLE, "--sort", "speed")
    assert "'c' is ambiguous" in profgraph.error(SAMPLE, "--sort", "c")
    assert "unknown sort key ''" in profgraph.error(SAMPLE, "--sort", ",time")


def test_top_rows_are_the_first_of_the_whole_list(profgraph):
    whole = profgraph.json(SAMPLE, "--view", "flat", "--sort", "cumulative")
    top = profgraph.json(SAMPLE, "--view", "flat", "--sort", "cumulative", "--top", 7)
    assert top["rows"] == whole["rows"][:7]
    assert top["omitted_rows"] == len(whole["rows"]) - 7
    assert top["omitted_self"] == pytest.approx(sum(row["self"] for row in whole["rows"][7:]))


def test_text_lists_are_short_and_say_what_they_leave_out(profgraph, write):
    name = write("a.prof", dump_of(call("main", 1, *[call(f"f{i}", 1) for i in range(49)])))
    assert "10 more rows, with a self cost of 10.0 s (20.0%)" in profgraph.text(name, "--view=flat")
    assert "more rows" not in profgraph.text(name, "--view=flat", "--all")


def test_peek_shows_callers_then_callees(profgraph, write):
    name = write("a.prof", dump_of(shop()))
    rows = profgraph.json(name, "--peek", "^query$")["rows"]
    assert [(row["kind"], row["name"], row["cumulative"]) for row in rows] == [
        ("function", "query", 6), ("caller", "load", 4), ("caller", "save", 2),
        ("callee", "<recv>", 4),
    ]
    assert len(profgraph.json(name, "--view", "edges", "--peek", "^query$")["rows"]) == 3
    assert "no function matches 'nope'" in profgraph.run(name, "--peek", "nope").stderr


def test_sections_refer_to_functions_with_several_callers(profgraph, write):
    run = call("main", 1, call("a", 1, call("fib", 1, call("fib", 2))), call("fib", 4))
    name = write("a.prof", dump_of(run))
    rows = profgraph.json(name, "--view", "sections")["rows"]
    assert [
        (row["depth"], row["kind"], row["name"], row["calls"], row["primitive_calls"], row["self"])
        for row in rows
    ] == [
        (0, "function", "main", 1, 1, 1),
        (1, "function", "a", 1, 1, 1),
        (2, "reference", "fib", 1, 1, 1),
        (1, "reference", "fib", 1, 1, 4),
        (0, "function", "fib", 3, 2, 7),
        (1, "reference", "fib", 1, 1, 2),
    ]
    assert profgraph.text(name, "--view", "sections").count(".py:1 +++") == 3


def test_sections_by_line_follow_the_source(profgraph, write):
    stats = {("b.py", 1, "b1"): 3.0, ("a.py", 9, "a9"): 2.0, ("a.py", 10, "a10"): 1.0}
    name = write("a.prof", marshal.dumps({key: (1, 1, t, t, {}) for key, t in stats.items()}))
    rows = profgraph.json(name, "--view", "sections", "--sort", "line")["rows"]
    assert [row["name"] for row in rows] == ["a9", "a10", "b1"]


@pytest.mark.parametrize("seed", range(20))
def test_sections_hold_every_function_and_edge_once(profgraph, write, seed):
    roots = random_run(seed)
    stats = stats_of(*roots)
    rows = profgraph.json(write("a.prof", dump_of(*roots)), "--view", "sections")["rows"]
    assert sorted(row["name"] for row in rows if row["kind"] == "function") == sorted(
        name for _, _, name in stats
    )
    assert sum(row["depth"] > 0 for row in rows) == sum(len(entry[4]) for entry in stats.values())
