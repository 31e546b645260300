"""Timing PyTorch, and checking our results against its own."""

import statistics
import time
from collections.abc import Callable

import torch

CALLS, RUNS = 20, 5
# The most that a row of `large` or `--breadth` counts for. A few where PyTorch loops over a batch would hide every loss.
GREATEST_SPEEDUP = 10


def time_calls(call: Callable[[], object], wait: Callable[[list[object]], object], calls: int, runs: int = RUNS) -> float:
    """Microseconds for one call: after a warm-up, the median of runs that each end by waiting for their outputs."""

    def run() -> float:
        wait([])
        start = time.perf_counter()
        outputs = [call() for _ in range(calls)]
        wait(outputs)
        return (time.perf_counter() - start) * 1e6 / calls

    run()
    return statistics.median(run() for _ in range(runs))


def time_torch(call: Callable[[], object], device: torch.device, calls: int = CALLS, runs: int = RUNS) -> float:
    return time_calls(call, lambda _: device.type == "cuda" and torch.cuda.synchronize(), calls, runs)


def sample_error(samples: list[list[float]], expected: torch.Tensor) -> float:
    flat = expected.reshape(-1)
    if flat.dtype == torch.complex32:
        flat = flat.to(torch.complex64)
    indices = torch.arange(len(samples), device=flat.device) * (len(flat) - 1) // (len(samples) - 1)
    wanted = flat[indices].cpu().to(torch.complex128)
    actual = torch.view_as_complex(torch.tensor(samples, dtype=torch.float64))
    return ((actual - wanted).norm() / wanted.norm()).item()
