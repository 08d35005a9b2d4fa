"""Selection on call graphs without stacks."""

from collections import Counter

import pytest
from pytest import approx

from dumps import call, dump_of, random_run, shop, stacks_of, stats_of
from support import assert_tree_adds_up, select_stacks, tree_rows, warning_counts


def self_costs(profgraph, write, *options, run=None):
    rows = profgraph.flat(write("a.prof", dump_of(run or shop())), *options)
    return {name: row["self"] for name, row in rows.items() if row["self"]}


@pytest.mark.parametrize(
    "options, expected",
    [
        (["--focus", "load"], {"load": 0.5, "query": 1, "<recv>": 3}),
        (["--focus", "^score$", "--focus", "save.py"],
         {"score": 1, "save": 0.5, "query": 1, "<recv>": 1}),
        (["--focus", r"rank.py:1\("], {"rank": 0.25, "<sorted>": 0.75, "score": 1}),
        (["--ignore", "load|rank"], {"main": 1, "save": 0.5, "query": 1, "<recv>": 1}),
        (["--root", "query"], {"query": 2, "<recv>": 4}),
        (["--root", "query", "--focus", "load"], {}),
        (["--hide", "^<"],
         {"main": 1, "load": 0.5, "save": 0.5, "query": 6, "rank": 1, "score": 1}),
        (["--mine", "/app"], {"main": 1, "load": 4.5, "save": 2.5, "rank": 1, "score": 1}),
        (["--mine", "/"], {"main": 1, "load": 4.5, "save": 2.5, "rank": 1, "score": 1}),
        (["--mine", "/app/", "--strip-prefix", "/app"],
         {"main": 1, "load": 4.5, "save": 2.5, "rank": 1, "score": 1}),
        (["--mine", "/ap"], {}),
    ],
)
def test_worked_examples(profgraph, write, options, expected):
    assert self_costs(profgraph, write, *options) == approx(expected)
    tree = profgraph.json("a.prof", *options)
    assert (tree["total"], tree["selected"]) == approx((10, sum(expected.values())))
    assert_tree_adds_up(tree)


def test_rows_that_a_filter_changed_are_marked(profgraph, write):
    rows = profgraph.flat(write("a.prof", dump_of(shop())), "--focus", "load")
    assert {name for name, row in rows.items() if row["estimated"]} == {"main", "query", "<recv>"}
    assert "4.50 s selected of 10.0 s" in profgraph.text("a.prof", "--focus", "load")


def test_callbacks_stay_under_the_visible_caller(profgraph, write):
    rows = tree_rows(profgraph.json(write("a.prof", dump_of(shop())), "--mine", "/app"))
    assert (rows["main;rank;score"]["cumulative"], rows["main;rank;score"]["calls"]) == (1, 2)


def test_import_time_is_charged_to_the_module_that_imported(profgraph, write):
    def imports(module):
        return call("<import>", 0.5, call("<exec>", 0, module))

    library = call("/env/site-packages/lib.py:lib", 3, imports(call("/env/x.py:deeper", 2)))
    run = call("<exec>", 0, call("app", 1, imports(call("util", 1, imports(library)))))
    assert self_costs(profgraph, write, "--mine", "/app", run=run) == approx(
        {"app": 1.5, "util": 7}, abs=1e-3
    )
    assert "app;util" in tree_rows(profgraph.json("a.prof", "--mine", "/app"))


def test_mine_takes_relative_paths_as_the_profiler_wrote_them(profgraph, write):
    write("project/job.py", "")
    run = call("<exec>", 1, call("job.py:main", 1, call("/env/lib.py:work", 2)))
    for folder in (".", "project"):
        assert self_costs(profgraph, write, "--mine", folder, run=run) == {"main": 3}


def test_paths_are_rewritten_by_whole_folders_and_then_merge(profgraph, write):
    write("a.prof", dump_of(call("/ci/1/app.py:main", 1), call("/ci/10/app.py:other", 1)))
    write("b.prof", dump_of(call("C:\\src\\app.py:main", 2)))
    rows = profgraph.flat("a.prof", "b.prof", "--strip-prefix", "/ci/1", "--map-path", "C:\\src=")
    assert (rows["main"]["file"], rows["main"]["self"]) == ("app.py", 3)
    assert rows["other"]["file"] == "/ci/10/app.py"
    assert profgraph.flat("a.prof", "--map-path", "/ci=/new")["main"]["file"] == "/new/1/app.py"


def test_grouping_by_file_and_collapsing(profgraph, write):
    run = call("a.py:f", 1, call("a.py:g", 1, call("a.py:g", 1, call("b.py:h", 4))))
    name = write("a.prof", dump_of(run))
    rows = profgraph.flat(name, "--group-by", "file")
    assert {name: (row["self"], row["cumulative"], row["calls"]) for name, row in rows.items()} == {
        "a.py": (3, 7, 1), "b.py": (4, 4, 1)
    }
    assert list(tree_rows(profgraph.json(name, "--collapse-recursion"))) == ["f", "f;g", "f;g;h"]


def test_mistakes_are_named(profgraph, write):
    name = write("a.prof", dump_of(shop()))
    assert "--focus: bad pattern 'a(' at offset 2" in profgraph.error(name, "--focus", "a(")
    assert "--map-path: expected OLD=NEW" in profgraph.error(name, "--map-path", "a")
    assert "needs the time of each sample" in profgraph.error(name, "--time", "0:1")
    assert "needs threads" in profgraph.error(name, "--thread", "main")
    assert "the profile has: time" in profgraph.error(name, "--metric", "cycles")
    assert warning_counts(profgraph.json(name, "--hide", "nope")) == {"no-match": 1}


@pytest.mark.parametrize("seed", range(40))
def test_invariants_on_random_runs(profgraph, write, seed):
    roots = random_run(seed, cycles=seed % 4 > 0)
    name = write("a.prof", dump_of(*roots))
    stats = {key[2]: entry for key, entry in stats_of(*roots).items()}
    chosen = sorted(stats)[seed % len(stats)]
    selected = {}
    for option in ("focus", "ignore", "root", "hide"):
        options = (name, f"--{option}", f"^{chosen}$")
        tree = profgraph.json(*options, "--all")
        assert_tree_adds_up(tree)
        selected[option] = tree["selected"]
        rows = profgraph.flat(*options)
        assert (chosen in rows) == (option in ("focus", "root"))
        truth = Counter()
        for stack, weight in select_stacks(stacks_of(*roots), option, {chosen}).items():
            truth[stack[-1]] += weight
        for function, row in rows.items():
            assert 0 <= row["self"] <= row["cumulative"] + 1e-9
            assert option == "hide" or row["cumulative"] <= stats[function][3] + 1e-9
            assert row["estimated"] or row["self"] == approx(truth[function])
    assert selected["focus"] == approx(selected["root"]) == approx(stats[chosen][3])
    assert selected["focus"] + selected["ignore"] == approx(tree["total"])
    if chosen not in {root.name for root in roots}:
        assert selected["hide"] == approx(tree["total"])
