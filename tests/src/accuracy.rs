//! The accuracy of one transform against a wider reference, and the bound that it must meet.

use burn::tensor::DType;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use crate::check::{Values, l2_error, random_values, tensor};
use crate::oracle::{DirectDft, hermitian};

/// A transform along one axis.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

/// Every [`Kind`].
pub const KINDS: [Kind; 4] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft];

/// The largest relative L2 error allowed at length `n`.
pub fn bound(n: usize, dtype: DType) -> f64 {
    let rough = (2..=13).fold(n, |mut rest, factor| {
        while rest.is_multiple_of(factor) {
            rest /= factor;
        }
        rest
    });
    match (dtype, rough) {
        (DType::F64, _) => 2e-15,
        (_, 1) => 3e-7,
        _ => 8e-7,
    }
}

/// The first `count` bins of the DFT of `signal`, or an even sample of them, with their indices.
///
/// For f32, `rustfft` in f64 is wide enough. For f64 it takes the direct DFT, which is slow.
fn reference(mut signal: Vec<Complex64>, count: usize, dtype: DType) -> Vec<(usize, Complex64)> {
    let n = signal.len();
    if dtype != DType::F64 {
        rustfft::FftPlanner::new().plan_fft_forward(n).process(&mut signal);
        return signal.into_iter().take(count).enumerate().collect();
    }
    let (dft, samples) = (DirectDft::new(n), ((1 << 27) / n).clamp(32, 128));
    (0..count).step_by((count / samples) | 1).map(|k| (k, dft.bin(&signal, k))).collect()
}

/// The relative L2 error on seeded uniform input.
pub fn error<B: FftBackend, L: Layout<B>>(kind: Kind, n: usize, dtype: DType) -> f64 {
    // Short transforms get several rows, for a steady estimate.
    error_of_rows::<B, L>(kind, n, 128usize.div_ceil(n), dtype)
}

/// The same, for so many rows at once.
pub fn error_of_rows<B: FftBackend, L: Layout<B>>(
    kind: Kind,
    n: usize,
    rows: usize,
    dtype: DType,
) -> f64 {
    let (values, options) = (random_values(rows * n, n as u64), FftOptions::dim(1).n(n));
    let z = tensor::<B, 2, L>(&values, [rows, n]).cast(dtype);
    let output = match kind {
        Kind::Fft => fft(z, options).values(),
        Kind::Ifft => ifft(z, options).values(),
        Kind::Rfft => rfft_as::<L, B, 2>(z.real(), options).values(),
        Kind::Irfft => irfft(z, options).values(),
    };

    let (mut actual, mut expected) = (Vec::new(), Vec::new());
    for (input, output) in values.chunks(n).zip(output.chunks(output.len() / rows)) {
        let signal = match kind {
            Kind::Fft => input.to_vec(),
            Kind::Ifft => input.iter().map(Complex64::conj).collect(),
            Kind::Rfft => input.iter().map(|z| z.re.into()).collect(),
            Kind::Irfft => hermitian(input, n).iter().map(Complex64::conj).collect(),
        };
        for (k, bin) in reference(signal, output.len(), dtype) {
            actual.push(output[k]);
            expected.push(if matches!(kind, Kind::Ifft | Kind::Irfft) {
                bin.conj() / n as f64
            } else {
                bin
            });
        }
    }
    l2_error(&actual, &expected)
}
