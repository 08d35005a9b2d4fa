"""What programs rely on stays. Each list in tests/data/promised/ may only grow.

After adding a name, run this with PROFKIT_PROMISE=1 to add it to its list.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys

import pytest

from support import BUILD, ROOT, SAMPLES
from torch_traces import Trace

BIN = BUILD / "bin"
DATA = ROOT / "tests" / "data"


def output(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options).stdout


def c_names(folder):
    symbols = output("nm", "--dynamic", "--defined-only", BUILD / "lib" / "libanalysis.so")
    yield from re.findall(r" T (pa_\w+)", symbols)
    for header in (ROOT / "libanalysis" / "include" / "analysis").iterdir():
        yield from re.findall(r"^ +(PA_[A-Z_]+)(?:,| =)", header.read_text(), re.M)


def offered(*command, subject):
    return re.findall(r"^[^\t]+(?=\t)", output(*command, f"--complete={subject}"), re.M)


def options(folder):
    for tool in sorted(BIN.iterdir()):
        for words in [[], *([each] for each in offered(tool, subject="COMMAND"))]:
            start = " ".join([tool.name, *words])
            for letter in re.findall(r"^  (-\w),", output(tool, *words, "--help"), re.M):
                yield f"{start} {letter}"
            for option in offered(tool, *words, subject="-"):
                yield f"{start} {option}"
                if option != "--input-format" or tool.name == "profgraph":
                    for value in offered(tool, *words, subject=option):
                        yield f"{start} {option} {value}"


def key_paths(value, path):
    for item in value if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) else ():
            # A group's column is named after the group.
            if ":" not in key:
                yield f"{path}.{key}"
                yield from key_paths(inner, f"{path}.{key}")


def json_keys(folder):
    torch, dump = SAMPLES / "train.trace.json.gz", SAMPLES / "wordcount.prof"
    on_gpu = Trace()
    on_gpu.block("step", 0, 100)
    on_gpu.kernel("first", 10, 20, on_gpu.launch(5))
    on_gpu.kernel("second", 60, 70, on_gpu.launch(55))
    (folder / "gpu.json").write_text(on_gpu.text())
    reports = {
        **{view: [dump, "--view", view]
           for view in ("tree", "flat", "edges", "sections", "summary")},
        **{view: [folder / "gpu.json", "--view", view] for view in ("gpu", "gaps", "kernels")},
        **{view: [DATA / "trace-v1.1.bin", "--view", view]
           for view in ("blocks", "ticks", "series", "lines")},
        "points": [DATA / "trace-v1.1.bin", "--view", "series", "--per-instance"],
        "peek": [dump, "--peek", "main"], "leaks": [torch, "--view", "leaks"],
        "groups": [torch, "--view", "groups", "--group-by", "thread"],
    }
    for name, arguments in reports.items():
        report = json.loads(output(BIN / "profgraph", *arguments, "--format", "json"))
        yield from key_paths(report.pop("rows"), f"profgraph {name} rows")
        yield from key_paths(report, "profgraph ")
    history = folder / "history.db"
    history.write_bytes((DATA / "history-v1.db").read_bytes())
    for name, arguments in {
        "profdiff": [dump, dump, "--all"], "profdb list": [history],
        "profdb history": [history, "main"], "profdb changes": [history],
    }.items():
        tool, *words = name.split()
        report = json.loads(output(BIN / tool, *words, *arguments, "--format=json"))
        yield from key_paths(report, name + " ")


def sql_columns(folder):
    output(BIN / "profdb", "add", folder / "new.db", SAMPLES / "wordcount.prof", "--commit", "c")
    database = sqlite3.connect(folder / "new.db")
    for (view,) in list(database.execute("SELECT name FROM sqlite_master WHERE type = 'view'")):
        yield from (f"{view}.{row[1]}" for row in database.execute(f"PRAGMA table_info({view})"))


def python_names(folder):
    yield from output(sys.executable, "-c", """if True:
        import inspect, profkit
        def show(path, value):
            print(path)
            if callable(value) and not (isinstance(value, type) and issubclass(value, Exception)):
                for name in inspect.signature(value).parameters:
                    print(f"{path}({name})") if name != "self" else None
        for name in profkit.__all__:
            show(name, value := getattr(profkit, name))
            for member in vars(value) if isinstance(value, type) else ():
                if member[0] != "_":
                    show(f"{name}.{member}", getattr(value, member))
    """, env={"PYTHONPATH": str(ROOT / "tools" / "python")}).split()


@pytest.mark.parametrize("find", [c_names, options, json_keys, sql_columns, python_names])
def test_nothing_that_was_promised_is_gone(find, tmp_path):
    listing = DATA / "promised" / f"{find.__name__.replace('_', '-')}.txt"
    present = set(find(tmp_path))
    promised = set(listing.read_text().splitlines()) if listing.exists() else set()
    assert sorted(promised - present) == [], "these were promised, and are gone"
    if os.environ.get("PROFKIT_PROMISE"):
        listing.write_text("".join(f"{name}\n" for name in sorted(present)))
    else:
        assert sorted(present - promised) == [], "these are new: see this file's first lines"
