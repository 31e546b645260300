"""What the rows of `--training` that time one layer have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from workloads import real_input

Shape = tuple[int, ...]

# Each tensor's values come from streams of its own, as in `passes.rs`.
INPUT, WEIGHT, GRADIENT, BIAS = range(4)


def real_operand(operand: int, shape: Shape, device: torch.device) -> Tensor:
    return real_input(2 * operand, list(shape), device)


def complex_operand(operand: int, shape: Shape, device: torch.device) -> Tensor:
    return torch.complex(real_operand(operand, shape, device), real_input(2 * operand + 1, list(shape), device))


def gradient_like(output: Tensor) -> Tensor:
    return (complex_operand if output.is_complex() else real_operand)(GRADIENT, tuple(output.shape), output.device)


def shape_label(shape: Shape) -> str:
    return "x".join(map(str, shape))


@dataclass(frozen=True)
class Case(ABC):
    """One row. Its fields are the request to the Burn half."""

    # The name of that request.
    kind = "layer"
    # Whether PyTorch's result is well defined only on the CPU.
    is_checked_on_cpu = False
    # How far rounding alone can move the result.
    conditioning = 0.0

    @property
    def group(self) -> str:
        return self.kind

    @property
    @abstractmethod
    def label(self) -> str: ...

    @property
    @abstractmethod
    def batch(self) -> int: ...

    @abstractmethod
    def with_batch(self, batch: int) -> "Case": ...

    @abstractmethod
    def operands(self, device: torch.device) -> list[Tensor]:
        """Those that require a gradient get one in each timed call."""

    @abstractmethod
    def forward(self, *operands: Tensor) -> Tensor: ...

    def torch_call(self, device: torch.device) -> Callable[[], list[Tensor]]:
        """The call returns the output, and then each gradient."""
        operands = self.operands(device)
        if not (tracked := [operand for operand in operands if operand.requires_grad]):
            return lambda: [self.forward(*operands)]
        grad = gradient_like(self.forward(*operands))
        return lambda: [(output := self.forward(*operands)).detach(), *torch.autograd.grad(output, tracked, grad)]

    def expected(self, device: torch.device) -> list[Tensor]:
        """What our samples are checked against."""
        return self.torch_call(device)()


@dataclass(frozen=True)
class ShapedCase(Case):
    """A row whose sizes follow from its input's."""

    shape: Shape

    @property
    def batch(self) -> int:
        return self.shape[0]

    def with_batch(self, batch: int) -> Case:
        return replace(self, shape=(batch, *self.shape[1:]))
