#!/usr/bin/env python3
"""Times burn-complex beside PyTorch, on the same inputs, and checks that they agree.

    cargo build --release -p burn-complex-bench --features cuda
    python3 benches/compare.py --bench target/release/burn-complex-bench --backend cuda
"""

import argparse
import json
import statistics
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

import replay
from backward import compare_backward
from bench import Bench
from breadth import breadth_rows, compare_breadth
from failures import Failures
from measuring import CALLS, sample_error, time_torch
from training import Comparison, Settings, training_rows
from workloads import HEADLINE_GROUPS, Row, random_lengths, rows_for_lengths, standard_rows, torch_call

LAYOUTS = ("split", "interleaved")
LARGEST_ERROR = 1e-5


@dataclass
class Result:
    """One row. Times are in microseconds."""

    group: str
    label: str
    pytorch: float
    split: float
    interleaved: float
    burn: float | None
    rustfft: float | None
    copy: float
    error: float

    def speedup(self, layout: str) -> float:
        return self.pytorch / getattr(self, layout)


def measure(row: Row, bench: Bench, device: torch.device, copy_rate: float) -> Result:
    ours = bench.ask("forward", row.workload)
    call, input_bytes = torch_call(row.workload, device)
    expected = call()
    return Result(
        group=row.group,
        label=row.label,
        pytorch=time_torch(call, device, row.workload.get("calls", CALLS)),
        split=ours["split"]["microseconds"],
        interleaved=ours["interleaved"]["microseconds"],
        burn=ours["burn"],
        rustfft=ours["rustfft"],
        copy=(input_bytes + expected.nbytes) / copy_rate,
        error=max(sample_error(ours[layout]["samples"], expected) for layout in LAYOUTS),
    )


def describe(result: Result) -> str:
    layouts = "".join(
        f"{getattr(result, layout):9.1f}{result.speedup(layout):6.2f}x{result.copy / getattr(result, layout):5.0%}"
        for layout in LAYOUTS
    )
    others = "".join(f"{other:9.0f}" if other else " " * 9 for other in (result.burn, result.rustfft))
    return f"{result.group:11}{result.label:10}{result.pytorch:8.1f}{layouts}{result.error:8.0e}{others}".rstrip()


def compare_forward(bench: Bench, rows: list[Row], device: torch.device, copy_rate: float, failures: Failures) -> list[Result]:
    results = []
    for row in rows:
        with failures.caught(name := f"{row.group} {row.label}"):
            results.append(measure(row, bench, device, copy_rate))
            print(describe(results[-1]), flush=True)
            failures.check(name, results[-1].error, LARGEST_ERROR)
            torch.cuda.empty_cache()
    return results


def summarise(results: list[Result]) -> None:
    for group in dict.fromkeys(result.group for result in results):
        members = [result for result in results if result.group == group]
        means = (statistics.geometric_mean(member.speedup(layout) for member in members) for layout in LAYOUTS)
        print(f"{group:11}" + "".join(f"{layout} {mean:.2f}x  " for layout, mean in zip(LAYOUTS, means)).rstrip())
    headline = [result for result in results if result.group in HEADLINE_GROUPS] or results
    for prefix, layout in (("interleaved layout, ", "interleaved"), ("", "split")):
        speedups = [result.speedup(layout) for result in headline]
        print(f"{prefix}geometric mean: {statistics.geometric_mean(speedups):.2f}, slowest: {min(speedups):.2f}")


def plot(results: list[Result], title: str, path: Path) -> None:
    import matplotlib.pyplot as plt

    _, axes = plt.subplots(figsize=(8, 0.22 * len(results) + 1.2), layout="constrained")
    for shift, layout in zip((-0.2, 0.2), LAYOUTS):
        places = [place + shift for place in range(len(results))]
        axes.barh(places, [result.speedup(layout) for result in results], 0.4, label=layout.title())
    axes.set_yticks(range(len(results)), [f"{result.group} {result.label}" for result in results], fontsize=8)
    axes.set(xlabel="PyTorch's time / ours", title=title, ylim=(len(results), -1))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.legend()
    plt.savefig(path, dpi=100)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bench", type=Path, required=True, help="the burn-complex-bench binary")
    parser.add_argument("--backend", choices=["cuda", "wgpu", "flex"], required=True)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--lengths", metavar="N,N,...", help="time only `fft`, at these lengths")
    choice.add_argument("--random", type=int, metavar="COUNT", help="the same, at seeded lengths up to 20,000")
    choice.add_argument("--backward", action="store_true", help="time backward passes beside their adjoints")
    choice.add_argument("--training", action="store_true", help="time layers and training steps (needs safetensors)")
    choice.add_argument("--breadth", action="store_true", help="time calls from all of the API, with their gradients")
    parser.add_argument("--groups", metavar="NAME,NAME,...", help="time only these groups")
    parser.add_argument("--rows", metavar="TEXT,TEXT,...", help="time only rows whose group and label hold one of these")
    parser.add_argument("--references", action="store_true", help="also time Burn's `signal` and bare rustfft")
    parser.add_argument("--json", type=Path, help="write the rows here")
    parser.add_argument("--plot", type=Path, help="draw the speed-ups here (needs matplotlib)")
    layers = parser.add_argument_group("with --training or --breadth")
    shared = [
        layers.add_argument("--seed", type=int, metavar="N", help="draw other shapes"),
        layers.add_argument("--calls", type=int, default=CALLS, metavar="N", help="the most calls in a timed run"),
    ]
    training = parser.add_argument_group("with --training")
    training_only = [
        training.add_argument("--steps", type=int, metavar="N", help="print our GPU memory after steps 10 and N"),
        training.add_argument("--no-jax", action="store_true", help="leave JAX out"),
        training.add_argument("--no-interleaved", action="store_true", help="leave the Interleaved layout out"),
    ]
    arguments = parser.parse_args()
    for option in training_only + shared * (not arguments.breadth):
        if not arguments.training and getattr(arguments, option.dest) != option.default:
            parser.error(f"{option.option_strings[0]} needs --training")
    if not arguments.bench.is_file():
        parser.error(f"{arguments.bench} is not a file")
    if arguments.calls < 1:
        parser.error("--calls must be at least 1")
    if arguments.steps is not None and (arguments.steps <= 10 or arguments.backend == "flex"):
        parser.error("--steps needs a GPU, and more than 10 steps")
    if arguments.groups and (arguments.lengths or arguments.random):
        parser.error("--groups does not go with --lengths or --random")
    return arguments


def write_rows(path: Path | None, title: str, results: Sequence[Any]) -> None:
    if path:
        path.write_text(json.dumps({"title": title, "rows": [asdict(row) for row in results]}, indent=1))


def is_chosen(group: str, label: str, arguments: argparse.Namespace) -> bool:
    is_in_groups = not arguments.groups or group in arguments.groups.split(",")
    return is_in_groups and any(text in f"{group} {label}" for text in (arguments.rows or "").split(","))


def measure_copy_rate(elements: int, device: torch.device) -> float:
    """Bytes read and written in a microsecond."""
    block = torch.rand(elements, dtype=torch.complex64, device=device)
    return 2 * block.nbytes / time_torch(block.clone, device)


def main() -> None:
    arguments = parse_arguments()
    on_cpu = arguments.backend == "flex"
    device = torch.device("cpu" if on_cpu else "cuda")
    elements = 1 << (20 if on_cpu else 25)
    if arguments.lengths:
        rows = rows_for_lengths([int(n) for n in arguments.lengths.split(",")], elements)
    elif arguments.random:
        rows = rows_for_lengths(random_lengths(arguments.random), elements)
    else:
        rows = standard_rows(elements, signals=8 if on_cpu else 64)
    rows = [row for row in rows if is_chosen(row.group, row.label, arguments)]
    training = [row for row in training_rows(arguments.seed) if is_chosen(row.group, row.label, arguments)]
    replays = [row for row in replay.ROWS if not on_cpu and is_chosen(row.group, row.label, arguments)]
    breadth = [row for row in breadth_rows(arguments.seed, on_cpu) if is_chosen(row[0], row[1].label, arguments)]
    if not (training or replays if arguments.training else breadth if arguments.breadth else rows):
        sys.exit("no row matches --groups and --rows")

    copy_rate = measure_copy_rate(elements, device)
    hardware = f"{torch.get_num_threads()} CPU threads" if on_cpu else torch.cuda.get_device_name()
    title = f"{arguments.backend} on {hardware}, PyTorch {torch.__version__}"
    print(f"{title}; a copy moves {copy_rate / 1e3:.0f} GB/s")

    command = [str(arguments.bench.resolve()), "--backend", arguments.backend, *["--references"] * arguments.references]
    failures = Failures()
    with closing(Bench(command)) as bench:
        if arguments.backward:
            compare_backward(bench, rows, failures)
        elif arguments.breadth:
            write_rows(arguments.json, title, compare_breadth(breadth, bench, device, arguments.calls, failures))
        elif arguments.training:
            settings = Settings(
                calls=arguments.calls,
                is_seeded=arguments.seed is not None,
                with_jax=not arguments.no_jax,
                with_interleaved=not arguments.no_interleaved,
                steps=arguments.steps,
            )
            replaying = replay.Comparison(bench, device, settings.calls, settings.steps, settings.with_jax, failures)
            results = Comparison(bench, device, settings, failures).run(training) if training else []
            write_rows(arguments.json, title, [*results, *(replaying.run(replays) if replays else [])])
        else:
            print("Microseconds, speed-up, and share of copy bandwidth")
            others = "     Burn  rustfft" if arguments.references else ""
            print(f"{'PyTorch':>29}{'Split':>9}{'Interleaved':>24}{'error':>17}{others}")
            results = compare_forward(bench, rows, device, copy_rate, failures)
            write_rows(arguments.json, title, results)
            if results:
                summarise(results)
                if arguments.plot:
                    plot(results, title, arguments.plot)
    failures.exit_if_any()


if __name__ == "__main__":
    main()
