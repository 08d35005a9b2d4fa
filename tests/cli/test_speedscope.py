"""speedscope's sampled and evented profiles."""

import json

import pytest
from pytest import approx

from support import SAMPLES, assert_tree_adds_up, tree_rows, warning_counts

FRAMES = [{"name": name, "file": "m.py", "line": line} for line, name in enumerate("abc", 1)]


def sampled(samples, weights, unit="seconds", name="main"):
    return {"type": "sampled", "name": name, "unit": unit, "samples": samples, "weights": weights}


def evented(script, end=0):
    """Events are spelled like 'Oa0 Ca5': type, frame, milliseconds."""
    events = [
        {"type": word[0], "frame": "abc".index(word[1]), "at": float(word[2:])}
        for word in script.split()
    ]
    return {"type": "evented", "unit": "milliseconds", "endValue": end, "events": events}


def document(*profiles, frames=FRAMES, **more):
    return {"shared": {"frames": frames}, "profiles": profiles, **more}


@pytest.fixture
def load(profgraph, write):
    def report(content, *options):
        text = content if isinstance(content, str) else json.dumps(content)
        return profgraph.json(write("p", text), "--all", *options)

    return report


def self_costs(tree):
    return {path: row["self"] for path, row in tree_rows(tree).items() if row["self"]}


@pytest.mark.parametrize("layout", [{}, {"sort_keys": True, "indent": "\t"}])
def test_samples_and_events_add_up_in_seconds(load, layout):
    content = document(
        sampled([[0, 1], [0, 1], [0], []], [1, 2, 4, 8], "microseconds"),
        evented("Oa0 Ob1 Cb3 Ob3 Oc4 Cc8 Cb8 Ca10 Oc50 Cc66"),
    )
    tree = load(json.dumps(content, **layout), "--strict")
    assert (tree["metric"], tree["unit"]) == ("time", "seconds")
    assert self_costs(tree) == approx(
        {"a": 0.003004, "a;b": 0.003003, "a;b;c": 0.004, "c": 0.016, "[no stack]": 8e-6}
    )
    assert {row["calls"] for row in tree["rows"]} == {None}


def test_different_units_are_never_added(load):
    units = ["bytes", "none", "seconds", "none"]
    content = document(*(sampled([[0]], [2], unit) for unit in units))
    reports = [load(content, "--metric", name) for name in load(content)["metrics"]]
    assert [(report["metric"], report["unit"], report["total"]) for report in reports] == [
        ("bytes", "bytes", 2),
        ("samples", "samples", 4),
        ("time", "seconds", 2),
    ]


def test_each_profile_is_a_track(load):
    names = ['Thread 12 "pool 1"', 'Process 7 Thread 13 ""', "Thread pool"]
    content = document(*(sampled([[0]], [2**n], name=name) for n, name in enumerate(names)))
    for pattern, selected in ("^pool 1$", 1), ("^12$", 1), ("^13$", 2), ("^Thread pool$", 4):
        assert load(content, "--thread", pattern)["selected"] == selected


def test_only_py_spy_gives_the_running_line(load):
    frames = [{"name": "f", "file": "m.py", "line": line, "col": None} for line in (5, 9)]

    def lines(exporter, view):
        content = document(sampled([[0], [1]], [2, 1]), frames=frames, exporter=exporter)
        return [row["line"] for row in load(content, "--view", view)["rows"]]

    assert lines("py-spy@0.4.0", "flat") == [None]
    assert lines("py-spy@0.4.0", "lines") == [5, 9]
    assert lines("other", "flat") == [5, 9]


def test_the_time_filter_clips_events(load):
    tree = load(document(evented("Oa100 Ob102 Cb106 Ca110")), "--time", "0.001:0.003")
    assert self_costs(tree) == approx({"a": 0.001, "a;b": 0.001})


@pytest.mark.parametrize("others", [[], [evented("Oa0 Ca5")]])
def test_samples_have_no_times(profgraph, write, others):
    path = write("p", json.dumps(document(*others, sampled([[0]], [1]))))
    assert "does not record" in profgraph.error(path, "--time", "0:1")


@pytest.mark.parametrize(
    "script, milliseconds",
    [
        ("Oa0 Ob2 Ca5", {"a": 2, "a;b": 3}),
        ("Oa0 Cb2 Ca5", {"a": 5}),
        ("Oa0 Ob2 Cb3", {"a": 8, "a;b": 1}),
        ("Oa0 Ob4 Cb3 Ca6", {"a": 6}),
    ],
)
def test_misplaced_events_are_repaired_and_counted(load, script, milliseconds):
    tree = load(document(evented(script, end=9)))
    assert warning_counts(tree) == {"misplaced-event": 1}
    assert self_costs(tree) == approx({path: cost / 1000 for path, cost in milliseconds.items()})


def test_bad_frames_and_weights_are_counted(load):
    tree = load(document(sampled([[0, 7], [0], [1], [2]], [1, 2, float("nan")])))
    assert warning_counts(tree) == {"missing-frame": 1, "unreadable-sample": 2}
    assert self_costs(tree) == {"a": 2, "a;[unknown]": 1}


def test_a_profile_of_another_type_is_counted(load):
    tree = load(document({"type": "traced", "spans": [1]}, sampled([[0]], [1])))
    assert (tree["metrics"], warning_counts(tree)) == (["time"], {"unreadable-sample": 1})


def test_a_cut_keeps_the_whole_events(load):
    text = json.dumps(document(evented("Oa0 Ob2 Cb3 Ca77", end=77)))
    tree = load(text[: text.rindex("77") + 1])
    assert warning_counts(tree) == {"truncated": 1}
    assert self_costs(tree) == approx({"a": 0.002, "a;b": 0.001})


def test_a_broken_event_costs_only_itself(load):
    text = json.dumps(document(evented("Oa0 Ob2 Cb3 Oc4 Cc8 Ca9"), sampled([[2]], [1])))
    tree = load(text.replace("2.0", "2.?").replace("9.0", "?"))
    assert warning_counts(tree) == {"damaged-json": 2, "misplaced-event": 2}
    assert self_costs(tree) == approx({"a": 0.004, "a;c": 0.004, "c": 1})


def test_a_broken_frame_never_shifts_the_names_after_it(load):
    tree = load(json.dumps(document(sampled([[0, 1]], [1]))).replace('"b"', '"b'))
    assert self_costs(tree) == {"a;[unknown]": 1}


def test_windows_paths_survive_without_escapes(load):
    text = json.dumps(document(sampled([[0]], [1]))).replace("m.py", r"C:\new\m.py")
    tree = load(text, "--strict")
    assert tree["rows"][0]["file"] == r"C:\new\m.py"
    assert warning_counts(tree) == {"invalid-string": 3}


def test_a_file_without_frames_is_refused(profgraph, write):
    text = json.dumps({"profiles": [sampled([[0]], [1])]})
    assert "shared.frames" in profgraph.error(write("p", text))
    assert f"byte {len(text) - 1}: the file is cut short" in profgraph.error(write("p", text[:-1]))


def test_a_second_document_is_not_dropped_silently(load):
    tree = load(json.dumps(document(sampled([[0]], [1]))) * 2)
    assert (tree["total"], warning_counts(tree)) == (1, {"trailing-data": 1})


def test_other_json_is_not_claimed(profgraph, write):
    profiles = [{"type": "sampled", "samples": 12}]
    text = json.dumps({"$schema": "launch.json", "name": "speedscope", "profiles": profiles})
    assert "not a profile in a known format" in profgraph.error(write("p", text))


@pytest.mark.parametrize("producer", ["py-spy", "pyinstrument"])
def test_the_samples_keep_all_their_time(profgraph, producer):
    path = SAMPLES / f"wordcount.{producer}.speedscope.json"
    (profile,) = json.loads(path.read_text())["profiles"]
    events = profile.get("events")
    total = events[-1]["at"] - events[0]["at"] if events else sum(profile["weights"])
    tree = profgraph.json(path, "--strict")
    assert_tree_adds_up(tree)
    assert tree["total"] == approx(total)
    assert tree_rows(tree)["<module>;main"]["cumulative"] > total / 2
