import gzip
import random
from collections import Counter

import pytest

from support import SAMPLES, assert_tree_adds_up, tree_rows, warning_counts
from tool import Tool

PLAIN = "a;b;c 1\na;b;c 2\na;b;d 4\na;b 5\n"


def costs(rows):
    return {name: (row["self"], row["cumulative"]) for name, row in rows.items()}


def own_costs(profgraph, *arguments):
    tree = tree_rows(profgraph.json(*arguments, "--all"))
    return {path: row["self"] for path, row in tree.items() if row["self"]}


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace("\n", " \r\n\r\n"),
        PLAIN.replace(" ", "\t"),
        PLAIN.replace(" ", "     "),
        PLAIN.replace(" ", "; "),
        "# interval: 100\n" + PLAIN,
        PLAIN.encode("utf-16"),
    ],
)
def test_equal_stacks_add_up_however_the_file_was_saved(profgraph, write, text):
    rows = profgraph.flat(write("in", text), "--strict")
    assert costs(rows) == {"a": (0, 12), "b": (5, 12), "c": (3, 3), "d": (4, 4)}
    assert rows["a"]["calls"] is None


def test_stacks_that_share_only_some_text_stay_apart(profgraph, write):
    rng = random.Random(1)
    names = ["a", "ab", "a b", "b", "#a"]
    lines = [(";".join(rng.choices(names, k=rng.randint(2, 4))), n + 1) for n in range(400)]
    lines = sorted(lines[:200]) + lines[200:]
    expected = Counter()
    for stack, count in lines:
        expected[stack] += count
    path = write("in", "".join(f"{stack} {count}\n" for stack, count in lines))
    assert own_costs(profgraph, path) == expected


def test_fractional_weights_and_empty_stacks(profgraph, write):
    path = write("in", "a;b 0.25\na;b 1.5e1\n 3\n")
    assert own_costs(profgraph, path) == {"a;b": 15.25, "[no stack]": 3}
    report = profgraph.json(path)
    assert (report["metric"], report["unit"], report["total"]) == ("samples", "samples", 18.25)


@pytest.mark.parametrize(
    "frame, name, file, object_, symbol",
    [
        ("run (app.py:12)", "run", "app.py", None, None),
        ("run (/my dir (old)/app.py)", "run", "/my dir (old)/app.py", None, None),
        ("load (<frozen zipimport>:7)", "load", "<frozen zipimport>", None, None),
        ("C:\\app.py:Shop.run:12", "Shop.run", "C:\\app.py", None, None),
        ("app.py:run:-1", "run", "app.py", None, None),
        ("realloc (libc.so.6)", "realloc", None, "libc.so.6", None),
        ("time_sleep (python3.11)", "time_sleep", None, "python3.11", None),
        ("0x7fa2f2cc324a (libc.so.6)", "[unknown]", None, "libc.so.6", None),
        ("0x7fa2f2cc324a (?)", "[unknown]", None, None, None),
        ("[libc.so.6]", "[unknown]", None, "libc.so.6", None),
        ("[[kernel.kallsyms]]", "[unknown]", None, "[kernel.kallsyms]", None),
        ("[unknown]", "[unknown]", None, None, None),
        ("schedule_[k]", "schedule", None, None, "schedule_[k]"),
        ("operator() (int, char)", "operator() (int, char)", None, None, None),
        ("std::function<void ", "std::function<void ", None, None, None),
        ("JS:*fib /app.js:1:13", "JS:*fib /app.js:1:13", None, None, None),
        ("thread (app.py:3)", "thread", "app.py", None, None),
    ],
)
def test_frames_are_taken_apart(profgraph, write, frame, name, file, object_, symbol):
    (row,) = profgraph.flat(write("in", f"{frame};{frame} 2\n")).values()
    assert (row["name"], row["file"], row["object"], row["symbol"]) == (name, file, object_, symbol)
    assert (row["line"], row["cumulative"]) == (None, 2)


def test_marked_frames_stay_distinct(profgraph, write):
    rows = profgraph.json(write("in", "read;read_[k] 2\nread 1\n"), "--view", "flat")["rows"]
    assert {row["symbol"]: row["self"] for row in rows} == {None: 1, "read_[k]": 2}


def test_the_running_line_belongs_to_the_frame(profgraph, write):
    path = write("in", "main (a.py:3);f (a.py:8) 2\nmain (a.py:4);f (a.py:9) 5\n")
    assert costs(profgraph.flat(path)) == {"main": (0, 7), "f": (7, 7)}
    rows = profgraph.json(path, "--view", "lines")["rows"]
    lines = {row["line"]: (row["cost"], row["cumulative"]) for row in rows}
    assert lines == {3: (0, 2), 4: (0, 5), 8: (2, 2), 9: (5, 5)}


def test_threads_and_processes_become_tracks(profgraph, write):
    parent = 'process 7:"python -c a; b"'
    path = write(
        "in",
        f"{parent};thread (70): Main;f (a.py:1) 1\n"
        f'{parent};process 8:"child";thread (0x7F80);g (a.py:2) 2\n'
        f"{parent} 4\n"
        "tid:90;a.py:f:1 8\n",
    )
    assert own_costs(profgraph, path) == {"f": 9, "g": 2, "[no stack]": 4}
    for thread, selected in ("Main", 1), ("0x7F80", 2), ("^90$", 8):
        assert profgraph.json(path, "--thread", thread)["selected"] == selected
    by_process = own_costs(profgraph, path, "--group-by", "process")
    assert (by_process["python -c a; b (7);f"], by_process["child (8);g"]) == (1, 2)


def test_a_command_of_several_lines(profgraph, write):
    process = 'process 7:"python -c x = 1\ny = "a"\nf()"'
    path = write("in", f"{process};f (a.py:1) 3\n{process};g (a.py:2) 4\n")
    name = 'python -c x = 1 y = "a" f() (7)'
    found = own_costs(profgraph, path, "--strict", "--group-by", "process")
    assert found == {f"{name};f": 3, f"{name};g": 4}


def test_two_counts_are_before_and_after(profgraph, write):
    path = write("in", "a;b 1 10\na;c 2 0\na 0 30\n")
    report = profgraph.json(path)
    assert (report["metric"], report["metrics"]) == ("after", ["before", "after"])
    assert (report["total"], report["warnings"]) == (40, [])
    assert own_costs(profgraph, path, "--metric", "before") == {"a;b": 1, "a;c": 2}


def test_some_names_that_end_in_a_number_leave_no_doubt(profgraph, write):
    path = write("in", "a;layer 1 10\na;b 3\n")
    assert own_costs(profgraph, path) == {"a;layer 1": 10, "a;b": 3}
    assert profgraph.json(path)["warnings"] == []


@pytest.mark.parametrize(
    "text, metric",
    [("a;layer 1 10\n", "after"), ("stage 1;layer 1 10\n" * 5, "samples")],
)
def test_doubt_is_reported_and_can_be_settled(profgraph, write, text, metric):
    path = write("in", text)
    report = profgraph.json(path)
    assert (report["metric"], warning_counts(report)) == (metric, {"ambiguous-format": 1})
    assert "--input-format folded-diff" in report["warnings"][0]["message"]
    for form, leaf in ("folded", "layer 1"), ("folded-diff", "layer"):
        assert leaf in profgraph.flat(path, "--input-format", form)
        assert profgraph.json(path, "--input-format", form)["warnings"] == []


def test_garbled_lines_are_counted(profgraph, write):
    path = write("in", PLAIN + "a;b -1\n" + PLAIN + "a;b;")
    report = profgraph.json(path)
    assert (report["total"], warning_counts(report)) == (24, {"unreadable-line": 2})
    assert "line 5" in profgraph.error(path, "--strict")


def test_a_count_that_compression_cut_is_not_believed(profgraph, write):
    stored = gzip.compress(b"a;b 1\na;c 2345\n", 0)
    assert profgraph.json(write("in", stored[: stored.index(b"45")]))["total"] == 1


@pytest.mark.parametrize(
    "text",
    ["Part 1\nPart 2\n", "one; two and 3\n", "int a;\nint b;\n"],
)
def test_other_text_is_not_claimed(profgraph, write, text):
    assert "not a profile" in profgraph.error(write("in", text))


def test_a_file_without_stacks_is_an_error(profgraph, write):
    assert "line 1" in profgraph.error(write("in", "a;b\n"), "--input-format", "folded")


def test_the_py_spy_sample(profgraph):
    path = SAMPLES / "wordcount.folded"
    lines = [line.rpartition(" ") for line in path.read_text().splitlines()]
    in_main = sum(int(count) for stack, _, count in lines if ";main (wordcount.py:" in stack)
    rows = profgraph.json(path, "--view", "flat", "--strict")["rows"]
    found = {(row["name"], row["file"]): row["cumulative"] for row in rows}
    assert found["main", "wordcount.py"] == in_main
    assert_tree_adds_up(profgraph.json(path))


def test_a_table_with_semicolons_is_not_taken_for_stacks(profgraph, write):
    report = profgraph.json(write("in", "time; load\n1; 20\n2; 30\n"))
    assert report["inputs"][0]["format"] == "csv"


def test_an_empty_selection_converts_to_a_file_that_reads_back(profgraph, write, tmp_path):
    source = write("in.folded", "main;work 3\n")
    Tool("profconv", tmp_path).run(source, "--ignore", "main", "-o", "none.folded")
    assert profgraph.json("none.folded", "--strict")["total"] == 0
    assert profgraph.json("none.folded", source, "--strict")["total"] == 3
