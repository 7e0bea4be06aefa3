"""Where the networks run, and how work gets there."""

import collections
import contextlib
import gc
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from envbatch._support.trees import map_leaves
from envbatch._support.uploads import on_device

_CALLS_BEFORE_CAPTURE = 3


def find_device(device: str | torch.device) -> torch.device:
    name = str(device).strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}.")
    found = torch.device(name)
    if found.type == "cuda" and (found.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device is {name}, but torch {torch.__version__} sees {torch.cuda.device_count()} "
            "CUDA devices. Use cpu or auto."
        )
    return found


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    """In its own dtype, so that pixels cross the bus as bytes. The host does not wait."""
    return on_device(torch.from_numpy(array), device)


class GraphedFunction:
    """Replays a function of tensors as a CUDA graph, one for each set of shapes.

    The function must draw no random numbers. All that changes between calls must be on the device.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device) -> None:
        self._function, self._device = function, device
        self._calls = collections.Counter[Any]()
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, Any, Any]] = {}
        self._stream = torch.cuda.Stream(device)

    def __call__(self, *inputs: Any) -> Any:
        form: list[Any] = []
        map_leaves(lambda tensor: form.append((tensor.shape, tensor.dtype)), inputs)
        with torch.cuda.device(self._device):
            if (key := tuple(form)) not in self._graphs:
                self._calls[key] += 1
                if self._calls[key] <= _CALLS_BEFORE_CAPTURE:
                    return self._warm_up(inputs)
                graph, held = torch.cuda.CUDAGraph(), map_leaves(Tensor.clone, inputs)
                with (
                    _without_collection(),
                    torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
                ):
                    self._graphs[key] = graph, held, self._function(*held)
            graph, held, outputs = self._graphs[key]
            map_leaves(Tensor.copy_, held, inputs)
            graph.replay()
            return map_leaves(Tensor.clone, outputs)

    def release(self) -> None:
        """Frees the graphs now, whatever still refers to this object."""
        self._graphs.clear()

    def _warm_up(self, inputs: Any) -> Any:
        """A real call, in which libraries make their workspaces for the capturing stream."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            outputs = self._function(*inputs)
        torch.cuda.synchronize()
        outputs = map_leaves(Tensor.clone, outputs)
        torch.cuda.synchronize()
        return outputs


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Freeing any other graph during a capture is a CUDA error, and the user's may be garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
