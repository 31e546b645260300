"""Layers, activations and losses. Each is written for PyTorch in the fastest way that its users have."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, fft, nn

from pointwise import EPSILON, batch_norm, mod_relu
from sequences import by_fft
from spectral import SpectralConv2d, StftLoss

from .rows import Call, Operand, Sizes, fixed, parameters, x, z

# Of layers whose cuDNN kernels round to TF32.
TF32_ERROR = 5e-3


def per_part(function: Callable[[Tensor], Tensor], a: Tensor) -> Tensor:
    return torch.complex(function(a.real), function(a.imag))


def whitened(a: Tensor, gamma: Tensor, beta: Tensor, axes: tuple[int, ...]) -> Tensor:
    centred = a - a.mean(axes, keepdim=True)
    re, im = centred.real, centred.imag
    rr, ri, ii = (product.mean(axes, keepdim=True) for product in (re * re, re * im, im * im))
    root = ((rr + EPSILON) * (ii + EPSILON) - ri * ri).sqrt()
    scale = 1 / (root * (rr + ii + 2 * EPSILON + 2 * root).sqrt())
    u, v = (re * (ii + EPSILON + root) - im * ri) * scale, (im * (rr + EPSILON + root) - re * ri) * scale
    g_rr, g_ri, g_ii = gamma.unbind(-1)
    return torch.complex(g_rr * u + g_ri * v, g_ri * u + g_ii * v) + beta


def group_norm(a: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return whitened(a.reshape(len(a), 4, len(beta) // 4, -1), gamma.reshape(4, -1, 1, 3), beta.reshape(4, -1, 1), (2, 3)).reshape(a.shape)


def per_part_norm(a: Tensor, *affine: Tensor) -> Tensor:
    return torch.complex(*(F.batch_norm(part, None, None, *affine[at : at + 2], True) for at, part in ((0, a.real), (2, a.imag))))


def max_pool(a: Tensor) -> Tensor:
    places = F.max_pool2d(a.detach().abs(), 2, return_indices=True)[1]
    return a.flatten(2).gather(2, places.flatten(2)).view(places.shape)


def si_snr(estimate: Tensor, target: Tensor) -> Tensor:
    estimate, target = (signal - signal.mean(1, keepdim=True) for signal in (estimate, target))
    speech = target * (estimate * target).sum(1, keepdim=True) / target.square().sum(1, keepdim=True)
    return -10 * (speech.square().sum(1) / (estimate - speech).square().sum(1)).log10().mean()[None]


def lru(a: Tensor, nu: Tensor, theta: Tensor, gamma: Tensor, b: Tensor, c: Tensor, skip: Tensor) -> Tensor:
    gate = torch.complex(-nu.exp(), theta.exp()).exp()[None, None]
    return (by_fft((a + 0j) @ (b * gamma.exp()), gate) @ c).real + a * skip


def s4d(a: Tensor, log_dt: Tensor, log_decay: Tensor, frequency: Tensor, c: Tensor, skip: Tensor) -> Tensor:
    poles, steps = torch.complex(-log_decay.exp(), frequency), a.shape[1]
    exponents = poles * log_dt.exp()[:, None]
    powers = (exponents[..., None] * torch.arange(steps, device=a.device)).exp()
    kernel = 2 * torch.einsum("hn,hnl->hl", c * (exponents.exp() - 1) / poles, powers).real
    return fft.irfft(fft.rfft(a.mT, 2 * steps) * fft.rfft(kernel, 2 * steps))[..., :steps].mT + a * skip


class Recurrent:
    """Loads operands into PyTorch's own layers, so that cuDNN gets its weights in one piece."""

    def __init__(self, make: Callable[[], nn.RNNBase], count: int = 1) -> None:
        self.make, self.count = make, count

    def load(self, a: Tensor, *weights: Tensor) -> list[Tensor]:
        self.layers = [self.make().to(a.device) for _ in range(self.count)]
        own = [weight for layer in self.layers for weight in layer.parameters()]
        for weight, value in zip(own, weights, strict=True):
            weight.detach().copy_(value.detach())
        return [a, *own]

    def load_gates(self, a: Tensor, *weights: Tensor) -> list[Tensor]:
        """Burn has a weight and a bias for each side of each gate, with the gates in another order."""
        joined = (torch.cat([weights[first + 4 * gate + at].t() for gate in (0, 1, 3, 2)]) for first in (0, 16) for at in (0, 2, 1, 3))
        return self.load(a, *joined)

    def real(self, a: Tensor, *_: Tensor) -> Tensor:
        return self.layers[0](a)[0]

    def complex(self, a: Tensor, *_: Tensor) -> Tensor:
        both = torch.cat([a.real, a.imag])
        (re_of_re, re_of_im), (im_of_re, im_of_im) = (layer(both)[0].chunk(2) for layer in self.layers)
        return torch.complex(re_of_re - im_of_im, re_of_im + im_of_re)


def complex_lstm(batch: int, steps: int, cells: int) -> Call:
    layers = Recurrent(partial(nn.LSTM, cells, cells, batch_first=True), 2)
    weights = parameters(x(cells, cells, scale=cells**-0.5), x(cells, scale=0.1)) * 16
    return Call("complex_lstm", [z(batch, steps, cells), *weights], layers.complex, prepare=layers.load_gates, largest_error=TF32_ERROR)


def two_way(op: str, batch: int, steps: int, cells: int) -> Call:
    module, rows = (nn.LSTM, 4 * cells) if op == "lstm" else (nn.GRU, 3 * cells)
    layers = Recurrent(partial(module, cells, cells, batch_first=True, bidirectional=True))
    weights = parameters(*[x(rows, cells, scale=cells**-0.5)] * 2, *[x(rows, scale=0.1)] * 2) * 2
    return Call(op, [x(batch, steps, cells), *weights], layers.real, prepare=layers.load, largest_error=TF32_ERROR)


def convolution(op: str, function: Callable[..., Tensor], a: Operand, *weight: int) -> Call:
    outputs = weight[1 if "transpose" in op else 0]
    return Call(op, [a, *parameters(z(*weight), z(outputs))], function, largest_error=TF32_ERROR)


def residual(points: Tensor, weights: Tensor) -> Tensor:
    def gradient(field: Tensor) -> Tensor:
        return torch.complex(*(torch.autograd.grad(part.sum(), points, create_graph=True)[0] for part in (field.real, field.imag)))

    first = gradient((1j * ((points @ weights[:2]).tanh() @ weights[2])).exp())
    return 1j * first[:, 1:] + 0.5 * gradient(first[:, 0])[:, :1]


def layer_calls(s: Sizes) -> Iterator[Call]:
    tokens = _, _, width = s.batch(64), s.length(500), s.length(256)
    yield Call("linear", [z(*tokens), *parameters(z(width, width), z(width))], lambda a, w, b: torch.addmm(b, a.flatten(0, 1), w).view(a.shape))
    yield Call("layer_norm", [z(*tokens), *parameters(x(width, 3), z(width))], partial(whitened, axes=(2,)))
    rms_norm = lambda a, gamma: a * (gamma * ((a.real.square() + a.imag.square()).mean(2, keepdim=True) + EPSILON).rsqrt())
    yield Call("rms_norm", [z(*tokens), *parameters(x(width))], rms_norm)
    yield Call("bias_gelu", [x(*tokens), x(width)], lambda a, bias: F.gelu(a + bias))

    maps = batch, channels, rows, columns = s.batch(32), 32, s.length(64), s.length(200)
    a = z(*maps)
    yield convolution("conv1d", F.conv1d, z(batch, channels, s.length(4000)), s.length(64), channels, 5)
    yield convolution("conv2d", partial(F.conv2d, padding=1), a, channels, channels, 3, 3)
    yield convolution("conv2d", partial(F.conv2d, padding=1), z(batch, wide := s.length(256), 16, 16), wide, wide, 3, 3)
    yield convolution("conv3d", partial(F.conv3d, padding=1), z(s.batch(16), 16, *[s.length(24, 8)] * 3), 16, 16, 3, 3, 3)
    yield convolution("conv_transpose2d", partial(F.conv_transpose2d, stride=2), z(batch, channels, rows // 2, columns // 2), channels, 16, 4, 4)
    fields = batch, 16, s.length(128), s.length(128)
    yield Call("spectral_conv", [x(*fields), *parameters(z(16, 16, 16, 8))], SpectralConv2d(fields, 8).forward, is_repeatable=s.on_cpu)
    yield Call("batch_norm", [a, *parameters(x(channels, 3), z(channels))], batch_norm)
    yield Call("per_part_norm", [a, *parameters(x(channels)) * 4], per_part_norm)
    yield Call("group_norm", [a, *parameters(x(channels, 3), z(channels))], group_norm)
    yield Call("mod_relu", [a, *parameters(x(channels))], mod_relu, largest_error=1e-3)
    yield Call("prelu", [a, *parameters(x(channels)) * 2], lambda a, re, im: torch.complex(F.prelu(a.real, re), F.prelu(a.imag, im)))
    yield Call("crelu", [a], lambda a: torch.view_as_complex(torch.view_as_real(a).relu()))
    yield Call("zrelu", [a], lambda a: a * ((a.real >= 0) & (a.imag >= 0)))
    yield Call("sigmoid", [a], torch.sigmoid)
    yield Call("cardioid", [a], lambda a: a * (1 + a.real / a.abs()) / 2)
    yield Call("dropout", [a], lambda a: a * torch.empty_like(a, dtype=torch.float32).bernoulli_(0.9).div_(0.9), is_repeatable=False)
    yield Call("avg_pool", [a], partial(per_part, partial(F.avg_pool2d, kernel_size=2)))
    yield Call("max_pool", [a], max_pool)

    yield Call("mse_loss", [a, fixed(a)], lambda a, b: 2 * F.mse_loss(torch.view_as_real(a), torch.view_as_real(b))[None])
    yield Call("l1_loss", [a, fixed(a)], lambda a, b: (a - b).abs().mean()[None])
    audio = x(s.batch(64), s.length(64000, 8000))
    # Unrelated signals are nearly orthogonal, so their projection is mostly rounding.
    yield Call("si_snr_loss", [audio, fixed(audio)], si_snr, largest_error=1e-2)
    yield Call("relative_l2_loss", [audio, fixed(audio)], lambda a, b: ((a - b).norm(dim=1) / b.norm(dim=1)).mean()[None])
    loss = StftLoss(audio.shape)
    windows = lambda a, b: [a, b, *loss.operands(a.device)[2:]]
    yield Call("stft_loss", [audio, fixed(audio)], lambda *operands: loss.forward(*operands)[None], prepare=windows, largest_error=1e-2)

    batch, steps, features, modes = s.batch(16), s.length(4096, 256), s.length(128), s.length(32)
    sequences, rate = x(batch, steps, features), partial(x, scale=0.5, offset=-3.0)
    weights = parameters(*[rate(features)] * 3, *[z(features, features, scale=0.1)] * 2, x(features))
    yield Call("lru", [sequences, *weights], lru, largest_error=1e-3)
    weights = parameters(rate(features), x(features, modes), x(features, modes, scale=30.0), z(features, modes), x(features))
    yield Call("s4d", [sequences, *weights], s4d, largest_error=1e-3)

    batch = 1 if s.is_small else s.drawn(8)
    yield two_way("lstm", batch, s.length(1000, 50), s.length(128))
    yield two_way("gru", batch, s.length(1000, 50), s.length(128))
    yield two_way("lstm", s.batch(2048), s.length(32), s.length(96))
    yield complex_lstm(s.batch(16), s.length(400, 50), s.length(128))
    yield complex_lstm(batch, s.length(100, 10), s.length(640, 320))
    yield Call("derivatives", [x(s.batch(1 << 16), 2), x(3, s.length(128))], residual, largest_error=1e-3)
