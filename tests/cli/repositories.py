"""Small git repositories."""

import subprocess


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q")
        self.git("symbolic-ref", "HEAD", "refs/heads/main")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(content)
        return self

    def commit(self, files=None, branch=None):
        if branch:
            self.git("checkout", "-qb", branch)
        self.write(files or {}).git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Of everything in the folder, git's own files included."""
        return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
                for path in [self.folder, *self.folder.rglob("*")]}
