"""The short-time transform and its inverse."""

from typing import Any

import torch
from torch import Tensor

from family import Family, cnormal, hann, normal

FRAMINGS: list[tuple[int, int, int, dict[str, Any]]] = [
    (64, 16, 64, {}),
    (400, 160, 400, {}),
    (512, 100, 400, {}),
    (63, 20, 63, {}),
    (32, 8, 32, {"normalized": True}),
    (32, 8, 32, {"onesided": False}),
    (20, 5, 20, {}),
]


def stft(signal: Tensor, window: Tensor, **args: Any) -> Tensor:
    return torch.stft(signal, window=window, return_complex=True, **args)


def istft(spectrum: Tensor, window: Tensor, **args: Any) -> Tensor:
    return torch.istft(spectrum, window=window, **args)


def add_cases(family: Family) -> None:
    for n_fft, hop, size, extra in FRAMINGS:
        args = {"n_fft": n_fft, "hop_length": hop, "win_length": size, **extra}
        signal = normal(2, 3 * n_fft + 11)
        family.add("stft", stft, [signal, hann(size)], **args)
        inputs = [cnormal(*stft(signal, hann(size), **args).shape), hann(size)]
        family.add("istft", istft, inputs, tolerance=32, **args)
        family.add("istft", istft, inputs, tolerance=32, **args, length=signal.shape[1])

    args = {"n_fft": 32, "hop_length": 8, "win_length": 32}
    family.add("stft", stft, [normal(2, 150), hann(32)], **args, center=False)
    for mode in ("constant", "replicate", "circular"):
        family.add("stft", stft, [normal(2, 150), hann(32)], **args, pad_mode=mode)
    family.add("stft", stft, [cnormal(2, 150), hann(32)], **args, onesided=False)
    family.add("istft", istft, [cnormal(2, 17, 9), torch.hamming_window(32).double()], tolerance=32, **args, center=False)

    family.add_refused("istft", istft, [cnormal(1, 17, 9), hann(32)], **args, center=False)
    family.add_refused("stft", stft, [normal(1, 10), hann(32)], **args)
    family.add_refused("stft", stft, [normal(1, 99), hann(32)], **args | {"hop_length": 0})
    family.add_refused("stft", stft, [normal(1, 99), hann(40)], **args | {"win_length": 40})
