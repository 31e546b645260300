"""Asking the Burn half of the benchmark for its times."""

import json
import subprocess
from typing import Any

from workloads import Workload


class Bench:
    """The binary, which starts at the first request, and again after it has stopped."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.process: subprocess.Popen[str] | None = None

    def ask(self, kind: str, workload: Workload) -> Any:
        pipe = subprocess.PIPE
        self.process = self.process or subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True)
        assert self.process.stdin and self.process.stdout
        try:
            print(json.dumps({kind: workload}), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            self.close()
            raise RuntimeError("the benchmark binary gave no answer") from None

    def close(self) -> None:
        if self.process:
            self.process.communicate()
            self.process = None
