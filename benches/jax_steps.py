"""The steps of the two small models under JAX's `jit`, from PyTorch's weights. Importing this needs JAX."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import torch
from jax import Array, lax
from jax import numpy as jnp

from jax_cases import convolve
from layers import Convolution
from measuring import time_calls
from models import Denoiser
from steps import Step
from workloads import real_input

Weights = dict[str, Array]
HOP = Denoiser.HOP


def fno(weights: Weights, fields: Array) -> Array:
    def pointwise(name: str, x: Array) -> Array:
        return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"][:, None]

    gelu, x = partial(jax.nn.gelu, approximate=False), pointwise("lift", fields[:, None])
    for layer in range(4):
        weight = weights[f"layers.{layer}.spectral.weight"]
        mixed = jnp.einsum("bim,iom->bom", jnp.fft.rfft(x)[..., : weight.shape[-1]], weight)
        x = gelu(jnp.fft.irfft(mixed, x.shape[-1]) + pointwise(f"layers.{layer}.local", x))
    return pointwise("output", gelu(pointwise("hidden", x)))[:, 0]


def relative_l2(prediction: Array, target: Array) -> Array:
    return (jnp.linalg.norm(prediction - target, axis=1) / jnp.linalg.norm(target, axis=1)).mean()


def filter_weights(weights: Weights, features: Array) -> Array:
    """It keeps no running statistics."""

    def per_channel(name: str, like: Array) -> Array:
        return weights[name].reshape(-1, *[1] * (like.ndim - 2))

    def conv(name: str, z: Array, options: Convolution) -> Array:
        z = convolve(options, z, weights[f"{name}.weight"])
        return z + per_channel(f"{name}.bias", z) if f"{name}.bias" in weights else z

    def finish(block: str, z: Array) -> Array:
        def part(name: str, x: Array) -> Array:
            axes = (0, *range(2, x.ndim))
            x = (x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + 1e-5)
            x = x * per_channel(f"{block}.norm.{name}.weight", x) + per_channel(f"{block}.norm.{name}.bias", x)
            return jnp.where(x > 0, x, x * per_channel(f"{block}.activation.{name}.weight", x))

        return lax.complex(part("re", z.real), part("im", z.imag))

    down, up = (Convolution((2, 1), (2, 1), transposed=transposed) for transposed in (False, True))
    planes, skips, single = features, [], Convolution((1,), (0,))
    for at in range(4):
        skips.append(planes := finish(f"encoder.{at}", conv(f"encoder.{at}.conv", planes, down)))
    frames = conv("gather", planes.reshape(len(planes), -1, planes.shape[3]), single)
    for at, reach in enumerate((1, 2, 4)):
        taps = weights[f"middle.{at}.conv.weight"]
        frames += finish(f"middle.{at}", lax.conv_general_dilated(frames, taps, (1,), [(reach, reach)], rhs_dilation=(reach,)))
    planes = conv("spread", frames, single).reshape(planes.shape)
    for at in range(3):
        planes = finish(f"decoder.{at}", conv(f"decoder.{at}.conv", planes + skips.pop(), up))
    return conv("output", planes + skips.pop(), up) + conv("shortcut", features, Convolution((1, 1), (0, 0)))


def denoiser(weights: Weights, noisy: Array) -> Array:
    window, bins = jnp.hanning(2 * HOP + 1)[:-1], jnp.arange(HOP + 1)[:, None]
    hops = jnp.pad(noisy, ((0, 0), (HOP, HOP))).reshape(len(noisy), -1, HOP)
    own = jnp.fft.rfft(jnp.concatenate([hops[:, :-1], hops[:, 1:]], 2) * window).swapaxes(1, 2)[:, None]
    turned = own * (1 - 2 * (bins % 2))
    others = [jnp.roll(own, 1, 2), jnp.roll(turned, 1, 3), jnp.roll(own, -1, 2), jnp.roll(turned, -1, 3)]

    level = (abs(own) ** 2 / HOP) ** 0.15
    products = [own * other.conj() / HOP for other in others[:2]]
    steps = [product * (abs(product) ** 2 + 1e-12) ** -0.35 for product in products]
    place = 2 * bins / HOP - 1 + 3j * (level.mean(2, keepdims=True) - 0.7)
    levels = 3 * lax.complex(level - 0.7, level - level.mean(3, keepdims=True))
    taps = filter_weights(weights, jnp.concatenate([levels, *steps, place], 1))

    gate = jax.nn.sigmoid(taps[:, :1].real)
    borrowed = (taps[:, 1:] * jnp.concatenate(others, 1)).sum(1, keepdims=True)
    speech = (borrowed * 0.2 * gate + own * lax.complex(gate, 0.1 * taps[:, :1].imag))[:, 0].swapaxes(1, 2)
    # cuFFT's inverse is undefined unless the edge bins are real.
    frames = jnp.fft.irfft(lax.complex(speech.real, speech.imag * (bins.T % HOP > 0))) * window
    return ((frames[:, :-1, HOP:] + frames[:, 1:, :HOP]) / (window[HOP:] ** 2 + window[:HOP] ** 2)).reshape(noisy.shape)


def negative_si_snr(estimate: Array, target: Array) -> Array:
    estimate, target = (signal - signal.mean(1, keepdims=True) for signal in (estimate, target))
    projection = target * (estimate * target).sum(1, keepdims=True) / (target**2).sum(1, keepdims=True)
    return 10 * jnp.log10(((estimate - projection) ** 2).sum(1) / (projection**2).sum(1)).mean()


MODELS: dict[str, tuple[Callable[[Weights, Array], Array], Callable[[Array, Array], Array]]] = {
    "fno": (fno, relative_l2),
    "denoiser": (denoiser, negative_si_snr),
}


def time_jax_step(step: Step, expected: torch.Tensor, calls: int) -> float | None:
    """None if the model has no JAX version. `expected` is the untrained model's output."""
    if step.model not in MODELS:
        return None
    forward, loss = MODELS[step.model]
    weights = {name: jnp.asarray(weight.detach().numpy()) for name, weight in step.network().named_parameters()}
    signals, targets = (jnp.asarray(real_input(stream, list(step.shape), torch.device("cpu")).numpy()) for stream in range(2))
    error = np.linalg.norm(jax.jit(forward)(weights, signals) - expected.numpy()) / np.linalg.norm(expected.numpy())
    assert error < 1e-2, f"the model differs from PyTorch's by {error:.0e}"

    @partial(jax.jit, donate_argnums=0)
    def train(state: tuple[Weights, Weights, Weights, Array], signals: Array, targets: Array) -> tuple[tuple, Array]:
        weights, means, squares, time = state
        value, grads = jax.value_and_grad(lambda weights: loss(forward(weights, signals), targets))(weights)
        means = jax.tree.map(lambda mean, grad: 0.9 * mean + 0.1 * grad.conj(), means, grads)
        squares = jax.tree.map(lambda square, grad: 0.999 * square + 0.001 * abs(grad) ** 2, squares, grads)
        rate = 1e-4 * jnp.sqrt(1 - 0.999**time) / (1 - 0.9**time)
        weights = jax.tree.map(lambda weight, mean, square: weight - rate * mean / (jnp.sqrt(square) + 1e-8), weights, means, squares)
        return (weights, means, squares, time + 1), value

    state = (weights, jax.tree.map(jnp.zeros_like, weights), jax.tree.map(lambda weight: jnp.zeros(weight.shape), weights), jnp.float32(1))

    def call() -> Array:
        nonlocal state
        state, value = train(state, signals, targets)
        return value

    return time_calls(call, jax.block_until_ready, calls)
