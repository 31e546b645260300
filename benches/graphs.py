"""Replaying PyTorch's step as a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import fold, pad

WARM_UP_STEPS = 3


def capturable_istft(spectrum: Tensor, n_fft: int, hop: int, window_length: int, window: Tensor) -> Tensor:
    """`torch.istft` reads its envelope back to check it, which a graph cannot hold."""
    frames, margin = spectrum.shape[2], n_fft - window_length
    window = pad(window, (margin // 2, margin - margin // 2))[:, None]

    def overlap_add(columns: Tensor) -> Tensor:
        whole = fold(columns, (1, n_fft + (frames - 1) * hop), (1, n_fft), stride=(1, hop)).flatten(1)
        return whole[:, n_fft // 2 : -(n_fft // 2)]

    envelope = overlap_add(window.square().expand(1, n_fft, frames))
    return overlap_add(torch.fft.irfft(spectrum, n_fft, dim=1) * window) / envelope


def captured(step: Callable[[], object]) -> torch.cuda.CUDAGraph:
    """`step` must not have run yet: autograd remembers the stream on which it first met a parameter."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_STEPS):
            step()
        with torch.cuda.graph(graph, stream=stream):
            step()
    return graph
