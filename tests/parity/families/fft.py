"""The functions of `torch.fft`."""

from typing import Any

import torch
from torch import Tensor

from family import Family, cnormal, normal

LENGTHS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 16, 17, 60, 97, 128, 143, 400, 1009, 1024, 4096)


def add_cases(family: Family) -> None:
    def add(op: str, signal: Tensor, **args: Any) -> None:
        family.add(op, getattr(torch.fft, op), [signal], **args)

    def add_refused(op: str, signal: Tensor, **args: Any) -> None:
        family.add_refused(op, getattr(torch.fft, op), [signal], **args)

    for n in LENGTHS:
        rows = 3 if n < 200 else 1
        add("fft", cnormal(rows, n), dim=-1)
        add("ifft", cnormal(rows, n), dim=-1)
        add("rfft", normal(rows, n), dim=-1)
        add("irfft", cnormal(rows, n // 2 + 1), n=n, dim=-1)
    for norm in ("backward", "ortho", "forward"):
        for op in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
            draw = normal if op in ("rfft", "ihfft") else cnormal
            add(op, draw(2, 10, 3), dim=1, norm=norm)
            for n in (7, 24):
                add(op, draw(10, 2), n=n, dim=0, norm=norm)
    for op in ("fftn", "ifftn", "rfftn", "irfftn"):
        draw = normal if op == "rfftn" else cnormal
        add(op, draw(2, 8, 12), dim=[-2, -1])
        add(op, draw(2, 4, 5, 6), dim=[1, 2, 3], norm="ortho")
        add(op, draw(6, 2, 9), s=[12, 5], dim=[2, 0])
    add("fftn", cnormal(2, 2, 3, 4, 5), dim=[2, 3, 4])
    for op in ("fftshift", "ifftshift"):
        add(op, cnormal(5, 6), dim=[0, 1])
        add(op, normal(2, 7), dim=[1])

    add_refused("fft", cnormal(2, 4), n=0, dim=1)
    add_refused("fft", cnormal(2, 4), dim=2)
    add_refused("fftn", cnormal(4, 4), dim=[1, -1])
    add_refused("fftn", cnormal(4, 4), s=[4], dim=[0, 1])
    add_refused("irfft", cnormal(2, 1), dim=1)
