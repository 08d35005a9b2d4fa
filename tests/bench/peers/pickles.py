"""Usage: pickles.py FORMAT FILE. Prints what the least script would find in a pickled profile."""

import collections
import heapq
import pickle
import sys
import tracemalloc
import types
from typing import Any


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return types.SimpleNamespace if name == "LineStats" else super().find_class(module, name)


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return Unpickler(file).load()


def lprof(path: str) -> list[float]:
    stats = load(path)
    costs = (cost for lines in stats.timings.values() for _, _, cost in lines)
    return [cost * stats.unit for cost in heapq.nlargest(20, costs)]


def snapshot(path: str) -> list[float]:
    return [line.size for line in tracemalloc.Snapshot.load(path).statistics("lineno")[:20]]


def time_monitor(path: str) -> list[float]:
    costs: dict[str, float] = collections.defaultdict(float)
    for instance, block in load(path)["block_info"].items():
        records = block["records"]
        costs[instance.rpartition("_")[0]] += records[-1]["timestamp"] - records[0]["timestamp"]
    return list(costs.values())


def utiliviz(path: str) -> list[float]:
    samples = [sample for _, sample in load(path)["cpu"]]
    loads = zip(*(sample["compute"].values() for sample in samples))
    return [max(sample["mem"]["sys"][0] for sample in samples), *(100 * max(own) for own in loads)]


if __name__ == "__main__":
    readers = {reader.__name__: reader for reader in (lprof, snapshot, time_monitor, utiliviz)}
    print(*readers[sys.argv[1]](sys.argv[2]), sep="\n")
