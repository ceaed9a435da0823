"""One update of each later preset in PyTorch, on a batch that is already in place."""

import copy
from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional
from torch_dqn import atari_network, random_images

ACTIONS = 4
GAMMA = 0.99

# From the target network, the taken actions' outputs, and the batch.
Loss = Callable[[nn.Module, torch.Tensor, "Batch"], torch.Tensor]


class Batch:
    def __init__(self, size: int) -> None:
        self.states, self.next_states = random_images(size), random_images(size)
        self.rows, self.actions = torch.arange(size), torch.randint(0, ACTIONS, (size,))
        self.rewards = torch.rand(size)


def outputs(network: nn.Module, images: torch.Tensor) -> torch.Tensor:
    return network(images.float().div_(255)).view(len(images), ACTIONS, -1)


class ChannelNorm(nn.LayerNorm):
    """In the channels-last layout these permutations move nothing."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        super().__init__(nn.ReLU(), first, nn.ReLU(inplace=True), second)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x).add_(x)


def nature_network(width: int) -> nn.Module:
    return nn.Sequential(*atari_network(None)[:-1], nn.Linear(512, ACTIONS * width))


def pqn_network() -> nn.Module:
    layers = list(atari_network(None))
    for place in (7, 4, 2, 0):
        channels = len(layers[place].weight)
        layers.insert(place + 1, (nn.LayerNorm if place == 7 else ChannelNorm)(channels))
    return nn.Sequential(*layers)


def impala_network(width: int) -> nn.Module:
    layers: list[nn.Module] = []
    for below, channels in ((4, 16), (16, 32), (32, 32)):
        layers += [nn.Conv2d(below, channels, 3, padding=1), nn.MaxPool2d(3, 2, 1)]
        layers += [Residual(channels), Residual(channels)]
    dense = [nn.Flatten(), nn.Linear(32 * 11 * 11, 256), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.ReLU(), *dense, nn.Linear(256, ACTIONS * width))


def quantile_loss(target: nn.Module, predicted: torch.Tensor, batch: Batch) -> torch.Tensor:
    count = predicted.shape[1]
    with torch.no_grad():
        later = outputs(target, batch.next_states)
        wanted = batch.rewards[:, None] + GAMMA * later[batch.rows, later.mean(2).argmax(1)]
    own, wanted = torch.broadcast_tensors(predicted[:, :, None], wanted[:, None, :])
    levels = (torch.arange(count)[:, None] + 0.5) / count
    weights = torch.where(wanted < own, 1 - levels, levels)
    return (weights * functional.huber_loss(own, wanted, reduction="none")).mean() * count


def munchausen_loss(target: nn.Module, predicted: torch.Tensor, batch: Batch) -> torch.Tensor:
    weight, temperature = 0.9, 0.03
    with torch.no_grad():
        both = outputs(target, torch.cat([batch.states, batch.next_states]))[..., 0] / temperature
        now, later = both.chunk(2)
        bonus = (temperature * now.log_softmax(1)[batch.rows, batch.actions]).clamp(min=-1)
        wanted = batch.rewards + weight * bonus + GAMMA * temperature * later.logsumexp(1)
    return functional.mse_loss(predicted[:, 0], wanted)


def return_loss(_: nn.Module, predicted: torch.Tensor, batch: Batch) -> torch.Tensor:
    return functional.mse_loss(predicted[:, 0], batch.rewards)


def categorical_loss(target: nn.Module, predicted: torch.Tensor, batch: Batch) -> torch.Tensor:
    support = torch.linspace(-10, 10, predicted.shape[1])
    with torch.no_grad():
        later = outputs(target, batch.next_states).softmax(2)
        best = later[batch.rows, (later @ support).argmax(1)]
        shifted = (batch.rewards[:, None] + GAMMA * support).clamp(-10, 10)
        nearness = 1 - (shifted[:, :, None] - support).abs() / (support[1] - support[0])
        wanted = (best[:, :, None] * nearness.clamp(min=0)).sum(1)
    return functional.cross_entropy(predicted, wanted)


PRESETS: dict[str, tuple[Callable[[], nn.Module], Loss, int]] = {
    "qr-dqn": (lambda: nature_network(200), quantile_loss, 32),
    "munchausen": (lambda: nature_network(1), munchausen_loss, 32),
    "pqn": (pqn_network, return_loss, 128),
    "impala": (lambda: impala_network(51), categorical_loss, 32),
}


def make_preset_update(preset: str) -> Callable[[], None]:
    make_network, loss_of, size = PRESETS[preset]
    online = make_network().to(memory_format=torch.channels_last)
    target, batch = copy.deepcopy(online), Batch(size)
    # PQN's RAdam has no fused form, so the peer is let off with Adam.
    optimizer = torch.optim.Adam(online.parameters(), lr=1e-4, fused=True)

    def update() -> None:
        predicted = outputs(online, batch.states)[batch.rows, batch.actions]
        optimizer.zero_grad()
        loss_of(target, predicted, batch).backward()
        if preset == "pqn":
            nn.utils.clip_grad_norm_(online.parameters(), 20, foreach=True)
        optimizer.step()

    return update
