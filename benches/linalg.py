"""The factorisations of `--training`."""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor

from cases import INPUT, WEIGHT, Case, ShapedCase, complex_operand

OPS = ("solve", "inv", "cholesky", "slogdet", "eigh", "svd")


@dataclass(frozen=True)
class Factorisation(ShapedCase):
    """Timed forward, on `[batch, n, n]`."""

    op: str

    kind = "linalg"

    @property
    def label(self) -> str:
        return f"{self.op} on {self.shape[0]}x{self.shape[1]}"

    @property
    def is_counted(self) -> bool:
        return self.batch > 1

    def operands(self, device: torch.device) -> list[Tensor]:
        uniform, n = complex_operand(INPUT, self.shape, device), self.shape[1]
        normal = torch.polar((-((1 - uniform.real) / 2).log()).sqrt(), math.pi * uniform.imag)
        if self.op == "svd":
            return [normal]
        definite = normal @ normal.mH + n * torch.eye(n, device=device)
        return [definite, complex_operand(WEIGHT, (self.batch, n, 1), device)] if self.op == "solve" else [definite]

    def forward(self, *operands: Tensor) -> Tensor:
        result = getattr(torch.linalg, self.op)(*operands)
        return result[0 if self.op == "eigh" else 1] if isinstance(result, tuple) else result

    def expected(self, device: torch.device) -> list[Tensor]:
        """Vectors have no one phase, so ours are checked by the matrix that they multiply back to."""
        return super().expected(device) + (self.operands(device) if self.op in ("eigh", "svd") else [])


def linalg_cases(seed: int | None) -> list[Case]:
    sizes = [(262144, 4), (8224, 8), (4096, 32), (1, 1024)]
    if seed is not None:
        generator = random.Random(seed)
        sizes = [tuple(generator.randrange(size // 2, 3 * size // 2) | 1 for size in both) for both in sizes[:3]]
    return [Factorisation((batch, n, n), op) for batch, n in sizes for op in OPS]
