"""Products, systems and factorisations."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, linalg

from .rows import Call, Operand, Sizes, fixed, x, z


def positive_q(a: Tensor) -> Tensor:
    q, r = linalg.qr(a)
    return q * r.diagonal(0, -2, -1).real.detach().sign()[:, None]


def from_eigh(a: Tensor) -> Tensor:
    values, vectors = linalg.eigh(a)
    return vectors * values[:, None] @ vectors.mH


def from_svd(a: Tensor) -> Tensor:
    u, values, vh = linalg.svd(a, full_matrices=False)
    return u * values[:, None] @ vh


def from_eig(a: Tensor) -> Tensor:
    values, vectors = linalg.eig(a)
    return vectors * values[:, None] @ vectors.mH


def by_eig(function: Callable[[Tensor], Tensor], a: Tensor) -> Tensor:
    values, vectors = linalg.eig(a)
    return linalg.solve(vectors, vectors * function(values)[:, None], left=False)


def propagator(a: Tensor) -> Tensor:
    values, vectors = linalg.eigh(a)
    return vectors * (1j * values).exp()[:, None] @ vectors.mH


def linalg_calls(s: Sizes) -> Iterator[Call]:
    batch, rows, depth, columns = s.batch(64), s.length(300), s.length(400), s.length(200)
    a = z(batch, rows, depth)
    yield Call("matmul", [a, z(batch, depth, columns)], torch.matmul)
    yield Call("matmul_real", [a, x(1, depth, columns)], lambda a, b: a @ (b + 0j))
    yield Call("matrix_vector", [z(1, s.length(2048 if s.on_cpu else 4096), depth := s.length(4096)), z(1, depth, 1)], torch.matmul)
    yield Call("batched_matrix_vector", [a, z(batch, a.shape[2], 1)], torch.matmul)
    yield Call("vector_norm", [a], lambda a: linalg.vector_norm(a, dim=2, keepdim=True))
    yield Call("matrix_norm", [a], lambda a: linalg.matrix_norm(a, keepdim=True))
    yield Call("trace", [z(batch, rows, rows)], lambda a: a.diagonal(0, 1, 2).sum(1)[:, None, None])
    yield Call("kron", [z(batch, s.length(24), 16), z(1, 20, s.length(24))], torch.kron)

    mixture = s.batch(32), 6, s.length(257), s.length(300)
    yield Call("einsum_covariance", [z(*mixture)], lambda a: torch.einsum("bcft,bdft->bfcd", a, a.conj()))
    yield Call("einsum_beamformer", [z(*mixture), z(mixture[0], mixture[2], 6)], lambda a, w: torch.einsum("bcft,bfc->bft", a, w))

    count, n = s.batch(4096), s.length(12, 6)
    square, definite, sides = z(count, n, n, matrix="dominant"), z(count, n, n, matrix="definite"), z(count, n, 2)
    tall, tall_sides = z(count // 8 + 1, 5 * n, n, matrix="dominant"), z(count // 8 + 1, 5 * n, 2)
    yield Call("solve", [square, sides], linalg.solve)
    yield Call("solve_broadcast", [z(1, 5 * n, 5 * n, matrix="dominant"), z(count // 2, 5 * n, 1)], linalg.solve)
    yield Call("solve_triangular", [square, sides], lambda a, b: linalg.solve_triangular(a, b, upper=True))
    yield Call("inv", [square], linalg.inv)
    yield Call("det", [square], lambda a: linalg.det(a)[:, None, None])
    yield Call("slogdet", [square], lambda a: linalg.slogdet(a)[1][:, None, None])
    yield Call("cholesky", [definite], linalg.cholesky)
    # A gradient through close values turns with their vectors.
    yield Call("eigvalsh", [definite], lambda a: linalg.eigvalsh(a)[:, None], largest_error=1e-2)
    yield Call("svdvals", [square], lambda a: linalg.svdvals(a)[:, None], largest_error=1e-2)
    yield Call("eigh", [definite], from_eigh, largest_error=1e-2)
    yield Call("svd", [fixed(square)], from_svd)
    few = z(count // 8 + 1, n, n, matrix="dominant")
    yield Call("eig", [few], from_eig, largest_error=1e-2)
    yield Call("eigvals", [few], lambda a: linalg.eigvals(a).square().sum(1)[:, None, None], largest_error=1e-3)
    yield Call("sqrtm", [few], lambda a: by_eig(torch.sqrt, a), largest_error=1e-2)
    yield Call("logm", [few], lambda a: by_eig(torch.log, a), largest_error=1e-2)
    yield Call("hermitian_function", [definite], propagator, largest_error=1e-2)
    yield Call("qr", [tall], positive_q)
    yield Call("matrix_exp", [z(count, n, n, scale=0.3)], linalg.matrix_exp)
    yield Call("pinv", [tall], linalg.pinv)
    yield Call("lstsq", [tall, tall_sides], lambda a, b: linalg.lstsq(a, b).solution)

    def large(op: str, function: Callable[..., Tensor], *operands: Operand) -> Call:
        return Call(op, operands, function, largest_error=1e-3, is_large_factorisation=True)

    yield large("qr", positive_q, z(1, s.length(3000), s.length(200), matrix="dominant"))
    yield large("svd", from_svd, fixed(z(1, n := s.length(300), n)))
    yield large("eigh", from_eigh, fixed(z(1, n := s.length(200), n, matrix="definite")))
    yield large("inv", linalg.inv, z(1, n := s.length(500), n, matrix="dominant"))
    yield large("matrix_exp", linalg.matrix_exp, z(1, n := s.length(256), n, scale=0.1))
    yield large("lstsq", lambda a, b: linalg.lstsq(a, b).solution, z(1, n := s.length(2000), s.length(100), matrix="dominant"), z(1, n, 4))
