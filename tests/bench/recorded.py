"""Inputs that real profilers record on this machine."""

import os
import subprocess
import sys
from pathlib import Path

from inputs import HERE, Unavailable, cached, require

WORKLOADS = HERE / "workloads"
PYTHON_WORK = str(WORKLOADS / "compile_library.py")
SNAPSHOT = """import runpy, sys, tracemalloc
run = runpy.run_path(sys.argv[1])["run"]
tracemalloc.start(25)
trees = run(40)
tracemalloc.take_snapshot().dump(sys.argv[2])"""


def record(command: list[str]) -> None:
    run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if run.returncode != 0:
        raise Unavailable(f"{Path(command[0]).name} could not record: {run.stderr.strip()}")


def call_graph_program(functions: int) -> str:
    """Walks a large call graph at random, for as many seconds as its argument says."""
    lines = ["#include <stdlib.h>", "#include <time.h>", "static unsigned long state = 1;"]
    lines.append("#define STEP (state = state * 6364136223846793005UL + 1, state >> 40)")
    for f in reversed(range(functions)):
        callees = [g for g in (f + 90 + f % 7, f + 130 + f % 53, f + 170 + f % 31) if g < functions]
        body = f"for (int i = 0; i < {20 + f % 80}; i++) STEP;"
        for rank, callee in enumerate(callees):
            body += f" if (STEP % 100 < {(92, 12, 4)[rank]}) f{callee}();"
        lines.append(f"static void f{f}(void) {{ {body} }}")
    entries = " ".join(f"f{f}();" for f in range(90))
    loop = f"while (clock() < atol(argv[1]) * CLOCKS_PER_SEC) {{ {entries} }}"
    lines.append(f"int main(int argc, char **argv) {{ {loop} }}")
    return "\n".join(lines) + "\n"


def walker(folder: Path) -> Path:
    compiler = [require("cc"), "-O1", "-fno-omit-frame-pointer", "-fno-inline", "-x", "c", "-"]
    source = call_graph_program(functions=4000).encode()
    return cached(
        folder / "walker",
        lambda out: subprocess.run([*compiler, "-o", out], input=source, check=True),
    )


def perf_data(path: Path, how: list[str], work: list[str]) -> Path:
    command = [require("perf"), "record", "-q", "-N", "-e", "cpu-clock", *how]
    return cached(path, lambda out: record([*command, "-o", str(out), *work]))


def frame_pointer_samples(folder: Path, scale: int = 1) -> Path:
    work = [str(walker(folder)), str(28 * scale)]
    return perf_data(folder / f"perf-x{scale}.data", ["-F", "10000", "-g"], work)


def dwarf_samples(folder: Path, scale: int = 1) -> Path:
    work = [str(walker(folder)), str(10 * scale)]
    how = ["-F", "2000", "--call-graph", "dwarf"]
    return perf_data(folder / f"perf-dwarf-x{scale}.data", how, work)


def dwarf_samples_of_python(folder: Path) -> Path:
    how = ["-F", "4000", "--call-graph", "dwarf"]
    return perf_data(folder / "perf-python.data", how, [sys.executable, PYTHON_WORK, "200"])


def cprofile_dump(folder: Path) -> Path:
    command = [sys.executable, "-m", "cProfile", "-o"]
    path = folder / "python.prof"
    return cached(path, lambda out: record([*command, str(out), PYTHON_WORK, "40"]))


def tracemalloc_snapshot(folder: Path) -> Path:
    command = [sys.executable, "-c", SNAPSHOT, PYTHON_WORK]
    return cached(folder / "python.tracemalloc", lambda out: record([*command, str(out)]))


def go_allocations(folder: Path) -> Path:
    command = [require("go"), "run", str(WORKLOADS / "check_types.go")]
    return cached(folder / "go.pb.gz", lambda out: record([*command, str(out)]))


def callgrind_of_compiler(folder: Path) -> Path:
    """Every instruction and jump of gcc's compiler proper, as KCachegrind's users record them."""
    compiler = subprocess.check_output([require("gcc"), "-print-prog-name=cc1"], text=True).strip()
    source = folder / "compiled.c"
    valgrind = [require("valgrind"), "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes"]

    def make(out: Path) -> None:
        subprocess.check_call(["gcc", "-E", str(HERE / "launch.c"), "-o", str(source)])
        work = [compiler, "-quiet", "-fpreprocessed", "-O3", "-g", str(source), "-o", os.devnull]
        record([*valgrind, "--separate-callers=2", f"--callgrind-out-file={out}", *work])

    return cached(folder / "compiler.callgrind", make)
