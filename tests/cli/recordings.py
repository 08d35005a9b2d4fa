"""Running profrec, and reading what it recorded."""

import re
import subprocess
import sys
import textwrap
import time

import pytest

from tool import Tool

MIB = 1 << 20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="profrec needs Linux")


def python(source):
    return [sys.executable, "-S", "-c", textwrap.dedent(source)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited a minute in vain"
        time.sleep(0.02)


def closing_seconds(done, what):
    number, unit = re.search(rf"([\d.]+) (s|ms|µs) {what}", done.stderr).groups()
    return float(number) * {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]


class Recorder(Tool):
    def __init__(self, folder):
        super().__init__("profrec", folder)
        self.reader = Tool("profgraph", folder)

    def start(self, *arguments, **options):
        options = {"stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([self.program, *map(str, arguments)], cwd=self.folder, **options)

    def series(self, trace="trace.bin"):
        rows = self.reader.json(trace, "--view", "series")["rows"]
        return {row["name"]: row for row in rows}

    def has_written(self, name, count=1):
        """Whether the trace, which may be growing, has that many values of a series yet."""
        try:
            return self.series()[name]["count"] >= count
        except (AssertionError, KeyError):
            return False

    def total(self, done, name):
        """A rate, summed over the whole run."""
        return self.series()[name]["mean"] * closing_seconds(done, "wall")
