"""Stable-Baselines3's VecEnv as a Gymnasium VectorEnv. Importing SB3 takes seconds, so this goes by
its classes' names."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import wait
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from qrush._native.core import Error
from qrush._random_player import RandomPlayer
from qrush._statistics import Tally
from qrush._wrappers import MASK_KEY, MASK_METHOD, has_base

if TYPE_CHECKING:
    from qrush._vectors import Vector

DYING_SECONDS = 5


class Sb3Vector(VectorEnv[Any, Any, Any]):
    def __init__(self, venv: Any) -> None:  # noqa: ANN401
        self.venv = venv
        self.num_envs = venv.num_envs
        self.single_observation_space = venv.observation_space
        self.single_action_space = venv.action_space
        self.observation_space = batch_space(venv.observation_space, self.num_envs)
        self.action_space = batch_space(venv.action_space, self.num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

        self.vec_layers = list(_vec_layers(venv))
        self.base = self.vec_layers[-1]
        # The innermost of these has the rewards as the game gave them.
        counters = [one for one in self.vec_layers if has_base(one, "VecMonitor", "VecNormalize")]
        self._counter = counters[-1] if counters else None
        self._scores = np.zeros(self.num_envs)
        self._games = [(0, 0.0)] * self.num_envs
        if not has_base(self.base, "DummyVecEnv", "SubprocVecEnv"):
            with suppress(Exception):  # Others often implement only what training calls.
                if venv.has_attr(MASK_METHOD) and venv.env_method(MASK_METHOD) is not None:
                    setattr(self, MASK_METHOD, lambda: np.stack(venv.env_method(MASK_METHOD)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Any]:
        if seed is not None:
            self.venv.seed(seed)
        self._scores[:] = 0
        return self.venv.reset(), [self._reset_info(index) for index in range(self.num_envs)]

    def step(self, actions: object) -> tuple[Any, Any, Any, Any, Any]:
        try:
            observations, rewards, dones, infos = self.venv.step(actions)
        except (EOFError, ConnectionError) as error:
            self._blame_dead_process(error)
            raise
        is_normalized = has_base(self._counter, "VecNormalize")
        counter: Any = self._counter
        self._scores += counter.get_original_reward() if is_normalized else rewards
        dones, truncated, infos = np.asarray(dones, bool), np.zeros(len(infos), bool), list(infos)
        for index in np.flatnonzero(dones).tolist():
            info = infos[index]
            is_reported = counter is not None and not is_normalized
            score = info["episode"]["r"] if is_reported else self._scores[index]
            self._games[index], self._scores[index] = (self._games[index][0] + 1, score), 0
            final = info.get("terminal_observation")
            if final is None:  # Without it, there is nothing to bootstrap from.
                final = self.rows(observations)[index]
            else:
                truncated[index] = info.get("TimeLimit.truncated", False)
            infos[index] = {**self._reset_info(index), "final_obs": final, "final_info": info}
        return observations, rewards, dones & ~truncated, truncated, infos

    def tallies(self, _: object) -> list[Tally]:
        return [(*games, 0, 0) for games in self._games]

    def rows(self, observations: object) -> list[Any]:
        return list(iterate(self.observation_space, observations))

    def close_extras(self, **_: object) -> None:
        # After a step that failed, a SubprocVecEnv would wait for answers that it has had.
        if has_base(self.base, "SubprocVecEnv") and self.base.waiting:
            for process in self.base.processes:
                process.terminate()
        with suppress(EOFError, ConnectionError):
            self.venv.close()

    def __del__(self) -> None:
        """Gymnasium would close the VecEnv, which may be the user's."""

    def _blame_dead_process(self, cause: Exception) -> None:
        sentinels = [process.sentinel for process in getattr(self.base, "processes", ())]
        if sentinels and (ended := wait(sentinels, DYING_SECONDS)):
            index = min(map(sentinels.index, ended))
            raise Error(f"environment {index} of the SubprocVecEnv died") from cause

    def _reset_info(self, index: int) -> dict[str, Any]:
        infos = getattr(self.base, "reset_infos", None)
        return dict(infos[index] or {}) if infos else {}


class FirstMember(gym.Env[Any, Any]):
    """Whole games of a VecEnv's first environment, through all of its wrappers. Its other
    environments have to step too, and do so at random."""

    def __init__(self, vector: Vector, env: Sb3Vector) -> None:
        self._vector, self._env = vector, env
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space
        self._others = RandomPlayer(self.action_space, random.Random(0))
        self._seeds = random.Random()
        self._sights: list[tuple[Any, object]] = []
        self._games, self._score = 0, 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._seeds.seed(seed)
        shown = self._show(*self._vector.reset(self._seeds.getrandbits(30)))
        self._games, self._score = self._tally()[0], 0
        return shown

    def step(self, action: object) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = [action, *(self._others.act(*sight) for sight in self._sights[1:])]
        observations, rewards, terminated, truncated, infos = self._env.step(np.array(actions))
        reward, is_over = float(rewards[0]), bool(terminated[0] or truncated[0])
        if is_over:
            games, last_score, length, _ = self._tally()
            if games > self._games:
                reward = float(last_score) - self._score
            elif length > 0:
                is_over = False  # Only a life was lost.
        self._score += reward
        observation, info = self._show(observations, infos)
        return observation, reward, is_over, False, info

    def _tally(self) -> Tally:
        tallies: Any = self._vector.read_tallies
        first: Tally = tallies(None)[0]
        return first

    def _show(self, observations: object, infos: Any) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
        ask: Any = self._vector.read_masks
        masks = ask([False] * len(infos)) if ask else [info.get(MASK_KEY) for info in infos]
        self._sights = list(zip(self._env.rows(observations), masks, strict=True))
        return self._sights[0][0], {MASK_KEY: masks[0]}


def _vec_layers(venv: Any) -> Iterator[Any]:  # noqa: ANN401
    yield venv
    if has_base(venv, "VecEnvWrapper"):
        yield from _vec_layers(venv.venv)
