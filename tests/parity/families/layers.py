"""Convolutions over three axes, the other norms, and spectral convolutions."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from families.nn import whiten
from family import Family, cnormal, normal


def layer_norm(z: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return whiten(z.flatten(0, -2), gamma, beta, eps).reshape(z.shape)


def rms_norm(z: Tensor, weight: Tensor, eps: float) -> Tensor:
    return z * weight * (z.abs().square().mean(-1, keepdim=True) + eps).rsqrt()


def group_norm(z: Tensor, gamma: Tensor, beta: Tensor, num_groups: int, eps: float) -> Tensor:
    def by_group(per_channel: Tensor) -> Tensor:
        return per_channel.reshape(1, -1, *[1] * (z.dim() - 2)).expand(z.shape).reshape(len(z) * num_groups, -1)

    gammas = torch.stack([by_group(entry) for entry in gamma.unbind(1)], -1)
    return whiten(z.reshape(len(z) * num_groups, -1), gammas, by_group(beta), eps).reshape(z.shape)


def spectral_conv(field: Tensor, weight: Tensor) -> Tensor:
    """The weight is [in, out, frequencies..]. They rise from a negative one on each axis but a real field's last."""
    axes, is_real = list(range(2, field.dim())), not field.is_complex()
    spectrum = (torch.fft.rfftn if is_real else torch.fft.fftn)(field, dim=axes)
    kept = [torch.arange(count) - (0 if is_real and axis == axes[-1] else count // 2) for axis, count in zip(axes, weight.shape[2:])]
    band = (slice(None), slice(None), *torch.meshgrid(*kept, indexing="ij"))
    mixed = spectrum.new_zeros(len(field), weight.shape[1], *spectrum.shape[2:])
    mixed[band] = torch.einsum("bi...,io...->bo...", spectrum[band], weight)
    return (torch.fft.irfftn if is_real else torch.fft.ifftn)(mixed, field.shape[2:], axes)


def add_cases(family: Family) -> None:
    settings: list[dict[str, Any]] = [{}, {"stride": [2, 1, 2], "padding": 1, "groups": 2}]
    for args in settings:
        groups = args.get("groups", 1)
        inputs = [cnormal(2, 4, 6, 5, 7), cnormal(8, 4 // groups, 3, 2, 3), cnormal(8)]
        family.add("conv3d", F.conv3d, inputs, tolerance=32, **args)
        inputs = [cnormal(1, 4, 4, 3, 3), cnormal(4, 8 // groups, 3, 2, 3), cnormal(8)]
        family.add("conv_transpose3d", F.conv_transpose3d, inputs, tolerance=32, **args)
    for *batch, size in [(5, 12), (2, 3, 70)]:
        family.add("layer_norm", layer_norm, [cnormal(*batch, size), normal(size, 3), cnormal(size)], tolerance=256, eps=1e-5)
        family.add("rms_norm", rms_norm, [cnormal(*batch, size), normal(size)], tolerance=64, eps=1e-5)
    for shape, groups in [((2, 6, 9), 2), ((2, 4, 5, 6), 4)]:
        inputs = [cnormal(*shape), normal(shape[1], 3), cnormal(shape[1])]
        family.add("group_norm", group_norm, inputs, tolerance=256, num_groups=groups, eps=1e-5)
    for grid, modes in [((32,), (5,)), ((12, 15), (6, 4)), ((6, 8, 7), (4, 4, 2))]:
        family.add("spectral_conv", spectral_conv, [normal(2, 3, *grid), cnormal(3, 4, *modes)], tolerance=64)
    family.add("spectral_conv", spectral_conv, [cnormal(2, 2, 10, 9), cnormal(2, 3, 4, 6)], tolerance=64)
