"""The tutorial's commands, in order, as a reader types them; the long ones are cut short."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from conftest import ROOT

CUT_SHORT = {
    "train": ["--steps=300", "--threads=1"],
    "play": ["--video=shown.mp4", "--to-step=2"],
}


def test_every_command_runs():
    text = (ROOT / "docs" / "tutorial.md").read_text()
    Path("models").symlink_to(ROOT / "models")
    Path("examples").mkdir()
    grid = (ROOT / "examples" / "grid.toml").read_text()
    Path("examples/grid.toml").write_text(re.sub(r"(?m)^steps = .*", "steps = 100", grid))

    assert not re.search(r"`--(set|preset)", text), "a flag needs its whole command"
    commands = [shlex.split(words) for words in re.findall(r"\./run ([^`\n]+)", text)]
    assert {words[0] for words in commands} == {"train", "eval", "play", "report", "sweep"}
    for words in commands:
        short = [*words, *CUT_SHORT.get(words[0], [])]
        result = subprocess.run([sys.executable, "-m", "qrush", *short], capture_output=True)
        assert result.returncode == 0, (words, result.stderr)
