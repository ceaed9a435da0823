"""What a callback can do to its run: log, read the policy and change settings."""

import csv
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import qrush

SMALL = {"progress": False, "threads": 1, "hidden": [16], "learning_starts": 100}


def train(**settings):
    return qrush.train("cartpole", **SMALL | settings)


def metrics(run):
    with Path(run, "metrics.csv").open(newline="", encoding="utf-8") as file:
        reader = csv.DictReader(file)
        assert reader.fieldnames == ["step", "seconds", "name", "value"]
        return [(int(row["step"]), row["name"], float(row["value"])) for row in reader]


def last_model(run):
    return Path(run, "model.safetensors").read_bytes()


def page_of(run):
    qrush.report(run, out="report.html")
    return Path("report.html").read_text("utf-8")


def log_third(episode):
    episode.run.log("third", episode.score / 3)


def thirds(run):
    history = zip(run.history["step"], run.history["score"], strict=True)
    return [(step, "third", score / 3) for step, score in history]


def test_a_number_reaches_the_csv_tensorboard_and_the_report():
    run = train(steps=600, num_envs=4, on_episode=log_third)
    assert metrics(run) == thirds(run) != []
    events = EventAccumulator(str(run.directory)).Reload().Scalars("third")
    assert [event.step for event in events] == run.history["step"].tolist()
    np.testing.assert_allclose([event.value for event in events], run.history["score"] / 3, 1e-6)
    assert "third" not in page_of(train(steps=600))
    assert "third" in page_of(run)


def test_names_stay_text_through_a_resume():
    names = ['a, "b"', "größe/Ω", "=1+1", "-log p", "'=quoted", "'plain", " spaced "]

    def log_all(episode):
        for name in names:
            episode.run.log(name, np.float32("nan") if name == "=1+1" else 1)
        return False

    run = train(on_episode=log_all)
    before = Path(run, "metrics.csv").read_bytes()
    written = ['a, "b"', "größe/Ω", "'=1+1", "'-log p", "''=quoted", "'plain", " spaced "]
    assert [name for _, name, _ in metrics(run)] == written
    qrush.resume(run, steps=run.steps + 10, progress=False)
    assert Path(run, "metrics.csv").read_bytes() == before
    assert not list(run.directory.glob("*as-saved*"))


@pytest.mark.parametrize("spreadsheet", [False, True])
def test_a_resume_drops_what_was_logged_after_its_checkpoint(spreadsheet):
    run = train(steps=400, on_episode=log_third)
    shutil.copy(run.directory / "checkpoint.qrush", "earlier")
    whole = metrics(qrush.resume(run, steps=900, on_episode=log_third, progress=False))
    shutil.copy("earlier", run.directory / "checkpoint.qrush")
    file = run.directory / "metrics.csv"
    if spreadsheet:
        saved = file.read_text().replace(",", ";").replace(".", ",").replace('"', "")
        file.write_text(saved, "utf-8-sig", newline="\r\n")
    else:
        file.write_text(file.read_text() + '901,0.1,"thi')
    assert metrics(qrush.resume(run, on_episode=log_third, progress=False)) == whole
    assert (run.directory / "metrics-as-saved-1.csv").exists() == spreadsheet


def test_a_file_of_the_users_own_by_that_name_is_left_alone():
    run = train(steps=100)
    assert not (file := run.directory / "metrics.csv").exists()
    file.write_text("mine\n1\n")
    qrush.resume(run, steps=200, progress=False)
    with pytest.raises(qrush.Error, match=r"metrics\.csv is not a run's log"):
        qrush.resume(run, steps=900, on_episode=log_third, progress=False)
    qrush.report(run)
    assert file.read_text() == "mine\n1\n"


def test_the_policy_is_the_network_of_that_moment():
    policies = []

    def keep(episode):
        policies.append(episode.run.policy())
        return episode.step < 500

    run = train(on_episode=keep)
    policies[-1].save("kept.safetensors")
    assert Path("kept.safetensors").read_bytes() == last_model(run)
    assert (policies[0].q_values(np.ones(4)) != policies[-1].q_values(np.ones(4))).all()


@pytest.mark.parametrize("preset", ["fast", "a3c"])
def test_a_change_before_the_first_step_is_as_good_as_a_setting(preset):
    changes = {"learning_rate": 0.02, "learning_rate_end": None}
    if preset == "fast":
        changes |= {"epsilon_start": 0.3, "epsilon_end": 0.3, "target_update_every": 50}
    common = {"preset": preset, "steps": 600, "progress": False, "threads": 1}
    if preset == "fast":
        common |= SMALL
    given = qrush.train("cartpole", **common, **changes)
    changed = qrush.train("cartpole", **common, on_progress=lambda s: s.run.set(**changes))
    plain = qrush.train("cartpole", **common)
    q = [run.policy.q_values(np.ones(4)).tolist() for run in (given, changed, plain)]
    assert q[0] == q[1] != q[2]


def test_a_resume_keeps_a_change_wherever_the_run_stopped():
    def change(episode):
        if episode.number == 10:
            episode.run.set(epsilon=0.25, learning_rate=0.01)
            assert episode.run.config["learning_rate_end"] == "none"

    settings = {"num_envs": 1, "train_every": 50, "learning_rate_end": 1e-5}
    whole = train(steps=800, on_episode=change, **settings)
    changed_at = int(whole.history["step"][9])
    assert set(whole.history["epsilon"][whole.history["step"] > changed_at + 50]) == {0.25}
    assert (changed_at, "settings/learning_rate", 0.01) in metrics(whole)
    for stop in (changed_at, changed_at + 60):  # While the change waits for its round, and after.
        part = train(steps=stop, on_episode=change, **settings)
        assert last_model(qrush.resume(part, steps=800, progress=False)) == last_model(whole)
    again = qrush.train(config=whole.directory / "config.toml", on_episode=change, progress=False)
    assert last_model(again) == last_model(whole)


def test_a_limit_can_change_and_a_resume_can_change_it_again():
    run = train(steps=100, on_episode=lambda episode: episode.run.set(steps=333))
    assert run.steps == run.config["steps"] == 333
    assert qrush.resume(run, steps=400, progress=False).steps == 400


def test_wrong_requests_are_refused_and_change_nothing():
    kept = []

    def refused(call, *arguments, match, **keywords):
        with pytest.raises(qrush.UsageError, match=match):
            call(*arguments, **keywords)
        kept.append(call.__self__)

    def ask(episode):
        run, before = episode.run, episode.run.config
        refused(run.set, epsilon=0.5, gamma=0.5, match="gamma cannot change")
        refused(run.set, learning_rat=1, match="did you mean 'learning_rate'")
        refused(run.set, learning_rate=-1, match="learning_rate must be")
        refused(run.set, importance_exponent=0.5, match="would have no effect")
        refused(run.set, epsilon=0.5, epsilon_end=0.1, match="give it or them")
        refused(run.set, steps=1, match="already taken")
        refused(run.log, "", 1, match="name")
        refused(run.log, "a\nb", 1, match="name")
        refused(run.log, 3, 1, match="name")
        refused(run.log, "episode/score", 1, match="logs 'episode/score' itself")
        refused(run.log, "x", "1", match="one number")
        refused(run.log, "x", np.ones(2), match="one number")
        other = threading.Thread(target=refused, args=[run.policy], kwargs={"match": "thread"})
        other.start()
        other.join()
        assert run.config == before
        return False

    run = train(on_episode=ask)
    assert len(kept) == 13
    assert not (run.directory / "metrics.csv").exists()
    refused(kept[0].log, "late", 1, match="only within its callbacks")
