import json
import os
import subprocess

import pytest

from support import BUILD


class Tool:
    """Runs one of the commands in a test's own folder."""

    def __init__(self, name, folder):
        self.program = str(BUILD / "bin" / name)
        self.folder = folder

    def run(self, *arguments, stdin=b"", env=None, status=0):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            timeout=120,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def text(self, *arguments, **options):
        return self.run(*arguments, **options).stdout

    def json(self, *arguments, **options):
        return json.loads(self.text(*arguments, "--format", "json", **options))

    def flat(self, *arguments, **options):
        """The flat view's rows by function name, which must then be unique."""
        rows = self.json(*arguments, "--view", "flat", **options)["rows"]
        by_name = {row["name"]: row for row in rows}
        assert len(by_name) == len(rows)
        return by_name

    def error(self, *arguments, **options):
        """The one line that a failing command writes."""
        done = self.run(*arguments, status=2, **options)
        assert done.stdout == ""
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stderr


@pytest.fixture
def profgraph(tmp_path):
    return Tool("profgraph", tmp_path)


@pytest.fixture
def profdiff(tmp_path):
    return Tool("profdiff", tmp_path)


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file in the test's folder, and gives its name."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_file


@pytest.fixture
def plain_environment(monkeypatch, tmp_path):
    """Without the user's git settings, a repository around the test, or a CI service's branch."""
    branches = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BRANCH_NAME")
    for name in (*branches, *(name for name in os.environ if name.startswith("GIT_"))):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@localhost")
