"""The data of utiliviz, pickled and as JSON."""

import json
import pickle
from collections import OrderedDict

import pytest

from series_rows import column, read

GPU = "CUDA 1: Model X"


def sample(time, memory, loads):
    return time, {"mem": OrderedDict(memory), "compute": OrderedDict(loads)}


DATA = OrderedDict(
    cpu=[
        sample(500.0, {"sys": (100, 1000)}, {"cpu0": 0.5, "cpu-overall*": 0.25}),
        sample(501.0, {"sys": (500, 1000)}, {"cpu0": 1.0, "cpu-overall*": 0.75}),
        sample(504.0, {"sys": (900, 1000)}, {"cpu0": 0.0, "cpu-overall*": 0.0}),
    ],
    cuda=[
        sample(500.0, {GPU: (8, 64)}, {GPU: 0.5}),
        sample(501.0, {}, {GPU: None}),
        sample(504.0, {GPU: (16, 64)}, {GPU: 1}),
    ],
)
SAVERS = {
    "json": json.dumps,
    "indented": lambda data: json.dumps(data, indent=2, sort_keys=True),
    "pickle 2": lambda data: pickle.dumps(data, 2),
    "pickle 5": lambda data: pickle.dumps(data, 5),
    "plain dict": lambda data: pickle.dumps(dict(data)),
}
saved_each_way = pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)


@saved_each_way
def test_loads_become_percent_and_unknown_values_gaps(profgraph, write, save):
    path = write("data", save(DATA))
    assert read(profgraph, path) == (
        {
            "memory": (3, 100, 900, 400),
            "cpu0": (3, 0, 100, 87.5),
            "cpu": (3, 0, 75, 62.5),
            "gpu1.memory": (2, 8, 16, 8),
            "gpu1.load": (2, 50, 100, 50),
        },
        {},
    )
    assert column(profgraph, "capacity", path)["gpu1.memory"] == 64
    assert column(profgraph, "track", path)["gpu1.load"] == "Model X, device 1"
    assert read(profgraph, path, "--time", "1:2")[0]["memory"] == (1, 500, 500, 500)


@saved_each_way
def test_a_recording_without_samples_is_valid(profgraph, write, save):
    path = write("data", save(OrderedDict(cpu=[], cuda=[])))
    assert read(profgraph, path, "--strict") == ({}, {})


@saved_each_way
def test_a_cut_file_keeps_its_whole_samples(profgraph, write, save):
    path = write("data", save(DATA)[:-40])
    figures, warnings = read(profgraph, path)
    assert figures["memory"] == (3, 100, 900, 400)
    assert figures["gpu1.load"] == (1, 50, 50, 50)
    assert warnings == {"truncated": 1}


@saved_each_way
def test_an_entry_that_is_no_sample_is_counted(profgraph, write, save):
    path = write("data", save(OrderedDict(cpu=[*DATA["cpu"], (None, {}), 7])))
    assert read(profgraph, path)[1] == {"bad-sample": 2}


@pytest.mark.parametrize("other", [{"cpu": [1, 2]}, {"cpu": 4}, {"disk": []}])
def test_other_json_is_not_claimed(profgraph, write, other):
    assert "not a profile" in profgraph.error(write("data", json.dumps(other)))
