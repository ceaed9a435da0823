"""A PettingZoo game as one Gymnasium environment, in which a policy is scored or shown."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

from qrush._native.core import UsageError
from qrush._tables import Sight, Table, TurnTable, metadata_of, table_for, takes_turns
from qrush._wrappers import MASK_KEY, Env, Game

MAX_MOVES_TO_TELL_RIVALS = 2000


class GameEnv(gym.Env[Any, Any]):
    """Rivals who take turns are random players, and the policy has each seat in turn. In any other
    game it moves for every player, one in each step, and earns the mean of their rewards.

    Attributes:
        needs_one_seat: If not empty, what would take the steps of several players for one's.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.players = len(getattr(game, "possible_agents", ()))
        if not self.players:
            raise UsageError("a PettingZoo environment must list its possible_agents")
        self.observation_space = _shared_space(game, "observation_space")
        self.action_space = _shared_space(game, "action_space")
        self.metadata = metadata_of(game)
        self.render_mode = getattr(game, "render_mode", None)
        self.takes_turns = takes_turns(game)
        self.needs_one_seat = ""
        self._table: Table | None = None
        self._waiting: list[Sight] = []
        self._actions: list[object] = [None] * self.players
        self._rewards = 0.0
        self._last: object = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._table is None or seed is not None:
            self._table = self._table_for_scoring(seed)
        self._rewards = 0
        sights = self._table.begin(seed)
        if not sights:
            raise UsageError("the game ends before any player can move")
        self._note(sights)
        observation, info = _shown(self._waiting[0] if self._waiting else sights[-1])
        if not self._waiting and isinstance(observation, dict) and MASK_KEY in observation:
            observation[MASK_KEY] = np.ones_like(observation[MASK_KEY])
        self._last = observation
        return observation, info if self._waiting else {}

    def step(self, action: object) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        assert self._table is not None
        # Where the game ended before the policy's turn, one idle step brings its score.
        if self._waiting:
            self._actions[self._waiting.pop(0).player] = action
            if not self._waiting:
                self._note(self._table.move(self._actions))
        observation, info = _shown(self._waiting[0]) if self._waiting else (self._last, {})
        self._last = observation
        seats = 1 if self._table.random_opponents else self.players
        reward, self._rewards = self._rewards / seats, 0
        return observation, reward, not self._waiting, False, info

    def render(self) -> Any:  # noqa: ANN401
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def _note(self, sights: list[Sight]) -> None:
        self._rewards += sum(float(sight.reward) for sight in sights)
        self._waiting = [sight for sight in sights if not sight.is_last]

    def _table_for_scoring(self, seed: int | None) -> Table:
        table = table_for(self.game, 0)
        table.chance.seed(seed)
        if isinstance(table, TurnTable):
            _play_until_paid(table, seed)
            table.random_opponents = float(table.are_rivals is not False)
        if self.needs_one_seat and not table.random_opponents and self.players > 1:
            raise UsageError(
                f"{self.needs_one_seat} cannot follow several players of this game at once; call "
                "policy.act for each of them"
            )
        return table


def table_of(random_opponents: float, env: Env) -> Table:
    assert isinstance(env, GameEnv)
    return table_for(env.game, random_opponents)


def _play_until_paid(table: TurnTable, seed: int | None) -> None:
    sights: list[Sight] = []
    for move in range(MAX_MOVES_TO_TELL_RIVALS):
        if table.are_rivals is not None:
            return
        if not sights or sights[-1].is_last:
            sights = table.begin(None if move else seed)
        else:
            action = table.random_player.act(sights[-1].observation, sights[-1].mask)
            sights = table.move([action] * len(table.game.possible_agents))


def _shown(sight: Sight) -> tuple[Any, dict[str, Any]]:
    return sight.observation, {MASK_KEY: sight.mask}


def _shared_space(game: Game, name: str) -> Any:  # noqa: ANN401
    first, *others = game.possible_agents
    space = getattr(game, name)(first)
    for agent in others:
        if (own := getattr(game, name)(agent)) != space:
            raise UsageError(
                f"all players share one policy, but the {name} of {first!r} is {space}, and that "
                f"of {agent!r} is {own}. SuperSuit's pad_observations_v0 and pad_action_space_v0 "
                "make them alike."
            )
    return space
