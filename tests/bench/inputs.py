"""The benchmark's inputs, made once and kept in the build folder."""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PERF_SAMPLES = 250_000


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
