"""Whole training steps in PyTorch, and their memory."""

import gc
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn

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

    def torch_call(self, device: torch.device, capturable: bool = False, batch: Sequence[Tensor] = ()) -> Callable[[], None]:
        """The call trains a new network by one step, on whatever `batch` then holds."""
        model, loss = self.network().to(device), relative_l2 if self.model == "fno" else negative_si_snr
        if capturable and isinstance(model, SpectrogramModel):
            model.istft = capturable_istft
        optimizer = torch.optim.Adam(model.parameters(), 1e-4, capturable=capturable)
        signals, targets = batch or (real_input(stream, list(self.shape), device) for stream in range(2))

        def train() -> None:
            optimizer.zero_grad()
            loss(model(signals), targets).backward()
            optimizer.step()

        return train


STEPS = [Step("fno", (8, 256), 16), Step("denoiser", (16, 8192), 12), Step("dccrn", (8, 64000))]


@contextmanager
def saved_weights(step: Step) -> Iterator[tuple[str, Tensor]]:
    """A file of the untrained network's weights, and its output."""
    from safetensors.torch import save_file

    network = step.network()
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        weights = str(Path(folder) / "weights.safetensors")
        save_file(network.state_dict(), weights)
        # On the CPU, since cuFFT's inverse is undefined unless the edge bins are real.
        yield weights, network(real_input(0, list(step.shape), torch.device("cpu")))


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
