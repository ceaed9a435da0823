"""When an environment is made again from what a run recorded, and when it is asked for."""

import json
import subprocess
import sys
from pathlib import Path

import ale_py
import gymnasium as gym
import pytest
from gymnasium.wrappers import TimeLimit
from toy_envs import Counter, command, train

import qrush


class Road(Counter):
    def __init__(self):
        super().__init__()
        self.config = {"lanes": {"count": 2}, "cost": lambda speed: speed}

    def configure(self, **changes):
        self.config.update(changes)


gym.register("Road-v0", Road)
gym.register_envs(ale_py)


def after(env, change):
    change(env)
    return env


def played(env):
    env.reset(seed=5)
    env.step(0)
    return env


def drawn(name):
    return after(played(gym.make(name, render_mode="rgb_array")), lambda env: env.render())


@pytest.mark.parametrize(
    ("make", "kwargs"),
    [
        (lambda: gym.make("Road-v0"), {}),
        (lambda: played(gym.make("Taxi-v4")), {}),
        (lambda: played(gym.make("LunarLander-v3")), {}),
        (lambda: played(gym.make("ALE/Pong-v5", obs_type="ram")), {"obs_type": "ram"}),
        (lambda: drawn("CartPole-v1"), {}),
        (lambda: drawn("FrozenLake-v1"), {}),
        (lambda: played(gym.make("Blackjack-v1", natural=True)), {"natural": True}),
        (lambda: TimeLimit(gym.make("Taxi-v4"), 900), {}),
        (lambda: TimeLimit(gym.make("Taxi-v4"), 9), {"max_episode_steps": 9}),
        (lambda: TimeLimit(gym.make("Taxi-v4", 9), 200), {"max_episode_steps": 9}),
        (lambda: gym.make("Taxi-v4").unwrapped, {"max_episode_steps": -1}),
        (lambda: gym.make_vec("Counter-v0", 2, "async", length=3), {"length": 3}),
        (lambda: gym.make_vec("CartPole-v1", 2, max_episode_steps=9), {"max_episode_steps": 9}),
    ],
)
def test_an_unchanged_environment_is_recorded_by_its_id_and_true_time_limit(make, kwargs):
    config = train(make, steps=4).config
    assert not config["env"].startswith("custom")
    assert json.loads(config["env_kwargs"] or "{}") == kwargs


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: gym.make("CartPole-v1"), lambda env: env.set_wrapper_attr("length", 2)),
        (lambda: played(gym.make("CartPole-v1")), lambda env: env.set_wrapper_attr("tau", 1)),
        (lambda: gym.make("CartPole-v1"), lambda env: setattr(env, "step", env.env.step)),
        (lambda: gym.make("FrozenLake-v1"), lambda env: env.unwrapped.P[14][2].pop()),
        (lambda: gym.make("Road-v0"), lambda env: env.unwrapped.configure(lanes={"count": 3})),
        (lambda: gym.make("Road-v0"), lambda env: env.unwrapped.configure(cost=lambda speed: 0)),
        (lambda: gym.make_vec("CartPole-v1", 2), lambda envs: setattr(envs, "gravity", 1)),
        (lambda: gym.make_vec("Counter-v0", 2, "sync"), lambda e: e.set_attr("length", [5, 3])),
        (lambda: gym.make_vec("Counter-v0", 2, "async"), lambda e: e.set_attr("length", 3)),
        (lambda: gym.make_vec("Taxi-v4", 2, "async", wrappers=[gym.Wrapper]), id),
        (lambda: gym.make_vec("ALE/Pong-v5", 2), id),
    ],
)
def test_a_changed_environment_is_asked_for(make, change):
    run = train(lambda: after(make(), change), steps=4, replay_capacity=100)
    for use in (qrush.evaluate, qrush.play, qrush.resume):
        with pytest.raises(qrush.UsageError, match="give it as `env`"):
            use(run.directory)


def test_a_run_records_the_environment_that_it_goes_on_in():
    run = train(gym.make("Counter-v0"), best_model="last")
    run = qrush.resume(run, gym.make("Counter-v0", length=2), steps=300, progress=False)
    assert set(qrush.evaluate(run.policy).lengths) == {2}
    assert qrush.resume(run, steps=400, progress=False).history["length"][-1] == 2
    run = qrush.resume(run, Counter(3), steps=500, progress=False)
    with pytest.raises(qrush.UsageError, match="give it as `env`"):
        qrush.evaluate(run.policy)


STRANGERS_PACKAGE = """
import pathlib, gymnasium, toy_envs
pathlib.Path("imported").touch()

def make(length=5, log=None):
    if log:
        pathlib.Path(log).touch()
    return toy_envs.Counter(length)

gymnasium.register("Theirs-v0", make)
"""
THEIRS = "theirs:Theirs-v0"


def strangers_run(kwargs):
    Path("theirs.py").write_text(STRANGERS_PACKAGE)
    command("train", THEIRS, "--steps=20", f"--set=env_kwargs={kwargs}", "--out=run")
    for trace in ("imported", "opened"):
        Path(trace).unlink(missing_ok=True)


def test_no_use_of_a_run_imports_the_package_that_it_names():
    strangers_run('{"length": 3}')
    for verb in ("eval", "play", "resume"):
        assert "--env ID" in command(verb, "run", status=2).stderr
    program = """
import pytest, qrush
for use in (qrush.evaluate, qrush.play, qrush.resume):
    with pytest.raises(qrush.UsageError, match="would import 'theirs'"):
        use("run")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert not Path("imported").exists()

    command("resume", "run", "--steps=40", "--env", THEIRS)
    assert json.loads(command("eval", "run", "--json", "--env", THEIRS).stdout)["lengths"][0] == 3
    assert "in 3 steps" in command("play", "run", "--video=a.gif", "--env", THEIRS).stdout


def test_text_among_a_runs_keywords_reaches_the_environment_only_from_the_user():
    strangers_run('{"log": "opened"}')
    for verb in ("eval", "resume"):
        assert "--env-kwargs" in command(verb, "run", "--env", THEIRS, status=2).stderr
    assert not Path("opened").exists()
    command("resume", "run", "--steps=40", "--env", THEIRS, "--env-kwargs", '{"log": "opened"}')
    assert Path("opened").exists()


def test_gymnasiums_own_tasks_keep_their_text_and_an_id_may_be_named_in_python():
    run = train("FrozenLake-v1", env_kwargs={"desc": ["SG", "GG"], "is_slippery": False})
    assert qrush.evaluate(run, epsilon=1).mean == 1
    run = train("toy_envs:Counter-v0")
    run = qrush.resume(run, "Counter-v0", env_kwargs={"length": 2}, steps=300, progress=False)
    assert run.history["length"][-1] == 2
