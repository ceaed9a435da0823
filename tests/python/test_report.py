"""The report as headless Chromium shows it, with its figures held against NumPy and SciPy."""

import csv
import io
import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats
from test_command import qrush as native
from toy_envs import train

import qrush
from qrush._native import core

HEADER = "episode,step,seconds,score,length,epsilon,mean_max_q,mean_loss"
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
CHARTS = """() => [...document.querySelectorAll("canvas")].map(canvas =>
    Chart.getChart(canvas).data.datasets.map(({label, data}) => ({label, data})))"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def open_report(browser):
    """Opens a page, which must then ask for nothing and complain of nothing."""
    page = browser.new_page(offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))

    def opened(file="report.html"):
        page.goto(Path(file).resolve().as_uri())
        return page

    yield opened
    assert (complaints, requests) == ([], [page.url])
    page.close()


def rows_of(page, table):
    rows = page.locator(f".{table} tr").all()
    return [row.locator("th, td").all_text_contents() for row in rows]


def write_run(directory, scores, **settings):
    """Each game takes ten steps and half a second."""
    directory = Path(directory)
    directory.mkdir(parents=True)
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in ({"env": "toy"} | settings).items()]
    (directory / "config.toml").write_text("".join(lines))
    rows = [f"{n},{10 * n},{n / 2},{s},10,0.1,{s / 8},0.25\n" for n, s in enumerate(scores, 1)]
    (directory / "episodes.csv").write_text(f"{HEADER}\n{''.join(rows)}")
    summary = {"outcome": "finished", "episodes": len(scores)}
    (directory / "summary.json").write_text(json.dumps(summary))


def data_of(*directories):
    text = qrush.report(*directories).read_text()
    return json.loads(text.split('type="application/json">')[1].split("</script>")[0])


def test_seeds_are_one_line_in_a_band_and_arms_are_compared(open_report):
    scores = np.random.default_rng(0).normal(size=(2, 5, 250)).cumsum(2) + [[[0]], [[100]]]
    for (arm, seed), _ in np.ndenumerate(scores[..., 0]):
        settings = {"gamma": [0.9, 0.99][arm], "seed": seed, "threads": 1 + seed % 2}
        write_run(f"runs/{arm}/{seed}", scores[arm, seed], **settings)
    said = native("report runs runs/0/1 --window 20").stdout
    assert said == "Wrote report.html with 10 runs, and its figures in report-figures\n"
    page = open_report()

    header, better, worse = rows_of(page, "arms")
    assert (header[6:], better[6:], worse[6]) == (["gamma", "threads"], ["0.99", "1; 2"], "0.9")
    final = scores[1, :, -100:].mean(1)
    assert float(better[3]) == pytest.approx(stats.trim_mean(final, 0.25), rel=1e-3)

    smooth = np.array(
        [[run[max(0, n - 20) : n].mean() for n in range(1, 251)] for run in scores[1]]
    )
    score, max_q, length, loss = page.evaluate(CHARTS)
    assert score[0]["label"] == "1. gamma = 0.99"
    assert [point["x"] for point in score[0]["data"]] == list(range(10, 2501, 10))
    lines = [*score[:3], max_q[0], length[0], loss[0]]
    expected = [smooth.mean(0), smooth.min(0), smooth.max(0), smooth.mean(0) / 8, 10, 0.25]
    for line, values in zip(lines, expected, strict=True):
        np.testing.assert_allclose([point["y"] for point in line["data"]], values, rtol=1e-4)

    page.get_by_label("by time").check()
    page.get_by_label("each run").check()
    page.locator(".arms input").last.uncheck()
    page.locator("canvas").first.hover()
    assert [line["data"][-1]["x"] for line in page.evaluate(CHARTS)[0]] == [125] * 6
    assert (
        page.evaluate("Chart.getChart(document.querySelector('canvas')).tooltip.body.length") == 1
    )


def test_a_repeated_seed_counts_once_and_unlike_lengths_show(open_report):
    write_run("runs/a", [1] * 200, seed=1)
    write_run("runs/again", [1] * 100, seed=1)
    write_run("runs/b", [4] * 20, seed=2)
    Path("runs/episodes.csv").write_text("not a run's")
    qrush.report("runs")
    page = open_report()
    assert rows_of(page, "arms")[1][1:4] == ["2", "200 to 2K", "2.5"]
    assert [row[2] for row in rows_of(page, "runs")[1:]] == ["1", "1 (a repeat)", "2"]


def test_a_run_in_progress_is_read_up_to_its_last_whole_line(open_report):
    def report_once(status):
        if status.episodes < 150:
            return True
        shutil.copytree("run", "copy")
        return False

    train("cartpole", steps=10**9, out="run", on_progress=report_once)
    log = Path("copy/episodes.csv")
    whole = np.loadtxt(log, delimiter=",", skiprows=1)
    log.write_text(log.read_text() + "9999,999999,9.5,50")
    write_run("just-begun", [], env="cartpole", seed=1)
    Path("just-begun/episodes.csv").write_text("")
    Path("just-begun/summary.json").unlink()
    qrush.report("copy", "just-begun")
    _, copy, begun = rows_of(open_report(), "runs")
    assert (copy[3], copy[5], begun[3], begun[5]) == ("running", f"{len(whole):,}", "running", "0")
    assert float(copy[7]) == pytest.approx(whole[-100:, 3].mean(), rel=1e-3)


def test_names_and_paths_stay_text(open_report):
    name = "</script><img src=x onerror=alert(1)><!-- &amp; \"é' {}"
    write_run(name, [1, 2], env=name, preset=name)
    write_run("not-utf8-\udcff", [3], env=name, preset="<b>")
    qrush.report(name, "not-utf8-\udcff")
    page = open_report()
    assert page.locator("h2").text_content() == name
    assert [row[6] for row in rows_of(page, "arms")] == ["preset", "<b>", name]
    assert [row[1] for row in rows_of(page, "runs")[1:]] == ["not-utf8-\ufffd", name]
    assert page.locator("img, b").count() == 0


def test_labelled_games_open_with_their_aggregates(open_report):
    label = "<i>%20#</script>"
    for game, score in [("boxing", 6.1), ("pong", 14.6)]:
        write_run(f"runs/{game}", [score] * 2, env=game, label=label)
    Path("runs/pong/metrics.csv").write_text("step,seconds,name,value\n10,1,<u>,2\n")
    qrush.report("runs")
    page = open_report()
    widths = page.locator(".comparison img").evaluate_all("all => all.map(x => x.naturalWidth)")
    assert len(widths) == 7 and min(widths) > 400
    header, boxing, _, pong = rows_of(page, "arms")
    assert (header[6], boxing[6], pong[6], pong[0]) == (
        "human-normalised",
        "0.5",
        "1",
        f" 1. {label}",
    )
    assert page.locator("figcaption").last.text_content() == "<u>save as PNG"
    assert page.locator("i, u").count() == 0


def resaved(rows, prefix="", suffix="", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return (prefix + text.getvalue().rstrip() + suffix).encode()


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: resaved(rows, "\ufeff", "\r\n", quoting=csv.QUOTE_ALL),
        lambda rows: resaved(rows, "My best run\r\r", "\r,,,\r\r", lineterminator="\r"),
        lambda rows: resaved([[x.replace(".", ",") for x in row] for row in rows], delimiter=";"),
        lambda rows: resaved([[*row[::-1], "a, b\nc"] for row in rows], delimiter="\t"),
        lambda rows: resaved(rows[:1] + sorted(rows[1:], key=lambda row: float(row[3]))),
    ],
)
def test_a_log_that_a_spreadsheet_saved_gives_the_same_report(save):
    write_run("run", np.random.default_rng(0).normal(size=30))
    before = data_of("run")
    log = Path("run/episodes.csv")
    log.write_bytes(save(list(csv.reader(log.read_text().splitlines()))))
    assert data_of("run") == before


def test_a_repeated_seed_makes_upkeep_settings_the_experiment():
    for steps in (100, 200):
        for seed in (1, 2):
            write_run(f"{steps}/{seed}", [1], seed=seed, steps=steps)
    sizes = [len(arm["runs"]) for arm in data_of(".")["sections"][0]["arms"]]
    assert sizes == [2, 2]
    assert len(data_of("100/1", "200/2")["sections"][0]["arms"]) == 1


def test_runs_on_differently_wrapped_environments_are_not_one_arm():
    def scaled(env, factor):
        return gym.wrappers.TransformReward(env, lambda reward: reward * factor)

    class Bonus(gym.RewardWrapper):
        def __init__(self, env, amount, seed):
            super().__init__(env)
            self.amount, self.seed = amount, seed

        def reward(self, reward):
            return reward + self.amount

    wrappings = [
        lambda env, seed: env,
        lambda env, seed: scaled(env, 2),
        lambda env, seed: scaled(env, 3),
        lambda env, seed: gym.wrappers.TransformReward(env, lambda reward: -reward),
        lambda env, seed: gym.wrappers.ClipReward(env, 0, 0.5),
        lambda env, seed: Bonus(env, 1, seed),
        lambda env, seed: Bonus(env, 2, seed),
        lambda env, seed: gym.vector.SyncVectorEnv([lambda: Bonus(env, 3, seed)]),
    ]
    for seed in range(2 * len(wrappings)):
        train(wrappings[seed // 2](gym.make("CartPole-v1"), seed), steps=50, seed=seed)
    arms = [arm for section in data_of("runs")["sections"] for arm in section["arms"]]
    seeds = sorted(sorted(int(run["settings"]["seed"]) for run in arm["runs"]) for arm in arms)
    assert seeds == [[2 * arm, 2 * arm + 1] for arm in range(len(wrappings))]


def test_a_failure_is_explained_and_keeps_the_old_report():
    write_run("run", [1, 2, 3])
    Path("empty").mkdir()
    Path("report.html").write_text("old")
    assert "no run in empty" in native("report run empty", 2).stderr
    assert ".html" in native("report run --out run/episodes.csv", 2).stderr
    log = Path("run/episodes.csv")
    log.write_text(log.read_text().replace("2,20,", '2,"1,020",'))
    assert "episodes.csv: row 2 below the header: step is '1,020'" in native("report run", 1).stderr
    assert Path("report.html").read_text() == "old"


@pytest.mark.parametrize("text", ["", '{"outcome": "fini', "[]", '{"episodes": "3"}', "\0" * 9])
def test_a_damaged_summary_is_named_in_plain_words(text):
    write_run("run", [1, 2, 3])
    Path("run/summary.json").write_text(text)
    said = native("report run", 1).stderr
    assert said.startswith(f"qrush: run/summary.json is {'damaged' if text else 'empty'}; delete")


def test_history_is_read_from_a_resumed_log_with_a_column_of_the_users():
    before = train("cartpole", steps=500, out="run").history
    log = Path("run/episodes.csv")
    rows = [["a, b", *row] for row in csv.reader(log.read_text().splitlines())]
    log.write_bytes(resaved(rows[:1] + rows[:0:-1], "\ufeff", delimiter=";"))
    run = qrush.resume("run", steps=900, progress=False)
    assert run.history["episode"].tolist() == list(range(1, run.episodes + 1))
    for name, column in before.items():
        assert run.history[name][: len(column)].tolist() == column.tolist()


@pytest.mark.parametrize("runs", [2, 3])
def test_the_interval_of_a_plain_mean_is_students(runs):
    scores = np.random.default_rng(runs).normal(size=runs)
    iqm, low, high = core.estimate(scores.tolist())
    expected = stats.ttest_1samp(scores - iqm, 0).confidence_interval()
    assert [low - iqm, high - iqm] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("runs", [2, 3, 4, 5, 8, 10, 41])
@pytest.mark.parametrize(("scores", "least"), [(stats.norm(9, 3), 0.94), (stats.expon(), 0.915)])
def test_the_interval_covers_the_true_interquartile_mean(runs, scores, least):
    arms = scores.rvs((20_000, runs), random_state=runs)
    iqm, low, high = np.transpose([core.estimate(arm) for arm in arms.tolist()])
    np.testing.assert_allclose(iqm, stats.trim_mean(arms, 0.25, axis=1))
    truth = scores.expect(lb=scores.ppf(0.25), ub=scores.ppf(0.75), conditional=True)
    assert least < np.mean((low <= truth) & (truth <= high)) < 0.96
