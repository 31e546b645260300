"""Whole training steps in PyTorch, and their memory."""

import gc
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import nn

from cases import shape_label
from dccrn import Dccrn
from graphs import capturable_istft
from models import Denoiser, Fno, SpectrogramModel, negative_si_snr, relative_l2
from workloads import real_input

LEAST_BATCH = 2


@dataclass(frozen=True)
class Step:
    """One row. Its fields are the request to the Burn half."""

    model: str
    shape: tuple[int, int]
    # DCCRN has one size.
    width: int = 0

    group = "step"

    @property
    def label(self) -> str:
        return f"{self.model} on {shape_label(self.shape)}"

    def smaller(self) -> "Step | None":
        """With half the batch, or else half of DCCRN's long signals, in a whole number of its hops."""
        batch, length = self.shape
        if batch > LEAST_BATCH:
            return replace(self, shape=(batch // 2, length))
        return replace(self, shape=(batch, length // 2)) if self.model == "dccrn" and length % 400 == 0 else None

    def network(self) -> nn.Module:
        """On the CPU, with the same weights each time."""
        torch.manual_seed(0)
        return Dccrn() if self.model == "dccrn" else (Fno if self.model == "fno" else Denoiser)(self.width)

    def torch_call(self, device: torch.device, capturable: bool = False) -> Callable[[], None]:
        """The call trains a new network by one step."""
        model, loss = self.network().to(device), relative_l2 if self.model == "fno" else negative_si_snr
        if capturable and isinstance(model, SpectrogramModel):
            model.istft = capturable_istft
        optimizer = torch.optim.Adam(model.parameters(), 1e-4, capturable=capturable)
        signals, targets = (real_input(stream, list(self.shape), device) for stream in range(2))

        def train() -> None:
            optimizer.zero_grad()
            loss(model(signals), targets).backward()
            optimizer.step()

        return train


STEPS = [Step("fno", (8, 256), 16), Step("denoiser", (16, 8192), 12), Step("dccrn", (8, 64000))]


@dataclass(frozen=True)
class Memory:
    """In bytes."""

    in_use: int
    reserved: int

    def __str__(self) -> str:
        return f"{self.in_use / 2**20:.1f} in use, {self.reserved / 2**20:.0f} reserved"


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def peak_memory(step: Step, device: torch.device) -> Memory:
    """Of a step on a GPU, with the model, its inputs and Adam's state, but less what earlier rows left behind."""
    release_memory()
    before = Memory(torch.cuda.memory_allocated(), torch.cuda.memory_reserved())
    train = step.torch_call(device)
    # In the first step, cuDNN tries algorithms with large workspaces.
    train()
    release_memory()
    torch.cuda.reset_peak_memory_stats()
    train()
    return Memory(torch.cuda.max_memory_allocated() - before.in_use, torch.cuda.max_memory_reserved() - before.reserved)
