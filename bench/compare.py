"""Times qrush and its peers side by side and prints the ratios. `./run bench` runs it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("QRUSH_BUILD_DIR", BENCH.parent / "build" / "dev"))
CORES = len(os.sched_getaffinity(0))
TUNED_GAMES = ("pong", "space_invaders", "enduro")
UNSEEN_GAMES = ("seaquest", "ms_pacman", "riverraid", "zaxxon")
FRESH_EPSILON = 0.9  # Where the Zoo's schedule stands when learning starts.
TRAINED_EPSILON = 0.01
# A replay that is quick to fill would let qrush reuse more target values than a full one does.
# With this capacity it reuses none.
SHORT_FILL = {"learning_starts": 20_000, "replay_capacity": 1_000_000}


class Row(NamedTuple):
    work: str
    ours: float
    peers: float
    unit: str = "ms"


def output(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return result.stdout


def peer(function: str, threads: int = CORES, **arguments: object) -> float:
    arguments["threads"] = threads
    return float(output(sys.executable, BENCH / "peers.py", function, json.dumps(arguments)))


def agent(
    what: str, count: int, env: str, model: str | None = None, **overrides: object
) -> dict[str, float]:
    epsilon = TRAINED_EPSILON if model else FRESH_EPSILON
    settings = {"preset": "zoo", "epsilon_start": epsilon, "epsilon_end": epsilon, **overrides}
    words = [f"{key}={value}" for key, value in settings.items()]
    return json.loads(output(BUILD / "bin" / "bench_agent", what, count, env, model or "-", *words))


def command_ms(*arguments: object) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        output(BUILD / "bin" / "qrush", "train", *arguments, "--out", Path(scratch) / "run")
        return 1e3 * (time.perf_counter() - start)


@cache
def trained_model() -> str:
    """The Zoo's Breakout agent, with less exploration, trained once until it scores over 30."""
    run = BUILD.parent / "bench_breakout"
    summary = run / "summary.json"
    if not summary.exists() or json.loads(summary.read_text())["outcome"] != "reached-score":
        shutil.rmtree(run, ignore_errors=True)
        print(f"Training an agent to time, once, in {run}", file=sys.stderr)
        schedule = ("--set", "learning_starts=20k", "--set", "epsilon_decay_steps=200k")
        start = ("train", "breakout", "--preset", "zoo", "--stop-score", 32, "--out", run)
        output(BUILD / "bin" / "qrush", *start, *schedule)
    return str(run / "model.safetensors")


@cache
def torch_update_ms(batch: int) -> float:
    """At batch 32 the best of three, since most rows lean on it."""
    tries = 3 if batch == 32 else 1
    return min(peer("torch_update", batch=batch, count=2400 // batch) for _ in range(tries))


def breakout() -> Iterator[Row]:
    """One training step with `zoo` settings and a full replay, against Stable-Baselines3"""
    for name, model, epsilon in (
        ("fresh", None, FRESH_EPSILON),
        ("trained", trained_model(), TRAINED_EPSILON),
    ):
        ours = agent("steps", 15_000, "breakout", model)
        work = {"game": "breakout", "epsilon": epsilon, "count": 800, "model": model}
        label = f"{name}, mean score {ours['mean_score']:.0f}"
        yield Row(label, ours["ms"], peer("sb3_atari_step", **work))
        yield Row(f"{label}; peer untuned", ours["ms"], peer("sb3_atari_step", tuned=False, **work))


def games() -> Iterator[Row]:
    """One training step of a fresh agent with `zoo` settings, against Stable-Baselines3"""
    for game in TUNED_GAMES + UNSEEN_GAMES:
        ours = agent("steps", 4_500, game, **SHORT_FILL)["ms"]
        theirs = peer("sb3_atari_step", game=game, epsilon=FRESH_EPSILON, count=400)
        yield Row(game + (" (unseen)" if game in UNSEEN_GAMES else ""), ours, theirs)


def update() -> Iterator[Row]:
    """One update, with no target value reused, against a bare PyTorch update"""
    for name, env, model, batch, count, tries in (
        ("Breakout, trained", "breakout", trained_model(), 32, 1500, 3),
        ("Breakout, trained", "breakout", trained_model(), 256, 300, 1),
        ("Breakout, fresh", "breakout", None, 32, 900, 1),
        ("noise", "noise", None, 32, 150, 1),
    ):
        work = partial(agent, "updates", count, env, model, batch_size=batch, **SHORT_FILL)
        ours = min(work()["ms"] for _ in range(tries))
        yield Row(f"{name}, batch {batch}", ours, torch_update_ms(batch))


def presets() -> Iterator[Row]:
    """One Breakout update of each later preset, from fresh weights, against bare PyTorch"""
    for preset, count, settings in (
        ("qr-dqn", 1500, SHORT_FILL),
        ("munchausen", 1500, SHORT_FILL),
        ("pqn", 600, {"num_envs": 8, "rollout_steps": 512}),  # So that the games are under way.
        ("impala", 120, SHORT_FILL),
    ):
        ours = agent("updates", count, "breakout", preset=preset, **settings)["ms"]
        yield Row(preset, ours, peer("torch_preset_update", preset=preset, count=count // 10 + 20))


def textbook() -> Iterator[Row]:
    """A whole `textbook` Breakout step, over one target period, against a bare PyTorch update"""
    settings = {"preset": "textbook", "learning_starts": 100_000}
    yield Row("fresh", agent("steps", 10_000, "breakout", **settings)["ms"], torch_update_ms(32))
    settings["actions"] = "[]"  # The trained agent has all four.
    ours = agent("steps", 10_000, "breakout", trained_model(), **settings)
    yield Row("trained", ours["ms"], torch_update_ms(32))


def a3c() -> Iterator[Row]:
    """One step of a whole `a3c` process, against Stable-Baselines3's A2C at its best layout"""
    steps = 48_000
    for game in ("breakout", "pong", "seaquest"):
        ours = command_ms(game, "--preset", "a3c", "--steps", steps) / steps
        theirs = (peer("sb3_a2c_step", game=game, count=4_800, processes=p) for p in (False, True))
        yield Row(game, ours, min(theirs))


def emulator() -> Iterator[Row]:
    """Four frames and the preprocessing, against stock ALE's four frames alone"""
    names = ("breakout", *TUNED_GAMES, *UNSEEN_GAMES)
    ours = json.loads(output(BUILD / "bin" / "bench_emulator", 3_000, *names))
    for game in names:
        yield Row(game, ours[game]["step_ms"], peer("ale_step", game=game, count=3_000))


def mlp() -> Iterator[Row]:
    """A whole run with `zoo` settings, against Stable-Baselines3 at its better thread count"""
    # The lander's run is a fifth of the Zoo's, which would keep the peer busy for minutes.
    for env, steps, exploring in (
        ("CartPole-v1", 50_000, 8_000),
        ("LunarLander-v3", 20_000, 2_400),
    ):
        for width in (256, 64):
            work = {"env": env, "hidden": [width, width]}
            threads = min((1, CORES), key=lambda n: peer("sb3_whole_run", n, steps=2_000, **work))
            settings = (
                "--set",
                f"hidden=[{width},{width}]",
                "--set",
                f"epsilon_decay_steps={exploring}",
            )
            ours = command_ms(env, "--preset", "zoo", "--steps", steps, *settings)
            theirs = peer("sb3_whole_run", threads, steps=steps, **work)
            yield Row(f"{env}, {width}x{width}", ours / 1e3, theirs / 1e3, "s")


def latency() -> Iterator[Row]:
    """Small jobs, against PyTorch and Stable-Baselines3"""
    for name, model in (("fresh", None), ("trained", trained_model())):
        ours = agent("inference", 2_000, "breakout", model, learning_starts=4_000)["ms"]
        theirs = min(peer("torch_inference", n, count=2_000, model=model) for n in (1, CORES))
        yield Row(f"Q of one Breakout observation, {name}", ours, theirs)
    start = time.perf_counter()
    peer("sb3_atari_step", game="breakout", epsilon=1, count=0)
    theirs = 1e3 * (time.perf_counter() - start)
    ours = command_ms("breakout", "--preset", "zoo", "--steps", 1)
    yield Row("a Breakout process that takes one step", ours, theirs)


def replay() -> Iterator[Row]:
    """A full Breakout replay of 1M: its step against one at 100k, its memory against raw frames"""
    small, large = (
        agent("steps", 15_000, "breakout", num_envs=4, learning_starts=size, replay_capacity=size)
        for size in (100_000, 1_000_000)
    )
    yield Row("one training step", large["ms"], small["ms"])
    yield Row("the whole process", large["peak_bytes"] / 1e9, 84 * 84 / 1e3, "GB")
    for game in TUNED_GAMES + UNSEEN_GAMES:
        sizes = {"learning_starts": 20_000, "replay_capacity": 20_000, "num_envs": 2}
        ours = agent("inference", 1, game, epsilon_start=1, epsilon_end=1, **sizes)
        yield Row(f"a transition of {game}", ours["bytes_per_transition"], 84 * 84, "B")


def threads() -> Iterator[Row]:
    """One training step of the trained Breakout agent, against qrush itself on one thread"""

    def step_ms(count: int, runs: int) -> float:
        work = partial(agent, "steps", 3_600, "breakout", trained_model(), threads=count)
        with ThreadPoolExecutor(runs) as pool:
            return max(pool.map(lambda _: work(**SHORT_FILL)["ms"], range(runs)))

    yield Row(f"{CORES} threads", step_ms(CORES, 1), step_ms(1, 1))
    yield Row(
        f"{CORES} runs at once, {CORES} threads each", step_ms(CORES, CORES), step_ms(1, CORES)
    )


def print_table(suite: Callable[[], Iterator[Row]]) -> None:
    print(f"\n{suite.__doc__}\n\n| {suite.__name__} | qrush | peer | ratio |\n|---|--:|--:|--:|")
    for work, ours, peers, unit in suite():
        ratio = f"{peers / ours:.3g}x"
        print(f"| {work} | {ours:.4g} {unit} | {peers:.4g} {unit} | {ratio} |", flush=True)


def main() -> None:
    suites = (
        breakout,
        games,
        update,
        presets,
        textbook,
        a3c,
        emulator,
        mlp,
        latency,
        replay,
        threads,
    )
    by_name = {suite.__name__: suite for suite in suites}
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(by_name)}; default: all")
    names = parser.parse_args().suites or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no suite is called {', '.join(sorted(unknown))}")
    for name in names:
        print_table(by_name[name])


if __name__ == "__main__":
    main()
