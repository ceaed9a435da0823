"""The other side of compare.py: `peers.py FUNCTION JSON-ARGUMENTS` prints milliseconds.

Each runs in a process of its own, at the best settings that we know for a CPU: channels-last
convolutions, fused Adam and flushed denormals.
"""

import copy
import json
import random
import sys
import time
from collections.abc import Callable

import ale_py
import gymnasium
import torch
from safetensors.torch import load_file
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack
from torch import nn

FUSED_ADAM = {"optimizer_kwargs": {"fused": True}}
# RL Baselines3 Zoo's settings, as the `zoo` presets have them.
ZOO = {
    "CartPole-v1": {
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1_000,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
    },
    "LunarLander-v3": {
        "learning_rate": 6.3e-4,
        "batch_size": 128,
        "buffer_size": 50_000,
        "learning_starts": 0,
        "target_update_interval": 250,
        "train_freq": 4,
        "gradient_steps": -1,
        "exploration_fraction": 0.12,
        "exploration_final_eps": 0.1,
    },
}


def mean_ms(work: Callable[[], object], count: int) -> float:
    for _ in range(max(count // 5, 2)):
        work()
    start = time.perf_counter()
    for _ in range(count):
        work()
    return 1e3 * (time.perf_counter() - start) / count


def load_weights(network: nn.Module, model: str | None) -> None:
    if model is None:
        return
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


def torch_update(batch: int, count: int, model: str | None = None) -> float:
    """One bare update, on a batch that is already in place."""
    online = atari_network(model)
    target = copy.deepcopy(online)
    optimizer = torch.optim.Adam(online.parameters(), lr=1e-4, fused=True)
    states, next_states = random_images(batch), random_images(batch)
    actions, rewards = torch.randint(0, 4, (batch, 1)), torch.rand(batch)

    def update() -> None:
        with torch.no_grad():
            wanted = rewards + 0.99 * target(next_states.float().div_(255)).amax(1)
        q = online(states.float().div_(255)).gather(1, actions).squeeze(1)
        optimizer.zero_grad()
        nn.functional.huber_loss(q, wanted).backward()
        nn.utils.clip_grad_norm_(online.parameters(), 10, foreach=True)
        optimizer.step()

    return mean_ms(update, count)


def torch_inference(count: int, model: str | None = None) -> float:
    network, image = atari_network(model), random_images(1)
    with torch.inference_mode():
        return mean_ms(lambda: network(image.float().div_(255)), count)


def sb3_atari_step(
    game: str, epsilon: float, count: int, model: str | None = None, tuned: bool = True
) -> float:
    """One training step with the Zoo's settings, once learning has started."""
    gymnasium.register_envs(ale_py)
    name = game.title().replace("_", "") + "NoFrameskip-v4"
    agent = DQN(
        "CnnPolicy",
        VecFrameStack(make_atari_env(name, seed=0), 4),
        learning_rate=1e-4,
        buffer_size=100_000,
        learning_starts=200,
        train_freq=4,
        target_update_interval=1_000,
        exploration_initial_eps=epsilon,
        exploration_final_eps=epsilon,
        policy_kwargs=FUSED_ADAM if tuned else None,
    )
    for network in (agent.q_net, agent.q_net_target):
        load_weights(network, model)
        if tuned:
            network.to(memory_format=torch.channels_last)
    agent.learn(240 if count > 0 else 1)
    start = time.perf_counter()
    agent.learn(count, reset_num_timesteps=False)
    return 1e3 * (time.perf_counter() - start) / max(count, 1)


def sb3_whole_run(env: str, hidden: list[int], steps: int) -> float:
    """Without Python's start or its imports, which qrush's side does include."""
    start = time.perf_counter()
    policy = {"net_arch": hidden, **FUSED_ADAM}
    DQN("MlpPolicy", env, seed=0, policy_kwargs=policy, **ZOO[env]).learn(steps)
    return 1e3 * (time.perf_counter() - start)


def ale_step(game: str, count: int) -> float:
    """Four frames of the stock emulator in one call, with no screen read and no resets counted."""
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    emulator = ale_py.ALEInterface()
    emulator.setInt("frame_skip", 4)
    emulator.setFloat("repeat_action_probability", 0)
    emulator.loadROM(ale_py.roms.get_rom_path(game))
    seconds = 0.0
    for action in random.Random(0).choices(emulator.getMinimalActionSet(), k=count):
        start = time.perf_counter()
        emulator.act(action)
        seconds += time.perf_counter() - start
        if emulator.game_over():
            emulator.reset_game()
    return 1e3 * seconds / count


if __name__ == "__main__":
    arguments = json.loads(sys.argv[2])
    # Before any thread starts, so that all inherit it.
    torch.set_flush_denormal(arguments.get("tuned", True))
    torch.set_num_threads(arguments.pop("threads"))
    print(globals()[sys.argv[1]](**arguments))
