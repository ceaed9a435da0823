"""The published Atari agents, shrunk to a moment each, do all that any run does."""

import time

import numpy as np
import pytest
from test_export import q_in_onnx_runtime, q_in_pytorch
from test_report import data_of

import qrush

STEPS = 128
# A hidden layer of over 64 units has them reordered, and its gradient put off.
SHRUNK = {"steps": STEPS, "hidden": 72, "batch_size": 8, "max_episode_frames": 160}
SHRUNK |= {"learning_rate": 1e-3, "threads": 1, "progress": False}
REPLAY = {"replay_capacity": 100, "learning_starts": 24, "target_update_every": 40}
PRESETS = {
    "qr-dqn": REPLAY,
    "munchausen": REPLAY,
    "pqn": {"num_envs": 2, "rollout_steps": 16},
    "impala": REPLAY | {"num_envs": 2, "epsilon_decay_steps": 100},
    "narrow": REPLAY
    | {"num_envs": 2, "epsilon_decay_steps": 100, "head_init_limit": 0.1}
    | {"learning_rate_decay_starts": 50, "learning_rate_decay_steps": 50},
    "rainbow": REPLAY,
}

# The updates of each of their two rounds take several times the 50 ms after which they pause.
ROUND_STEPS = 32
LONG_ROUNDS = {
    "pqn": {"preset": "pqn", "num_envs": 2, "rollout_steps": 16, "fit_epochs": 100},
    "fitted-q": {"algorithm": "fitted-q", "train_every": ROUND_STEPS, "fit_epochs": 100}
    | {"num_envs": 2, "learning_starts": 0, "replay_capacity": ROUND_STEPS}
    | {"epsilon_decay_steps": 100},
    "rainbow": REPLAY
    | {"preset": "rainbow", "learning_starts": 0, "train_every": ROUND_STEPS}
    | {"updates_per_train": 100},
}


def train(preset, **settings):
    return qrush.train("breakout", preset=preset, **SHRUNK | PRESETS[preset] | settings)


def assert_same_results(run, other):
    assert (run.steps, run.updates) == (other.steps, other.updates)
    assert run.updates > 0
    model, other_model = (each.directory / "model.safetensors" for each in (run, other))
    assert model.read_bytes() == other_model.read_bytes()
    for column in run.history.keys() - {"seconds"}:
        np.testing.assert_array_equal(run.history[column], other.history[column], column)


@pytest.fixture(scope="module", params=PRESETS)
def whole(request, tmp_path_factory):
    return train(request.param, out=tmp_path_factory.mktemp("run"))


def test_it_resumes_to_the_same_bytes(whole):
    run = train(whole.config["preset"], steps=64)
    for steps in (99, STEPS):  # The first is within a round.
        run = qrush.resume(run, steps=steps, progress=False)
    assert_same_results(run, whole)


def test_two_threads_give_the_same_bytes(whole):
    assert_same_results(train(whole.config["preset"], threads=2), whole)


def test_onnx_runtime_and_pytorch_give_its_q(whole):
    frames = np.random.default_rng(0).integers(256, size=(3, 4, 84, 84), dtype=np.uint8)
    frames[0] //= 4
    q = whole.policy.q_values(frames)
    size = abs(q).max()
    assert np.ptp(q, axis=0).max() > 1e-2 * size, "the comparison needs Q to depend on the frames"
    whole.policy.export_onnx("q.onnx")
    for found in (q_in_onnx_runtime("q.onnx", frames), q_in_pytorch(whole, frames)):
        np.testing.assert_allclose(found, q, atol=1e-4 * size, rtol=0)


def test_it_plays(whole):
    playback = qrush.play(whole, video="game.gif", to_step=3)
    assert playback.lengths.tolist() == [3]
    assert playback.video.read_bytes().startswith(b"GIF89a")


def test_it_appears_in_a_report(whole):
    (shown,) = data_of(whole)["sections"][0]["arms"][0]["runs"]
    assert whole.config["preset"] in shown["settings"]["preset"]
    assert shown["games"] == whole.episodes > 0
    assert shown["steps"] >= whole.history["step"][-1]


@pytest.mark.parametrize("agent", LONG_ROUNDS)
def test_a_run_that_is_stopped_among_its_updates_resumes_to_the_same_bytes(agent):
    def stop_at_the_rounds_end(status):
        time.sleep(0.1)  # By then the next call is due.
        return status.steps < 2 * ROUND_STEPS

    settings = SHRUNK | LONG_ROUNDS[agent] | {"learning_rate": 1e-4}
    whole = qrush.train("breakout", **settings | {"steps": 2 * ROUND_STEPS})
    updates = whole.updates // 2

    run = qrush.train("breakout", **settings | {"steps": ROUND_STEPS - 1})
    run = qrush.resume(run, steps=10**6, time_limit=0.04, progress=False)
    assert (run.outcome, run.steps) == ("time-limit", ROUND_STEPS)
    assert 0 < run.updates < updates

    qrush.resume(run, steps=2 * ROUND_STEPS - 1, time_limit=None, progress=False)
    run = qrush.resume(run, steps=10**6, on_progress=stop_at_the_rounds_end, progress=False)
    assert (run.outcome, run.steps) == ("stopped", 2 * ROUND_STEPS)
    assert updates < run.updates < 2 * updates

    assert_same_results(qrush.resume(run, steps=2 * ROUND_STEPS, progress=False), whole)
