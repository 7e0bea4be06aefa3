"""The wrappers that native code can stand in for, by module and name."""

from envbatch._single.known import episodes, frames, games, numbers
from envbatch._single.known.functions import ObservationFunction, RewardFunction
from envbatch._single.link import Link

_BY_MODULE: dict[str, dict[str, type[Link]]] = {
    "gymnasium.wrappers.common": {
        "OrderEnforcing": episodes.OrderEnforcing,
        "PassiveEnvChecker": episodes.PassiveEnvChecker,
        "RecordEpisodeStatistics": episodes.Statistics,
        "TimeLimit": episodes.TimeLimit,
    },
    "gymnasium.wrappers.transform_action": {
        "ClipAction": numbers.ClipAction,
        "RescaleAction": numbers.RescaleAction,
    },
    "gymnasium.wrappers.transform_observation": {
        "DtypeObservation": numbers.Recast,
        "FlattenObservation": numbers.Flatten,
        "GrayscaleObservation": frames.Grey,
        "RescaleObservation": numbers.RescaleObservation,
        "ReshapeObservation": numbers.Reshape,
        "ResizeObservation": frames.Resize,
        "TransformObservation": ObservationFunction,
    },
    "gymnasium.wrappers.transform_reward": {
        "ClipReward": numbers.ClipReward,
        "TransformReward": RewardFunction,
    },
    "gymnasium.wrappers.stateful_observation": {
        "FrameStackObservation": frames.FrameStack,
        "MaxAndSkipObservation": frames.MaxAndSkip,
        "NormalizeObservation": numbers.NormalizeObservation,
    },
    "gymnasium.wrappers.stateful_action": {"RepeatAction": frames.RepeatAction},
    "gymnasium.wrappers.stateful_reward": {"NormalizeReward": numbers.NormalizeReward},
    "gymnasium.wrappers.atari_preprocessing": {"AtariPreprocessing": games.Preprocessing},
    "stable_baselines3.common.monitor": {"Monitor": episodes.Monitor},
    "stable_baselines3.common.atari_wrappers": {
        "AtariWrapper": episodes.PassThrough,
        "ClipRewardEnv": numbers.RewardSign,
        "EpisodicLifeEnv": games.EpisodicLife,
        "FireResetEnv": games.FireReset,
        "MaxAndSkipEnv": frames.MaxAndSkip,
        "NoopResetEnv": games.NoopReset,
        "StickyActionEnv": games.StickyActions,
        "WarpFrame": frames.Warp,
    },
}

# The families add those of their own packages.
WRAPPER_LINKS = {
    f"{module}:{name}": link for module, links in _BY_MODULE.items() for name, link in links.items()
}
