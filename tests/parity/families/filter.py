"""IIR filters, and chirp-z and non-uniform transforms."""

import math
from collections.abc import Sequence
from functools import partial

import numpy
import scipy.signal
import torch
from torch import Tensor

from family import Family, cnormal, normal, rounded, values

STEPS = 300


def lfilter(x: Tensor, b: Tensor, a: Tensor) -> Tensor:
    """From rest, along the last axis. The coefficients' leading axes broadcast against the signal's."""
    xs, ys = x.unbind(-1), []
    for t in range(len(xs)):
        fed = sum(b[..., k] * xs[t - k] for k in range(min(b.shape[-1], t + 1)))
        ys.append((fed - sum(a[..., k] * ys[t - k] for k in range(1, min(a.shape[-1], t + 1)))) / a[..., 0])
    return torch.stack(ys, -1)


def sosfilt(x: Tensor, sections: Tensor) -> Tensor:
    for section in sections.unbind(-2):
        x = lfilter(x, section[..., :3], section[..., 3:])
    return x


def sosfiltfilt(x: Tensor, sections: Tensor, padlen: int | None = None) -> Tensor:
    return torch.from_numpy(scipy.signal.sosfiltfilt(sections[0].numpy(), x.numpy(), padlen=padlen).copy())


def czt(x: Tensor, m: int, w_angle: float, a_radius: float, a_angle: float) -> Tensor:
    n, k = torch.arange(x.shape[-1]).double()[:, None], torch.arange(m).double()
    return x @ (a_radius**-n * torch.exp(1j * n * (w_angle * k - a_angle))).to(x.dtype)


def waves(points: Tensor, modes: Sequence[int]) -> Tensor:
    """[batch, points, modes] of exp(i k.x), with k rising from -(n // 2) on each axis."""
    k = torch.stack(torch.meshgrid(*[torch.arange(n) - n // 2 for n in modes], indexing="ij")).to(points.dtype)
    return torch.exp(1j * (points @ k.flatten(1)))


def nufft(image: Tensor, points: Tensor) -> Tensor:
    return image.flatten(2) @ waves(points, image.shape[2:]).mH


def nufft_adjoint(samples: Tensor, points: Tensor, modes: Sequence[int]) -> Tensor:
    return (samples @ waves(points, modes)).unflatten(2, modes)


def designed(coefficients: numpy.ndarray) -> Tensor:
    return rounded(torch.from_numpy(coefficients)[None])


def butterworth(order: int, cutoff: float, kind: str = "lowpass") -> Tensor:
    return designed(scipy.signal.butter(order, cutoff, kind, output="sos"))


def add_cases(family: Family) -> None:
    add = partial(family.add, "lfilter", lfilter, tolerance=256)
    add([normal(3, STEPS), *map(designed, scipy.signal.butter(2, 0.3))])
    # A filter for each row.
    add([normal(2, STEPS), normal(2, 4), rounded(torch.cat([normal(2, 1).sgn() * 2, 0.3 * normal(2, 2)], 1))])
    add([cnormal(2, STEPS), cnormal(1, 2), values(1, -0.6 + 0.7j)[None]])
    # A double pole.
    add([normal(1, 9), normal(1, 1), values(1, 0, 0).real[None]])

    add = partial(family.add, "sosfilt", sosfilt, tolerance=256)
    add([normal(2, STEPS), butterworth(8, 0.1)])
    # Poles near 1.
    add([normal(1, 6 * STEPS), butterworth(2, 0.005, "highpass")])

    add = partial(family.add, "sosfiltfilt", sosfiltfilt, tolerance=256, has_gradient=False)
    add([rounded(normal(2, STEPS) + 3), butterworth(4, 0.2)])
    add([normal(1, 40), butterworth(2, 0.3, "highpass")], padlen=0)

    for n, m, w_angle, radius, angle in [(50, 50, -2 * math.pi / 50, 1.0, 0.0), (200, 31, -0.003, 1.002, 0.4)]:
        family.add("czt", czt, [cnormal(2, n)], tolerance=1024, m=m, w_angle=w_angle, a_radius=radius, a_angle=angle)

    for modes, count, batch in [([33], 70, 1), ([12, 15], 200, 2), ([6, 5, 8], 90, 1)]:
        points = rounded(math.pi * (2 * torch.rand(batch, count, len(modes)).double() - 1))
        # Two that coincide, and one past the period.
        points[:, :3] = torch.tensor([0.0, 0.0, 7.0])[:, None]
        family.add("nufft", nufft, [cnormal(2, 3, *modes), points], tolerance=1024)
        family.add("nufft_adjoint", nufft_adjoint, [cnormal(2, 3, count), points], tolerance=1024, modes=modes)
