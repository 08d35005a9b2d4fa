"""V8's CPU profiles."""

import json
from collections import Counter

import pytest
from pytest import approx

from support import SAMPLES, assert_tree_adds_up, tree_rows, warning_counts


def node(number, name, **links):
    frame = {"functionName": name, "url": "a.js", "lineNumber": number, "columnNumber": 0}
    return {"id": number, "callFrame": frame, "hitCount": number - 1, **links}


BY_CHILDREN = [node(1, "(root)", children=[2]), node(2, "main", children=[3]), node(3, "")]
BY_PARENT = [node(3, "", parent=2), node(2, "main", parent=1), node(1, "(root)")]
INNER = "main;(anonymous)"


def document(nodes=BY_CHILDREN, samples=(2, 3, 3, 2), deltas=(1000, 1000, 2000, 4000)):
    times = {"startTime": 5_000_000, "endTime": 6_000_000}
    return json.dumps({"nodes": nodes, **times, "samples": samples, "timeDeltas": deltas})


@pytest.fixture
def load(profgraph, write):
    """Gives self costs by path, and the counts of warnings."""

    def costs(text, *options):
        tree = profgraph.json(write("p", text), "--all", *options)
        own = {path: approx(row["self"]) for path, row in tree_rows(tree).items() if row["self"]}
        return own, warning_counts(tree)

    return costs


@pytest.mark.parametrize(
    "text",
    [
        document(),
        document(BY_PARENT),
        json.dumps(dict(reversed(json.loads(document()).items())), indent=2),
        f'{{"profile": {document()}}}',
    ],
)
def test_a_sample_lasts_until_the_next(load, text):
    assert load(text) == ({"main": 0.001, INNER: 0.006}, {})
    assert load(text, "--metric", "samples") == ({"main": 2, INNER: 2}, {})


def test_positions_count_from_one(profgraph, write):
    rows = profgraph.flat(write("p", document().replace('"lineNumber": 3', '"lineNumber": -1')))
    assert [rows["main"][key] for key in ("file", "line", "column")] == ["a.js", 3, 1]
    assert rows["(anonymous)"]["line"] is None


def test_negative_deltas_are_put_in_order(load):
    text = document(samples=[2, 3, 2], deltas=[5000, -2000, 9000])
    assert load(text) == ({"main": 0.007, INNER: 0.002}, {})


def test_the_time_filter_counts_from_the_start_time(load):
    assert load(document(), "--metric", "samples", "--time", "0.002:0.008") == ({INNER: 2}, {})


def test_hit_counts_stand_in_for_absent_samples(load):
    assert load(json.dumps({"nodes": BY_CHILDREN})) == ({"main": 1, INNER: 2}, {})


def test_the_nested_form(load):
    def nested(number, name, *children):
        return {"functionName": name, "children": children, "id": number}

    head = nested(1, "(root)", nested(2, "a", nested(3, "b"), nested(4, "c")), nested(5, "d"))
    text = json.dumps({"head": head, "samples": [3, 4, 5, 2], "timestamps": [10, 11, 13, 17, 25]})
    assert load(text) == ({"a;b": 1e-6, "a;c": 2e-6, "d": 4e-6}, {})


def test_depth_is_not_limited(profgraph, write):
    depth = 100_000
    head = '{"functionName": "f", "hitCount": 1, "children": [' * depth + "]}" * depth
    assert profgraph.flat(write("p", f'{{"head": {head}}}'))["f"]["cumulative"] == depth


@pytest.mark.parametrize(
    "nodes, expected",
    [
        ([node(2, "a", parent=3), node(3, "b", parent=2)], {"b;a": 1}),
        ([node(2, "a", children=[2])], {"a": 1}),
        ([node(2, "a", parent=9)], {"a": 1}),
        ([node(2, "a", children=[9])], {"a": 1}),
        ([node(2, "a"), node(2, "b")], {"a": 1}),
        ([node(2, "a"), node(3, "b", children=[2]), node(4, "c", children=[2])], {"b;a": 1}),
    ],
)
def test_a_broken_tree_keeps_its_samples(load, nodes, expected):
    assert load(document(nodes, [2], [1]), "--metric", "samples") == (expected, {"broken-tree": 1})


def test_a_broken_node_costs_only_its_name(load):
    text = document().replace('"functionName": ""', '"functionName": "')
    warnings = {"damaged-json": 1, "broken-tree": 1, "missing-frame": 2}
    assert load(text) == ({"main": 0.001, "[unknown]": 0.006}, warnings)


def test_a_cut_keeps_what_was_whole(load, profgraph, write):
    text = document()[:-4]
    warnings = {"truncated": 1, "untimed-samples": 1}
    assert load(text) == ({"main": 0.001, INNER: 0.002}, warnings)
    assert load(text, "--metric", "samples") == ({"main": 2, INNER: 2}, warnings)
    assert "byte 40: the file is cut short" in profgraph.error(write("p", text[:40]))


@pytest.mark.parametrize("content", [{"nodes": [{"id": 1}]}, {"head": node(1, "(root)")}])
def test_graphs_and_heap_profiles_are_not_claimed(profgraph, write, content):
    assert "not a profile in a known format" in profgraph.error(write("p", json.dumps(content)))


def test_the_sample_keeps_all_its_samples(profgraph):
    path = SAMPLES / "orders.cpuprofile"
    recorded = json.loads(path.read_text())
    names = {each["id"]: each["callFrame"]["functionName"] for each in recorded["nodes"]}
    expected = Counter(names[leaf] or "(anonymous)" for leaf in recorded["samples"])
    counted = Counter()
    for row in profgraph.json(path, "--view", "flat", "--metric", "samples", "--strict")["rows"]:
        counted[row["name"]] += row["self"]
    assert +counted == expected
    tree = profgraph.json(path)
    assert_tree_adds_up(tree)
    assert tree["total"] == approx(sum(recorded["timeDeltas"][1:]) / 1e6)
