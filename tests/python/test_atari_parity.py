"""qrush's Atari against the stock ale-py wheel and Gymnasium's preprocessing.

QRUSH_ATARI_FRAMES=20000 makes the comparison of every game a long one.
"""

import os
import subprocess
from pathlib import Path

import ale_py
import cv2
import gymnasium as gym
import numpy as np
import pytest
from ale_py import roms
from ale_py.registration import rom_id_to_name

BUILD_DIR = Path(os.environ.get("QRUSH_BUILD_DIR", Path(__file__).parents[2] / "build/dev"))
FRAMES = int(os.environ.get("QRUSH_ATARI_FRAMES", "300"))
RESTART = 0x7F
LOOK = 0x80

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
GAMES = [rom for rom in roms.get_all_rom_ids() if f"ALE/{rom_id_to_name(rom)}-v5" in gym.registry]


def trace(*args, script=b""):
    command = [BUILD_DIR / "bin/atari_trace", *map(str, args)]
    return subprocess.run(command, input=bytes(script), stdout=subprocess.PIPE, check=True).stdout


def status(reward, lives, over):
    return np.array([reward, lives, over], np.int32).tobytes()


def stock_ale(game):
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(roms.get_rom_path(game))
    return ale


@pytest.fixture(scope="module")
def action_names():
    rows = [line.split() for line in trace("games").decode().splitlines()]
    return {game: names for game, *names in rows}


def test_every_single_player_game_is_there(action_names):
    assert sorted(action_names) == sorted(GAMES)


@pytest.mark.parametrize("game", GAMES)
def test_patched_emulator_is_identical(game, action_names):
    ale = stock_ale(game)
    actions = ale.getMinimalActionSet()
    assert action_names[game] == [action.name for action in actions]
    assert_same_frames(ale, actions, game)


@pytest.mark.parametrize("game", ["breakout", "freeway", "space_invaders", "pong", "hero"])
def test_modes_difficulties_and_the_full_action_set_are_ales(game):
    ale = stock_ale(game)
    mode, difficulty = ale.getAvailableModes()[-1], ale.getAvailableDifficulties()[-1]
    ale.setMode(mode)
    ale.setDifficulty(difficulty)
    assert_same_frames(ale, ale.getLegalActionSet(), game, mode, difficulty)


def assert_same_frames(ale, actions, *game_and_variation):
    rng = np.random.default_rng(0)
    script, expected = [], []
    action = actions[0]
    for frame in range(FRAMES):
        if rng.random() < 0.15:
            action = actions[rng.integers(len(actions))]
        if ale.game_over() or frame == FRAMES * 3 // 4:
            ale.reset_game()
            command, reward = RESTART, 0
        else:
            command, reward = action.value, ale.act(action)
        record = status(reward, ale.lives(), ale.game_over()) + ale.getRAM().tobytes()
        # Looking at irregular times leaves runs of every length unpainted.
        if ale.game_over() or command == RESTART or rng.random() < 0.25:
            command += LOOK
            record += ale.getScreen().tobytes()
        script.append(command)
        expected.append(record)

    actual = trace("emulator", *game_and_variation, script=script)
    start = 0
    for frame, record in enumerate(expected):
        ours = np.frombuffer(actual, np.uint8, len(record), start)
        differing = np.flatnonzero(ours != np.frombuffer(record, np.uint8))
        assert differing.size == 0, f"frame {frame}, bytes {differing}"
        start += len(record)


def assert_same_steps(args, script, expected):
    """Each of `expected` is (status, frame), with no frame where the reference has none."""
    layout = np.dtype([("status", "V12"), ("frame", np.uint8, (84, 84))])
    actual = np.frombuffer(trace("env", *args, script=script), layout)
    for step, (ours, (their_status, their_frame)) in enumerate(zip(actual, expected, strict=True)):
        assert ours["status"].tobytes() == their_status, f"step {step}"
        if their_frame is not None:
            assert np.abs(ours["frame"].astype(int) - their_frame).max() <= 1, f"step {step}"


# Carnival has 214 rows, Pooyan 220, Journey Escape 230 and Air Raid 250.
@pytest.mark.parametrize(
    "game",
    ["breakout", "pong", "seaquest", "enduro", "carnival", "pooyan", "journey_escape", "air_raid"],
)
def test_frames_match_gymnasium(game):
    raw = gym.make(f"ALE/{rom_id_to_name(game)}-v5", frameskip=1, repeat_action_probability=0)
    env = gym.wrappers.AtariPreprocessing(raw, noop_max=1)
    rng = np.random.default_rng(1)
    script, expected = [], []
    over = True
    for _ in range(400):
        if over:
            (frame, _), action, reward, over = env.reset(), RESTART, 0, False
        else:
            action = rng.integers(env.action_space.n)
            frame, reward, over, _, _ = env.step(action)
        script.append(action)
        # When a game ends, Gymnasium repeats an old screen.
        expected.append((status(reward, env.ale.lives(), over), None if over else frame))
    assert_same_steps([game, 0, 0, "max"], script, expected)


@pytest.mark.parametrize(("top", "bottom"), [(31, 14), (100, 26)])
def test_cropped_last_frame_matches_opencv(top, bottom):
    ale = stock_ale("seaquest")
    ale.reset_game()
    ale.act(ale_py.Action.NOOP)
    actions = ale.getMinimalActionSet()
    script = [RESTART, *np.random.default_rng(2).integers(len(actions), size=100)]
    expected = []
    for action in script:
        reward = 0 if action == RESTART else sum(ale.act(actions[action]) for _ in range(4))
        grey = ale.getScreenGrayscale()[top:-bottom]
        frame = cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA)
        expected.append((status(reward, ale.lives(), False), frame))
    assert_same_steps(["seaquest", top, bottom, "last"], script, expected)
