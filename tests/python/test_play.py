"""Videos as OpenCV and Pillow decode them, and the window on a real X server."""

import base64
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import ale_py
import cv2
import gymnasium as gym
import numpy as np
import pytest
from conftest import ROOT
from PIL import Image, ImageGrab
from test_command import command
from test_command import qrush as native
from toy_envs import Counter, train

import qrush

MODELS = Path(__file__).resolve().parents[1] / "fixtures" / "v1"
CARTPOLE = MODELS / "cartpole" / "model.safetensors"
DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
CART_BLUE = (0x5B, 0x8D, 0xE0)


@pytest.fixture(autouse=True)
def without_display(monkeypatch):
    for name in DISPLAY_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def first_frame(gif):
    with Image.open(gif) as image:
        return np.array(image.convert("RGB"), int)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_mp4_has_a_picture_for_each_step_whatever_its_name():
    name = "-a b;$(x)%d:.MP4"
    said = native(f"play {CARTPOLE} '--video={name}' --to-step 8").stdout
    assert said.startswith("game 1: score 8 in 8 steps (cut off)")
    assert os.listdir() == [name]
    video = cv2.VideoCapture(str(Path(name).rename("plain.mp4")))
    assert (video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)) == (50, 8 + 50)


def test_the_demo_plays_its_game_to_the_end_and_scores_as_eval_does():
    demo = ROOT / "models" / "breakout.safetensors"
    said = native(f"play {demo} --video a.mp4 --from-step 29k").stdout
    scored = qrush.evaluate(qrush.load(demo), episodes=1)
    assert said.startswith(
        f"game 1: score {scored.mean:g} in {scored.lengths[0]} steps (game over)"
    )


def test_gif_shows_ales_screen_and_the_networks_four_frames():
    train("breakout", steps=8, out="run", fire="none", noop_max=0, replay_capacity=100)
    native("play run --video a.gif --show-input --to-step 2")
    frame = first_frame("a.gif")
    gym.register_envs(ale_py)
    env = gym.make("BreakoutNoFrameskip-v4", render_mode="rgb_array")
    seen, _ = gym.wrappers.AtariPreprocessing(env, noop_max=0).reset(seed=0)
    assert np.abs(frame[:420:2, :320:2] - env.render()).max() <= 8
    for top in range(40, 400, 94):
        assert np.abs(frame[top : top + 84, 336:420, 0] - seen).mean() < 1


def test_a_gymnasium_environment_is_shown_as_it_renders():
    run = train("FrozenLake-v1", out="run")
    playback = qrush.play(run, video="a.gif", seed=3, to_step=2)
    assert list(playback.lengths) == list(
        qrush.evaluate(run, episodes=1, seed=3).lengths.clip(0, 2)
    )
    env = gym.make("FrozenLake-v1", render_mode="rgb_array")
    env.reset()
    assert np.abs(first_frame("a.gif")[:512:2, :512:2] - env.render()).mean() < 2

    words = ["play", "run", "--video=b.gif", "--seed=3", "--to-step=2"]
    subprocess.run([sys.executable, "-m", "qrush", *words], check=True)
    assert Path("b.gif").read_bytes() == Path("a.gif").read_bytes()


def test_a_missing_renderer_is_named():
    train("FrozenLake-v1", out="run")
    Path("pygame.py").write_text("raise ImportError")
    words = [sys.executable, "-m", "qrush", "play", "run", "--video=a.gif"]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith("qrush: Gymnasium cannot draw this environment: pygame")


def test_a_notebook_gets_the_video_inline(monkeypatch):
    run = train(Counter, out="run")
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    playback = qrush.play(run, Counter(), episodes=2)
    assert (list(playback.lengths), playback.endings) == ([5, 5], ["game over"] * 2)
    data = re.fullmatch(r'<video .*base64,(.*)"></video>', playback._repr_html_())[1]
    Path("a.mp4").write_bytes(base64.b64decode(data))
    assert cv2.VideoCapture("a.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 2 * (5 + 15)


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "cause"),
    [
        ("", {}, 2, "no display.*--video FILE"),
        ("", {"DISPLAY": "", "SDL_VIDEODRIVER": "x11"}, 1, "(?s)ffplay failed.*--video FILE"),
        ("--video old.gif", {"PATH": "/absent"}, 1, "apt-get install ffmpeg"),
        ("--video a.avi", {}, 2, ".gif or .mp4"),
        ("--video absent/a.gif", {}, 1, "cannot write absent/a.gif"),
        ("--video old.gif --from-step 9 --to-step 9", {}, 2, "nothing to show"),
        ("--video old.gif --patience soon", {}, 2, "--patience must be a count"),
    ],
)
def test_a_failure_is_explained_and_keeps_the_old_video(arguments, variables, status, cause):
    Path("old.gif").write_text("old")
    result = native(f"play {CARTPOLE} {arguments}", status, env=os.environ | variables)
    assert re.search(cause, result.stderr)
    assert (os.listdir(), Path("old.gif").read_text()) == (["old.gif"], "old")


def test_an_interrupt_keeps_the_old_video():
    Path("old.mp4").write_text("old")
    process = subprocess.Popen(command(f"play {CARTPOLE} --video old.mp4 --episodes 100k"))
    wait_for(lambda: list(Path().glob(".qrush-video-*/video")))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert (os.listdir(), Path("old.mp4").read_text()) == (["old.mp4"], "old")


@pytest.fixture
def display(monkeypatch):
    words = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1000x500x24"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield os.environ["DISPLAY"]
        server.terminate()


def test_the_window_shows_the_cart_until_it_is_closed(display):
    words = command(f"play {CARTPOLE} --episodes 1000")
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: (np.array(ImageGrab.grab(xdisplay=display)) == CART_BLUE).all(2).any())
            focus = ["search", "--name", "qrush: cartpole", "windowfocus", "--sync"]
            subprocess.run(["xdotool", *focus], check=True, timeout=60)
            subprocess.run(["xdotool", "key", "q"], check=True, timeout=60)
            assert process.wait(60) == 0
        finally:
            process.terminate()
        assert 1 <= len(process.stdout.readlines()) < 1000
