"""The norm and the activations of `--training`."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from cases import BIAS, INPUT, WEIGHT, Case, Shape, ShapedCase, complex_operand, real_operand, shape_label

EPSILON = 1e-5


@dataclass(frozen=True)
class Pointwise(ShapedCase):
    op: str

    kind = "pointwise"

    @property
    def label(self) -> str:
        return f"{self.op} on {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        channels = self.shape[1]
        operands = [complex_operand(INPUT, self.shape, device)]
        if self.op == "batchnorm":
            operands += [real_operand(WEIGHT, (channels, 3), device), complex_operand(BIAS, (channels,), device)]
        elif self.op == "modrelu":
            operands += [real_operand(BIAS, (channels,), device)]
        return [operand.requires_grad_() for operand in operands]

    def forward(self, *operands: Tensor) -> Tensor:
        return FORWARD[self.op](*operands)


def batch_norm(z: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """Whitens each channel, by the closed form of a 2x2 inverse square root. It keeps no running statistics."""
    axes = (0, 2, 3)
    centred = z - z.mean(axes, keepdim=True)
    re, im = centred.real, centred.imag
    rr, ri, ii = (re * re).mean(axes) + EPSILON, (re * im).mean(axes), (im * im).mean(axes) + EPSILON
    root = (rr * ii - ri * ri).sqrt()
    scale = 1 / (root * (rr + ii + 2 * root).sqrt())
    w_rr, w_ri, w_ii = (ii + root) * scale, -ri * scale, (rr + root) * scale
    g_rr, g_ri, g_ii = gamma.unbind(1)

    def part(first: Tensor, second: Tensor) -> Tensor:
        of_re, of_im = first * w_rr + second * w_ri, first * w_ri + second * w_ii
        return re * of_re[:, None, None] + im * of_im[:, None, None]

    return torch.complex(part(g_rr, g_ri), part(g_ri, g_ii)) + beta[:, None, None]


def mod_relu(z: Tensor, bias: Tensor) -> Tensor:
    return (z.abs() + bias[:, None, None]).relu() * z.sgn()


FORWARD: dict[str, Callable[..., Tensor]] = {"batchnorm": batch_norm, "modrelu": mod_relu, "tanh": torch.tanh}


def pointwise_cases(seed: int | None) -> list[Case]:
    shape: Shape = (16, 64, 32, 400)
    if seed is not None:
        generator = random.Random(seed)
        shape = tuple(generator.randrange(size // 2, 3 * size // 2) | 1 for size in shape)
    return [Pointwise(shape, op) for op in FORWARD]
