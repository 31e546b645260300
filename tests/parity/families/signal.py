"""Cosine and sine transforms, resampling and spectrograms."""

from functools import partial
from typing import Any

import numpy
import scipy.fft
import torch
from torch import Tensor
from torchaudio.functional import melscale_fbanks, resample

from families.stft import stft
from family import Family, hann, normal

MELS = [
    {"sample_rate": 16000, "n_fft": 400, "hop_length": 160, "n_mels": 80, "f_min": 0.0, "f_max": 8000.0, "mel_scale": "slaney", "norm": "slaney"},
    {"sample_rate": 8000, "n_fft": 256, "hop_length": 64, "n_mels": 24, "f_min": 50.0, "f_max": 3800.0, "mel_scale": "htk", "norm": None},
]


def by_scipy(op: str, x: Tensor, dim: int, **args: Any) -> Tensor:
    """As a product with SciPy's matrix, which PyTorch can differentiate."""
    matrix = torch.from_numpy(getattr(scipy.fft, op)(numpy.eye(x.shape[dim]), **args)).to(x.dtype)
    return (x.movedim(dim, -1) @ matrix).movedim(-1, dim)


def spectrogram(signal: Tensor, window: Tensor, power: float, **args: Any) -> Tensor:
    return stft(signal, window, **args).abs() ** power


def mel_spectrogram(signal: Tensor, window: Tensor, n_fft: int, hop_length: int, win_length: int, **filters: Any) -> Tensor:
    # torchaudio makes its filters in the default dtype.
    torch.set_default_dtype(signal.dtype)
    bank = melscale_fbanks(n_fft // 2 + 1, **filters)
    torch.set_default_dtype(torch.float32)
    return bank.mT @ spectrogram(signal, window, 2.0, n_fft=n_fft, hop_length=hop_length, win_length=win_length)


def add_cases(family: Family) -> None:
    for kind in (1, 2, 3, 4):
        for op in ("dct", "idct", "dst", "idst"):
            family.add(op, partial(by_scipy, op), [normal(2, 16)], tolerance=32, type=kind, dim=1)
            family.add(op, partial(by_scipy, op), [normal(13, 3)], tolerance=32, type=kind, dim=0, norm="ortho")
    family.add("dct", partial(by_scipy, "dct"), [normal(2, 10)], tolerance=32, type=2, dim=1, n=7, norm="forward")
    for source, target in [(16000, 8000), (8000, 12000), (44100, 16000)]:
        family.add("resample", resample, [normal(2, 500)], tolerance=256, orig_freq=source, new_freq=target)
    for power in (1.0, 2.0):
        framing = {"n_fft": 128, "hop_length": 40, "win_length": 100}
        family.add("spectrogram", spectrogram, [normal(2, 700), hann(100)], tolerance=64, **framing, power=power)
    for args in MELS:
        size = args["n_fft"]
        family.add("mel_spectrogram", mel_spectrogram, [normal(2, 3 * size), hann(size)], tolerance=128, **args, win_length=size)
