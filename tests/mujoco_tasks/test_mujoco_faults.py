"""What goes wrong in MuJoCo is an exception or a warning that names the env, and leaves no log."""

import sys
import warnings

import gymnasium
import mujoco
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._simulators.mujoco.library import collecting_warnings
from envbatch._tools.cli import main
from mujoco_support import carry_on, edited, started
from support import assert_same, play, random_actions, run_python, run_without_opengl, side_by_side

LYING = [0, 0.1, 1.5, 0.3, 0.3, 0.9]


@pytest.fixture(autouse=True)
def no_stray_file(tmp_path_factory, monkeypatch, capfd, quiet_mujoco):
    folder = tmp_path_factory.mktemp("working")
    monkeypatch.chdir(folder)
    mujoco.set_mju_user_warning(None)
    yield
    assert not list(folder.iterdir())
    assert "WARNING" not in "".join(capfd.readouterr())


def test_a_diverging_env_is_named_and_then_goes_as_in_the_reference():
    with collecting_warnings():
        pair = side_by_side("Swimmer-v5", 4)
    pair.reset(seed=0)
    for env in (1, 3):
        state = np.zeros(5), np.full(5, 1e9)
        pair.ours.set_state(*state, [env])
        with collecting_warnings():
            pair.reference.envs[env].unwrapped.set_state(*state)
    with pytest.warns(RuntimeWarning, match=r"env [13] of Swimmer-v5: .*unstable") as caught:
        result = pair.ours.step(np.zeros((4, 2)))
    assert len(caught) == 2
    with collecting_warnings(), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        pair.compare("it", result, pair.reference.step(np.zeros((4, 2), np.float32)))
        carry_on(pair)


def test_recv_warns_too():
    envs = started("HalfCheetah-v5", 2)
    envs.set_state(np.zeros(9), np.full(9, 1e11), [1])
    envs.send(np.zeros((2, 6)))
    with pytest.warns(RuntimeWarning, match="env 1 of HalfCheetah-v5"):
        envs.recv()


@pytest.fixture
def cramped_hopper(tmp_path):
    """Has enough memory to stand, and too little for the solver once it lies on the floor."""
    for size in range(2048, 65_536, 256):
        path = edited(
            tmp_path, "hopper.xml", ("<worldbody>", f'<size memory="{size}"/><worldbody>')
        )
        stage = "standing"
        try:
            with collecting_warnings():
                env = gymnasium.make("Hopper-v5", xml_file=path).unwrapped
                env.reset(seed=0)
                env.step(np.zeros(3))
                stage = "lying"
                env.set_state(np.array(LYING), np.zeros(6))
                env.step(np.zeros(3))
        except (ValueError, mujoco.FatalError):
            if stage == "lying":
                return path
    raise AssertionError("no size is enough for the one and too little for the other")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("is_async", [False, True])
def test_an_error_names_the_env_and_a_reset_recovers(cramped_hopper, is_async):
    def step(envs):
        if is_async:
            return envs.send(np.zeros((5, 3))) or envs.recv()
        return envs.step(np.zeros((5, 3)))

    envs, twin = (
        make_vec("Hopper-v5", 5, xml_file=cramped_hopper, num_threads=2) for _ in range(2)
    )
    for _ in range(3):
        envs.reset(seed=0)
        envs.set_state(LYING, np.zeros(6), [3])
        with pytest.raises(
            RuntimeError, match=r"(?s)env 3 of Hopper-v5 failed: .*(memory|overflow)"
        ):
            step(envs)
        with pytest.raises(RuntimeError, match="reset"):
            step(envs)
        assert_same([envs.reset(seed=1), step(envs)], [twin.reset(seed=1), step(twin)])


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (("</mujoco>", ""), r"Reacher-v5 cannot be made from .*reacher\.xml: .*XML"),
        (('joint="joint1"', 'joint="elbow"'), "(?s)Reacher-v5 cannot be made from .*elbow"),
        (('<body name="fingertip"', '<body name="nail"'), "Reacher-v5 cannot run .*fingertip"),
        (
            ('<body name="body0"', '<body><joint range="-1 1"/><geom size="1"/></body><body'),
            "11 values",
        ),
        (('timestep="0.01"/>', 'timestep="0.01"><flag sleep="enable"/></option>'), "sleep"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, replacement, message):
    with pytest.raises(ValueError, match=message):
        make_vec(
            "Reacher-v5", xml_file=edited(tmp_path, "reacher.xml", replacement), backend="native"
        )


def test_a_missing_model_is_named():
    with pytest.raises(OSError, match=r"nowhere\.xml"):
        make_vec("Ant-v5", xml_file="nowhere.xml")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [0, -1, 1e300])
@pytest.mark.parametrize("name", ["body_mass", "body_inertia", "geom_friction", "dof_damping"])
def test_an_absurd_constant_in_one_env_does_not_reach_the_others(name, value):
    envs, twin = (started("Ant-v5", 2, num_threads=1) for _ in range(2))
    envs.set_attr(f"model.{name}", [np.full_like(envs.get_attr(f"model.{name}")[0], value), None])
    actions = random_actions(envs, 10)
    try:
        results = play(envs, actions)
    except RuntimeError as error:
        assert "env 0 of Ant-v5 failed" in str(error)
    else:
        assert_same(results[-1][0][1], play(twin, actions)[-1][0][1])


@pytest.mark.parametrize("version", ["2.3.7", "3.2.7", "5.0.0"])
def test_an_unsupported_version_is_refused_by_name(version, monkeypatch):
    monkeypatch.setattr(mujoco, "__version__", version)
    with pytest.raises(ImportError, match=f"does not support MuJoCo {version}"):
        make_vec("Ant-v5")


def test_a_physics_callback_is_refused():
    mujoco.set_mjcb_control(lambda model, data: None)
    try:
        with pytest.raises(ValueError, match="mjcb_control"):
            make_vec("Ant-v5")
    finally:
        mujoco.set_mjcb_control(None)


def test_mujoco_is_imported_on_demand_and_named_if_missing():
    program = """
        import sys, envbatch
        print("mujoco" in sys.modules)
        sys.modules["mujoco"] = None
        try:
            envbatch.make_vec("Ant-v5")
        except ImportError as error:
            print("envbatch[mujoco]" in str(error))
        """
    assert run_python(program) == "False\nTrue"


def test_check_and_bench(capfd):
    main(["check", "HalfCheetah-v5", "--steps", "20"])
    assert capfd.readouterr().out.count("match: ") == 3
    sweep = "--ids InvertedPendulum-v5 --rounds 1 --seconds 0.01 --peers mj-step mujoco-batch"
    main(["bench", *sweep.split()])
    printed = capfd.readouterr().out
    assert "mj-step" in printed.partition("Medians")[0]
    assert ("needs MuJoCo 4.2" in printed) == (mujoco.mj_version() < 4_002_000)


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("render_mode", "backend", "cause"),
    [
        ("rgb_array", None, "MUJOCO_GL unset"),
        ("depth_array", "glfw", "MUJOCO_GL=glfw"),
        ("rgb_array", "off", "MUJOCO_GL is 'off'"),
        ("human", None, "cannot open a window"),
        ("rgb_array", "osmesa", "with MUJOCO_GL=osmesa ("),
        ("rgb_array", "opengl", "cannot be imported with MUJOCO_GL=opengl"),
    ],
)
def test_rendering_without_opengl_says_what_to_set_and_install(render_mode, backend, cause):
    program = f"""
        import envbatch
        for attempt in range(2):
            try:
                envs = envbatch.make_vec("Hopper-v5", 2, render_mode={render_mode!r})
                envs.reset(seed=0)
                envs.render()
            except (ImportError, RuntimeError) as error:
                print(error)
        """
    first, second = run_without_opengl(program, backend).splitlines()
    for part in (cause, "MUJOCO_GL=egl", "libosmesa6"):
        assert part in first
        assert part in second
