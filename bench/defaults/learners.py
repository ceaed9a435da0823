"""qrush with no settings, and Stable-Baselines3 with RL Baselines3 Zoo's where it has them."""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from tasks import TASKS, Env

Act = Callable[[Any, dict[str, Any]], Any]
Curve = list[tuple[float, float]]
"""For each training game, the processor's seconds so far and its score."""


def falling(start: float) -> Callable[[float], float]:
    return lambda share_left: start * share_left


def zoo_dqn(rate: float, batch: int, replay: int, gamma: float, **more: object) -> dict[str, Any]:
    common = {"learning_rate": rate, "batch_size": batch, "buffer_size": replay, "gamma": gamma}
    return {**common, "policy_kwargs": {"net_arch": [256, 256]}, **more}


# fmt: off
ZOO_LANDER = zoo_dqn(
    6.3e-4, 128, 50_000, 0.99, learning_starts=0, target_update_interval=250, train_freq=4,
    gradient_steps=-1, exploration_fraction=0.12, exploration_final_eps=0.1)
ZOO_MINIGRID = dict(normalize=True, n_envs=8, n_steps=128, learning_rate=2.5e-4)
ZOO: dict[str, dict[str, dict[str, Any]]] = {
    "dqn": {
        "CartPole-v1": zoo_dqn(
            2.3e-3, 64, 100_000, 0.99, learning_starts=1000, target_update_interval=10,
            train_freq=256, gradient_steps=128, exploration_fraction=0.16,
            exploration_final_eps=0.04),
        "MountainCar-v0": zoo_dqn(
            4e-3, 128, 10_000, 0.98, learning_starts=1000, target_update_interval=600,
            train_freq=16, gradient_steps=8, exploration_fraction=0.2, exploration_final_eps=0.07),
        "LunarLander-v3": ZOO_LANDER,
        "Acrobot-v1": ZOO_LANDER,
    },
    "ppo": {
        "CartPole-v1": dict(
            n_envs=8, n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98, n_epochs=20,
            learning_rate=falling(1e-3), clip_range=falling(0.2)),
        "MountainCar-v0": dict(normalize=True, n_envs=16, n_steps=16, gae_lambda=0.98, n_epochs=4),
        "LunarLander-v3": dict(
            n_envs=16, n_steps=1024, gae_lambda=0.98, gamma=0.999, n_epochs=4, ent_coef=0.01),
        "Acrobot-v1": dict(normalize=True, n_envs=16, n_steps=256, gae_lambda=0.94, n_epochs=4),
        "DoorKey-5x5": ZOO_MINIGRID,
        "LavaGapS5": ZOO_MINIGRID,
    },
}
# fmt: on


def as_the_peers_need_it(env: Env) -> Env:
    """They take no text, and no grid that is too small for their convolutions."""
    if isinstance(env.observation_space, gym.spaces.Dict):
        env = gym.wrappers.FilterObservation(env, ["image", "direction"])
    is_grid = env.observation_space.shape is None or len(env.observation_space.shape) == 3
    return gym.wrappers.FlattenObservation(env) if is_grid else env


def train_qrush(name: str, seed: int) -> tuple[Env, Act, Curve, float]:
    """An environment to play in, the policy, the curve and the processor's seconds."""
    import qrush

    env, curve = TASKS[name].make(), []
    start = time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        policy = qrush.train(
            env,
            steps=TASKS[name].steps,
            seed=seed,
            threads=1,
            progress=False,
            out=f"{scratch}/run",
            on_episode=lambda game: curve.append((time.process_time() - start, game.score)),
        ).policy
    seconds = time.process_time() - start
    return env, lambda seen, info: policy.act(seen, info.get("action_mask")), curve, seconds


def train_peer(algorithm: str, name: str, seed: int) -> tuple[Env, Act, Curve, float]:
    import torch
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    def make() -> Env:
        return as_the_peers_need_it(TASKS[name].make())

    def note_games(variables: dict[str, Any], _: object) -> bool:
        games = [info["episode"] for info in variables["infos"] if "episode" in info]
        curve.extend((time.process_time() - start, game["r"]) for game in games)
        return True

    def act(seen: object, _: object) -> object:
        seen = envs.normalize_obs(seen) if isinstance(envs, VecNormalize) else seen
        return agent.predict(seen, deterministic=True)[0].item()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    settings, curve = dict(ZOO[algorithm].get(name, {})), []
    envs = make_vec_env(make, settings.pop("n_envs", 1), seed)
    if settings.pop("normalize", False):
        envs = VecNormalize(envs)
    agent = {"dqn": DQN, "ppo": PPO}[algorithm]("MlpPolicy", envs, seed=seed, **settings)
    start = time.process_time()
    agent.learn(TASKS[name].steps, note_games)
    seconds = time.process_time() - start
    return make(), act, curve, seconds
