"""Logged play: what is written, what is read, and what is refused."""

import pickle
import shutil
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from toy_envs import Catch, Counter, Sampler, command, train, weights_of

import qrush

NAMES = ["observations", "actions", "rewards", "next_observations", "terminated", "truncated"]


def played(env, steps=60):
    """Random play, logged as a user would."""
    rows = []
    env.action_space.seed(0)
    observation, _ = env.reset(seed=0)
    for _ in range(steps):
        action = env.action_space.sample()
        following, reward, terminated, truncated, _ = env.step(action)
        rows.append((observation, action, reward, following, terminated, truncated))
        observation = env.reset()[0] if terminated or truncated else following
    return dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))


def cartpole_log():
    return {name: np.array(rows) for name, rows in played(gym.make("CartPole-v1")).items()}


def learned(env, dataset, **settings):
    return weights_of(train(env, dataset=dataset, **{"steps": 30} | settings))


class Spy(gym.Wrapper):
    """Logs what passes through it."""

    def __init__(self, env):
        super().__init__(env)
        self.rows = []

    def reset(self, **options):
        self.last, info = super().reset(**options)
        return self.last, info

    def step(self, action):
        result = super().step(action)
        self.rows.append((self.last, action, result[1], result[0], *result[2:4]))
        self.last = result[0]
        return result

    def log(self):
        return dict(zip(NAMES, map(list, zip(*self.rows, strict=True)), strict=True))


NESTED = spaces.Dict(
    place=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 4])]),
    speed=spaces.Box(-2, 2, (2, 2)),
    level=spaces.Box(0, 255, (2,), np.uint8),
)
ENVS = {
    "numbers": lambda: Sampler(spaces.Box(-9, 9, (3,)), spaces.Discrete(3, start=5)),
    "states": lambda: Sampler(spaces.Discrete(4, start=2), spaces.MultiDiscrete([2, 3])),
    "nested": lambda: Sampler(NESTED, spaces.MultiBinary(2)),
    "colours": Catch,
    "planes": lambda: Catch(channels_last=False),
    "grid": lambda: Sampler(spaces.Box(0, 3, (5, 6), np.int64)),
    "mixed": lambda: Sampler(
        spaces.Dict(view=Catch().observation_space, mode=spaces.Discrete(3), fuel=spaces.Box(0, 1))
    ),
}


def leaf(values, path):
    for key in path:
        values = [one[key if isinstance(one, dict) else int(key)] for one in values]
    return np.array(values, float)


@pytest.mark.parametrize("kind", ENVS)
def test_play_is_written_as_the_environment_gave_it_and_read_in_any_form(kind):
    env = Spy(ENVS[kind]())
    policy = train(env, steps=1).policy
    env.rows.clear()
    written = qrush.record(policy, env, steps=40, epsilon=0.5, out="log.npz")
    listed = env.log()
    assert {name.split("/")[0] for name in written} == set(NAMES)
    for name, array in written.items():
        column, *path = name.split("/")
        np.testing.assert_allclose(array, leaf(listed[column], path), atol=1e-4, err_msg=name)
    assert learned(env, listed) == learned(env, written) == learned(env, "log.npz")
    assert len(env.rows) == 40


def test_a_minari_data_set_is_its_arrays(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    arrays = played(gym.make("Blackjack-v1"))
    episodes = []
    for steps in np.split(np.arange(60), np.flatnonzero(arrays["terminated"][:-1]) + 1):
        seen, actions, rewards, following, *ends = (np.array(arrays[n])[steps] for n in NAMES)
        states = tuple(np.concatenate([seen[:1], following]).T)
        episodes.append(EpisodeBuffer(None, None, None, states, actions, rewards, *ends, infos={}))
    with pytest.warns(UserWarning):  # It asks for an author, and more.
        dataset = minari.create_dataset_from_buffers(
            "blackjack/random-v0", episodes, "Blackjack-v1"
        )
    assert dataset.total_steps == 60
    assert learned("Blackjack-v1", dataset) == learned("Blackjack-v1", arrays)
    with pytest.raises(qrush.UsageError, match="observations"):
        learned("CartPole-v1", dataset)


def test_masks_are_written_and_obeyed():
    policy = train(Counter(), steps=1).policy
    data = qrush.record(policy, Counter(), steps=200, epsilon=1)
    assert (data["action_masks"][:, 1] == data["observations"] % 2).all()
    q = train(Counter(), dataset=data, steps=3000, gamma=1, conservative_weight=0).policy.q_values
    assert q(3) == pytest.approx([2, 3], abs=0.2)

    data["actions"][0] = 1
    with pytest.raises(qrush.UsageError, match=r"action_masks\[0\] forbids"):
        learned(Counter(), data)
    data["action_mask"] = data.pop("action_masks")
    with pytest.raises(qrush.UsageError, match="did you mean 'action_masks'"):
        learned(Counter(), data)


def test_a_return_crosses_no_cut_and_no_gap_but_bootstraps_there():
    """State 0 pays 1 and leads to state 1, which pays 2 and ends. State 2 pays 8."""
    rows = [(0, 0, 1, 1, False, True), (2, 0, 8, 0, True, False), (1, 0, 2, 0, True, False)]
    rows += [(0, 0, 1, 1, False, False), (2, 0, 8, 0, True, False)]
    data = dict(zip(NAMES, np.array(rows).T, strict=True))
    env = Sampler(spaces.Discrete(3), spaces.Discrete(1))
    run = train(env, dataset=data, steps=3000, gamma=0.5, n_step=3, learning_rate=1e-2)
    assert run.policy.q_values(np.arange(3))[:, 0] == pytest.approx([2, 2, 8], abs=0.1)


def test_frames_and_stacks_of_them_teach_the_same():
    small = {"convolutions": [[2, 8, 8]], "steps": 10}
    frames = qrush.record(train("breakout", **small).policy, steps=80, epsilon=1)
    assert frames["observations"].shape == (80, 1, 84, 84)
    assert frames["terminated"].any()

    stacks, begins = {"observations": [], "next_observations": []}, True
    for step in range(80):
        stack = frames["observations"][step].repeat(4, 0) if begins else stacks[NAMES[3]][-1]
        stacks["observations"].append(stack)
        stacks["next_observations"].append([*stack[1:], *frames["next_observations"][step]])
        begins = frames["terminated"][step]
    stacks = frames | {name: np.array(rows) for name, rows in stacks.items()}
    assert learned("breakout", frames, **small) == learned("breakout", stacks, **small)

    backward = {name: array[::-1] for name, array in frames.items()}
    with pytest.raises(qrush.UsageError, match="order of play"):
        learned("breakout", backward, **small)
    stacks["next_observations"][9, 0] += 1
    with pytest.raises(qrush.UsageError, match=r"next_observations\[9\]"):
        learned("breakout", stacks, **small)


SAVINGS = {
    "compressed": (np.savez_compressed, lambda array: array),
    "Fortran's order": (np.savez, np.asfortranarray),
    "big-endian doubles": (np.savez_compressed, lambda array: array.astype(">f8", order="F")),
    "halves": (np.savez, lambda array: array.astype("f2")),
    **{
        kind: (np.savez, lambda array, kind=kind: array.astype(kind) if array.ndim == 1 else array)
        for kind in ["i1", "u1", ">i2", "u2", "i4", "u4", "u8", "?"]
    },
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_file_is_read_however_numpy_saved_it(saving):
    save, convert = SAVINGS[saving]
    data = {name: array.astype("f2").astype("f4") for name, array in cartpole_log().items()}
    save("log.npz", notes=np.array([None]), **{name: convert(a) for name, a in data.items()})
    assert learned("cartpole", Path("log.npz")) == learned("cartpole", data)


def changed(index, value):
    def change(array):
        array = array.astype(float)
        array[index] = value
        return array

    return change


FAULTS = [
    *((name, None, "no array") for name in NAMES),
    *((name, lambda array: array[1:], "length 59") for name in NAMES),
    *((name, lambda array: np.stack([array, array], -1), "shape") for name in NAMES),
    *((name, changed(7, np.nan), r"\[7\] holds nan") for name in NAMES),
    ("observations", lambda array: array[:, :3], r"shape \(60, 3\)"),
    ("observations", lambda array: array[0], "shape"),
    ("next_observations", changed(7, 1e39), r"\[7\]"),
    ("actions", changed(7, 2), "from 0 to 1"),
    ("actions", changed(7, -1), "from 0 to 1"),
    ("actions", changed(7, 0.5), "whole"),
    ("actions", lambda array: array.astype(str), "numbers"),
    ("rewards", changed(7, np.inf), "finite"),
    ("rewards", lambda array: array + 1j, "numbers"),
    ("rewards", lambda array: array[0], "shape"),
    ("terminated", changed(7, 2), "0 or 1"),
]


@pytest.mark.parametrize("env", ["cartpole", "gymnasium:CartPole-v1"])
def test_a_wrong_array_is_refused_by_name_with_nothing_written(env):
    sound = cartpole_log()
    for name, change, reason in FAULTS:
        data = {key: array for key, array in sound.items() if key != name}
        data |= {name: change(sound[name])} if change else {}
        np.savez("log.npz", **data)
        for dataset in (data, "log.npz"):
            with pytest.raises(qrush.UsageError, match=reason) as refusal:
                train(env, dataset=dataset)
            assert refusal.match(rf"\b{name}\b")
    with pytest.raises(qrush.UsageError, match="observations is empty"):
        train(env, dataset={name: array[:0] for name, array in sound.items()})
    assert not Path("runs").exists()


def test_an_observation_or_action_outside_its_space_is_refused():
    env = ENVS["states"]()
    for name, value in [("next_observations", 6), ("actions", [0, 3])]:
        data = played(env)
        data[name][3] = value
        with pytest.raises(qrush.UsageError, match=name):
            train(env, dataset=data)


class Unpickled:
    def __reduce__(self):
        return Path.touch, (Path("unpickled").absolute(),)


@pytest.mark.parametrize("env", ["cartpole", "gymnasium:CartPole-v1"])
def test_nothing_is_unpickled_and_other_files_are_refused(env):
    np.savez("objects.npz", **cartpole_log() | {"rewards": np.array([Unpickled()] * 60)})
    assert "rewards" in command("train", env, "--dataset", "objects.npz", status=2).stderr

    Path("pickle.npz").write_bytes(pickle.dumps(Unpickled()))
    Path("cut.npz").write_bytes(Path("objects.npz").read_bytes()[:-30])
    np.save("one.npy", np.zeros(3))
    for file in ["pickle.npz", "cut.npz", "one.npy", "absent.npz"]:
        with pytest.raises(qrush.UsageError, match=file):
            train(env, dataset=file)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    "settings",
    [{"epsilon_end": 0.1}, {"num_envs": 2}, {"stop_score": 9}, {"replay_capacity": 99},
     {"train_every": 2}, {"record_play": True}, {"preset": "a3c"}],
    ids=str,
)  # fmt: skip
def test_settings_of_play_are_refused(settings):
    with pytest.raises(qrush.UsageError, match="dataset"):
        train("cartpole", dataset=cartpole_log(), **settings)


@pytest.mark.parametrize(
    "settings", [{}, {"prioritized": True, "noisy": True, "atoms": 5}], ids=str
)
@pytest.mark.parametrize("env", ["cartpole", "gymnasium:CartPole-v1"])
def test_an_offline_run_resumes_exactly_without_its_data(env, settings):
    np.savez("log.npz", **cartpole_log())
    settings = settings | {"learning_rate_decay_steps": 300, "eval_every": 100, "eval_episodes": 2}
    whole = train(env, dataset=cartpole_log(), steps=300, **settings)
    assert (whole.steps, whole.updates, whole.episodes) == (300, 300, 0)
    part = train(env, dataset="log.npz", steps=130, **settings)
    repeated = qrush.train(config=part.directory / "config.toml", steps=300, progress=False)
    Path("log.npz").unlink()
    resumed = qrush.resume(part, steps=300, progress=False)
    assert weights_of(resumed) == weights_of(repeated) == weights_of(whole)
    logs = [np.genfromtxt(run.directory / "metrics.csv", delimiter=",") for run in (whole, resumed)]
    assert logs[0][1, 0] == logs[1][1, 0] == 200
    assert logs[0][1, -1] == logs[1][1, -1] > 0


def test_a_run_records_every_step_through_a_resume():
    settings = {"num_envs": 3, "record_play": True, "reward_scale": 0.1, "eval_every": 0}
    whole = train("cartpole", steps=400, replay_capacity=50, **settings)
    qrush.resume(
        train("cartpole", steps=151, replay_capacity=50, out="part", **settings), steps=400
    )
    assert Path("part/play.npz").read_bytes() == (whole.directory / "play.npz").read_bytes()

    play = dict(np.load("part/play.npz"))
    assert play["rewards"].tolist() == [1] * 400
    ends = play["terminated"] | play["truncated"]
    assert (play["observations"][1:] == play["next_observations"][:-1])[~ends[:-1]].all()
    lengths = np.diff(ends.nonzero()[0], prepend=-1)[play["terminated"][ends]]
    assert sorted(lengths) == sorted(whole.history["length"])


def test_a_python_environments_episode_is_cut_off_where_its_run_was():
    run = train("Counter-v0", steps=7, record_play=True, num_envs=1)
    shutil.move(run.directory, "moved")
    qrush.resume("moved", Counter(), steps=10, progress=False)
    play = np.load("moved/play.npz")
    assert play["observations"].tolist() == [0, 1, 2, 3, 4, 0, 1, 0, 1, 2]
    assert play["truncated"].nonzero()[0].tolist() == [6, 9]


@pytest.mark.parametrize(("env", "floor"), [("cartpole", 200), ("acrobot", -130)])
def test_the_log_of_a_noisy_player_teaches_a_far_better_one(env, floor, seed=0):
    quietly = {"seed": seed, "threads": 1, "progress": False}
    teacher = qrush.train(env, **quietly).policy
    data = qrush.record(teacher, steps=50_000, epsilon=0.8, seed=seed)
    logged = data["rewards"].sum() / (data["terminated"] | data["truncated"]).sum()
    score = qrush.evaluate(qrush.train(env, dataset=data, **quietly).policy, episodes=20).mean
    assert score > floor > logged + 100


def test_the_penalty_keeps_down_an_action_that_the_log_never_took():
    """Action 0 costs 1 and ends the game. Nothing says that action 1, at zero, is no better."""
    data = dict(zip(NAMES, np.tile([0, 0, -1, 0, 1, 0], (50, 1)).T, strict=True))
    env = Sampler(spaces.Discrete(1), spaces.Discrete(2))
    plain = {"dueling": False, "hidden": [], "head_init_limit": 0, "initialization": "he"}
    plain |= {"steps": 2000, "learning_rate": 1e-2}
    assert train(env, dataset=data, **plain).policy.act(0) == 0
    assert train(env, dataset=data, conservative_weight=0, **plain).policy.act(0) == 1
