"""Runs with known times, written as TimeMonitor writes them."""

import pickle
import time
from collections import Counter
from contextlib import contextmanager

from pytest import approx

START, END = "Start of the block.", "End of the block."
EPOCH = 1_700_000_000  # 2023-11-14 22:13:20 UTC
UTC = {"TZ": "UTC0"}


class Run:
    """A program whose clock moves only when it is told to."""

    def __init__(self, now=EPOCH):
        self.now = now
        self.running = []
        self.counters = Counter()
        self.instances = {}
        self.finished = []
        self.lines = ["=== New Exp ==="]

    def work(self, seconds):
        self.now += seconds

    def tick(self, label="", line=1):
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(self.now))
        position = f"main @ s/job.py:{line}"
        key = self.running[-1][1]
        record = {"time": stamp, "timestamp": self.now, "position": position, "desc": label}
        self.instances[key]["records"].append(record)
        self.lines.append(f"[{stamp}] 🗂️ {key} 📌 {label} 🌐 {position}")

    def start(self, name):
        path = f"{self.running[-1][0]}/{name}" if self.running else name
        key = f"{path}_{self.counters[path]}"
        self.counters[path] += 1
        self.running.append((path, key))
        self.instances[key] = {"records": [], "position": "main @ s/job.py:1", "desc": None}
        self.tick(START)

    @contextmanager
    def block(self, name):
        self.start(name)
        yield
        self.tick(END)
        self.finished.append(self.running.pop()[1])

    def leaf(self, name, seconds):
        with self.block(name):
            self.work(seconds)

    def pickle(self, protocol=4):
        stored = {
            "finished_blocks": self.finished,
            "block_info": self.instances,
            "block_cost": {},
            "curr_aid_stack": [path.split("/")[-1] for path, _ in self.running],
        }
        return pickle.dumps(stored, protocol)

    def log(self):
        return "\n".join(self.lines) + "\n"


def training():
    """load takes 5 s. train takes 3 s of its own and five steps of 11, 2, 3, 4 and 5 s, in each of
    which 1 s comes before the tick 'fetched' and the rest is forward."""
    run = Run()
    run.leaf("load", 5)
    with run.block("train"):
        run.work(1)
        run.tick("ready", line=7)
        for forward in 10, 1, 2, 3, 4:
            with run.block("step"):
                run.work(1)
                run.tick("fetched", line=12)
                run.leaf("forward", forward)
        run.work(2)
    return run


TRAINING = {
    "load": (1, 0, 5, 5),
    "train": (1, 0, 3, 28),
    "train/step": (5, 0, 5, 25),
    "train/step/forward": (5, 0, 20, 20),
}


def crashed():
    """train and its second step are open, 7 s and 3 s after they started."""
    run = Run()
    run.start("train")
    run.work(2)
    run.leaf("step", 2)
    run.start("step")
    run.work(1)
    run.leaf("forward", 2)
    return run


def figures(report):
    """(calls, open, self, cumulative) by path, after checking that the rows add up."""
    unshared = [report["selected"]]
    for row in report["rows"]:
        while len(unshared) > row["depth"] + 1:
            assert unshared.pop() == approx(0, abs=1e-9)
        unshared[-1] -= row["cumulative"]
        unshared.append(0 if row["kind"] == "rest" else row["cumulative"] - row["self"])
    assert unshared == approx([0] * len(unshared), abs=1e-9)
    return {
        row["path"] or row["name"]: (row["calls"], row["open"], row["self"], row["cumulative"])
        for row in report["rows"]
    }
