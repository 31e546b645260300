"""The group `replay`: our recorded steps and functions, beside PyTorch's CUDA graphs."""

import importlib.util
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import cycle

import torch
from torch import Tensor

from bench import Bench
from cases import complex_operand
from failures import Failures
from graphs import captured
from measuring import sample_error, time_torch
from steps import STEPS, Memory, Step, release_memory, saved_weights
from training import LARGEST_MODEL_ERROR
from workloads import real_input

BATCHES = 4


@dataclass(frozen=True)
class ReplayedStep(Step):
    group = "replay"
    function = "step"

    def torch_parts(self, device: torch.device, capturable: bool) -> tuple[Callable[[], None], Callable[[], None]]:
        """One call that brings the next batch, and one that trains on it."""
        batches = [[real_input(2 * batch + stream, list(self.shape), device) for stream in range(2)] for batch in range(BATCHES)]
        current, following = [tensor.clone() for tensor in batches[0]], cycle(batches)

        def feed() -> None:
            for old, new in zip(current, next(following)):
                old.copy_(new)

        return feed, self.torch_call(device, capturable, current)


@dataclass(frozen=True)
class Hop:
    """One hop of a stream through the STFT, a mask and the inverse. The same samples arrive each time."""

    n_fft: int = 512
    hop: int = 128

    group, function = "replay", "hop"

    @property
    def label(self) -> str:
        return f"a hop of {self.n_fft}/{self.hop}"

    def torch_parts(self, device: torch.device, capturable: bool) -> tuple[Callable[[], object], Callable[[], Tensor]]:
        window, chunk = torch.hamming_window(self.n_fft, device=device), real_input(0, [self.hop], device)
        envelope, arrived = window.square().view(-1, self.hop).sum(0), chunk.clone()
        frame, tail = torch.zeros(2, self.n_fft, device=device)

        def call() -> Tensor:
            frame.copy_(torch.cat([frame[self.hop :], arrived]))
            z = torch.fft.rfft(frame * window)
            summed = torch.addcmul(tail, torch.fft.irfft(z * z.abs().sigmoid()), window)
            tail[: -self.hop] = summed[self.hop :]
            return summed[: self.hop] / envelope

        return lambda: arrived.copy_(chunk), call

    def expected(self, device: torch.device) -> Tensor:
        call = self.torch_parts(device, False)[1]
        return [call() for _ in range(2 * self.n_fft // self.hop)][-1]


@dataclass(frozen=True)
class Field:
    """Split steps of the nonlinear Schrödinger equation on a square."""

    side: int = 256
    steps: int = 100
    dt: float = 0.01

    group, function = "replay", "field"

    @property
    def label(self) -> str:
        return f"{self.steps} split steps of {self.side}x{self.side}"

    def torch_parts(self, device: torch.device, capturable: bool) -> tuple[Callable[[], None], Callable[[], Tensor]]:
        state = complex_operand(0, (self.side, self.side), device)
        dispersion = (1j * self.dt * real_input(2, [self.side] * 2, device)).exp()

        def call() -> Tensor:
            u = state
            for _ in range(self.steps):
                u = torch.fft.ifft2(torch.fft.fft2(u * (u * u.conj() * (1j * self.dt)).exp()) * dispersion)
            state.copy_(u)
            return u

        return lambda: None, call

    def expected(self, device: torch.device) -> Tensor:
        return self.torch_parts(device, False)[1]()


Row = ReplayedStep | Hop | Field
ROWS: list[Row] = [*(ReplayedStep(**asdict(step)) for step in STEPS), Hop(), Field()]


@dataclass
class Result:
    """One row. Times are in microseconds."""

    group: str
    label: str
    graph: float
    pytorch: float
    replayed: float
    unrecorded: float
    error: float
    status: str
    # Until the end of our first call, and of our first replay.
    first_seconds: list[float]
    is_counted: bool
    jax: float | None = None
    # With and without a recording.
    peak_memory: list[Memory] = field(default_factory=list)
    memory_after_step: dict[int, Memory] = field(default_factory=dict)

    def describe(self) -> str:
        times = (self.replayed, self.unrecorded, self.pytorch, self.jax)
        cells = "".join(f"{time:9.0f}{self.graph / time:6.2f}x" if time else " " * 16 for time in times)
        lines = [f"{self.group:12}{self.label:38}{self.graph:8.0f}{cells}{self.error:7.0e}" + "  outside the mean" * (not self.is_counted)]
        lines.append("{}; first call {:.1f} s, first replay {:.1f} s".format(self.status, *self.first_seconds))
        lines += ["peak MiB: {}; unrecorded {}".format(*self.peak_memory)] if self.peak_memory else []
        lines += [f"our MiB after step {number}: {memory}" for number, memory in self.memory_after_step.items()]
        return ("\n" + " " * 12).join(lines)


@dataclass
class Comparison:
    bench: Bench
    device: torch.device
    calls: int
    steps: int | None
    with_jax: bool
    failures: Failures

    def run(self, rows: Sequence[Row]) -> list[Result]:
        torch.backends.cudnn.benchmark, torch.backends.cuda.matmul.allow_tf32 = True, False
        print("Microseconds, and speed-up over PyTorch's CUDA graph")
        print(f"{'CUDA graph':>58}{'Replayed':>9}{'Unrecorded':>16}{'PyTorch':>16}{'JAX':>16}{'error':>14}")
        results = []
        for row in rows:
            with self.failures.caught(name := f"replay {row.label}"):
                results.append(self.measure(row))
                print(results[-1].describe(), flush=True)
                self.failures.check(name, results[-1].error, LARGEST_MODEL_ERROR)
                release_memory()
        if speedups := [result.graph / result.replayed for result in results if result.is_counted]:
            print(f"replay: geometric mean {statistics.geometric_mean(speedups):.2f}, slowest {min(speedups):.2f}")
        return results

    def ask(self, row: Row) -> tuple[dict, Tensor]:
        """Our answer, from a new process, and what its samples should be."""
        request = {"function": row.function, "calls": self.calls, "steps": self.steps, **asdict(row)}
        self.bench.close()
        if not isinstance(row, ReplayedStep):
            return self.bench.ask("replay", request), row.expected(self.device)
        with saved_weights(row) as (weights, expected):
            return self.bench.ask("replay", {**request, "weights": weights}), expected

    def time_pytorch(self, row: Row, as_graph: bool) -> float:
        feed, call = row.torch_parts(self.device, as_graph)
        # A graph points into the tensors that its call holds, so both must live.
        run = captured(call).replay if as_graph else call
        return time_torch(lambda: (feed(), run()), self.device, self.calls)

    def measure(self, row: Row) -> Result:
        ours, expected = self.ask(row)
        self.bench.close()
        result = Result(
            row.group,
            row.label,
            graph=self.time_pytorch(row, True),
            pytorch=self.time_pytorch(row, False),
            replayed=ours["microseconds"],
            unrecorded=ours["unrecorded_microseconds"],
            error=sample_error(ours["samples"], expected),
            status=ours["status"],
            first_seconds=ours["first_seconds"],
            is_counted=isinstance(row, ReplayedStep),
            peak_memory=[Memory(**memory) for memory in ours["peak_memory"] or []],
            memory_after_step={number: Memory(**memory) for number, memory in ours["memory_after"]},
        )
        if isinstance(row, ReplayedStep) and self.with_jax and importlib.util.find_spec("jax"):
            with self.failures.caught(f"replay {row.label} in JAX"):
                from jax_steps import time_jax_step

                result.jax = time_jax_step(row, expected, self.calls)
        return result
