"""Eigenvalues of general matrices, and functions of matrices."""

import numpy
import torch
from torch import Tensor, linalg

from families.linalg import Batch, well_conditioned
from family import Family, Function, normal, rounded, values


def diagonalisable(batch: Batch, n: int) -> Tensor:
    """Eigenvalues with real parts from 1 to 3, evenly apart, and vectors that are not orthogonal."""
    vectors = well_conditioned(batch, n, n)
    return rounded(vectors * torch.complex(torch.linspace(1, 3, n).double(), normal(*batch, 1, n)) @ linalg.inv(vectors))


def sorted_eigvals(a: Tensor) -> Tensor:
    eigenvalues = linalg.eigvals(a)
    return eigenvalues.gather(-1, eigenvalues.real.argsort(-1))


def eig_projector(a: Tensor) -> Tensor:
    eigenvalues, vectors = linalg.eig(a)
    vector = vectors.take_along_dim(eigenvalues.real.argmax(-1)[..., None, None], -1)
    return vector @ vector.mH


def sqrtm(a: Tensor) -> Tensor:
    """By Denman and Beavers' iteration, which needs no eigenvectors."""
    root, inverse = a, torch.eye(a.shape[-1], dtype=a.dtype)
    for _ in range(20):
        root, inverse = (root + linalg.inv(inverse)) / 2, (inverse + linalg.inv(root)) / 2
    return root


def logm(a: Tensor) -> Tensor:
    """The integral of (A - I) (t (A - I) + I)^-1 over [0, 1], by Gauss's rule."""
    eye = torch.eye(a.shape[-1], dtype=a.dtype)
    nodes = zip(*numpy.polynomial.legendre.leggauss(48))
    return sum(weight / 2 * linalg.solve((t + 1) / 2 * (a - eye) + eye, a - eye) for t, weight in nodes)


def add_cases(family: Family) -> None:
    def add(function: Function, a: Tensor) -> None:
        family.add(function.__name__, function, [a], tolerance=512)

    for batch, n in [((3,), 1), ((4,), 2), ((2, 3), 5), ((2,), 16), ((), 40)]:
        for function in (sorted_eigvals, eig_projector, sqrtm, logm):
            add(function, diagonalisable(batch, n))
    eye = torch.eye(4, dtype=torch.complex128)
    for function in (sqrtm, logm):
        # Repeated eigenvalues, and then a defective matrix.
        add(function, 2 * eye)
        add(function, values(2, 1, 0, 2).reshape(2, 2))
    # QR makes no progress here without exceptional shifts.
    add(sorted_eigvals, eye.roll(1, 0) * (1 + 0.25j))
