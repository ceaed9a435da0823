"""Runs that a signal ends, and Python environments that go on afterwards."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from gymnasium.vector import SyncVectorEnv
from toy_envs import Counter, Sampler, train

import qrush

LONG_EVALUATION = {"eval_every": 1, "eval_episodes": 10_000, "replay_capacity": 100}
PRELUDE = """
import multiprocessing, os, signal, sys, threading, time
from toy_envs import train

def run(number, out="run", steps=10**9, ready=lambda: True):
    def send(episode):
        if episode.number == 20 and ready():
            os.kill(os.getpid(), number)
    return train("cartpole", steps=steps, out=out, on_episode=send)
"""


def python(program):
    words = [sys.executable, "-c", PRELUDE + program]
    return subprocess.run(words, capture_output=True, text=True, timeout=60)


def outcome(directory):
    return json.loads(Path(directory, "summary.json").read_text())["outcome"]


@pytest.mark.parametrize(
    ("handler", "number", "status", "printed", "saved_as"),
    [
        ("signal.SIG_DFL", signal.SIGTERM, -signal.SIGTERM, "", "interrupted"),
        ("signal.SIG_DFL", signal.SIGHUP, -signal.SIGHUP, "", "interrupted"),
        ("lambda *_: os._exit(7)", signal.SIGTERM, 7, "", "interrupted"),
        ("lambda *_: print('seen')", signal.SIGTERM, 0, "seen interrupted", "interrupted"),
        ("signal.SIG_IGN", signal.SIGHUP, 0, "finished", "finished"),
    ],
)
def test_a_signal_saves_the_run_and_then_takes_its_course(
    handler, number, status, printed, saved_as
):
    result = python(f"signal.signal({number}, {handler}); print(run({number}, steps=5000).outcome)")
    assert (result.returncode, result.stdout.split()) == (status, printed.split()), result.stderr
    assert outcome("run") == saved_as
    assert qrush.load("run").trained_steps >= 20


def test_sigterm_saves_the_runs_of_all_threads():
    result = python("""
both = threading.Barrier(2)
for out in "ab":
    threading.Thread(target=run, args=(signal.SIGTERM, out, 10**9, both.wait)).start()
""")
    assert result.returncode == -signal.SIGTERM, result.stderr
    assert outcome("a") == outcome("b") == "interrupted"


def test_sigterm_still_ends_a_child_that_was_forked_during_a_run():
    result = python("""
def fork(status):
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(20,))
    child.start(), child.terminate(), child.join()
    print(child.exitcode)
    return False
train("cartpole", on_progress=fork)
""")
    assert result.stdout.split() == ["-15"], result.stderr


@pytest.mark.parametrize("vector", [False, True])
def test_each_resume_seeds_the_environment_anew_and_repeatably(vector):
    def seeds_of_a_run():
        seeds = []

        class Noting(Sampler):
            def reset(self, *, seed=None, options=None):
                seeds.append(seed)
                return super().reset(seed=seed)

        env = SyncVectorEnv([Noting]) if vector else Noting()
        run = train(env, steps=50)
        for steps in (100, 150):
            qrush.resume(run, env, steps=steps, progress=False)
        return [seed for seed in seeds if seed is not None]

    seeds = seeds_of_a_run()
    assert len(set(seeds)) == len(seeds) == 3
    assert seeds_of_a_run() == seeds


def test_ctrl_c_ends_an_evaluation_of_a_native_environment():
    timer = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])

    def press_soon(status):
        if timer.ident is None:
            timer.start()

    with pytest.raises(KeyboardInterrupt):
        train("breakout", out="run", on_progress=press_soon, **LONG_EVALUATION)
    assert json.loads(Path("run/summary.json").read_text())["steps"] <= 1


def test_a_function_that_changes_directory_does_not_move_the_run(tmp_path):
    def make():
        os.chdir(tmp_path / "simulator")
        return Counter()

    Path("simulator").mkdir()
    train(make, steps=50, out="run")
    assert Path.cwd() == tmp_path / "simulator"
    os.chdir(tmp_path)
    assert qrush.resume("run", make, steps=60, progress=False).directory == tmp_path / "run"
