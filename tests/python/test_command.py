"""The qrush command as a user meets it, and its files as other programs read them."""

import csv
import json
import os
import pty
import resource
import shlex
import signal
import statistics
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("QRUSH_BUILD_DIR", ROOT / "build" / "dev")).resolve()
QRUSH = BUILD_DIR / "bin" / "qrush"
SMALL = "--set hidden=16 --set learning_starts=100 --set eval_every=0 --threads 1"


def command(arguments):
    return [QRUSH, *shlex.split(arguments)]


def qrush(arguments, status=0, **options):
    result = subprocess.run(
        command(arguments), capture_output=True, text=True, timeout=120, check=False, **options
    )
    assert result.returncode == status, result.stderr
    return result


def summary(run):
    return json.loads(Path(run, "summary.json").read_text())


def episodes(run):
    with Path(run, "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def model(run):
    return Path(run, "model.safetensors").read_bytes()


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_version_and_list():
    assert "resume" in qrush("--help").stdout
    assert "--time-limit" in qrush("train --help").stdout
    assert qrush("--version").stdout.startswith("qrush 0.")
    listing = qrush("list").stdout.split()
    assert {"breakout", "space_invaders", "rover", "textbook", "zoo", "fitted-q"} <= set(listing)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a command"),
        ("trian cartpole", "did you mean 'train'"),
        ("train", "name an environment"),
        ("train brekout", "breakout"),
        ("train cartpole --preset nature", "a3c, fast, fitted-q, textbook, zoo"),
        ("train cartpole --set gama=1", "did you mean 'gamma'"),
        ("train cartpole --set gamma", "KEY=VALUE"),
        ("train cartpole --steps many", "steps must be"),
        ("train cartpole --seed -1", "seed must be"),
        ("train cartpole --device cuda", "device cuda cannot be used: "),
        ("train cartpole --device tpu", "device must be"),
        ("train cartpole --set algorithm=a3c", "the preset a3c"),
        ("train cartpole --config absent.toml", "absent.toml"),
        ("train cartpole --stepz 5", "--stepz"),
        ("train breakout --set actions=JUMP", "JUMP"),
        ("resume absent", "no run in absent"),
        ("eval absent --env-kwargs {}", "requires --env"),
        ("eval absent", "no model at absent"),
    ],
)
def test_wrong_usage_is_named_and_leaves_nothing(arguments, cause, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = qrush(arguments, status=2)
    assert cause in result.stderr
    assert result.stdout == ""
    assert os.listdir() == []


def test_config_file_repeats_the_run_in_a_new_directory():
    qrush(f"train {SMALL} CartPole-v1 --steps 2k --set steps=5 --seed 7 --device cpu")
    qrush("train --config runs/cartpole-1/config.toml")
    config = tomllib.loads(Path("runs/cartpole-2/config.toml").read_text())
    assert (config["env"], config["steps"], config["seed"]) == ("cartpole", 2000, 7)
    assert model("runs/cartpole-1") == model("runs/cartpole-2")


def test_logs_agree_and_tensorboard_reads_them_after_a_resume():
    qrush(f"train cartpole {SMALL} --steps 2000 --out run")
    qrush("resume run --steps 5e3")
    rows = episodes("run")
    scores = [float(row["score"]) for row in rows]
    assert [int(row["episode"]) for row in rows] == list(range(1, summary("run")["episodes"] + 1))
    assert summary("run")["steps"] == 5000
    assert summary("run")["mean_score_100"] == pytest.approx(statistics.mean(scores[-100:]))
    seconds = [float(row["seconds"]) for row in rows]
    assert seconds == sorted(seconds)

    events = EventAccumulator("run").Reload()
    assert events.file_version == 2
    for tag in ["episode/score", "episode/length", "train/epsilon", "train/mean_loss"]:
        points = events.Scalars(tag)
        assert [point.step for point in points] == [int(row["step"]) for row in rows]
        column = [float(row[tag.split("/")[1]]) for row in rows]
        assert [point.value for point in points] == pytest.approx(column)


def test_atari_model_has_pytorchs_layout():
    qrush("train breakout --preset zoo --steps 4 --out run")
    shapes = {name: array.shape for name, array in load_file("run/best.safetensors").items()}
    weights = {
        "conv1": (32, 4, 8, 8),
        "conv2": (64, 32, 4, 4),
        "conv3": (64, 64, 3, 3),
        "fc1": (512, 3136),
        "head": (4, 512),
    }
    assert shapes == {f"{layer}.weight": shape for layer, shape in weights.items()} | {
        f"{layer}.bias": shape[:1] for layer, shape in weights.items()
    }


def test_rover_table_is_what_numpy_computes_from_the_file():
    qrush(f"train rover {SMALL} --set dueling=false --set atoms=1 --steps 2000 --out run")
    report = json.loads(qrush("eval run --episodes 25 --json").stdout)
    assert len(report["scores"]) == 25
    assert report["mean"] == pytest.approx(np.mean(report["scores"]))
    assert report["std"] == pytest.approx(np.std(report["scores"]))
    exact = [[100, 100], [50, 12.5], [25, 6.25], [12.5, 10], [6.25, 20], [40, 40]]
    np.testing.assert_allclose(report["q_exact"], exact)

    tensors = load_file("run/best.safetensors")
    hidden = np.maximum(tensors["fc1.weight"].T + tensors["fc1.bias"], 0)
    q = hidden @ tensors["head.weight"].T + tensors["head.bias"]
    np.testing.assert_allclose(report["q_learned"], q, rtol=1e-5, atol=1e-5)
    assert f"{report['q_learned'][1][0]:.3f}    50.000" in qrush("eval run").stdout


def test_model_survives_saving_by_safetensors_but_not_a_changed_weight():
    qrush(f"train cartpole {SMALL} --steps 200 --out run")
    tensors = load_file("run/best.safetensors")
    with safe_open("run/best.safetensors", "np") as file:
        metadata = file.metadata()
    assert metadata["format_version"] == "1"
    save_file(tensors, "copy.safetensors", metadata)
    assert qrush("eval copy.safetensors --json").stdout == qrush("eval run --json").stdout
    tensors["head.bias"][0] += 1
    save_file(tensors, "copy.safetensors", metadata)
    assert "checksum" in qrush("eval copy.safetensors", status=1).stderr


def test_progress_is_a_bar_only_on_a_terminal():
    plain = qrush(f"train cartpole {SMALL} --steps 500 --out 'my run'")
    assert "steps/s" in plain.stderr
    assert "\x1b" not in plain.stderr
    assert "qrush eval 'my run'" in plain.stdout

    ours, theirs = pty.openpty()
    subprocess.run(command(f"train cartpole {SMALL} --steps 500"), stderr=theirs, check=True)
    os.close(theirs)
    with open(ours, "rb") as terminal:
        assert terminal.readline().startswith(b"Training in")
        assert b"\r[###" in terminal.readline()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_after_a_checkpoint(stop):
    arguments = f"train cartpole {SMALL} --steps 1e9 --out run"
    with subprocess.Popen(command(arguments), stderr=subprocess.PIPE) as process:
        try:
            process.stderr.readline()
            assert "another process" in qrush("resume run", status=2).stderr
            # Ctrl-C also ends whatever the messages are piped to.
            process.stderr.close()
            time.sleep(0.02)
        finally:
            process.send_signal(stop)
    assert process.returncode == 130
    total = summary("run")["steps"] + 1000
    qrush(f"resume run --steps {total}")
    qrush(f"train cartpole {SMALL} --steps {total} --out whole")
    assert model("run") == model("whole")


def test_a_write_that_fails_gives_a_message_and_loses_nothing():
    def limit_files_to(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    train = f"train cartpole {SMALL} --steps 1000 --out a/run"
    assert "cannot write" in qrush(train, status=1, preexec_fn=limit_files_to(100)).stderr
    assert os.listdir() == []

    qrush(train)
    checkpoint = Path("a/run/checkpoint.qrush").read_bytes()
    files = set(os.listdir("a/run"))
    failed = qrush("resume a/run --steps 2k", status=1, preexec_fn=limit_files_to(len(checkpoint)))
    assert "cannot write a/run/checkpoint.qrush" in failed.stderr
    assert Path("a/run/checkpoint.qrush").read_bytes() == checkpoint
    assert set(os.listdir("a/run")) == files
    qrush("resume a/run")
    qrush(f"train cartpole {SMALL} --steps 2k --out whole")
    assert model("a/run") == model("whole")


def test_killed_runs_resume_to_the_same_weights():
    script = ROOT / "scripts" / "kill_test.py"
    subprocess.run([sys.executable, script, "--qrush", QRUSH, "--kills", "12"], check=True)


def test_checkpoint_fixture_holds_no_rom():
    rom = (BUILD_DIR / "share" / "qrush" / "roms" / "breakout.bin").read_bytes()
    checkpoint = (ROOT / "tests/fixtures/v1/breakout/checkpoint.qrush").read_bytes()
    windows = [rom[start : start + 32] for start in range(0, len(rom) - 32, 8)]
    assert not [window for window in windows if len(set(window)) > 8 and window in checkpoint]
