"""PQN's λ-returns, as a table of Q shows them once it has been fitted to them."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import qrush

STATES, ACTIONS, ENVS, ROLLOUT_STEPS = 100, 3, 3, 9
ROUND_STEPS = ENVS * ROLLOUT_STEPS
GAMMA = 0.9
ONE_HOT = np.eye(STATES, dtype=np.float32)


class NeverTheSame(gym.Env):
    """Every state is new. Episodes are two to five steps long, and end in each way by turns."""

    observation_space = gym.spaces.Box(0, 1, (STATES,))
    action_space = gym.spaces.Discrete(ACTIONS)

    def __init__(self, states, episodes, log):
        self.states, self.episodes, self.log = states, episodes, log

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode, self.state = next(self.episodes), next(self.states)
        self.steps_left = (2, 5, 3)[self.episode % 3]
        return ONE_HOT[self.state], {"action_mask": mask_of(self.state)}

    def step(self, action):
        before, self.state = self.state, next(self.states)
        self.steps_left -= 1
        reward = self.np_random.normal()
        terminated = self.steps_left == 0 and self.episode % 2 == 0
        truncated = self.steps_left == 0 and not terminated
        self.log.append((before, action, reward, self.state, terminated))
        info = {"action_mask": mask_of(self.state)}
        return ONE_HOT[self.state], reward, terminated, truncated, info


def mask_of(state):
    return np.arange(ACTIONS) != state % ACTIONS


def q_after(steps, q_lambda):
    """Also gives the transitions. With so large an epsilon, Adam settles on the exact fit."""
    states, episodes, log = itertools.count(), itertools.count(), []
    run = qrush.train(
        lambda: NeverTheSame(states, episodes, log),
        algorithm="pqn", steps=steps, num_envs=ENVS, rollout_steps=ROLLOUT_STEPS, batch_size=4,
        fit_epochs=300, q_lambda=q_lambda, gamma=GAMMA, hidden=[], head_init_limit=2, dueling=False,
        double_q=False, loss="squared", learning_rate=0.2, learning_rate_end=None, adam_epsilon=1,
        mask_margin=None, best_model="last", eval_every=0, epsilon_start=1, epsilon_end=1,
        scale_observations=False, typical_reward=None, novelty_bonus=0, random_hold_max=1,
        threads=1, progress=False,
    )  # fmt: skip
    return run.policy.q_values(ONE_HOT), log


@pytest.mark.parametrize("q_lambda", [0, 0.65, 1])
def test_each_round_fits_its_lambda_returns(q_lambda):
    q, _ = q_after(1, q_lambda)
    for steps in (ROUND_STEPS, 2 * ROUND_STEPS):
        fitted, log = q_after(steps, q_lambda)
        assert len(log) == steps
        returns = {}
        for state, action, reward, following, terminated in reversed(log[-ROUND_STEPS:]):
            best = q[following][mask_of(following)].max()
            later = returns.get(following, best)  # The episode or the rollout may be cut off there.
            value = 0 if terminated else q_lambda * later + (1 - q_lambda) * best
            returns[state] = reward + GAMMA * value
            assert fitted[state, action] == pytest.approx(returns[state], abs=1e-4)
        q = fitted
