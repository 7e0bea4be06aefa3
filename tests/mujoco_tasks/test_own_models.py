"""A user's model runs natively only if envs can take turns in one MjData."""

import gymnasium
import mujoco
import pytest
from envbatch import make_vec
from envbatch._families.mujoco import sharing as mujoco_sharing
from envbatch._tools.check.compare import SideBySide, make_pair
from mujoco_support import V5_IDS, carry_on
from support import side_by_side

needs_ipc = pytest.mark.skipif(
    not hasattr(mujoco.MjModel, "flex_ipc"), reason="this MuJoCo has no IPC contacts"
)


def model_with(folder, things, option):
    """A cart with a motor, which is all that HalfCheetah's task needs, beside other things."""
    path = folder / "model.xml"
    path.write_text(
        f"""<mujoco>{option}<worldbody><geom type="plane" size="5 5 .1"/>
        <body pos="0 2 1"><joint name="x" type="slide" axis="1 0 0"/><geom size=".1"/></body>
        {things}</worldbody><actuator><motor joint="x" ctrlrange="-1 1"/></actuator></mujoco>"""
    )
    return {"xml_file": str(path), "reset_noise_scale": 0.001}


def with_cloth(folder, ipc, height=0.1):
    cloth = f"""
        <flexcomp name="cloth" type="grid" count="3 3 1" spacing=".1 .1 .1" dim="2" mass=".1"
                  radius=".005" pos="0 0 {height}" euler="10 0 0">
          <contact ipc="{ipc}"/><edge equality="true"/>
        </flexcomp>"""
    return model_with(folder, cloth, '<option integrator="discrete" solver="CG"/>')


@needs_ipc
def test_ipc_contacts_run_on_workers_and_equal_the_reference(tmp_path):
    pair = SideBySide(*make_pair("HalfCheetah-v5", 3, **with_cloth(tmp_path, "true")), 0)
    assert pair.ours.backend == "process"
    pair.reset(seed=0)
    carry_on(pair)
    pair.close()


@needs_ipc
def test_ipc_contacts_are_refused_even_if_they_come_late(tmp_path):
    model = with_cloth(tmp_path, "true", height=1e4)
    with pytest.raises(ValueError, match="has IPC contacts"):
        make_vec("HalfCheetah-v5", backend="native", **model)


@needs_ipc
def test_a_cloth_with_plain_contacts_stays_native(tmp_path):
    model = with_cloth(tmp_path, "false")
    pair = side_by_side("HalfCheetah-v5", 3, **model)
    pair.reset(seed=0)
    carry_on(pair)


@pytest.mark.parametrize("feature", [pytest.param("ipc", marks=needs_ipc), "sleep"])
def test_the_trial_finds_a_feature_that_no_list_names(tmp_path, monkeypatch, feature):
    if feature == "ipc":
        model = with_cloth(tmp_path, "true")
    elif hasattr(mujoco.mjtEnableBit, "mjENBL_SLEEP"):
        box = '<body pos="0 0 .1"><freejoint/><geom type="box" size=".1 .1 .1"/></body>'
        model = model_with(tmp_path, box, '<option><flag sleep="enable"/></option>')
    else:
        pytest.skip("this MuJoCo has no sleeping bodies")
    monkeypatch.setattr(
        "envbatch._families.mujoco.vector_env.require_no_stateful_feature", lambda *_: None
    )
    with pytest.raises(ValueError, match="keeps state in MjData that mj_getState leaves out"):
        make_vec("HalfCheetah-v5", backend="native", **model)


@pytest.mark.parametrize("env_id", V5_IDS)
def test_gymnasiums_own_models_pass_the_trial(env_id):
    mujoco_sharing.require_turns_change_nothing(gymnasium.make(env_id).unwrapped, env_id)
