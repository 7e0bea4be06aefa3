"""What is particular to one wrapper."""

import gzip
import pickle

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from envbatch import _core, make_vec, wrappers
from envbatch._tools.check.compare import SideBySide
from gymnasium.wrappers import vector as gymnasiums
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import STORED, assert_same, play, random_actions, require_gymnasiums_same_step_wrappers
from wrapper_cases import NESTED, gallery


class BesideGymnasium(SideBySide):
    def compare(self, where, ours, reference):
        if not where.endswith("['t']"):
            super().compare(where, ours, reference)


def usual_stack(module, envs):
    if isinstance(envs.single_action_space, gymnasium.spaces.Box):
        envs = module.ClipAction(envs)
    return module.NormalizeReward(
        module.NormalizeObservation(module.RecordEpisodeStatistics(envs)), 0.9
    )


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Hopper-v5"])
def test_the_usual_stack_equals_gymnasiums_which_also_works_on_our_envs(env_id):
    ours, theirs = (
        usual_stack(each, make_vec(env_id, 37, max_episode_steps=20))
        for each in (wrappers, gymnasiums)
    )
    assert BesideGymnasium(ours, theirs, 1e-4).play(70, seed=0).truncations > 0
    for name in ("mean", "var", "count"):
        for pair in ((ours.return_rms, theirs.return_rms), (ours.env.obs_rms, theirs.env.obs_rms)):
            assert getattr(pair[0], name) == pytest.approx(getattr(pair[1], name), 1e-4, 1e-6)
    assert_same(ours.accumulated_reward, theirs.accumulated_reward)
    for name in (
        "episode_count",
        "return_queue",
        "length_queue",
        "episode_returns",
        "episode_lengths",
        "prev_dones",
    ):
        assert np.array_equal(getattr(ours.env.env, name), getattr(theirs.env.env, name))


def test_rewards_and_statistics_equal_gymnasiums_in_same_step_mode():
    require_gymnasiums_same_step_wrappers()
    ours, theirs = (
        each.NormalizeReward(
            each.RecordEpisodeStatistics(make_vec("CartPole-v1", 9, autoreset_mode="SameStep"))
        )
        for each in (wrappers, gymnasiums)
    )
    assert BesideGymnasium(ours, theirs, 1e-6).play(70, seed=0).terminations > 9


def test_a_masked_reset_leaves_the_other_envs_returns_alone():
    envs = wrappers.NormalizeReward(
        wrappers.RecordEpisodeStatistics(gymnasium.make_vec("CartPole-v1", 2, "sync")), 1
    )
    envs.reset(seed=0)
    play(envs, [np.array([0, 1])] * 3)
    envs.reset(options={"reset_mask": np.array([True, False])})
    assert envs.accumulated_reward.tolist() == envs.env.episode_returns.tolist() == [0, 3]


def test_five_episodes_of_three_steps(mode):
    envs = wrappers.RecordEpisodeStatistics(
        make_vec("CartPole-v1", autoreset_mode=mode, max_episode_steps=3)
    )
    envs.reset(seed=0)
    reports = [each[-1]["episode"] for each in play(envs, [[0]] * 20) if "episode" in each[-1]]
    assert [(each["l"], each["r"]) for each in reports[:5]] == [(3, 3)] * 5
    assert all(0 <= each["t"] < 5 for each in reports)


def test_the_statistics_count_each_observation_once_in_every_mode(mode):
    def everything(envs):
        seen = [envs.reset(seed=0)[0]]
        for result in play(envs, random_actions(envs, 40)):
            info = result[-1]
            is_reset = len(result) == 2
            seen += [result[0][info["_at"]] if is_reset else result[0]]
            seen += [each[None] for each in info.get("final_obs", ()) if each is not None]
        return np.concatenate(seen)

    case = gallery("NormalizeObservation", gymnasium.spaces.Box(1e6, 1e6 + 1, (3,), np.float64))
    raw = everything(case.bare(4, autoreset_mode=mode))
    envs = case.wrap(case.bare(4, autoreset_mode=mode))
    envs.obs_rms.count = 0
    normalised = everything(envs)
    assert envs.obs_rms.count == len(raw) > 160
    assert (*envs.obs_rms.mean, *envs.obs_rms.var) == pytest.approx(
        (*raw.mean(0), *raw.var(0)), 1e-7
    )
    assert normalised.dtype == np.float32
    assert 0.8 < normalised.std() < 1.2


@given(st.data())
def test_the_kernels_give_numpys_numbers_on_every_instruction_set(data):
    shape = data.draw(st.tuples(st.integers(1, 70), st.integers(1, 70)))
    dtype = data.draw(st.sampled_from([np.float32, np.float64]))
    values = data.draw(arrays(dtype, shape, elements=st.floats(-100, 100, width=32)))
    results = []
    for name in _core.instruction_sets():
        kernels, mean, variance = _core.Kernels(name), np.zeros(shape[1]), np.ones(shape[1])
        assert kernels.update(values, mean, variance, 0) == len(values)
        low, high = values[0] - 1, values[0] + 9
        results.append(
            [
                mean,
                variance,
                kernels.normalize(values, mean, variance, 1),
                kernels.clip(values, low, high),
            ]
        )
        assert_same(results[-1], results[0])
    exact = values.astype(np.float64)
    expected = [exact.mean(0), exact.var(0), (exact - exact.mean(0)) / np.sqrt(exact.var(0) + 1)]
    for ours, theirs in zip(results[0], [*expected, values.clip(low, high)], strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-5, 2e-5)


@pytest.mark.parametrize("name", ["NormalizeObservation", "NormalizeReward"])
def test_statistics_are_saved_loaded_and_frozen(name, tmp_path):
    trained, fresh = (gallery(name, NESTED).wrap(gallery(name, NESTED).bare(3)) for _ in range(2))
    trained.reset(seed=0)
    actions = random_actions(trained, 20)
    play(trained, actions)
    trained.save(tmp_path / "statistics")
    fresh.load(tmp_path / "statistics")
    trained.update_running_mean = fresh.update_running_mean = False
    first, again, loaded = (
        [each.reset(seed=1), *play(each, actions)] for each in (trained, trained, fresh)
    )
    assert_same([again, loaded], [first, first])
    assert [path.name for path in tmp_path.iterdir()] == ["statistics"]


def test_unfit_statistics_are_refused(tmp_path):
    envs = wrappers.NormalizeObservation(make_vec("CartPole-v1"))
    wrappers.NormalizeObservation(make_vec("Pendulum-v1")).save(tmp_path / "other")
    np.savez(tmp_path / "newer.npz", version=2)
    np.savez(tmp_path / "foreign.npz", mean=0)
    np.savez(tmp_path / "code.npz", version=np.array([print], object))
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:99])
    for name, message in [
        ("other", r"\(3,\)"),
        ("newer.npz", "version 2"),
        ("foreign.npz", "not a file of statistics"),
        ("code.npz", "damaged"),
        ("cut", "damaged"),
    ]:
        with pytest.raises(ValueError, match=message):
            envs.load(tmp_path / name)
    assert not envs.obs_rms.mean.any()


def stored_stack():
    """The stored files were taken from this, which has every wrapper that keeps state."""
    envs = wrappers.StickyAction(make_vec("Pendulum-v1", 2, exact=True), 0.5)
    envs = wrappers.ClipReward(wrappers.TimeLimit(wrappers.RepeatAction(envs, 2), 9), -30)
    envs = wrappers.BackwardReturn(
        wrappers.TimeAwareObservation(wrappers.DelayObservation(envs, 1))
    )
    envs = usual_stack(wrappers, wrappers.FrameStackObservation(envs, 2))
    envs.reset(seed=42)
    play(envs, [np.full((2, 1), np.sin(step), np.float32) for step in range(13)])
    return envs


@pytest.mark.parametrize("form", ["pickle", "snapshots"])
def test_a_stored_version_1(form):
    folder, live = STORED / "wrappers-1", stored_stack()
    if form == "pickle":
        envs = pickle.loads(gzip.decompress((folder / "stack.pickle.gz").read_bytes()))
    else:
        envs = stored_stack()
        envs.reset(seed=1)
        envs.restore([(folder / f"env-{env}.bin").read_bytes() for env in range(2)])
        envs.load(folder / "rewards.npz")
        envs.env.load(folder / "observations.npz")
    pair = BesideGymnasium(envs, live, 1e-5)
    for actions in random_actions(live, 20):
        pair.step(actions)
    assert pair.played.truncations == 4


@pytest.mark.parametrize("stack_first", [False, True])
def test_normalising_and_stacking_in_either_order(stack_first):
    steps = [wrappers.NormalizeObservation, lambda envs: wrappers.FrameStackObservation(envs, 3)]
    envs = make_vec("CartPole-v1", 4, autoreset_mode="SameStep", max_episode_steps=5)
    for wrap in steps[:: -1 if stack_first else 1]:
        envs = wrap(envs)
    envs.reset(seed=0)
    observations, *_, info = play(envs, random_actions(envs, 5))[-1]
    assert observations in envs.observation_space
    assert all(
        each in envs.single_observation_space and each.shape == (3, 4) for each in info["final_obs"]
    )


@pytest.mark.parametrize(("duration", "share"), [(1, 0.25), (3, 0.5), ((1, 3), 0.4)])
def test_sticky_actions_repeat_as_often_as_gymnasiums(counter, duration, share):
    envs = wrappers.StickyAction(make_vec(counter, 500), 0.25, duration)
    env = gymnasium.wrappers.StickyAction(gymnasium.make(counter), 0.25, duration)
    envs.reset(seed=0)
    env.reset(seed=0)
    # The counter pays the action that it was given.
    ours = np.array([envs.step(np.full(500, step % 10))[1] for step in range(60)])
    theirs = np.array([env.step(step % 10)[1] for step in range(10_000)])
    assert not ours[0].any()
    assert np.mean(ours[10:] == ours[9:-1]) == pytest.approx(share, abs=0.02)
    assert np.mean(theirs[1:] == theirs[:-1]) == pytest.approx(share, abs=0.03)


def test_sticky_actions_give_the_same_episodes_in_every_mode(counter, mode):
    def episodes(autoreset):
        envs = wrappers.StickyAction(
            make_vec(counter, autoreset_mode=autoreset, max_episode_steps=4), 0.6
        )
        envs.reset(seed=5)
        taken = []
        for _ in range(12):
            taken.append([play(envs, [[action]])[0][1][0] for action in (1, 2, 3, 4)])
            if envs.autoreset_mode.value == "NextStep":
                envs.step([9])
        return taken

    taken = episodes(mode)
    assert taken == episodes("SameStep")
    assert {each[0] for each in taken} == {1}
    assert len({tuple(each) for each in taken}) > 2


def test_unified_dtypes(mode):
    case = gallery("UnifyDtypes", NESTED)
    envs, bare = case.wrap(case.bare(3, autoreset_mode=mode)), case.bare(3, autoreset_mode=mode)
    actions = random_actions(envs, 15)
    assert actions[0].dtype == np.int32
    results = (
        [each.reset(seed=0), *play(each, actions)] for each in (wrappers.CheckSpaces(envs), bare)
    )
    for ours, theirs in zip(*results, strict=True):
        assert_same(ours[0]["arm"], theirs[0]["arm"].astype(np.float32))
        assert_same(ours[0]["keys"], tuple(each.astype(np.int32) for each in theirs[0]["keys"]))


def test_the_space_check_names_the_env():
    envs = wrappers.CheckSpaces(make_vec("Pendulum-v1", 3))
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="action of env 2 is"):
        envs.step([[0], [0], [2.5]])
    envs.set_attr("max_speed", 99)
    envs.set_attr("state", [[0, 0], [0, 50], [0, 0]])
    with pytest.raises(ValueError, match="observation of env 1 is"):
        envs.step(np.zeros((3, 1)))


def test_infos_as_a_list_equal_gymnasiums(mode):
    case = gallery("DictInfoToList", NESTED)
    ours, theirs = (
        each.DictInfoToList(case.bare(3, autoreset_mode=mode)) for each in (wrappers, gymnasiums)
    )
    actions = random_actions(ours, 15)
    assert_same(*([each.reset(seed=0), *play(each, actions)] for each in (ours, theirs)))


@pytest.mark.parametrize("name", ["Observation", "Action", "Reward"])
def test_a_single_env_wrapper_vectorised(name):
    kwargs = {"Observation": {"observation_space": None}, "Action": {"action_space": None}}.get(
        name, {}
    )
    ours, theirs = (
        getattr(each, f"VectorizeTransform{name}")(
            make_vec("Pendulum-v1", 3),
            getattr(gymnasium.wrappers, f"Transform{name}"),
            func=np.negative,
            **kwargs,
        )
        for each in (wrappers, gymnasiums)
    )
    actions = random_actions(ours, 10)
    assert_same(*([each.reset(seed=0), *play(each, actions)] for each in (ours, theirs)))


def test_atari_frames_resized_and_grey_with_ale_pys_dense_finals():
    def bare():
        return make_vec(
            "ALE/Pong-v5",
            2,
            autoreset_mode="SameStep",
            max_episode_steps=3,
            stack_num=None,
            grayscale=False,
        )

    envs, plain = wrappers.GrayscaleObservation(bare()), bare()
    for each in (envs, plain):
        each.reset(seed=0)
    ours, theirs = (play(each, [[0, 0]] * 3)[-1][-1]["final_obs"][1] for each in (envs, plain))
    assert_same(ours, (theirs * [0.2125, 0.7154, 0.0721]).sum(-1).astype(np.uint8))


@pytest.mark.thorough
def test_videos_of_chosen_envs(tmp_path, mode):
    bare = make_vec(
        "CartPole-v1", 50, autoreset_mode=mode, render_mode="rgb_array", max_episode_steps=4
    )
    envs = wrappers.RecordVideo(
        bare,
        tmp_path,
        episode_trigger=lambda episode: episode != 1,
        env_ids=[7, 30],
        name_prefix="a b;c",
    )
    envs.reset(seed=0)
    first = np.hstack(bare.render([7, 30]))
    play(envs, random_actions(envs, 11))
    envs.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a b;c-episode-0.mp4",
        "a b;c-episode-2.mp4",
    ]
    about, *frames = imageio_ffmpeg.read_frames(tmp_path / "a b;c-episode-0.mp4")
    assert (about["size"], about["fps"], len(frames)) == (
        (1200, 400),
        50,
        4 if mode.value == "SameStep" else 5,
    )
    assert np.abs(np.frombuffer(frames[0], np.uint8).astype(int) - first.ravel()).mean() < 3


@pytest.mark.parametrize("arguments", [{}, {"backend": "process"}, {"id": "ALE/Pong-v5"}])
def test_rendering_chosen_envs(arguments):
    envs = make_vec(**{"id": "CartPole-v1", **arguments}, num_envs=3, render_mode="rgb_array")
    envs.reset(seed=0)
    assert_same(envs.render([2, 0]), envs.render()[::-2])
