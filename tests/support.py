"""Helpers that tests of several stages use."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
OUTSIDE = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "driftfloor.monitor"]


def outside(name):
    """A file that we may read but not ship; the test is skipped on a machine that has none of them."""
    if not OUTSIDE.is_dir():
        pytest.skip(f"the outside file {name} is not on this machine")
    assert (OUTSIDE / name).exists(), f"the outside files are here, but {name} is not among them"
    return OUTSIDE / name


def run(*arguments, code=0, **options):
    """Runs the real command line, and checks its exit code and that it shows no traceback."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done
