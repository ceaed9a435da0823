"""ray_cluster.py SCENARIO COMMAND...: runs a sweep on a Ray cluster, and disturbs it.

test_sweep.py runs this in namespaces of its own. The sweep writes to ./out.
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
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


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


SCENARIOS = {"kill-a-node": kill_a_node, "follow-and-terminate": follow_and_terminate}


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
