"""Linear recurrences, and long running sums and products."""

from functools import partial

import torch
from torch import Tensor

from family import Family, cnormal, rounded

STEPS = 37


def recurrence(gate: Tensor, x: Tensor, initial: Tensor | None = None, dim: int = 0, reverse: bool = False) -> Tensor:
    order = -1 if reverse else 1
    state, states = 0 if initial is None else initial.squeeze(dim), []
    for gain, term in zip(gate.expand(x.shape).unbind(dim)[::order], x.unbind(dim)[::order]):
        states.append(state := gain * state + term)
    return torch.stack(states[::order], dim)


def gates(*shape: int) -> Tensor:
    return rounded(cnormal(*shape).sgn() * (0.9 + 0.099 * torch.rand(shape)))


def add_cases(family: Family) -> None:
    add = partial(family.add, "linear_recurrence", recurrence, tolerance=128)
    add([gates(2, STEPS, 5), cnormal(2, STEPS, 5)], dim=1)
    add([gates(1, 1, 5), cnormal(2, STEPS, 5), cnormal(2, 1, 5)], dim=1)
    add([gates(3, STEPS), cnormal(3, STEPS), cnormal(3, 1)], dim=-1, reverse=True)
    # Zero gates reset the state.
    add([gates(STEPS, 4) * (torch.rand(STEPS, 4) > 0.2), cnormal(STEPS, 4)], dim=0)
    add([gates(2, 1, 3), cnormal(2, 1, 3), cnormal(2, 1, 3)], dim=1)
    add([gates(1, 1), cnormal(1, 5000)], dim=1)
    for op in ("cumsum", "cumprod"):
        family.add(op, getattr(torch, op), [rounded(cnormal(2, 1100).sgn())], tolerance=256, dim=1)
