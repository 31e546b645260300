"""The factorisations of `--training`."""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor

from cases import INPUT, WEIGHT, Case, ShapedCase, complex_operand

OPS = ("solve", "inv", "cholesky", "slogdet", "eigh", "svd")
LARGE_OPS = ("solve", "cholesky", "qr", "eigh", "svd")


@dataclass(frozen=True)
class Factorisation(ShapedCase):
    """Timed forward, on `[batch, n, n]`."""

    op: str

    kind = "linalg"

    @property
    def label(self) -> str:
        return f"{self.op} on {self.shape[0]}x{self.shape[1]}"

    def operands(self, device: torch.device) -> list[Tensor]:
        uniform, n = complex_operand(INPUT, self.shape, device), self.shape[1]
        normal = torch.polar((-((1 - uniform.real) / 2).log()).sqrt(), math.pi * uniform.imag)
        if self.op in ("qr", "svd", "eig"):
            return [normal]
        definite = normal @ normal.mH + n * torch.eye(n, device=device)
        return [definite, complex_operand(WEIGHT, (self.batch, n, 1), device)] if self.op == "solve" else [definite]

    def forward(self, *operands: Tensor) -> Tensor:
        result = getattr(torch.linalg, self.op)(*operands)
        return result[0 if self.op == "eigh" else 1] if isinstance(result, tuple) else result

    def expected(self, device: torch.device) -> list[Tensor]:
        """Vectors have no one phase, so ours are checked by the matrix that they multiply back to."""
        if self.op in ("qr", "eig"):
            return self.operands(device)
        return super().expected(device) + (self.operands(device) if self.op in ("eigh", "svd") else [])


class LargeFactorisation(Factorisation):
    group = "large"


def linalg_cases(seed: int | None) -> list[Case]:
    small, large = [(262144, 4), (8224, 8), (4096, 32)], [(256, 128), (32, 256), (4, 512), (1, 1024), (1, 2048)]
    if seed is not None:
        generator = random.Random(seed)
        small, large = ([tuple(generator.randrange(size // 2, 3 * size // 2) | 1 for size in both) for both in sizes] for sizes in (small, large))
    cases: list[Case] = [Factorisation((batch, n, n), op) for batch, n in small for op in OPS]
    return cases + [LargeFactorisation((batch, n, n), op) for batch, n in large for op in LARGE_OPS]
