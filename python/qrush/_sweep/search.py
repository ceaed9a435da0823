"""Lets Optuna choose the arms, and give up on those that lag."""

from __future__ import annotations

import json
import math
import threading
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from qrush._native.core import Error
from qrush._sweep.arms import Arm, Trainer
from qrush._sweep.files import replace_file
from qrush._sweep.plan import Range, Search, Settings, label_of, resolved
from qrush._sweep.runs import TO_THE_END


def search(trainer: Trainer, env: str, plan: Search) -> list[Arm]:
    """Makes the trials that the environment's study still lacks, and returns all of its arms."""
    study = _open_study(trainer.study_file(env))
    # With one seed for every start, a continued search would draw its first trials again.
    study.sampler = optuna.samplers.TPESampler(seed=len(study.trials), constant_liar=True)

    earlier = study.trials
    concluded = {trial.number for trial in earlier if trial.state.is_finished()}
    _enqueue_unfinished(study, earlier)

    def ended() -> list[FrozenTrial]:
        trials = study.trials
        return [
            trial
            for trial in trials
            if "last_step" in trial.user_attrs and trial.state.is_finished()
            if trial.number not in concluded or not trial.user_attrs.get("a_run_failed")
            if trial.state != TrialState.FAIL or not _is_tried_again(trial, trials)
        ]

    trainer.concurrently(
        lambda _: _run_trial(trainer, env, plan, study),
        range(plan.trials - len(ended())),
        math.ceil(trainer.width / len(trainer.plan.seeds)),
    )
    # Of trials with the same settings, the one that went furthest stands for all.
    by_length = sorted(ended(), key=lambda trial: trial.user_attrs["last_step"])
    attributes = {label_of(t.user_attrs["settings"]): t.user_attrs for t in by_length}
    arms = [(env, each["settings"], each["last_step"]) for each in attributes.values()]
    trainer.train([job for arm in arms for job in trainer.jobs(*arm) if job.has_damaged_summary()])
    return [trainer.arm(*arm) for arm in arms]


def _open_study(file: Path) -> optuna.Study:
    file.parent.mkdir(exist_ok=True)
    if file.exists():
        _mend_journal(file)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # The sweep has the directory to itself, and Optuna's own lock would outlast a kill.
    journal = JournalFileBackend(str(file), threading.Lock())  # type: ignore[arg-type]
    try:
        return optuna.create_study(
            storage=JournalStorage(journal),
            study_name="qrush",
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(),
            load_if_exists=True,
        )
    except (AssertionError, LookupError, TypeError, ValueError) as error:
        raise Error(f"{file} is not a journal that Optuna can read: {error!r}") from error


def _mend_journal(file: Path) -> None:
    """Drops a last record that a kill has torn, since Optuna would append to its line."""
    written = file.read_bytes()
    lines = written.rstrip().splitlines()
    torn = next((number for number, line in enumerate(lines) if not _is_json(line)), len(lines))
    if torn < len(lines) - 1:
        raise Error(
            f"{file} is damaged in line {torn + 1}; delete that line and the later ones, and the "
            "search goes on from there"
        )
    whole = b"".join(line + b"\n" for line in lines[:torn])
    if whole != written:
        replace_file(file, whole)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _enqueue_unfinished(study: optuna.Study, trials: list[FrozenTrial]) -> None:
    """A trial that was cut short, or one of whose runs failed, is tried again."""
    for trial in trials:
        was_cut_short = trial.state == TrialState.RUNNING
        is_unfinished = was_cut_short or trial.user_attrs.get("a_run_failed")
        if is_unfinished and not _is_tried_again(trial, trials):
            study.enqueue_trial(_values_of(trial))
        if was_cut_short:
            study.tell(trial.number, state=TrialState.FAIL)


def _is_tried_again(trial: FrozenTrial, trials: list[FrozenTrial]) -> bool:
    enqueued = (later.system_attrs.get("fixed_params") for later in trials[trial.number + 1 :])
    return _values_of(trial) in enqueued


def _values_of(trial: FrozenTrial) -> Settings:
    # One that is still waiting has its values only as it was given them.
    return dict(trial.system_attrs.get("fixed_params", trial.params))


def _run_trial(trainer: Trainer, env: str, plan: Search, study: optuna.Study) -> None:
    trial = study.ask()
    varied = {key: _suggest(trial, key, choice) for key, choice in plan.space.items()}
    trial.set_user_attr("settings", varied)
    for check, step in enumerate([*_pause_steps(trainer, env, varied, plan.checks), TO_THE_END]):
        jobs = trainer.jobs(env, varied, step)
        trainer.train(jobs)
        score = trainer.arm(env, varied, step).iqm
        if any(job.directory in trainer.failures for job in jobs):
            state = TrialState.FAIL
            trial.set_user_attr("a_run_failed", True)
            break
        if step == TO_THE_END:
            state = TrialState.FAIL if score is None else TrialState.COMPLETE
        elif score is not None:
            trial.report(score, check)
            if trial.should_prune():
                trainer.say(f"{env} {label_of(varied)}: pruned at step {step}, score {score:.4g}")
                state = TrialState.PRUNED
                break
    trial.set_user_attr("last_step", TO_THE_END if state == TrialState.FAIL else step)
    study.tell(trial, score if state == TrialState.COMPLETE else None, state)


def _pause_steps(trainer: Trainer, env: str, varied: Settings, checks: int) -> list[int]:
    length = {key: value for key, value in varied.items() if key in ("steps", "preset")}
    steps = resolved({"env": env} | trainer.plan.fixed | length)["steps"]
    return [steps * check // (checks + 1) for check in range(1, checks + 1)]


def _suggest(trial: optuna.Trial, key: str, choice: Range | list[object]) -> object:
    if not isinstance(choice, Range):
        # Optuna stores only plain values, and a setting may be a list.
        return json.loads(trial.suggest_categorical(key, [json.dumps(item) for item in choice]))
    if isinstance(choice.low, int):
        return trial.suggest_int(key, choice.low, int(choice.high), log=choice.log)
    value = trial.suggest_float(key, choice.low, choice.high, log=choice.log)
    # The value names a directory, so it keeps only the digits that could matter.
    detail = value if choice.log else math.inf
    digits = 2 - math.floor(math.log10(min(detail, choice.high - choice.low)))
    return min(max(round(value, digits), choice.low), choice.high)
