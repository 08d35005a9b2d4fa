"""Function profiles, taken by cProfile."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any, Optional, TypeVar

from . import _session as session
from ._basics import IS_ON, PACKAGE_FOLDER, after_fork_in_child, warn
from ._dumps import Dump, Key
from ._reports import Path, Report
from ._wrapping import name_of

Result = TypeVar("Result")

DUMP_ENDINGS = (".prof", ".pstats", ".pstat")
_DISABLE = ("~", 0, "<method 'disable' of '_lsprof.Profiler' objects>")
_GET_STATS = ("~", 0, "<method 'getstats' of '_lsprof.Profiler' objects>")
# Whose functions are the last that a profile sees, on their way to stop it.
_STOPPING_FILES = {
    os.path.join(PACKAGE_FOLDER, name) for name in ("_functions.py", "_children.py", "_run.py")
}
# No path holds it, so it can mark the files of the functions that a filter rejects.
_REJECTED = "\x01rejected:"

# By thread; from Python 3.12 one profiler covers all threads.
_running: dict[int, Any] = {}


def _thread() -> int:
    return 0 if sys.version_info >= (3, 12) else threading.get_ident()


def write_whole(path: Path, content: bytes) -> None:
    """A failure leaves an earlier file as it was."""
    final = os.path.realpath(path)
    if os.path.exists(final) and not os.path.isfile(final):
        with open(path, "wb") as stream:
            stream.write(content)
        return
    draft = f"{final}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb") as stream:
            stream.write(content)
        os.replace(draft, final)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


class Profile(Report):
    """A function profile. Beside profgraph's options, its methods take two callables.

    `clean_path` maps each file's path to the one to show. `filter` gets each row of the flat view,
    and the functions that it rejects are hidden, their cost going to their callers.
    """

    def __init__(self, label: str, dump: Dump) -> None:
        super().__init__(label, lambda: [dump.to_bytes()], "flat")
        self.dump = dump

    def _input(self, options: dict[str, Any]) -> Iterable[bytes]:
        dump = self.dump
        if clean := options.pop("clean_path", None):
            dump = dump.renamed(functools.partial(_cleaned, clean))
        if accepts := options.pop("filter", None):
            rows = Profile(self._label, dump).rows("flat")
            rejected = {_as_in_json(row["file"], row["line"], row["name"])
                        for row in rows if not accepts(row)}
            if rejected:
                dump = dump.renamed(functools.partial(_marked, rejected))
                hidden = options.get("hide") or []
                options["hide"] = [*(hidden if isinstance(hidden, list) else [hidden]), _REJECTED]
        return [dump.to_bytes()]

    def save(self, path: Path, **options: Any) -> None:
        """As Report.save. A plain dump needs none of profkit's commands."""
        if IS_ON and os.fspath(path).lower().endswith(DUMP_ENDINGS) and not options:
            write_whole(path, self.dump.to_bytes())
        else:
            super().save(path, **options)

    def add_to_trace(self) -> None:
        session.add_part("functions", self.dump.to_bytes)


def _cleaned(clean: Callable[[str], object], key: Key) -> Key:
    return key if key[0] == "~" else (str(clean(key[0])), key[1], key[2])


def _marked(rejected: set[Key], key: Key) -> Key:
    return (_REJECTED + key[0], key[1], key[2]) if _as_in_json(*key) in rejected else key


def _as_in_json(file: Optional[str], line: Optional[int], name: str) -> Key:
    def spelled(text: str) -> str:
        return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")

    return (spelled(file or "~"), line or 0, spelled(name))


class Profiler:
    """Profiles a `with` statement or a call, with cProfile's options. The result is `profile`."""

    def __init__(
        self, timer: Optional[Callable[[], float]] = None, timeunit: float = 0.0,
        subcalls: bool = True, builtins: bool = True, *, label: str = "profile",
    ) -> None:
        self._clock = () if timer is None else (timer, timeunit)
        self._subcalls, self._builtins = subcalls, builtins
        self._label = label
        self._own: Any = None
        self._outer: Any = None
        self._before: list[Any] = []
        self.profile = Profile(label, Dump())

    def run(self, function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Result:
        with self:
            return function(*arguments, **keywords)

    def __enter__(self) -> Profiler:
        if not IS_ON:
            return self
        from _lsprof import Profiler as CProfile  # type: ignore[import]

        other = _running.get(_thread()) or sys.getprofile()
        if isinstance(other, CProfile):
            # A second one would end the first, so this profile is what the first gains meanwhile.
            self._outer = other
            self._before = other.getstats()
            return self
        try:
            if other is not None:
                raise ValueError("another profiling tool is already active")
            self._own = _running[_thread()] = CProfile(*self._clock)
            self._own.enable(self._subcalls, self._builtins)
        except ValueError as error:
            self._own = None
            _running.pop(_thread(), None)
            warn(f"cannot profile {self._label}: {error}")
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._own is not None:
            self._own.disable()
            entries = self._own.getstats()
        elif self._outer is not None:
            entries = self._outer.getstats()
        else:
            return
        self._collect(entries)

    def _collect(self, entries: list[Any]) -> None:
        dump = Dump.of_entries(entries)
        dump.add(Dump.of_entries(self._before), -1)
        dump.drop_roots(lambda key: key[0] in _STOPPING_FILES or key in (_DISABLE, _GET_STATS))
        self.profile = Profile(self._label, dump)
        own, self._own, self._outer, self._before = self._own, None, None, []
        # After a fork the profile is the parent's.
        if own is not None and _running.pop(_thread(), None) is own:
            self._finished()

    def _finished(self) -> None:
        self.profile.add_to_trace()


def profile(
    function: Callable[..., Result], /, *arguments: Any,
    timer: Optional[Callable[[], float]] = None, timeunit: float = 0.0,
    subcalls: bool = True, builtins: bool = True, **keywords: Any,
) -> tuple[Result, Profile]:
    """Calls the function under cProfile, and gives its result and its profile.

    The four named keywords are cProfile's. `Profiler.run` passes every keyword to the function.
    """
    profiler = Profiler(timer, timeunit, subcalls, builtins, label=name_of(function))
    return profiler.run(function, *arguments, **keywords), profiler.profile


def _stop_inherited() -> None:
    inherited = _running.get(_thread())
    _running.clear()
    if inherited is not None:
        inherited.disable()


after_fork_in_child(_stop_inherited)
