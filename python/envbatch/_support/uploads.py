"""Tensors on their way to a device. It imports nothing of torch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def on_device(tensor: "torch.Tensor", device: "torch.device") -> "torch.Tensor":
    """The host does not wait for a copy to a GPU."""
    if device.type == "cuda" and tensor.is_cpu:
        # torch keeps pinned memory from being used again until the copy has finished.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
