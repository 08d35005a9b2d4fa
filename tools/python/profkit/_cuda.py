"""The GPUs, through the torch that the program imported, and only once it has started CUDA."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, Optional

from ._basics import warn

Devices = Optional[Sequence[int]]


def _cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if hasattr(cuda, "is_initialized") and cuda and cuda.is_initialized() else None


def synchronize(devices: Devices = None) -> None:
    """By default the current device alone: waiting for another would start a context on it."""
    try:
        cuda = _cuda()
        if cuda is not None:
            for device in devices or [cuda.current_device()]:
                cuda.synchronize(device)
    except Exception as error:
        warn(f"cannot wait for the GPU: {error}", "synchronize")


def allocated_bytes(devices: Devices = None) -> Optional[float]:
    """None until CUDA has started, and NaN if the figure cannot be read."""
    try:
        cuda = _cuda()
        if cuda is None:
            return None
        return float(sum(map(cuda.memory_allocated, devices or range(cuda.device_count()))))
    except Exception as error:
        warn(f"cannot read the GPU's memory: {error}", "GPU memory")
        return float("nan")
