"""ray_cluster.py SCENARIO COMMAND...: runs a sweep or a run on a Ray cluster, and disturbs it.

`on_ray_cluster` runs this in namespaces of its own. A sweep writes to ./out.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest


def on_ray_cluster(scenario, *command):
    # Ray sees only loopback there, and none of its processes outlives the namespaces.
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "--pid",
        "--kill-child",
        "--mount-proc",
    ]
    if subprocess.run([*isolated, "true"], check=False).returncode != 0:
        pytest.skip("this system does not allow namespaces")
    subprocess.run(
        [*isolated, sys.executable, __file__, scenario, *command], check=True, timeout=600
    )


def keep_ray_to_itself(home):
    # Ray looks up names as it starts. In this mount namespace, no name server is asked.
    (home / "nsswitch.conf").write_text("hosts: files\n")
    subprocess.run(["mount", "--bind", home / "nsswitch.conf", "/etc/nsswitch.conf"], check=True)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Otherwise Ray finds its own address by pointing a socket at a public one.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # Without this file, Ray asks the clouds' metadata services where it is.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 1\n")
    os.environ["HOME"] = os.environ["RAY_TMPDIR"] = str(home)


def add_node(cluster, disk):
    """The node works and keeps its temporary files in `disk`, and so cannot see ./out."""
    disk.mkdir()
    os.environ["TMPDIR"] = str(disk)
    with contextlib.chdir(disk):
        return cluster.add_node(node_ip_address="127.0.0.1", num_cpus=1, include_dashboard=False)


def kill_while_training(cluster, node, disk, sweep):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    while sweep.poll() is None:
        time.sleep(0.05)
        if len(list(Path("out").glob("*/*/*/summary.json"))) < 3:
            continue
        workers = raylet.children(recursive=True)
        for worker in workers:
            worker.suspend()
        is_training = any(disk.glob("qrush-*/checkpoint.qrush"))
        for worker in workers:
            worker.kill() if is_training else worker.resume()
        if is_training:
            return cluster.remove_node(node, allow_graceful=False)
    sys.exit("the sweep ended before the second node could be killed")


def kill_a_node(cluster, home, command):
    second = add_node(cluster, home / "second")
    with subprocess.Popen(command) as sweep:
        kill_while_training(cluster, second, home / "second", sweep)
    assert any((home / "second").glob("qrush-*/checkpoint.qrush")), "no run was lost"
    assert sweep.returncode == 0


def follow_and_terminate(cluster, home, command):
    """One TensorBoard watches the first run through two commands. No fetch is due in either."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = Path("out/cartpole/default/seed-1")
    board = EventAccumulator(str(run))

    def last_step():
        if run.exists() and "episode/score" in board.Reload().Tags()["scalars"]:
            return board.Scalars("episode/score")[-1].step
        return 0

    for _ in range(2):
        with subprocess.Popen(command) as sweep:
            for _ in range(2):
                seen, deadline = last_step(), time.monotonic() + 90
                while last_step() <= seen and sweep.poll() is None:
                    if time.monotonic() > deadline:
                        sweep.kill()
                    time.sleep(0.1)
            seen = last_step()
            sweep.terminate()
        assert sweep.returncode == 130
        assert json.loads((run / "summary.json").read_text())["steps"] >= seen


def lose_workers(cluster, home, _):
    """A run's environments step on two nodes, until one of those is killed."""
    from slow_envs import Walk
    from toy_envs import train

    second, here = add_node(cluster, home / "second"), Path.cwd()

    class Noting(Walk):
        def step(self, action):
            (here / f"on-{Path.cwd().name}-{os.getpid()}").touch()
            return super().step(action)

    def kill_the_second(episode):
        if episode.number != 30:
            return
        assert len(list(here.glob("on-head-*"))) == len(list(here.glob("on-second-*"))) == 2
        for process in psutil.Process(second.all_processes["raylet"][0].process.pid).children(True):
            process.kill()
        cluster.remove_node(second, allow_graceful=False)

    settings = {"num_envs": 4, "steps": 400, "ray": cluster.address}
    with pytest.warns(match="lost with its Ray node") as said:
        run = train(lambda: Noting(0), out="run", on_episode=kill_the_second, **settings)
    assert sum("lost" in str(warning.message) for warning in said) == 2
    assert len(list(here.glob("on-head-*"))) == 4

    settings.pop("ray")
    alone = train(lambda: Walk(0), **settings)
    assert run.history["score"][:30].tolist() == alone.history["score"][:30].tolist()


SCENARIOS = {
    "kill-a-node": kill_a_node,
    "follow-and-terminate": follow_and_terminate,
    "lose-workers": lose_workers,
}


def main():
    assert os.getpid() == 1, "this mounts a file, so it needs namespaces of its own"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Ray's sockets need a shorter path than pytest's.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch)
        keep_ray_to_itself(home)
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        add_node(cluster, home / "head")
        SCENARIOS[sys.argv[1]](cluster, home, [*sys.argv[2:], "--ray", cluster.address])
        cluster.shutdown()


if __name__ == "__main__":
    main()
