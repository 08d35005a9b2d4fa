"""Reports on what the program and its workers have captured so far."""

from __future__ import annotations

from typing import Any

from . import _chunks as chunks
from . import _session as session
from ._basics import process_name, warn
from ._lines import line_report
from ._reports import Destination, Report
from ._tools import ToolError

_LEVELS: dict[str, dict[str, Any]] = {
    "global": {"view": "blocks"},
    "block": {"view": "ticks", "per_instance": True, "all": True},
    "lines": {"view": "lines"},
}

_cleared_until = 0


def clear() -> None:
    """Leaves the blocks that have ended out of later reports. A trace keeps them."""
    global _cleared_until
    _cleared_until = session.mark()


def forget_clearing() -> None:
    global _cleared_until
    _cleared_until = 0


def is_on_timeline(chunk: chunks.Chunk) -> bool:
    return chunk.type in (chunks.SPANS, chunks.SERIES)


def captured() -> Report:
    """The blocks and counters of this process and its workers, since `clear` and until now."""
    start, end = _cleared_until, session.mark()
    return Report(process_name(), lambda: session.excerpt(is_on_timeline, start, end), "blocks")


def report(level: str = "global", *, file: Destination = None, **options: Any) -> None:
    """Prints the blocks added up by path ("global"), each instance with its ticks ("block"), or the
    functions under `profkit.lines` ("lines"). It takes profgraph's options as keywords."""
    if level not in _LEVELS:
        raise ValueError(f"the level is one of {', '.join(_LEVELS)}, not {level!r}")
    subject = line_report() if level == "lines" else captured()
    try:
        subject.print(file=file, **{**_LEVELS[level], **options})
    except ToolError as error:
        warn(f"cannot print the report: {error}")
