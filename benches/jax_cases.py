"""The same layers under JAX's `jit`. Importing this needs JAX."""

import os
from collections.abc import Callable
from functools import partial

import jax
import torch
from jax import Array, lax
from jax import numpy as jnp

from cases import Case, gradient_like
from layers import Convolution, Layer
from measuring import time_calls
from pointwise import EPSILON, Pointwise
from sequences import Scan
from spectral import SpectralConv2d

# On first use, JAX would otherwise take most of the GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def convolve(options: Convolution, z: Array, weight: Array) -> Array:
    if not options.transposed:
        margins = [(padding, padding) for padding in options.padding]
        return lax.conv_general_dilated(z, weight, options.stride, margins, feature_group_count=options.groups)
    margins = [(taps - 1 - padding, taps - 1 - padding) for taps, padding in zip(weight.shape[2:], options.padding)]
    flipped = jnp.flip(weight, range(2, weight.ndim)).swapaxes(0, 1)
    return lax.conv_general_dilated(z, flipped, (1,) * len(margins), margins, lhs_dilation=options.stride)


def batch_norm(z: Array, gamma: Array, beta: Array) -> Array:
    mean = partial(jnp.mean, axis=(0, 2, 3), keepdims=True)
    centred = z - mean(z)
    re, im = centred.real, centred.imag
    rr, ri, ii = mean(re * re) + EPSILON, mean(re * im), mean(im * im) + EPSILON
    root = jnp.sqrt(rr * ii - ri * ri)
    scale = 1 / (root * jnp.sqrt(rr + ii + 2 * root))
    w_rr, w_ri, w_ii = (ii + root) * scale, -ri * scale, (rr + root) * scale
    g_rr, g_ri, g_ii = gamma.T[..., None, None]

    def part(first: Array, second: Array) -> Array:
        return re * (first * w_rr + second * w_ri) + im * (first * w_ri + second * w_ii)

    return lax.complex(part(g_rr, g_ri), part(g_ri, g_ii)) + beta[:, None, None]


def mod_relu(z: Array, bias: Array) -> Array:
    magnitude = jnp.abs(z)
    return z * (jax.nn.relu(magnitude + bias[:, None, None]) / magnitude)


def spectral_conv(fields: Array, weight: Array) -> Array:
    modes, spectrum = weight.shape[3], jnp.fft.rfft2(fields)
    mixed = jnp.zeros_like(spectrum)
    for rows, half in zip((slice(-modes, None), slice(modes)), jnp.split(weight, 2, 2)):
        mixed = mixed.at[..., rows, :modes].set(jnp.einsum("bixy,ioxy->boxy", spectrum[..., rows, :modes], half))
    return jnp.fft.irfft2(mixed, fields.shape[2:])


def recurrence(x: Array, gate: Array) -> Array:
    def join(earlier: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
        return earlier[0] * later[0], later[0] * earlier[1] + later[1]

    return lax.associative_scan(join, (jnp.broadcast_to(gate, x.shape), x), axis=1)[1]


POINTWISE: dict[str, Callable[..., Array]] = {"batchnorm": batch_norm, "modrelu": mod_relu, "tanh": jnp.tanh}


def forward_of(case: Case) -> Callable[..., Array] | None:
    match case:
        case Layer(convolution=options, tf32=tf32):
            return partial(convolve, options) if options else partial(jnp.matmul, precision="default" if tf32 else "highest")
        case Pointwise(op=op):
            return POINTWISE[op]
        case SpectralConv2d():
            return spectral_conv
        case Scan(op=op):
            return partial(getattr(jnp, op), axis=1) if op in ("cumsum", "cumprod") else recurrence
    return None


def time_jax(case: Case, device: torch.device, calls: int) -> float | None:
    """None if the row has no JAX version, or JAX was not installed for this device."""
    if not (forward := forward_of(case)):
        return None
    try:
        target = jax.devices("gpu" if device.type == "cuda" else "cpu")[0]
    except RuntimeError:
        return None

    def both(grad: Array, *operands: Array) -> tuple[Array, ...]:
        output, backward = jax.vjp(forward, *operands)
        return output, *backward(grad)

    tensors = case.operands(device)
    if has_backward := tensors[0].requires_grad:
        tensors.insert(0, gradient_like(case.forward(*tensors)))
    inputs = [jax.device_put(tensor.detach().cpu().numpy(), target) for tensor in tensors]
    compiled = jax.jit(both if has_backward else forward)
    return time_calls(lambda: compiled(*inputs), jax.block_until_ready, calls)
