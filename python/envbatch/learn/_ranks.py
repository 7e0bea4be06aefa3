"""The processes that train one agent together, under torchrun. Alone, it all does nothing."""

import atexit
import os
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

_Value = TypeVar("_Value")


class Ranks:
    """Every rank must make the same calls in the same order."""

    def __init__(self, device: torch.device | None = None) -> None:
        """With a device, joins the others."""
        self.rank, self.count = 0, 1
        if device is None:
            return
        if not distributed.is_initialized():
            if "WORLD_SIZE" not in os.environ:
                raise RuntimeError("data_parallel needs the program to be started by torchrun.")
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            atexit.register(_leave)
        if device.type == "cuda" and device.index is not None:
            torch.cuda.set_device(device)
        self.rank, self.count = distributed.get_rank(), distributed.get_world_size()

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def average(self, tensor: Tensor) -> Tensor:
        """In place."""
        if self.count > 1:
            distributed.all_reduce(tensor)
            tensor /= self.count
        return tensor

    def broadcast(self, tensor: Tensor) -> None:
        """Gives it the leader's values."""
        if self.count > 1:
            distributed.broadcast(tensor, 0)

    def concatenate(self, rows: Tensor) -> Tensor:
        """Everyone's, which have one shape."""
        if self.count == 1:
            return rows
        parts = [torch.empty_like(rows) for _ in range(self.count)]
        distributed.all_gather(parts, rows.contiguous())
        return torch.cat(parts)

    def gather(self, value: _Value) -> list[_Value]:
        values = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def together(self, work: Callable[[], _Value]) -> _Value:
        """If the work fails on one rank, it raises on all, so that none waits for ever."""
        result: Any = None
        try:
            result = work()
        except BaseException as error:
            self.gather(f"Rank {self.rank} stopped: {error!r}")
            raise
        for problem in filter(None, self.gather("")):
            raise RankStopped(problem)
        return result  # type: ignore[no-any-return]


class RankStopped(RuntimeError):
    pass


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
