"""DCCRN (Hu et al., 2020) at its published size, under the same names as in `dccrn.rs`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from models import COMPLEX, Block, SpectrogramModel

N_FFT, HOP, WINDOW = 512, 100, 400
CHANNELS = [1, 16, 32, 64, 128, 128, 128]
STAGES = len(CHANNELS) - 1
HIDDEN = 128
# The values that the encoder leaves of each frame.
FEATURES = CHANNELS[-1] * (N_FFT // 2 >> STAGES)
STAGE: dict[str, Any] = {"kernel_size": (5, 2), "stride": (2, 1), "padding": (2, 0), **COMPLEX}


class Halving(nn.Conv2d):
    """Causal: it sees a frame and the one before."""

    def __init__(self, stage: int) -> None:
        super().__init__(CHANNELS[stage], CHANNELS[stage + 1], bias=False, **STAGE)

    def forward(self, planes: Tensor) -> Tensor:
        return super().forward(pad(planes, (1, 0)))


class Doubling(nn.ConvTranspose2d):
    """It sees a frame and the one after."""

    def __init__(self, stage: int, bias: bool) -> None:
        super().__init__(2 * CHANNELS[stage + 1], CHANNELS[stage], output_padding=(1, 0), bias=bias, **STAGE)

    def forward(self, planes: Tensor, output_size: list[int] | None = None) -> Tensor:
        return super().forward(planes, output_size)[..., 1:]


class ComplexLstm(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.re, self.im = (nn.LSTM(inputs, HIDDEN, batch_first=True) for _ in range(2))

    def forward(self, frames: Tensor) -> Tensor:
        both = torch.cat([frames.real, frames.imag])
        (re_of_re, re_of_im), (im_of_re, im_of_im) = (lstm(both)[0].chunk(2) for lstm in (self.re, self.im))
        return torch.complex(re_of_re - im_of_im, re_of_im + im_of_re)


class Dccrn(SpectrogramModel):
    def __init__(self) -> None:
        super().__init__(WINDOW)
        self.encoder = nn.ModuleList(Block(Halving(stage), nn.BatchNorm2d) for stage in range(STAGES))
        self.lstms = nn.Sequential(ComplexLstm(FEATURES), ComplexLstm(HIDDEN))
        self.projection = nn.Linear(HIDDEN, FEATURES, dtype=torch.complex64)
        self.decoder = nn.ModuleList(
            Block(Doubling(stage, bias=False), nn.BatchNorm2d) for stage in reversed(range(1, STAGES))
        )
        self.output = Doubling(0, bias=True)

    def forward(self, noisy: Tensor) -> Tensor:
        spectrum = torch.stft(noisy, N_FFT, HOP, WINDOW, self.window, return_complex=True)[:, 1:]
        speech = spectrum * self.mask(spectrum[:, None]).squeeze(1)
        return self.istft(pad(speech, (0, 0, 1, 0)), N_FFT, HOP, WINDOW, self.window)

    def mask(self, planes: Tensor) -> Tensor:
        skips = []
        for block in self.encoder:
            skips.append(planes := block(planes))
        planes = self.projection(self.lstms(planes.flatten(1, 2).mT)).mT.reshape(planes.shape)
        for block in self.decoder:
            planes = block(torch.cat([planes, skips.pop()], 1))
        mask = self.output(torch.cat([planes, skips.pop()], 1))
        return mask.sgn() * mask.abs().tanh()
