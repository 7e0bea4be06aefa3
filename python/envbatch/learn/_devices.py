"""Where the networks run."""

import re

import torch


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
