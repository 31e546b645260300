"""The Fourier transforms, and what is made of them."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, fft
from torch.nn.functional import conv1d, pad

from sequences import LogMel

from .rows import Call, Sizes, fixed, x, z

N_FFT, HOP = 400, 160
ITERATIONS, MOMENTUM = 4, 0.99
ZOOMED = 256


def with_window(signal: Tensor) -> tuple[Tensor, Tensor]:
    return signal, torch.hann_window(N_FFT, device=signal.device)


def stft(signal: Tensor, window: Tensor) -> Tensor:
    return torch.stft(signal, N_FFT, HOP, window=window, return_complex=True)


def istft(spectrum: Tensor, window: Tensor) -> Tensor:
    return torch.istft(spectrum, N_FFT, HOP, window=window)


def griffin_lim(levels: Tensor, window: Tensor) -> Tensor:
    magnitudes, phases, previous = levels.sqrt(), torch.ones_like(levels, dtype=torch.complex64), None
    for _ in range(ITERATIONS):
        rebuilt = stft(istft(magnitudes * phases, window), window)
        phases, previous = (rebuilt if previous is None else rebuilt - previous * (MOMENTUM / (1 + MOMENTUM))).sgn(), rebuilt
    return istft(magnitudes * phases, window)


def with_bank(signal: Tensor) -> list[Tensor]:
    return [signal, *LogMel((1, 1)).operands(signal.device)[1:]]


def with_turns(signal: Tensor) -> tuple[Tensor, Tensor]:
    n = signal.shape[-1]
    return signal, 2 * (-0.5j * math.pi / n * torch.arange(n, device=signal.device)).exp()


def dct(signal: Tensor, turns: Tensor) -> Tensor:
    return (fft.fft(torch.cat([signal[..., ::2], signal[..., 1::2].flip(-1)], -1)) * turns).real


def with_gains(signal: Tensor) -> tuple[Tensor, Tensor]:
    n = signal.shape[-1]
    bins = torch.arange(n // 2 + 1, device=signal.device)
    return signal, 1.0 + (bins > 0) * (2 * bins < n)


def with_sinc(signal: Tensor) -> tuple[Tensor, Tensor]:
    """torchaudio's filter from 48 to 16 kHz."""
    times = (torch.arange(-19, 22, device=signal.device) * 0.33).clamp(-6, 6)
    return signal, (0.33 * times.sinc() * (times * math.pi / 12).cos().square())[None, None]


def convolve(signal: Tensor, taps: Tensor) -> Tensor:
    length = signal.shape[-1] + taps.shape[-1] - 1
    padded = 1 << (length - 1).bit_length()
    return fft.irfft(fft.rfft(signal, padded) * fft.rfft(taps, padded), padded)[..., :length]


def recursive(signal: Tensor, b: Tensor, a: Tensor) -> Tensor:
    """PyTorch has no IIR filter. These ring so briefly that their sampled response is as good."""
    padded = 1 << (signal.shape[-1] + 256).bit_length()
    response = fft.rfft(b, padded) / fft.rfft(pad(a, (1, 0), value=1.0), padded)
    return fft.irfft(fft.rfft(signal, padded) * torch.atleast_2d(response).prod(0), padded)[..., : signal.shape[-1]]


def both_ways(signal: Tensor, b: Tensor, a: Tensor) -> Tensor:
    ends, gain = 6 * len(b) + 3, (b.sum(1) / (1 + a.sum(1))).prod()
    head, tail = signal[:, 1 : ends + 1].flip(1), signal[:, -ends - 1 : -1].flip(1)
    signal = torch.cat([2 * signal[:, :1] - head, signal, 2 * signal[:, -1:] - tail], 1)
    for _ in range(2):
        signal = (recursive(signal - signal[:, :1], b, a) + gain * signal[:, :1]).flip(1)
    return signal[:, ends:-ends]


def with_band(signal: Tensor) -> tuple[Tensor, Tensor]:
    steps, bins = (torch.arange(count, device=signal.device).double() for count in (signal.shape[-1], ZOOMED))
    return signal, (-2j * math.pi * steps[:, None] * (0.1 + 0.1 * bins / ZOOMED)).exp().to(signal.dtype)


def waves(points: Tensor, modes: int) -> list[Tensor]:
    """PyTorch has no NUFFT, so it takes direct sums, one axis at a time."""
    frequencies = torch.arange(modes, device=points.device) - modes // 2
    return [(-1j * axis[:, None] * frequencies).exp() for axis in points[0].T]


def nufft(image: Tensor, points: Tensor) -> Tensor:
    down, across = waves(points, image.shape[-1])
    return (image @ across.T * down.T).sum(2)


def nufft_adjoint(values: Tensor, points: Tensor, modes: int) -> Tensor:
    down, across = waves(points, modes)
    return values[:, :, None] * down.mH @ across.conj()


def with_response(image: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    response = nufft_adjoint(image.new_ones(1, 1, points.shape[1]), points, 2 * image.shape[-1])
    return image, fft.fft2(fft.ifftshift(response))


def toeplitz(image: Tensor, spectrum: Tensor) -> Tensor:
    return fft.ifft2(fft.fft2(image, spectrum.shape[-2:]) * spectrum)[..., : image.shape[-2], : image.shape[-1]]


def with_windows(points: Tensor, cells: int, width: int = 7) -> tuple[Tensor, Tensor]:
    """The cells and the weights of each point's window, which has an integral of one."""
    window = lambda z: (2.3 * width * ((1 - z * z).abs().sqrt() - 1)).exp()
    centres = points[0, :, :, None] * (-cells / math.tau)
    places = (centres + 1 - width / 2).floor() + torch.arange(width, device=points.device)
    weights = window((places - centres) * (2 / width)) / (width * window(torch.linspace(-0.999, 0.999, 1000)).mean())
    places = places.long() % cells
    return (places[:, 0, :, None] * cells + places[:, 1, None]).flatten(1), (weights[:, 0, :, None] * weights[:, 1, None]).flatten(1)


def density_weights(places: Tensor, windows: Tensor, cells: int) -> Tensor:
    weights = windows.new_ones(len(windows))
    for _ in range(ITERATIONS):
        grid = windows.new_zeros(cells**2).index_add_(0, places.flatten(), (windows * weights[:, None]).flatten())
        weights = weights / (grid[places] * windows).sum(1)
    return weights[None, None] / cells**2


def transform_calls(s: Sizes) -> Iterator[Call]:
    lines = s.batch(128), s.length(200), s.length(600)
    yield Call("fft", [z(*lines)], fft.fft)
    yield Call("ifft_middle", [z(*lines)], lambda a: fft.ifft(a, dim=1))
    yield Call("fft_padded", [z(*lines)], lambda a: fft.fft(a, 1024))
    yield Call("rfft", [x(*lines)], fft.rfft)
    yield Call("irfft", [x(*lines)], lambda a: fft.irfft(a + 0j))
    yield Call("hfft", [x(*lines)], lambda a: fft.hfft(a + 0j))
    yield Call("dct", [x(*lines)], dct, prepare=with_turns)
    yield Call("analytic_signal", [x(*lines)], lambda a, gains: fft.ifft(fft.rfft(a) * gains, a.shape[-1]), prepare=with_gains)
    yield Call("fft_convolve", [x(*lines), x(1, lines[1], s.length(100))], convolve)

    images = s.batch(128), s.length(320), s.length(320)
    yield Call("fft2", [z(*images)], fft.fft2)
    yield Call("rfft2_irfft2", [x(*images)], lambda a: fft.irfft2(fft.rfft2(a), a.shape[1:]))
    yield Call("fftshift", [z(*images)], lambda a: fft.fftshift(a, (1, 2)))
    centred = lambda a: fft.fftshift(fft.fft2(fft.ifftshift(a, (1, 2)), norm="ortho"), (1, 2))
    yield Call("centered_fft2", [z(*images)], centred)
    yield Call("fftn", [z(s.batch(64), s.length(64), s.length(60), s.length(48))], lambda a: fft.fftn(a, dim=(1, 2, 3)))
    # PyTorch's half precision takes only powers of two.
    yield Call("fft", [z(lines[0], lines[1], 512)], fft.fft, is_half=True, largest_error=4e-3)

    audio = s.batch(64), s.length(160000, 16000)
    spectra = audio[0], N_FFT // 2 + 1, audio[1] // HOP + 1
    yield Call("stft", [x(*audio)], stft, prepare=with_window)
    yield Call("istft", [x(*spectra)], lambda a, window: istft(a + 0j, window), prepare=with_window)
    yield Call("spectrogram", [x(*audio)], lambda a, window: stft(a, window).abs(), prepare=with_window, largest_error=1e-3)
    yield Call("mel_spectrogram", [x(*audio)], lambda a, window, bank: bank @ stft(a, window).abs() ** 2, prepare=with_bank)
    yield Call("griffin_lim", [fixed(x(*spectra, offset=1.5))], griffin_lim, [ITERATIONS], with_window, is_repeatable=False)
    resample = lambda a, sinc: conv1d(pad(a, (19, 22))[:, None], sinc, stride=3)[:, 0, : -(-a.shape[1] // 3)]
    yield Call("resample", [x(*audio)], resample, prepare=with_sinc, largest_error=3e-3)
    yield Call("lfilter", [x(*audio), x(5), x(4, scale=0.2)], recursive)
    yield Call("sosfilt", [x(*audio), x(4, 3), x(4, 2, scale=0.4)], recursive)
    yield Call("sosfiltfilt", [x(*audio), x(4, 3), x(4, 2, scale=0.4)], both_ways, largest_error=1e-3)
    yield Call("zoom_fft", [z(*lines)], torch.matmul, prepare=with_band)

    coils, modes, count = s.batch(64), s.length(128), s.length(20000)
    points = x(1, count, 2, scale=math.pi)
    yield Call("nufft", [z(1, coils, modes, modes), points], nufft, largest_error=1e-3)
    yield Call("nufft_adjoint", [z(1, coils, count), points], lambda *operands: nufft_adjoint(*operands, modes), [modes], largest_error=1e-3)
    yield Call("toeplitz", [z(1, coils, modes, modes), fixed(points)], toeplitz, prepare=with_response, largest_error=1e-3)
    # The weights depend on the fine grid, which is exactly twice a power of two.
    cells = 2 << (modes - 1).bit_length()
    pipe = lambda *windows: density_weights(*windows, cells)
    yield Call("density_weights", [fixed(points)], pipe, [cells // 2, ITERATIONS], lambda at: with_windows(at, cells), largest_error=1e-3)
