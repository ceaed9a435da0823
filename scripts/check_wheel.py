"""Tries the installed qrush, on any system: check_wheel.py [MODULE...].

Each MODULE, such as torch or cv2, is imported before qrush in one process and after it in another.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import numpy as np

import qrush

TRAIN_PONG = "assert qrush.train('pong', steps=1200, learning_starts=1000).updates > 0"


def python(*words: str) -> None:
    subprocess.run([sys.executable, *words], check=True, timeout=600)


def check_contents() -> None:
    assert Path(qrush.__file__).is_relative_to(sys.prefix), qrush.__file__
    names = {file.name for file in metadata.files("qrush") or []}
    assert {"NOTICE.md", "GPL-2.0-only.txt"} <= names
    assert not any(name.endswith(".bin") for name in names), "it holds ROMs"


def check_training(other_modules: list[str]) -> None:
    python("-c", f"import qrush; {TRAIN_PONG}")
    for module in other_modules:
        python("-c", f"import {module}, qrush; {TRAIN_PONG}")
        python("-c", f"import qrush, {module}; {TRAIN_PONG}")
    assert qrush.train("Taxi-v4", steps=100).steps == 100
    assert qrush.train("lunarlander", steps=100).steps == 100


def check_resume_after_a_kill() -> None:
    train = ["-m", "qrush", "train", "cartpole", "--steps=20k", "--set=checkpoint_every=1000"]
    python(*train, "--out=whole")
    killed = Path("실행 1")
    with subprocess.Popen([sys.executable, *train, f"--out={killed}"]) as process:
        while process.poll() is None and not (killed / "summary.json").exists():
            time.sleep(0.001)
        process.kill()
    python("-m", "qrush", "resume", str(killed))
    state = np.float32([0.1, 0, -0.1, 0])
    assert np.array_equal(qrush.load(killed).q_values(state), qrush.load("whole").q_values(state))


def check_sweep_and_report() -> None:
    Path("grid.toml").write_text('envs = ["cartpole"]\nseeds = 2\nsettings.steps = 300\n')
    python("-m", "qrush", "sweep", "grid.toml", "--out=훑기 1")
    python("-m", "qrush", "report", "훑기 1", "--out=보고 1.html")
    assert "Chart.js" in Path("보고 1.html").read_text("utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="qrush 시험 ") as folder, contextlib.chdir(folder):
        check_contents()
        check_training(sys.argv[1:])
        check_resume_after_a_kill()
        check_sweep_and_report()
    print(f"qrush {qrush.__version__} works under Python {sys.version}")
