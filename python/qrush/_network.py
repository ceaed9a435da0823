"""The engine's network and optimiser, for a loss that is written in Python."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from qrush._arguments import as_float, as_integer, as_toml
from qrush._block import setting_texts, shared_threads
from qrush._describe import CODING_SETTINGS, describe
from qrush._environments import EnvArgument, Environments, Source
from qrush._native import core
from qrush._native.core import UsageError
from qrush._policy import Policy, load
from qrush._spaces import Spaces
from qrush._vector_env import VectorEnv, native_within

LAYER_SETTINGS = (
    *("convolutions", "residual_stages", "residual_blocks", "hidden", "layer_norm", "network_form"),
    *("dueling", "dueling_streams", "initialization", "head_init_limit", "input_gain"),
    *("objective", "atoms", "value_min", "value_max", "value_spacing"),
)
OPTIMIZER_SETTINGS = (
    *("optimizer", "adam_epsilon", "rmsprop_epsilon", "gradient_clip", "max_gradient_norm"),
)


class Network:
    """A network with its optimiser. An update is three calls, from one thread:

        out = network(observations)
        network.backward(slopes)  # The loss's derivatives with respect to `out`.
        network.step(1e-4)

    It takes observations as a `Policy` does: as the environment gives them, alone or in a batch.

    Args:
        observation_space: Of one environment.
        outputs: Numbers for each observation. With `atoms`, that many for each action in turn.
        seed: Determines the first weights.
        threads: 0 means one for each core.
        settings: Those of the network and the optimiser, such as `hidden=[256]`, `dueling=True` or
            `max_gradient_norm=10`. By default an Atari game gets the network of Mnih et al. 2015,
            and a vector two layers of 64, with PyTorch's initial weights and its Adam.
    """

    def __init__(
        self,
        observation_space: gym.Space[Any],
        outputs: int | np.integer[Any],
        *,
        seed: int = 0,
        threads: int = 0,
        **settings: object,
    ) -> None:
        if not isinstance(observation_space, gym.Space):
            raise UsageError(f"observation_space must be a gymnasium.Space: {observation_space!r}")
        coding = {key: settings.pop(key) for key in CODING_SETTINGS if key in settings}
        resolved = core.resolve(as_toml({"env": "network", "grid_codes": False, **coding}))
        self._coding = _chosen(resolved, *CODING_SETTINGS)
        spaces, gain = describe(observation_space, gym.spaces.Discrete(1), **self._coding)
        texts = _texts("Network", settings, LAYER_SETTINGS, seed=seed, input_gain=gain)
        self._read(spaces)
        self._native = core.Network.fresh(
            self._encoder, as_integer("outputs", outputs, bits=32), texts, shared_threads(threads)
        )

    @classmethod
    def of(
        cls, policy: Policy | str | PathLike[str], *, threads: int = 0, **settings: object
    ) -> Network:
        """A copy of a trained network, with a new optimiser that has these `settings`.

        Args:
            policy: A policy, or a path as `qrush.load` takes it.
        """
        if not isinstance(policy, Policy):
            policy = load(policy)
        network = cls.__new__(cls)
        native = policy._network
        network._read(policy._spaces, takes_stacks=bool(native.spaces_json) and native.history > 1)
        network._coding = {key: policy.settings[key] for key in CODING_SETTINGS}
        network._native = core.Network.of(
            native.model, _texts("Network.of", settings, ()), shared_threads(threads)
        )
        return network

    @property
    def outputs(self) -> int:
        """How many numbers it gives for each observation."""
        return self._native.outputs

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the network and the optimiser, resolved."""
        return _chosen(self._native.settings_toml, *LAYER_SETTINGS, *OPTIMIZER_SETTINGS)

    def __call__(self, observations: object) -> NDArray[np.float32]:
        """The raw outputs, as [batch, outputs]. It keeps what `backward` needs."""
        return self._forward(observations, learns=True)

    def predict(self, observations: object) -> NDArray[np.float32]:
        """The same outputs, for acting and for targets: it leaves an update under way as it is."""
        return self._forward(observations, learns=False)

    def backward(self, slopes: ArrayLike) -> None:
        """Finds the gradients from the loss's derivatives with respect to the last call's outputs.

        They replace any earlier gradients, and are summed over the batch, not averaged.
        """
        self._native.backward(slopes)

    def gradients(self) -> dict[str, NDArray[np.float32]]:
        """What `backward` found, before clipping, named and laid out as `weights`."""
        return self._native.gradients()

    def step(self, learning_rate: float) -> None:
        """The optimiser's step along those gradients."""
        self._native.step(as_float("learning_rate", learning_rate))

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """A copy of every tensor, named as in a model file and laid out as in PyTorch."""
        return self._native.weights()

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Replaces every tensor. The optimiser keeps its state."""
        if not isinstance(weights, Mapping) or not all(isinstance(key, str) for key in weights):
            raise UsageError("weights must be a dict from names to arrays, as weights() gives")
        self._native.set_weights(dict(weights))

    def copy(self) -> Network:
        """A network with the same weights and settings, and a new optimiser."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _native=self._native.copy())
        return twin

    def copy_from(self, source: Network, tau: float = 1) -> None:
        """Moves the weights a share `tau` of the way to those of a network with the same layers."""
        if not isinstance(source, Network):
            raise UsageError(f"copy_from needs a Network, not {source!r}")
        self._native.copy_from(source._native, as_float("tau", tau))

    def policy(self, env: str | EnvArgument | None = None) -> Policy:
        """A policy that takes the outputs for the Q of each action, or for its distribution.

        Args:
            env: What it plays, as `qrush.train` takes it, or a `qrush.VectorEnv`. A network from
                `Network.of` has its own, and takes none.
        """
        if env is None:
            return Policy(self._native.model())
        if isinstance(env, str) and core.is_native(env):
            env = VectorEnv(env, threads=1)
        if (native := native_within(env)) is not None:
            return Policy(self._native.model_for(as_toml(native.settings), None))
        envs = Environments.by_id(env) if isinstance(env, str) else Environments(env)
        with closing(envs):
            name, kwargs = envs.identify()
            named = {**self._coding, "env": name, "env_kwargs": kwargs}
            return Policy(self._native.model_for(as_toml(named), Source(envs, named)))

    def save(self, file: str | PathLike[str], env: str | EnvArgument | None = None) -> None:
        """Writes `policy(env)` as a model file, for `qrush.load`, `eval`, `play` and `init`."""
        self.policy(env).save(file)

    def __copy__(self) -> Network:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Network:
        return self.copy()

    def __repr__(self) -> str:
        return f"<Network with {self.outputs} outputs>"

    def _read(self, spaces: Spaces, takes_stacks: bool = False) -> None:
        self._encoder = core.Encoder(spaces)
        # An Atari observation, for one, is the network's input as it is, and need not be copied.
        plain = Spaces.of_native(spaces.frame_shape, 0, 1)
        is_plain = spaces.image and spaces.parts == plain.parts and not spaces.channels_last
        self._pixel_shape = tuple(spaces.frame_shape) if is_plain and not takes_stacks else None

    def _forward(self, observations: object, learns: bool) -> NDArray[np.float32]:
        if (
            isinstance(observations, np.ndarray)
            and observations.dtype == np.uint8
            and observations.shape[1:] == self._pixel_shape
        ):
            return self._native.forward(None, np.ascontiguousarray(observations), learns)
        return self._native.forward(self._encoder, observations, learns)


def _texts(
    block: str, given: dict[str, object], layer_settings: tuple[str, ...], **own: object
) -> list[tuple[str, str]]:
    if "learning_rate" in given:
        raise UsageError("a Network has no learning_rate of its own: step takes it")
    if "max_gradient_norm" in given:
        own["gradient_clip"] = "global"
    return setting_texts(block, given, (*layer_settings, *OPTIMIZER_SETTINGS), **own)


def _chosen(settings_toml: str, *keys: str) -> dict[str, Any]:
    settings = tomllib.loads(settings_toml)
    return {key: settings[key] for key in keys}
