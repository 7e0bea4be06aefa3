"""Tests from each area of the package, few enough to run under an emulator."""

import re

# For each file, pytest's `-k`, or "test" for all of it.
KEYWORDS = {
    "test_parity.py": "default_envs or (whole_episodes and Pendulum)",
    "test_stored_formats.py": "not dqn",
    "test_threads.py": "(thread_count and CartPole-v1) or idle_pool",
    "test_misuse.py": "second_thread or through_a_fork or ctrl_c",
    "test_async.py": "background_threads or none_starves",
    "test_cli.py": "list_names or check_reports",
    "contract/test_contract.py": (
        "(equals_its and NextStep and not lifted and not Lunar) or CartPole-v1"
    ),
    "atari/test_games.py": "across_resets and Pitfall2",
    "atari/test_generated_roms.py": "random_program",
    "atari/test_pixels.py": "ale- or gymnasium- or dreamer-",
    "mujoco_tasks/test_fast_physics.py": "single_steps and (Cheetah or Ant)",
    "mujoco_tasks/test_stored_mujoco.py": "test",
    "wrapped/test_pictures.py": "(random_sizes or grey) and generic",
    "single/test_stored_lifted.py": "test",
    "experience/test_saving.py": "goes_on_exactly or replay_version",
    "workers/test_workers.py": "without_shared_memory and NextStep",
}


def assert_passes(python, keywords, but=()):
    chosen = " or ".join(f"({path.split('/')[-1]} and ({each}))" for path, each in keywords.items())
    chosen = " and not ".join([f"({chosen})", *(f"({each})" for each in but)])
    paths = [f"tests/{path}" for path in keywords]
    printed = python.run("-m", "pytest", "-v", "-rs", "-k", chosen, *paths)
    print(printed)
    assert set(re.findall(r"^(\S+)::.* PASSED", printed, re.M)) == set(paths)
