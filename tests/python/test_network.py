"""qrush.Network, and loops made of the building blocks. test_pytorch_networks.py has the gradients
of trained Atari networks."""

import copy
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import pytorch_policy
import torch
from conftest import ROOT
from gymnasium import spaces
from pytorch_reference import SETTINGS, assert_tensors_agree
from pytorch_reference import Network as Reference

import qrush

VECTORS = spaces.Box(-np.inf, np.inf, (4,))
ATARI = spaces.Box(0, 255, (4, 84, 84), np.uint8)


def make(space=VECTORS, outputs=2, **settings):
    return qrush.Network(space, outputs, **{"threads": 1} | settings)


def vectors(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 4)).astype(np.float32)


def noise(count):
    return np.random.default_rng(0).integers(256, size=(count, *ATARI.shape), dtype=np.uint8)


def update(network, observations, rate=1e-2):
    network.backward(network(observations) - 1)
    network.step(rate)


@pytest.mark.parametrize(
    ("settings", "optimizer"),
    [
        ({}, torch.optim.Adam),
        ({"dueling": True, "layer_norm": True, "max_gradient_norm": 0.5}, torch.optim.Adam),
        ({"network_form": "state-action", "atoms": 3, "optimizer": "radam"}, torch.optim.RAdam),
    ],
)
def test_updates_are_pytorchs(settings, optimizer):
    width = settings.get("atoms", 1)
    network = make(outputs=2 * width, hidden=[16, 8], adam_epsilon=1e-4, **settings)
    reference = Reference(SETTINGS | network.settings, network.weights(), 2)
    optimizer = optimizer(reference.parameters(), 1e-2, eps=1e-4)
    for seed in range(10):
        observations = vectors(6, seed)
        found, wanted = network(observations), reference(observations[:, None]).flatten(1)
        network.predict(vectors(9))
        slopes = (found - 1) * ~reference.near_kink.numpy()[:, None]
        optimizer.zero_grad()
        wanted.backward(torch.from_numpy(slopes).double())
        network.backward(slopes)
        assert_tensors_agree({"": found}, {"": wanted}, 1e-4)
        assert_tensors_agree(network.gradients(), reference.gradients(), 1e-3)
        network.predict(vectors(9))
        torch.nn.utils.clip_grad_norm_(
            reference.parameters(), settings.get("max_gradient_norm", 1e9)
        )
        optimizer.step()
        network.step(1e-2)
    assert_tensors_agree(network.weights(), reference.weights, 1e-4)


def test_atari_gets_the_usual_network_and_the_same_bits_from_any_array_or_threads():
    network, observations = make(ATARI, 4), noise(6)
    shipped = pytorch_policy.load(ROOT / "models/breakout.safetensors").weights
    for name in ("conv1.weight", "conv2.weight", "conv3.weight", "fc1.weight"):
        assert network.weights()[name].shape == shipped[name].shape
    out = network(observations)
    assert (out.shape, out.dtype) == ((6, 4), np.float32)
    np.testing.assert_array_equal(network(observations.astype(float)), out)
    np.testing.assert_array_equal(network(observations[::2]), out[::2])
    np.testing.assert_array_equal(network(observations[3]), out[3])
    other = make(ATARI, 4, threads=2)
    for one in (network, other):
        update(one, observations)
    np.testing.assert_equal(network.weights(), other.weights())


def test_copies_are_separate_and_move_by_tau():
    network = make(seed=1)
    first, twin = network.weights(), copy.deepcopy(network)
    update(network, vectors(5))
    np.testing.assert_equal(twin.weights(), first)
    twin.copy_from(network, tau=0.25)
    for name, weight in twin.weights().items():
        wanted = 0.75 * first[name] + 0.25 * network.weights()[name]
        np.testing.assert_allclose(weight, wanted, atol=1e-6)
    assert not np.array_equal(make(seed=2).weights()["fc1.weight"], first["fc1.weight"])


def test_copying_into_a_network_that_learns_keeps_its_optimiser_right():
    """After 256 steps the engine has put the units into another order than the source's."""
    copied, assigned, source = (make(hidden=[200], seed=seed) for seed in (1, 1, 2))
    for seed in range(260):
        for network in (copied, assigned):
            update(network, vectors(4, seed))
    copied.copy_from(source)
    assigned.set_weights(source.weights())
    for network in (copied, assigned):
        update(network, vectors(4))
    np.testing.assert_equal(copied.weights(), assigned.weights())


def far_from_zero():
    """Its model keeps an origin outside the first layer, and its values have a unit."""
    env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 500 * reward)
    return gym.wrappers.TransformObservation(env, lambda x: 1e5 + 100 * x, VECTORS)


def image_and_numbers():
    space = spaces.Dict(image=spaces.Box(0, 255, (20, 20, 3), np.uint8), numbers=VECTORS)
    return gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda _: space.sample(), space
    )


@pytest.mark.parametrize(
    ("make_env", "history"),
    [
        (lambda: gym.make("CartPole-v1"), 3),
        (lambda: gym.make("Blackjack-v1"), 1),
        (far_from_zero, 1),
        (image_and_numbers, 1),
    ],
)
def test_a_copy_of_a_policy_agrees_with_it_and_saves_its_edits(make_env, history):
    short = {"steps": 300, "learning_starts": 250, "threads": 1, "progress": False}
    policy = qrush.train(make_env(), history=history, **short).policy
    observations = [make_env().reset(seed=seed)[0] for seed in range(5)]
    if history > 1:
        observations = np.array([observations[:history], observations[-history:]])
    q = policy.q_values(observations)
    network = qrush.Network.of(policy, threads=1)
    np.testing.assert_allclose(network(observations), q, rtol=1e-5, atol=1e-5)

    policy.save("before.safetensors")
    network.save("same.safetensors")
    assert Path("same.safetensors").read_bytes() == Path("before.safetensors").read_bytes()
    assert ("input.origin" in network.weights()) == (make_env is far_from_zero)
    network.set_weights(network.weights())
    np.testing.assert_allclose(network.copy()(observations), q, rtol=1e-5, atol=1e-5)
    update(network, observations)
    network.save("edited.safetensors")
    edited = qrush.load("edited.safetensors").q_values(observations)
    np.testing.assert_allclose(edited, network(observations), rtol=1e-5, atol=1e-5)
    assert not np.allclose(edited, q)
    np.testing.assert_array_equal(policy.q_values(observations), q)


def test_a_new_network_is_saved_for_a_native_environment_with_its_settings():
    envs = qrush.VectorEnv("pong", actions=["LEFT", "RIGHT"], frame_skip=3, history=2, threads=1)
    network = make(envs.single_observation_space, 2, hidden=[8])
    network.save("pong.safetensors", gym.wrappers.vector.RecordEpisodeStatistics(envs))
    policy, (observations, _) = qrush.load("pong.safetensors"), envs.reset()
    assert (policy.settings["frame_skip"], policy.actions.tolist()) == (3, [3, 2])
    np.testing.assert_array_equal(policy.q_values(observations), network(observations))
    assert qrush.evaluate(policy, episodes=1, max_episode_steps=5).lengths.tolist() == [5]


def test_stacks_of_vectors_pass_from_block_to_block_and_into_a_policy():
    envs = qrush.VectorEnv("cartpole", 2, history=3, history_padding="zeros", threads=1)
    replay, (observations, _) = qrush.Replay(envs, 10, threads=1), envs.reset()
    assert observations.shape == (2, 3, 4) and not observations[:, :2].any()
    replay.add(observations, [0, 1], *envs.step([0, 1]))
    stacks = replay.sample(5).next_observations
    network = make(envs.single_observation_space)
    policy = network.policy(envs)
    np.testing.assert_array_equal(policy.q_values(stacks), network(stacks))
    assert len(qrush.evaluate(policy, episodes=2).scores) == 2
    with pytest.raises(qrush.UsageError, match="takes stacks of 3"):
        qrush.Network.of(policy)(stacks[0, 0])


def test_a_new_network_is_saved_for_gymnasiums_environment():
    env = gym.make("Blackjack-v1")
    network = make(env.observation_space, 2)
    policy, (observation, _) = network.policy(env), env.reset(seed=0)
    np.testing.assert_array_equal(policy.q_values(observation), network(observation))
    assert len(qrush.evaluate(policy, episodes=3).scores) == 3


def test_a_wrapper_that_changes_observations_is_not_saved_as_the_native_environment():
    envs = gym.wrappers.vector.NormalizeObservation(qrush.VectorEnv("cartpole", threads=1))
    assert make().policy(envs).settings["env"] != "cartpole"


def called(network):
    network(vectors(3))
    return network


def pulled(network):
    called(network).backward(np.ones((3, 2)))
    return network


def then(network, method, *arguments):
    getattr(network, method)(*arguments)
    return network


def elsewhere(network):
    thread = threading.Thread(target=called, args=[network])
    thread.start()
    thread.join()
    return network


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: make((4,)), "must be a gymnasium.Space"),
        (lambda _: make(spaces.Text(3)), "not supported"),
        (lambda _: make(outputs=0), "outputs must be"),
        (lambda _: make(outputs=4, atoms=3), r"times atoms \(3\)"),
        (lambda _: make(hidden=[0]), "hidden must be"),
        (lambda _: make(convolutions=[[8, 3, 1]]), "would have no effect"),
        (lambda _: make(noisy=True), "no setting 'noisy'"),
        (lambda _: make(learning_rate=0.1), "step takes it"),
        (lambda _: make(ATARI)(noise(2) / 255), "whole number"),
        (lambda _: make(ATARI)(noise(2)[:, :3]), "shape"),
        (lambda _: make(ATARI)(noise(2)[:0]), "empty"),
        (lambda _: qrush.Network.of("missing"), "no model"),
        (lambda n: qrush.Network.of(n.policy("cartpole"), hidden=[3]), "no setting 'hidden'"),
        (lambda n: qrush.Network.of(n.policy("cartpole")).policy("cartpole"), "keeps its"),
        (lambda n: n(np.zeros((3, 5))), "shape"),
        (lambda n: n(None), "expected numbers"),
        (lambda n: n(np.full((3, 4), np.nan)), "not finite"),
        (lambda n: n(vectors(70_000)), "a batch may have 65536"),
        (lambda n: n.backward(np.ones((3, 2))), "must follow a call"),
        (lambda n: then(n, "predict", vectors(3)).backward(np.ones((3, 2))), "must follow a call"),
        (lambda n: pulled(n).backward(np.ones((3, 2))), "once"),
        (lambda n: then(called(n), "set_weights", n.weights()).backward(np.ones((3, 2))), "before"),
        (lambda n: elsewhere(called(n)).backward(np.ones((3, 2))), "another thread"),
        (lambda n: called(n).backward(np.ones((2, 3))), r"shape \(3, 2\), not \(2, 3\)"),
        (lambda n: called(n).backward(np.full((3, 2), 1e300)), "slopes must be finite"),
        (lambda n: called(n).backward("slopes"), "expected numbers as slopes"),
        (lambda n: called(n).gradients(), "gradients must follow backward"),
        (lambda n: n.step(0.1), "step must follow backward"),
        (lambda n: called(pulled(n)).step(0.1), "predict may come between"),
        (lambda n: then(pulled(n), "step", 0).step(0.1), "step must follow backward"),
        (lambda n: pulled(n).step(np.nan), "learning_rate must be"),
        (lambda n: pulled(n).step("fast"), "learning_rate must be"),
        (lambda n: n.set_weights([]), "must be a dict"),
        (lambda n: n.set_weights({}), "lack fc1.weight"),
        (lambda n: n.set_weights(make(seed=9).weights() | {"x": 1}), "no tensor x"),
        (lambda n: n.set_weights(make(seed=9).weights() | {"head.bias": [1]}), "head.bias must"),
        (lambda n: n.set_weights(n.weights() | {"head.bias": [1, np.inf]}), "must be finite"),
        (lambda n: n.set_weights(n.weights() | {"head.bias": None}), "numbers as head.bias"),
        (lambda n: n.copy_from(make(hidden=[64, 65])), "same layers"),
        (lambda n: n.copy_from(n), "itself"),
        (lambda n: n.copy_from(None), "needs a Network"),
        (lambda n: n.copy_from(make(seed=9), tau=2), "tau must be"),
        (lambda n: n.save("model.safetensors"), "give this network's as env"),
        (lambda n: n.policy("acrobot"), "does not fit acrobot"),
    ],
)
def test_a_wrong_call_is_refused_and_leaves_the_weights(call, message):
    network = make()
    with pytest.raises(qrush.UsageError, match=message):
        call(network)
    np.testing.assert_equal(network.weights(), make().weights())
    update(network, vectors(2))


def long_calls(block):
    """A call that takes a while, and a short one of the same block."""
    if block == "Network":
        network, observations = make(ATARI), noise(16)
        return lambda: network.predict(observations), lambda: network.predict(observations[:1])
    envs = qrush.VectorEnv("breakout", 1, frame_skip=60, threads=1)
    observations, _ = envs.reset()
    if block == "VectorEnv":
        return [lambda: envs.step([0])] * 2
    replay = qrush.Replay(envs, 10, threads=1)
    replay.add(observations, [0], *envs.step([0]))
    return lambda: replay.sample(256), lambda: len(replay)


@pytest.mark.parametrize("block", ["Network", "Replay", "VectorEnv"])
def test_a_call_frees_the_gil_and_keeps_a_second_thread_out(block):
    """Only a thread that runs during another's call can be refused."""
    refusals, deadline = [], time.monotonic() + 60

    def repeat(call):
        while not refusals and time.monotonic() < deadline:
            try:
                call()
            except qrush.UsageError as error:
                refusals.append(str(error))

    threads = [threading.Thread(target=repeat, args=[call]) for call in long_calls(block)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert refusals[0].startswith(f"this {block} is in use by another thread")


def test_networks_that_share_the_engines_threads_can_learn_on_two_of_pythons():
    def learn(network):
        for _ in range(3):
            update(network, noise(4))

    alone, *together = (make(ATARI, hidden=[32], threads=2) for _ in range(3))
    learn(alone)
    threads = [threading.Thread(target=learn, args=[network]) for network in together]
    for thread in threads:
        thread.start()
    for thread, network in zip(threads, together, strict=True):
        thread.join()
        np.testing.assert_equal(network.weights(), alone.weights())


def run_python(*words):
    result = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_program_may_end_while_a_daemon_thread_is_in_a_call():
    program = """
import sys, threading, time, qrush
assert "gymnasium" not in sys.modules
envs = qrush.VectorEnv("cartpole", 1000)
envs.reset()
def play():
    while True:
        envs.step([0] * 1000)
threading.Thread(target=play, daemon=True).start()
time.sleep(0.05)
print("done")
"""
    assert run_python("-c", program) == "done\n"


def page_code(page):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_pages_loop_learns_and_its_adapter_gives_the_losss_gradients(capsys):
    names = {}
    for code in page_code("building-blocks.md"):
        exec(code, names)
    trained, _pruned = map(float, capsys.readouterr().out.split())
    assert trained > 60  # Random play scores 22.

    network, observations = names["online"], vectors(5)
    reference = Reference(SETTINGS | network.settings, network.weights(), 2)
    reference(observations[:, None]).logsumexp(1).sum().backward()
    out = names["differentiable"](network, observations)
    with torch.no_grad():
        names["differentiable"](network, vectors(5, seed=1))
    out.logsumexp(1).sum().backward()
    assert_tensors_agree(network.gradients(), reference.gradients(), 1e-3)


def test_the_breakout_example_is_short_and_leaves_a_trained_model():
    example = ROOT / "examples/own_loss.py"
    assert len(example.read_text().splitlines()) < 100
    short = ["--steps=480", "--learning-starts=320", "--print-every=480", "--threads=1"]
    assert run_python(example, *short, "--epsilon-decay-steps=400").startswith("step 480:")
    trained = qrush.Network.of("own_loss.safetensors").weights()
    for name, first in make(ATARI, 4, seed=1, input_gain=255).weights().items():
        assert 0 < abs(trained[name] - first).max() < 20 * 1e-3 * (255 if "conv1.w" in name else 1)
