"""The tables of `--backward` and `--training`."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

import models
from measuring import Bench, ask, sample_error, time_torch
from workloads import Row, Workload, real_input

# Both sides may round the operands of products to TF32.
LARGEST_ERROR = 1e-2
BACKWARD_ROWS = [
    ("fft-pow2", "1024"),
    ("fft-large", "65536"),
    ("rfft", "1024"),
    ("irfft", "1024"),
    ("stft", "512/128"),
    ("istft", "512/128"),
]
TRAINING_ROWS = [
    Row("matmul", "4096^2", {"op": "matmul", "shape": [4096, 4096]}),
    Row("conv1d", "64, k 5", {"op": "conv1d", "shape": [32, 64, 4096], "kernel_size": 5}),
    Row("fno", "step", {"op": "fno", "shape": [8, 256], "width": 16}),
    Row("denoiser", "step", {"op": "denoiser", "shape": [16, 8192], "width": 12, "sample_rate": 8000}),
]


def compare_backward(bench: Bench, rows: list[Row]) -> None:
    print(f"Microseconds, Split layout\n{'adjoint':>29}{'backward':>10}")
    for row in (row for row in rows if (row.group, row.label) in BACKWARD_ROWS):
        times = ask(bench, "backward", row)
        adjoint, backward = times["adjoint"], times["backward"]
        print(f"{row.group:11}{row.label:10}{adjoint:8.0f}{backward:10.0f}{backward / adjoint:6.2f}x", flush=True)


def torch_side(workload: Workload, device: torch.device) -> tuple[nn.Module, Tensor, Callable[[], object]]:
    """The module whose weights ours loads, the result to check ours against, and the call to time."""
    x, y, *others = (real_input(stream, workload["shape"], device) for stream in range(4))
    z = torch.complex(x, y)
    if workload["op"] == "matmul":
        w = torch.complex(*others)
        return nn.Identity(), z @ w, lambda: z @ w
    if workload["op"] == "conv1d":
        layer = nn.Conv1d(z.shape[1], z.shape[1], workload["kernel_size"], dtype=z.dtype, device=device)

        def gradient() -> Tensor:
            loss = torch.view_as_real(layer(z.requires_grad_())).square().sum()
            return torch.autograd.grad(loss, [z, *layer.parameters()])[0]

        return layer, gradient(), gradient

    is_fno = workload["op"] == "fno"
    model = (models.Fno if is_fno else models.Denoiser)(workload["width"]).to(device)
    loss, optimizer = models.relative_l2 if is_fno else models.negative_si_snr, torch.optim.Adam(model.parameters(), 1e-4)

    def step() -> None:
        optimizer.zero_grad()
        loss(model(x), y).backward()
        optimizer.step()

    return model, model(x).detach(), step


def compare_training(bench: Bench, device: torch.device) -> None:
    from safetensors.torch import save_file

    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = True
    print("Microseconds, speed-up, and the share of our time that Burn's real ops take")
    print(f"{'PyTorch':>30}{'Split':>10}{'error':>21}")
    for row in TRAINING_ROWS:
        module, expected, call = torch_side(row.workload, device)
        with tempfile.TemporaryDirectory() as folder:
            weights = str(Path(folder) / "weights.safetensors")
            save_file(module.state_dict(), weights)
            answer = ask(bench, "training", Row(row.group, row.label, {**row.workload, "weights": weights}))
        ours, theirs = answer["ours"]["microseconds"], time_torch(call, device)
        share = f"{answer['real_ops'] / ours:6.0%}" if answer["real_ops"] else " " * 6
        error = sample_error(answer["ours"]["samples"], expected)
        print(f"{row.group:11}{row.label:10}{theirs:9.0f}{ours:10.0f}{theirs / ours:6.2f}x{share}{error:8.0e}", flush=True)
        if not error <= LARGEST_ERROR:
            sys.exit(f"the result differs from PyTorch's in {row.group} {row.label}")
