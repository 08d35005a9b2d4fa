"""A pytest plugin that saves what a test pipes into a command among the test's files."""

import subprocess
from pathlib import Path
from typing import Any

import pytest

from seeds import keep


@pytest.fixture(autouse=True)
def keep_stdin(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    run = subprocess.run

    def keep_and_run(*arguments: Any, **options: Any) -> Any:
        if isinstance(options.get("input"), bytes):
            keep(tmp_path.parent / "stdin", options["input"])
        return run(*arguments, **options)

    monkeypatch.setattr(subprocess, "run", keep_and_run)
