"""Sweeps on local cores and on a real Ray cluster. Each run must be the one that `train` makes."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import optuna
import pytest
from conftest import ROOT
from optuna.storages.journal import JournalFileBackend, JournalStorage
from ray_cluster import on_ray_cluster
from scipy import stats
from test_command import model, summary
from test_command import qrush as native
from test_play import wait_for
from toy_envs import Counter, train

import qrush
from qrush._sweep.plan import read_plan
from qrush._sweep.ray_workers import _Watch

COMMAND = [sys.executable, "-m", "qrush", "sweep", "a.toml", "--out", "out"]
SMALL = {"hidden": [8], "batch_size": 8, "learning_starts": 100, "eval_every": 0}


def write_sweep(top, rest="", **settings):
    lines = [f"{key} = {json.dumps(value)}" for key, value in (SMALL | settings).items()]
    Path("a.toml").write_text("\n".join([top, "[settings]", *lines, rest]))


def runs_in(directory="out"):
    return sorted(Path(directory).glob("*/*/seed-*"))


def assert_as_if_unbroken(run):
    again = qrush.train(config=run / "config.toml", progress=False)
    assert summary(run)["outcome"] == "finished"
    assert model(run) == model(again)


def test_a_new_seed_follows_its_arm_where_the_preset_has_changed_since():
    write_sweep('envs = ["cartpole"]\nseeds = 1', steps=200)
    qrush.sweep("a.toml", out="out")
    (record,) = Path("out").glob("*/*/seed-1/config.toml")
    record.write_text(record.read_text().replace("gamma = 0.995", "gamma = 0.75"))
    write_sweep('envs = ["cartpole"]\nseeds = 2', steps=200)
    qrush.sweep("a.toml", out="out")
    assert "gamma = 0.75" in (runs_in()[1] / "config.toml").read_text()


def test_grid_is_trained_once_and_may_grow():
    top = 'envs = ["CartPole-v1", "FrozenLake-v1"]\nseeds = 4'
    write_sweep(top, "[grid]\nn_step = [1, 3]", steps="2k")
    result = qrush.sweep("a.toml", out="out")
    assert len(runs_in()) == 16
    for arm, saved in zip(result.arms, summary("out")["arms"], strict=True):
        scores = [
            summary(arm.directory / f"seed-{seed}")["mean_score_100"] for seed in (1, 2, 3, 4)
        ]
        assert arm.iqm == saved["iqm"] == pytest.approx(stats.trim_mean(scores, 0.25))
        assert arm.low <= arm.iqm <= arm.high
        assert f"{arm.low:.4g} to {arm.high:.4g}" in str(result)
    assert Path("out/report.html").read_text().count('"iqm"') == 4
    assert_as_if_unbroken(Path("out/CartPole-v1/n_step=3/seed-2"))

    written = {run: (run / "summary.json").stat().st_mtime_ns for run in runs_in()}
    write_sweep(top, "[grid]\nn_step = [1, 3e0, 2]", steps=2000)
    assert len(qrush.sweep("a.toml", out="out").arms) == 6
    assert written == {run: (run / "summary.json").stat().st_mtime_ns for run in written}

    qrush.resume("out/CartPole-v1/n_step=3/seed-2", steps=2500, progress=False)
    with pytest.raises(qrush.UsageError, match="seed-2 has steps = 2500"):
        qrush.sweep("a.toml", out="out")

    write_sweep(top, steps=3000)
    with pytest.raises(qrush.UsageError, match="whose steps is 2000, not 3000"):
        qrush.sweep("a.toml", out="out")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_broken_sweep_goes_on_where_it_was(number, status):
    write_sweep('envs = "cartpole"\nseeds = 3', steps=150_000, checkpoint_every=10_000)
    with subprocess.Popen([*COMMAND, "--jobs=2"], start_new_session=True) as process:
        wait_for(lambda: list(Path("out").glob("*/*/*/summary.json")))
        os.killpg(process.pid, number)
    assert process.returncode == status
    broken = [
        r for r in runs_in() if (r / "summary.json").exists() and summary(r)["steps"] < 150_000
    ]
    first_game = (broken[0] / "episodes.csv").read_text().splitlines()[1]

    result = subprocess.run(COMMAND, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[1].split()[:3] == ["cartpole", "default", "3"]
    assert (broken[0] / "episodes.csv").read_text().splitlines()[1] == first_game
    assert_as_if_unbroken(broken[0])


PYTHON = [sys.executable, "-c", "import qrush; qrush.sweep('a.toml', out='out', jobs=2)"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize(
    ("command", "status"), [([*COMMAND, "--jobs=2"], 130), (PYTHON, -signal.SIGTERM)]
)
def test_sigterm_saves_every_run(command, status, send):
    write_sweep('envs = "cartpole"\nseeds = 3', steps=10**9)
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE) as process:
        logs = [Path(f"out/cartpole/default/seed-{seed}/episodes.csv") for seed in (1, 2)]
        wait_for(lambda: all(log.exists() and log.stat().st_size > 1000 for log in logs))
        send(process.pid, signal.SIGTERM)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert len(runs_in()) == 2
    for log in logs:
        assert summary(log.parent)["episodes"] == len(log.read_text().splitlines()) - 1


class Unrebuildable(Exception):
    def __init__(self, first, second):
        super().__init__()


class Fragile(Counter):
    def step(self, action):
        if self.length == 3 and not Path("mended").exists():
            raise RuntimeError("it snapped")
        if self.length == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.length == 6:
            raise KeyError(None)
        if self.length == 7:
            raise Unrebuildable(1, 2)
        if self.length == 8:
            sys.exit()
        return super().step(action)


gym.register("Fragile-v0", Fragile)


def test_a_failed_run_is_named_and_the_others_finish():
    write_sweep(
        'envs = "Fragile-v0"', "[grid]\nenv_kwargs = [{length = 3}, {length = 5}]", steps=200
    )
    result = qrush.sweep("a.toml", out="out")
    assert [len(arm.scores) for arm in result.arms] == [1, 0]
    assert list(summary("out")["failures"].values()) == ["it snapped"]

    write_sweep('envs = "Fragile-v0"', "[grid]\nenv_kwargs = [{length = 4}]", steps=200)
    with pytest.raises(qrush.Error, match="a worker was killed"):
        qrush.sweep("a.toml", out="out")


def test_a_failure_without_words_is_named_by_its_kind():
    lengths = "[grid]\nenv_kwargs = [{length = 6}, {length = 7}, {length = 8}]"
    write_sweep('envs = "Fragile-v0"', lengths, steps=200)
    assert sorted(qrush.sweep("a.toml", out="out").failures.values()) == [
        f"the run raised {kind}" for kind in ["KeyError(None)", "SystemExit()", "Unrebuildable()"]
    ]


def test_a_fixed_setting_may_serve_only_some_arms(capsys):
    write_sweep('envs = "cartpole"', "[grid]\nnoisy = [false, true]", steps=200, noise_scale=2)
    result = qrush.sweep("a.toml", out="out")
    assert "In 1 of 2 arms, noise_scale = 2 would have no effect" in capsys.readouterr().err
    assert [len(arm.scores) for arm in result.arms] == [1, 1]
    assert qrush.load("out/cartpole/noisy=true/seed-1").settings["noise_scale"] == 2
    assert_as_if_unbroken(Path("out/cartpole/noisy=false/seed-1"))
    assert qrush.sweep("a.toml", out="out").arms == result.arms


SEARCH = "[search]\ntrials = 2\nchecks = 1\nspace.gamma = {low = 0.1, high = 0.9}"


@pytest.mark.parametrize("varied", ["[grid]\ngamma = [0.1, 0.9]", SEARCH], ids=["grid", "search"])
@pytest.mark.parametrize("contents", ["", "{}", "null", '{"outcome": "running", "steps": null}'])
def test_a_damaged_summary_is_named_and_written_again(varied, contents, capsys):
    write_sweep('envs = "cartpole"', varied, steps=300)
    before = qrush.sweep("a.toml", out="out")
    file = runs_in()[0] / "summary.json"
    file.write_text(contents)
    assert qrush.sweep("a.toml", out="out").arms == before.arms
    assert f"{file} is empty or damaged" in capsys.readouterr().err


def completed_trials():
    storage = JournalStorage(JournalFileBackend("out/cartpole/optuna.log"))
    study = optuna.load_study(study_name="qrush", storage=storage)
    return study.get_trials(states=[optuna.trial.TrialState.COMPLETE])


def test_a_search_survives_a_kill_within_any_record_of_its_journal():
    write_sweep('envs = "cartpole"', SEARCH, steps=300)
    qrush.sweep("a.toml", out="out", jobs=1)
    journal = Path("out/cartpole/optuna.log")
    lines = journal.read_bytes().splitlines(keepends=True)
    for number, line in enumerate(lines):
        journal.write_bytes(b"".join(lines[:number]) + line[: len(line) // 2])
        assert not qrush.sweep("a.toml", out="out", jobs=1).failures
        assert len(completed_trials()) == 2, number

    journal.write_bytes(b"".join([lines[0], lines[1][9:], *lines[2:]]))
    with pytest.raises(qrush.Error, match="optuna.log is damaged in line 2"):
        qrush.sweep("a.toml", out="out")


def test_a_search_tries_its_failed_trials_again():
    space = "[search]\ntrials = 2\nspace.gamma = {low = 0.1, high = 0.9}"
    write_sweep('envs = "Fragile-v0"', f"env_kwargs = {{length = 3}}\n{space}", steps=200)
    failures = qrush.sweep("a.toml", out="out").failures
    assert len(failures) == 2
    assert qrush.sweep("a.toml", out="out").failures == failures
    Path("mended").touch()
    result = qrush.sweep("a.toml", out="out")
    assert {arm.directory / "seed-1" for arm in result.arms if arm.scores} == set(failures)
    assert qrush.sweep("a.toml", out="out").arms == result.arms


def test_search_prunes_and_takes_up_a_broken_trial():
    space = """[search.space]
        learning_rate = {low = 1e-6, high = 1e-2, log = true}
        n_step = {low = 1, high = 10}
        dueling = [true, false]"""
    write_sweep('envs = "cartpole"\nseeds = 2', f"[search]\ntrials = 10\n{space}", steps=4000)
    first = qrush.sweep("a.toml", out="out", jobs=2)
    assert {arm.pruned for arm in first.arms} == {False, True}
    for arm in first.arms:
        assert (summary(arm.directory / "seed-1")["steps"] < 4000) == arm.pruned
    assert first.arms[0].iqm == max(arm.iqm for arm in first.arms if not arm.pruned)
    assert_as_if_unbroken(first.arms[0].directory / "seed-2")

    storage = JournalStorage(JournalFileBackend("out/cartpole/optuna.log"))
    study = optuna.load_study(study_name="qrush", storage=storage)
    abandoned = study.ask(study.trials[0].distributions).params
    write_sweep('envs = "cartpole"\nseeds = 2', f"[search]\ntrials = 11\n{space}", steps=4000)
    (new,) = [arm for arm in qrush.sweep("a.toml", out="out").arms if arm not in first.arms]
    assert new.settings["learning_rate"] == pytest.approx(abandoned["learning_rate"], rel=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "name the environments"),
        ('env = "rover"', "did you mean 'envs'"),
        ('envs = "rovr"', "did you mean 'rover'"),
        ('envs = "rover"\nseeds = [1, 1]', "all different"),
        ('envs = "rover"\n[grid]\ngama = [0.5]', "did you mean 'gamma'"),
        ('envs = "rover"\n[grid]\ngamma = [0.5, 2]', "gamma must be"),
        ('envs = "rover"\n[grid]\nseed = [1, 2]', "seeds go above"),
        ('envs = ["cartpole", "rover"]\n[grid]\npreset = ["zoo"]', "zoo"),
        ('envs = "rover"\n[settings]\ngamma = 1\n[grid]\ngamma = [0.5]', "both fixed and varied"),
        ('envs = "rover"\n[search]\nspace.gamma = [0.5]', "trials must be"),
        ('envs = "rover"\n[search.space]\ngamma = {low = 0, high = 1, log = true}', "above zero"),
        ("envs = rover", "a.toml: .*line 1"),
        ('envs = "rover"\nfetch_every_seconds = "none"', "fetch_every_seconds must be a time"),
        ('envs = "rover"\n[settings]\nbuffer_size = 9', "use replay_capacity"),
        ('envs = "rover"\n[settings]\nframe_skip = 2', "frame_skip = 2 would have no effect"),
        ('envs = "rover"\n[grid]\natoms = [1, 5]\nloss = ["huber"]', "atoms=5,loss=huber: loss"),
        ('envs = "rover"\n[grid]\nalgorithm = ["dqn", "a3c"]', "algorithm=a3c: dueling"),
        ('envs = "pong"\n[grid]\nactions = [["FIRE"], ["JUMP"]]', "no action 'JUMP'"),
        ('envs = "pong"\n[grid]\nconvolutions = [[[1, 9, 16], [1, 9, 1]]]', "convolutions="),
        ('envs = ["rover", "Pendulum-v1"]', "Pendulum-v1: .*action"),
        (
            'envs = "rover"\n[search]\ntrials = 1\nspace.batch_size = {low = 8, high = 200}\n'
            "space.replay_capacity = {low = 100, high = 1000}",
            "batch_size=200,replay_capacity=100: batch_size",
        ),
    ],
)
def test_a_wrong_file_is_refused_before_anything_is_made(text, cause):
    Path("a.toml").write_text(text)
    with pytest.raises(qrush.UsageError, match=cause):
        qrush.sweep("a.toml")
    assert os.listdir() == ["a.toml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_and_the_examples_are_read(encoding):
    for example in ["grid", "search"]:
        file = ROOT / "examples" / f"{example}.toml"
        Path("a.toml").write_text(file.read_text(), encoding, newline="\r\n")
        assert read_plan(Path("a.toml")) == read_plan(file)


def test_the_native_command_points_to_the_extra():
    assert "qrush[sweep]" in native("sweep a.toml", 2).stderr


def test_an_address_without_a_cluster_is_refused():
    write_sweep('envs = "rover"')
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        result = subprocess.run([*COMMAND, "--ray", address], capture_output=True, text=True)
    assert result.returncode == 1
    assert f"cannot reach the Ray cluster at {address}" in result.stderr
    assert os.listdir() == ["a.toml"]


def test_on_ray_tensorboard_follows_a_run_and_sigterm_saves_it():
    write_sweep('envs = "cartpole"\nseeds = 2', steps=10**9, hidden=[256, 256], train_every=1)
    on_ray_cluster("follow-and-terminate", *COMMAND)
    (run,) = runs_in()
    logged = len((run / "episodes.csv").read_text().splitlines()) - 1
    assert summary(run)["episodes"] == logged


def test_ray_cluster_gives_every_result_although_a_node_is_killed():
    write_sweep('envs = "cartpole"\nseeds = 6\nfetch_every_seconds = 0.2', steps=200_000)
    on_ray_cluster("kill-a-node", *COMMAND)
    (arm,) = summary("out")["arms"]
    assert len(arm["scores"]) == 6
    for run in runs_in():
        assert_as_if_unbroken(run)


def test_a_turn_on_ray_outlasts_the_evaluation_that_it_begins_with():
    watch = _Watch(train("rover", steps=10).directory, 0, lambda news: None)
    assert [watch.goes_on(steps) for steps in (500, 500, 501)] == [True, True, False]
