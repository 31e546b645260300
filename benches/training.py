"""The table of `--training`."""

import importlib.util
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

import torch

from bench import Bench
from cases import Case
from failures import Failures
from layers import STANDARD_LAYERS, seeded_layers, with_tf32
from linalg import linalg_cases
from measuring import CALLS, GREATEST_SPEEDUP, sample_error, time_torch
from pointwise import pointwise_cases
from science import science_cases
from sequences import sequence_cases
from spectral import spectral_cases
from steps import STEPS, Memory, Step, peak_memory, release_memory, saved_weights

CPU = torch.device("cpu")
LARGEST_ERROR = {"cpu": 1e-4, "cuda": 3e-3}
# Of a product that may not round to TF32.
LARGEST_EXACT_ERROR = 1e-5
LARGEST_MODEL_ERROR = 1e-2
# In microseconds of PyTorch: the most for a call, the least for a seeded one, and the most for a run of several.
LONGEST_CALL, SHORTEST_SEEDED_CALL, LONGEST_RUN = 1e6, 200, 5e5
MEMORY_NOTE = """\
Peaks of memory count the model, its inputs and Adam's state. PyTorch's are its allocator's own. Ours in use is the
largest of readings taken throughout two steps and at the end of a forward pass, so it may miss a short-lived buffer;
ours reserved, by CubeCL's pools since the process began, is an upper bound."""


@dataclass(frozen=True)
class Settings:
    # The most in each timed run.
    calls: int
    is_seeded: bool
    with_jax: bool
    with_interleaved: bool
    # The length of an untimed run, which shows whether our memory grows.
    steps: int | None


@dataclass
class Result:
    """One row. Times are in microseconds."""

    group: str
    label: str
    # None if PyTorch has too little memory for the row.
    pytorch: float | None
    split: float
    error: float
    is_counted: bool = True
    interleaved: float | None = None
    jax: float | None = None
    first_seconds: float | None = None
    # Of a step with Burn's own Adam in place of `FusedAdam`.
    stock_adam: float | None = None
    peak_memory: Memory | None = None
    pytorch_peak_memory: Memory | None = None
    memory_after_step: dict[int, Memory] = field(default_factory=dict)

    def describe(self) -> str:
        if self.pytorch is None:
            return f"{self.group:12}{self.label:38}{'no room':>8}{self.split:9.0f}{self.error:46.0e}  outside the mean"
        times = (self.split, self.interleaved, self.jax)
        cells = "".join(f"{time:9.0f}{self.pytorch / time:6.2f}x" if time else " " * 16 for time in times)
        first = f"  first step {self.first_seconds:.1f} s" if self.first_seconds else ""
        lines = [f"{self.group:12}{self.label:38}{self.pytorch:8.0f}{cells}{self.error:7.0e}{first}"]
        lines[0] += "" if self.is_counted else "  outside the mean"
        if self.stock_adam:
            lines.append(f"with Burn's Adam: {self.stock_adam:.0f}, {self.pytorch / self.stock_adam:.2f}x")
        if self.peak_memory:
            lines.append(f"peak MiB: ours {self.peak_memory}; PyTorch {self.pytorch_peak_memory}")
        lines += [f"our MiB after step {number}: {memory}" for number, memory in self.memory_after_step.items()]
        return ("\n" + " " * 12).join(lines)


def training_rows(seed: int | None) -> list[Case | Step]:
    layers = with_tf32(STANDARD_LAYERS if seed is None else seeded_layers(seed))
    return [*layers, *pointwise_cases(seed), *spectral_cases(seed), *STEPS, *linalg_cases(seed), *sequence_cases(seed), *science_cases(seed)]


@dataclass
class Comparison:
    bench: Bench
    device: torch.device
    settings: Settings
    failures: Failures

    def run(self, rows: Sequence[Case | Step]) -> list[Result]:
        torch.backends.cudnn.benchmark = True
        print("Microseconds and speed-up")
        print(f"{'Peer':>58}{'Split':>9}{'Interleaved':>22}{'JAX':>10}{'error':>14}")
        results = []
        for group in dict.fromkeys(row.group for row in rows):
            torch.backends.cuda.matmul.allow_tf32 = group == "matmul-tf32"
            for row in (row for row in rows if row.group == group):
                with self.failures.caught(f"{group} {row.label}"):
                    results.append(self.measure_step(row) if isinstance(row, Step) else self.measure_case(row))
                    print(results[-1].describe(), flush=True)
                    self.failures.check(f"{group} {row.label}", results[-1].error, self.largest_error(row))
                    release_memory()
            if group == "matmul-tf32":
                # A new process has our default precision again.
                self.bench.close()
            summarise([result for result in results if result.group == group and result.is_counted])
        if any(result.peak_memory for result in results):
            print(MEMORY_NOTE)
        return results

    def largest_error(self, row: Case | Step) -> float:
        if row.group == "matmul":
            return LARGEST_EXACT_ERROR
        return LARGEST_MODEL_ERROR if isinstance(row, Step) else max(LARGEST_ERROR[self.device.type], row.conditioning)

    def calls_per_run(self, microseconds: float) -> int:
        return max(1, min(self.settings.calls, int(LONGEST_RUN / microseconds)))

    def time_once(self, call: Callable[[], object], calls: int = 1) -> float:
        return time_torch(call, self.device, calls, runs=1)

    def sized(self, case: Case) -> tuple[Case, float]:
        """The case with a batch that suits the device, and PyTorch's time for one call."""
        is_seeded, trial_calls = self.settings.is_seeded, CALLS if self.settings.is_seeded and self.device != CPU else 1
        while (once := self.time_once(case.torch_call(self.device), trial_calls)) > LONGEST_CALL and case.batch > 1:
            case = case.with_batch(case.batch // 2 | is_seeded)
        while is_seeded and once < SHORTEST_SEEDED_CALL:
            case = case.with_batch(2 * case.batch + 1)
            once = self.time_once(case.torch_call(self.device), trial_calls)
        return case, once

    def measure_case(self, case: Case) -> Result:
        try:
            case, once = self.sized(case)
        except torch.OutOfMemoryError:
            once = None
        calls = self.calls_per_run(once) if once else self.settings.calls
        request = {**asdict(case), "calls": calls, "interleaved": self.settings.with_interleaved}
        ours = {layout: answer for layout, answer in self.bench.ask(case.kind, request).items() if answer}
        expected = case.expected(CPU if case.is_checked_on_cpu or not once else self.device)
        errors = [sample_error(*pair) for answer in ours.values() for pair in zip(answer["samples"], expected, strict=True)]
        result = Result(
            case.group,
            case.label,
            pytorch=once and time_torch(case.torch_call(self.device), self.device, calls),
            is_counted=once is not None,
            split=ours["split"]["microseconds"],
            interleaved=ours.get("interleaved", {}).get("microseconds"),
            error=torch.tensor(errors).max().item(),
        )
        if self.settings.with_jax and importlib.util.find_spec("jax"):
            with self.failures.caught(f"{case.group} {case.label} in JAX"):
                from jax_cases import time_jax

                result.jax = time_jax(case, self.device, calls)
        return result

    def fitted(self, step: Step) -> Step:
        """The largest version that is quick enough. The small ones go first, as a large one can take minutes."""
        if not (smaller := step.smaller()):
            return step
        if (best := self.fitted(smaller)) != smaller:
            return best
        return step if self.time_once(step.torch_call(self.device)) <= LONGEST_CALL else smaller

    def measure_step(self, step: Step) -> Result:
        step = self.fitted(step) if self.device == CPU else step
        train = step.torch_call(self.device)
        calls = self.calls_per_run(self.time_once(train))
        with saved_weights(step) as (weights, expected):
            # In a new process, no other row's memory counts.
            self.bench.close()
            ours = self.bench.ask("step", {**asdict(step), "weights": weights, "calls": calls, "steps": self.settings.steps})
            self.bench.close()
        result = Result(
            step.group,
            step.label,
            pytorch=time_torch(train, self.device, calls),
            split=ours["microseconds"],
            error=sample_error(ours["samples"], expected),
            stock_adam=ours["stock_microseconds"],
            first_seconds=ours["first_seconds"],
            peak_memory=ours["peak_memory"] and Memory(**ours["peak_memory"]),
            memory_after_step={number: Memory(**memory) for number, memory in ours["memory_after"]},
        )
        del train
        if self.device.type == "cuda":
            with self.failures.caught(f"step {step.label}, PyTorch's memory"):
                result.pytorch_peak_memory = peak_memory(step, self.device)
        return result


def summarise(results: list[Result]) -> None:
    columns = {"jax": "JAX, ", "stock_adam": "with Burn's Adam, ", "interleaved": "interleaved layout, ", "split": ""}
    for column, prefix in columns.items():
        if speedups := [result.pytorch / time for result in results if result.pytorch and (time := getattr(result, column))]:
            most = GREATEST_SPEEDUP if results[0].group == "large" else math.inf
            mean = statistics.geometric_mean(min(speedup, most) for speedup in speedups)
            print(f"{prefix}{results[0].group}: geometric mean {mean:.2f}, slowest {min(speedups):.2f}", flush=True)
