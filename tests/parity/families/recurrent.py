"""Real LSTMs and GRUs, as separation networks have between their transforms."""

from functools import partial

import torch
from torch import Tensor

from family import Family, normal


def stack(op: str, x: Tensor, *weights: Tensor, num_layers: int, bidirectional: bool) -> Tensor:
    zeros = x.new_zeros(num_layers * (1 + bidirectional), len(x), weights[1].shape[1])
    state = (zeros, zeros) if op == "lstm" else zeros
    return getattr(torch, op)(x, state, weights, True, num_layers, 0.0, False, bidirectional, True)[0]


def add_cases(family: Family) -> None:
    for batch, steps, inputs, cells, layers, bidirectional in (2, 9, 5, 7, 1, False), (3, 20, 6, 16, 2, True):
        for op, module in ("lstm", torch.nn.LSTM), ("gru", torch.nn.GRU):
            weights = [weight.detach().double() for weight in module(inputs, cells, layers, bidirectional=bidirectional).parameters()]
            family.add(op, partial(stack, op), [normal(batch, steps, inputs), *weights], tolerance=128, num_layers=layers, bidirectional=bidirectional)
