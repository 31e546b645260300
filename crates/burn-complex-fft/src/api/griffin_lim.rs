//! A signal from the magnitudes of its spectrogram.

use burn::tensor::{Distribution, Tensor};
use burn_complex::backend::Format;
use burn_complex::contract::dtype::working_dtype;
use burn_complex::ops::fused::map;
use burn_complex::ops::sum::packed;
use burn_complex::prelude::*;
use burn_complex::storage::{loaded, loaded_real, stored, stored_real};

use super::{StftOptions, Window, istft, stft};
use crate::FftBackend;

/// The arguments of [`griffin_lim`], with torchaudio's defaults.
///
/// ```
/// let of_magnitudes = burn_complex_fft::GriffinLimOptions::default().power(1.0).iterations(64);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GriffinLimOptions {
    power: f64,
    iterations: usize,
    momentum: f64,
    random_start: bool,
}

impl Default for GriffinLimOptions {
    fn default() -> Self {
        Self { power: 2.0, iterations: 32, momentum: 0.99, random_start: true }
    }
}

impl GriffinLimOptions {
    /// The power to which the magnitudes were raised. Default: 2.
    pub fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// The number of iterations. Default: 32.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// The momentum, in `[0, 1)`. Zero gives the original Griffin–Lim algorithm. Default: 0.99.
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum, ..self }
    }

    /// Whether the phases start at random, or at zero. Default: at random.
    pub fn random_start(self, random_start: bool) -> Self {
        Self { random_start, ..self }
    }
}

/// A signal whose [`spectrogram`](crate::spectrogram) is close to `levels`, by the fast Griffin–Lim
/// algorithm: from `[.., bins, frames]` to `[.., samples]`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let tone = (Tensor::<Flex, 1, Int>::arange(0..2048, &device).float() * 0.3).sin();
/// let (window, options) = (Window::hann(128, true, &device), StftOptions::new(128));
/// let levels: Tensor<_, 2> = spectrogram(tone, &window, options, 2.0);
/// let found: Tensor<_, 1> = griffin_lim(levels, &window, options, GriffinLimOptions::default());
/// assert!((found.square().mean().into_scalar() - 0.5).abs() < 0.05);
/// ```
///
/// # Panics
/// Where [`istft`] would, if the power or the momentum is out of range, or if a signal of the options'
/// `length` has a different number of frames from `levels`.
pub fn griffin_lim<B: FftBackend, const D: usize, const D2: usize>(
    levels: Tensor<B, D>,
    window: impl Into<Window<B>>,
    options: StftOptions,
    settings: GriffinLimOptions,
) -> Tensor<B, D2> {
    let like = (&levels.device(), working_dtype(levels.dtype()));
    let phases = match settings.random_start {
        true => Tensor::random(levels.dims(), Distribution::Default, like),
        false => Tensor::ones(levels.dims(), like),
    };
    restore(levels, phases, window.into(), options, settings)
}

/// [`griffin_lim`] that starts from these `angles`, in radians, such as those of a noisy recording or of a network.
///
/// ```
/// # use burn::{backend::Flex, prelude::*, tensor::Distribution};
/// # use burn_complex::prelude::*;
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let noise = Tensor::<Flex, 1>::random([256], Distribution::Default, &device);
/// let (window, options) = (Window::hann(64, true, &device), StftOptions::new(64));
/// let (levels, angles) = stft::<_, 1, 2, _>(noise.clone(), &window, options).into_polar();
/// let settings = GriffinLimOptions::default().power(1.0).iterations(2);
/// assert!(noise.all_close(griffin_lim_from(levels, angles, &window, options, settings), None, Some(1e-4)));
/// ```
///
/// # Panics
/// Where [`griffin_lim`] would, or if the two tensors differ in shape.
pub fn griffin_lim_from<B: FftBackend, const D: usize, const D2: usize>(
    levels: Tensor<B, D>,
    angles: Tensor<B, D>,
    window: impl Into<Window<B>>,
    options: StftOptions,
    settings: GriffinLimOptions,
) -> Tensor<B, D2> {
    assert!(
        angles.dims() == levels.dims(),
        "griffin_lim_from: the angles are {:?}, but must have the levels' shape, {:?}",
        angles.dims(),
        levels.dims()
    );
    let phases = Tensor::from_angle(angles.cast(working_dtype(levels.dtype())));
    restore(levels, phases, window.into(), options, settings)
}

fn restore<B: FftBackend, const D: usize, const D2: usize>(
    levels: Tensor<B, D>,
    phases: Tensor<B, D, Complex>,
    window: Window<B>,
    options: StftOptions,
    settings: GriffinLimOptions,
) -> Tensor<B, D2> {
    let GriffinLimOptions { power, iterations, momentum, .. } = settings;
    assert!(
        power > 0.0 && power.is_finite(),
        "griffin_lim: power must be positive and finite, got {power}"
    );
    assert!(
        (0.0..1.0).contains(&momentum),
        "griffin_lim: momentum must be from 0 to below 1, got {momentum}"
    );
    let (dims, dtype) = (levels.dims(), levels.dtype());
    assert!(D >= 2, "griffin_lim: needs levels of [.., bins, frames], got {dims:?}");
    let iterations = if dims.contains(&0) { 0 } else { iterations };
    let levels = Tensor::<B, D, Complex>::from_real(levels.cast(working_dtype(dtype)));
    let magnitudes = levels.compress(power.recip()).real();

    // Transforms keep the bins of a frame together, so the steps between them do too.
    let signal =
        |frames: Tensor<B, D, Complex>| istft::<B, D, D2, _>(frames.transpose(), &window, options);
    let magnitudes = packed::<B>(stored_real(magnitudes.transpose()));
    let mut frames = phases.transpose().mul_real(loaded_real(magnitudes.clone()));
    let mut previous = None;
    for _ in 0..iterations {
        let rebuilt: Tensor<B, D, Complex> = stft(signal(frames), &window, options);
        assert!(
            rebuilt.dims() == dims,
            "griffin_lim: the levels are {dims:?}, but these options give a signal whose are {:?}; set `length` to that of the first signal",
            rebuilt.dims()
        );
        let rebuilt = stored(rebuilt.transpose());
        let (earlier, share) = match previous.replace(rebuilt.clone()) {
            Some(previous) => (previous, momentum / (1.0 + momentum)),
            None => (rebuilt.clone(), 0.0),
        };
        let operands = [rebuilt, earlier, magnitudes.clone()];
        frames = loaded(map::<B, 3>(
            "griffin_lim",
            operands,
            Format::Split,
            |[z, earlier, magnitude]| {
                (z - earlier.scale(z.re.scalar(share)))
                    .direction_and_magnitude()
                    .0
                    .scale(magnitude.re)
            },
        ));
    }
    signal(frames).cast(dtype)
}
