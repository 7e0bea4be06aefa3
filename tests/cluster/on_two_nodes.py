"""A cluster of two network namespaces on one virtual cable. test_ray.py runs this."""

import subprocess
import sys
import time

import gymnasium
import isolation
import numpy as np
import pytest
import ray
from envbatch import make_vec
from envbatch._tools.check.compare import SideBySide

isolation.require_isolation()
HEAD, OTHER = "10.213.0.1", "10.213.0.2"
RAY_START = [
    sys.executable,
    "-m",
    "ray.scripts.scripts",
    "start",
    "--num-cpus=1",
    "--object-store-memory=100000000",
]


@pytest.fixture
def other_node(monkeypatch):
    def run(*command):
        subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)

    # Ray would take a minute to give a silent node up.
    for name, value in {"period_ms": 300, "timeout_ms": 1500, "failure_threshold": 8}.items():
        monkeypatch.setenv(f"RAY_health_check_{name}", str(value))
    # The cable goes with the other node, and the head must keep its address.
    run("ip", "address", "add", f"{HEAD}/32", "dev", "lo")
    # It says when its namespace exists, and starts once it has a cable.
    joins = [*RAY_START, "--block", f"--address={HEAD}:6379", f"--node-ip-address={OTHER}"]
    command = isolation.isolated(["sh", "-c", 'echo; read _; "$@" >&2', "sh", *joins])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        try:
            node.stdout.readline()
            run(
                "ip",
                "link",
                "add",
                "name",
                "cable",
                "type",
                "veth",
                "peer",
                "name",
                "cable",
                "netns",
                node.pid,
            )
            for prefix, address in (([], HEAD), (["nsenter", "--net", "-t", node.pid], OTHER)):
                run(*prefix, "ip", "address", "add", f"{address}/30", "dev", "cable")
                run(*prefix, "ip", "link", "set", "dev", "cable", "up")
            quiet = ["--include-dashboard=false", "--disable-usage-stats"]
            run(*RAY_START, "--head", f"--node-ip-address={HEAD}", *quiet)
            node.stdin.close()
            ray.init(f"{HEAD}:6379", _node_ip_address=HEAD)
            while ray.cluster_resources().get("CPU", 0) < 2:
                assert node.poll() is None
                time.sleep(0.2)
            yield node
        finally:
            node.kill()


def far_envs(envs):
    [far] = [node["NodeID"] for node in ray.nodes() if node["NodeManagerAddress"] == OTHER]
    return list(envs._actors.shares[envs._actors._nodes.index(far)])


def test_a_run_over_two_nodes_of_which_one_is_killed(other_node):
    strict, forgiving = (
        make_vec("Taxi-v4", 5, backend="ray", vector_kwargs={"restart": restart})
        for restart in (False, True)
    )
    assert strict.num_workers == forgiving.num_workers == 2
    lost = {envs: far_envs(envs) for envs in (strict, forgiving)}
    SideBySide(strict, gymnasium.make_vec("Taxi-v4", 5, "sync"), 0).play(30, seed=0)
    local, actions = make_vec("Taxi-v4", 5), np.arange(5)
    assert (last := forgiving.reset(seed=4)[0]).tolist() == local.reset(seed=4)[0].tolist()

    other_node.kill()
    other_node.wait()
    time.sleep(0.5)  # for the kernel to end its processes
    strict.send(actions)
    # Ray has yet to give the node up, so one of these actors is first sent there.
    with make_vec("Taxi-v4", 5, backend="ray", num_workers=2) as late:
        assert late.reset(seed=4)[0].tolist() == last.tolist()
    with pytest.raises(
        RuntimeError, match=f"actor of envs {', '.join(map(str, lost[strict]))} was lost"
    ):
        strict.recv()
    assert strict.reset(seed=4)[0].tolist() == last.tolist()

    is_lost = np.isin(range(5), lost[forgiving])
    observations, _, _, truncated, info = forgiving.step(actions)
    assert truncated.tolist() == info["restarted"].tolist() == is_lost.tolist()
    assert observations.tolist() == np.where(is_lost, last, local.step(actions)[0]).tolist()
    for step in range(3):
        observations, _, _, truncated, info = forgiving.step(actions)
        assert observations[~is_lost].tolist() == local.step(actions)[0][~is_lost].tolist()
        assert not truncated.any()
        assert ("restarted" in info) == (step == 0)
