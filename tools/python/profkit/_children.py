"""Function profiles of multiprocessing's workers, added up by what each worker is for.

Each worker leaves a dump in a folder of the parent's. multiprocessing has no hooks for this, so
three of its functions are wrapped: the one that runs a worker, the one that tells a spawned worker
how to set itself up, and the one that ends a worker.
"""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable
from multiprocessing import popen_fork, spawn
from multiprocessing.process import BaseProcess
from typing import Any, Optional

from ._basics import PACKAGE_FOLDER, warn
from ._dumps import Dump
from ._functions import Profiler, write_whole
from ._wrapping import name_of

# Asks a worker for its dump. A process that does not expect this signal ignores it.
_REQUEST = getattr(signal, "SIGURG", None)
_LONGEST_WAIT_FOR_DUMP = 2.0

_ROLES_BY_TARGET = {
    "torch.utils.data._utils.worker._worker_loop": "DataLoader worker",
    "multiprocessing.pool.worker": "Pool worker",
    "concurrent.futures.process._process_worker": "ProcessPoolExecutor worker",
}


def under_role(role: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A caller for the function that is named after the role, so that the role is a root whose
    calls and time are measured like any other's."""

    def root(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    root.__code__ = root.__code__.replace(co_name=f"[{role}]", co_filename="~", co_firstlineno=0)
    return root


def _role_of(process: BaseProcess) -> str:
    target = getattr(process, "_target", None)
    if target is None:
        return f"{type(process).__name__} process"
    full_name = f"{getattr(target, '__module__', '')}.{name_of(target)}"
    return _ROLES_BY_TARGET.get(full_name, f"{name_of(target)} process")


class _WorkerProfiler(Profiler):
    def _finished(self) -> None:
        pass


class _Stowaway:
    """Unpickling it calls a function. It rides in the first data that a spawned worker gets."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self._call


class Children:
    """Once one exists, every worker of this process is profiled, and theirs in turn."""

    def __init__(self, with_builtins: bool, folder: Optional[str] = None) -> None:
        self._with_builtins = with_builtins
        self._folder = folder or tempfile.mkdtemp(prefix="profkit-")
        self._profiler: Optional[Profiler] = None
        self._wrap(BaseProcess, "_bootstrap", self._run_worker)
        self._wrap(popen_fork.Popen, "terminate", self._terminate)
        self._wrap(spawn, "get_preparation_data", self._add_stowaways)
        if folder:
            self._wrap(spawn, "prepare", self._prepare_worker)

    @staticmethod
    def _wrap(owner: object, name: str, around: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            return around(original, *arguments, **keywords)

        setattr(owner, name, wrapper)

    def _add_stowaways(self, original: Callable[[str], dict[str, Any]], name: str) -> Any:
        # The worker has not been given its parent's sys.path yet.
        find_package = f"import sys; sys.path.append({os.path.dirname(PACKAGE_FOLDER)!r})"
        stowaways = (_Stowaway(exec, find_package, {}),
                     _Stowaway(Children, self._with_builtins, self._folder))
        return {**original(name), "profkit": stowaways}

    def _mark_of(self, process_id: int) -> str:
        """The file that exists while a worker has a profile that it has not delivered."""
        return os.path.join(self._folder, f"{process_id}.running")

    def _deliver(self, *_: object) -> None:
        profiler, self._profiler = self._profiler, None
        if profiler is None:
            return
        profiler.__exit__(None, None, None)
        # The parent may have ended, and removed the folder.
        with contextlib.suppress(OSError):
            path = os.path.join(self._folder, f"{os.getpid()}-{time.time_ns()}.prof")
            write_whole(path, profiler.profile.dump.to_bytes())
            os.remove(self._mark_of(os.getpid()))

    def _profiled(self, role: str, function: Callable[[], Any]) -> Any:
        root = under_role(role, function)
        if _REQUEST is not None:
            signal.signal(_REQUEST, self._deliver)
        with contextlib.suppress(OSError):
            open(self._mark_of(os.getpid()), "wb").close()
        self._profiler = _WorkerProfiler(builtins=self._with_builtins)
        self._profiler.__enter__()
        try:
            return root()
        finally:
            self._deliver()

    def _prepare_worker(self, original: Callable[[Any], None], data: Any) -> None:
        self._profiled("worker start-up", functools.partial(original, data))

    def _run_worker(
        self, original: Callable[..., int], process: BaseProcess, *arguments: Any, **keywords: Any
    ) -> Any:
        run = functools.partial(original, process, *arguments, **keywords)
        return self._profiled(_role_of(process), run)

    def _terminate(self, original: Callable[[Any], None], process: Any) -> None:
        """A worker that is stuck in native code cannot answer, and is ended all the same."""
        mark = self._mark_of(process.pid)
        deadline = time.monotonic() + _LONGEST_WAIT_FOR_DUMP
        # Python misses a signal that comes just before a wait begins, so it is repeated.
        while _REQUEST and os.path.exists(mark) and time.monotonic() < deadline:
            if process.poll() is not None:
                break
            os.kill(process.pid, _REQUEST)
            time.sleep(0.005)
        original(process)

    def merged_with(self, own: Dump) -> Dump:
        """Ends the collecting."""
        whole = Dump()
        whole.add(own)
        names = sorted(os.listdir(self._folder))
        for name in names:
            if name.endswith(".prof"):
                with open(os.path.join(self._folder, name), "rb") as file:
                    whole.add(Dump.of_bytes(file.read()))
        if missing := sum(name.endswith(".running") for name in names):
            warn(f"the profile lacks {missing} of the workers: killed, or still running")
        shutil.rmtree(self._folder, ignore_errors=True)
        return whole
