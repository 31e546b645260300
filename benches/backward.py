"""The table of `--backward`."""

from bench import Bench
from failures import Failures
from workloads import Row

BACKWARD_ROWS = [
    ("fft-pow2", "1024"),
    ("fft-large", "65536"),
    ("rfft", "1024"),
    ("irfft", "1024"),
    ("stft", "512/128"),
    ("istft", "512/128"),
]


def compare_backward(bench: Bench, rows: list[Row], failures: Failures) -> None:
    print(f"Microseconds, Split layout\n{'adjoint':>29}{'backward':>10}")
    for row in (row for row in rows if (row.group, row.label) in BACKWARD_ROWS):
        with failures.caught(f"{row.group} {row.label}"):
            times = bench.ask("backward", row.workload)
            adjoint, backward = times["adjoint"], times["backward"]
            print(f"{row.group:11}{row.label:10}{adjoint:8.0f}{backward:10.0f}{backward / adjoint:6.2f}x", flush=True)
