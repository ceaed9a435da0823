"""`qrush suite`: its runs, its table, and what it does when it is run again."""

import json
import re
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from test_command import command
from test_command import qrush as native

from qrush._native import core

TINY = (
    "--set hidden=8 --set convolutions=[[4,8,8]] --set num_envs=1 --set replay_capacity=1000 "
    "--set learning_starts=100 --set max_episode_frames=120 --steps 200"
)
VECTORS = "--set hidden=8 --set eval_every=0"


def table_of(result):
    """The rows by game and seed, and the last line."""
    rows, index = result.stdout.split("\n\n")
    return {tuple(row.split()[:2]): row.split()[2:] for row in rows.splitlines()[1:]}, index.strip()


def config_of(run):
    return tomllib.loads(Path(run, "config.toml").read_text())


def summary_of(run):
    return json.loads(Path(run, "summary.json").read_text())


def files_of(directory):
    return {file: file.stat().st_mtime_ns for file in Path(directory).rglob("*")}


def test_each_run_is_the_one_that_train_makes_and_is_made_once():
    line = f"suite Pong,breakout {TINY} --seeds 1,2 --jobs 3 --label 1e-3"
    first = native(line)
    suite = Path("runs/pong+breakout-1e-3")
    native(f"train ALE/Breakout-v5 {TINY} --seed 2 --label 1e-3 --threads 1 --out alone")
    run = suite / "breakout/seed-2"
    assert (run / "model.safetensors").read_bytes() == Path("alone/model.safetensors").read_bytes()
    assert (config_of(run)["sticky_actions"], config_of(run)["label"]) == (0.25, "1e-3")
    rows, index = table_of(first)
    assert list(rows) == [(g, s) for g in ("pong", "breakout") for s in ("1", "2", "mean")]
    assert re.fullmatch(r"median % of human: \S+\d \(by seed: \S+\d, \S+\d\)", index)

    before = files_of(suite)
    again = native(line)
    assert (again.stdout, again.stderr, files_of(suite)) == (first.stdout, "", before)


def finished_suite(name, scores, steps):
    """Runs with a game every 10,000 steps, which score `scores[game](step, seed)`."""
    native(f"train ALE/Pong-v5 {TINY} --steps {steps} --time-limit 0.001 --out model")
    config = Path("model/config.toml").read_text()
    config = config.replace("time_limit_seconds = 0.001", 'time_limit_seconds = "none"')
    Path("recipe.toml").write_text(config)
    for game, score in scores.items():
        for seed in (1, 2):
            run = Path("runs", name, game, f"seed-{seed}")
            run.mkdir(parents=True)
            own = config.replace('"pong"', f'"{game}"').replace("\nseed = 0", f"\nseed = {seed}")
            (run / "config.toml").write_text(own)
            ends = range(10_000, steps + 1, 10_000)
            rows = "".join(f"{step},{step / 1000},{score(step, seed)}\n" for step in ends)
            (run / "episodes.csv").write_text("step,seconds,score\n" + rows)
            summary = {"outcome": "finished", "episodes": len(ends), "steps": steps}
            (run / "summary.json").write_text(json.dumps(summary))
    return table_of(native(f"suite {name} --config recipe.toml --seeds 1,2"))


@pytest.mark.parametrize(
    ("name", "scores", "published"),
    [
        (
            "atari-5",
            {
                "battle_zone": (17039, 0.3820, 2360, 37187.5),
                "double_dunk": (-22, 0.0679, -18.6, -16.4),
                "name_this_game": (4462, 0.3108, 2292.3, 8049),
                "phoenix": (3923, 0.1241, 761.4, 7242.6),
                "qbert": (1318, 0.0805, 163.9, 13455),
            },
            25,
        ),
        (
            "atari-3-val",
            {
                "assault": (1118, 0.3353, 222.4, 742),
                "ms_pacman": (1919, 0.4236, 307.3, 6951.6),
                "yars_revenge": (10935, 0.1916, 3092.9, 54576.9),
            },
            37,
        ),
    ],
)
def test_the_index_is_aitchisons_over_the_last_250_000_steps(name, scores, published):
    def playing(final):
        return lambda step, seed: final + (-1) ** seed if step > 1_750_000 else -1e6

    rows, index = finished_suite(name, {g: playing(x[0]) for g, x in scores.items()}, 2_000_000)
    score, weight, random, human = np.transpose(list(scores.values()))
    percent = 100 * (score - random) / (human - random)
    shown = np.array([rows[game, "mean"] for game in scores], float)
    np.testing.assert_allclose(shown, np.transpose([score, percent]), atol=0.051)
    assert {tuple(rows[game, "1"][2:]) for game in scores} == {("25", "2000000", "2000.0")}
    expected = 10 ** (weight @ np.log10(1 + np.maximum(percent, 0))) - 1
    assert index.startswith(f"{name}: {expected:.1f} (by seed: ")
    assert expected == pytest.approx(published, abs=1)


@pytest.mark.parametrize(("name", "count"), [("atari-100k", 26), ("atari-57", 57)])
def test_other_sets_have_the_median_over_the_last_quarter(name, count):
    Path("taken").write_text("")
    games = [game for game, _ in table_of(native(f"suite {name} {TINY} --out taken", 1))[0]]
    scores = dict.fromkeys(games, lambda step, seed: step / 100)
    rows, index = finished_suite(name, scores, 80_000)
    assert (len(set(games)), {rows[game, "mean"][0] for game in games}) == (count, {"750.0"})
    median = np.median([float(rows[game, "mean"][1]) for game in games])
    assert float(index.split()[4]) == pytest.approx(median, abs=0.1)


def test_a_warm_suite_knows_its_runs_again():
    native(f"train cartpole {VECTORS} --steps 200 --out model")
    line = "suite cartpole --init model --steps 200 --seeds 1,2"
    assert native(line).stdout == native(line).stdout
    assert config_of("runs/cartpole/cartpole/seed-2")["hidden"] == [8]


def test_a_thinned_curve_ends_at_the_suites_score():
    rows, _ = table_of(native(f"suite cartpole {VECTORS} --steps 2000 --out suite"))
    thinning = [sys.executable, ROOT / "bench" / "thin_curve.py", "suite/cartpole/seed-0"]
    last = subprocess.check_output(thinning, text=True).splitlines()[-1].split(",")
    assert (last[1], float(last[5])) == (
        "2000",
        pytest.approx(float(rows["cartpole", "0"][0]), abs=0.06),
    )


def test_an_interrupted_suite_has_no_index_and_goes_on_exactly():
    line = f"suite cartpole,acrobot {VECTORS} --steps 30k --set checkpoint_every=1000 --jobs 1"
    process = subprocess.Popen(command(f"{line} --out cut"), stdout=subprocess.PIPE, text=True)
    while not Path("cut/cartpole/seed-0/summary.json").exists() and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(signal.SIGTERM)
    printed = process.communicate()[0]
    assert (process.returncode, printed.count("  unfinished\n")) == (130, 2)
    assert printed.endswith("none, as some runs are unfinished\n")

    assert "unfinished" not in native(f"{line} --out cut").stdout
    native(f"train cartpole {VECTORS} --steps 30k --threads 1 --out whole")
    model = Path("cut/cartpole/seed-0/model.safetensors")
    assert model.read_bytes() == Path("whole/model.safetensors").read_bytes()


def test_a_time_limit_counts_every_resume():
    line = f"suite cartpole {VECTORS} --steps 1e9 --time-limit 1 --threads 1 --out suite"
    run = "suite/cartpole/seed-0"
    native(f"train cartpole {VECTORS} --steps 1e9 --time-limit 0.6 --threads 1 --out {run}")
    file = Path(run, "config.toml")
    file.write_text(file.read_text().replace("limit_seconds = 0.6", "limit_seconds = 1"))
    Path(run, "summary.json").write_text(json.dumps(summary_of(run) | {"outcome": "interrupted"}))
    assert "threads = 1, not 2" in native(line.replace("threads 1", "threads 2"), 2).stderr
    native(line)
    assert 1 <= summary_of(run)["seconds"] < 1.6
    assert native(line).stderr == ""


def test_timed_runs_take_two_cores_each_and_others_one():
    cores = core.available_cores()
    line = f"suite rover --steps 100 --seeds {','.join(map(str, range(cores)))}"
    assert f"{cores} at a time with 1 thread each" in native(f"{line} --out a").stderr
    native(f"{line} --time-limit 1h --out b")
    assert config_of("b/rover/seed-0")["threads"] == min(cores, 2)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("cartpole --steps 300", "steps = 200, not 300"),
        ("cartpole --steps 200 --set gamma=0.5 --seed 9", "seed-0 is a run of other settings"),
        ("acrobot --steps 200 --label new", 'label = "", not "new"'),
        ("acrobot,Acrobot-v1", "acrobot with seed 0 is named twice"),
        ("acrobot --seeds 1,x", "seed must be a whole number"),
        ("acrobot --seed 1 --seeds 2", "--seed or --seeds"),
        ("acrobot --set env=pong", "env would have no effect"),
        ("acrobot,pnog", "did you mean 'pong'"),
        ("atari5", "did you mean 'atari-5'"),
        (",", "name games"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_trained(change, said):
    native(f"suite cartpole {VECTORS} --steps 200 --out suite")
    before = files_of(".")
    assert said in native(f"suite {change} {VECTORS} --out suite", 2).stderr
    assert files_of(".") == before


def test_a_run_that_fails_is_named_and_the_others_go_on():
    Path("suite").mkdir()
    Path("suite/cartpole").write_text("in the way")
    result = native("suite cartpole,rover --steps 200 --jobs 1 --out suite", 1)
    assert "qrush: cartpole, seed 0: cannot make the directory" in result.stderr
    assert summary_of("suite/rover/seed-0")["outcome"] == "finished"
