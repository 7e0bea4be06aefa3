"""PPO as one compiled JAX program, envs included: python ppo_in_jax.py [STEPS] [ID]

The id is CartPole-v1, or one of MuJoCo's such as HalfCheetah-v5, which gets fast physics.
"""

import itertools
import sys
import time

import envbatch
import gymnasium
import jax
import jax.numpy as jnp
from envbatch.adapters import to_jax

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
ENV_ID = sys.argv[2] if len(sys.argv) > 2 else "CartPole-v1"
NUM_ENVS, ROLLOUT, EPOCHS, MINIBATCHES = 128, 32, 4, 8
RATE, GAMMA, LAMBDA, CLIP = 1e-3, 0.99, 0.95, 0.2
UPDATES = max(STEPS // (NUM_ENVS * ROLLOUT), 1)

physics = {"physics": "fast"} if "mujoco" in gymnasium.spec(ENV_ID).entry_point else {}
envs = to_jax(envbatch.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="SameStep", **physics))
space = envs.single_action_space
IS_DISCRETE = isinstance(space, gymnasium.spaces.Discrete)


def layers(key, outputs, last_gain):
    sizes = itertools.pairwise([*envs.single_observation_space.shape, 64, 64, outputs])
    gains, keys = [1.0, 1.0, last_gain], jax.random.split(key, 3)
    return [
        (gain * jax.random.normal(each, size) / size[0] ** 0.5, jnp.zeros(size[1]))
        for size, gain, each in zip(sizes, gains, keys, strict=True)
    ]


def forward(network, inputs):
    for weights, biases in network[:-1]:
        inputs = jnp.tanh(inputs @ weights + biases)
    return inputs @ network[-1][0] + network[-1][1]


def sample(params, inputs, key):
    outputs = forward(params["actor"], inputs)
    if IS_DISCRETE:
        return jax.random.categorical(key, outputs)
    return outputs + jnp.exp(params["log_std"]) * jax.random.normal(key, outputs.shape)


def log_probability(params, inputs, actions):
    outputs = forward(params["actor"], inputs)
    if IS_DISCRETE:
        return (jax.nn.log_softmax(outputs) * jax.nn.one_hot(actions, space.n)).sum(-1)
    return jax.scipy.stats.norm.logpdf(actions, outputs, jnp.exp(params["log_std"])).sum(-1)


def value(params, inputs):
    """The network gives a reward for each step, which is nearer to 1 than a return is."""
    return forward(params["critic"], inputs)[..., 0] / (1 - GAMMA)


def loss(params, batch):
    inputs, actions, before, advantages, returns = batch
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratios = jnp.exp(log_probability(params, inputs, actions) - before)
    gain = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    return ((value(params, inputs) - returns) ** 2).mean() - gain.mean()


def adam_step(learner, batch):
    params, first, second, count = learner
    gradients, count = jax.grad(loss)(params, batch), count + 1
    first = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, first, gradients)
    second = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * new**2, second, gradients)
    rate = RATE * (1 - count / (UPDATES * EPOCHS * MINIBATCHES + 1))
    rate *= jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    params = jax.tree.map(lambda x, m, v: x - rate * m / (v**0.5 + 1e-8), params, first, second)
    return (params, first, second, count), None


def update(carry, key):
    learner, (mean, variance, count), players = carry
    params, (play_key, shuffle_key) = learner[0], jax.random.split(key)

    def scaled(observations):
        return ((observations - mean) / jnp.sqrt(variance + 1e-8)).clip(-10, 10)

    def play(players, key):
        state, seen, running, latest = players
        actions = sample(params, scaled(seen), key)
        bounded = actions if IS_DISCRETE else actions.clip(space.low, space.high)
        state, observations, rewards, terminated, truncated, info = envs.step(state, bounded)
        ended, running = terminated | truncated, running + rewards
        players = state, observations, running * ~ended, jnp.where(ended, running, latest)
        # An episode that was only cut short is worth what its last observation is.
        target = rewards + GAMMA * ~terminated * value(params, scaled(info["final_obs"]))
        return players, (seen, actions, target, ended)

    def look_back(later, step):
        advantage = step[0] + GAMMA * LAMBDA * ~step[1] * later
        return advantage, advantage

    players, rollout = jax.lax.scan(play, players, jax.random.split(play_key, ROLLOUT))
    seen, actions, targets, ended = rollout
    inputs = scaled(seen)
    values, before = value(params, inputs), log_probability(params, inputs, actions)
    steps = targets - values, ended
    _, advantages = jax.lax.scan(look_back, jnp.zeros(NUM_ENVS), steps, reverse=True)

    size, keys = NUM_ENVS * ROLLOUT, jax.random.split(shuffle_key, EPOCHS)
    orders = jax.vmap(lambda key: jax.random.permutation(key, size))(keys)
    rows = orders.reshape(EPOCHS * MINIBATCHES, -1)
    parts = inputs, actions, before, advantages, advantages + values
    batches = [part.reshape(size, *part.shape[2:])[rows] for part in parts]
    learner, _ = jax.lax.scan(adam_step, learner, batches)

    share, shift = 1 / (count + 1), seen.mean((0, 1)) - mean
    variance = (1 - share) * (variance + share * shift**2) + share * seen.var((0, 1))
    return (learner, (mean + share * shift, variance, count + 1), players), None


@jax.jit
def train(key):
    actor_key, critic_key, env_key, key = jax.random.split(key, 4)
    outputs = space.n if IS_DISCRETE else space.shape[0]
    params = {
        "actor": layers(actor_key, outputs, 0.01),
        "critic": layers(critic_key, 1, 0.01),
        "log_std": jnp.zeros(outputs) - 0.5,
    }
    zeros = jax.tree.map(jnp.zeros_like, params)
    state, observations = envs.reset(env_key)
    statistics = jnp.zeros_like(observations[0]), jnp.ones_like(observations[0]), 0.0
    players = state, observations, jnp.zeros(NUM_ENVS), jnp.full(NUM_ENVS, jnp.nan)
    carry = (params, zeros, zeros, 0.0), statistics, players
    (_, _, (*_, latest)), _ = jax.lax.scan(update, carry, jax.random.split(key, UPDATES))
    return jnp.nanmean(latest)


start = time.perf_counter()
score = float(train(jax.random.key(0)))
print(f"mean return of each env's last episode {score:.1f}, in {time.perf_counter() - start:.0f} s")
