"""qrush.VectorEnv keeps to Gymnasium's contract, and plays the trainer's games."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

import qrush


def make(name="cartpole", num_envs=3, **settings):
    return qrush.VectorEnv(name, num_envs, **{"threads": 1} | settings)


def play(envs, steps, **reset):
    seen = [envs.reset(**reset)[0]]
    for step in range(steps):
        seen.append(envs.step(np.full(envs.num_envs, step % 2))[0])
    return np.array(seen)


@pytest.mark.parametrize("name", ["acrobot", "mountaincar", "lunarlander", "rover", "ALE/Pong-v5"])
def test_what_it_returns_lies_in_its_spaces(name):
    envs = make(name, 2, render_mode="rgb_array")
    assert isinstance(envs, gym.vector.VectorEnv)
    assert envs.reset()[0] in envs.observation_space
    observations, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
    assert observations in envs.observation_space
    assert [(a.shape, a.dtype) for a in (rewards, terminated, truncated)] == [
        ((2,), np.float64),
        ((2,), bool),
        ((2,), bool),
    ]
    first, second = envs.render()
    assert first.dtype == np.uint8 and first.shape == second.shape and first.shape[2] == 3


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_steps_as_gymnasiums_own(mode):
    """Gymnasium's CartPole is put into each first state, and then has to agree."""
    ours = make(autoreset_mode=mode)
    theirs = gym.make_vec("CartPole-v1", 3, "sync", vector_kwargs={"autoreset_mode": mode})
    observations, _ = ours.reset()
    theirs.reset()
    begun, over, ends = np.ones(3, bool), np.zeros(3, bool), 0
    for _ in range(150):
        for index in np.flatnonzero(begun):
            assert abs(observations[index]).max() <= 0.05
            theirs.envs[index].unwrapped.state = observations[index].astype(float)
        actions = ours.action_space.sample()
        observations, *outcome, info = ours.step(actions)
        wanted, *wanted_outcome, wanted_info = theirs.step(actions)
        np.testing.assert_array_equal(outcome, wanted_outcome)
        begun, over = over, outcome[1] | outcome[2]
        ends += over.sum()
        if mode != AutoresetMode.NEXT_STEP:
            begun = over
        np.testing.assert_allclose(observations[~begun], wanted[~begun], atol=1e-3)
        if over.any() and mode == AutoresetMode.SAME_STEP:
            assert wanted_info.keys() <= info.keys()
            np.testing.assert_array_equal(info["_final_obs"], over)
            last, wanted_last = (np.stack(i["final_obs"][over]) for i in (info, wanted_info))
            np.testing.assert_allclose(last, wanted_last, atol=1e-3)
        if over.any() and mode == AutoresetMode.DISABLED:
            with pytest.raises(qrush.UsageError, match="reset must come first"):
                ours.step(actions)
            before, (observations, _) = observations, ours.reset(options={"reset_mask": over})
            theirs.reset(options={"reset_mask": over})
            np.testing.assert_array_equal(observations[~over], before[~over])
    assert ends > 5


def test_gymnasiums_wrappers_work_on_vectors():
    envs = recorder = wrappers.RecordEpisodeStatistics(make())
    envs = wrappers.NormalizeObservation(envs)
    envs = wrappers.ClipReward(wrappers.NormalizeReward(envs), -5, 5)
    envs = wrappers.TransformAction(envs, lambda actions: 1 - actions)
    envs = wrappers.DictInfoToList(wrappers.DtypeObservation(envs, np.float64))
    envs.reset(seed=1)
    games = []
    for _ in range(200):
        observations, *_, infos = envs.step(envs.action_space.sample())
        games += [info for info in infos if "episode" in info]
    assert observations in envs.observation_space
    assert len(games) == recorder.episode_count > 5
    assert all(game["score"] == game["episode"]["r"] == game["episode"]["l"] for game in games)
    envs.close()
    with pytest.raises(qrush.UsageError, match="closed"):
        envs.reset()


def test_gymnasiums_wrappers_work_on_images():
    plain = play(make("breakout", 2), 3)
    wrapped = wrappers.FlattenObservation(wrappers.DtypeObservation(make("breakout", 2), np.int16))
    np.testing.assert_array_equal(play(wrapped, 3), plain.reshape(4, 2, -1))
    np.testing.assert_array_equal(plain[1:, :, :-1], plain[:-1, :, 1:])


@pytest.mark.parametrize(("settings", "episodes"), [({}, 1), ({"life_loss_terminal": True}, 5)])
def test_an_atari_episode_is_a_game_unless_lives_are_asked_for(settings, episodes):
    envs = make("breakout", 1, **settings)
    envs.reset()
    info, total, ends = {}, 0, 0
    while "score" not in info:
        _, reward, terminated, _, info = envs.step(envs.action_space.sample())
        total, ends = total + reward[0], ends + terminated[0]
    assert (info["score"][0], ends) == (total, episodes)


def test_it_plays_the_games_of_a_run_with_the_same_seed():
    # With one action there is nothing for the agent to choose.
    settings = {"preset": "zoo", "actions": ["NOOP"], "seed": 5, "num_envs": 2}
    run = qrush.train("breakout", **settings, steps=400, replay_capacity=400, hidden=8, threads=1)
    envs = make("breakout", **settings, autoreset_mode="SameStep")
    envs.reset()
    ended = [
        turn for turn in range(1, 201) for _ in np.flatnonzero(envs.step([0, 0])[4].get("_score"))
    ]
    assert ended == run.history["length"].tolist() != []


def test_seeds_decide_the_games_and_threads_do_not():
    def games(**reset):
        return play(make(seed=7), 40, **reset).tolist()

    used = make(seed=1)
    play(used, 5)
    assert games() == games(seed=7) == play(used, 40, seed=7).tolist() != games(seed=8)
    first, second, third = np.swapaxes(games(seed=[4, 5, 4]), 0, 1).tolist()
    assert first == third != second
    one, two = (play(make("pong", 2, threads=n, sticky_actions=0.25), 30) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_forced_fire_shows_as_a_mask():
    envs = make("breakout", 1, fire="forced")
    masks = {tuple(envs.reset()[1]["action_mask"][0])}
    masks |= {tuple(envs.step([0])[4]["action_mask"][0]) for _ in range(60)}
    assert masks == {(1, 1, 1, 1), (0, 1, 0, 0)}


def test_the_trainer_takes_it_with_a_wrapper():
    envs = wrappers.TransformReward(make(), lambda rewards: 2 * rewards)
    run = qrush.train(envs, steps=300, threads=1, progress=False)
    assert run.episodes > 0
    np.testing.assert_array_equal(run.history["score"], 2 * run.history["length"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: make("brekout"), "did you mean 'breakout'"),
        (lambda _: make(gym.make("CartPole-v1")), "name of a native"),
        (lambda _: make(num_envs=0), "num_envs must be"),
        (lambda _: make(threads=-1), "threads must be"),
        (lambda _: make(gamma=0.5), "no setting 'gamma'"),
        (lambda _: make(sticky_actions=0.5), "would have no effect"),
        (lambda _: make(autoreset_mode="never"), "autoreset_mode must be"),
        (lambda _: make(render_mode="human"), "render_mode must be"),
        (lambda _: make().step([0, 0, 0]), "step needs a reset"),
        (lambda _: make(render_mode="rgb_array").render(), "render needs a reset"),
        (lambda _: make().reset(options={"reset_mask": [1, 0, 0]}), "needs a reset"),
        (lambda envs: envs.reset(options={"low": 0}), "only option"),
        (lambda envs: envs.reset(options={"reset_mask": [True]}), r"shape \(3,\)"),
        (lambda envs: envs.reset(seed=-1), "negative"),
        (lambda envs: envs.reset(seed=[1, 2]), "must have 3"),
        (lambda envs: envs.step([0, 1]), r"shape \(3,\), not \(2,\)"),
        (lambda envs: envs.step([0, 1, 2]), "from 0 to 1, but one is 2"),
        (lambda envs: envs.step([0, -1, 0]), "one is -1"),
        (lambda envs: envs.step([0, 0.5, 0]), "one is 0.5"),
        (lambda envs: envs.step([0, np.nan, 0]), "one is nan"),
        (lambda envs: envs.step(None), "expected numbers as actions"),
    ],
)
def test_a_wrong_call_is_refused_and_disturbs_nothing(call, message):
    envs, twin = make(), make()
    envs.reset()
    twin.reset()
    with pytest.raises(qrush.UsageError, match=message):
        call(envs)
    np.testing.assert_array_equal(envs.step([0, 1, 0])[0], twin.step([0, 1, 0])[0])
