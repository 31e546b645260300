"""The table of `--breadth`: ordinary calls from all of the API, each with its gradients, at a small and a large size."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import torch

from bench import Bench
from failures import Failures
from measuring import GREATEST_SPEEDUP, sample_error, time_torch

from .layers import layer_calls
from .linalg import linalg_calls
from .rows import Call, Sizes
from .tensors import tensor_calls
from .transforms import transform_calls

# In microseconds of PyTorch: a GPU call shorter than the first is all launch, and a timed run lasts about the second.
SHORT_CALL, RUN_LENGTH = 100, 5e4


@dataclass
class Result:
    """One row. Times are in microseconds."""

    group: str
    label: str
    pytorch: float
    split: float
    error: float
    # Whether it is a large factorisation, or a short call on a GPU.
    is_aside: bool

    @property
    def speedup(self) -> float:
        return self.pytorch / self.split

    def describe(self) -> str:
        times = f"{self.pytorch:9.0f}{self.split:9.0f}{self.speedup:7.2f}x{self.error:7.0e}"
        return f"{self.group:11}{self.label:48}{times}{'  aside' * self.is_aside}"


def breadth_rows(seed: int | None, on_cpu: bool) -> list[tuple[str, Call]]:
    groups = {"tensors": tensor_calls, "transforms": transform_calls, "linalg": linalg_calls, "layers": layer_calls}
    rows = [
        (group, call)
        for group, calls in groups.items()
        for both in zip(*(calls(Sizes(is_small, on_cpu, seed)) for is_small in (True, False)))
        for call in both
    ]
    # PyTorch has hardly any complex half precision on a CPU.
    return [(group, call) for group, call in rows if not (on_cpu and call.is_half)]


def request(call: Call, calls: int) -> dict[str, object]:
    operands = [asdict(operand) for operand in call.operands]
    return {"op": call.op, "operands": operands, "sizes": call.sizes, "is_half": call.is_half, "calls": calls}


def measure(group: str, call: Call, bench: Bench, device: torch.device, most_calls: int) -> Result:
    run = call.torch_call(device)
    calls = max(1, min(most_calls, int(RUN_LENGTH / time_torch(run, device, 1, runs=1))))
    ours = bench.ask("breadth", request(call, calls))
    pytorch, expected = time_torch(run, device, calls), run()
    error = max(sample_error(*pair) for pair in zip(ours["samples"], expected)) if call.is_repeatable else 0.0
    is_aside = device.type == "cuda" and (call.is_large_factorisation or pytorch < SHORT_CALL)
    return Result(group, call.label, pytorch, ours["microseconds"], error, is_aside)


def compare_breadth(rows: Sequence[tuple[str, Call]], bench: Bench, device: torch.device, calls: int, failures: Failures) -> list[Result]:
    torch.backends.cudnn.benchmark = True
    print(f"Microseconds and speed-up\n{'PyTorch':>68}{'Split':>9}{'error':>15}")
    results = []
    for group, call in rows:
        # Each op costs Fusion more for every other kind that it has seen, so each group gets a process of its own.
        if results and results[-1].group != group:
            bench.close()
        with failures.caught(call.label):
            results.append(measure(group, call, bench, device, calls))
            print(results[-1].describe(), flush=True)
            failures.check(call.label, results[-1].error, call.largest_error)
    counted = [result for result in results if not result.is_aside]
    print("The ten worst rows")
    for result in sorted(counted, key=lambda result: result.speedup)[:10]:
        print(result.describe())
    for group in dict.fromkeys(result.group for result in counted):
        summarise(group, [result for result in counted if result.group == group])
    if len(counted) < len(results):
        summarise("with the rows set aside", results)
    summarise("breadth", counted)
    return results


def summarise(name: str, results: list[Result]) -> None:
    if speedups := [min(result.speedup, GREATEST_SPEEDUP) for result in results]:
        mean, losses = statistics.geometric_mean(speedups), sum(speedup < 1 for speedup in speedups)
        print(f"{name}: geometric mean {mean:.2f}, slowest {min(speedups):.2f}; {losses} of {len(results)} rows lose")
