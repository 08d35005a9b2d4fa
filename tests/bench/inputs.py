"""The benchmark's inputs, made once and kept in the build folder."""

import math
import os
import random
import shutil
import struct
import subprocess
import sys
import zlib
from array import array
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
SERIES, POINTS, POINTS_IN_CHUNK = 16, 1_000_000, 10_000


class Unavailable(Exception):
    """This machine cannot make an input or run a peer."""


def require(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise Unavailable(f"{program} is not installed")
    return path


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write the file, unless an earlier run finished it."""
    if not path.exists():
        print(f"Writing {path}", file=sys.stderr)
        unfinished = path.with_name(f"{path.name}.{os.getpid()}.part")
        try:
            make(unfinished)
            unfinished.rename(path)
        finally:
            unfinished.unlink(missing_ok=True)
    return path


def generated(folder: Path, kind: str, scale: float = 1) -> Path:
    maker = [sys.executable, str(HERE / "make_large.py"), "--scale", str(scale), kind]
    return cached(folder / f"{kind}-x{scale}", lambda out: subprocess.check_call([*maker, out]))


def sealed(content: bytes) -> bytes:
    return content + struct.pack("<I", zlib.crc32(content))


def table(kind: int, size: int, records: bytes, subject: int = 0) -> bytes:
    return struct.pack("<HHII", kind, size, len(records) // size, subject) + records


def long_series(folder: Path) -> tuple[Path, Path]:
    """The same noisy series as a trace.bin (see docs/trace-format.md), and as bare doubles."""
    trace, bare = folder / "series.bin", folder / "series.doubles"
    if trace.exists():
        return trace, bare
    print(f"Writing {trace}", file=sys.stderr)
    rng, unfinished = random.Random(1), folder / "series.part"
    with unfinished.open("wb") as out, bare.open("wb") as values:
        out.write(sealed(b"\x89PKT\r\n\x1a\n" + struct.pack("<HH", 1, 0)))
        numbers = iter(range(2**32))

        def put_chunk(kind: int, payload: bytes) -> None:
            header = b"\x89PKC" + struct.pack("<HHIIQ", kind, 0, len(payload), next(numbers), 1)
            out.write(sealed(header) + sealed(payload))

        put_chunk(1, table(6, 16, bytes(16)))
        for series in range(SERIES):
            about = table(1, 1, f"load{series}\0percent\0".encode())
            about += table(8, 24, struct.pack("<IIIId", series, 1, 2, 0, 100))
            for first in range(0, POINTS, POINTS_IN_CHUNK):
                steps = range(first, first + POINTS_IN_CHUNK)
                loads = [50 + 30 * math.sin(i / 5e4 + series) + 20 * rng.random() for i in steps]
                array("d", loads).tofile(values)
                points = [struct.pack("<qd", i * 50_000_000, load) for i, load in zip(steps, loads)]
                put_chunk(4, about + table(9, 16, b"".join(points), subject=1))
        put_chunk(2, b"")
    unfinished.rename(trace)
    return trace, bare
