import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch.learn import EnvReturn, InitialValue, Run, SoftOPC, TDError
from envbatch.replay import Dataset
from learning_support import command, random_play, small, train_briefly


class Pushing:
    def predict(self, observations):
        return np.ones(len(observations), int)


@pytest.fixture(scope="module")
def agent():
    return train_briefly(small("DQN", gamma=0.9, reward_scaler={"name": "multiply", "factor": 2}))


@pytest.mark.parametrize("num_envs", [3, 7])
def test_returns_are_those_of_one_episode_for_each_seed(mode, num_envs):
    def alone(seed):
        env, total = gymnasium.make("CartPole-v1"), 1
        env.reset(seed=seed)
        while not env.step(1)[2]:
            total += 1
        return total

    envs = make_vec("CartPole-v1", num_envs, autoreset_mode=mode)
    expected = [alone(seed) for seed in range(5, 12)]
    assert EnvReturn(envs, 7, seed=5).returns(Pushing()).tolist() == expected
    assert EnvReturn("CartPole-v1", 7, seed=5)(Pushing()) == np.mean(expected)
    assert len(set(expected)) > 1


def test_an_endless_episode_is_cut_short():
    class Stuck:
        def predict(self, observations):
            return np.full(len(observations), 3)

    assert EnvReturn("CliffWalking-v1", 2, max_steps=40)(Stuck()) == -40


def test_an_atari_score_is_of_a_whole_game_unclipped():
    def score(**options):
        envs = make_vec("ALE/SpaceInvaders-v5", 1, repeat_action_probability=0, **options)
        return EnvReturn(envs, 1)(Pushing())

    true_score = score(reward_clipping=False, episodic_life=False)
    assert score(reward_clipping=True, episodic_life=True) == true_score > 100


@pytest.mark.parametrize(("algorithm", "mode"), [("PPO", "NextStep"), ("DQN", "SameStep")])
def test_training_reports_whole_unclipped_games(algorithm, mode):
    def make(**options):
        ram = {"obs_type": "ram", "frameskip": 16, "autoreset_mode": mode}
        return make_vec("ALE/SpaceInvaders-v5", 1, **ram, **options)

    def note(actions):
        taken.append(actions.copy())
        return actions

    taken, seen = [], []
    envs = wrappers.TransformAction(make(reward_clipping=True, life_loss_info=True), note)
    agent = small(algorithm, observation_scaler="pixel")
    seed = agent._seeds()[0]
    agent.fit_online(envs, 400, on_update=seen.append)

    twin, total, scores = make(), 0, []
    twin.reset(seed=seed)
    for actions in taken:
        _, reward, terminated, *_ = twin.step(actions)
        total += reward[0]
        if terminated[0]:
            scores.append(total)
            total = 0
    assert seen[-1].mean_return == np.mean(scores) > 20


def test_the_commands_report_whole_unclipped_games(tmp_path, capsys):
    def last_number():
        return float(capsys.readouterr().out.splitlines()[line].split()[-1])

    ram = "ALE/SpaceInvaders-v5 --env-arg obs_type=ram frameskip=16 --steps 400 --num-envs 1"
    line, scores = 0, []
    for clips in (False, True):
        command(f"collect {ram} --env-arg reward_clipping={clips} --out", tmp_path / str(clips))
        scores.append(last_number())
    games = [each for each in Dataset(tmp_path / "False").episodes() if each.terminated]
    assert scores == [pytest.approx(np.mean([each.rewards.sum() for each in games]), abs=0.1)] * 2

    line, options = -1, {"obs_type": "ram", "frameskip": 16}
    envs = make_vec("ALE/SpaceInvaders-v5", 1, reward_clipping=True, episodic_life=True, **options)
    agent = small("PPO").fit_online(envs, 8)
    agent._network.actor.last.bias.data[1] = 100  # it always fires
    agent.save(tmp_path / "run")
    command("eval --episodes 1", tmp_path / "run")
    plain = gymnasium.make_vec("ALE/SpaceInvaders-v5", 1, "sync", **options)
    assert last_number() == EnvReturn(plain, 1)(agent) > 20


def test_ale_pys_own_envs_are_scored_unclipped():
    theirs = gymnasium.make_vec("ALE/SpaceInvaders-v5", 1, max_num_frames_per_episode=1200)
    assert EnvReturn(theirs, 1)(Pushing()) > 20
    with pytest.warns(UserWarning, match="mean_return adds up their clipped"):
        small("PPO", conv_channels=[1, 1, 1]).fit_online(theirs, 1)


def test_scores_on_a_dataset_follow_their_definitions(agent):
    data = random_play("CartPole-v1")
    errors, firsts, taken = [], [], {True: [], False: []}
    for episode in data.episodes():
        firsts.append(agent.predict_value(episode.observations[0]))
        for time, action in enumerate(episode.actions):
            value = agent.predict_value(episode.observations[time], action)
            is_over = episode.terminated and time == len(episode) - 1
            following = 0 if is_over else agent.predict_value(episode.observations[time + 1])
            errors.append(value - 2 * episode.rewards[time] - 0.9 * following)
            if episode.terminated or episode.truncated:
                taken[len(episode) >= 18].append(value)
    assert TDError(data)(agent) == pytest.approx(np.square(errors).mean(), rel=1e-4)
    assert InitialValue(data)(agent) == pytest.approx(np.mean(firsts), rel=1e-4)
    gap = np.mean(taken[True]) - np.mean(taken[True] + taken[False])
    assert SoftOPC(data, 18)(agent) == pytest.approx(gap, rel=1e-3)
    with pytest.raises(ValueError, match="return of 99 or more"):
        SoftOPC(data, 99)(agent)


def test_evaluators_run_on_their_schedule_and_at_the_end():
    seen = []
    run = Run(evaluators={"steps": lambda agent: agent.steps}, evaluate_every=64)
    train_briefly(small("PPO"), on_update=seen.append, run=run)
    assert [each.metrics.get("eval/steps") for each in seen] == [None, 64, None, 128, 160]
