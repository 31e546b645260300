//! What each row of the benchmark runs.

use burn::tensor::Tensor;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use serde::Deserialize;

use crate::data::Pool;
use crate::timing::{Measurement, measure, measure_calls};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Workload {
    Fft {
        shape: [usize; 2],
    },
    Rfft {
        shape: [usize; 2],
    },
    /// An `rfft` so short that only the host's cost shows, with many calls to each sync.
    Queued {
        shape: [usize; 2],
        calls: usize,
    },
    Irfft {
        shape: [usize; 2],
        n: usize,
    },
    Fftn {
        shape: [usize; 4],
        dims: Vec<usize>,
    },
    Stft {
        shape: [usize; 2],
        n: usize,
        hop: usize,
    },
    /// Inverts the STFT of a signal of this shape.
    Istft {
        shape: [usize; 2],
        n: usize,
        hop: usize,
    },
    Convolve {
        shape: [usize; 3],
    },
    Mul {
        shape: [usize; 2],
    },
    Chain {
        shape: [usize; 2],
    },
}

pub fn short_time<B: FftBackend>(n: usize, hop: usize) -> (Window<B>, StftOptions) {
    (Window::new(hann_window(n, true, &Default::default())), StftOptions::new(n).hop_length(hop))
}

impl Workload {
    pub fn measure<B: FftBackend, L: Layout<B>>(&self, pool: &mut Pool<B>) -> Measurement {
        match *self {
            Self::Fft { shape } => {
                let z = pool.complex::<2, L>(0, &shape);
                measure::<B, _>(|| fft(z.clone(), -1))
            }
            Self::Rfft { shape } => {
                let x = pool.real::<2>(0, &shape);
                measure::<B, _>(|| rfft_as::<L, B, 2>(x.clone(), -1))
            }
            Self::Queued { shape, calls } => {
                let x = pool.real::<2>(0, &shape);
                measure_calls::<B, _>(calls, || rfft_as::<L, B, 2>(x.clone(), -1))
            }
            Self::Irfft { shape, n } => {
                let z = pool.complex::<2, L>(0, &shape);
                measure::<B, _>(|| irfft(z.clone(), FftOptions::dim(-1).n(n)))
            }
            Self::Fftn { shape, ref dims } => {
                let z = pool.complex::<4, L>(0, &shape);
                measure::<B, _>(|| fftn(z.clone(), FftnOptions::dims(dims)))
            }
            Self::Stft { shape, n, hop } => {
                let (x, (window, options)) = (pool.real::<2>(0, &shape), short_time(n, hop));
                measure::<B, _>(|| stft_as::<L, B, 2, 3>(x.clone(), &window, options))
            }
            Self::Istft { shape, n, hop } => {
                let (window, options) = short_time::<B>(n, hop);
                let z = stft_as::<L, B, 2, 3>(pool.real(0, &shape), &window, options);
                measure::<B, _>(|| istft::<B, 3, 2, L>(z.clone(), &window, options))
            }
            Self::Convolve { shape } => {
                let (x, filter) =
                    (pool.real::<3>(0, &shape), pool.real::<3>(1, &[1, shape[1], shape[2]]));
                measure::<B, _>(|| {
                    fft_convolve(x.clone(), filter.clone(), -1, ConvolveMode::Causal)
                })
            }
            Self::Mul { shape } => measure_pairs::<B, L>(pool, shape, |a, b| a * b),
            Self::Chain { shape } => {
                measure_pairs::<B, L>(pool, shape, |a, b| (a.clone() * b).exp() * a.conj())
            }
        }
    }
}

type Matrix<B, L> = Tensor<B, 2, Complex<L>>;

fn measure_pairs<B: FftBackend, L: Layout<B>>(
    pool: &mut Pool<B>,
    shape: [usize; 2],
    op: impl Fn(Matrix<B, L>, Matrix<B, L>) -> Matrix<B, L>,
) -> Measurement {
    let [a, b] = [0, 1].map(|operand| pool.complex::<2, L>(operand, &shape));
    measure::<B, _>(|| op(a.clone(), b.clone()))
}
