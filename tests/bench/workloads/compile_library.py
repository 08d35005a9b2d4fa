"""Work for a profiler: imports the standard library, then parses and rewrites some of its files."""

import ast
import importlib
import sys
import warnings
from pathlib import Path

ACTS_WHEN_IMPORTED = {"antigravity", "idlelib", "this", "turtledemo"}


def run(file_count: int) -> list[ast.Module]:
    warnings.simplefilter("ignore")
    for name in sorted(sys.stdlib_module_names - ACTS_WHEN_IMPORTED):
        try:
            importlib.import_module(name)
        except ImportError:
            continue
    paths = sorted(Path(ast.__file__).parent.glob("*.py"))[:file_count]
    trees = [ast.parse(path.read_bytes()) for path in paths]
    for tree in trees:
        compile(ast.unparse(tree), "rewritten", "exec")
    return trees


if __name__ == "__main__":
    run(int(sys.argv[1]))
