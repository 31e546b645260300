"""A family of cases, and the inputs that they are made of. Inputs are doubles that f32 holds exactly."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

Function = Callable[..., Tensor]


def single(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex64 if tensor.is_complex() else torch.float32)


def rounded(tensor: Tensor) -> Tensor:
    return single(tensor).to(tensor.dtype)


def cnormal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.complex64).to(torch.complex128)


def normal(*shape: int) -> Tensor:
    return torch.randn(shape).double()


def values(*numbers: complex) -> Tensor:
    return rounded(torch.tensor(numbers, dtype=torch.complex128))


def hann(size: int) -> Tensor:
    return torch.hann_window(size).double()


class Family:
    def __init__(self, name: str) -> None:
        self.name = name
        self.cases: list[dict[str, Any]] = []
        self.tensors: dict[str, Tensor] = {}

    def add(
        self,
        op: str,
        function: Function,
        inputs: Sequence[Tensor],
        *,
        tolerance: int = 16,
        has_gradient: bool = True,
        by_element: bool = False,
        signed_zero: bool = False,
        **args: Any,
    ) -> None:
        """`args` are the function's keyword arguments, and `tolerance` the least that is allowed, in epsilons."""
        case = self.start(op, inputs, args)
        output = function(*inputs, **args)
        cotangent = (cnormal if output.is_complex() else normal)(*output.shape)

        def results(convert: Function) -> list[Tensor]:
            leaves = [convert(tensor).clone().requires_grad_(has_gradient) for tensor in inputs]
            result = function(*leaves, **args)
            return [result, *(torch.autograd.grad(result, leaves, convert(cotangent)) if has_gradient else ())]

        expected = results(torch.clone)
        assert self.name == "nan" or all(tensor.isfinite().all() for tensor in expected), case["name"]
        if not by_element:
            # The tolerance leaves four times the room that PyTorch's own f32 error needs.
            errors = [(own - exact).norm() / exact.norm() for own, exact in zip(results(single), expected) if exact.any()]
            tolerance = max([tolerance, *(math.ceil(4 * error.item() * 2**23) for error in errors)])
        case.update(output=self.store("out", expected[0]), tolerance=tolerance, compare="each" if by_element else "l2")
        if has_gradient:
            grads = [self.store(f"grad{at}", grad) for at, grad in enumerate(expected[1:])]
            case.update(cotangent=self.store("cot", cotangent), grads=grads)
        if signed_zero:
            case["signed_zero"] = True

    def add_refused(self, op: str, function: Function, inputs: Sequence[Tensor], **args: Any) -> None:
        case = self.start(op, inputs, args)
        try:
            function(*inputs, **args)
        except (RuntimeError, IndexError, ValueError):
            case["refused"] = True
        else:
            raise AssertionError(f"PyTorch accepts {case['name']}")

    def start(self, op: str, inputs: Sequence[Tensor], args: dict[str, Any]) -> dict[str, Any]:
        case: dict[str, Any] = {"name": f"{op}.{len(self.cases)}", "op": op, "args": args}
        self.cases.append(case)
        case["inputs"] = [self.store(f"in{at}", tensor) for at, tensor in enumerate(inputs)]
        return case

    def store(self, role: str, tensor: Tensor) -> dict[str, Any]:
        """Keeps a tensor of the latest case, in f32 if that loses nothing."""
        key, tensor = f"{self.cases[-1]['name']}.{role}", torch.atleast_1d(tensor.detach().resolve_conj().resolve_neg())
        floats = torch.view_as_real(tensor.contiguous()) if tensor.is_complex() else tensor
        is_exact = rounded(floats).nan_to_num().equal(floats.nan_to_num())
        self.tensors[key] = (floats.float() if is_exact else floats).contiguous().clone()
        return {"key": key, "complex": tensor.is_complex()}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.name}.jsonl").write_text("".join(json.dumps(case) + "\n" for case in self.cases))
        save_file(self.tensors, folder / f"{self.name}.safetensors")
