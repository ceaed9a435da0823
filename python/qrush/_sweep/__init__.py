"""Sweeps: a grid of runs or a search, on local cores or on a Ray cluster."""

from __future__ import annotations

import json
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from qrush._native import core
from qrush._native.core import Error, UsageError
from qrush._sweep.arms import Arm, Trainer
from qrush._sweep.files import SUMMARY_FILE, replace_file
from qrush._sweep.plan import Plan, label_of, read_plan
from qrush._sweep.rehearsal import require_sound_arms
from qrush._sweep.signals import put_off
from qrush._sweep.workers import LocalWorkers, Workers, cores_of_run
from qrush._system import TERMINATING_SIGNALS, locked
from qrush._viewing import report

__all__ = ["Arm", "Sweep", "sweep"]

RECORD_FILE = "sweep.json"
REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Sweep:
    """A sweep that has ended. Printed, it is a table of its arms.

    Attributes:
        directory: It holds the runs, summary.json and report.html.
        arms: By environment, and then from the best to the worst, with pruned ones and those
            that lack a seed last.
        failures: Why each run that failed this time did so, by its directory.
    """

    directory: Path
    arms: list[Arm]
    failures: dict[Path, str]

    def __str__(self) -> str:
        rows = [["environment", "settings", "runs", "IQM", "95% interval"]]
        for arm in self.arms:
            interval = f"{arm.low:.4g} to {arm.high:.4g}" if len(arm.scores) > 1 else "-"
            iqm = "-" if arm.iqm is None else f"{arm.iqm:.4g}"
            note = "pruned" if arm.pruned else interval
            rows.append([arm.env, label_of(arm.settings), str(len(arm.scores)), iqm, note])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += [f"{run} failed: {reason}" for run, reason in self.failures.items()]
        return "\n".join([*lines, f"Results are in {self.directory}"])

    def __fspath__(self) -> str:
        return str(self.directory)


def sweep(
    file: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    ray: str | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Sweep:
    """Trains the runs that a TOML file describes. Called again, it does only what is left.

    Ctrl-C, SIGTERM and SIGHUP save the runs in progress, and then take their course.

    Args:
        file: The sweep, as docs/sweep.md describes.
        out: Its directory; by default, the file's stem under runs/.
        ray: The address of a Ray cluster to train on, instead of this machine's cores.
        jobs: Runs at once; by default, enough to fill the cores.
        progress: Whether to name each run on stderr as it ends.

    Raises:
        UsageError: The file is wrong, or `out` holds a sweep with other settings.
    """
    plan = read_plan(Path(file))
    directory = Path("runs", Path(file).stem) if out is None else Path(out)
    if jobs is not None and jobs not in range(1, 10_001):
        raise UsageError(f"jobs must be from 1 to 10000, not {jobs}")
    for package, is_needed in {"ray": ray, "optuna": plan.search}.items():
        if is_needed and not find_spec(package):
            raise UsageError(f"this sweep needs {package}: pip install 'qrush[sweep]'")

    def width(cores: int, machine_cores: int) -> int:
        counts = plan.grid.get("threads", [plan.fixed["threads"]])
        return jobs or max(1, cores // min(cores_of_run(count, machine_cores) for count in counts))

    workers: Workers
    if ray:
        from qrush._sweep.ray_workers import RayWorkers

        workers = RayWorkers(ray, plan.fetch_every_seconds)
    else:
        workers = LocalWorkers(width(core.available_cores(), core.available_cores()))
    try:
        with put_off(*TERMINATING_SIGNALS, meanwhile=workers.stop), closing(workers):
            at_once = width(workers.cores, workers.machine_cores)
            return _carry_out(Trainer(plan, directory, workers, at_once, progress), Path(file))
    except CancelledError:
        raise Error("a signal stopped the sweep; running it again continues it") from None


def _carry_out(trainer: Trainer, file: Path) -> Sweep:
    try:
        require_sound_arms(trainer)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    with _claimed(trainer.directory, trainer.plan):
        result = Sweep(trainer.directory, _train_arms(trainer), trainer.failures)
        _write_results(result)
    return result


def _train_arms(trainer: Trainer) -> list[Arm]:
    plan = trainer.plan
    if plan.search:
        from qrush._sweep.search import search

        trainer.say(f"Searching in {trainer.directory}, {trainer.width} runs at a time")
        arms = [arm for env in plan.envs for arm in search(trainer, env, plan.search)]
    else:
        choices = [(env, point) for env in plan.envs for point in plan.grid_points()]
        jobs = [job for choice in choices for job in trainer.jobs(*choice)]
        left = [job for job in jobs if not job.is_done()]
        trainer.say(
            f"Training {len(left)} of {len(jobs)} runs in {trainer.directory}, "
            f"{trainer.width} at a time"
        )
        trainer.train(left)
        arms = [trainer.arm(*choice) for choice in choices]

    def rank(arm: Arm) -> tuple[int, bool, bool, bool, float]:
        # The seeds that survived would flatter an arm.
        lacks_seeds = len(arm.scores) < len(plan.seeds)
        return plan.envs.index(arm.env), arm.iqm is None, lacks_seeds, arm.pruned, -(arm.iqm or 0)

    return sorted(arms, key=rank)


@contextmanager
def _claimed(directory: Path, plan: Plan) -> Iterator[None]:
    """Keeps other sweeps out, and makes sure that the runs already there belong to this one."""
    directory.mkdir(parents=True, exist_ok=True)
    with locked(directory) as is_ours:
        if not is_ours:
            raise UsageError(f"{directory} is in use by another sweep")
        _require_same_sweep(directory, plan)
        yield


def _require_same_sweep(directory: Path, plan: Plan) -> None:
    # Varied settings are in the names of the runs' directories, so a grid may grow.
    fixed = {key: plan.fixed[key] for key in plan.fixed.keys() - {"threads", "checkpoint_every"}}
    if plan.search:
        searched = asdict(plan.search)
        fixed |= {"seeds": plan.seeds, "checks": searched["checks"], "space": searched["space"]}
    record = directory / RECORD_FILE
    if not record.exists():
        for name in (SUMMARY_FILE, REPORT_FILE):
            if (directory / name).exists():
                raise UsageError(f"{directory} has a {name} of its own; choose another directory")
    elif any(directory.glob("*/*/seed-*/config.toml")):
        try:
            before = dict(json.loads(record.read_bytes()))
        except (TypeError, ValueError):
            raise UsageError(f"{record} is empty or damaged; delete it to go on") from None
        for key in sorted(before.keys() | fixed.keys()):
            if before.get(key) != fixed.get(key):
                raise UsageError(
                    f"{directory} holds a sweep whose {key} is {before.get(key, 'not set')}, not "
                    f"{fixed.get(key, 'unset')}; choose another directory"
                )
    replace_file(record, json.dumps(fixed, sort_keys=True).encode())


def _write_results(result: Sweep) -> None:
    def relative(path: Path) -> str:
        return str(path.relative_to(result.directory))

    summary = {
        "arms": [asdict(arm) | {"directory": relative(arm.directory)} for arm in result.arms],
        "failures": {relative(run): reason for run, reason in result.failures.items()},
    }
    replace_file(result.directory / SUMMARY_FILE, json.dumps(summary, indent=1).encode())
    runs = [arm.directory / f"seed-{seed}" for arm in result.arms for seed in arm.scores]
    if runs:
        report(*runs, out=result.directory / REPORT_FILE)
