"""The native environments as a Gymnasium VectorEnv."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorActionWrapper, VectorObservationWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from qrush._arguments import as_integer
from qrush._block import setting_texts, shared_threads
from qrush._native import core
from qrush._native.core import UsageError

Array = NDArray[Any]


class VectorEnv(gym.vector.VectorEnv):
    """Native environments that step together, on all cores and without the GIL.

    An Atari observation is preprocessed and stacked, as uint8 [history, 84, 84]; any other is a
    float32 vector, or with `history` a stack of those. Rewards are not clipped. When a game ends,
    `info["score"]` has its true score where `info["_score"]` is true.

    Args:
        env: A name or id of `qrush list`.
        num_envs: How many there are.
        seed: Determines the games, unless `reset` is given another.
        autoreset_mode: As in Gymnasium. By default, the step after an episode's end ignores its
            action and begins the next.
        render_mode: "rgb_array", for `render` to give a picture of each.
        threads: 0 means one for each core.
        settings: The environment's settings, such as `sticky_actions=0.25`, or a `preset` to take
            them from. Without one, an Atari episode is a whole game.

    Attributes:
        settings: Those settings, resolved.
        action_names: What each action does.
    """

    def __init__(
        self,
        env: str,
        num_envs: int = 1,
        *,
        seed: int = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        threads: int = 0,
        **settings: object,
    ) -> None:
        if not isinstance(env, str):
            raise UsageError(f"env must be the name of a native environment, not {env!r}")
        if render_mode not in (None, "rgb_array"):
            raise UsageError(f'render_mode must be None or "rgb_array", not {render_mode!r}')
        mode = _as_mode(autoreset_mode)
        keys = core.native_env_settings()
        own = {"env": env, "num_envs": num_envs, "seed": seed}
        if "preset" not in settings:
            own["life_loss_terminal"] = False
        texts = setting_texts("VectorEnv", settings, ["preset", *keys], **own)
        native = core.VectorEnv(texts, core.Autoreset[mode.name], shared_threads(threads))
        self._native: core.VectorEnv | None = native

        resolved = tomllib.loads(native.settings_toml)
        self.settings: dict[str, Any] = {
            key: resolved[key] for key in ("env", *keys, "eval_epsilon")
        }
        self.action_names = native.action_names
        self.num_envs = resolved["num_envs"]
        self.render_mode = render_mode
        self.metadata = {
            "autoreset_mode": mode,
            "render_modes": ["rgb_array"],
            "render_fps": round(native.steps_per_second),
        }
        shape = tuple(native.observation_shape)
        self._shape = (self.num_envs, *shape)
        self._dtype = np.uint8 if len(shape) == 3 else np.float32
        self.single_observation_space = (
            gym.spaces.Box(0, 255, shape, np.uint8)
            if len(shape) == 3
            else gym.spaces.Box(-np.inf, np.inf, shape, np.float32)
        )
        self.single_action_space = gym.spaces.Discrete(len(self.action_names))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        for space in (self.single_action_space, self.action_space):
            space.seed(resolved["seed"])

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Begins a game in every environment, or an episode in those of `options["reset_mask"]`.

        `seed` is one for all, or a list with one for each.
        """
        if options is not None and (not isinstance(options, dict) or set(options) - {"reset_mask"}):
            raise UsageError(f"the only option of reset is reset_mask, not {options!r}")
        mask = (options or {}).get("reset_mask")
        observations, masks = self._open().reset(self._seed_streams(seed), mask)
        return self._typed(observations), self._info_of(masks)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Takes an action in each: new arrays of observations, rewards, terminated and truncated,
        and the info."""
        found, rewards, terminated, truncated, masks, scores, last = self._open().step(actions)
        info = self._info_of(masks)
        if scores is not None:
            info |= {"score": np.nan_to_num(scores), "_score": ~np.isnan(scores)}
        if last is not None:
            for index in np.flatnonzero(terminated | truncated).tolist():
                final = {"final_obs": self._typed(last)[index], "final_info": {}}
                info = self._add_info(info, final, index)
        return self._typed(found), rewards, terminated, truncated, info

    def render(self) -> tuple[NDArray[np.uint8], ...] | None:
        """With a `render_mode`, a picture of each environment, as [height, width, 3]."""
        return tuple(self._open().render()) if self.render_mode else None

    def close_extras(self) -> None:
        self._native = None

    def __repr__(self) -> str:
        return f"VectorEnv({self.settings['env']!r}, num_envs={self.num_envs})"

    def _open(self) -> core.VectorEnv:
        if (native := self._native) is None:
            raise UsageError("this VectorEnv has been closed")
        return native

    def _typed(self, observations: NDArray[np.uint8]) -> Array:
        return observations.view(self._dtype).reshape(self._shape)

    def _info_of(self, masks: NDArray[np.int8] | None) -> dict[str, Any]:
        if masks is None:
            return {}
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}

    def _seed_streams(self, seed: object) -> list[tuple[int, int] | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, list | tuple | np.ndarray):
            super().reset(seed=(common := _as_seed(seed)))
            return [(common, index) for index in range(self.num_envs)]
        if np.shape(seed) != (self.num_envs,):
            raise UsageError(f"a list of seeds must have {self.num_envs}, not {seed!r}")
        return [None if one is None else (_as_seed(one), 0) for one in seed]


def native_within(env: object) -> VectorEnv | None:
    """The VectorEnv that `env` is or wraps, if no wrapper changes observations or actions."""
    changers = VectorObservationWrapper | VectorActionWrapper
    while isinstance(env, gym.vector.VectorWrapper) and not isinstance(env, changers):
        if env.single_observation_space != env.env.single_observation_space:
            return None
        env = env.env
    return env if isinstance(env, VectorEnv) else None


def _as_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = ", ".join(repr(known.value) for known in AutoresetMode)
        raise UsageError(f"autoreset_mode must be one of {names}, not {mode!r}") from None


def _as_seed(value: object) -> int:
    if (seed := as_integer("seed", value)) < 0:
        raise UsageError(f"seed must not be negative, but is {seed}")
    return seed
