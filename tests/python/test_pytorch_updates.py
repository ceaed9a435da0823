"""Each device's losses, gradients and optimiser steps are PyTorch's."""

import numpy as np
import pytest
import torch
from probing import DEVICES, Transitions, agent_on, sprite_frames
from pytorch_reference import SETTINGS, Agent, assert_tensors_agree
from scipy import stats

ACTIONS = 4
TRANSITIONS = 64
OBJECTIVES = {
    "huber": {},
    "squared": {"loss": "squared"},
    "categorical": {"atoms": 11},
    "logarithmic": {"atoms": 131, "value_spacing": "logarithmic"},
    "gaussian": {"objective": "gaussian", "atoms": 21, "value_spacing": "logarithmic"},
    "quantile": {"objective": "quantile", "atoms": 43},
}
TARGETS = {
    "greedy": {},
    "double": {"double_q": True},
    "munchausen": {"munchausen": True},
    "given returns": {"algorithm": "pqn"},
}
STREAMS = {"dueling": True, "dueling_streams": "separate"}
CONVOLUTIONS = {"convolutions": [[8, 4, 2], [8, 2, 1]], "hidden": [72]}
RESIDUAL = {"residual_stages": [4, 8], "residual_blocks": 1, "hidden": [16]}
# Each has settings, and whether it has images and masks.
NETWORKS = {
    "convolutions": (CONVOLUTIONS | STREAMS, True, False),
    "residual": (RESIDUAL | {"layer_norm": True}, True, True),
    "dueling": ({"hidden": [72, 16], "dueling": True}, False, True),
    "state-action": ({"hidden": [24], "network_form": "state-action"}, False, True),
}


def transitions(random, images, masked=False, side=10):
    if images:
        frames = sprite_frames(random, TRANSITIONS, 3, (1, side, side))
    else:
        frames = random.normal(size=(TRANSITIONS, 3, 3)).astype(np.float32)
    actions = random.integers(ACTIONS, size=TRANSITIONS)
    masks = random.random((TRANSITIONS, 3, ACTIONS)) < 0.6
    masks[range(TRANSITIONS), :, actions] = True
    # Some rewards are beyond Huber's threshold, and beyond the ends of the categorical support.
    rewards = random.choice(np.float32([0, 0, 0.5, 1, -1, 5, -4]), TRANSITIONS)
    terminals = random.binomial(1, 0.2, TRANSITIONS)
    return Transitions(frames, actions, rewards, terminals, ACTIONS, masks if masked else None)


class Lockstep:
    """PyTorch and every device, which are given the same batches."""

    def __init__(self, settings, data, random, online=None, target=None):
        self.settings, self.random = settings, random
        self.agents = [agent_on(device, settings, data) for device in DEVICES]
        self.start = online or self.agents[0].weights()
        self.reference = Agent(settings, data, self.start, target or self.start)
        for agent in self.agents:
            agent.set_weights(self.start, target or self.start)
        self.updates = self.compared = 0

    def learn(self, among=TRANSITIONS, with_gradients=False):
        if self.settings["noisy"]:
            self.reference.online.noise = self.agents[0].noise(2 * self.updates)
            self.reference.target.noise = self.agents[0].noise(2 * self.updates + 1)
        numbers = self.random.choice(among, self.settings["batch_size"])
        importance = self.random.uniform(0.2, 1, len(numbers)).astype(np.float32)
        clear = self.reference.learn(numbers, importance)
        self.updates += 1
        self.compared += clear.sum()
        batch = numbers[clear].tolist(), importance[clear].tolist()
        return [agent.learn(*batch, with_gradients) for agent in self.agents if clear.any()]

    def copy_target(self):
        for agent in (self.reference, *self.agents):
            agent.copy_target()

    def assert_weights_agree(self, tolerance):
        """The tolerance is relative to how far they have moved."""
        assert self.compared > 0.7 * self.updates * self.settings["batch_size"]
        weights = self.reference.online.weights
        wanted = {name: weights[name] - torch.from_numpy(w) for name, w in self.start.items()}
        for device, agent in zip(DEVICES, self.agents, strict=True):
            moved = {name: w - self.start[name] for name, w in agent.weights().items()}
            assert_tensors_agree(moved, wanted, tolerance, device)


def weights_after(updates, settings, data, random):
    """Those of an online network, and of a target network that differs from it."""
    online, other = (
        agent_on("cpu", settings | {"learning_rate": 1e-2, "seed": seed}, data)
        for seed in random.integers(10**6, size=2).tolist()
    )
    target = other.weights()
    for update in range(updates):
        if update % 100 == 0:
            online.copy_target()
            target = online.weights()
        online.learn(random.integers(TRANSITIONS, size=8).tolist(), [], False)
    return online.weights(), target


def assert_updates_agree_fresh_and_trained(settings, data, random):
    settings = settings | {"batch_size": 32}
    for updates in (0, 300):
        # Once in some hundred networks the background is at a kink, and with it every sample.
        for _ in range(3):
            run = Lockstep(settings, data, random, *weights_after(updates, settings, data, random))
            gradients = run.learn(with_gradients=True)
            if run.compared >= 16:
                break
        assert run.compared >= 16
        for device, agent, found in zip(DEVICES, run.agents, gradients, strict=True):
            assert agent.loss == pytest.approx(run.reference.loss, rel=1e-4), device
            assert agent.errors == pytest.approx(run.reference.errors, rel=1e-4, abs=1e-4), device
            assert_tensors_agree(found, run.reference.gradients, 1e-3, device)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_with_every_target(objective, target, network, seed=0):
    random = np.random.default_rng(seed)
    layers, images, masked = NETWORKS[network]
    settings = SETTINGS | layers | OBJECTIVES[objective] | TARGETS[target]
    assert_updates_agree_fresh_and_trained(settings, transitions(random, images, masked), random)


@pytest.mark.parametrize("target", TARGETS)
def test_the_margin_of_masked_actions(target, seed=0):
    random = np.random.default_rng(seed)
    settings = SETTINGS | {"hidden": [24], "mask_margin": 1.1} | TARGETS[target]
    assert_updates_agree_fresh_and_trained(settings, transitions(random, False, True), random)


@pytest.mark.parametrize("network", ["convolutions", "dueling"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_conservative_penalty(objective, network, seed=0):
    random = np.random.default_rng(seed)
    layers, images, masked = NETWORKS[network]
    settings = SETTINGS | layers | OBJECTIVES[objective] | {"dataset": "log", "double_q": True}
    assert_updates_agree_fresh_and_trained(settings, transitions(random, images, masked), random)


# Its dense layer is so large that the CPU's engine puts off its gradient, and clips by a bound.
WIDE = {"convolutions": [[16, 2, 2]], "hidden": [400]}
STEPS = {
    "adam": CONVOLUTIONS | {"input_gain": 4, "target_tau": 0.3},
    "radam": CONVOLUTIONS | {"optimizer": "radam", "layer_norm": True, "learning_rate": 1e-2},
    "within the norm": WIDE | {"gradient_clip": "global", "max_gradient_norm": 100},
    "global clipping": WIDE | {"gradient_clip": "global", "max_gradient_norm": 0.05},
    "per-tensor clipping": WIDE | {"gradient_clip": "per-tensor", "max_gradient_norm": 0.05},
    "noisy": CONVOLUTIONS | STREAMS | {"noisy": True, "double_q": True, "atoms": 11},
    "noisy and wide": WIDE | {"noisy": True},
    "noisy, global clipping": CONVOLUTIONS
    | {"noisy": True, "gradient_clip": "global", "max_gradient_norm": 0.05},
    "noisy, per-tensor clipping": CONVOLUTIONS
    | {"noisy": True, "gradient_clip": "per-tensor", "max_gradient_norm": 0.05},
}


@pytest.mark.parametrize("case", STEPS)
def test_optimiser_steps(case, seed=0):
    random = np.random.default_rng(seed)
    settings = SETTINGS | {"seed": seed, "batch_size": 8} | STEPS[case]
    run = Lockstep(settings, transitions(random, images=True), random)
    clipped = False
    for update in range(1, 21):
        run.learn()
        for agent in run.agents:
            assert agent.loss == pytest.approx(run.reference.loss, rel=1e-4)
        clipped |= any(norm > settings["max_gradient_norm"] for norm in run.reference.norms)
        if update % 5 == 0:
            run.copy_target()
    assert clipped == ("clipping" in case)
    run.assert_weights_agree(1e-3)


def test_noise_factors_are_the_signed_roots_of_normal_numbers():
    settings = SETTINGS | {"hidden": [500], "noisy": True}
    agent = agent_on("cpu", settings, transitions(np.random.default_rng(0), images=False))
    factors = np.concatenate([agent.noise(number)["fc1"][1] for number in range(20)])
    assert stats.kstest(factors * abs(factors), "norm").pvalue > 1e-6


def test_weights_stay_with_pytorch_over_2000_updates(seed=0):
    """The CPU's engine reorders units at updates 256, 512 and 1,024, and lets the weights of an
    input sleep once they have had no gradient for 150."""
    random = np.random.default_rng(seed)
    data = transitions(random, images=True, side=8)
    # Two levels of a game, in different halves of the screen.
    levels = np.split(np.arange(TRANSITIONS), 2)
    data.frames[levels[0], ..., 4:] = data.frames[levels[1], ..., :4] = 0
    settings = SETTINGS | {"convolutions": [[6, 2, 2]], "hidden": [80], "seed": seed}
    settings |= {"learning_rate": 2e-4, "batch_size": 8}
    weights = agent_on("cpu", settings, data).weights()
    # The biases are so low that the background stays dark, and few units fire, to the end.
    for name, spread, bias in (("conv1", 0.5, -1), ("fc1", 0.5, -2)):
        shape = weights[f"{name}.weight"].shape
        weights[f"{name}.weight"] = spread * random.standard_normal(shape, np.float32)
        weights[f"{name}.bias"] = np.full(shape[0], bias, np.float32)
    weights["conv1.weight"][:3] = abs(weights["conv1.weight"][:3])
    run = Lockstep(settings, data, random, weights)

    idle = awoken = fired = 0
    for update in range(1, 2001):
        run.learn(among=levels[update // 300 % 2])
        heard = run.reference.gradients["fc1.weight"].numpy().any(0)
        fired += run.reference.gradients["head.weight"].numpy().any(0).mean()
        awoken += (heard & (idle > 150)).sum()
        idle = np.where(heard, 0, idle + 1)
        if update % 100 == 0:
            run.copy_target()
            run.assert_weights_agree(1e-3)
    assert awoken > 0
    assert 0.01 < fired / run.updates < 0.8, "the share of units that fire in a whole batch"
