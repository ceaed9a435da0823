"""A policy that learned in qrush's own lander flies Gymnasium's just as well."""

import gymnasium as gym
import numpy as np

import qrush


def test_a_native_lander_policy_scores_the_same_in_gymnasium():
    policy = qrush.train("lunarlander", eval_every=0, threads=1, progress=False).policy
    native = qrush.evaluate(policy, episodes=200).scores
    theirs = qrush.evaluate(policy, gym.make("LunarLander-v3"), episodes=200).scores
    standard_error = np.sqrt((native.var(ddof=1) + theirs.var(ddof=1)) / 200)
    print(f"{native.mean():.1f} here, {theirs.mean():.1f} there, +-{standard_error:.1f}")
    assert native.mean() > 200  # Twenty seeds score 248 to 284.
    # Chance alone would pass two standard errors on one seed in twenty.
    assert abs(native.mean() - theirs.mean()) < 4 * standard_error
