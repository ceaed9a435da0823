"""Workers on a Ray cluster. Each node that has some runs one actor, which keeps its processes."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import suppress
from typing import Any

from qrush._ray import ray
from qrush._workers.processes import Processes
from qrush._workers.supervisor import CLOSING_SECONDS, Replies, Reply, Requests, Setup


class Cluster:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._actors: dict[str, Any] = {}
        self._nodes_of_workers: dict[int, str] = {}
        self._losses: Counter[str] = Counter()
        self._is_asking = False

    def ask(self, requests: Requests, timeout_seconds: float) -> Replies:
        self._is_asking = True
        shares: dict[str, Requests] = {}
        for number, own in requests.items():
            node = self._nodes_of_workers.get(number) or self._place(number)
            shares.setdefault(node, {})[number] = own
        results = {
            node: self._actors[node].ask.remote(share, timeout_seconds)
            for node, share in shares.items()
        }
        replies: Replies = {}
        for node, result in results.items():
            try:
                replies |= ray.get(result)
            except (ray.exceptions.RayActorError, ray.exceptions.ActorUnschedulableError):
                self._give_up(node)
                replies |= {number: Reply([], "lost", "its Ray node") for number in shares[node]}
        self._is_asking = False
        return replies

    def close(self) -> None:
        actors, self._actors = list(self._actors.values()), {}
        with suppress(ray.exceptions.RayError):
            if actors and not self._is_asking:
                closings = [actor.close.remote() for actor in actors]
                ray.wait(closings, num_returns=len(closings), timeout=2 * CLOSING_SECONDS)
            for actor in actors:
                ray.kill(actor)

    def _place(self, number: int) -> str:
        """On the node with the fewest workers for each core. Ray lists a dead one for a while."""
        listed = ray.nodes()  # type: ignore[no-untyped-call]
        cores = {one["NodeID"]: one["Resources"].get("CPU", 0) for one in listed if one["Alive"]}
        load = Counter(self._nodes_of_workers.values())
        node: str = min(
            cores,
            key=lambda id: (not cores[id], self._losses[id], (load[id] + 1) / (cores[id] or 1)),
        )
        if node not in self._actors:
            there = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=False)
            actor: Any = ray.remote(Node)
            self._actors[node] = actor.options(num_cpus=0, scheduling_strategy=there).remote(
                self._setup, sys.path
            )
        self._nodes_of_workers[number] = node
        return node

    def _give_up(self, node: str) -> None:
        ray.kill(self._actors.pop(node))
        self._losses[node] += 1
        self._nodes_of_workers = {n: at for n, at in self._nodes_of_workers.items() if at != node}


class Node(Processes):
    def __init__(self, setup: Setup, drivers_path: list[str]) -> None:
        super().__init__(setup)
        sys.path += [folder for folder in drivers_path if folder not in sys.path]
