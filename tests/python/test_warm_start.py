"""Runs that start from a model."""

import pickle
import re
import shlex
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from conftest import ROOT
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation, TransformReward
from safetensors.numpy import load_file
from toy_envs import Catch, Sampler, command, train, weights_of

import qrush

FIXTURES = ROOT / "tests" / "fixtures"


def warm(env, init, **settings):
    return qrush.train(env, init=init, **{"steps": 1, "threads": 1, "progress": False} | settings)


def last(run):
    return qrush.load(run.directory / "model.safetensors")


def kept_tensors(before, after):
    old, new = (load_file(run.directory / "model.safetensors") for run in (before, after))
    return {name.split(".")[0] for name in new if np.array_equal(old.get(name), new[name])}


def test_a_policy_a_file_and_a_directory_are_one_start():
    first = train("cartpole", hidden=[9, 7], dueling=False, gamma=0.9, history=2, eval_every=0)
    best = first.directory / "best.safetensors"
    starts = [first.policy, pickle.loads(pickle.dumps(first.policy)), best, first]
    runs = [warm("cartpole", start, steps=1500) for start in starts]
    command("train", "cartpole", "--init", str(best), "--steps=1500", "--out=typed")
    typed = qrush.resume("typed", progress=False)
    assert all(weights_of(run) == weights_of(typed) != weights_of(first) for run in runs)

    config = runs[0].config
    assert (config["hidden"], config["dueling"], config["gamma"]) == ([9, 7], False, 0.9)
    assert config["epsilon_start"] == config["epsilon_end"]
    assert Path(config["init"]) == best.absolute()
    assert all(
        (run.directory / "init.safetensors").read_bytes() == best.read_bytes() for run in runs
    )


def test_what_the_user_gives_wins_or_is_refused():
    first = train("cartpole")
    given = {"epsilon_start": 0.5, "gamma": 0.5, "learning_rate": 0.01, "hidden": [16]}
    assert warm("cartpole", first, **given).config.items() >= given.items()
    for env, init, settings, reason in [
        ("cartpole", first, {"hidden": 8}, r"hidden = \[8\] does not fit"),
        ("cartpole", first, {"history": 2}, "4 numbers, but this run has 8"),
        ("acrobot", first, {}, "4 numbers, but this run has 6"),
        (Catch(), first, {}, "pixels"),
        ("cartpole", "absent", {}, "no model at"),
        ("cartpole", 3, {}, "init must be"),
    ]:
        with pytest.raises(qrush.UsageError, match=reason):
            warm(env, init, out="refused", **settings)
    assert not Path("refused").exists()


@pytest.mark.parametrize(
    ("actions", "settings"),
    [(4, {}), (3, {"atoms": 5}), (3, {"dueling": False}), (3, {"preset": "a3c"})],
    ids=str,
)
def test_with_other_outputs_the_body_is_kept_and_exploration_begins_anew(actions, settings):
    box = spaces.Box(-1, 1, (3,))
    first = train(Sampler(box), hidden=[8, 8], layer_norm=False)
    second = warm(Sampler(box, spaces.Discrete(actions)), first, **settings)
    assert kept_tensors(first, second) == {"fc1", "fc2"}
    assert second.config["epsilon_start"] == ("preset" not in settings)


def test_a_state_action_network_keeps_its_view_of_the_state():
    box = spaces.Box(-1, 1, (3,))
    first = train(Sampler(box), preset="fitted-q")
    second = warm(Sampler(box, spaces.Discrete(5)), first)
    old, new = (load_file(run.directory / "model.safetensors") for run in (first, second))
    assert new["fc1.weight"].shape == (16, 8)
    assert (new["fc1.weight"][:, :3] == old["fc1.weight"][:, :3]).all()


@pytest.mark.parametrize("name", [path.stem for path in (FIXTURES / "v1" / "runs").glob("*.npz")])
def test_a_model_of_the_first_release_is_a_start(name):
    model = qrush.load(FIXTURES / "v1" / "runs" / name)
    again = last(warm(model.settings["env"], model))
    observations = np.load(FIXTURES / "v1" / "runs" / f"{name}.npz")["observations"]
    assert again.q_values(observations) == pytest.approx(model.q_values(observations), rel=1e-5)


def test_another_game_keeps_the_convolutions():
    first = train("breakout", convolutions=[[2, 8, 8]], crop_top=30, steps=1)
    second = warm("pong", first)
    assert kept_tensors(first, second) == {"conv1", "fc1"}
    assert (second.config["crop_top"], second.config["epsilon_start"]) == (30, 1)


def test_a_model_in_odd_units_computes_the_same_as_the_scaling_moves():
    def make():
        space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
        env = gym.make("CartPole-v1")
        env = TransformObservation(env, lambda x: x * [1e3, 1e-3, 1, 50] + [1e6, 0, -7, 0], space)
        return TransformReward(env, lambda reward: 1000 * reward)

    model = last(train(make(), steps=3000))
    again = last(warm(make(), model, steps=2000, learning_starts=2000))
    observations = qrush.record(model, make(), steps=50)["observations"]
    assert again.q_values(observations) == pytest.approx(model.q_values(observations), rel=1e-3)


def test_a_warm_run_resumes_and_repeats_exactly_once_its_model_has_gone():
    first = train("cartpole", out="first")
    schedule = {"learning_rate_warmup_steps": 1500, "learning_starts": 100, "eval_every": 700}
    whole = warm("cartpole", first, steps=2000, **schedule)
    part = warm("cartpole", first, steps=900, out="part", **schedule)
    shutil.rmtree("first")
    shutil.copytree("part", "killed", ignore=shutil.ignore_patterns("*.qrush", "model*", "best*"))
    repeated = qrush.train(config="part/config.toml", steps=2000, progress=False)
    resumed = [qrush.resume(run, steps=2000, progress=False) for run in (part, "killed")]
    assert all(weights_of(run) == weights_of(whole) for run in [repeated, *resumed])


def long_pole():
    env = gym.make("CartPole-v1")
    cart = env.unwrapped
    cart.length, cart.polemass_length = 1.5, 1.5 * cart.masspole
    return env


def test_a_warm_start_keeps_its_score_and_learns_a_changed_task_sooner(seed=0):
    model = qrush.train("acrobot", seed=seed, threads=1, progress=False).policy
    before = qrush.evaluate(model, episodes=50).mean
    run = warm("acrobot", model, steps=10_000, eval_every=0, seed=seed)
    assert run.history["score"].mean() > before - 20
    assert np.median(qrush.evaluate(last(run), episodes=50).scores) > before - 20

    model = qrush.train("cartpole", seed=seed, threads=1, progress=False).policy
    warmed, cold = (warm(long_pole, init, steps=4000, seed=seed) for init in (model, None))
    assert warmed.history["score"].mean() > 2 * cold.history["score"].mean()


def test_the_code_of_the_page_runs(capsys):
    page = (ROOT / "docs" / "warm-and-offline.md").read_text()
    for words in map(shlex.split, re.findall(r"(?m)^qrush (.*)", page)):
        command(*words, *["--steps=300"] * (words[0] != "eval"))
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", page)), {})
    assert float(capsys.readouterr().out) > 100
