"""Writing in time in a multiprocessing worker, which ends without running atexit's functions.

A pool ends its workers with SIGTERM as soon as it has their results. A handler for that signal
would keep a worker that is stuck in native code from dying. So a worker writes before it sends
anything, and before it waits for a task.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from ._basics import is_worker

_is_hooked = False


def _precede(owner: type, name: str, step: Callable[[], None]) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def preceded(*arguments: Any, **keywords: Any) -> Any:
        step()
        return method(*arguments, **keywords)

    setattr(owner, name, preceded)


def watch_for_end(hand_over: Callable[[], None], end: Callable[[], None]) -> None:
    """The hooks stay in a forked child, so the two functions must find that process's session."""
    global _is_hooked
    if not is_worker():
        return
    from multiprocessing import connection, queues, util

    def end_with_worker(_: object = None) -> None:
        util.Finalize(None, end, exitpriority=-100)

    end_with_worker()
    if not _is_hooked:
        _is_hooked = True
        # A worker drops the finalizers that were made while it imported the main module.
        util.register_after_fork(sys.modules[__name__], end_with_worker)
        _precede(connection.Connection, "send", hand_over)
        _precede(connection.Connection, "send_bytes", hand_over)
        _precede(queues.SimpleQueue, "get", hand_over)
