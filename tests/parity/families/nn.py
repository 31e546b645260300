"""Linear layers, convolutions over one and two axes, the batch norm and ModReLU."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from family import Family, cnormal, normal, values


def whiten(rows: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    """Whitens each row by its biased covariance. `beta`, and `gamma` less its last axis of 3, broadcast against them."""
    pairs = torch.view_as_real(rows - rows.mean(1, keepdim=True))
    spreads, axes = torch.linalg.eigh(pairs.mT @ pairs / pairs.shape[1] + eps * torch.eye(2, dtype=pairs.dtype))
    x, y = (pairs @ axes @ torch.diag_embed(spreads.rsqrt()) @ axes.mT).unbind(-1)
    rr, ri, ii = gamma.unbind(-1)
    return torch.complex(rr * x + ri * y, ri * x + ii * y) + beta


def batch_norm(z: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    by_channel = z.transpose(0, 1)
    return whiten(by_channel.flatten(1), gamma[:, None], beta[:, None], eps).reshape(by_channel.shape).transpose(0, 1)


def mod_relu(z: Tensor, bias: Tensor) -> Tensor:
    return torch.relu(z.abs() + bias) * z.sgn()


def add_cases(family: Family) -> None:
    add = partial(family.add, tolerance=32)
    add("linear", F.linear, [cnormal(4, 9), cnormal(5, 9), cnormal(5)])
    add("linear", F.linear, [cnormal(2, 3, 6), cnormal(4, 6)])
    settings: list[dict[str, Any]] = [{}, {"stride": 2, "padding": 1}, {"dilation": 2, "groups": 2}]
    for args in settings:
        groups = args.get("groups", 1)
        add("conv1d", F.conv1d, [cnormal(2, 4, 17), cnormal(8, 4 // groups, 3), cnormal(8)], **args)
        add("conv2d", F.conv2d, [cnormal(2, 4, 9, 8), cnormal(8, 4 // groups, 3, 2), cnormal(8)], **args)
        add("conv_transpose1d", F.conv_transpose1d, [cnormal(2, 4, 7), cnormal(4, 8 // groups, 3), cnormal(8)], **args)
        add("conv_transpose2d", F.conv_transpose2d, [cnormal(2, 4, 5, 6), cnormal(4, 8 // groups, 3, 2), cnormal(8)], **args)
    for shape in [(16, 3), (4, 3, 10), (2, 3, 4, 5)]:
        add("batch_norm", batch_norm, [cnormal(*shape), normal(3, 3), cnormal(3)], tolerance=256, eps=1e-5)
    add("mod_relu", mod_relu, [cnormal(6, 5), normal(5)], tolerance=64)
    add("mod_relu", mod_relu, [values(0j, 1 + 1j, 0j)[None], values(0.5, -0.5, -0.5).real], tolerance=64)
