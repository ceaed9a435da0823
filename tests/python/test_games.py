"""PettingZoo's games: self-play in turns, and one policy for players who move at once."""

import os
import time
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.utils import parallel_to_aec
from slow_envs import processes_that
from toy_envs import command, train, weights_of

import qrush


class Nim(pettingzoo.AECEnv):
    """Take one or two of the stones. The last one wins, or, among allies, pays both."""

    metadata = {"name": "nim"}
    possible_agents = ["first", "second"]

    def __init__(self, stones=7, allied=False, seconds=0):
        self.start, self.allied, self.seconds = stones, allied, seconds

    def observation_space(self, agent):
        return spaces.Discrete(8)

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.stones, self.agents, self.agent_selection = self.start, ["first", "second"], "first"
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = dict.fromkeys(self.agents, {"action_mask": [True, self.stones > 1]})

    def observe(self, agent):
        return self.stones

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        assert action in (1, 2)[: self.stones]
        if self.seconds:
            time.sleep(self.seconds)
        self.stones -= action
        self.agent_selection = other = "second" if mover == "first" else "first"
        self.infos = dict.fromkeys(self.agents, {"action_mask": [True, self.stones > 1]})
        if self.stones == 0:
            self.rewards = {mover: 1, other: 1 if self.allied else -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()


class Echo(pettingzoo.ParallelEnv):
    """Each is paid for naming the number that it sees. One comes late, and one leaves early."""

    metadata = {"name": "echo"}
    render_mode = None
    STAYS = {"early": range(2), "whole": range(4), "late": range(1, 4)}
    possible_agents = list(STAYS)

    def observation_space(self, agent):
        return spaces.Dict(number=spaces.Discrete(3), action_mask=spaces.MultiBinary(4))

    def action_space(self, agent):
        return spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.chance = np.random.default_rng(seed)
        self.time, self.agents = 0, ["early", "whole"]
        return self.show(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents) and 3 not in actions.values()
        rewards = {agent: float(action == self.numbers[agent]) for agent, action in actions.items()}
        self.time += 1
        self.agents = [agent for agent, stay in self.STAYS.items() if self.time in stay]
        known = sorted({*actions, *self.agents})
        ended = {agent: agent not in self.agents for agent in known}
        rewards = dict.fromkeys(known, 0.0) | rewards
        infos = {agent: {} for agent in known}
        return self.show(known), rewards, ended, dict.fromkeys(known, False), infos

    def show(self, agents):
        self.numbers = {agent: int(self.chance.integers(3)) for agent in agents}
        mask = np.int8([1, 1, 1, 0])
        return {agent: {"number": n, "action_mask": mask} for agent, n in self.numbers.items()}


def test_self_play_finds_the_values_of_nim():
    exact = {"random_opponents": 0, "epsilon_end": 0, "gamma": 1, "epsilon_decay_steps": 4000}
    exact["replay_capacity"] = 1000
    run = train(Nim(), steps=8000, hidden=[32], batch_size=32, learning_rate=3e-3, **exact)
    assert [run.policy.act(stones) for stones in (2, 4, 5, 7)] == [2, 1, 2, 1]
    np.testing.assert_allclose(run.policy.q_values([7, 6]).max(axis=1), [1, -1], atol=0.2)
    assert set(run.history["score"]) == {-1, 1}


def test_rivals_are_scored_against_random_players_from_each_seat():
    run = train(Nim(), steps=4000)
    assert run.mean_score_100 > 0.3
    assert run.history["length"].max() <= 4
    # With one stone, the second player loses without a move.
    assert qrush.evaluate(run.policy, Nim(1), episodes=4).scores.tolist() == [1, -1, 1, -1]
    games = qrush.evaluate(run.policy, Nim, episodes=50, seed=1)
    assert games.scores.tolist() == qrush.evaluate(run, Nim, episodes=50, seed=1).scores.tolist()


def test_allies_get_no_random_partners():
    run = train(Nim(allied=True), steps=1000)
    assert run.history["length"].sum() >= 990
    assert qrush.evaluate(run.policy, Nim(allied=True)).lengths.min() >= 4


@pytest.mark.parametrize("make", [Echo, lambda: parallel_to_aec(Echo())])
def test_players_who_move_at_once_share_a_policy(make):
    run = train(make, steps=3000, num_envs=2, gamma=0, learning_starts=100, learning_rate=0.01)
    assert set(run.history["length"]) == {2, 3, 4}
    games = qrush.evaluate(run.policy, make)
    assert games.scores.tolist() == pytest.approx([3] * 10)
    resumed = qrush.resume(run, make, steps=3101, progress=False)
    assert (resumed.steps, resumed.config["num_envs"]) == (3101, 2)


@pytest.mark.parametrize("preset", ["a3c", "fitted-q"])
def test_other_algorithms_play_too(preset):
    run = qrush.train(Nim, preset=preset, steps=600, threads=1, progress=False)
    assert run.steps == 600 and run.episodes > 50


def test_slow_games_move_to_workers_with_the_same_result():
    class Noted(Nim):
        def close(self):
            Path(f"closed-{os.getpid()}").touch()

    there = train(lambda: Noted(seconds=0.004), num_envs=3, steps=400)
    assert len(processes_that("closed")) == 4
    assert weights_of(there) == weights_of(train(Nim, num_envs=3, steps=400))


def test_pettingzoos_own_games_are_made_again_and_their_masks_obeyed():
    game = pettingzoo.make("aec", "classic/tictactoe-v3")
    run = train(game, out="run", eval_every=100, eval_episodes=2)
    assert run.config["env"] == "pettingzoo:classic/tictactoe-v3"
    command("resume", "run", "--steps=300")
    assert set(qrush.evaluate("run", episodes=20).scores) <= {-1, 0, 1}
    game.reset()
    while not any(game.terminations.values()):
        observation = game.last()[0]
        action = run.policy.act(observation)
        assert observation["action_mask"][action]
        game.step(action)

    game.unwrapped.screen_height = 7
    assert train(game).config["env"] == "custom/tictactoe_v3"


def test_history_and_records_follow_one_player():
    assert len(qrush.evaluate(train(Nim, history=2), Nim).scores) == 10
    with pytest.raises(qrush.UsageError, match="history cannot follow several players"):
        qrush.evaluate(train(Echo, history=2), Echo)
    with pytest.raises(qrush.UsageError, match="record cannot follow several players"):
        qrush.record(train(Echo), Echo, steps=10)


def test_what_cannot_be_played_is_refused():
    class Unequal(Nim):
        def action_space(self, agent):
            return spaces.Discrete(2 + (agent == "second"))

    class Lingering(Nim):
        def _was_dead_step(self, action):
            self.agent_selection = "second" if self.agent_selection == "first" else "first"

    with pytest.raises(qrush.UsageError, match="calls _was_dead_step"):
        train(Lingering())
    with pytest.raises(qrush.UsageError, match="action_space of 'first'.*'second'"):
        train(Unequal())
    with pytest.raises(qrush.UsageError, match="needs a turn-based game"):
        train(Echo(), random_opponents=0.5)
    with pytest.raises(qrush.UsageError, match="cannot make 'chess'.*classic/chess"):
        train("pettingzoo:chess")
