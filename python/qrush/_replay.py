"""The engine's replay, for a loop that is written in Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from qrush._arguments import as_float, as_integer
from qrush._block import setting_texts, shared_threads
from qrush._native import core
from qrush._native.core import UsageError
from qrush._observation_bytes import ObservationBytes
from qrush._vector_env import native_within
from qrush._vectors import autoreset_mode_of

REPLAY_SETTINGS = ("gamma", "n_step", "sequence_steps", "prioritized", "priority_exponent")


class Batch(NamedTuple):
    """Transitions. The target of each is `rewards + discounts * value(next_observations)`.

    Attributes:
        observations, actions: As they were added.
        next_observations: `n_step` steps later, or as far as the episode goes.
        rewards: Their discounted sum over those steps.
        discounts: `gamma` to the power of those steps, or zero where the episode terminated.
        weights: Each one's weight in the loss, which makes up for priorities; at most 1.
    """

    observations: Any
    actions: NDArray[np.int64]
    next_observations: Any
    rewards: NDArray[np.float32]
    discounts: NDArray[np.float32]
    weights: NDArray[np.float32]


class Replay:
    """The latest transitions, with each frame stored once and only as far as it changed.

    Args:
        env: The Gymnasium `VectorEnv` or `Env` whose steps it takes, with `Discrete` actions. It
            only reads the spaces, `num_envs` and the autoreset mode.
        capacity: The transitions that it keeps.
        history: Frames in an observation, along its first axis and oldest first. That of a
            `qrush.VectorEnv` is known; any other is taken as 1.
        seed: Determines the samples.
        threads: 0 means one for each core.
        settings: `gamma` (0.99), `n_step` (1), `sequence_steps` (1), `prioritized` and
            `priority_exponent` (0.5).
    """

    def __init__(
        self,
        env: gym.vector.VectorEnv[Any, Any, Any] | gym.Env[Any, Any],
        capacity: int,
        *,
        history: int | None = None,
        seed: int = 0,
        threads: int = 0,
        **settings: object,
    ) -> None:
        self._batch: tuple[int, ...] = ()
        self._mode = AutoresetMode.DISABLED
        if isinstance(env, gym.vector.VectorEnv):
            self._batch, self._mode = (env.num_envs,), autoreset_mode_of(env)
            observation_space, actions = env.single_observation_space, env.single_action_space
        elif isinstance(env, gym.Env):
            observation_space, actions = env.observation_space, env.action_space
        else:
            raise UsageError(f"a Replay is made for a Gymnasium VectorEnv or Env, not {env!r}")
        if not isinstance(actions, gym.spaces.Discrete):
            raise UsageError(f"a Replay needs Discrete actions, not {actions}")
        first = as_integer("the first action", actions.start, bits=30)
        last = as_integer("the last action", first + actions.n - 1, bits=30)

        if history is None:
            history = native.settings["history"] if (native := native_within(env)) else 1
        history = as_integer("history", history)
        if history != 1 and (history < 1 or (observation_space.shape or [1])[0] % history):
            raise UsageError(f"the first axis of {observation_space} is not {history} frames")
        self._bytes = ObservationBytes(observation_space)
        own = {"replay_capacity": capacity, "history": history, "seed": seed}
        self._native = core.Replay(
            setting_texts(
                "Replay", settings, REPLAY_SETTINGS, num_envs=(*self._batch, 1)[0], **own
            ),
            self._bytes.size,
            (first, last),
            self._mode == AutoresetMode.NEXT_STEP,
            shared_threads(threads),
        )

    def add(
        self,
        observations: object,
        actions: ArrayLike,
        next_observations: object,
        rewards: ArrayLike,
        terminated: ArrayLike,
        truncated: ArrayLike,
        info: Mapping[str, Any] | None = None,
    ) -> None:
        """Stores one step of every environment: what led to it, and all that `step` returned.

        A step that only began a new episode is left out. `info` is needed in the same-step mode of
        autoreset, where it holds an episode's last observation.
        """
        present = self._bytes.pack("observations", observations, self._batch)
        following = self._bytes.pack("next_observations", next_observations, self._batch)
        if self._mode == AutoresetMode.SAME_STEP:
            following = self._with_last_observations(following, info)
        batch = self._batch[0] if self._batch else None
        self._native.add(batch, present, actions, following, rewards, terminated, truncated)

    def sample(self, batch_size: int, importance_exponent: float = 1) -> Batch:
        """Draws transitions, with replacement, into new arrays.

        Args:
            importance_exponent: β, how much of the priorities' bias the weights correct.
        """
        observations, actions, following, *rest = self._native.sample(
            as_integer("batch_size", batch_size, bits=32),
            as_float("importance_exponent", importance_exponent),
        )
        return Batch(
            self._bytes.unpack(observations), actions, self._bytes.unpack(following), *rest
        )

    def update_priorities(self, errors: ArrayLike) -> None:
        """Takes the error of each transition of the last sample, before the next `add`."""
        self._native.update_priorities(errors)

    @property
    def nbytes(self) -> int:
        """The memory that the transitions and their frames have taken."""
        return self._native.allocated_bytes

    def __len__(self) -> int:
        return self._native.size

    def __repr__(self) -> str:
        return f"<Replay of {len(self)} transitions>"

    def _with_last_observations(self, rows: NDArray[np.uint8], info: object) -> NDArray[np.uint8]:
        if not isinstance(info, Mapping):
            raise UsageError("in the same-step mode of autoreset, add needs the step's info")
        if "final_obs" not in info:
            return rows
        rows = rows.copy()
        for index in np.flatnonzero(info["_final_obs"]):
            rows[index] = self._bytes.pack("final_obs", info["final_obs"][index], ())
        return rows
