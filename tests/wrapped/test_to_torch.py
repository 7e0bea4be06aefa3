import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch.adapters import to_torch
from support import DEVICES, assert_same, play, random_actions
from wrapper_cases import NESTED, gallery


def on_cpu(value):
    if isinstance(value, dict):
        return {key: on_cpu(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(on_cpu, value))
    if isinstance(value, np.ndarray):
        assert value.dtype == object
        return np.fromiter(map(on_cpu, value), object, len(value))
    return value.cpu().numpy() if isinstance(value, torch.Tensor) else value


@pytest.mark.parametrize("device", DEVICES)
def test_to_torch_gives_the_same_numbers_and_keeps_them(device, mode):
    case = gallery("", NESTED)
    envs = to_torch(case.bare(3, autoreset_mode=mode), device)
    bare = case.bare(3, autoreset_mode=mode)
    actions = random_actions(bare, 30)
    tensors = [torch.tensor(each, device=device) for each in actions]
    results = [envs.reset(seed=0), *play(envs, tensors)]
    assert results[1][1].device.type == device
    assert_same(on_cpu(results), [bare.reset(seed=0), *play(bare, actions)])


def test_to_torch_copies_nothing_on_the_cpu_and_is_asynchronous_too():
    envs = to_torch(make_vec("CartPole-v1", 8, copy=False, batch_size=4))
    envs.reset()
    actions = torch.zeros(8, requires_grad=True)
    assert envs.step(actions)[0].data_ptr() == envs.unwrapped.step([0] * 8)[0].ctypes.data
    envs.send(actions)
    observations, *_, info = envs.recv()
    envs.send(actions[:4], info["env_id"])
    assert observations.shape == (4, 4)
