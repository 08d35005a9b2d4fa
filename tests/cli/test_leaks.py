"""The leaks view."""

import pytest

from support import SAMPLES
from torch_traces import Trace, pick, us


@pytest.fixture
def leaky(write):
    """Each of three steps keeps 1,000 bytes on the GPU and 10 on the host."""
    trace = Trace()
    for step, at in enumerate((0, 100, 200)):
        trace.block("step", at, at + 100)
        trace.python("model.py(12): forward", at + 1, at + 50)
        trace.python("torch/nn/modules/linear.py(125): forward", at + 2, at + 40)
        trace.python("/venv/lib/python3.12/site-packages/other/ops.py(3): run", at + 3, at + 35)
        trace.operator("aten::linear", at + 5, at + 30)
        trace.operator("aten::empty", at + 6, at + 10)
        trace.allocate(at + 7, 4096 + step, 1000, device=1)
        trace.allocate(at + 8, 512, 50000, device=1)
        trace.allocate(at + 45, 512, -50000, device=1)
        trace.block("log", at + 60, at + 80)
        trace.operator("aten::clone", at + 62, at + 70)
        trace.allocate(at + 65, 4096 + step, 10)
    trace.allocate(400, 64, 7)
    trace.allocate(401, 128, -99)  # from before the trace began
    return write("leaky.json", trace.text())


def test_leaks_are_charged_to_the_users_code(profgraph, leaky):
    report = profgraph.json(leaky, "--view", "leaks")
    assert (report["metric"], report["unit"], report["total"]) == ("leaks", "bytes", 3037)
    keys = "device", "operator", "block", "name", "file", "line", "bytes", "count"
    assert pick(report["rows"], *keys) == [
        ("1", "aten::linear", "step", "forward", "model.py", 12, 3000, 3),
        ("cpu", "aten::clone", "log", None, None, None, 30, 3),
        ("cpu", None, None, None, None, None, 7, 1),
    ]
    assert pick(report["rows"], "first", "last")[0] == (us(7), us(207))


@pytest.mark.parametrize("options, sizes, selected, omitted", [
    (["--within", "^log$"], [30], 30, 0),
    (["--time", "0.0001:0.0002"], [1000, 10], 1010, 0),
    (["--top", 1], [3000], 3037, 37),
    (["--min-percent", 0.5], [3000, 30], 3037, 7),
    (["--sort", "last"], [7, 30, 3000], 3037, 0),
])
def test_options_leave_the_total_alone(profgraph, leaky, options, sizes, selected, omitted):
    report = profgraph.json(leaky, "--view", "leaks", *options)
    assert [row["bytes"] for row in report["rows"]] == sizes
    assert pick([report], "total", "selected", "omitted_self") == [(3037, selected, omitted)]


def test_each_rank_has_its_own_memory(profgraph, write):
    for rank in (0, 1):
        trace = Trace(rank)
        trace.operator("aten::ones", 0, 10)
        trace.allocate(5, 64, 100 + rank, device=0)
        write(f"ranks/{rank}.json", trace.text())
    report = profgraph.json("ranks", "--view", "leaks")
    assert report["total"] == 201
    assert pick(report["rows"], "label", "bytes") == [("rank 1 GPU 0", 101), ("rank 0 GPU 0", 100)]


def test_nothing_leaked_is_not_the_same_as_nothing_recorded(profgraph, write, leaky):
    trace = Trace()
    trace.operator("aten::ones", 0, 10)
    assert "lacks the evidence" in profgraph.error(write("t.json", trace.text()), "--view", "leaks")
    trace.allocate(2, 64, 100)
    trace.allocate(4, 64, -100)
    name = write("t.json", trace.text())
    assert pick([profgraph.json(name, "--view", "leaks")], "total", "rows") == [(0, [])]
    assert profgraph.text(name, "--view", "leaks").splitlines()[2:] == [
        "Nothing leaked: everything allocated during the trace was freed."
    ]
    assert "in the selected part" in profgraph.text(leaky, "--view", "leaks", "--time", "9:")


def test_the_sample_keeps_a_batch_of_floats_in_each_step(profgraph):
    rows = profgraph.json(SAMPLES / "train.trace.json.gz", "--view", "leaks")["rows"]
    assert pick(rows, "operator", "block", "name", "file", "bytes", "count") == [
        ("aten::stack", "load", "load_batch", "train.py", 5 * 32 * 1024 * 4, 5)
    ]
