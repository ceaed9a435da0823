"""Each device's outputs and gradients are PyTorch's, where few units fire and inputs repeat.

That is where the CPU's engine shares and skips work, and fresh networks on noise never get there.
"""

import ale_py
import gymnasium as gym
import numpy as np
import pytest
import pytorch_policy
import torch
from conftest import ROOT
from probing import DEVICES, as_bytes, network_on, sprite_frames
from pytorch_reference import SETTINGS, Network, assert_tensors_agree

import qrush

gym.register_envs(ale_py)

MODELS = {
    "Breakout": ROOT / "models/breakout.safetensors",
    # The last model of: qrush train ms_pacman --steps 150k --set learning_rate=5e-4 --set atoms=21
    #   --set hidden=128 --set 'convolutions=[[16, 8, 4], [32, 4, 2], [16, 3, 1]]'
    "MsPacman": ROOT / "tests/fixtures/ms_pacman.safetensors",
}
NETWORKS_PER_TEST = 250


def compare(probes, reference, observations, random, tolerance, context=""):
    """Pulls at one action of each observation, as a loss does. Returns how many had a say."""
    wanted = reference(observations)
    batch, actions, width = wanted.shape
    clear = ~reference.near_kink.numpy()
    slopes = np.zeros(wanted.shape, np.float32)
    slopes[range(batch), random.integers(actions, size=batch)] = random.normal(size=(batch, width))
    slopes[~clear] = 0
    wanted.backward(torch.from_numpy(slopes).double())
    for probe in probes:
        found = probe.forward(as_bytes(observations)).reshape(wanted.shape)
        assert_tensors_agree({"outputs": found}, {"outputs": wanted}, tolerance, context)
        assert_tensors_agree(probe.backward(slopes), reference.gradients(), tolerance, context)
    return clear.sum()


def own_observations(game, count, random):
    """From the model's own play, as [count, history, 1, 84, 84]."""
    env = gym.make(f"{game}NoFrameskip-v4")
    env = gym.wrappers.FrameStackObservation(gym.wrappers.AtariPreprocessing(env), 4)
    policy = qrush.load(MODELS[game])
    observation, _ = env.reset(seed=int(random.integers(1000)))
    seen = []
    for _ in range(300):
        action = policy.act(observation) if random.random() > 0.1 else 1  # Breakout needs FIRE.
        observation, _, over, _, _ = env.step(action)
        seen.append(observation)
        if over:
            observation, _ = env.reset()
    return random.choice(seen, count, replace=False)[:, :, None]


def put_rare_units_last(model, observations):
    """Any order of the units is the same network, and training changes it. In this one a block of
    them is silent for some observations and not for others, which is the CPU's hardest case."""
    features = model.image_features(torch.from_numpy(observations).flatten(1, 2) / 255)
    firings = model.hidden(features, ["fc1"]).count_nonzero(0)
    order = firings.where(firings > len(observations) / 4, -firings).argsort(descending=True)
    for name, axis in (("fc1.weight", 0), ("fc1.bias", 0), ("head.weight", 1)):
        model.weights[name] = model.weights[name].index_select(axis, order)


class Block(qrush.Network):
    """The package's own Network, in the manner of a probe."""

    def forward(self, frames):
        return self(frames.reshape(len(frames), -1, 84, 84))

    def backward(self, slopes):
        super().backward(slopes.reshape(len(slopes), -1))
        return self.gradients()


@pytest.mark.parametrize(("device", "batch"), [("cpu", 64), ("simulated_gpu", 12)])
@pytest.mark.parametrize("game", MODELS)
def test_a_trained_network_on_its_own_game(game, device, batch, seed=0):
    random = np.random.default_rng(seed)
    model = pytorch_policy.load(MODELS[game])
    observations = own_observations(game, batch, random)
    put_rare_units_last(model, observations)
    if device == "cpu":
        probe = Block.of(MODELS[game], threads=1)
    else:
        probe = network_on(device, model.settings, observations, model.actions)
    probe.set_weights(model.weights)
    # Dead units, far below zero, make these layers' values large.
    reference = Network(model.settings, model.weights, model.actions, margin=2e-6)
    assert compare([probe], reference, observations, random, 1e-5) >= batch / 2


def small_case(random):
    """Settings, and observations of [batch, history, ...] in which some come twice."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    # The CPU's engine works in blocks of 64 channels, and in rows of 8, 16, 32 or 64.
    def channels():
        return pick(3, 4, 8, 9, 17, 33, 66) if random.random() < 0.3 else pick(3, 5, 8)

    hidden = [pick(3, 8, 20, 64, 65, 72, 130) for _ in range(pick(0, 1, 1, 1, 2))]
    settings = SETTINGS | {"hidden": hidden, "atoms": pick(1, 1, 3, 25)}
    settings |= {"layer_norm": random.random() < 0.25, "dueling": random.random() < 0.4}
    settings |= {"dueling_streams": pick("shared", "separate") if hidden else "shared"}
    count, history = pick(1, 3, 6, 10), pick(1, 2)
    if random.random() < 0.15:
        shape = (count, history, pick(1, 5, 40))
        frames = random.choice(np.float32([0, 0, 1, -2]), shape)
    else:
        shape = (pick(1, 3), *random.integers(4, 12, 2))
        frames = sprite_frames(random, count, history, shape, pick(1, 3), pick(1, 2, 3))
        side, convolutions = min(shape[1:]), []
        for _ in range(pick(0, 1, 1, 2, 2)):
            kernel, stride = pick(*range(1, min(side, 4) + 1)), pick(1, 2, 2, 3)
            convolutions.append([channels(), kernel, stride])
            side = (side - kernel) // stride + 1
        stages = [channels() for _ in range(pick(0, 0, 0, 1, 1, 2))]
        settings |= {"convolutions": convolutions, "residual_stages": stages}
        settings |= {"residual_blocks": pick(0, 1, 1, 2)}
    return settings, frames[random.integers(count, size=count + 2)]


class Quietened(Network):
    """One pass lowers the biases before each ReLU, until only `share` of its units fire."""

    def activate(self, x, name):
        self.bias = self.weights.get(f"{name}_norm.bias", self.weights.get(f"{name}.bias"))
        return super().activate(x, name)

    def relu(self, x):
        if self.bias is None:  # It follows a pool or a sum.
            return x.relu()
        level = (x.quantile(1 - self.share) * 4).floor() / 4
        self.bias -= level
        return (x - level).relu()


def sparse_weights(zeros, settings, observations, actions, random):
    """Without LayerNorm they are quarters, so that sums are exact and different windows tie."""
    weights = {}
    for name, tensor in zeros.items():
        if settings["layer_norm"]:
            weights[name] = random.normal(size=tensor.shape) / tensor[0].size ** 0.5
        else:
            kept = random.random(tensor.shape) < 16 / tensor[0].size
            weights[name] = kept * random.integers(-2, 3, tensor.shape) / 4
    network = Quietened(settings, weights, actions)
    network.share = random.choice([0.02, 0.1, 0.3])
    with torch.no_grad():
        network(observations)
    return {name: tensor.detach().float().numpy() for name, tensor in network.weights.items()}


@pytest.mark.parametrize("first_seed", range(0, 2000, NETWORKS_PER_TEST))
def test_small_networks_of_every_form(first_seed):
    compared = drawn = 0
    for seed in range(first_seed, first_seed + NETWORKS_PER_TEST):
        random = np.random.default_rng(seed)
        settings, observations = small_case(random)
        actions = int(random.integers(2, 5))
        probes = [network_on(device, settings, observations, actions) for device in DEVICES]
        weights = sparse_weights(probes[0].weights(), settings, observations, actions, random)
        for probe in probes:
            probe.set_weights(weights)
        reference = Network(settings, weights, actions)
        # Each is about ten times the worst error of 4,000 seeds. LayerNorm magnifies rounding where
        # its channels are nearly equal.
        tolerance = 5e-3 if settings["layer_norm"] else 3e-4
        compared += compare(probes, reference, observations, random, tolerance, (seed, settings))
        drawn += len(observations)
    assert compared > 0.9 * drawn
