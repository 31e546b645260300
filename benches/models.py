"""The examples' models in PyTorch, under the same names, so that ours can load their weights."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

COMPLEX = {"dtype": torch.complex64}


class SpectralConv(nn.Module):
    def __init__(self, width: int, modes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, width, modes, **COMPLEX) / width**0.5)

    def forward(self, fields: Tensor) -> Tensor:
        low = torch.fft.rfft(fields)[..., : self.weight.shape[-1]]
        return torch.fft.irfft(torch.einsum("bim,iom->bom", low, self.weight), fields.shape[-1])


class Pointwise(nn.Linear):
    def forward(self, fields: Tensor) -> Tensor:
        return nn.functional.conv1d(fields, self.weight[..., None], self.bias)


class Fno(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lift, self.hidden, self.output = Pointwise(1, width), Pointwise(width, 2 * width), Pointwise(2 * width, 1)
        self.layers = nn.ModuleList(
            nn.ModuleDict({"spectral": SpectralConv(width, 16), "local": Pointwise(width, width)}) for _ in range(4)
        )

    def forward(self, fields: Tensor) -> Tensor:
        fields = self.lift(fields[:, None])
        for layer in self.layers:
            fields = gelu(layer.spectral(fields) + layer.local(fields))
        return self.output(gelu(self.hidden(fields)))[:, 0]


def relative_l2(prediction: Tensor, target: Tensor) -> Tensor:
    return ((prediction - target).norm(dim=1) / target.norm(dim=1)).mean()


class Block(nn.Module):
    def __init__(self, conv: nn.Module, norm: type[nn.Module]) -> None:
        super().__init__()
        self.conv = conv
        self.norm = nn.ModuleDict({part: norm(conv.out_channels) for part in ("re", "im")})
        self.activation = nn.ModuleDict({part: nn.PReLU(conv.out_channels) for part in ("re", "im")})

    def forward(self, z: Tensor) -> Tensor:
        z = self.conv(z)
        return torch.complex(self.activation.re(self.norm.re(z.real)), self.activation.im(self.norm.im(z.imag)))


class SpectrogramModel(nn.Module):
    """Holds a Hann window, and an inverse STFT that a CUDA graph needs to replace."""

    window: Tensor

    def __init__(self, window_length: int) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(window_length), persistent=False)
        self.istft: Callable[[Tensor, int, int, int, Tensor], Tensor] = torch.istft


class Denoiser(SpectrogramModel):
    """At 8 kHz."""

    HOP = 128

    def __init__(self, width: int) -> None:
        super().__init__(2 * self.HOP)
        channels, flat, hidden = [4, width, 2 * width, 3 * width, 4 * width], 9 * 4 * width, 8 * width
        stage = {"kernel_size": (5, 2), "stride": (2, 1), "padding": (2, 1), **COMPLEX}
        self.encoder = nn.ModuleList(
            Block(nn.Conv2d(channels[at], channels[at + 1], bias=False, **stage), nn.BatchNorm2d) for at in range(4)
        )
        self.gather, self.spread = nn.Conv1d(flat, hidden, 1, **COMPLEX), nn.Conv1d(hidden, flat, 1, **COMPLEX)
        self.middle = nn.ModuleList(
            Block(nn.Conv1d(hidden, hidden, 3, padding=reach, dilation=reach, bias=False, **COMPLEX), nn.BatchNorm1d)
            for reach in (1, 2, 4)
        )
        self.decoder = nn.ModuleList(
            Block(nn.ConvTranspose2d(channels[at + 1], channels[at], bias=False, **stage), nn.BatchNorm2d)
            for at in (3, 2, 1)
        )
        self.output = nn.ConvTranspose2d(width, 5, **stage)
        self.shortcut = nn.Conv2d(4, 5, 1, bias=False, **COMPLEX)

    def forward(self, noisy: Tensor) -> Tensor:
        framing = (2 * self.HOP, self.HOP, 2 * self.HOP, self.window)
        own = torch.stft(noisy, *framing, pad_mode="constant", return_complex=True)[:, None]
        bins = torch.arange(self.HOP + 1, device=noisy.device)[:, None]
        turned = own * (1 - 2 * (bins % 2))
        others = [own.roll(1, 2), turned.roll(1, 3), own.roll(-1, 2), turned.roll(-1, 3)]
        weights = self.weights(self.features(own, others[:2], bins))
        gate = weights[:, :1].real.sigmoid()
        borrowed = (weights[:, 1:] * torch.cat(others, 1)).sum(1, keepdim=True)
        speech = borrowed * (0.2 * gate) + own * torch.complex(gate, 0.1 * weights[:, :1].imag)
        return self.istft(speech[:, 0], *framing)

    def features(self, own: Tensor, others: list[Tensor], bins: Tensor) -> Tensor:
        level = (own.abs().square() / self.HOP) ** 0.15
        products = [own * other.conj() / self.HOP for other in others]
        steps = [product * (product.abs().square() + 1e-12) ** -0.35 for product in products]
        place = torch.complex(2 * bins / self.HOP - 1, 3 * (level.mean(2, keepdim=True) - 0.7))
        return torch.cat([3 * torch.complex(level - 0.7, level - level.mean(3, keepdim=True)), *steps, place], 1)

    def weights(self, features: Tensor) -> Tensor:
        planes, skips = features, []
        for block in self.encoder:
            skips.append(planes := block(planes))
        frames = self.gather(planes.flatten(1, 2))
        for block in self.middle:
            frames = block(frames) + frames
        planes = self.spread(frames).reshape(planes.shape)
        for block in self.decoder:
            planes = block(planes + skips.pop())
        return self.output(planes + skips.pop()) + self.shortcut(features)


def negative_si_snr(estimate: Tensor, target: Tensor) -> Tensor:
    estimate, target = (signal - signal.mean(1, keepdim=True) for signal in (estimate, target))
    projection = target * (estimate * target).sum(1, keepdim=True) / target.square().sum(1, keepdim=True)
    return 10 * ((estimate - projection).square().sum(1) / projection.square().sum(1)).log10().mean()
