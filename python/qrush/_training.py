"""Training and resuming."""

from __future__ import annotations

import atexit
import os
import threading
import tomllib
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qrush._arguments import as_path, as_text, as_toml, require_callback
from qrush._live_run import LiveRun
from qrush._native import core
from qrush._native.core import Episode, Status, UsageError
from qrush._policy import Policy, load, model_file
from qrush._progress import ProgressBar

if TYPE_CHECKING:
    from qrush._datasets import Dataset
    from qrush._environments import EnvArgument, Environments, Source
    from qrush._ray import Connection

COUNT_COLUMNS = ("episode", "step", "length")
EXIT_WAIT_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Run:
    """A run that has ended. Where a path is asked for, it stands for its directory.

    Attributes:
        directory: Where its files are.
        outcome: "finished", "reached-score", "time-limit", "stopped" by a callback, or
            "interrupted" by a signal whose handler let the program go on.
        steps, updates, episodes, seconds: Totals, which include all before a resume.
        mean_score_100: The mean score of the last 100 games, or None if no game ended.
        policy: The best network.
        history: An array for each column of episodes.csv: episode, step, seconds, score, length,
            epsilon, mean_max_q and mean_loss.
        config: Every setting, resolved.
    """

    directory: Path
    outcome: str
    steps: int
    updates: int
    episodes: int
    seconds: float
    mean_score_100: float | None
    policy: Policy = field(repr=False)
    history: dict[str, NDArray[Any]] = field(repr=False)
    config: dict[str, Any] = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.directory)


def train(
    env: str | EnvArgument | None = None,
    *,
    out: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    init: Policy | str | PathLike[str] | None = None,
    dataset: Dataset | str | PathLike[str] | None = None,
    ray: str | None = None,
    on_episode: Callable[[Episode], object] | None = None,
    on_progress: Callable[[Status], object] | None = None,
    progress: bool = True,
    **settings: object,
) -> Run:
    """Trains an agent, and leaves a run directory.

    Ctrl-C, or an exception in the environment or in a callback, saves the run and is then raised.
    SIGTERM and SIGHUP save it too, and then take their usual course.

    Args:
        env: A native name or id ("breakout", "CartPole-v1"), any other Gymnasium id, an Env, a
            VectorEnv, a Stable-Baselines3 VecEnv, a PettingZoo environment, or a function without
            arguments that makes one of those; or `config` names it.
        out: The run's directory, which must not hold a run; by default a new one under runs/.
        config: A TOML file of settings, such as another run's config.toml.
        init: A policy, a model file or a run directory to start from.
        dataset: Logged play to learn from alone: a Minari data set, a dict of arrays as `record`
            gives, or an .npz file of those. `env` then only gives its spaces.
        ray: The address of a Ray cluster, such as "auto", on which the environments are to step.
        on_episode: Called after each game. Returning False stops the run.
        on_progress: Called about ten times a second. Returning False stops the run. The argument of
            either has `run`, a `LiveRun`, to log numbers, read the policy or change settings.
        progress: Whether to show progress on stderr.
        settings: Any setting, such as `steps=1_000_000`, `seed=1` or `preset="zoo"`;
            `qrush list --settings` shows them all.

    Raises:
        UsageError: The environment or a setting cannot be used.
        Error: The run failed, as when the network diverges or the disk is full.
    """
    out = None if out is None else as_path("out", out)
    config = None if config is None else as_path("config", config)
    # As settings, such as those of `run.config`, these two are empty where there is none.
    init = None if init == "" else init
    dataset = None if isinstance(dataset, str) and not dataset else dataset
    if ray is not None and dataset is not None:
        raise UsageError("ray is for environments to step on, and with a dataset none steps")
    with closing(Hooks(on_episode, on_progress, progress, ray)) as hooks, model_file(init) as model:
        if model:
            settings["init"] = str(model)
        if dataset is not None:
            settings["dataset"] = hooks.adopt_dataset(dataset)
        if isinstance(env, str):
            settings["env"] = env
        elif env is not None:
            envs = hooks.adopt(env, settings)
            if envs.vector is not None and dataset is None:
                settings.setdefault("num_envs", envs.vector.size)
            elif envs.make is None and config is None:
                settings.setdefault("num_envs", 1)  # There is no way to a second, for any preset.
        return hooks.run(lambda: core.train(hooks, as_toml(settings), config, out))


def resume(
    directory: str | PathLike[str],
    env: str | EnvArgument | None = None,
    *,
    ray: str | None = None,
    on_episode: Callable[[Episode], object] | None = None,
    on_progress: Callable[[Status], object] | None = None,
    progress: bool = True,
    **settings: object,
) -> Run:
    """Continues a run from its checkpoint, or with more `steps` extends one that has ended.

    A native environment goes on exactly where it was. A Python one begins a new episode.

    Args:
        directory: The run's directory.
        env: As it was given to `train`; not needed where `evaluate` would not need it. With an
            id, `env_kwargs` may be given too.
        ray, on_episode, on_progress, progress: As in `train`.
        settings: New values of `steps` (the new total), `stop_score`, `time_limit_seconds`,
            `threads` or `checkpoint_every`.
    """
    directory = as_path("directory", directory)
    with closing(Hooks(on_episode, on_progress, progress, ray)) as hooks:
        if env is None or isinstance(env, str):
            hooks.named = Named(directory, env or "", as_text(settings.get("env_kwargs") or ""))
            if env and not core.is_native(env):
                settings["env"] = env
        else:
            hooks.named = Named(directory)
            hooks.adopt(env, settings)
        return hooks.run(lambda: core.resume(hooks, as_toml(settings), directory))


@dataclass(frozen=True)
class Named:
    """What the user named: a saved run or model, if any, and an environment for it."""

    saved: Path | None = None
    env: str = ""
    env_kwargs: str = ""


class Hooks:
    """What the engine calls during one run."""

    def __init__(
        self,
        on_episode: Callable[[Episode], object] | None = None,
        on_progress: Callable[[Status], object] | None = None,
        progress: bool = False,
        ray: str | None = None,
    ) -> None:
        require_callback("on_episode", on_episode)
        require_callback("on_progress", on_progress)
        self.on_episode = on_episode
        self.named = Named()
        self.envs: Environments | None = None
        self.dataset: object = None
        self._on_progress = on_progress
        self._bar = ProgressBar() if progress else None
        self._directory: Path | None = None
        self._env_directory: Path | None = None
        self._exiting = False
        self._ended = threading.Event()
        self.cluster = None if ray is None else _connection_to(ray)

    def adopt(self, env: EnvArgument, settings: dict[str, object]) -> Environments:
        """Makes the run use `env`, and names it in `settings`."""
        from qrush._environments import Environments

        if "env_kwargs" in settings:
            raise UsageError("env_kwargs goes with an id, not with an environment or a function")
        home = _working_directory()
        self.envs = Environments(env, for_training=True)
        settings["env"], settings["env_kwargs"] = self.envs.identify()
        # If making it changed directory, that waits until the engine has resolved the run's paths.
        if home and (now := _working_directory()) != home:
            self._env_directory = now
            os.chdir(home)
        return self.envs

    def adopt_dataset(self, dataset: object) -> str:
        """Makes the run learn from it, and gives the setting that names it."""
        from qrush._datasets import label_of

        if isinstance(dataset, str | bytes | PathLike):
            return str(as_path("dataset", dataset).absolute())
        self.dataset = dataset
        return label_of(dataset)

    def open(self, settings_toml: str, drawn: bool = False) -> Source:
        from qrush._environments import Environments, Source

        settings, named = tomllib.loads(settings_toml), self.named
        if named.saved is not None:
            self.envs = self.envs or Environments.recorded(
                settings, named.env, named.env_kwargs, drawn
            )
        self.envs = self.envs or Environments.by_id(settings["env"], settings["env_kwargs"])
        if self._env_directory:
            os.chdir(self._env_directory)
        if self.envs.normalization.in_use:
            last = named.saved / "model.safetensors" if named.saved else settings.get("init")
            with suppress(core.Error):  # A resume needs no model, and `init` is checked later.
                self.envs.normalization.go_on_from(load(last)._spaces.normalized_by if last else [])
        return Source(self.envs, settings, on_ray=self.cluster is not None)

    def start(self, run: core.LiveRun) -> None:
        self._live = LiveRun(run)

    def episode(self, episode: Episode) -> bool:
        return self._goes_on(self.on_episode, episode)

    def progress(self, status: Status) -> bool:
        self._directory = status.directory
        if self._bar:
            self._bar.show(status)
        return not self._exiting and self._goes_on(self._on_progress, status)

    def _goes_on(self, callback: Callable[[Any], object] | None, news: Episode | Status) -> bool:
        answer = self._live._call(callback, news) if callback else None
        return not isinstance(answer, bool | np.bool_) or bool(answer)

    def run(self, engine: Callable[[], Status]) -> Run:
        atexit.register(self._stop_for_exit)
        try:
            status = engine()
        except BaseException as error:
            if self._directory and (self._directory / "checkpoint.qrush").exists():
                error.add_note(f"qrush.resume({str(self._directory)!r}) continues this run.")
            raise
        if self._bar:
            self._bar.show(status)
        return _read_run(status)

    def _stop_for_exit(self) -> None:
        """Saves a run in a daemon thread, which Python would otherwise kill inside the engine."""
        self._exiting = True
        self._ended.wait(EXIT_WAIT_SECONDS)

    def close(self) -> None:
        if not self._exiting:
            atexit.unregister(self._stop_for_exit)
        self._ended.set()
        if self._bar:
            self._bar.close()
        with closing(self.cluster) if self.cluster else nullcontext():
            if self.envs:
                self.envs.close()


def _connection_to(address: object) -> Connection:
    if not isinstance(address, str) or not address:
        raise UsageError(f'ray must be the address of a cluster, such as "auto", not {address!r}')
    try:
        from qrush._ray import Connection
    except ImportError as error:
        raise UsageError(f"a Ray cluster needs `pip install 'qrush[sweep]'`: {error}") from error
    return Connection(address)


def _working_directory() -> Path | None:
    with suppress(FileNotFoundError):
        return Path.cwd()
    return None


def _read_run(status: Status) -> Run:
    history: dict[str, NDArray[Any]] = {}
    for name, values in core.episode_columns(status.directory / "episodes.csv", status.episodes):
        column = np.array(values)
        counts = name in COUNT_COLUMNS and not np.isnan(column).any()
        history[name] = column.astype(np.int64) if counts else column
    return Run(
        status.directory,
        status.outcome,
        status.steps,
        status.updates,
        status.episodes,
        status.seconds,
        status.mean_score_100,
        policy=load(status.directory),
        history=history,
        config=tomllib.loads((status.directory / "config.toml").read_text("utf-8-sig")),
    )
