"""Q-learning as its papers give it, in PyTorch's double precision: the truth for the engine.

At a ReLU's kink, or where two candidates for a maximum all but tie, rounding decides which gradient
is found, and either is right. The reference tells which samples come that near one, and the tests
leave those out and count them.
"""

import numpy as np
import pytorch_policy
import torch
from torch.nn import functional

# Relative to the values' own size. Single precision's spacing is 1.2e-7.
KINK_MARGIN = 2e-5
# Values that differ by no more than double precision's rounding are equal in the engine too.
EXACT_MARGIN = 1e-13

# All that the reference reads.
SETTINGS = pytorch_policy.DEFAULTS | {
    "convolutions": [], "hidden": [], "network_form": "state", "dueling": False, "atoms": 1,
    "value_min": -3, "value_max": 4, "noisy": False, "noise_scale": 0.5, "input_gain": 1,
    "gamma": 0.9, "double_q": False, "loss": "huber", "mask_margin": "none", "munchausen": False,
    "munchausen_weight": 0.8, "munchausen_temperature": 0.1, "target_tau": 1, "batch_size": 16,
    "optimizer": "adam", "learning_rate": 1e-3, "adam_epsilon": 1e-4, "gradient_clip": "none",
    "dataset": "", "conservative_weight": 0.7,
}  # fmt: skip

torch.set_num_threads(1)


def nearly_zero(gaps, values, margin=KINK_MARGIN):
    """For each sample, whether any of its gaps is small without being zero."""
    size = values.detach().square().mean().sqrt()
    gaps = gaps.detach().abs().flatten(1)
    return ((gaps < margin * size) & (gaps > EXACT_MARGIN * size)).any(1)


def relative_errors(found, wanted):
    """For each tensor, by its norm. One that all but cancels out goes by the largest's."""
    wanted = {name: tensor.detach().numpy() for name, tensor in wanted.items()}
    assert found.keys() == wanted.keys()
    floor = 1e-3 * max(map(np.linalg.norm, wanted.values())) + 1e-30
    return {
        name: np.linalg.norm(found[name] - tensor) / max(np.linalg.norm(tensor), floor)
        for name, tensor in wanted.items()
    }


def assert_tensors_agree(found, wanted, tolerance, context=""):
    errors = relative_errors(found, wanted)
    assert all(error <= tolerance for error in errors.values()), (errors, context)


def atoms_away(support, returns):
    atoms = np.arange(len(support))
    return torch.from_numpy(atoms - np.interp(returns, support, atoms)[..., None])


def bell(support, centres):
    return (-((atoms_away(support, centres) / 0.75) ** 2) / 2).softmax(1)


class Network(pytorch_policy.Network):
    """Takes observations of [batch, history, ...]. Afterwards `near_kink` has a flag for each."""

    def __init__(self, settings, weights, actions, margin=KINK_MARGIN):
        weights = {name: torch.tensor(np.asarray(w), dtype=float) for name, w in weights.items()}
        super().__init__(settings, weights, actions)
        self.margin = margin
        self.noise = {}
        self.scales = {}
        for name, tensor in weights.items():
            weight = weights[name.replace(".bias", ".weight")]
            if settings["noisy"] and weight.dim() == 2:
                scale = settings["noise_scale"] / weight.shape[1] ** 0.5
                self.scales[name] = torch.full_like(tensor, scale)
        for tensor in self.parameters():
            tensor.requires_grad_()

    def parameters(self):
        return [*self.weights.values(), *self.scales.values()]

    def gradients(self):
        return {name: tensor.grad.clone() for name, tensor in self.weights.items()}

    def __call__(self, observations):
        x = torch.from_numpy(observations).flatten(1, 2)
        self.near_kink = torch.zeros(len(x), dtype=bool)
        return self.predict(x if x.dtype == torch.uint8 else x.double())

    def watch(self, gaps, values):
        if torch.is_grad_enabled():
            self.near_kink |= nearly_zero(
                gaps.reshape(len(self.near_kink), -1), values, self.margin
            )

    def relu(self, x):
        self.watch(x, x)
        return super().relu(x)

    def pool(self, x):
        largest = super().pool(x)
        padded = functional.pad(x.detach(), [1] * 4, value=-torch.inf)
        self.watch(largest[..., None, None] - padded.unfold(2, 3, 2).unfold(3, 3, 2), x)
        return largest

    def dense(self, x, name):
        if not self.noise:
            return super().dense(x, name)
        inputs, outputs = (torch.tensor(factors).double() for factors in self.noise[name])
        inputs = inputs.view(-1, x.shape[1]).T.flatten()  # They are drawn position by position.
        weight, bias = self.tensors(name)
        weight = weight + self.scales[f"{name}.weight"] * torch.outer(outputs, inputs)
        return functional.linear(x.flatten(1), weight, bias + self.scales[f"{name}.bias"] * outputs)


class Agent:
    def __init__(self, settings, data, online, target):
        self.settings, self.data = settings, data
        self.online = Network(settings, online, data.action_count)
        self.target = Network(settings, target, data.action_count)
        first, *rest = self.online.parameters()
        rate = settings["learning_rate"]
        groups = [{"params": [first], "lr": rate * settings["input_gain"]}, {"params": rest}]
        kind = {"adam": torch.optim.Adam, "radam": torch.optim.RAdam}[settings["optimizer"]]
        self.optimizer = kind(groups, rate, eps=settings["adam_epsilon"])

    def learn(self, numbers, importance):
        """Makes an update from those of the transitions that are clear of kinks, and says which."""
        actions = torch.from_numpy(self.data.actions[numbers])
        predictions = self.online(self.data.frames[numbers, :-1])
        near_kink = self.online.near_kink
        with torch.no_grad():
            returns, chances, near_tie = self.targets(numbers, actions)
        clear = ~(near_kink | near_tie)
        losses, errors = self.compare(predictions[range(len(actions)), actions], returns, chances)
        if self.settings["dataset"]:
            q = self.masked(self.online.q(predictions), numbers, -2)
            penalties = functional.cross_entropy(q, actions, reduction="none")
            losses = losses + self.settings["conservative_weight"] * penalties
        loss = (torch.from_numpy(importance) * losses)[clear].mean()

        self.optimizer.zero_grad()
        (loss + self.mask_penalties(numbers, predictions)[clear].mean()).backward()
        self.loss, self.errors = loss.item(), errors[clear].detach().numpy()
        self.gradients = self.online.gradients()
        tensors = self.online.parameters()
        groups = {"none": [], "global": [tensors], "per-tensor": tensors}
        self.norms = [
            torch.nn.utils.clip_grad_norm_(group, self.settings["max_gradient_norm"]).item()
            for group in groups[self.settings["gradient_clip"]]
        ]
        self.optimizer.step()
        return clear.numpy()

    @torch.no_grad()
    def copy_target(self):
        for ours, theirs in zip(self.target.parameters(), self.online.parameters(), strict=True):
            ours.lerp_(theirs, self.settings["target_tau"])

    def targets(self, numbers, actions):
        """For each sample, a distribution: returns and their chances. And whether the choice of
        the next action was a near tie."""
        settings, network, rows = self.settings, self.target, range(len(numbers))
        rewards = torch.from_numpy(self.data.rewards[numbers]).double()[:, None]
        near_tie = torch.zeros(len(numbers), dtype=bool)
        if settings["algorithm"] == "pqn":
            return rewards, torch.ones_like(rewards), near_tie

        following = self.data.frames[numbers, 1:]
        predictions = network(following)
        if network.objective in ("categorical", "gaussian"):
            returns, chances = network.support().expand_as(predictions), predictions.softmax(2)
        else:
            returns, chances = predictions, torch.full_like(predictions, 1 / network.width)
        q = network.q(self.online(following) if settings["double_q"] else predictions)
        allowed_q = self.masked(q, numbers, -1)

        if settings["munchausen"]:
            temperature = settings["munchausen_temperature"]
            own_q = self.masked(network.q(network(self.data.frames[numbers, :-1])), numbers, -2)
            bonus = temperature * (own_q / temperature).log_softmax(1)[rows, actions]
            rewards = rewards + settings["munchausen_weight"] * bonus.clamp(-1, 0)[:, None]
            policy = (allowed_q / temperature).softmax(1)[..., None]
            if network.objective in ("categorical", "gaussian"):
                returns, chances = returns[:, 0], (policy * chances).sum(1)
            else:
                returns, chances = (policy * returns).sum(1), chances[:, 0]
            returns = returns + temperature * torch.special.entr(policy).sum(1)
        else:
            best = allowed_q.max(1)
            near_tie = nearly_zero(allowed_q - best.values[:, None], q)
            returns, chances = returns[rows, best.indices], chances[rows, best.indices]
        discounts = settings["gamma"] * (
            1 - torch.from_numpy(self.data.terminals[numbers]).double()
        )
        return rewards + discounts[:, None] * returns, chances, near_tie

    def compare(self, predictions, returns, chances):
        """Each sample's loss, and the error that its priority would follow."""
        if self.online.objective == "scalar":
            loss = {"huber": functional.huber_loss, "squared": functional.mse_loss}
            losses = loss[self.settings["loss"]](predictions, returns, reduction="none")
            return losses[:, 0], (predictions - returns)[:, 0]
        if self.online.objective in ("categorical", "gaussian"):
            support = self.online.support()
            if self.online.objective == "gaussian":
                wanted = (chances * returns).sum(1)
                projected = bell(support, 2 * wanted - bell(support, wanted) @ support)
            else:
                shares = (1 - atoms_away(support, returns).abs()).clamp(min=0)
                projected = (chances[..., None] * shares).sum(1)
            losses = functional.cross_entropy(predictions, projected, reduction="none")
            return losses, losses
        gaps = returns[..., None] - predictions[:, None]
        levels = (torch.arange(self.online.width, dtype=float) + 0.5) / self.online.width
        huber = functional.huber_loss(gaps, torch.zeros_like(gaps), reduction="none")
        losses = (chances[..., None] * (levels - (gaps < 0).double()).abs() * huber).sum((1, 2))
        return losses, losses

    def mask_penalties(self, numbers, predictions):
        """They have a gradient, but are no part of the loss that is reported."""
        if self.settings["mask_margin"] == "none":
            return torch.zeros(len(numbers))
        q = predictions[..., 0]
        best = self.masked(q.detach(), numbers, -2).amax(1, keepdim=True)
        forbidden = torch.from_numpy(~self.data.masks[numbers, -2])
        excess = (q - best + self.settings["mask_margin"]).relu() * forbidden
        return functional.huber_loss(excess, torch.zeros_like(excess), reduction="none").sum(1)

    def masked(self, q, numbers, frame):
        if self.data.masks is None:
            return q
        return q.where(torch.from_numpy(self.data.masks[numbers, frame]), -torch.inf)
