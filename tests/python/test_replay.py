"""qrush.Replay gives back what a list of transitions would."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import qrush

GAMMA = 0.5


class Counter(gym.Env):
    """Shows [its name, the episode, the step], and pays the step. Odd episodes are cut off."""

    observation_space = gym.spaces.Box(0, 10_000, (3,), np.int16)
    action_space = gym.spaces.Discrete(3, start=-1)

    def __init__(self, name):
        self.state = np.int16([name, 0, 0])

    def reset(self, *, seed=None, options=None):
        self.state[1:] = self.state[1] + 1, 0
        return self.state.copy(), {}

    def step(self, action):
        self.state[2] += 1
        name, episode, step = self.state.tolist()
        over = step == length_of(name, episode)
        return self.state.copy(), step, over and episode % 2 == 0, over and episode % 2 == 1, {}


def length_of(name, episode):
    return 1 + (3 * name + episode) % 7


def action_for(state):
    return state.sum(-1) % 3 - 1


@pytest.mark.parametrize("padding", ["reset", "zero"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_stacks_and_returns_keep_within_their_episode(mode, padding):
    def stacked(name):
        return lambda: gym.wrappers.FrameStackObservation(Counter(name), 3, padding_type=padding)

    def stack_at(name, episode, step):
        frames = [[name, episode, max(at, 0)] for at in range(step - 2, step + 1)]
        return [[0] * 3 if padding == "zero" and step + i < 2 else f for i, f in enumerate(frames)]

    envs = gym.vector.SyncVectorEnv([stacked(name) for name in (1, 2, 3)], autoreset_mode=mode)
    replay = qrush.Replay(envs, 50, history=3, n_step=3, gamma=GAMMA, threads=1)
    observations, _ = envs.reset()
    added, reached = [], {}
    for turn in range(60):
        actions = action_for(observations[:, -1])
        following, *outcome = envs.step(actions)
        replay.add(observations, actions, following, *outcome)
        for name, episode, step in observations[:, -1].tolist():
            if step < length_of(name, episode):
                added.append((name, episode, step))
                reached[name, episode] = step + 1
        observations, over = following, outcome[1] | outcome[2]
        if turn == 50:
            observations, _ = envs.reset()
        elif mode == AutoresetMode.DISABLED and over.any():
            observations, _ = envs.reset(options={"reset_mask": over})

    batch = replay.sample(2000)
    assert len(replay) == 50
    assert set(map(tuple, batch.observations[:, -1].tolist())) == set(added[-50:])
    assert batch.observations.dtype == batch.next_observations.dtype == np.int16
    for stack, action, following, reward, discount, weight in zip(*batch, strict=True):
        name, episode, step = stack[-1].tolist()
        end = min(step + 3, reached[name, episode])
        terminated = end == length_of(name, episode) and episode % 2 == 0
        assert stack.tolist() == stack_at(name, episode, step)
        assert following.tolist() == stack_at(name, episode, end)
        assert reward == sum(GAMMA**i * paid for i, paid in enumerate(range(step + 1, end + 1)))
        assert discount == (0 if terminated else GAMMA ** (end - step))
        assert (action, weight) == (action_for(stack[-1]), 1)


def test_atari_frames_come_back_whole_from_a_fraction_of_their_size():
    envs = qrush.VectorEnv("breakout", 2, life_loss_terminal=True, threads=1)
    replay = qrush.Replay(envs, 10_000, threads=2)
    observations, _ = envs.reset()
    steps = {}
    for turn in range(1, 1500):
        actions = envs.action_space.sample()
        following, _, terminated, truncated, _ = envs.step(actions)
        names = [2 * turn, 2 * turn + 1]
        replay.add(observations, actions, following, names, terminated, truncated)
        for name, *step in zip(names, observations, following, strict=True):
            steps[name] = hash(np.array(step).tobytes())
        observations = following
    batch = replay.sample(256)
    for name, *step in zip(batch.rewards, batch.observations, batch.next_observations, strict=True):
        assert hash(np.array(step).tobytes()) == steps[name]
    assert replay.nbytes < len(replay) * 84 * 84 / 2


def test_one_environment_with_parts_comes_back_as_a_vector_environment_would_give_it():
    env = Counter(1)
    inner = gym.spaces.Tuple([gym.spaces.MultiBinary(3), gym.spaces.Discrete(5)])
    env.observation_space = space = gym.spaces.Dict(a=inner, b=gym.spaces.Box(-1, 1, (2, 2)))
    replay = qrush.Replay(env, 10, threads=1)
    first, second = space.sample(), space.sample()
    replay.add(first, -1, second, 2.5, True, False)
    batch = replay.sample(2)
    batched = gym.vector.utils.batch_space(space, 2)
    for found, wanted in ((batch.observations, first), (batch.next_observations, second)):
        assert found in batched
        np.testing.assert_equal(next(gym.vector.utils.iterate(batched, found)), wanted)


def test_priorities_follow_the_errors_and_weights_undo_them():
    replay = qrush.Replay(Counter(1), 2, prioritized=True, priority_exponent=0.5, threads=1)
    for reward in (1, 9):
        replay.add([0, 0, reward], 0, [0, 0, 0], reward, True, False)
    replay.update_priorities(-replay.sample(10).rewards)
    batch = replay.sample(400, importance_exponent=0.5)
    assert abs((batch.rewards == 9).sum() - 300) <= 1  # Each draw has its own part of the total.
    np.testing.assert_allclose(batch.weights, np.where(batch.rewards == 9, 3**-0.5, 1), 1e-5)


def make(**settings):
    envs = qrush.VectorEnv(
        "cartpole", 2, threads=1, autoreset_mode=settings.pop("mode", "NextStep")
    )
    return qrush.Replay(envs, **{"capacity": 10, "threads": 1} | settings)


def add(replay, **changes):
    step = {"observations": np.zeros((2, 4)), "actions": [0, 1], "rewards": [1, 1]}
    step |= {"next_observations": np.ones((2, 4)), "terminated": [0, 0], "truncated": [0, 0]}
    replay.add(**step | changes)
    return replay


def after_sampling(replay):
    replay.sample(3)
    return replay


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: qrush.Replay(gym.spaces.Discrete(2), 10), "made for a Gymnasium"),
        (lambda _: qrush.Replay(gym.make("Pendulum-v1"), 10), "needs Discrete actions"),
        (lambda _: make(capacity=0), "replay_capacity must be"),
        (lambda _: make(history=3), "is not 3 frames"),
        (lambda _: make(n_step=0), "n_step must be"),
        (lambda _: make(hidden=[3]), "no setting 'hidden'"),
        (lambda _: make(priority_exponent=0.7), "would have no effect"),
        (lambda _: make().sample(1), "empty"),
        (lambda _: add(make(history=2)), "moved on by one"),
        (lambda _: add(make(mode="SameStep")), "needs the step's info"),
        (lambda _: after_sampling(add(make())).update_priorities([1] * 3), "needs prioritized"),
        (
            lambda _: add(after_sampling(add(make(prioritized=True)))).update_priorities([1]),
            "no add",
        ),
        (lambda _: qrush.Replay(Counter(1), 5).add([0.5] * 3, 0, [0] * 3, 0, 0, 0), "fit int16"),
        (lambda replay: add(replay, observations=np.zeros(4)), r"shape \(2, 4\), not \(4,\)"),
        (lambda replay: add(replay, next_observations=[["a"] * 4] * 2), "next_observations must"),
        (lambda replay: add(replay, actions=[0, 2]), "actions must be whole numbers from 0 to 1"),
        (lambda replay: add(replay, rewards=[0, np.inf]), "rewards must be finite"),
        (lambda replay: add(replay, terminated=[0, 0.5]), "terminated must be"),
        (lambda replay: add(replay, truncated=None), "expected numbers as truncated"),
        (lambda replay: replay.sample(0), "batch_size must be"),
        (lambda replay: replay.sample(1, np.nan), "importance_exponent must be"),
        (lambda replay: replay.update_priorities([1]), "must follow sample"),
        (lambda replay: after_sampling(replay).update_priorities([1]), r"shape \(3,\)"),
        (lambda replay: after_sampling(replay).update_priorities([np.nan] * 3), "finite"),
    ],
)
def test_a_wrong_call_is_refused_and_adds_nothing(call, message):
    replay = add(make(prioritized=True))
    with pytest.raises(qrush.UsageError, match=message):
        call(replay)
    assert len(replay) == 2
