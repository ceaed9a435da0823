"""Twelve environments that other people wrote. The defaults were chosen on the first six only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

Env = gym.Env[Any, Any]
Step = tuple[Any, float, bool, bool, dict[str, Any]]


@dataclass(frozen=True)
class Task:
    make: Callable[[], Env]
    steps: int
    """For every learner: those of the Zoo's DQN, or else its PPO, where it has them."""
    episodes: int = 100
    """Games in an evaluation."""
    held_out: bool = False


class AgainstRandom(gym.Env[Any, Any]):
    """Tic-tac-toe from either seat. Not every learner takes masks, so an illegal move loses."""

    def __init__(self) -> None:
        from pettingzoo.classic.tictactoe import tictactoe

        self.game = tictactoe.raw_env()
        self.observation_space = self.game.observation_space("player_1")["observation"]
        self.action_space = self.game.action_space("player_1")

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.game.reset()
        if self.np_random.integers(2):
            self.game.step(self.np_random.choice(self.legal_moves()))
        self.seat = self.game.agent_selection
        return self.game.observe(self.seat)["observation"], {}

    def step(self, action: int) -> Step:
        reward, over = -1.0, True
        if action in self.legal_moves():
            self.game.step(int(action))
            if not self.game.terminations[self.seat]:
                self.game.step(self.np_random.choice(self.legal_moves()))
            reward, over = float(self.game.rewards[self.seat]), self.game.terminations[self.seat]
        return self.game.observe(self.seat)["observation"], reward, over, False, {}

    def legal_moves(self) -> np.ndarray:
        return np.flatnonzero(self.game.observe(self.game.agent_selection)["action_mask"])


def by_id(name: str, **keywords: object) -> Callable[[], Env]:
    return partial(gym.make, name, **keywords)


def minatar(game: str) -> Env:
    from minatar.gym import BaseEnv

    return gym.wrappers.TimeLimit(BaseEnv(game, use_minimal_action_set=True), 2000)


TASKS = {
    "CartPole-v1": Task(by_id("CartPole-v1"), 50_000, episodes=20),
    "MountainCar-v0": Task(by_id("MountainCar-v0"), 120_000),
    "LunarLander-v3": Task(by_id("LunarLander-v3"), 100_000, episodes=50),
    "Taxi-v4": Task(by_id("Taxi-v4"), 100_000),
    "DoorKey-5x5": Task(by_id("minigrid:MiniGrid-DoorKey-5x5-v0"), 100_000, episodes=20),
    "stocks-v0": Task(by_id("gym_anytrading:stocks-v0"), 100_000, episodes=1),
    "Acrobot-v1": Task(by_id("Acrobot-v1"), 100_000, episodes=30, held_out=True),
    "FrozenLake-v1": Task(by_id("FrozenLake-v1"), 100_000, episodes=500, held_out=True),
    "LavaGapS5": Task(by_id("minigrid:MiniGrid-LavaGapS5-v0"), 50_000, episodes=20, held_out=True),
    "MinAtar-Breakout": Task(partial(minatar, "breakout"), 100_000, episodes=50, held_out=True),
    "highway-fast-v0": Task(by_id("highway_env:highway-fast-v0"), 10_000, 20, held_out=True),
    "tic-tac-toe": Task(AgainstRandom, 50_000, episodes=500, held_out=True),
}
