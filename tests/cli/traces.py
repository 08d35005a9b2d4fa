"""Chrome traces written by hand. Their times are microseconds."""

import json

from support import tree_rows


def span(name, start, end, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": start, "dur": end - start, **more}


def mark(phase, time, **more):
    return {"ph": phase, "pid": 1, "tid": 1, "ts": time, **more}


def launch(correlation, start, end, name="cudaLaunchKernel", **more):
    return span(name, start, end, cat="cuda_runtime", args={"correlation": correlation}, **more)


def kernel(name, correlation, start, end, cat="kernel", stream=7):
    args = {"device": 0, "stream": stream, "correlation": correlation}
    return span(name, start, end, cat=cat, pid=0, tid=stream, args=args)


def counter(name, time, **values):
    return mark("C", time, name=name, args=values)


def named(kind, name, pid=1, tid=1):
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def trace(*events, **keys):
    return json.dumps({**keys, "traceEvents": events})


def microseconds(seconds):
    return round(seconds * 1e6, 3)


def figures(row):
    return microseconds(row["self"]), microseconds(row["cumulative"]), row["calls"]


def tree_of(profgraph, *arguments):
    """Self time, cumulative time and calls, by path."""
    tree = profgraph.json(*arguments, "--view", "tree", "--all")
    return {path: figures(row) for path, row in tree_rows(tree).items()}
