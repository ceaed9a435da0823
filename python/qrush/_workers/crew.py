"""Decides where the environments of a run step, and keeps them going there."""

from __future__ import annotations

import copy
import pickle
import random
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from qrush._adapters import original
from qrush._comparison import alike
from qrush._native import core
from qrush._native.core import Error, UsageError
from qrush._workers.host import Copy, Raised
from qrush._workers.parcels import Factory, sealed_registry
from qrush._workers.processes import Processes
from qrush._workers.supervisor import Replies, Reply, Requests, Setup
from qrush._wrappers import Env, layers, name_of

if TYPE_CHECKING:
    from qrush._environments import Environments

# A step in a worker costs about a tenth of this on top.
SLOW_STEP_SECONDS = 1e-3
LEAST_SECONDS_WORTH_WORKERS = 1
TRIAL_STEPS = 64
MAX_WORKERS_ON_FEW_CORES = 64

LEAST_TIMEOUT_SECONDS = 30
TIMEOUT_PER_LONGEST_WAIT = 20
LEAST_OPENING_TIMEOUT_SECONDS = 300
MAX_LOSSES = 3
LOSS_MEMORY_SECONDS = 600

LEAST_SECONDS_BETWEEN_CHECKS = 1
CHECKS_SHARE_OF_TIME = 0.01
SEEDS = 2**30


class Pool(Protocol):
    def ask(self, requests: Requests, timeout_seconds: float) -> Replies: ...

    def close(self) -> None: ...


class Crew:
    """The environments of a run, each as the Copy that `copy_of` makes of it.

    With env_workers = "auto" they begin here, and their first steps are timed. If those are slow,
    workers make the same environments, take the same steps, and go on from there.

    Attributes:
        envs: The environments while they are here.
        is_settled: They will stay here.
    """

    def __init__(
        self,
        source: Environments,
        copy_of: Callable[[Env], Copy],
        settings: Mapping[str, Any],
        on_ray: bool,
    ) -> None:
        self._source = source
        self._copy_of = copy_of
        self._settings = settings
        self._count: int = settings["num_envs"]
        self._on_ray = on_ray
        self._name_of = partial(name_of, settings["env"])
        self._is_told_to_move = on_ray or settings["env_workers"] == "always"
        if self._is_told_to_move and source.make is None:
            raise UsageError("workers make their own environments; pass a function that makes one")
        may_move = settings["env_workers"] == "auto" and self._count > 1
        self.is_settled = not (self._is_told_to_move or may_move)
        self.envs: list[Env] = []
        self._copies: list[Copy] = []
        self._seeds: list[int] = []
        self._trial: _Trial | None = None
        self._workers: _Workers | None = None
        self._shared: _SharedState | None = None

    def reset(self, seeds: list[int]) -> list[Any]:
        self._seeds = seeds
        if self._is_told_to_move:
            self._source.discard(self._source.idle)  # It may hold a port, or a licence.
            self._workers = self._hire()
            return [outcomes[0] for outcomes in self._workers.open_all(seeds, [[]] * len(seeds))]
        self._borrow()
        if not self.is_settled and self._source.make is not None:
            self._trial = _Trial(self._count)
            self._shared = _SharedState(self._source.make)
        return self._here("reset", seeds)

    def step(self, actions: list[Any]) -> tuple[list[Any], list[int]]:
        """The outcomes, and the environments for which that is of a reset in place of the step."""
        if self._trial and self._trial.is_slow(self._settings["steps"]):
            unrepeatable = self._move(self._trial)
        elif self._workers and self._shared and self._shared.is_due() and self._shared.changed():
            return self._come_back(), list(range(self._count))
        else:
            unrepeatable = []
        if self._workers:
            return self._workers.step(actions, unrepeatable)
        outcomes = self._here("step", actions)
        if self._trial and self._trial.is_over():
            self._trial, self.is_settled = None, True
        return outcomes, []

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def _borrow(self) -> None:
        self.envs = [self._source.borrow() for _ in range(self._count)]
        self._copies = [self._copy_of(env) for env in self.envs]

    def _here(self, method: str, arguments: Sequence[object]) -> list[object]:
        outcomes = []
        for index, argument in enumerate(arguments):
            call = getattr(self._copies[index], method)
            try:
                outcomes.append(
                    self._trial.note(index, call, argument) if self._trial else call(argument)
                )
            except Exception as error:
                error.add_note(f"It came from {self._name_of(index)}.")
                raise
        return outcomes

    def _hire(self) -> _Workers:
        assert self._source.make is not None
        if self._source.normalization.in_use:
            raise UsageError(
                "the statistics of NormalizeObservation in a worker would not reach the model; "
                "remove that wrapper, as qrush scales observations itself"
            )
        try:
            parcels = self._source.make.sealed(self._count, lambda env: env.close())
        except pickle.PicklingError as error:
            raise UsageError(f"the function that makes them cannot be copied: {error}") from None
        first: Any = original(self._source.first)
        modules = {type(layer).__module__ for layer in (*layers(first), first.unwrapped)}
        registry = sealed_registry(getattr(getattr(first.unwrapped, "spec", None), "id", None))
        setup = Setup(sys.argv, sorted(modules - {"__main__"}), registry, parcels[0])
        if self._on_ray:
            from qrush._workers.cluster import Cluster

            pool: Pool = Cluster(setup)
            size = self._count
        else:
            pool = Processes(setup)
            size = max(core.available_cores(), MAX_WORKERS_ON_FEW_CORES)
        timeout = self._settings["worker_timeout_seconds"]
        given = None if timeout == "none" else timeout
        return _Workers(pool, size, parcels, self._copy_of, given, self._name_of)

    def _move(self, trial: _Trial) -> list[int]:
        """Gives the environments that could not be brought to where they were."""
        self._trial = None
        try:
            if self._shared and self._shared.changed():
                raise UsageError("they change something that they share with your program")
            self._workers = self._hire()
            unrepeatable = trial.repeat_in(self._workers, self._seeds)
        except Exception as error:
            self._stay(str(error) or repr(error))
            return []
        self._source.discard(self.envs)
        self.envs, self._copies = [], []
        if self._source.make is not None:  # Closing them may have changed it.
            self._shared = _SharedState(self._source.make)
        return unrepeatable

    def _come_back(self) -> list[object]:
        self._stay("your program has changed something that they refer to")
        self._borrow()
        return self._here("reset", [_next_seed(seed) for seed in self._seeds])

    def _stay(self, reason: str) -> None:
        self.close()
        self._workers, self.is_settled = None, True
        warnings.warn(
            f"the slow environments step one after another in this process, since {reason}",
            stacklevel=1,
        )


class _Trial:
    """The first steps of the environments: what they were given, gave and took."""

    def __init__(self, count: int) -> None:
        self._arguments: list[list[object]] = [[] for _ in range(count)]
        self._outcomes: list[list[object]] = [[] for _ in range(count)]
        self._step_seconds: list[float] = []
        self._global_randomness = _global_randomness()

    def note(self, index: int, call: Callable[[object], object], argument: object) -> object:
        self._arguments[index].append(copy.copy(argument))
        began = monotonic()
        outcome = call(argument)
        if len(self._outcomes[index]) > 1:  # A first step is often slow: it checks, or compiles.
            self._step_seconds.append(monotonic() - began)
        self._outcomes[index].append(outcome)
        return outcome

    def is_slow(self, steps_of_run: int) -> bool:
        # The longest may have been the system's doing.
        usual = sorted(self._step_seconds)[:-1]
        mean = sum(usual) / len(usual) if len(usual) > 2 else 0
        return mean >= max(SLOW_STEP_SECONDS, LEAST_SECONDS_WORTH_WORKERS / steps_of_run)

    def is_over(self) -> bool:
        return len(self._step_seconds) > max(TRIAL_STEPS, len(self._outcomes))

    def repeat_in(self, workers: _Workers, seeds: list[int]) -> list[int]:
        """Gives the environments that came out otherwise by chance. Raises if it was not chance."""
        actions = [arguments[1:] for arguments in self._arguments]
        repeated = workers.open_all(seeds, actions)
        others = [i for i, own in enumerate(repeated) if not alike(own, self._outcomes[i])]
        if others and alike(self._global_randomness, _global_randomness()):
            index = others[0]
            if alike(workers.open_again(index, actions[index]), repeated[index]):
                raise Error("they behave otherwise in a new process")
        return others


class _SharedState:
    """What the environments' function refers to. Workers have only a copy of it."""

    def __init__(self, factory: Factory[Any]) -> None:
        self._factory = factory
        self._parcel, self._calls = factory.pack(), factory.calls
        self._next_check_time = 0.0

    def is_due(self) -> bool:
        return monotonic() >= self._next_check_time

    def changed(self) -> bool:
        """Other than by a call of the function, as for an evaluation."""
        began, before, calls = monotonic(), self._parcel, self._calls
        self._parcel, self._calls = self._factory.pack(), self._factory.calls
        pause = max((monotonic() - began) / CHECKS_SHARE_OF_TIME, LEAST_SECONDS_BETWEEN_CHECKS)
        self._next_check_time = began + pause
        return calls == self._calls and not before.is_like(self._parcel)


class _Workers:
    """The environments in a pool. It replaces those that are lost, and raises for the others."""

    def __init__(
        self,
        pool: Pool,
        size: int,
        parcels: list[bytes],
        copy_of: Callable[[Env], Copy],
        timeout_seconds: float | None,
        name_of: Callable[[int], str],
    ) -> None:
        self._pool = pool
        self._size = size
        self._parcels = parcels
        self._copy_of = copy_of
        self._given_timeout_seconds = timeout_seconds
        self._name_of = name_of
        self._seeds: list[int] = []
        self._longest_wait_seconds = 0.0
        self._loss_times: defaultdict[int, list[float]] = defaultdict(list)

    def open_all(self, seeds: list[int], actions: Sequence[list[object]]) -> list[list[object]]:
        """For each environment, the outcomes of its reset and of its `actions`."""
        self._seeds = list(seeds)
        opened = self._open(dict(enumerate(actions)))
        return [opened[index] for index in range(len(seeds))]

    def open_again(self, index: int, actions: list[object]) -> list[object]:
        return self._open({index: actions})[index]

    def step(self, actions: list[Any], restarting: list[int]) -> tuple[list[object], list[int]]:
        began = monotonic()
        requests = {index: ("step", index, action) for index, action in enumerate(actions)}
        outcomes = self._ask({i: requests[i] for i in requests if i not in restarting}, 0)
        self._longest_wait_seconds = max(self._longest_wait_seconds, monotonic() - began)
        restarted = [index for index in requests if index not in outcomes]
        for index in restarted:
            self._seeds[index] = _next_seed(self._seeds[index])
        for index, (outcome,) in self._open({index: [] for index in restarted}).items():
            outcomes[index] = outcome
        return [outcomes[index] for index in requests], restarted

    def close(self) -> None:
        self._pool.close()

    def _open(self, actions: dict[int, list[object]]) -> dict[int, list[object]]:
        opened: dict[int, list[object]] = {}
        while requests := {
            index: ("open", index, self._parcels[index], self._copy_of, self._seeds[index], own)
            for index, own in actions.items()
            if index not in opened
        }:
            opened |= self._ask(requests, LEAST_OPENING_TIMEOUT_SECONDS)
        return opened

    def _ask(self, requests: Mapping[int, object], least_seconds: float) -> dict[int, Any]:
        """The answers, without those of lost workers."""
        shares: defaultdict[int, list[int]] = defaultdict(list)
        for index in requests:
            shares[index % self._size].append(index)
        usual = max(LEAST_TIMEOUT_SECONDS, TIMEOUT_PER_LONGEST_WAIT * self._longest_wait_seconds)
        timeout = max(self._given_timeout_seconds or usual, least_seconds)
        pickled = {n: [pickle.dumps(requests[i]) for i in share] for n, share in shares.items()}
        answers: dict[int, Any] = {}
        lost = []
        for number, reply in sorted(self._pool.ask(pickled, timeout).items()):
            own = dict(zip(shares[number], map(pickle.loads, reply.answers), strict=False))
            for index, answer in own.items():
                if isinstance(answer, Raised):
                    raise _rebuilt(answer, self._name_of(index))
            if reply.ending:
                self._require_mere_loss(shares[number][len(own)], reply, timeout)
                lost += [(self._name_of(index), reply.cause) for index in shares[number]]
            else:
                answers |= own
        for name, cause in lost:
            warnings.warn(f"{name} was lost with {cause}; a new one takes its place", stacklevel=1)
        return answers

    def _require_mere_loss(self, index: int, reply: Reply, timeout_seconds: float) -> None:
        name = self._name_of(index)
        if reply.ending == "hung":
            raise Error(
                f"{name} hangs: its worker gave no answer in {timeout_seconds:.3g} seconds. If it "
                "may take that long, set worker_timeout_seconds"
            )
        if reply.ending == "died":
            raise Error(f"{name} died: its worker ended with {reply.cause}")
        times = self._loss_times[index % self._size]
        times[:] = [time for time in times if time > monotonic() - LOSS_MEMORY_SECONDS]
        times.append(monotonic())
        if len(times) > MAX_LOSSES:
            raise Error(f"{name} died: it was lost {len(times)} times, last with {reply.cause}")


def _rebuilt(raised: Raised, name: str) -> BaseException:
    """The worker's own exception, so that a program catches it wherever the environment ran."""
    error: BaseException = Error(raised.summary)
    with suppress(Exception):
        error = pickle.loads(raised.pickled)
    if error.args == (str(error),) and isinstance(error, Exception):
        error.args = (f"{error}, in {name}",)
    error.add_note(f"It came from {name}, in a worker.\n{raised.traceback}")
    return error


def _next_seed(seed: int) -> int:
    return random.Random(seed).randrange(SEEDS)


def _global_randomness() -> object:
    return random.getstate(), np.random.get_state()
