"""The other side of compare.py: `peers.py FUNCTION JSON-ARGUMENTS` prints milliseconds.

Each runs in a process of its own, at the best settings that we know for a CPU: channels-last
convolutions, fused Adam and flushed denormals.
"""

import json
import random
import sys
import time

import ale_py
import gymnasium
import torch
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack
from torch import nn
from torch_agents import make_preset_update
from torch_dqn import atari_network, load_weights, make_update, mean_ms, random_images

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


def torch_update(batch: int, count: int) -> float:
    return mean_ms(make_update(batch), count)


def torch_preset_update(preset: str, count: int) -> float:
    return mean_ms(make_preset_update(preset), count)


def torch_inference(count: int, model: str | None = None) -> float:
    network, image = atari_network(model), random_images(1)
    with torch.inference_mode():
        return mean_ms(lambda: network(image.float().div_(255)), count)


def atari_id(game: str) -> str:
    return game.title().replace("_", "") + "NoFrameskip-v4"


def learning_ms(agent: A2C | DQN, steps: int) -> float:
    start = time.perf_counter()
    agent.learn(steps, reset_num_timesteps=False)
    return 1e3 * (time.perf_counter() - start) / max(steps, 1)


def sb3_atari_step(
    game: str, epsilon: float, count: int, model: str | None = None, tuned: bool = True
) -> float:
    """One training step with the Zoo's settings, once learning has started."""
    gymnasium.register_envs(ale_py)
    agent = DQN(
        "CnnPolicy",
        VecFrameStack(make_atari_env(atari_id(game), seed=0), 4),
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
    return learning_ms(agent, count)


class TwoConvolutions(BaseFeaturesExtractor):
    """The body of the `a3c` preset's network."""

    def __init__(self, space: gymnasium.Space) -> None:
        super().__init__(space, 512)
        convolutions = [
            nn.Conv2d(4, 32, 8, 4),
            nn.ReLU(True),
            nn.Conv2d(32, 64, 4, 2),
            nn.ReLU(True),
        ]
        self.body = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(5184, 512), nn.ReLU(True))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.body(images)


def sb3_a2c_step(game: str, count: int, processes: bool) -> float:
    """One training step with rollouts of 20 in 16 environments, in a process each or in one."""
    gymnasium.register_envs(ale_py)
    kind = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    envs = make_atari_env(
        atari_id(game), 16, 0, **(kind if processes else {"vec_env_cls": DummyVecEnv})
    )
    policy = {"features_extractor_class": TwoConvolutions, "net_arch": [], **FUSED_ADAM}
    agent = A2C(
        "CnnPolicy",
        VecFrameStack(envs, 4),
        learning_rate=1e-4,
        n_steps=20,
        ent_coef=0.01,
        vf_coef=0.25,
        use_rms_prop=False,
        policy_kwargs=policy,
    )
    agent.policy.to(memory_format=torch.channels_last)
    agent.learn(640)
    return learning_ms(agent, count)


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
