"""Pickles that hold no profile, or that were made to do harm."""

import collections
import decimal
import pickle
import tracemalloc

import pytest

from support import SAMPLES, warning_counts

PROTOCOLS = [2, 3, 4, 5]


def snapshot_of(traces, protocol):
    return pickle.dumps(tracemalloc.Snapshot(traces, 1), protocol)


class Opener:
    def __reduce__(self):
        return open, ("marker", "w")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_foreign_pickle_is_told_so_with_its_class(profgraph, write, protocol):
    weights = collections.OrderedDict(bias=decimal.Decimal(1))
    message = profgraph.error(write("model.pt", pickle.dumps(weights, protocol)))
    assert "pickle that holds no profile" in message and "decimal.Decimal" in message
    plain = profgraph.error(write("list.pkl", pickle.dumps([1, "two"], protocol)))
    assert "pickle that holds no profile" in plain


def test_the_class_is_found_after_plain_pickles(profgraph, write):
    checkpoint = pickle.dumps(2**70, 2) + pickle.dumps({}, 2) + b"\x80\x02ctorch\nFloatStorage\n."
    assert "torch.FloatStorage" in profgraph.error(write("old.pt", checkpoint))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_nothing_that_a_pickle_names_is_run(profgraph, write, tmp_path, protocol):
    message = profgraph.error(write("trap", snapshot_of([Opener()], protocol)))
    assert "io.open" in message and "byte " in message
    assert not (tmp_path / "marker").exists()


def test_a_folder_skips_foreign_pickles(profgraph, write):
    write("runs/a.pkl", pickle.dumps(decimal.Decimal(1)))
    write("runs/b.pkl", pickle.dumps([1]))
    write("runs/c", (SAMPLES / "wordcount.tracemalloc").read_bytes())
    assert warning_counts(profgraph.json("runs")) == {"skipped-file": 2}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_cycles_and_doubling_are_refused(profgraph, write, protocol):
    cycle = []
    cycle.append((0, 1, cycle))
    assert "contains itself" in profgraph.error(write("cycle", snapshot_of(cycle, protocol)))
    doubled = [1]
    for _ in range(100):
        doubled = [doubled, doubled]
    message = profgraph.error(write("doubled", snapshot_of(doubled, protocol)))
    assert "repeats its own parts" in message and "byte " in message


def test_deep_nesting_needs_no_stack(profgraph, write):
    nested = b"\x80\x04N" + b"\x85" * 500_000 + b"."
    message = profgraph.error(write("deep", nested), "--input-format", "tracemalloc")
    assert "not a tracemalloc Snapshot" in message
