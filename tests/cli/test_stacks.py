"""Views and filters on stacks, which must be exact."""

import random
from collections import Counter

import pytest

from dumps import call, dump_of
from support import assert_tree_adds_up, select_stacks, tree_rows, warning_counts, with_paths


def folded(stacks):
    return "".join(f"{';'.join(stack)} {weight}\n" for stack, weight in stacks.items())


def random_stacks(seed):
    rng = random.Random(seed)
    stacks = Counter()
    for _ in range(rng.randint(1, 30)):
        stacks[tuple(rng.choices("abcde", k=rng.randint(1, 7)))] += rng.randint(1, 9)
    return stacks


def assert_views_match(profgraph, stacks, *options):
    own, whole, edges, starting, ending = (Counter() for _ in range(5))
    for stack, weight in stacks.items():
        own[stack[-1]] += weight
        whole.update(dict.fromkeys(stack, weight))
        edges.update(dict.fromkeys(zip(stack, stack[1:]), weight))
        for length in range(1, len(stack) + 1):
            starting[stack[:length]] += weight
            ending[stack[::-1][:length]] += weight
    rows = profgraph.flat(*options)
    assert {name: (r["self"], r["cumulative"], r["calls"]) for name, r in rows.items()} == {
        name: (own[name], whole[name], None) for name in whole
    }
    rows = profgraph.json(*options, "--view", "edges")["rows"]
    assert {(r["caller"]["name"], r["callee"]["name"]): r["cumulative"] for r in rows} == edges
    tree = profgraph.json(*options, "--all")
    assert {path: row["cumulative"] for path, row in with_paths(tree)} == starting
    assert tree["selected"] == sum(stacks.values())
    assert_tree_adds_up(tree)
    for path, row in with_paths(tree):
        assert (row["estimated"], row["recursive"]) == (False, path[-1] in path[:-1])
    inverted = profgraph.json(*options, "--all", "--invert")
    assert {path: row["cumulative"] for path, row in with_paths(inverted)} == ending


@pytest.mark.parametrize("seed", range(30))
def test_filters_agree_with_their_definitions(profgraph, write, seed):
    stacks = random_stacks(seed)
    options = [write("a.folded", folded(stacks))]
    rng = random.Random(seed)
    for option in ("root", "focus", "ignore", "hide"):
        if rng.random() < 0.4:
            name = rng.choice("abcde")
            stacks = select_stacks(stacks, option, {name})
            options = [f"--{option}", name, *options]
    if rng.random() < 0.3:
        options.append("--collapse-recursion")
        whole, stacks = stacks, Counter()
        for stack, weight in whole.items():
            stacks[tuple(f for f, above in zip(stack, (None, *stack)) if f != above)] += weight
    assert_views_match(profgraph, stacks, *options)


@pytest.mark.parametrize("seed", range(5))
def test_merging_adds_stacks(profgraph, write, seed):
    parts = [random_stacks(3 * seed + i) for i in range(3)]
    names = [write(f"{i}.folded", folded(part)) for i, part in enumerate(parts)]
    assert_views_match(profgraph, sum(parts, Counter()), *names)


THREADS = """\
thread (1): main;run (app.py:3);step (app.py:9);dot (lib/math.py:2) 6
thread (1): main;run (app.py:4) 1
thread (2): loader;read (lib/io.py:5) 3
"""


def test_threads_can_be_chosen_and_grouped(profgraph, write):
    name = write("a.folded", THREADS)
    assert list(profgraph.flat(name, "--thread", "load")) == ["read"]
    assert profgraph.json(name, "--thread", "^1$")["selected"] == 7
    rows = profgraph.flat(name, "--group-by", "thread")
    assert {name: row["self"] for name, row in rows.items()} == {"main (1)": 7, "loader (2)": 3}
    assert "main (1);run;step" in tree_rows(profgraph.json(name, "--group-by", "thread"))


def test_grouping_by_file(profgraph, write):
    tree = profgraph.json(write("a.folded", THREADS), "--group-by", "file")
    assert {path: (row["self"], row["cumulative"]) for path, row in tree_rows(tree).items()} == {
        "app.py": (1, 7), "app.py;lib/math.py": (6, 6), "lib/io.py": (3, 3)
    }
    assert "cannot group by object" in profgraph.error("a.folded", "--group-by", "object")


def test_hidden_cost_goes_to_the_callers_line(profgraph, write):
    rows = profgraph.json(write("a.folded", THREADS), "--view=lines", "--hide", "lib/")["rows"]
    assert [(row["line"], row["cost"]) for row in rows] == [(9, 6), (4, 1), (3, 0)]


def test_stacks_merged_with_totals_keep_both_metrics(profgraph, write):
    names = [write("a.folded", "x;y 3\n"), write("b.prof", dump_of(call("main", 2)))]
    report = profgraph.json(*names)
    assert (report["metrics"], report["total"]) == (["samples", "time"], 3)
    assert "merge-dropped-stacks" in warning_counts(report)
    assert tree_rows(report)["x;y"]["cumulative"] == 3
    assert profgraph.json(*names, "--metric", "time")["total"] == 2


def test_a_very_deep_stack(profgraph, write):
    name = write("a.folded", ";".join(f"f{i % 50_000}" for i in range(100_000)) + " 1\n")
    assert len(profgraph.json(name, "--view", "flat")["rows"]) == 50_000
    for options in ([], ["--invert"], ["--hide", "1$"]):
        assert len(profgraph.json(name, *options)["rows"]) == 301


@pytest.mark.parametrize(
    "name, width, shown",
    [
        ("std::map<int, Box<Tag>>::at(Key<Tag> const&)", 200, None),
        ("std::map<int, Box<LongTag>>::at(Key<LongTag> const&)", 62,
         "std::map<int, Box<…>>::at(Key<…> const&)"),
        ("(anonymous namespace)::Vec<double, 8>::operator<(Vec<double, 8> const&) const", 80,
         "(anonymous namespace)::Vec<…>::operator<(…) const"),
        ("run(Options)::{lambda(long long)#1}::operator()(long long, long long) const", 70,
         "run(…)::{lambda(…)#1}::operator()(…) const"),
        ("<alloc::Vec<Something, Global> as Drop>::drop_each", 60,
         "<alloc::Vec<…> as Drop>::drop_each"),
        ("f<" + "Argument, " * 20 + "Last>()", 500, "f<…>()"),
    ],
)
def test_long_names_lose_their_arguments_first(profgraph, write, name, width, shown):
    text = profgraph.text(write("a.folded", f"main;{name} 1\n"), "--width", width + 3)
    assert text.splitlines()[4].endswith(" " + (shown or name))
    assert name in profgraph.flat("a.folded")
