"""The thread pool and the instruction sets: they change the speed and nothing else."""

import os
import time
from pathlib import Path

import numpy as np
import pytest
from envbatch import _core, make_vec
from envbatch._support import hardware
from support import IDS, assert_same, play, random_actions, run_python

needs_linux = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads /proc")


def trajectory(env_id, num_envs, steps=40, **arguments):
    with make_vec(env_id, num_envs, max_episode_steps=25, **arguments) as envs:
        return [envs.reset(seed=0), *play(envs, random_actions(envs, steps))]


@pytest.mark.parametrize("env_id", IDS)
def test_results_do_not_depend_on_the_thread_count(env_id):
    expected = trajectory(env_id, 20_011, num_threads=1)
    for threads in (2, 7):
        assert_same(trajectory(env_id, 20_011, num_threads=threads), expected)


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_nor_do_they_in_the_other_modes(mode):
    one, many = (
        trajectory("CartPole-v1", 9001, autoreset_mode=mode, num_threads=count) for count in (1, 5)
    )
    assert_same(many, one)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("env_id", IDS)
def test_results_do_not_depend_on_the_instruction_set(env_id, exact, monkeypatch):
    best, *others = _core.instruction_sets()
    if not others:
        pytest.skip("this processor runs only the generic code")
    monkeypatch.setenv("ENVBATCH_ISA", best)
    expected = trajectory(env_id, 203, 120, exact=exact)
    for name in others:
        monkeypatch.setenv("ENVBATCH_ISA", name.upper())
        assert_same(trajectory(env_id, 203, 120, exact=exact), expected)


def test_an_instruction_set_that_the_processor_lacks_is_refused(monkeypatch):
    monkeypatch.setenv("ENVBATCH_ISA", "avx1024")
    with pytest.raises(ValueError, match=r"runs only .*generic"):
        make_vec("CartPole-v1")


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Acrobot-v1"])
def test_an_env_does_not_depend_on_its_place_in_the_batch(env_id):
    batch, alone = make_vec(env_id, 37), make_vec(env_id, 1)
    batch.reset(seed=0)
    alone.reset(seed=21)
    for actions in random_actions(batch, 300):
        assert_same(batch.step(actions)[0][21], alone.step(actions[21:22])[0][0])


def thread_ids():
    return set(os.listdir("/proc/self/task"))


def context_switches(threads):
    return [
        line
        for thread in sorted(threads)
        for line in Path(f"/proc/self/task/{thread}/status").read_text().splitlines()
        if "ctxt_switches" in line or line.startswith("State")
    ]


@needs_linux
def test_small_batches_start_no_thread():
    before = thread_ids()
    with make_vec("CartPole-v1", 8, num_threads=4) as envs:
        envs.reset()
        play(envs, random_actions(envs, 100))
        assert thread_ids() <= before


@needs_linux
def test_an_idle_pool_sleeps_and_close_ends_its_threads():
    before = thread_ids()
    with make_vec("Acrobot-v1", 20_000, num_threads=4) as envs:
        envs.reset()
        envs.step(np.zeros(20_000, int))
        envs.send(np.zeros(20_000, int))
        envs.recv()
        workers = thread_ids() - before
        assert len(workers) >= 3
        time.sleep(0.5)
        asleep = context_switches(workers)
        time.sleep(0.3)
        assert context_switches(workers) == asleep
        assert asleep.count("State:\tS (sleeping)") == len(workers)
    time.sleep(0.2)
    assert not thread_ids() & workers


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        (
            "3:cpu,cpuacct:/job",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
            1,
        ),
        (
            "4:cpuset:/other\n3:cpuacct,cpu:/job",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
            3,
        ),
        (
            "3:cpu,cpuacct:/container/job",
            {
                "self/mountinfo": "30 25 0:26 /container {}/mine rw a:9 - cgroup x cpuacct,cpu",
                "mine/job/cpu.cfs_quota_us": "400000",
                "mine/job/cpu.cfs_period_us": "100000",
            },
            4,
        ),
        (
            "0::/job",
            {
                "self/mountinfo": "30 25 0:26 / {}/unified rw - cgroup2 none rw",
                "unified/job/cpu.max": "500000 100000",
            },
            5,
        ),
    ],
)
def test_the_default_thread_count_honours_affinity_and_quota(
    membership, files, cpus, tmp_path, monkeypatch
):
    for name, content in {"self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content.format(tmp_path) + "\n")
    monkeypatch.setattr(hardware, "_PROC", tmp_path)
    monkeypatch.setattr(hardware, "_CGROUPS", tmp_path)
    monkeypatch.setattr(hardware, "allowed_cpus", lambda: set(range(8)))
    assert make_vec("CartPole-v1").num_threads == cpus


@pytest.mark.thorough
@needs_linux
@pytest.mark.parametrize("imports", ["torch, envbatch", "envbatch, torch"])
def test_threads_and_workers_get_every_cpu_when_openmp_binds_the_main_thread(imports):
    if len(cpus := os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    program = f"""
        import os, threading, {imports}
        assert len(own := os.sched_getaffinity(0)) == 1
        threading.Thread().start()  # a sanitizer starts a thread of its own with the first
        before = set(os.listdir("/proc/self/task"))
        envs = envbatch.make_vec("Acrobot-v1", 20_000)
        envs.reset()
        envs.send(envs.action_space.sample())
        started = set(os.listdir("/proc/self/task")) - before
        print(envs.num_threads, {{len(os.sched_getaffinity(int(each))) for each in started}})

        workers = envbatch.make_vec("CartPole-v1", 1, backend="process")
        look = lambda env: (len(os.sched_getaffinity(0)), os.environ.get("OMP_PROC_BIND"))
        print(*workers._call([0], look, [], {{}}), os.sched_getaffinity(0) == own)
        os.sched_setaffinity(0, [{max(cpus)}])  # the user's own choice stands
        print(envbatch.make_vec("CartPole-v1").num_threads)
    """
    assert run_python(program, OMP_PROC_BIND="true").splitlines() == [
        f"{hardware.usable_cpus()} {{{len(cpus)}}}",
        f"({len(cpus)}, None) True",
        "1",
    ]
