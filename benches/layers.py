"""The products and convolutions of `--training`."""

import random
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from cases import Case, Shape, complex_operand, shape_label


@dataclass(frozen=True)
class Convolution:
    stride: Shape
    padding: Shape
    groups: int = 1
    transposed: bool = False


@dataclass(frozen=True)
class Layer(Case):
    """A product, which is timed forward, or a convolution, which is timed with both of its gradients."""

    shapes: tuple[Shape, Shape]
    convolution: Convolution | None = None
    # Whether both sides let a product round to TF32, as by default only convolutions do.
    tf32: bool = False

    @property
    def group(self) -> str:
        return "conv" if self.convolution else "matmul-tf32" if self.tf32 else "matmul"

    @property
    def label(self) -> str:
        is_transposed = self.convolution and self.convolution.transposed
        return " by ".join(map(shape_label, self.shapes)) + (" transposed" if is_transposed else "")

    @property
    def batch(self) -> int:
        return self.shapes[0][0]

    def with_batch(self, batch: int) -> "Layer":
        first, second = self.shapes
        is_shared = not self.convolution and len(second) == 3
        return replace(self, shapes=((batch, *first[1:]), (batch, *second[1:]) if is_shared else second))

    def operands(self, device: torch.device) -> list[Tensor]:
        operands = (complex_operand(operand, shape, device) for operand, shape in enumerate(self.shapes))
        return [operand.requires_grad_(self.convolution is not None) for operand in operands]

    def forward(self, *operands: Tensor) -> Tensor:
        if not (options := self.convolution):
            return operands[0] @ operands[1]
        convolve = getattr(functional, f"conv{'_transpose' * options.transposed}{len(options.stride)}d")
        return convolve(*operands, stride=options.stride, padding=options.padding, groups=options.groups)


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


def with_tf32(layers: list[Layer]) -> list[Layer]:
    """These layers, and their products again with TF32."""
    return [*layers, *(replace(layer, tf32=True) for layer in layers if not layer.convolution)]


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
