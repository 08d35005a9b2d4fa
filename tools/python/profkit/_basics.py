"""What every part of the package shares: the switch, the clock, and warnings that cannot raise."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from typing import Any

IS_ON = os.environ.get("PROFKIT") != "0"
PACKAGE_FOLDER = os.path.dirname(__file__)

# On Linux this is CLOCK_MONOTONIC, which profrec and the C library record by.
now = time.perf_counter_ns

_warned: set[str] = set()


def warn(message: str, topic: str = "") -> None:
    """Says it once for each topic. The warnings module would raise under `-W error`."""
    if (topic or message) in _warned:
        return
    _warned.add(topic or message)
    try:
        sys.stderr.write(f"profkit: {message}\n")
    except (AttributeError, OSError, ValueError):
        pass


def text_of(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def is_worker() -> bool:
    """Whether multiprocessing started this process, or is importing the main module to do so."""
    module = sys.modules.get("multiprocessing.process")
    return module is not None and (
        module.parent_process() is not None or hasattr(module.current_process(), "_inheriting")
    )


def process_name() -> str:
    if is_worker():
        return text_of(sys.modules["multiprocessing.process"].current_process().name)
    script = os.path.basename(sys.argv[0]) if getattr(sys, "argv", None) else ""
    return script if script and not script.startswith("-") else "python"


def ipython_shell() -> Any:
    """None outside IPython and Jupyter."""
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_shell and get_shell()


def after_fork_in_child(action: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)
