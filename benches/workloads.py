"""The rows of the benchmark, and what PyTorch runs for each."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

Workload = dict[str, Any]

FFT_GROUPS = {
    "fft-pow2": [16, 64, 256, 1024, 4096, 8192],
    "fft-large": [16384, 65536, 1 << 20],
    "fft-smooth": [60, 400, 1000, 1001, 2187, 3000, 6000, 44100],
    "fft-prime": [17, 97, 127, 421, 1009, 2039, 4099, 65537],
}
HEADLINE_GROUPS = [*FFT_GROUPS, "rfft", "irfft", "fftn", "stft", "istft", "convolve"]
REAL_LENGTHS = [400, 1024, 4096, 65536]
FRAMINGS = [(512, 128), (400, 160), (20, 5), (4096, 1024)]
SIGNAL_LEN = 160_000


@dataclass
class Row:
    group: str
    label: str
    workload: Workload


def random_lengths(count: int) -> list[int]:
    return sorted(random.Random(0).sample(range(2, 20_001), count))


def rows_for_lengths(lengths: list[int], elements: int, group: str = "fft") -> list[Row]:
    return [Row(group, str(n), {"op": "fft", "shape": [max(1, elements // n), n]}) for n in lengths]


def standard_rows(elements: int, signals: int) -> list[Row]:
    def row(op: str, label: object, shape: list[int], **arguments: object) -> Row:
        return Row(op, str(label), {"op": op, "shape": shape, **arguments})

    def batched(*shape: int) -> list[int]:
        return [max(1, elements // math.prod(shape)), *shape]

    rows = [row for group, lengths in FFT_GROUPS.items() for row in rows_for_lengths(lengths, elements, group)]
    rows += [row("rfft", n, batched(n)) for n in REAL_LENGTHS]
    rows += [row("irfft", n, [elements // n, n // 2 + 1], n=n) for n in REAL_LENGTHS]
    rows += [row("fftn", f"{n}^2", batched(1, n, n), dims=[2, 3]) for n in (64, 256, 1024)]
    rows += [row("fftn", "64^3", batched(64, 64, 64), dims=[1, 2, 3])]
    rows += [row("fftn", "axis 1", batched(1024, 64, 1), dims=[1])]
    for op in ("stft", "istft"):
        rows += [row(op, f"{n}/{hop}", [signals, SIGNAL_LEN], n=n, hop=hop) for n, hop in FRAMINGS]
    rows += [row("convolve", n, batched(min(256, elements // n), n)) for n in (1024, 4096, 65536)]
    rows += [row("queued", "rfft 512", [1, 512], calls=1000)]
    return rows + [row(op, "", batched(1024)) for op in ("mul", "chain")]


def real_input(stream: int, shape: list[int], device: torch.device) -> torch.Tensor:
    """The same values as `data.rs` makes."""
    low_bits = 0xFFFF_FFFF
    mixed = ((torch.arange(math.prod(shape), device=device) + (stream << 28)) * 0x9E37_79B1) & low_bits
    mixed = ((mixed ^ (mixed >> 15)) * 0x85EB_CA77) & low_bits
    return (((mixed ^ (mixed >> 13)) >> 8).float() / (1 << 23) - 1).reshape(shape)


def torch_call(workload: Workload, device: torch.device) -> tuple[Callable[[], torch.Tensor], int]:
    """What PyTorch runs for a workload, and the bytes of its inputs."""
    op, shape, n = workload["op"], workload["shape"], workload.get("n", workload["shape"][-1])
    x = real_input(0, shape, device)
    z = torch.complex(x, real_input(1, shape, device))
    match op:
        case "fft":
            return lambda: torch.fft.fft(z), z.nbytes
        case "rfft" | "queued":
            return lambda: torch.fft.rfft(x), x.nbytes
        case "irfft":
            # cuFFT's result is undefined unless the edge bins are real.
            z.imag[:, [0, -1]] = 0
            return lambda: torch.fft.irfft(z, n), z.nbytes
        case "fftn":
            return lambda: torch.fft.fftn(z, dim=workload["dims"]), z.nbytes
        case "stft" | "istft":
            framing = {"n_fft": n, "hop_length": workload["hop"], "window": torch.hann_window(n, device=device)}
            if op == "stft":
                return lambda: torch.stft(x, **framing, return_complex=True), x.nbytes
            spectrum = torch.stft(x, **framing, return_complex=True)
            return lambda: torch.istft(spectrum, **framing), spectrum.nbytes
        case "convolve":
            taps = real_input(1, shape[1:], device)

            def convolve() -> torch.Tensor:
                return torch.fft.irfft(torch.fft.rfft(x, 2 * n) * torch.fft.rfft(taps, 2 * n))[..., :n]

            return convolve, x.nbytes + taps.nbytes
        case _:
            w = torch.complex(real_input(2, shape, device), real_input(3, shape, device))
            return (lambda: z * w) if op == "mul" else (lambda: (z * w).exp() * z.conj()), 2 * z.nbytes
