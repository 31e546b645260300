"""The scans and the audio front end of `--training`."""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor

from cases import INPUT, WEIGHT, Case, Shape, ShapedCase, complex_operand, real_operand, shape_label

# It keeps every gate inside the unit disc.
GATE_SCALE = 0.7


def by_doubling(x: Tensor, gate: Tensor) -> Tensor:
    for reach in (1 << step for step in range((x.shape[1] - 1).bit_length())):
        x = torch.cat([x[:, :reach], gate[:, reach:] * x[:, :-reach] + x[:, reach:]], 1)
        gate = torch.cat([gate[:, :reach], gate[:, reach:] * gate[:, :-reach]], 1)
    return x


def by_fft(x: Tensor, gate: Tensor) -> Tensor:
    steps = x.shape[1]
    powers = (gate.log() * torch.arange(steps, device=x.device)[:, None]).exp()
    return torch.fft.ifft(torch.fft.fft(x, 2 * steps, 1) * torch.fft.fft(powers, 2 * steps, 1), dim=1)[:, :steps]


@dataclass(frozen=True)
class Scan(ShapedCase):
    """Along the middle axis. PyTorch has no recurrence, so each takes the fastest way to compose one."""

    op: str

    kind = "scan"

    @property
    def label(self) -> str:
        return f"{self.op} on {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        x = complex_operand(INPUT, self.shape, device)
        if self.op in ("cumsum", "cumprod"):
            return [x if self.op == "cumsum" else (1j * x.real).exp()]
        gate = complex_operand(WEIGHT, self.shape if self.op == "step_gates" else (1, 1, self.shape[2]), device)
        return [x.requires_grad_(), (GATE_SCALE * gate).requires_grad_()]

    def forward(self, *operands: Tensor) -> Tensor:
        if self.op in ("cumsum", "cumprod"):
            return getattr(torch, self.op)(operands[0], 1)
        return (by_doubling if self.op == "step_gates" else by_fft)(*operands)


@dataclass(frozen=True)
class LogMel(ShapedCase):
    """Timed forward, with torchaudio's default filters."""

    sample_rate: int = 16000
    n_fft: int = 400
    hop: int = 160
    mels: int = 80

    kind = "audio"

    @property
    def label(self) -> str:
        return f"log-mel {self.n_fft}/{self.hop}/{self.mels} of {shape_label(self.shape)}"

    def operands(self, device: torch.device) -> list[Tensor]:
        nyquist = self.sample_rate // 2
        corners = 700 * (torch.logspace(0, math.log10(1 + nyquist / 700), self.mels + 2, dtype=torch.float64) - 1)
        hertz = torch.linspace(0, nyquist, self.n_fft // 2 + 1, dtype=torch.float64)
        left, peak, right = corners[:-2, None], corners[1:-1, None], corners[2:, None]
        bank = torch.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak)).clamp_min(0)
        return [real_operand(INPUT, self.shape, device), torch.hann_window(self.n_fft, device=device), bank.float().to(device)]

    def forward(self, *operands: Tensor) -> Tensor:
        audio, window, bank = operands
        power = torch.stft(audio, self.n_fft, self.hop, window=window, return_complex=True).abs() ** 2
        return (bank @ power).clamp_min(1e-10).log()


def sequence_cases(seed: int | None) -> list[Case]:
    shapes: list[Shape] = [(16, 4096, 256), (64, 160000)]
    if seed is not None:
        generator = random.Random(seed)
        shapes = [tuple(generator.randrange(size // 2, 3 * size // 2) | 1 for size in shape) for shape in shapes]
    return [*(Scan(shapes[0], op) for op in ("step_gates", "channel_gates", "cumsum", "cumprod")), LogMel(shapes[1])]
