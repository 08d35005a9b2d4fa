"""Builds the native sample program, and runs the profilers that tests compare with."""

import shutil
import subprocess

import pytest

from support import SAMPLES


def produce(folder, *command):
    """A producer's output. The test is skipped where it is missing or not allowed to run."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        pytest.skip(f"{command[0]} does not work here: {done.stderr.strip()[:200]}")
    return done.stdout


def build_routes(folder):
    shutil.copy(SAMPLES / "routes.c", folder)
    produce(folder, "cc", "-O2", "-g", "-fno-omit-frame-pointer", "-oroutes", "routes.c", "-lm")
