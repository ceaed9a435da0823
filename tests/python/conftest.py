"""The package under test is the one in the build tree, for subprocesses too."""

import os
import signal
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("QRUSH_BUILD_DIR", ROOT / "build" / "dev")).resolve()

PATHS = [str(BUILD_DIR / "python"), str(Path(__file__).parent), str(ROOT / "examples")]
sys.path[:0] = PATHS
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*PATHS, os.environ.get("PYTHONPATH")]))

# A shell starts its background jobs with SIGINT ignored, where the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
