"""Arithmetic, reductions, and ordinary lines that move data."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import pad

from sequences import GATE_SCALE, by_doubling

from .rows import Call, Sizes, fixed, x, z

UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "exp": torch.exp,
    "log": torch.log,
    "sqrt": torch.sqrt,
    "sin": torch.sin,
    "tanh": torch.tanh,
    "asinh": torch.asinh,
    "sign": torch.sgn,
    "magnitude": torch.abs,
    "magnitude_squared": lambda a: a.real.square() + a.imag.square(),
    "angle": torch.angle,
    "compress": lambda a: a.abs() ** 0.3 * a.sgn(),
    "pow_scalar": lambda a: a**1.5,
    "mul_scalar": lambda a: a * (0.5 + 2j),
    "add_scalar": lambda a: a + 2,
    "sum": lambda a: a.sum()[None],
    "sum_first": lambda a: a.sum(0, keepdim=True),
    "mean_middle": lambda a: a.mean(1, keepdim=True),
    "sum_last": lambda a: a.sum(2, keepdim=True),
    "var": lambda a: a.var(2, keepdim=True),
    "std_middle": lambda a: a.std(1, keepdim=True),
    "cumsum": lambda a: a.cumsum(2),
    "pad": lambda a: pad(a, (3, 2, 1, 1)),
    "pad_reflect": lambda a: pad(a, (5, 5), "reflect"),
    "slice": lambda a: a[:, 1:, 2:-1] * 2,
    "slice_step": lambda a: a[:, :, ::2] * 2,
    "flip": lambda a: a.flip(2),
    "roll": lambda a: a.roll(-3, 2),
    "permute_reshape": lambda a: a.permute(0, 2, 1).reshape(len(a), -1),
    "adjoint": lambda a: a.mH * 2,
    "repeat": lambda a: a.repeat(1, 2, 1),
    "chunk": lambda a: torch.mul(*a[:, : a.shape[1] // 2 * 2].chunk(2, 1)),
}
BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "mul": torch.mul,
    "div": torch.div,
    "cross_spectrum": lambda a, b: a * b.conj(),
    "log_ratio": lambda a, b: (a / b).log(),
    "powc": lambda a, b: b**a,
    "chain": lambda a, b: (a * b).exp() * a.conj(),
    "vdot": lambda a, b: torch.linalg.vecdot(a, b)[..., None],
    "cat": lambda a, b: torch.cat([a, b], 1),
    "stack": lambda a, b: torch.stack([a, b], 3),
}
TAPS = 5


def scattered(count: int, limit: int, device: torch.device) -> Tensor:
    return torch.arange(count, device=device) * 7 % limit


def slice_assign(whole: Tensor, part: Tensor) -> Tensor:
    whole = whole.clone()
    whole[:, 1 : 1 + part.shape[1]] = part
    return whole


def tensor_calls(s: Sizes) -> Iterator[Call]:
    shape = batch, bins, frames = s.batch(128), s.length(257), s.length(400)
    a, far_from_zero = z(*shape), z(*shape, offset=3.0)
    # Near the branch points of `asinh`, and near zero, rounding alone moves a gradient.
    yield from (Call(op, [a], function, largest_error=1e-3) for op, function in UNARY.items())
    yield from (Call(op, [a, far_from_zero], function, largest_error=1e-3) for op, function in BINARY.items())
    yield Call("recip", [far_from_zero], torch.reciprocal)
    yield Call("mul_real", [a, x(*shape)], torch.mul)
    yield Call("transposed_mul", [a, z(batch, frames, bins)], lambda a, b: a.mT * b)
    yield Call("gain", [a, z(1, bins, 1)], torch.mul)
    yield Call("from_polar", [x(*shape, offset=2.0), x(*shape, scale=3.0)], torch.polar)
    yield Call("from_parts", [x(*shape), x(*shape)], lambda re, im: torch.complex(re, im) * 2)
    yield Call("into_pairs", [a], lambda a: torch.view_as_real(a) * 2)
    yield Call("mask_where", [a, a, fixed(x(*shape))], lambda a, b, mask: torch.where(mask, b, a), prepare=lambda a, b, c: (a, b, c > 0))
    yield Call("mask_fill", [a, fixed(x(*shape))], lambda a, mask: a.masked_fill(mask, 0), prepare=lambda a, c: (a, c > 0))
    yield Call("is_close", [fixed(a), fixed(a)], lambda a, b: a.isclose(b, atol=0.5).float(), largest_error=0.1)
    yield Call("random_normal", [fixed(a)], torch.randn_like, is_repeatable=False)

    near_one = z(*shape, scale=0.05, offset=1.0)
    yield Call("prod", [near_one], lambda a: a.prod(2, keepdim=True))
    yield Call("cumprod", [near_one], lambda a: a.cumprod(1))
    yield Call("recurrence", [a, z(*shape, scale=GATE_SCALE)], by_doubling)

    yield Call("slice_assign", [a, z(batch, bins // 2, frames)], slice_assign)
    yield Call("unfold", [a, z(batch, bins, frames - TAPS + 1, TAPS)], lambda a, taps: (a.unfold(2, TAPS, 1) * taps).sum(3, keepdim=True))
    for op, dim in ("select", 1), ("select_last", 2):
        places = lambda a, *rest, dim=dim: (a, *rest, scattered(a.shape[dim] // 2, a.shape[dim], a.device))
        yield Call(op, [a], lambda a, places, dim=dim: a.index_select(dim, places), prepare=places)
    rows = lambda a, b: (a, b, scattered(bins // 2, bins, a.device))
    yield Call("select_assign", [a, z(batch, bins // 2, frames)], lambda a, b, places: a.index_add(1, places, b), prepare=rows)
    each = lambda a, *rest: (a, *rest, scattered(a.numel(), frames, a.device).reshape(a.shape))
    yield Call("gather", [a], lambda a, places: a.gather(2, places), prepare=each)
    yield Call("scatter", [a, a], lambda a, b, places: a.scatter_add(2, places, b), prepare=each)
    yield Call("mul", [a, a], torch.mul, is_half=True, largest_error=2e-3)
