"""pstats dumps of runs whose every call is known."""

import marshal
import random
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Call:
    name: str
    own: float = 0.0
    callees: list = field(default_factory=list)


def call(name, own=0.0, *callees):
    return Call(name, own, list(callees))


def key_of(name):
    """'f' is in /app/f.py, 'path:f' in that path, and '<f>' is a built-in."""
    if name.startswith("<") and name.endswith(">"):
        return "~", 0, name
    path, _, function = name.rpartition(":")
    return path or f"/app/{name}.py", 1, function


def stats_of(*roots):
    """Adds calls up as cProfile does: one made inside another of its kind adds no cumulative."""
    figures = {}
    running = Counter()

    def visit(caller, made):
        keys = [(None, made.name)] + ([(caller, made.name)] if caller else [])
        running.update(keys)
        whole = made.own + sum(visit(made.name, callee) for callee in made.callees)
        running.subtract(keys)
        for key in keys:
            outermost = not running[key]
            calls, primitive, own, cumulative = figures.get(key, (0, 0, 0.0, 0.0))
            figures[key] = (
                calls + 1, primitive + outermost, own + made.own, cumulative + whole * outermost
            )
        return whole

    for root in roots:
        visit(None, root)
    stats = {
        key_of(name): (primitive, calls, own, cumulative, {})
        for (caller, name), (calls, primitive, own, cumulative) in figures.items()
        if caller is None
    }
    for (caller, name), edge in figures.items():
        if caller:
            stats[key_of(name)][4][key_of(caller)] = edge
    return stats


def dump_of(*roots):
    return marshal.dumps(stats_of(*roots))


def stacks_of(*roots):
    """The self time of each stack, as a tuple of names."""
    weights = Counter()
    pending = [((), root) for root in roots]
    while pending:
        above, made = pending.pop()
        weights[(*above, made.name)] += made.own
        pending += [((*above, made.name), callee) for callee in made.callees]
    return weights


def random_run(seed, cycles=True):
    """The root calls of a run over a random graph, with several roots and shared callees."""
    rng = random.Random(seed)
    count = rng.randint(2, 12)
    callees = [
        [g for g in range(count) if rng.random() < (0.4 if g > f else 0.12 * cycles)]
        for f in range(count)
    ]

    def make(f, depth):
        made = callees[f] if depth < 6 else []
        chosen = rng.choices(made, k=rng.randint(0, 3)) if made else []
        return Call(f"f{f}", rng.randint(1, 1000) / 1000, [make(g, depth + 1) for g in chosen])

    return [make(rng.randrange(count) if i else 0, 0) for i in range(rng.randint(1, 4))]


def shop():
    """10 s in all. `query` has two callers, and `sorted` calls back into the user's code."""
    library = "/env/lib/python3.12/site-packages/db/client.py"
    return call(
        "main",
        1,
        call("load", 0.5, call(f"{library}:query", 1, call("<recv>", 3))),
        call("save", 0.5, call(f"{library}:query", 1, call("<recv>", 1))),
        call("rank", 0.25, call("<sorted>", 0.75, call("score", 0.5), call("score", 0.5))),
    )
