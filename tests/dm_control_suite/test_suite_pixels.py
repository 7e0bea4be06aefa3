"""Pictures, in processes of their own, since importing MuJoCo fixes its OpenGL library."""

import ctypes.util
import subprocess
import sys

import pytest
from support import python_command, run_without_opengl

LIBRARIES = {"osmesa": "OSMesa", "egl": "EGL_mesa"}
BESIDE_RENDER = """
    import gymnasium, envbatch, numpy as np, pickle
    from envbatch._families.dm_control import painters

    def check(name, camera, **given):
        env_id, short = f"dm_control/{name}-v0", {"max_episode_steps": 2}
        ours = envbatch.make_vec(
            env_id, 2, autoreset_mode="SameStep", obs_type="both", width=40, height=30,
            action_repeat=2, render_mode="rgb_array", render_kwargs={"width": 9}, **short, **given
        )
        theirs = gymnasium.make(env_id, max_episode_steps=4)
        picture = lambda: theirs.unwrapped.physics.render(30, 40, camera)
        first = ours.reset(seed=0)[0]
        assert first in ours.observation_space and first["pixels"].std() > 5
        theirs.reset(seed=1)
        assert (first["pixels"][1] == picture()).all()
        action = theirs.action_space.sample()
        drawn.clear()
        out = ours.step([action] * 2, out=ours.allocate())
        assert len(drawn) == 2
        theirs.step(action), theirs.step(action)
        assert (out[0]["pixels"][1] == picture()).all()
        assert (ours.render([1])[0] == theirs.unwrapped.physics.render(width=9)).all()
        last = ours.step([action] * 2)
        theirs.step(action), theirs.step(action)
        assert (last[4]["final_obs"][1]["pixels"] == picture()).all()
        theirs.reset()
        assert (last[0]["pixels"][1] == picture()).all()
        theirs.close()
        return ours

    drawn, draw = [], painters._Painter.draw
    painters._Painter.draw = lambda self, pose: drawn.append(1) or draw(self, pose)
    """


def run_with(backend, program):
    if not ctypes.util.find_library(LIBRARIES[backend]):
        pytest.skip(f"needs lib{LIBRARIES[backend]}")
    environment = {"MUJOCO_GL": backend, "PATH": ""}
    finished = subprocess.run(
        python_command(program), env=environment, capture_output=True, text=True, timeout=280
    )
    # Envs that were left open must not complain at exit either.
    assert finished.returncode == 0 and "Traceback" not in finished.stderr, finished.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("backend", ["osmesa", pytest.param("egl", marks=pytest.mark.slow)])
def test_pixels_are_dm_controls_and_only_those_returned_are_drawn(backend):
    program = """
    check("reacher-easy", 1, camera_id="hand").close()
    left_open = envbatch.make_vec("dm_control/pendulum-swingup-v0", obs_type="pixels")
    """
    run_with(backend, BESIDE_RENDER + program)


@pytest.mark.slow
def test_the_pixels_of_every_domain():
    program = """
    from envbatch._families.dm_control import suite
    for task in {task.domain: task for task in suite.IDS.values()}.values():
        check(f"{task.domain}-{task.name}", 2 if task.domain == "quadruped" else 0).close()
    """
    run_with("osmesa", BESIDE_RENDER + program)


@pytest.mark.slow
def test_pixels_on_every_route():
    program = """
    import envbatch, numpy as np, pickle
    env_id, wanted = "dm_control/cartpole-swingup-v0", {"obs_type": "Pixels", "height": 500}
    native = envbatch.make_vec(env_id, 2, **wanted)
    expected = native.reset(seed=0)[0]
    assert expected.shape == (2, 500, 64, 3) and expected.dtype == np.uint8
    for more in ({"backend": "process", "num_workers": 1}, {"physics": "fast"}):
        with envbatch.make_vec(env_id, 2, **wanted, **more) as envs:
            assert (envs.reset(seed=0)[0] == expected).all()
    with envbatch.make(env_id, **wanted) as env:
        assert (env.reset(seed=1)[0] == expected[1]).all()
    twin = pickle.loads(pickle.dumps(native))
    twin.send(np.ones((2, 1)))
    assert (twin.recv()[0] == native.step(np.ones((2, 1)))[0]).all()
    """
    run_with("osmesa", program)


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("backend", ["", "osmesa", pytest.param("off", marks=pytest.mark.slow)])
def test_pixels_without_opengl_say_what_to_set_and_install(backend):
    program = """
        import envbatch
        try:
            envbatch.make_vec("dm_control/pendulum-swingup-v0", obs_type="pixels")
        except (ImportError, RuntimeError) as error:
            print(error)
        """
    printed = run_without_opengl(program, backend)
    assert "MUJOCO_GL=egl" in printed and "libosmesa6" in printed
