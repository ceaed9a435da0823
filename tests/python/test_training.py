"""Training, stopping, resuming and scoring from Python."""

import copy
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import ale_py
import gymnasium as gym
import numpy as np
import pytest
from conftest import BUILD_DIR
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from toy_envs import Catch, Counter, Failing, Sampler, command, train, weights_of

import qrush

COUNTERS = [partial(Counter, length) for length in (2, 3, 4, 5)]


def summary(directory):
    return json.loads(Path(directory, "summary.json").read_text())


def press_ctrl_c(*_):
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("n_step", [1, 3])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_autoreset_mode_learns_the_exact_values(mode, n_step):
    # A transition across a reset, or a wrong last observation or mask, would change these.
    envs = SyncVectorEnv(COUNTERS, autoreset_mode=mode)
    settings = {"gamma": 0.5, "learning_rate": 1e-2, "batch_size": 32, "hidden": 32}
    run = train(envs, steps=4000, n_step=n_step, epsilon_end=0, replay_capacity=1000, **settings)
    best = [run.policy.q_values(count)[count % 2] for count in range(5)]
    np.testing.assert_allclose(best, [2.5625, 3.125, 2.25, 2.5, 1], atol=0.01)
    assert set(run.history["length"]) == {2, 3, 4, 5}
    assert 4000 - 14 < run.history["length"].sum() <= run.steps == 4000


def test_modes_without_an_idle_step_give_the_weights_of_single_environments():
    makers = iter(COUNTERS)
    expected = weights_of(train(lambda: next(makers)(), num_envs=4, steps=301))
    for kind, mode in [
        (SyncVectorEnv, "SameStep"),
        (SyncVectorEnv, "Disabled"),
        (AsyncVectorEnv, "SameStep"),
    ]:
        run = train(partial(kind, COUNTERS, autoreset_mode=mode), steps=301)
        assert weights_of(run) == expected, mode


@pytest.mark.parametrize(("own", "others"), [("SameStep", "NextStep"), ("NextStep", "SameStep")])
def test_the_autoreset_mode_is_the_objects_own(own, others):
    expected = weights_of(train(SyncVectorEnv(COUNTERS, autoreset_mode=own)))
    envs = SyncVectorEnv(COUNTERS, autoreset_mode=own)
    envs.metadata["autoreset_mode"] = AutoresetMode(others)  # As making another may do.
    assert weights_of(train(gym.vector.VectorWrapper(envs))) == expected


def test_workers_may_hold_what_does_not_pickle():
    def make():
        return gym.wrappers.TransformReward(gym.make("Counter-v0"), lambda reward: -1)

    assert train(lambda: AsyncVectorEnv([make] * 2)).mean_score_100 == -5


def test_a_masked_action_is_never_chosen_nor_used_in_a_target():
    class Trap(gym.Env):
        """Two steps. In the second, the action that pays 10 is allowed only at a game's start."""

        observation_space = action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.state, self.mask = int(self.np_random.integers(2)), [True, True]
            return self.state, {}

        def step(self, action):
            assert self.mask[action]
            if self.state == 1:
                return 1, [1, 10][action], True, False, {"action_mask": [False, False]}
            self.state, self.mask = 1, [True, False]
            return 1, 0, False, False, {"action_mask": self.mask}

    settings = {"gamma": 0.5, "learning_rate": 1e-2, "batch_size": 32, "epsilon_end": 1}
    policy = train(Trap(), steps=4000, mask_margin=None, **settings).policy
    # The worst of twenty seeds is off by 0.05; a target that used the masked action, by 4.5.
    np.testing.assert_allclose(policy.q_values([0, 1]), [[0.5, 0.5], [1, 10]], atol=0.25)
    assert set(qrush.evaluate(policy, Trap(), episodes=50).scores) == {1, 10}


def test_a_native_run_from_python_is_the_commands_run():
    run = qrush.train("CartPole-v1", steps="2k", seed=3, hidden=(8, 8), progress=False)
    words = ["train", "cartpole", "--steps=2k", "--seed=3", "--set=hidden=8,8", "--out=native"]
    subprocess.run([BUILD_DIR / "bin/qrush", *words], check=True, capture_output=True)
    for name in ("model.safetensors", "config.toml"):
        assert (run.directory / name).read_bytes() == Path("native", name).read_bytes()
    assert run.history["episode"].tolist() == list(range(1, run.episodes + 1))
    assert run.mean_score_100 == pytest.approx(run.history["score"][-100:].mean())
    scores = json.loads(command("eval", "native", "--json").stdout)["scores"]
    assert qrush.evaluate(run, "cartpole").scores.tolist() == scores
    assert qrush.evaluate(run.policy, gym.make("CartPole-v1")).mean > 5


def test_an_atari_policy_takes_gymnasiums_observations_and_numbers_its_actions():
    settings = {"steps": 40, "convolutions": [[4, 8, 4]], "replay_capacity": 100}
    policy = train("breakout", actions=["FIRE", "LEFT"], **settings).policy
    gym.register_envs(ale_py)
    env = gym.wrappers.AtariPreprocessing(gym.make("ALE/Breakout-v5", frameskip=1))
    env = gym.wrappers.FrameStackObservation(env, 4)
    observation, _ = env.reset(seed=0)
    assert policy.actions.tolist() == [1, 3]
    assert policy.act(observation) == [1, 3][policy.q_values(observation).argmax()]
    assert qrush.evaluate(policy, env, episodes=1, max_episode_steps=9).lengths.tolist() == [9]
    with pytest.raises(qrush.UsageError, match="the network was trained on"):
        qrush.evaluate(policy, Catch())


def test_one_seed_gives_one_run_on_the_calling_thread_with_any_number_of_threads():
    threads = set()

    class Watched(Catch):
        def step(self, action):
            threads.add(threading.get_ident())
            return super().step(action)

    plain = train(Watched, num_envs=3, batch_size=32)
    busy = train(Watched, num_envs=3, batch_size=32, threads=3, eval_every=70)
    assert weights_of(plain) == weights_of(busy)
    assert weights_of(plain) != weights_of(train(Watched, num_envs=3, batch_size=32, seed=1))
    assert threads == {threading.get_ident()}


def test_callbacks_see_the_run_and_stop_it_only_by_returning_false():
    seen = []
    run = train(Sampler(), on_episode=seen.append)
    assert (run.outcome, run.episodes) == ("finished", 40)
    assert [episode.score for episode in seen] == run.history["score"].tolist()
    run = train(Sampler(), on_episode=lambda episode: np.bool_(episode.number < 3))
    assert (run.outcome, run.episodes) == ("stopped", 3)
    run = train("rover", steps=10**9, on_progress=lambda status: False)
    assert (run.steps, run.mean_score_100, run.history["score"].shape) == (0, None, (0,))


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize(
    ("fail", "error", "outcome"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "stopped"),
        (sys.exit, SystemExit, "stopped"),
        (lambda: (0, 0, False, {}), ValueError, "stopped"),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt, "interrupted"),
    ],
)
def test_an_exception_in_the_environment_follows_a_checkpoint(fail, error, outcome, vector):
    def make(*arguments):
        env = Failing(*arguments)
        return SyncVectorEnv([lambda: env], autoreset_mode="SameStep") if vector else env

    with pytest.raises(error):
        train(make(111, fail), out="run", threads=2, hidden=[256, 256], batch_size=64)
    saved = summary("run")
    assert (saved["outcome"], saved["steps"], saved["episodes"]) == (outcome, 111, 22)
    with pytest.raises(qrush.UsageError, match="has no id"):
        qrush.resume("run")
    run = qrush.resume("run", make(), progress=False)
    assert (run.steps, run.updates) == (200, train(make()).updates)
    assert run.history["length"].tolist() == [5] * 39


def test_a_reward_that_is_not_finite_names_its_step_and_the_run_is_saved():
    with pytest.raises(qrush.Error, match="reward at step 112"):
        train(Failing(111, lambda: (0, np.nan, False, False, {})), out="run")
    assert summary("run")["steps"] == 111


def test_other_threads_run_during_native_work_and_ctrl_c_ends_it():
    start_timer = threading.Timer(0.2, press_ctrl_c).start
    with pytest.raises(KeyboardInterrupt):
        train("cartpole", steps=10**9, out="run", on_progress=lambda s: s.steps or start_timer())
    assert summary("run")["outcome"] == "interrupted"
    steps = summary("run")["steps"] + 10
    assert qrush.resume("run", steps=steps, progress=False).steps == steps

    threading.Timer(0.2, press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        qrush.evaluate(train("mountaincar", steps=1).policy, episodes=10**6)


def test_a_run_in_a_daemon_thread_is_saved_when_python_exits():
    program = """
import threading, toy_envs
begun = threading.Event()
settings = {"steps": 10**9, "out": "run", "on_episode": lambda _: begun.set()}
threading.Thread(target=lambda: toy_envs.train(toy_envs.Sampler, **settings), daemon=True).start()
begun.wait()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    assert summary("run")["outcome"] == "stopped"


def test_threads_may_share_a_policy():
    policy = train("cartpole").policy
    batches = np.random.default_rng(0).normal(size=(200, 50, 4))
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(policy.q_values, batches))
    np.testing.assert_array_equal(shared, [policy.q_values(batch) for batch in batches])


@pytest.mark.parametrize("env", ["rover", Sampler(action_space=gym.spaces.MultiBinary(2))])
def test_a_policy_pickles_and_copies_without_its_file(env):
    run = train(env)
    shutil.rmtree(run.directory)
    observation = np.eye(6)[2] if env == "rover" else 2
    for twin in (pickle.loads(pickle.dumps(run)).policy, copy.deepcopy(run.policy)):
        assert twin.settings == run.policy.settings
        np.testing.assert_array_equal(twin.q_values(observation), run.policy.q_values(observation))
        np.testing.assert_array_equal(twin.act(observation), run.policy.act(observation))


@pytest.mark.parametrize(
    ("make", "name", "kwargs"),
    [
        (lambda: gym.make("CartPole-v1", render_mode="rgb_array"), "gymnasium:CartPole-v1", {}),
        (lambda: gym.make_vec("CartPole-v1", 3), "gymnasium:CartPole-v1", {}),
        (lambda: gym.make_vec("Taxi-v4", 2, "sync"), "Taxi-v4", {}),
        (lambda: gym.make("Counter-v0", length=2), "toy_envs:Counter-v0", {"length": 2}),
        (lambda: gym.make("Taxi-v4", max_episode_steps=7), "Taxi-v4", {"max_episode_steps": 7}),
    ],
)
def test_an_environment_with_an_id_is_made_again(make, name, kwargs):
    run = train(make())
    assert (run.config["env"], json.loads(run.config["env_kwargs"] or "{}")) == (name, kwargs)
    assert qrush.resume(run.directory, steps=300, progress=False).steps == 300
    same = gym.make(name, **kwargs)
    expected = qrush.evaluate(run.directory, same, episodes=3).scores.tolist()
    assert qrush.evaluate(run.directory, episodes=3).scores.tolist() == expected
    assert qrush.train(config=run.directory / "config.toml", progress=False).config["env"] == name


def test_a_wrapped_environment_is_not_mistaken_for_its_id():
    run = train(gym.wrappers.TransformReward(gym.make("Taxi-v4"), abs))
    with pytest.raises(qrush.UsageError, match="custom/Taxi-v4 has no id"):
        qrush.evaluate(run.policy)


def test_loading_a_model_imports_nothing_that_it_names():
    directory = train("toy_envs:Counter-v0").directory
    program = "import sys, qrush; qrush.load(sys.argv[1]).act(0); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, directory], text=True).split()
    assert "numpy" in modules
    assert not {"toy_envs", "gymnasium", "torch"} & set(modules)


def test_only_environments_that_qrush_made_are_closed():
    made, own = [], Sampler()
    train(lambda: made.append(Sampler()) or made[-1], num_envs=2, eval_every=50)
    train(own)
    assert ([env.closed for env in made], own.closed) == ([True] * 3, False)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("cartpol", {}, "did you mean 'cartpole'"),
        ("Taxi-v3", {}, "Taxi-v4"),
        ("no_such_module:Env-v0", {}, "no_such_module"),
        ("Taxi-v4", {"preset": "zoo"}, "not native has no preset 'zoo'"),
        ("cartpole", {"time_limit": "soon"}, "time_limit_seconds must be"),
        ("cartpole", {"gama": 1}, "did you mean 'gamma'"),
        ("cartpole", {"gamma": np.float32(2)}, "gamma must be"),
        ("CartPole-v1", {"env_kwargs": {"a": 1}}, "gymnasium:CartPole-v1"),
        ("Taxi-v4", {"env_kwargs": "a=1"}, "JSON object"),
        (42, {}, "not 42"),
        (Sampler(), {"num_envs": 2}, "pass a function"),
        (Sampler(), {"eval_every": 50}, "give a factory"),
        (lambda same=Sampler(): same, {"num_envs": 2}, "a new environment"),  # noqa: B008
        (SyncVectorEnv(COUNTERS), {"num_envs": 2}, "holds 4"),
    ],
)
def test_a_wrong_request_is_named_and_leaves_nothing(env, settings, message, tmp_path):
    with pytest.raises(qrush.UsageError, match=message):
        train(env, **settings)
    assert not list(tmp_path.iterdir())


def test_schedules_follow_the_steps_unless_they_are_given():
    def settings(**given):
        return qrush.train(Sampler(), on_progress=lambda _: False, progress=False, **given).config

    short, long = settings(steps=1000), settings(steps="1M")
    assert long["epsilon_decay_steps"] == 1000 * short["epsilon_decay_steps"]
    assert long["learning_rate_decay_steps"] == 10**6
    assert short["learning_starts"] <= 200
    assert settings(steps=1000, epsilon_decay_steps=7)["epsilon_decay_steps"] == 7


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_progress_suits_its_place(place, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    train("rover", progress=True)
    text = stream.getvalue()
    assert "200/200" in text
    assert text.endswith("\n")
    assert ("\r[###" in text, "\x1b" in text) == (place != "log", place == "terminal")


def test_the_packages_command_takes_gymnasium_ids():
    command(
        "train", "toy_envs:Counter-v0", "--steps=300", '--set=env_kwargs={"length": 3}', "--out=a"
    )
    command("resume", "a", "--steps=400", named := "--env=toy_envs:Counter-v0")
    assert json.loads(command("eval", "a", "--json", named).stdout)["lengths"] == [3] * 10
    assert "continuous" in command("train", "Pendulum-v1", status=2).stderr
    assert (
        "ZeroDivisionError" in command("train", "toy_envs:Failing-v0", "--out=b", status=1).stderr
    )
    assert summary("b")["steps"] == 150


def test_the_packages_command_saves_a_gymnasium_run_on_ctrl_c():
    words = [sys.executable, "-m", "qrush", "train", "Taxi-v4", "--steps=1G", "--out=run"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"Training in")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert summary("run")["outcome"] == "interrupted"
