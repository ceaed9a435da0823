"""DQN's Atari network and its update in PyTorch, at the best settings that we know."""

import copy
import time
from collections.abc import Callable

import torch
from torch import nn

torch.backends.cudnn.benchmark = True


def wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def mean_ms(work: Callable[[], object], count: int) -> float:
    for _ in range(max(count // 5, 2)):
        work()
    wait_for_gpu()
    start = time.perf_counter()
    for _ in range(count):
        work()
    wait_for_gpu()
    return 1e3 * (time.perf_counter() - start) / count


def load_weights(network: nn.Module, model: str | None) -> None:
    if model is None:
        return
    from safetensors.torch import load_file  # A GPU's machine may have PyTorch alone.

    tensors = load_file(model)
    layers = ("conv1", "conv2", "conv3", "fc1", "head")
    ordered = [tensors[f"{layer}.{part}"] for layer in layers for part in ("weight", "bias")]
    with torch.no_grad():
        for parameter, tensor in zip(network.parameters(), ordered, strict=True):
            parameter.copy_(tensor)


def atari_network(model: str | None) -> nn.Module:
    convolutions = [nn.Conv2d(4, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)]
    body = [part for layer in convolutions for part in (layer, nn.ReLU(inplace=True))]
    head = [nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(inplace=True), nn.Linear(512, 4)]
    network = nn.Sequential(*body, *head)
    load_weights(network, model)
    return network.to(memory_format=torch.channels_last)


def random_images(count: int) -> torch.Tensor:
    """Dense kernels take the same time whatever the pixels are."""
    images = torch.randint(0, 256, (count, 4, 84, 84), dtype=torch.uint8)
    return images.contiguous(memory_format=torch.channels_last)


def make_update(batch: int, device: str = "cpu", capturable: bool = False) -> Callable[[], None]:
    """One bare update, on a batch that is already in place."""
    online = atari_network(None).to(device)
    target = copy.deepcopy(online)
    optimizer = torch.optim.Adam(online.parameters(), lr=1e-4, fused=True, capturable=capturable)
    states, next_states = random_images(batch).to(device), random_images(batch).to(device)
    actions = torch.randint(0, 4, (batch, 1), device=device)
    rewards = torch.rand(batch, device=device)

    def update() -> None:
        with torch.no_grad():
            wanted = rewards + 0.99 * target(next_states.float().div_(255)).amax(1)
        q = online(states.float().div_(255)).gather(1, actions).squeeze(1)
        optimizer.zero_grad()
        nn.functional.huber_loss(q, wanted).backward()
        nn.utils.clip_grad_norm_(online.parameters(), 10, foreach=True)
        optimizer.step()

    return update


def graphed(work: Callable[[], None]) -> Callable[[], None]:
    """`work` as a CUDA graph. It first runs on another stream, to make its allocations."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()

    def replay(_owner_of_its_tensors: object = work) -> None:
        graph.replay()

    return replay
