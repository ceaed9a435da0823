"""A report's SVG and CSV files, and its statistics over games against rliable's."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT
from scipy import stats
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_command import qrush as native
from test_report import data_of, write_run
from toy_envs import train

import qrush

FIGURES = Path("report-figures")
SVG = "{http://www.w3.org/2000/svg}"


def rows_of(name):
    with (FIGURES / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def numbers_of(name, arm, *columns):
    rows = [row for row in rows_of(name) if row["arm"] == arm]
    return np.array([[float(row[column] or "nan") for column in columns] for row in rows])


def picture_of(name):
    return ElementTree.parse(FIGURES / f"{name}.svg").getroot()


def texts_of(name):
    return [text.text for text in picture_of(name).iter(f"{SVG}text")]


def names_of_arms(*directories):
    return sorted(arm["name"] for arm in data_of(*directories)["sections"][0]["arms"])


def test_the_aggregates_are_rliables_on_published_runs():
    fixtures = ROOT / "tests" / "fixtures" / "rliable"
    with (fixtures / "scores.csv").open() as file:
        for row in csv.DictReader(file):
            for run in list(row)[3:]:
                label, seed = run.split()
                settings = {"env": row["game"], "label": label, "seed": int(seed)}
                write_run(f"runs/{row['game']}/{run}", [float(row[run])], **settings)
    native("report runs")

    # The intervals are of random draws, so they agree to a share of their width.
    expected = json.loads((fixtures / "expected.json").read_text())
    for name, arms in expected["estimates"].items():
        assert sorted(row["arm"] for row in rows_of(name)) == sorted(arms)
        for arm, (value, low, high) in arms.items():
            ours = numbers_of(name, arm, "value", "low", "high")[0]
            assert ours[0] == pytest.approx(value, rel=1e-10)
            assert ours[1:] == pytest.approx([low, high], abs=0.07 * (high - low))
    for arm, theirs in expected["profile"].items():
        ours = numbers_of("profile", arm, "threshold", "value", "low", "high")[::10]
        np.testing.assert_allclose(ours[:, :2], np.array(theirs)[:, :2], atol=1e-10)
        np.testing.assert_allclose(ours, theirs, atol=1.01 / 130)
        curve = numbers_of("iqm-by-step", arm, "value")
        assert curve == pytest.approx(expected["estimates"]["iqm"][arm][0])


def test_games_weigh_the_same_and_what_is_left_out_is_named():
    for seed in range(6):
        write_run(f"runs/a/boxing/{seed}", [12.1], env="boxing", label="a", seed=seed)
    for seed in range(2):
        write_run(f"runs/a/pong/{seed}", [-20.7], env="ALE/Pong-v5", label="a", seed=seed)
    write_run("runs/a/other", [5], env="other", label="a")
    write_run("runs/b/boxing", [0.1], env="boxing", label="b")
    write_run("runs/b/pong", [-20.7], env="ALE/Pong-v5", label="b")
    write_run("runs/c", [0], env="boxing", label="c")
    notes = " ".join(data_of("runs")["comparison"]["notes"])
    assert notes.startswith("Over ALE/Pong-v5, boxing. Left out, for lack of a score in each: c.")
    for name in ("iqm", "median", "mean", "optimality-gap"):
        assert numbers_of(name, "a", "value", "low", "high")[0] == pytest.approx([0.5] * 3)
    assert rows_of("improvement") == [{"arm": "a > b", "value": "0.75", "low": "", "high": ""}]
    normalised = {(row["env"], row["human_normalised"]) for row in rows_of("scores")}
    assert {("boxing", "1"), ("ALE/Pong-v5", "0"), ("other", "")} < normalised


def test_other_environments_are_scaled_from_their_worst_run_to_their_best():
    scores = np.random.default_rng(0).normal(size=(2, 2, 4)) * [[[1]], [[1000]]]
    for (env, arm, seed), score in np.ndenumerate(scores):
        settings = {"env": f"toy{env}", "gamma": arm, "seed": seed}
        write_run(f"runs/{env}/{arm}/{seed}", [score] * 3, **settings)
    qrush.report("runs")
    scaled = np.array([(of_env - of_env.min()) / np.ptp(of_env) for of_env in scores])
    expected = stats.trim_mean(scaled[:, 1], 0.25, axis=None)
    assert numbers_of("iqm", "gamma = 1", "value") == pytest.approx(expected)
    assert numbers_of("iqm-by-step", "gamma = 1", "value") == pytest.approx(expected)
    assert "min-max normalised score, over 2 environments" in texts_of("iqm")


def test_a_label_names_an_arm_and_never_hides_a_repeated_seed():
    write_run("runs/twins/a", [1], label="mine", seed=1)
    write_run("runs/twins/b", [1], label="theirs", seed=1)
    write_run("runs/twins/c", [1], preset="fast", seed=1)
    assert names_of_arms("runs/twins") == ["mine", "preset = fast", "theirs"]
    write_run("runs/warm", [1], label="mine", seed=2, init="model-2")
    assert names_of_arms("runs/twins/a", "runs/warm") == ["mine"]
    write_run("runs/changed", [1], label="mine", seed=1, gamma=0.5)
    assert names_of_arms("runs/twins/a", "runs/changed") == [
        "mine (gamma = 0.5)",
        "mine (gamma = 0.99)",
    ]
    write_run("runs/wrapped", [1], label="mine", seed=3, env_kwargs="wrapped")
    assert len(names_of_arms("runs/twins/a", "runs/wrapped")) == 2


def test_a_picture_puts_its_numbers_where_its_ticks_say():
    for seed in (1, 2):
        write_run(f"runs/{seed}", np.arange(1, 11) * 100 * seed, label="up", seed=seed)
    qrush.report("runs", window=1)
    numbers = numbers_of("toy-score-by-step", "up", "step", "value", "low", "high", "runs")
    assert numbers.tolist() == [[10 * n, 150 * n, 100 * n, 200 * n, 2] for n in range(1, 11)]

    picture = picture_of("toy-score-by-step")
    ticks = {(text.get("text-anchor"), text.text): text for text in picture.iter(f"{SVG}text")}
    [line] = [line for line in picture.iter(f"{SVG}polyline") if line.get("stroke-width") == "2"]
    drawn = [float(ticks["middle", "100"].get("x")), float(ticks["end", "1500"].get("y")) - 4]
    assert [float(x) for x in line.get("points").split()[-1].split(",")] == pytest.approx(drawn)


def test_evaluations_are_charted_and_can_be_the_score():
    run = train("cartpole", steps=900, eval_every=300, eval_episodes=2, label="x", out="run")
    logged = EventAccumulator("run").Reload().Scalars("eval/mean_score")
    with Path("run/events.out.tfevents.0.qrush").open("ab") as events:
        events.write(b"\x30\0\0\0torn")
    qrush.report("run", score="evaluation")
    curve = numbers_of("cartpole-evaluation-by-step", "x", "step", "value").tolist()
    assert curve == [[event.step, event.value] for event in logged]
    assert len(curve) == 3
    assert numbers_of("scores", "x", "score") == logged[-1].value
    seconds = numbers_of("cartpole-evaluation-by-time", "x", "seconds")[0]
    assert seconds == pytest.approx(np.interp(300, run.history["step"], run.history["seconds"]))

    write_run("plain", range(400), label="x")
    native("report plain --score steps")
    assert numbers_of("scores", "x", "score") == np.mean(range(300, 400))
    assert "eval_every" in native("report plain --score evaluation", 2).stderr
    with pytest.raises(qrush.UsageError, match="games or steps or evaluation"):
        qrush.report("plain", score="best")


def test_each_logged_name_has_a_chart_of_its_own():
    write_run("run", [1, 2], label="x")
    rows = ["20,1,score,7", "10,0.5,score,5", "10,0.5,Score,3", "20,1,Score,nan", "10,0.5,../é,1"]
    Path("run/metrics.csv").write_text("\n".join(["step,seconds,name,value", *rows, "30,1"]))
    titles = [chart["step"]["title"] for chart in data_of("run")["sections"][0]["charts"]]
    assert titles[-3:] == ["../é", "Score", "score"]
    assert numbers_of("toy-metric-score-by-step", "x", "step", "value").tolist() == [[10, 3]]
    assert numbers_of("toy-metric-score-by-time-2", "x", "value").tolist() == [[5], [7]]
    assert numbers_of("toy-score-by-step", "x", "value").tolist() == [[1], [1.5]]
    assert "../é" in texts_of("toy-metric-_____-by-step")


def test_what_a_callback_logs_is_charted():
    run = train(
        "cartpole", steps=300, label="x", on_episode=lambda game: game.run.log("=n", game.number)
    )
    qrush.report(run)
    curve = numbers_of("cartpole-metric-_n-by-step", "x", "step", "value")
    assert curve.tolist() == np.transpose([run.history["step"], run.history["episode"]]).tolist()
    assert "=n" in texts_of("cartpole-metric-_n-by-step")


@pytest.mark.parametrize("label", ['</text><script>"&amp;, é\n\x01', "=1+2", " @SUM(A1)", "-a"])
def test_users_text_stays_text_in_every_file(label):
    for number, env in enumerate([label, "toy"]):
        write_run(f"runs/{number}-\udcff", [1, 2], env=env, label=label)
    qrush.report("runs")
    shown = label.replace("\n", " ").replace("\x01", " ")
    cell = label if label.startswith("<") else f"'{label}"
    names = [file.stem for file in FIGURES.glob("*.svg")]
    assert len(names) == 7 + 2 * 9
    for name in names:
        assert shown in texts_of(name)
        assert {row["arm"] for row in rows_of(name)} == {cell}
    assert (rows_of("scores")[0]["env"], rows_of("scores")[0]["directory"]) == (
        cell,
        "runs/0-\ufffd",
    )


def test_a_new_report_removes_its_outdated_figures_and_nothing_else():
    write_run("old", [1], env="old")
    write_run("new", [1], env="new")
    qrush.report("old")
    (FIGURES / "mine.svg").write_text("mine")
    qrush.report("new")
    stems = {file.name.split("-")[0] for file in FIGURES.glob("[!.]*")}
    assert stems == {"new", "mine.svg", "scores.csv"}
