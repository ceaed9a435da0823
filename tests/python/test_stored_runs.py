"""Whole runs that earlier releases wrote, against what those releases made of them.

tests/fixtures/make_runs.py wrote each run, and the .npz beside it.
"""

import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import ROOT
from safetensors.numpy import load_file
from test_command import qrush as command
from test_command import summary

import qrush

FIXTURES = ROOT / "tests" / "fixtures"
RUNS = sorted(file.parent for file in FIXTURES.glob("v*/runs/*/config.toml"))
# A Python environment begins a fresh episode when its run is resumed.
RESUMED_INEXACTLY = {"gymnasium"}


@dataclass
class Stored:
    original: Path
    copy: Path
    expected: dict


@pytest.fixture(params=RUNS, ids=lambda run: f"{run.parts[-3]}-{run.name}")
def stored(request):
    run = request.param
    return Stored(run, Path(shutil.copytree(run, "run")), dict(np.load(run.with_suffix(".npz"))))


def weights(run, model="model"):
    return load_file(Path(run, f"{model}.safetensors"))


def log(run):
    return Path(run, "episodes.csv").read_text()


def assert_q_values(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def test_no_run_is_missing():
    assert len([run for run in RUNS if run.parts[-3] == "v1"]) == 7


@pytest.mark.parametrize("model", ["model", "best"])
def test_a_model_gives_the_same_q_values_and_exports_them(stored, model):
    policy = qrush.load(stored.copy / f"{model}.safetensors")
    observations = stored.expected["observations"]
    assert_q_values(policy.q_values(observations), stored.expected[model])

    policy.export_onnx("model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    (exported,) = onnxruntime.InferenceSession("model.onnx", options).run(
        None, {"observations": policy.encode(observations)}
    )
    assert_q_values(exported, stored.expected[model], 1e-4)


def test_a_checkpoint_holds_the_whole_run(stored):
    for name in ["model.safetensors", "best.safetensors", "summary.json"]:
        (stored.copy / name).unlink()
    qrush.resume(stored.copy, progress=False)
    for model in ["model", "best"]:
        np.testing.assert_equal(weights(stored.copy, model), weights(stored.original, model))
    before, after = summary(stored.original), summary(stored.copy)
    assert after.pop("seconds") >= before.pop("seconds")
    assert {key: after[key] for key in before} == before
    assert log(stored.copy) == log(stored.original)


# The second resume reads what this build saved in the midst of the first release's run.
@pytest.mark.parametrize("steps_left", [[0], [19, 0]], ids=["at once", "in two parts"])
def test_a_run_goes_on_as_its_release_would(stored, steps_left):
    for left in steps_left:
        steps = int(stored.expected["resumed_steps"]) - left
        run = qrush.resume(stored.copy, steps=steps, progress=False)
    assert (run.steps, run.updates) == (steps, stored.expected["resumed_updates"])
    assert log(run).startswith(log(stored.original))

    before = weights(stored.original)
    for name, tensor in weights(run).items():
        expected = stored.expected[f"resumed.{name}"]
        change = np.linalg.norm(expected - before[name])
        if stored.original.name in RESUMED_INEXACTLY:
            assert 0 < np.linalg.norm(tensor - before[name]) < 5 * change, name
        else:
            assert np.linalg.norm(tensor - expected) < 0.005 * change, name


def test_a_config_file_repeats_its_run(stored):
    # Rounding differs between instruction sets and grows with the updates, so these are few.
    steps = int(stored.expected["opening_steps"])
    file = stored.copy / "config.toml"
    run = qrush.train(config=file, steps=steps, out="again", progress=False)
    assert run.updates > 0
    listed = tomllib.loads(file.read_text()) | {"steps": steps}
    if stored.expected["observations"].ndim < 4:
        listed["history"] = 1  # Only Atari games had the one that their files list.
    assert run.config.items() >= listed.items()
    found = qrush.load("again/model.safetensors").q_values(stored.expected["observations"])
    assert_q_values(found, stored.expected["opening_model"], 2e-4)

    twice = qrush.train(config="again/config.toml", seed=99, progress=False)
    assert twice.config == run.config | {"seed": 99}


def test_a_report_shows_every_run():
    runs = [shutil.copytree(run, f"runs/{run.parts[-3]}-{run.name}") for run in RUNS]
    assert f"with {len(runs)} runs" in command("report runs").stdout
    page = Path("report.html").read_text()
    for run in RUNS:
        assert tomllib.loads((run / "config.toml").read_text())["env"] in page
