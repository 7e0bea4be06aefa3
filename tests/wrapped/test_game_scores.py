"""Statistics of Atari games are those of whole games, unclipped."""

import ale_py
import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch.adapters import to_dm_env, to_sb3
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.evaluation import evaluate_policy
from support import assert_same

gymnasium.register_envs(ale_py)

# Its points come in tens, and a player who only moves and fires loses three lives quickly.
GAME = "ALE/Galaxian-v5"


class Cycle:
    def __init__(self):
        self.steps = 0

    def predict(self, observations, **_):
        self.steps += 1
        return np.full(len(observations), 1 + self.steps // 5 % 5), None


def games_in(envs, steps=900):
    """The scores and lengths that env 0 reports, and those of its info."""
    reported, true, length, was_last, policy = [], [], 0, False, Cycle()
    envs.reset(seed=0)
    for _ in range(steps):
        *_, terminated, truncated, info = envs.step(policy.predict([0])[0])
        if "episode" in info:
            reported.append((info["episode"]["r"][0], info["episode"]["l"][0]))
        length += not was_last
        was_last = (
            envs.metadata["autoreset_mode"].value == "NextStep" and (terminated | truncated)[0]
        )
        last = info.get("final_info", info)
        if last.get("game_over", [False])[0]:
            true.append((last["score"][0], length))
            length = 0
    return reported, true


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "preset", ["ale", "deepmind", pytest.param("rllib", marks=pytest.mark.slow)]
)
def test_every_preset_that_clips_or_ends_at_a_lost_life(preset, autoreset):
    def recorded(score_info, **arguments):
        envs = make_vec(GAME, preset=preset, autoreset_mode=autoreset, score_info=score_info)
        return games_in(wrappers.RecordEpisodeStatistics(envs, **arguments))

    reported, true = recorded(True)
    assert reported == true == recorded(False)[0]
    assert true and true[0][0] >= 100
    assert recorded(True, whole_games=False)[0] != true


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("arguments", "wrap"),
    [
        ({"reward_clipping": True}, lambda envs: envs),
        ({"life_loss_info": True}, lambda envs: envs),
        ({}, lambda envs: wrappers.ClipReward(envs, -1, 1)),
        pytest.param({}, wrappers.NormalizeReward, marks=pytest.mark.slow),
        pytest.param({}, gymnasium.wrappers.vector.NormalizeReward, marks=pytest.mark.slow),
    ],
)
def test_options_and_reward_wrappers_change_no_score(arguments, wrap, autoreset):
    def recorded(wrap, **arguments):
        envs = make_vec(GAME, obs_type="ram", autoreset_mode=autoreset, **arguments)
        return games_in(wrappers.RecordEpisodeStatistics(wrap(envs)))[0]

    assert recorded(wrap, **arguments) == recorded(lambda envs: envs) != []


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
def test_a_wrappers_time_limit_ends_the_game_and_each_env_has_its_own_score(autoreset):
    def recorded(**arguments):
        envs = make_vec(
            GAME, 3, obs_type="ram", autoreset_mode=autoreset, batch_size=2, **arguments
        )
        envs = wrappers.RecordEpisodeStatistics(
            wrappers.TimeLimit(wrappers.RepeatAction(envs, 2), 40)
        )
        envs.async_reset(seed=0)
        games = {}
        while len(games) < 3:
            info = envs.recv()[4]
            for row in np.flatnonzero(info.get("_episode", ())):
                games.setdefault(
                    info["env_id"][row], (info["episode"]["r"][row], info["episode"]["l"][row])
                )
            envs.send(1 + info["env_id"] * 2 % 5, info["env_id"])
        return games

    expected = recorded()
    assert recorded(reward_clipping=True) == expected
    assert len(set(expected.values())) > 1


def test_without_autoreset_the_game_ends_with_its_first_life():
    envs = make_vec("ALE/Asterix-v5", preset="deepmind", autoreset_mode="Disabled")
    envs = wrappers.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    policy = Cycle()
    while not (result := envs.step(policy.predict([0])[0]))[2][0]:
        pass
    assert result[4]["episode"]["r"] == result[4]["score"] > 10


def scores_of(envs, episodes=2):
    envs.seed(0)
    return evaluate_policy(Cycle(), envs, episodes, return_episode_rewards=True)[0]


@pytest.mark.filterwarnings("error:Evaluation environment is not wrapped")
def test_evaluate_policy_gives_the_scores_of_make_atari_env():
    game = "AsterixNoFrameskip-v4"
    expected = scores_of(make_atari_env(game, 1))
    assert min(expected) >= 100
    for autoreset in ("NextStep", "SameStep"):
        for module in (None, wrappers, gymnasium.wrappers.vector):
            envs = make_vec(game, preset="deepmind", autoreset_mode=autoreset)
            envs = module.RecordEpisodeStatistics(envs) if module else envs
            # Gymnasium's wrapper hides the autoreset step that carries a game on.
            if module is not gymnasium.wrappers.vector or autoreset == "SameStep":
                assert scores_of(to_sb3(envs)) == expected


def test_evaluate_policy_ends_where_a_game_cannot_be_carried_on():
    def make(**arguments):
        return make_vec("ALE/Asterix-v5", preset="deepmind", **arguments)

    hidden = wrappers.RecordEpisodeStatistics(gymnasium.vector.VectorWrapper(make()))
    assert scores_of(to_sb3(hidden)) == scores_of(to_sb3(make(autoreset_mode="Disabled")))


@pytest.mark.parametrize("arguments", [{"reward_clipping": True}, {"life_loss_info": True}])
def test_to_sb3_plays_and_scores_the_same_game_under_an_option(arguments, mode):
    ours = to_sb3(make_vec(GAME, obs_type="ram", autoreset_mode=mode, **arguments))
    plain = to_sb3(wrappers.RecordEpisodeStatistics(make_vec(GAME, obs_type="ram")))
    assert scores_of(ours, 1) == scores_of(plain, 1)


def test_sb3s_logger_is_given_the_games_scores():
    envs = make_vec(GAME, obs_type="ram", reward_clipping=True, max_episode_steps=100)
    agent = PPO("MlpPolicy", to_sb3(envs), n_steps=128, n_epochs=1, seed=0, device="cpu")
    [episode] = agent.learn(128).ep_info_buffer
    assert (episode["l"], episode["r"] % 10) == (100, 0)
    assert episode["r"] >= 30


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
def test_wrappers_do_not_take_a_reported_life_for_a_reset(autoreset):
    def played(**arguments):
        envs = make_vec(GAME, obs_type="ram", autoreset_mode=autoreset, **arguments)
        envs = wrappers.TransformReward(wrappers.StickyAction(envs, 0.5), lambda each: each + 1)
        envs = wrappers.FrameStackObservation(wrappers.TimeLimit(envs, 400), 3)
        envs.reset(seed=0)
        return [envs.step([1 + step // 5 % 5])[:4] for step in range(420)]

    ours, plain = played(life_loss_info=True), played()
    assert sum(each[2] for each in ours) > sum(each[2] for each in plain)
    assert_same([(*each[:2], each[3]) for each in ours], [(*each[:2], each[3]) for each in plain])


def test_to_dm_env_gives_a_reported_life_no_discount_in_the_middle_of_its_game():
    env = to_dm_env(make_vec(GAME, obs_type="ram", life_loss_info=True), seed=0)
    while (step := env.step([1])).discount[0]:
        pass
    assert step.mid()[0] and env.step([1]).mid()[0]
