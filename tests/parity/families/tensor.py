"""Element-wise ops, reductions and products."""

from functools import partial

import torch
from torch import Tensor

from family import Family, cnormal, normal, values

UNARY = "neg conj real imag abs angle sgn reciprocal square exp log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
HUGE, TINY = 1e30, 1e-30
EDGES = {
    "abs": [(HUGE + HUGE * 1j, TINY - TINY * 1j, 0j, 3 + 4j)],
    "sgn": [(HUGE + HUGE * 1j, TINY - TINY * 1j, 0j)],
    "div": [(HUGE + HUGE * 1j, TINY + 0j, 1 + 1j), (HUGE - HUGE * 1j, TINY * 1j, HUGE + 0j)],
    "reciprocal": [(HUGE + HUGE * 1j, TINY * 1j)],
    "log": [(HUGE + HUGE * 1j, TINY + TINY * 1j, -1 + 0j)],
    "sqrt": [(HUGE + HUGE * 1j, -4 + 0j, 0j, -1 + 1e-6j, TINY * 1j)],
    "tanh": [(200 + 1j, -500 + 2j)],
    "tan": [(1 + 200j,)],
    "log1p": [(1e-9 + 1e-9j, -2e-6 + 1e-7j)],
    "angle": [(0j, -1 + 0j, 1j, -1j, -1 - 1j)],
}


def pow_scalar(z: Tensor, exponent: float) -> Tensor:
    return z**exponent


def add_cases(family: Family) -> None:
    add, shape = partial(family.add, tolerance=64), (3, 7)
    for op in UNARY.split():
        add(op, getattr(torch, op), [cnormal(*shape)])
    for op in ("add", "sub", "mul", "div", "pow"):
        add(op, getattr(torch, op), [cnormal(*shape), cnormal(*shape)])
        add(op, getattr(torch, op), [cnormal(4, 1, 3), cnormal(1, 5, 3)])
    family.add("mul", torch.mul, [cnormal(4, 6), normal(1, 6)])
    family.add("complex", torch.complex, [normal(*shape), normal(*shape)])
    add("polar", torch.polar, [normal(*shape).abs(), normal(*shape)])
    for exponent in (2, -1, 0.5):
        add("pow_scalar", pow_scalar, [cnormal(*shape)], exponent=exponent)
    for op in ("sum", "mean", "prod"):
        add(op, getattr(torch, op), [cnormal(3, 4)])
        for dim in (0, 1):
            add(op, partial(getattr(torch, op), keepdim=True), [cnormal(*shape)], dim=dim)
    for op in ("cumsum", "cumprod"):
        add(op, getattr(torch, op), [cnormal(*shape)], dim=1)
    for lhs, rhs in [((5, 7), (7, 3)), ((2, 4, 33), (1, 33, 6))]:
        add("matmul", torch.matmul, [cnormal(*lhs), cnormal(*rhs)], tolerance=32)

    add_edge = partial(add, has_gradient=False, by_element=True)
    for op, operands in EDGES.items():
        add_edge(op, getattr(torch, op), [values(*operand) for operand in operands])
    add_edge("pow_scalar", pow_scalar, [values(0j, 1j)], exponent=2)
    for op in ("sqrt", "log", "angle"):
        add_edge(op, getattr(torch, op), [values(complex(-4, 0.0), complex(-4, -0.0))], signed_zero=True)
    for op in ("abs", "angle", "sgn"):
        add(op, getattr(torch, op), [values(0j, 1 - 2j)])
