"""Factorisations, through results that do not depend on the phase of any vector."""

from functools import partial

import torch
from torch import Tensor, linalg

from family import Family, cnormal, rounded, values

Batch = tuple[int, ...]


def unitary(*shape: int) -> Tensor:
    return linalg.qr(cnormal(*shape)).Q


def well_conditioned(batch: Batch, rows: int, columns: int) -> Tensor:
    """Singular values from 1.5 to 4, evenly apart."""
    rank = min(rows, columns)
    return rounded(unitary(*batch, rows, rank) * torch.linspace(1.5, 4, rank) @ unitary(*batch, columns, rank).mH)


def hermitian(batch: Batch, n: int) -> Tensor:
    q = unitary(*batch, n, n)
    a = rounded(q * torch.linspace(1, 3, n) @ q.mH)
    return a.tril(-1) + a.tril(-1).mH + torch.diag_embed(a.diagonal(0, -2, -1).real)


def principal_projector(a: Tensor) -> Tensor:
    vector = linalg.eigh(a).eigenvectors[..., -1:]
    return vector @ vector.mH


def polar_factor(a: Tensor) -> Tensor:
    u, _, vh = linalg.svd(a, full_matrices=False)
    return u @ vh


def positive_q(a: Tensor) -> Tensor:
    q, r = linalg.qr(a)
    return q * r.diagonal(0, -2, -1).sgn()[..., None, :]


def add_cases(family: Family) -> None:
    add = partial(family.add, tolerance=128)
    for batch, n in [((3,), 1), ((5,), 2), ((2, 3), 4), ((4,), 8), ((2,), 19), ((), 40)]:
        a, h = well_conditioned(batch, n, n), hermitian(batch, n)
        add("solve", linalg.solve, [a, cnormal(*batch, n, 2)])
        add("inv", linalg.inv, [a])
        add("logabsdet", lambda a: linalg.slogdet(a).logabsdet[..., None], [a])
        add("cholesky", linalg.cholesky, [h])
        add("eigvalsh", linalg.eigvalsh, [h])
        add("principal_projector", principal_projector, [h])
        if n < 20:
            add("det", lambda a: linalg.det(a)[..., None], [a])
            add("matrix_exp", linalg.matrix_exp, [rounded(2 * cnormal(*batch, n, n) / n**0.5)])
            upper = rounded(linalg.cholesky(h).mH + cnormal(*batch, n, n).tril(-1))
            add("solve_triangular", linalg.solve_triangular, [upper, cnormal(*batch, n, 3)], upper=True)
    for batch, rows, columns in [((3,), 4, 4), ((2,), 9, 4), ((2,), 3, 7), ((), 30, 20)]:
        a = well_conditioned(batch, rows, columns)
        add("svdvals", linalg.svdvals, [a])
        add("polar_factor", polar_factor, [a])
        add("pinv", linalg.pinv, [a])
        add("positive_q", positive_q, [a])
        add("lstsq", lambda a, b: linalg.pinv(a) @ b, [a, cnormal(*batch, rows, 2)])
    # This one needs a pivot, and broadcasts.
    add("solve", linalg.solve, [values(0, 1j, 2, 1).reshape(1, 2, 2), cnormal(3, 2, 1)])
    add("eigvalsh", linalg.eigvalsh, [rounded(hermitian((2,), 5) * 2.0**-70)])
    family.add_refused("solve", linalg.solve, [cnormal(2, 3), cnormal(2, 1)])
    family.add_refused("inv", linalg.inv, [cnormal(2, 3, 4)])
