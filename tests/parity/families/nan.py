"""A NaN shows in the value and in the gradient, and stays in its element."""

import math
from functools import partial

import torch

from families.tensor import pow_scalar
from family import Family, values


def add_cases(family: Family) -> None:
    add = partial(family.add, tolerance=64, by_element=True)
    spoiled = values(0.5 - 0.25j, complex(math.nan, 1), -0.75 + 0.5j)
    for op in ("abs", "angle", "sgn", "reciprocal", "exp", "log", "sqrt", "tanh"):
        add(op, getattr(torch, op), [spoiled])
    add("div", torch.div, [values(1j, 2 + 0j, 1 - 1j), spoiled])
    add("pow_scalar", pow_scalar, [spoiled], exponent=0.5)
