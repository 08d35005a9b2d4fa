"""Seeded histories of a small program."""

import marshal
import math
import random

from tool import Tool

COSTS = {"parse": 0.3, "price": 0.2, "route": 0.15, "render": 0.1, "query": 0.08, "check": 0.06,
         "log": 0.04, "sort": 0.03, "hash": 0.02, "send": 0.01}


def flat_dump(costs, calls=None, folder="/app"):
    """`main` calls each function, 100 times unless `calls` says otherwise."""
    main = (f"{folder}/main.py", 1, "main")
    stats = {main: (1, 1, 0.001, 0.001 + sum(costs.values()), {})}
    for name, cost in costs.items():
        count = (calls or {}).get(name, 100)
        figures = (count, count, cost, cost)
        stats[f"{folder}/work.py", 1 + len(stats), name] = (*figures, {main: figures})
    return marshal.dumps(stats)


class History(Tool):
    def __init__(self, folder, seed=1):
        super().__init__("profdb", folder)
        self.rng = random.Random(seed)
        self.file_count = self.commit_count = 0

    def files(self, count, costs=COSTS, calls=None, slowness=1, noise=0.03, folder="/app"):
        """Each run has its own speed, and each function its own noise on top."""
        names = []
        for _ in range(count):
            speed = slowness * math.exp(self.rng.gauss(0, 3 * noise))
            noisy = {name: cost * speed * math.exp(self.rng.gauss(0, noise))
                     for name, cost in costs.items()}
            self.file_count += 1
            names.append(f"run{self.file_count}.prof")
            (self.folder / names[-1]).write_bytes(flat_dump(noisy, calls, folder))
        return names

    def commits(self, count, costs=COSTS, *options, runs=1, **more):
        """Commits are c0, c1 and so on."""
        for _ in range(count):
            self.add(*self.files(runs, costs, **more), *options)
        return self

    def add(self, *arguments):
        self.commit_count += 1
        return self.run("add", "h.db", "--commit", f"c{self.commit_count - 1}", *arguments)

    def rows(self, command, *arguments, **options):
        return self.json(command, "h.db", *arguments, **options)["rows"]

    def sql(self, query):
        return [tuple(row.values()) for row in self.rows("sql", query)]

    def changes(self, *arguments, status=0):
        """Without those of the total and of the machine."""
        rows = self.rows("changes", *arguments, status=status)
        return [row for row in rows if not row["name"].startswith("[")]


def scaled(**factors):
    return {name: cost * factors.get(name, 1) for name, cost in COSTS.items()}
