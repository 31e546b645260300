"""The table of `--training`."""

import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

import models
from layers import STANDARD_LAYERS, Layer, seeded_layers, time_jax, torch_call
from measuring import CALLS, Bench, ask, sample_error, time_torch
from workloads import Row, real_input

GROUPS = ("matmul", "conv", "step")
# On a GPU, both sides may round the operands of products to TF32.
LARGEST_ERROR = {"cpu": 1e-4, "cuda": 3e-3}
LARGEST_MODEL_ERROR = 1e-2
# In microseconds of PyTorch: the most for a call, the least for a seeded one, and the aim for a run on the CPU.
LONGEST_CALL, SHORTEST_SEEDED_CALL, CPU_RUN = 1e6, 200, 5e5


@dataclass
class Result:
    """One row. Times are in microseconds."""

    group: str
    label: str
    pytorch: float
    split: float
    error: float
    interleaved: float | None = None
    jax: float | None = None
    first_seconds: float | None = None

    def describe(self) -> str:
        times = (self.split, self.interleaved, self.jax)
        cells = "".join(f"{time:9.0f}{self.pytorch / time:6.2f}x" if time else " " * 16 for time in times)
        first = f"  first step {self.first_seconds:.1f} s" if self.first_seconds else ""
        return f"{self.group:7}{self.label:40}{self.pytorch:8.0f}{cells}{self.error:7.0e}{first}"


@dataclass(frozen=True)
class Step:
    model: str
    shape: tuple[int, int]
    width: int


STEPS = [Step("fno", (8, 256), 16), Step("denoiser", (16, 8192), 12)]


def time_once(call: Callable[[], object], device: torch.device) -> float:
    return time_torch(call, device, calls=1 if device.type == "cpu" else CALLS, runs=1)


def calls_per_run(microseconds: float, device: torch.device) -> int:
    return max(1, min(CALLS, int(CPU_RUN / microseconds))) if device.type == "cpu" else CALLS


def measure_layer(layer: Layer, bench: Bench, device: torch.device, is_seeded: bool) -> Result:
    while (once := time_once(torch_call(layer, device), device)) > LONGEST_CALL and layer.shapes[0][0] > 1:
        layer = layer.with_batch(layer.shapes[0][0] // 2 | is_seeded)
    while is_seeded and once < SHORTEST_SEEDED_CALL:
        layer = layer.with_batch(2 * layer.shapes[0][0] + 1)
        once = time_once(torch_call(layer, device), device)

    call, calls = torch_call(layer, device), calls_per_run(once, device)
    ours = ask(bench, "layer", Row(layer.group, layer.label, {**asdict(layer), "calls": calls}))
    expected = call()
    errors = [sample_error(*pair) for answer in ours.values() for pair in zip(answer["samples"], expected, strict=True)]
    return Result(
        layer.group,
        layer.label,
        pytorch=time_torch(call, device, calls),
        split=ours["split"]["microseconds"],
        interleaved=ours["interleaved"]["microseconds"],
        jax=time_jax(layer, tuple(expected[0].shape), device, calls),
        error=torch.tensor(errors).max().item(),
    )


def measure_step(step: Step, bench: Bench, device: torch.device) -> Result:
    from safetensors.torch import save_file

    network, loss = (models.Fno, models.relative_l2) if step.model == "fno" else (models.Denoiser, models.negative_si_snr)
    model = network(step.width).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    signals, targets = (real_input(stream, list(step.shape), device) for stream in range(2))

    def train() -> None:
        optimizer.zero_grad()
        loss(model(signals), targets).backward()
        optimizer.step()

    with tempfile.TemporaryDirectory() as folder:
        weights = str(Path(folder) / "weights.safetensors")
        save_file(model.state_dict(), weights)
        expected = model(signals).detach()
        if (once := time_once(train, device)) > LONGEST_CALL and step.shape[0] > 2:
            return measure_step(replace(step, shape=(step.shape[0] // 2, step.shape[1])), bench, device)
        label, calls = f"{step.model} on {step.shape[0]}x{step.shape[1]}", calls_per_run(once, device)
        ours = ask(bench, "step", Row("step", label, {**asdict(step), "weights": weights, "calls": calls}))
    error = sample_error(ours["samples"], expected)
    return Result("step", label, time_torch(train, device, calls), ours["microseconds"], error, first_seconds=ours["first_seconds"])


def summarise(results: list[Result]) -> None:
    for prefix, column in (("JAX, ", "jax"), ("interleaved layout, ", "interleaved"), ("", "split")):
        if speedups := [result.pytorch / time for result in results if (time := getattr(result, column))]:
            mean = statistics.geometric_mean(speedups)
            print(f"{prefix}{results[0].group}: geometric mean {mean:.2f}, slowest {min(speedups):.2f}", flush=True)


def compare_training(bench: Bench, device: torch.device, groups: list[str], seed: int | None) -> list[Result]:
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.benchmark = True
    layers = STANDARD_LAYERS if seed is None else seeded_layers(seed)
    print(f"Microseconds and speed-up\n{'PyTorch':>55}{'Split':>9}{'Interleaved':>22}{'JAX':>10}{'error':>14}")
    results = []
    for group in groups:
        if group == "step":
            rows = (measure_step(step, bench, device) for step in STEPS)
        else:
            rows = (measure_layer(layer, bench, device, seed is not None) for layer in layers if layer.group == group)
        for row in rows:
            print(row.describe(), flush=True)
            if not row.error <= (LARGEST_MODEL_ERROR if group == "step" else LARGEST_ERROR[device.type]):
                sys.exit(f"the result differs from PyTorch's in {row.group} {row.label}")
            results.append(row)
            torch.cuda.empty_cache()
        summarise([result for result in results if result.group == group])
    return results
