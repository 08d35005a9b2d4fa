"""Catching tracemalloc's lines at the moment when RSS is highest."""

from __future__ import annotations

import math
import threading
import time
from typing import NamedTuple

from ._basics import PACKAGE_FOLDER, after_fork_in_child
from ._process import rss
from ._ticker import Ticker

_SECONDS_BETWEEN_LOOKS = 0.005
# A snapshot visits every live allocation, so another is worth it only after this much more growth,
# and only after a pause of so many times as long as the last one took.
_NOTABLE_GROWTH = 0.01
_LEAST_NOTABLE_BYTES = 128 * 1024
_PAUSE_FACTOR = 3

# Bytes and the count of allocations, by file and line.
Lines = dict[tuple[str, int], tuple[int, int]]

_lock = threading.RLock()
_users = 0
_started_tracing = False


def _use_tracemalloc() -> bool:
    """Says whether it was tracing already."""
    import tracemalloc

    global _users, _started_tracing
    with _lock:
        _users += 1
        was_tracing = tracemalloc.is_tracing()
        if not was_tracing:
            _started_tracing = True
            tracemalloc.start()
        return was_tracing


def _release_tracemalloc() -> None:
    import tracemalloc

    global _users, _started_tracing
    with _lock:
        _users -= 1
        if _users == 0 and _started_tracing:
            _started_tracing = False
            tracemalloc.stop()


def _live_lines() -> Lines:
    import tracemalloc

    found: Lines = {}
    for each in tracemalloc.take_snapshot().statistics("lineno"):
        file, line = each.traceback[0].filename, each.traceback[0].lineno
        if file != tracemalloc.__file__ and not file.startswith(PACKAGE_FOLDER):
            found[file, line] = each.size, each.count
    return found


class Moment(NamedTuple):
    """Growth since the start. `rss` is without the memory of tracemalloc's own records."""

    rss: float
    lines: Lines


class PeakWatch:
    def __init__(self) -> None:
        import tracemalloc

        self._tracemalloc = tracemalloc
        self._before = _live_lines() if _use_tracemalloc() else {}
        self._next_snapshot = 0.0
        self._ticker = Ticker(self._look, _SECONDS_BETWEEN_LOOKS)
        self.highest = 0.0
        self.caught = Moment(0.0, {})
        self._first_rss = self._rss()
        self._first_traced = tracemalloc.get_traced_memory()[0]
        self._ticker.start()

    def _rss(self) -> float:
        return rss() - self._tracemalloc.get_tracemalloc_memory()

    def _look(self, is_last: bool = False) -> None:
        if not self._tracemalloc.is_tracing():
            return
        growth = self._rss() - self._first_rss
        self.highest = max(growth, self.highest)
        step = max(_LEAST_NOTABLE_BYTES, _NOTABLE_GROWTH * self.caught.rss)
        started = time.monotonic()
        if is_last:
            is_due = not growth < self.caught.rss - step
        else:
            is_due = growth > self.caught.rss + step and started >= self._next_snapshot
        if is_due:
            self.caught = Moment(growth, self._grown(_live_lines()))
            ended = time.monotonic()
            self._next_snapshot = ended + _PAUSE_FACTOR * (ended - started)

    def _grown(self, lines: Lines) -> Lines:
        grown = {}
        for place, (size, count) in lines.items():
            size_before, count_before = self._before.get(place, (0, 0))
            if size > size_before:
                grown[place] = size - size_before, max(0, count - count_before)
        return grown

    def take_last_look(self) -> None:
        self._ticker.stop()
        self._look(is_last=True)

    def close(self) -> float:
        """Gives the growth in traced bytes, or NaN if the program stopped tracemalloc."""
        tracing = self._tracemalloc.is_tracing()
        traced = self._tracemalloc.get_traced_memory()[0] - self._first_traced
        _release_tracemalloc()
        return traced if tracing else math.nan


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


after_fork_in_child(_renew_lock)
