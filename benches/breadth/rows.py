"""What a row of `--breadth` is made of. `src/breadth` has the same calls under the same names."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cases import Shape, complex_operand, real_operand, shape_label

# Operands take the streams before this one in turn.
GRADIENT = 7


@dataclass(frozen=True)
class Operand:
    """Uniform values from `offset - scale` to `offset + scale`."""

    shape: Shape
    is_complex: bool
    is_tracked: bool = True
    # Parameters come last, in the order of the Burn module's. Their gradients are timed, but not checked.
    is_parameter: bool = False
    scale: float = 1.0
    offset: float = 0.0
    # "dominant" adds to the diagonal, so that a matrix is well conditioned, and "definite" then multiplies it by its adjoint.
    matrix: str | None = None

    def values(self, position: int, device: torch.device) -> Tensor:
        values = (complex_operand if self.is_complex else real_operand)(position % GRADIENT, self.shape, device)
        values = values * self.scale + self.offset
        if self.matrix:
            rows, columns = self.shape[-2:]
            values = values / math.sqrt(max(rows, columns)) + 2 * torch.eye(rows, columns, device=device)
        return values @ values.mH if self.matrix == "definite" else values


def z(*shape: int, **settings: float | str) -> Operand:
    return Operand(shape, True, **settings)  # type: ignore[arg-type]


def x(*shape: int, **settings: float | str) -> Operand:
    return Operand(shape, False, **settings)  # type: ignore[arg-type]


def fixed(operand: Operand) -> Operand:
    return replace(operand, is_tracked=False)


def parameters(*operands: Operand) -> list[Operand]:
    return [replace(operand, is_parameter=True) for operand in operands]


@dataclass(frozen=True)
class Call:
    op: str
    operands: Sequence[Operand]
    function: Callable[..., Tensor]
    # Arguments of ours that the operands' shapes do not tell.
    sizes: Sequence[int] = ()
    # Turns the operands into the function's arguments, before the clock starts.
    prepare: Callable[..., Sequence[Tensor]] = lambda *operands: operands
    largest_error: float = 1e-4
    is_half: bool = False
    is_repeatable: bool = True
    is_large_factorisation: bool = False

    @property
    def label(self) -> str:
        return f"{self.op}{' in f16' * self.is_half} on {shape_label(self.operands[0].shape)}"

    def stored(self, values: Tensor) -> Tensor:
        return values.to(torch.complex32 if values.is_complex() else torch.float16) if self.is_half else values

    def torch_call(self, device: torch.device) -> Callable[[], list[Tensor]]:
        """The call returns the output, and then each gradient."""
        values = (self.stored(operand.values(at, device)).requires_grad_(operand.is_tracked) for at, operand in enumerate(self.operands))
        arguments = [tensor.detach().requires_grad_() if tensor.requires_grad and not tensor.is_leaf else tensor for tensor in self.prepare(*values)]
        if not (tracked := [tensor for tensor in arguments if tensor.requires_grad]):
            return lambda: [self.function(*arguments)]
        output = self.function(*arguments)
        grad = self.stored((complex_operand if output.is_complex() else real_operand)(GRADIENT, tuple(output.shape), device))
        return lambda: [(output := self.function(*arguments)).detach(), *torch.autograd.grad(output, tracked, grad)]


class Sizes:
    """Scales the sizes at which a GPU sets the pace down to a CPU's, or to small ones. A seed draws others."""

    def __init__(self, is_small: bool, on_cpu: bool, seed: int | None) -> None:
        self.is_small, self.on_cpu = is_small, on_cpu
        self.generator = None if seed is None else random.Random(seed)

    def drawn(self, size: int) -> int:
        return self.generator.randint(size - size // 3, size + size // 3) if self.generator else size

    def batch(self, size: int) -> int:
        return self.drawn(max(1, size // (128 if self.is_small else 16 if self.on_cpu else 1)))

    def length(self, size: int, small: int | None = None) -> int:
        return self.drawn((small or size // 4) if self.is_small else size)
