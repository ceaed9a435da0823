"""Trained networks: loading, acting and scoring."""

from __future__ import annotations

import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qrush._arguments import as_float, as_integer, as_path
from qrush._native import core
from qrush._spaces import Spaces

if TYPE_CHECKING:
    from qrush._environments import EnvArgument, Source


class Policy:
    """A trained network. Get one from `qrush.load` or `Run.policy`; threads may share it, and
    it pickles.

    Its methods take one observation as the environment gives it, or a batch: an array with one more
    axis, a tuple or dict of such arrays as a VectorEnv gives, or a list of observations.

    With a `history` above 1 they take a stack of that many, oldest first, or a batch of stacks. Or
    they take one game's observations one by one: `act` remembers them until `reset`.

    Attributes:
        settings: The settings that acting depends on, such as `env` and `gamma`.
        trained_steps: The steps that the network was trained for.
        actions: The environment's action for each column of `q_values`.
    """

    def __init__(self, path: str | PathLike[str] | core.Model, *, threads: int = 1) -> None:
        self._threads = as_integer("threads", threads, bits=32)
        source = path if isinstance(path, core.Model) else as_path("the model", path)
        self._network = network = core.Policy(source, self._threads)
        self._source = source.absolute() if isinstance(source, Path) else None
        self.settings: dict[str, Any] = tomllib.loads(network.settings_toml)
        self.trained_steps = network.trained_steps
        self.actions: NDArray[np.int64] = np.array(network.action_numbers)
        shape, numbers = network.frame_shape, network.numbers_beside_image
        if network.spaces_json:
            spaces = Spaces.from_json(network.spaces_json, shape, numbers, len(self.actions))
            self.actions = spaces.actions()
        else:
            if not numbers and (len(shape) > 1 or self.settings["history"] <= 1):
                shape[0] *= network.history  # Such as an Atari game's frames, which come joined.
            spaces = Spaces.of_native(shape, numbers, len(self.actions))
        self._encoder = core.Encoder(spaces)
        self._masks = core.MaskReader(spaces)
        self._spaces = spaces

    def act(self, observation: object, action_mask: ArrayLike | None = None) -> Any:
        """The action with the highest Q, as the environment takes it; for a batch, an array.

        Args:
            observation: One observation or a batch. Its "action_mask", if it has one, is obeyed.
            action_mask: For each observation and action, zero if the action may not be taken.
        """
        action = self._network.act(self._encoder, self._masks, observation, action_mask)
        return self.actions[action].copy() if self._spaces.action_shape else action

    def reset(self) -> None:
        """Begins a game: `act` forgets the observations that it had kept for its `history`."""
        self._network.begin_game()

    def q_values(self, observation: object) -> NDArray[np.float32]:
        """Q for each of `actions`, with shape [actions] or [batch, actions]."""
        return self._network.q_values(self._encoder, observation)

    def encode(self, observation: object) -> NDArray[Any]:
        """The network's input: float32 [numbers] or uint8 [channels, height, width], or a batch.

        An image with other parts beside it gives one float32 vector, with the pixels first.
        """
        return self._network.encode(self._encoder, observation)

    def save(self, file: str | PathLike[str]) -> None:
        """Writes a model file, which `qrush.load` and the command read."""
        self._network.save(as_path("file", file))

    def export_onnx(self, file: str | PathLike[str]) -> None:
        """Writes an ONNX graph from a batch of "observations" to their "q_values"."""
        self._network.export_onnx(as_path("file", file))

    def __repr__(self) -> str:
        return f"<Policy for {self.settings['env']} after {self.trained_steps} steps>"

    def __reduce__(self) -> tuple[Callable[[bytes, int], Policy], tuple[bytes, int]]:
        with tempfile.TemporaryDirectory() as scratch:
            self._network.save(file := Path(scratch, "model.safetensors"))
            return _unpickled, (file.read_bytes(), self._threads)


def _unpickled(model: bytes, threads: int) -> Policy:
    with tempfile.NamedTemporaryFile() as file:
        file.write(model)
        file.flush()
        return Policy(file.name, threads=threads)


def load(path: str | PathLike[str], *, threads: int = 1) -> Policy:
    """Reads a model file, or a run directory's best model. Nothing in it is imported or run.

    Args:
        path: The file or directory.
        threads: Threads for large batches; 0 means one for each core.

    Raises:
        UsageError: There is no model at `path`.
        Error: The file is damaged, or from a newer release.
    """
    return Policy(path, threads=threads)


@contextmanager
def model_file(model: Policy | str | PathLike[str] | None) -> Iterator[Path | None]:
    """Where the engine finds `model`. For a policy, that is its own file if it is unchanged."""
    if not isinstance(model, Policy):
        yield None if model is None else as_path("init", model).absolute()
        return
    with tempfile.TemporaryDirectory() as scratch:
        model.save(copy := Path(scratch, "policy.safetensors"))
        source = model._source or copy
        file = source / "best.safetensors" if source.is_dir() else source
        yield file if file.is_file() and file.read_bytes() == copy.read_bytes() else copy


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The true scores of whole games, and their lengths in steps."""

    scores: NDArray[np.float64]
    lengths: NDArray[np.int64]

    @property
    def mean(self) -> float:
        """The mean score."""
        return float(self.scores.mean())

    @property
    def std(self) -> float:
        """The standard deviation of the scores; the divisor is their count."""
        return float(self.scores.std())

    def __repr__(self) -> str:
        games = f"{type(self).__name__} of {len(self.scores)} games"
        return f"<{games}: mean {self.mean:g}, std {self.std:g}>"


def evaluate(
    policy: Policy | str | PathLike[str],
    env: str | EnvArgument | None = None,
    *,
    episodes: int = 10,
    seed: int = 0,
    epsilon: float | None = None,
    max_episode_steps: int = 1_000_000,
) -> Evaluation:
    """Plays whole games, obeying action masks.

    Args:
        policy: A policy, or a path as `load` takes it.
        env: A Gymnasium id, an Env or a function that makes one. By default, the environment that
            the model names, unless that takes an import or keywords that could name code.
        episodes: Games to play.
        seed: Determines the games.
        epsilon: The chance of a random action; by default the model's `eval_epsilon`.
        max_episode_steps: A game that has not ended by then is cut off.
    """
    options = game_options(episodes, seed, epsilon)
    max_episode_steps = as_integer("max_episode_steps", max_episode_steps)
    if not isinstance(policy, Policy):
        policy = load(policy)
    with source_for(policy, env) as source:
        scores, lengths = policy._network.score(source, *options, max_episode_steps)
    return Evaluation(np.array(scores), np.array(lengths))


def game_options(episodes: int, seed: int, epsilon: float | None) -> tuple[int, int, float | None]:
    epsilon = None if epsilon is None else as_float("epsilon", epsilon)
    return as_integer("episodes", episodes, bits=32), as_integer("seed", seed), epsilon


@contextmanager
def source_for(
    policy: Policy, env: str | EnvArgument | None, drawn: bool = False
) -> Iterator[Source | None]:
    """The environments for a policy to play in, or None for its own native one."""
    settings = policy.settings
    if env in (None, settings["env"]) and core.is_native(settings["env"]):
        yield None
        return

    from qrush._environments import Environments, Source

    if env is None or isinstance(env, str):
        envs = Environments.recorded(settings, env or "", drawn=drawn)
    else:
        envs = Environments(env)
    with closing(envs):
        if envs.vector is not None:
            envs.identify()  # Games are played in single environments.
        source = Source(envs, settings)
        if settings["actions"]:  # The policy has only some of an Atari game's actions.
            source.actions = policy.actions
        yield source
