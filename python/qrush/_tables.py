"""Plays PettingZoo's games, and tells what each player goes through as an episode of its own.

A player's step runs from its move to its next turn, so the other players are part of its world.
That needs no assumption about their number, their order or whose side they are on."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from qrush._native.core import UsageError
from qrush._random_player import RandomPlayer
from qrush._wrappers import MASK_KEY, Game, detached, has_base

MAX_GAMES_WITHOUT_A_MOVE = 1000


class Sight(NamedTuple):
    """What a player sees when it is to move, or when its episode ends."""

    player: int
    observation: Any
    mask: object
    is_first: bool
    reward: Any
    terminated: bool
    truncated: bool
    is_logged: bool

    @property
    def is_last(self) -> bool:
        return self.terminated or self.truncated


class Table(ABC):
    """One game after another. python/src/game_group.cpp steps it.

    Args:
        random_opponents: The share of games between rivals in which only one player learns.
    """

    def __init__(self, game: Game, random_opponents: float) -> None:
        self.game = game
        self.random_opponents = random_opponents
        self.chance = random.Random()
        self._numbers = {agent: number for number, agent in enumerate(game.possible_agents)}
        self._in_episode: set[object] = set()
        self._is_logged = True

    def reset(self, seed: int) -> list[Sight]:
        self.chance.seed(seed)
        return self._until_a_move(self.begin(seed))

    def step(self, actions: Sequence[object]) -> list[Sight]:
        return self._until_a_move(self.move(actions))

    def begin(self, seed: int | None) -> list[Sight]:
        self._in_episode.clear()
        return self._begin(seed)

    @abstractmethod
    def move(self, actions: Sequence[object]) -> list[Sight]:
        """Takes an action for each player who is to move, in the order of `possible_agents`.

        The game is over if no sight calls for a move."""

    @abstractmethod
    def _begin(self, seed: int | None) -> list[Sight]: ...

    def _until_a_move(self, sights: list[Sight]) -> list[Sight]:
        for _ in range(MAX_GAMES_WITHOUT_A_MOVE):
            # Who never moved has no step to learn from.
            sights = [sight for sight in sights if not (sight.is_first and sight.is_last)]
            if not all(sight.is_last for sight in sights):
                return sights
            sights += self.begin(None)
        raise UsageError("the game ends before any player can move")

    def _sight(
        self,
        agent: object,
        observation: object,
        reward: object,
        terminated: object,
        truncated: object,
        info: object,
    ) -> Sight:
        if agent not in self._numbers:
            raise UsageError(f"the agent {agent!r} is not among the game's possible_agents")
        is_first = agent not in self._in_episode
        (self._in_episode.discard if terminated or truncated else self._in_episode.add)(agent)
        return Sight(
            self._numbers[agent],
            detached(observation),
            detached(_mask_in(info)),
            is_first,
            detached(reward),
            bool(terminated),
            bool(truncated),
            self._is_logged,
        )


class TurnTable(Table):
    """For an AECEnv.

    Attributes:
        are_rivals: False if all players are paid alike, and None until any is paid.
    """

    def __init__(self, game: Game, random_opponents: float) -> None:
        super().__init__(game, random_opponents)
        self.are_rivals: bool | None = None if takes_turns(game) else False
        self.random_player = RandomPlayer(game.action_space(game.possible_agents[0]), self.chance)
        self._lone_learner: object = None
        self._games_against_chance = 0

    def move(self, actions: Sequence[object]) -> list[Sight]:
        self.play(actions[self._numbers[self.game.agent_selection]])
        return self._to_next_turn()

    def play(self, action: object) -> None:
        self.game.step(action)
        if self.are_rivals is None and any(rewards := list(self.game.rewards.values())):
            self.are_rivals = any(reward != rewards[0] for reward in rewards)

    def _begin(self, seed: int | None) -> list[Sight]:
        self.game.reset(seed=seed)
        spars = self.are_rivals is not False and self.random_opponents > 0
        self._lone_learner = None
        if spars and self.chance.random() < self.random_opponents:
            seats = self.game.possible_agents
            self._lone_learner = seats[self._games_against_chance % len(seats)]
            self._games_against_chance += 1
        # A score against itself says nothing of a policy's strength.
        self._is_logged = not spars or self._lone_learner is not None
        return self._to_next_turn()

    def _to_next_turn(self) -> list[Sight]:
        sights = []
        while self.game.agents:
            agent = self.game.agent_selection
            observation, reward, terminated, truncated, info = self.game.last()
            learns = self._lone_learner is None or self._lone_learner == agent
            if learns:
                sights.append(self._sight(agent, observation, reward, terminated, truncated, info))
            if terminated or truncated:
                self._retire(agent)
            elif learns:
                break
            else:
                self.play(self.random_player.act(observation, _mask_in(info)))
        return sights

    def _retire(self, agent: object) -> None:
        self.game.step(None)
        game = self.game
        if agent in game.agents and (game.terminations[agent] or game.truncations[agent]):
            raise UsageError(
                f"{agent!r} is done, but step(None) leaves it in the game's agents; an AECEnv "
                "calls _was_dead_step for that"
            )


class ParallelTable(Table):
    """For a ParallelEnv."""

    def __init__(self, game: Game, random_opponents: float) -> None:
        super().__init__(game, random_opponents)
        self._movers: dict[object, object] = {}

    def move(self, actions: Sequence[object]) -> list[Sight]:
        movers = self._movers
        match self.game.step({agent: actions[self._numbers[agent]] for agent in movers}):
            case (observations, rewards, terminations, truncations, infos):
                pass
            case _:
                raise UsageError(
                    "step must return (observations, rewards, terminations, truncations, infos)"
                )
        present = self.game.agents
        newcomers = [
            agent
            for agent in present
            if agent not in movers and not (terminations.get(agent) or truncations.get(agent))
        ]
        return self._noted(
            [
                self._sight(
                    agent,
                    # One that has left may be shown nothing.
                    observations[agent] if agent in observations else movers.get(agent),
                    rewards.get(agent, 0),
                    terminations.get(agent),
                    truncations.get(agent) or agent not in present,
                    infos.get(agent),
                )
                for agent in (*movers, *newcomers)
            ]
        )

    def _begin(self, seed: int | None) -> list[Sight]:
        match self.game.reset(seed=seed):
            case (observations, infos):
                pass
            case _:
                raise UsageError("reset must return (observations, infos)")
        return self._noted(
            [
                self._sight(agent, observations[agent], 0, False, False, infos.get(agent))
                for agent in self.game.agents
            ]
        )

    def _noted(self, sights: list[Sight]) -> list[Sight]:
        agents = self.game.possible_agents
        self._movers = {agents[one.player]: one.observation for one in sights if not one.is_last}
        return sights


def table_for(game: Game, random_opponents: float) -> Table:
    return (TurnTable if has_base(game, "AECEnv") else ParallelTable)(game, random_opponents)


def takes_turns(game: Game) -> bool:
    """Some AEC environments only collect, one by one, moves that are made at once."""
    return has_base(game, "AECEnv") and not metadata_of(game).get("is_parallelizable")


def metadata_of(game: Game) -> dict[str, Any]:
    return dict(getattr(game, "metadata", {}))


def _mask_in(info: object) -> object:
    return info.get(MASK_KEY) if isinstance(info, dict) else None
