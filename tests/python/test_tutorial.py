"""The tutorials' commands, in order, as a reader types them; the long ones are cut short."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from conftest import ROOT
from test_command import qrush as native
from test_suite import TINY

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


def test_an_idea_becomes_figures_over_three_games_and_three_seeds():
    text = (ROOT / "docs" / "paper.md").read_text()
    commands = re.findall(r"(?m)^qrush (.+)", text.replace("\\\n", ""))
    assert [line.split()[0] for line in commands] == ["suite", "suite", "report"]
    printed = [native(f"{line} {TINY}" if "suite" in line else line).stdout for line in commands]
    assert all(re.search(r"\natari-3-val: \d", table) for table in printed[:2])

    named = re.findall(r"`([\w-]+\.(?:svg|csv))`", text)
    assert len(named) == 7
    for name in named:
        assert "20-step returns" in Path("returns-figures", name).read_text()
    last_point = Path("returns-figures/iqm-by-step.csv").read_text().splitlines()[-1].split(",")
    assert float(last_point[3]) <= float(last_point[4]) and last_point[5] == "9"
