//! Banks of short filters, in f64: mel triangles, and the windowed sinc of a resampler.

use std::f64::consts::PI;
use std::sync::Arc;

use burn_complex::contract::Cache;
use burn_complex::ops::banded::{Band, Bands};

/// How frequencies map to mels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MelScale {
    /// `2595·log10(1 + f / 700)`, which is torchaudio's default.
    #[default]
    Htk,
    /// Linear up to 1 kHz and logarithmic above, which is librosa's and Whisper's.
    Slaney,
}

impl MelScale {
    /// Slaney's scale: the mels at 1 kHz, and the mels per unit of `ln(hertz)` above that.
    fn knee_and_slope() -> (f64, f64) {
        (15.0, 27.0 / 6.4f64.ln())
    }

    fn mels(self, hertz: f64) -> f64 {
        let (knee, slope) = Self::knee_and_slope();
        match self {
            Self::Htk => 2595.0 * (1.0 + hertz / 700.0).log10(),
            Self::Slaney if hertz < 1000.0 => knee * hertz / 1000.0,
            Self::Slaney => knee + slope * (hertz / 1000.0).ln(),
        }
    }

    fn hertz(self, mels: f64) -> f64 {
        let (knee, slope) = Self::knee_and_slope();
        match self {
            Self::Htk => 700.0 * (10f64.powf(mels / 2595.0) - 1.0),
            Self::Slaney if mels < knee => 1000.0 * mels / knee,
            Self::Slaney => 1000.0 * ((mels - knee) / slope).exp(),
        }
    }
}

/// An f64 stored as its bits, so that it can be part of a cache key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Exact(u64);

impl Exact {
    pub fn new(value: f64) -> Self {
        Self(value.to_bits())
    }

    fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// The parameters of a filter bank, which are also its cache key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Filters {
    /// Triangles from `range[0]` to `range[1]` hertz, over `bins` that are `spacing` hertz apart.
    Mel {
        mels: usize,
        bins: usize,
        spacing: Exact,
        range: [Exact; 2],
        scale: MelScale,
        has_equal_areas: bool,
    },
    /// A Hann-windowed sinc with `crossings` zero crossings on each side. The `rates` are coprime.
    Sinc { rates: [usize; 2], crossings: usize, rolloff: Exact },
}

impl Filters {
    pub fn bands(self) -> Arc<Bands> {
        static BANDS: Cache<Filters, Arc<Bands>> = Cache::new();
        BANDS.get_or_insert(self, |_| {
            let bands = self.design();
            // Doubled to count the transposed bank, which the gradient uses.
            let bytes = 2 * bands.rows.len() * bands.taps() * size_of::<f64>();
            (Arc::new(bands), bytes)
        })
    }

    fn design(self) -> Bands {
        match self {
            Self::Mel { mels, bins, spacing, range, scale, has_equal_areas } => {
                let [low, high] = range.map(|hertz| scale.mels(hertz.get()));
                let corner =
                    |at: usize| scale.hertz(low + (high - low) * at as f64 / (mels + 1) as f64);
                let spacing = spacing.get();
                let rows = (0..mels).map(|mel| {
                    let [left, peak, right] = [mel, mel + 1, mel + 2].map(corner);
                    let height = if has_equal_areas { 2.0 / (right - left) } else { 1.0 };
                    let weight = |hertz: f64| {
                        height
                            * ((hertz - left) / (peak - left)).min((right - hertz) / (right - peak))
                    };
                    let inside = ((left / spacing) as usize + 1).min(bins)
                        ..((right / spacing).ceil() as usize).min(bins);
                    Band {
                        start: inside.start as isize,
                        weights: inside.map(|bin| weight(bin as f64 * spacing).max(0.0)).collect(),
                    }
                });
                Bands::new(rows, bins)
            }
            Self::Sinc { rates: [from, to], crossings, rolloff } => {
                let cutoff = rolloff.get() * from.min(to) as f64 / from as f64;
                let reach = crossings as f64 / cutoff;
                let rows = (0..to).map(|output| {
                    let product = output as u64 * from as u64;
                    let (whole, fraction) =
                        ((product / to as u64) as isize, (product % to as u64) as f64 / to as f64);
                    let inside =
                        (fraction - reach).floor() as isize + 1..(fraction + reach).ceil() as isize;
                    let weight = |offset: isize| {
                        let angle = PI * cutoff * (offset as f64 - fraction);
                        let sinc = if angle == 0.0 { 1.0 } else { angle.sin() / angle };
                        cutoff * sinc * (angle / (2 * crossings) as f64).cos().powi(2)
                    };
                    Band { start: whole + inside.start, weights: inside.map(weight).collect() }
                });
                Bands::new(rows, from)
            }
        }
    }
}
