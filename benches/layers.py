"""The products and convolutions of `--training`, in PyTorch and in JAX."""

import os
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from measuring import time_calls
from workloads import real_input

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Convolution:
    stride: Shape
    padding: Shape
    groups: int = 1
    transposed: bool = False


@dataclass(frozen=True)
class Layer:
    """A product, which is timed forward, or a convolution, which is timed with both of its gradients."""

    shapes: tuple[Shape, Shape]
    convolution: Convolution | None = None

    @property
    def group(self) -> str:
        return "conv" if self.convolution else "matmul"

    @property
    def label(self) -> str:
        is_transposed = self.convolution and self.convolution.transposed
        return " by ".join("x".join(map(str, shape)) for shape in self.shapes) + (" transposed" if is_transposed else "")

    def with_batch(self, batch: int) -> "Layer":
        first, second = self.shapes
        is_shared = not self.convolution and len(second) == 3
        return replace(self, shapes=((batch, *first[1:]), (batch, *second[1:]) if is_shared else second))


HALVING = Convolution((2, 1), (2, 1))
STANDARD_LAYERS = [
    Layer(((4096, 4096), (4096, 4096))),
    Layer(((1024, 1024), (1024, 1024))),
    Layer(((65536, 256), (256, 256))),
    Layer(((1024, 32, 64), (1024, 64, 64))),
    Layer(((8224, 8, 256), (8224, 256, 8))),
    Layer(((262144, 4, 4), (262144, 4, 4))),
    Layer(((32, 64, 4096), (64, 64, 5)), Convolution((1,), (0,))),
    Layer(((16, 12, 65, 66), (24, 12, 5, 2)), HALVING),
    Layer(((16, 32, 64, 400), (64, 32, 5, 2)), HALVING),
    Layer(((16, 64, 32, 400), (64, 32, 5, 2)), replace(HALVING, transposed=True)),
    Layer(((4, 32, 320, 320), (32, 32, 3, 3)), Convolution((1, 1), (1, 1))),
    Layer(((32, 256, 2048), (256, 1, 7)), Convolution((1,), (3,), groups=256)),
]


def seeded_layers(seed: int) -> list[Layer]:
    """One layer of each standard kind, with odd sizes."""
    generator = random.Random(seed)

    def odd(low: int, high: int) -> int:
        return generator.randrange(low | 1, high + 1, 2)

    def product(batch: Shape, rows: int, depth: int, columns: int) -> Layer:
        return Layer(((*batch, rows, depth), (*batch, depth, columns)))

    def convolution(batch: int, channels: Shape, grid: Shape, taps: Shape, stride: Shape, transposed: bool = False) -> Layer:
        weight = (*(channels if transposed else channels[::-1]), *taps)
        padding = tuple(generator.choice([0, tap // 2]) for tap in taps)
        return Layer(((batch, channels[0], *grid), weight), Convolution(stride, padding, transposed=transposed))

    depthwise, taps = odd(128, 512), odd(3, 15)
    return [
        product((), odd(2048, 5000), odd(2048, 5000), odd(2048, 5000)),
        product((), odd(700, 1500), odd(700, 1500), odd(700, 1500)),
        product((), odd(30000, 100000), odd(100, 400), odd(100, 400)),
        product((odd(500, 2000),), odd(16, 80), odd(16, 80), odd(16, 80)),
        product((odd(4000, 12000),), odd(4, 16), odd(100, 400), odd(4, 16)),
        product((odd(100000, 300000),), odd(3, 7), odd(3, 7), odd(3, 7)),
        convolution(odd(8, 40), (odd(32, 128), odd(32, 128)), (odd(1000, 5000),), (odd(3, 9),), (1,)),
        convolution(odd(8, 24), (odd(4, 24), odd(8, 40)), (odd(32, 130), odd(32, 130)), (odd(3, 5), 3), (2, 1)),
        convolution(odd(8, 24), (odd(16, 64), odd(32, 96)), (odd(32, 80), odd(200, 500)), (odd(3, 5), 3), (2, 1)),
        convolution(odd(8, 24), (odd(32, 96), odd(16, 64)), (odd(16, 40), odd(200, 500)), (odd(3, 5), 3), (2, 1), True),
        convolution(odd(3, 7), (odd(16, 48), odd(16, 48)), (odd(150, 350), odd(150, 350)), (3, 3), (1, 1)),
        Layer(((odd(8, 40), depthwise, odd(1000, 3000)), (depthwise, 1, taps)), Convolution((1,), (taps // 2,), depthwise)),
    ]


def complex_input(operand: int, shape: Shape, device: torch.device) -> Tensor:
    return torch.complex(*(real_input(2 * operand + part, list(shape), device) for part in range(2)))


def torch_call(layer: Layer, device: torch.device) -> Callable[[], list[Tensor]]:
    """The call returns the output, and then each gradient."""
    first, second = (complex_input(operand, shape, device) for operand, shape in enumerate(layer.shapes))
    if not (options := layer.convolution):
        return lambda: [first @ second]
    convolve = getattr(functional, f"conv{'_transpose' * options.transposed}{len(options.stride)}d")

    def forward() -> Tensor:
        return convolve(first, second, stride=options.stride, padding=options.padding, groups=options.groups)

    grad = complex_input(2, tuple(forward().shape), device)
    operands = [first.requires_grad_(), second.requires_grad_()]
    return lambda: [(output := forward()).detach(), *torch.autograd.grad(output, operands, grad)]


def time_jax(layer: Layer, output_shape: Shape, device: torch.device, calls: int) -> float | None:
    """The same work under `jit`, if JAX is installed for this device."""
    # It would otherwise take most of the GPU's memory for itself.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        import jax

        target = jax.devices("gpu" if device.type == "cuda" else "cpu")[0]
    except (ImportError, RuntimeError):
        return None

    def forward(first: jax.Array, second: jax.Array) -> jax.Array:
        if not (options := layer.convolution):
            return first @ second
        if not options.transposed:
            margins = [(padding, padding) for padding in options.padding]
            return jax.lax.conv_general_dilated(first, second, options.stride, margins, feature_group_count=options.groups)
        margins = [(taps - 1 - padding,) * 2 for taps, padding in zip(second.shape[2:], options.padding)]
        flipped = jax.numpy.flip(second, range(2, second.ndim)).swapaxes(0, 1)
        return jax.lax.conv_general_dilated(first, flipped, (1,) * len(margins), margins, lhs_dilation=options.stride)

    def both(first: jax.Array, second: jax.Array, grad: jax.Array) -> tuple[jax.Array, ...]:
        output, backward = jax.vjp(forward, first, second)
        return output, *backward(grad)

    shapes = [*layer.shapes, output_shape] if layer.convolution else layer.shapes
    inputs = [jax.device_put(complex_input(*operand, device).cpu().numpy(), target) for operand in enumerate(shapes)]
    compiled = jax.jit(both if layer.convolution else forward)
    return time_calls(lambda: compiled(*inputs), jax.block_until_ready, calls)
