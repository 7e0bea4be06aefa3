import numpy as np
import pytest
import torch
from envbatch import make_vec, wrappers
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


@pytest.mark.parametrize("device", [*DEVICES, "meta"])
def test_buffers_on_the_host_or_the_device(device):
    envs, bare = to_torch(make_vec("Blackjack-v1", 3), device), make_vec("Blackjack-v1", 3)
    for each in (envs, bare):
        each.reset(seed=0)
    on_host, on_device = bare.allocate(), envs.allocate()
    assert_same(envs.step([1, 0, 1], out=on_host)[:4], bare.step([1, 0, 1])[:4])
    result, expected = envs.step([1, 1, 1], out=on_device), bare.step([1, 1, 1])
    assert result[1] is on_device.rewards and result[0][2].device.type == device
    if device != "meta":
        assert_same(on_cpu(result), expected)

    unfit = on_device._replace(rewards=torch.zeros(3, device=device))
    with pytest.raises(ValueError, match=r"out\.rewards must be float64"):
        envs.step([1, 1, 1], out=unfit)
    assert envs.snapshot() == bare.snapshot()


def test_arrays_that_torch_cannot_share_are_copied():
    flipped = wrappers.TransformObservation(make_vec("CartPole-v1", 2), np.fliplr)
    assert_same(on_cpu(to_torch(flipped).reset(seed=0))[0], flipped.reset(seed=0)[0].copy())


def test_a_device_that_is_not_there_is_refused_at_once():
    with pytest.raises(ValueError, match="cannot use the device 'xla'"):
        to_torch(make_vec("CartPole-v1"), "xla")
