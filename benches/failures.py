"""Keeps one row's failure from costing the others."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


class Failures:
    def __init__(self) -> None:
        self.names: list[str] = []

    def add(self, name: str, reason: str) -> None:
        print(f"{name} FAILED: {reason}", flush=True)
        self.names.append(name)

    @contextmanager
    def caught(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.add(name, repr(error))

    def check(self, name: str, error: float, largest: float) -> None:
        if not error <= largest:
            self.add(name, f"the result differs from PyTorch's by {error:.1e}, over {largest:.0e}")

    def exit_if_any(self) -> None:
        if self.names:
            sys.exit(f"failed: {', '.join(self.names)}")
