"""The layer and the loss of `--training` that hold Fourier transforms."""

import random
from dataclasses import dataclass

import torch
from torch import Tensor

from cases import INPUT, WEIGHT, Case, ShapedCase, complex_operand, real_operand, shape_label

LEAST_POWER = 1e-7


@dataclass(frozen=True)
class SpectralConv2d(ShapedCase):
    modes: int = 16
    op: str = "conv2d"

    kind = "spectral"
    # cuFFT's inverse is undefined unless the first column is Hermitian, which the weight does not keep.
    is_checked_on_cpu = True

    @property
    def label(self) -> str:
        return f"conv2d on {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        channels = self.shape[1]
        weight = complex_operand(WEIGHT, (channels, channels, 2 * self.modes, self.modes), device)
        return [real_operand(INPUT, self.shape, device).requires_grad_(), weight.requires_grad_()]

    def forward(self, *operands: Tensor) -> Tensor:
        (fields, weight), modes = operands, self.modes
        spectrum = torch.fft.rfft2(fields)
        mixed = torch.zeros_like(spectrum)
        for rows, half in zip((slice(-modes, None), slice(modes)), weight.chunk(2, 2)):
            mixed[..., rows, :modes] = torch.einsum("bixy,ioxy->boxy", spectrum[..., rows, :modes], half)
        return torch.fft.irfft2(mixed, fields.shape[2:])


@dataclass(frozen=True)
class StftLoss(ShapedCase):
    # The transform's length, the hop and the window's length.
    resolutions: tuple[tuple[int, int, int], ...] = ((1024, 120, 600), (2048, 240, 1200), (512, 50, 240))
    op: str = "stft_loss"

    kind = "spectral"
    # The gradient of a logarithm magnifies the rounding of the faintest bins.
    conditioning = 1e-2

    @property
    def label(self) -> str:
        return f"stft_loss on {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        estimate, target = (real_operand(operand, self.shape, device) for operand in (INPUT, WEIGHT))
        windows = [torch.hann_window(length, device=device) for *_, length in self.resolutions]
        return [estimate.requires_grad_(), target, *windows]

    def forward(self, *operands: Tensor) -> Tensor:
        signals, windows = operands[:2], operands[2:]
        losses = []
        for resolution, window in zip(self.resolutions, windows):
            spectra = (torch.stft(signal, *resolution, window, return_complex=True) for signal in signals)
            estimate, target = ((z.real.square() + z.imag.square()).clamp_min(LEAST_POWER).sqrt() for z in spectra)
            convergence = (estimate - target).norm(dim=(1, 2)) / target.norm(dim=(1, 2))
            losses.append(convergence.mean() + (estimate.log() - target.log()).abs().mean())
        return torch.stack(losses).mean()


def spectral_cases(seed: int | None) -> list[Case]:
    shapes: list[tuple[int, ...]] = [(32, 32, 128, 128), (16, 32000)]
    if seed is not None:
        generator = random.Random(seed)
        shapes = [tuple(generator.randrange(size // 2, 3 * size // 2) | 1 for size in shape) for shape in shapes]
    return [SpectralConv2d(shapes[0]), StftLoss(shapes[1])]
