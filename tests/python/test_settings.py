"""A setting that a user gives has its effect, or is refused with a reason that helps."""

import inspect
import re
import tempfile

import pytest
from safetensors.numpy import load_file
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.policies import ActorCriticCnnPolicy
from stable_baselines3.dqn import CnnPolicy
from torch import nn
from toy_envs import Catch

import qrush

REPLAY = {"steps": 400, "hidden": [16], "learning_starts": 40, "batch_size": 8}
DQN_RUN = REPLAY | {"target_update_every": 24, "epsilon_decay_steps": 200, "learning_rate": 1e-2}
RUNS = {
    "dqn": DQN_RUN | {"env": "cartpole"},
    "rainbow": DQN_RUN | {"env": "cartpole", "atoms": 5, "noisy": True, "prioritized": True}
    | {"objective": "categorical"},
    "rmsprop": REPLAY | {"env": "cartpole", "preset": "textbook", "optimizer": "rmsprop"}
    | {"initialization": "pytorch", "epsilon_decay_starts": 10, "learning_rate": 1e-2},
    "fitted-q": REPLAY | {"env": "cartpole", "preset": "fitted-q", "train_every": 50}
    | {"epsilon_decay_steps": 200},
    "a3c": {"env": "cartpole", "preset": "a3c", "steps": 640, "hidden": [16]},
    "quantile": DQN_RUN | {"env": "cartpole", "objective": "quantile", "atoms": 5}
    | {"munchausen": True, "double_q": False, "optimizer": "radam", "reward_scale": 0.1},
    "pqn": {"env": "cartpole", "algorithm": "pqn", "steps": 400, "hidden": [16], "batch_size": 8}
    | {"double_q": False, "epsilon_decay_steps": 200, "learning_rate": 1e-2},
    "residual": DQN_RUN | {"env": Catch, "steps": 120, "convolutions": [[4, 4, 4]]}
    | {"residual_stages": [4], "epsilon_decay_steps": 100, "image_layout": "channels-last"}
    | {"n_step": 2, "loss": "squared"},
    "gymnasium": DQN_RUN | {"env": "gymnasium:CartPole-v1", "layer_norm": True},
}  # fmt: skip
# Each shows in the weights of those runs, unless they name that very value.
CHANGES = {
    "convolutions": [[2, 2, 2]], "initialization": "glorot", "head_init_limit": 0.5,
    "residual_stages": [3], "residual_blocks": 1, "layer_norm": True, "dueling_streams": "separate",
    "objective": "categorical", "atoms": 7,
    "input_gain": 3, "value_min": -3, "value_max": 3, "noise_scale": 0.1,
    "replay_capacity": 30, "learning_starts": 150, "batch_size": 5, "train_every": 7,
    "updates_per_train": 2, "fit_epochs": 2, "rollout_steps": 5, "target_update_every": 9,
    "target_tau": 0.5, "priority_exponent": 1, "importance_exponent": 0.1,
    "importance_anneal_steps": 100, "gamma": 0.5, "n_step": 3, "backups_per_reward": 2,
    "q_lambda": 0.3, "munchausen_weight": 0.3, "munchausen_temperature": 1, "loss": "huber",
    "reward_scale": 3, "terminal_reward": -5, "value_weight": 2,
    "entropy_weight": 1, "learning_rate": 5e-3, "learning_rate_end": 1,
    "learning_rate_decay_steps": 100, "adam_epsilon": 0.1, "rmsprop_epsilon": 0.1,
    "max_gradient_norm": 1e-3, "epsilon_start": 0.3, "epsilon_end": 0.9,
    "epsilon_decay_starts": 200, "epsilon_decay_steps": 20, "epsilon_decay_rate": 0.9,
    "image_layout": "channels-last", "frame_skip": 2, "frame_skip_max": 6, "sticky_actions": 0.5,
    "history": 2, "history_padding": "zeros", "crop_top": 5, "noop_max": 5, "fire": "forced",
    "max_episode_frames": 10, "lander_wind": True, "rover_slip": 0.5,
}  # fmt: skip
# The keys of the Zoo's dqn.yml and a2c.yml that are not arguments of the algorithms.
ZOO_KEYS = ["n_timesteps", "n_envs", "env_wrapper", "vec_env_wrapper", "frame_stack", "normalize"]


def weights(settings):
    with tempfile.TemporaryDirectory(dir=".") as out:
        qrush.train(out=out, threads=1, progress=False, **settings)
        tensors = load_file(f"{out}/model.safetensors")
    return {name: tensor.tobytes() for name, tensor in tensors.items()}


@pytest.mark.parametrize("run", RUNS)
def test_a_setting_changes_the_weights_or_is_refused(run):
    unchanged = weights(RUNS[run])
    dropped = []
    for key, value in CHANGES.items():
        if RUNS[run].get(key) == value:
            continue
        try:
            if weights(RUNS[run] | {key: value}) == unchanged:
                dropped.append(key)
        except qrush.UsageError as refusal:
            assert key in str(refusal)
    assert dropped == []


def test_what_a_setting_needs_is_judged_on_the_environment_itself():
    quick = {"steps": 10, "threads": 1, "progress": False}
    layers = [[2, 3, 1]]
    assert qrush.train(Catch(), convolutions=layers, **quick).config["convolutions"] == layers
    with pytest.raises(qrush.UsageError, match="needs images"):
        qrush.train(Catch(), convolutions=layers, image_layout="flat", **quick)
    # The preset has dueling for vectors, but not for discrete states.
    assert qrush.train("FrozenLake-v1", network_form="state-action", **quick).steps == 10


def test_all_the_settings_of_a_run_may_be_given_as_keywords():
    run = qrush.train("cartpole", steps=10, threads=1, progress=False)
    assert qrush.train(**run.config, progress=False).config == run.config


def refusal_of(**settings):
    with pytest.raises(qrush.UsageError) as refusal:
        qrush.train("cartpole", **settings)
    return str(refusal.value)


def test_every_name_of_stable_baselines_points_to_its_counterpart_or_has_none():
    ours = set(qrush.train("cartpole", steps=1, progress=False).config)
    ours |= {*inspect.signature(qrush.train).parameters, "resume"}
    takers = [DQN, A2C, DQN.learn, CnnPolicy, ActorCriticCnnPolicy]
    theirs = {name for taker in takers for name in inspect.signature(taker).parameters}
    for name in {*theirs, *ZOO_KEYS} - ours - {"self"}:
        advice = refusal_of(**{name: 1}).partition(f"Stable-Baselines3's {name}, ")[2]
        assert "no counterpart" in advice or re.match(r"use (\w+)", advice)[1] in ours, name
    assert "use target_tau" in refusal_of(tau=1)
    assert "use hidden" in refusal_of(policy_kwargs={"net_arch": [8], "activation_fn": nn.Tanh})


def test_a_name_within_a_table_of_stable_baselines_points_to_its_counterpart(tmp_path):
    (tmp_path / "a.toml").write_text("[policy_kwargs]\noptimizer_class = 'RMSprop'")
    assert "optimizer_class, use optimizer" in refusal_of(config="a.toml")
