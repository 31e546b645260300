"""The table of `--backward`."""

from measuring import Bench, ask
from workloads import Row

BACKWARD_ROWS = [
    ("fft-pow2", "1024"),
    ("fft-large", "65536"),
    ("rfft", "1024"),
    ("irfft", "1024"),
    ("stft", "512/128"),
    ("istft", "512/128"),
]


def compare_backward(bench: Bench, rows: list[Row]) -> None:
    print(f"Microseconds, Split layout\n{'adjoint':>29}{'backward':>10}")
    for row in (row for row in rows if (row.group, row.label) in BACKWARD_ROWS):
        times = ask(bench, "backward", row)
        adjoint, backward = times["adjoint"], times["backward"]
        print(f"{row.group:11}{row.label:10}{adjoint:8.0f}{backward:10.0f}{backward / adjoint:6.2f}x", flush=True)
