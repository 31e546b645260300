"""The groups `eig`, `iir` and `nufft` of `--training`. The last two have other peers than PyTorch."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from cases import INPUT, Case, ShapedCase, complex_operand, real_operand, shape_label
from linalg import Factorisation

TOLERANCE = 1e-4
# Of a transform's values, as in `science.rs`.
CHECKED = 90


class Eig(Factorisation):
    conditioning = 1e-3

    @property
    def group(self) -> str:
        return "eig" if self.batch > 1 else "eig-single"


@dataclass(frozen=True)
class Iir(ShapedCase):
    """Four biquads, timed forward against CuPy on a GPU and SciPy on a CPU."""

    sections: list[list[float]]

    kind = "iir"

    @property
    def label(self) -> str:
        return f"sosfilt on {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        return [torch.tensor(self.sections, device=device), real_operand(INPUT, self.shape, device)]

    def forward(self, *operands: Tensor) -> Tensor:
        if operands[0].is_cuda:
            import cupy as arrays
            from cupyx.scipy.signal import sosfilt
        else:
            import numpy as arrays
            from scipy.signal import sosfilt
        return torch.as_tensor(sosfilt(*map(arrays.asarray, operands)), device=operands[0].device)


@dataclass(frozen=True)
class Nufft(ShapedCase):
    """Radial spokes, already sorted. `shape` is the coils and then the modes.

    A CPU is timed against `finufft`, and a GPU against the FFT of the doubled grid alone.
    """

    spokes: int
    is_adjoint: bool

    kind = "nufft"
    conditioning = 2 * TOLERANCE

    @property
    def label(self) -> str:
        return f"type {2 - self.is_adjoint} on {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        samples, directions = 2 * self.shape[1], real_operand(1, (self.spokes, 1, len(self.shape) - 1), device)
        radii = (torch.arange(samples, device=device) * (2 / samples) - 1) * math.pi
        points = (directions / directions.norm(dim=2, keepdim=True) * radii[:, None]).flatten(0, 1)
        return [points, complex_operand(INPUT, (self.batch, len(points)) if self.is_adjoint else self.shape, device)]

    def forward(self, *operands: Tensor) -> Tensor:
        """Direct sums, for only those values that are checked."""
        points, values = operands[0].double(), operands[1].flatten(1).to(torch.complex128)
        axes = [torch.arange(n, device=points.device).double() - n // 2 for n in self.shape[1:]]
        outputs, inputs = (torch.cartesian_prod(*axes), points)[:: 1 if self.is_adjoint else -1]
        result = values.new_zeros(self.batch * len(outputs))
        for at in (index * (len(result) - 1) // (CHECKED - 1) for index in range(CHECKED)):
            coil, own = divmod(at, len(outputs))
            result[at] = values[coil] @ (inputs @ outputs[own] * (1j if self.is_adjoint else -1j)).exp()
        return result

    def expected(self, device: torch.device) -> list[Tensor]:
        return [self.forward(*self.operands(device))]

    def torch_call(self, device: torch.device) -> Callable[[], list[Tensor]]:
        if device.type == "cuda":
            grid = complex_operand(INPUT, (self.batch, *(2 * n for n in self.shape[1:])), device)
            return lambda: [torch.fft.fftn(grid, dim=tuple(range(1, grid.ndim)))]
        import finufft

        points, values = self.operands(device)
        plan = finufft.Plan(2 - self.is_adjoint, self.shape[1:], self.batch, TOLERANCE, dtype="complex64")
        plan.setpts(*points.T.contiguous().numpy())
        return lambda: [torch.from_numpy(plan.execute(values.numpy()))]


def resonators() -> list[list[float]]:
    return [[0.2, 0.1, -0.1, 1.0, -2 * radius * math.cos(0.3), radius**2] for radius in (0.7, 0.8, 0.9, 0.95)]


def science_cases(seed: int | None) -> list[Case]:
    generator = random.Random(seed)

    def drawn(size: int) -> int:
        return size if seed is None else generator.randint(size - size // 3, size + size // 3)

    sizes = [(drawn(batch), drawn(n)) for batch, n in [(2048, 4), (512, 16), (64, 64), (1, 512)]]
    scans = [((drawn(16), *[drawn(320)] * 2), drawn(402)), ((1, *[drawn(128)] * 3), drawn(8192))]
    return [
        *(Eig((batch, n, n), "eig") for batch, n in sizes),
        *(Iir((drawn(lines), drawn(steps)), resonators()) for lines, steps in [(64, 160_000), (2, 2_880_000)]),
        *(Nufft(shape, spokes, is_adjoint) for shape, spokes in scans for is_adjoint in (False, True)),
    ]
