"""The benchmark's inputs, made once and kept in the build folder."""

import math
import random
import shutil
import struct
import subprocess
import sys
import zlib
from array import array
from pathlib import Path

HERE = Path(__file__).resolve().parent
PERF_SAMPLES = 250_000
SERIES, POINTS, POINTS_IN_CHUNK = 16, 1_000_000, 10_000


class Unavailable(Exception):
    """This machine cannot make an input or run a peer."""


def require(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise Unavailable(f"{program} is not installed")
    return path


def generated(folder: Path, kind: str, scale: int = 1) -> Path:
    path = folder / f"{kind}-x{scale}"
    if not path.exists():
        print(f"Writing {path}", file=sys.stderr)
        unfinished = path.with_suffix(".part")
        maker = [sys.executable, str(HERE / "make_large.py")]
        subprocess.run([*maker, kind, str(unfinished), "--scale", str(scale)], check=True)
        unfinished.rename(path)
    return path


def recorded_with_perf(folder: Path) -> Path:
    """Frame-pointer stacks of a program that walks a large generated call graph."""
    path = folder / "perf.data"
    if path.exists():
        return path
    print(f"Recording {path}", file=sys.stderr)
    source, program, unfinished = folder / "walk.c", folder / "walk", folder / "perf.part"
    source.write_text(call_graph_program(functions=4000, seconds=PERF_SAMPLES // 10_000 + 3))
    flags = ["-O1", "-fno-omit-frame-pointer", "-fno-inline"]
    subprocess.run([require("cc"), *flags, str(source), "-o", str(program)], check=True)
    record = [require("perf"), "record", "-q", "-N", "-e", "cpu-clock", "-F", "10000", "-g"]
    if subprocess.run([*record, "-o", str(unfinished), str(program)]).returncode != 0:
        raise Unavailable("the kernel does not let perf record")
    unfinished.rename(path)
    return path


def call_graph_program(functions: int, seconds: int) -> str:
    lines = ["#include <time.h>", "static unsigned long state = 1;"]
    lines.append("#define STEP (state = state * 6364136223846793005UL + 1, state >> 40)")
    for f in reversed(range(functions)):
        callees = [g for g in (f + 90 + f % 7, f + 130 + f % 53, f + 170 + f % 31) if g < functions]
        body = f"for (int i = 0; i < {20 + f % 80}; i++) STEP;"
        for rank, callee in enumerate(callees):
            body += f" if (STEP % 100 < {(92, 12, 4)[rank]}) f{callee}();"
        lines.append(f"static void f{f}(void) {{ {body} }}")
    entries = " ".join(f"f{f}();" for f in range(90))
    loop = f"while (clock() < {seconds}L * CLOCKS_PER_SEC) {{ {entries} }}"
    lines.append(f"int main(void) {{ {loop} }}")
    return "\n".join(lines) + "\n"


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
