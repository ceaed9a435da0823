"""Slow environments step in processes of their own."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
import toy_envs
from ray_cluster import on_ray_cluster
from slow_envs import STEPS, Faulty, Walk, processes_that
from toy_envs import command, weights_of

import qrush


def train(env, **settings):
    return toy_envs.train(env, **{"steps": STEPS, "num_envs": 4, "out": "run"} | settings)


def summary():
    return json.loads(Path("run/summary.json").read_text())


def workers():
    return processes_that("stepped") - {os.getpid()}


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def only_the_third(fail):
    ranks = iter(range(100))
    return lambda: Faulty(fail, next(ranks) == 2)


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_workers_give_the_bits_of_one_process(mode):
    def run(seconds, **settings):
        ranks = iter(range(100))

        def make():
            counted = gym.wrappers.RecordEpisodeStatistics(Walk(seconds, next(ranks) / 10))
            return gym.wrappers.ClipReward(counted, -1, 1)

        return train(make, steps=STEPS + 1, eval_every=200, eval_episodes=1, **settings)

    here = run(0, env_workers="never", out="here")
    there = run(0.004, **{"env_workers": mode} if mode == "always" else {})
    assert len(workers()) == 4
    assert weights_of(there) == weights_of(here)
    for column in ("score", "length", "step"):
        assert there.history[column].tolist() == here.history[column].tolist()
    assert workers() <= processes_that("closed")
    assert not any(map(is_alive, workers()))


def test_fast_environments_stay_and_are_made_once():
    made = []
    train(lambda: made.append(Walk(0)) or made[-1])
    assert [env.steps for env in made] == [STEPS // 4] * 4
    assert not workers()


SCRIPT = """
import os, time, gymnasium as gym, qrush
from slow_envs import STEPS, Walk
print("once")
PAUSE = 0.004

class Mine(Walk):
    def step(self, action):
        time.sleep(PAUSE)
        {in_step}
        return super().step(action)

gym.register("Mine-v0", "__main__:Mine")
qrush.train(lambda: gym.make("Mine-v0", seconds=0), num_envs=2, steps={steps}, hidden=8, out="run")
"""


def script(in_step="", steps=STEPS):
    Path("script.py").write_text(SCRIPT.format(in_step=in_step, steps=steps))
    return subprocess.Popen(
        [sys.executable, "script.py"], stdout=subprocess.PIPE, text=True, start_new_session=True
    )


def test_a_script_needs_no_guard_and_its_ids_reach_the_workers():
    with script() as run:
        assert run.communicate(timeout=60)[0] == "once\n"
    assert run.returncode == 0
    assert len(workers() - {run.pid}) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_run_even_if_it_hangs_with_the_gil(number):
    hang = "if self.steps == 55: open('hung', 'w').close(), sum(range(10**15))"
    with script(hang, 10**6) as run:
        wait_until(Path("hung").exists)
        descendants = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
        os.killpg(run.pid, number)
        try:
            assert run.wait(20) == -number
        finally:
            run.kill()
    assert workers() < set(descendants)
    wait_until(lambda: not any(map(is_alive, descendants)))
    if number == signal.SIGINT:
        assert summary()["outcome"] == "interrupted"


class Unusual(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def raise_unusual():
    raise Unusual("this", "that")


@pytest.mark.parametrize(
    ("fail", "error", "words"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "division by zero"),
        (raise_unusual, qrush.Error, "Unusual: this and that"),
        (lambda: time.sleep(100), qrush.Error, "hangs"),
        (lambda: os._exit(3), qrush.Error, "died.*exit status 3"),
        (lambda: (np.zeros(2), np.nan, False, False, {}), qrush.Error, "reward.*not finite"),
        (lambda: (np.full(2, np.inf), 0, False, False, {}), qrush.Error, "observation.*not finite"),
        (lambda: (np.zeros(3), 0, False, False, {}), qrush.UsageError, "shape"),
    ],
)
def test_a_fault_in_a_worker_is_named_and_the_run_is_saved(fail, error, words):
    limit = {"worker_timeout_seconds": 3} if words == "hangs" else {}
    with pytest.raises(error, match=words) as raised:
        train(only_the_third(fail), **limit)
    assert "environment 2 (custom/Faulty)" in str(raised.value)
    if error is ZeroDivisionError:
        assert "slow_envs.py" in "".join(traceback.format_exception(raised.value))
    assert len(workers()) == 4
    assert not any(map(is_alive, workers()))
    assert 240 <= summary()["steps"] <= 242
    assert qrush.resume("run", lambda: Walk(0), progress=False).steps == STEPS


def test_a_worker_that_is_killed_is_replaced_and_its_game_is_not_logged():
    def kill_one(episode):
        if workers() and not Path("killed").exists():
            Path("killed").touch()
            os.kill(min(workers()), signal.SIGKILL)

    with pytest.warns(match="lost with SIGKILL"):
        run = train(Walk, steps=2 * STEPS, on_episode=kill_one)
    assert (run.steps, len(workers())) == (2 * STEPS, 5)
    assert run.history["length"].max() == 7


def test_an_environment_that_keeps_being_killed_ends_the_run():
    with pytest.warns(match="lost"), pytest.raises(qrush.Error, match="environment 2.*4 times"):
        train(only_the_third(lambda: os.kill(os.getpid(), signal.SIGKILL)), steps=10**6)


def test_environments_that_depend_on_chance_of_their_own_still_move():
    class Unmasked(Walk):  # Repeated under other luck, an action might be forbidden.
        def action_masks(self):
            return [True] * 3

    class Unseeded(Unmasked):
        def chance(self):
            return np.random.default_rng().random()

    class Global(Unmasked):
        def chance(self):
            return np.random.random()

    for count, kind in enumerate([Unseeded, Global], 1):
        assert train(kind, out=kind.__name__).history["length"].max() == 7
        assert len(workers()) == 4 * count


def test_environments_stay_where_workers_would_differ(monkeypatch):
    made, lock = [], threading.Lock()
    monkeypatch.setattr(Walk.__init__, "__defaults__", (0.004, 0.5))
    for number, (make, reason) in enumerate(
        [
            (lambda: made.append(Walk(drift=0)) or made[-1], "share with your program"),
            (lambda: lock and Walk(drift=0), "cannot be copied.*lock"),
            (Walk, "behave otherwise in a new process"),
        ]
    ):
        with pytest.warns(match=reason):
            run = train(make, out=str(number), on_episode=lambda episode: episode.step < 220)
        assert run.steps >= 220
    assert not workers()


def test_environments_come_back_when_a_callback_changes_what_they_read():
    level = {"bonus": 0}

    def promote(episode):
        level["bonus"] = 1000 * (episode.step > 100)
        return episode.score < 500 and episode.step < 10**4

    def make():
        return gym.wrappers.TransformReward(Walk(), lambda reward: reward + level["bonus"])

    with pytest.warns(match="your program has changed"):
        assert train(make, steps=10**5, on_episode=promote).history["score"].max() > 500


def test_the_command_uses_workers_too():
    command("train", "slow_envs:Walk-v0", "--steps=400", "--set=num_envs=2", "--set=hidden=8")
    assert len(workers()) == 2


@pytest.mark.parametrize(
    ("env", "settings", "words"),
    [
        (Walk(), {"env_workers": "always", "num_envs": 1}, "pass a function"),
        (lambda: gym.vector.SyncVectorEnv([Walk] * 4), {"env_workers": "always"}, "its own"),
        ("cartpole", {"env_workers": "always"}, "no effect"),
        (Walk, {"ray": True}, "address"),
    ],
)
def test_workers_are_refused_where_they_cannot_be_used(env, settings, words):
    with pytest.raises(qrush.UsageError, match=words):
        train(env, **settings)


def test_a_run_on_two_ray_nodes_survives_the_loss_of_one():
    on_ray_cluster("lose-workers")
    assert summary()["outcome"] == "finished"
