//! Cached plans of `rustfft` and `realfft`.

use std::any::{Any, TypeId};
use std::sync::Arc;

use num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::algorithm::BluesteinsAlgorithm;
use rustfft::{Fft, FftDirection, FftPlanner};

use super::Sample;
use crate::formula::smooth::is_smooth;
use crate::spec::{AxisTransform, Direction, Symmetry};
use burn_complex::contract::Cache;

#[derive(Clone)]
pub(super) enum Plan<F: Sample> {
    Complex(Arc<dyn Fft<F>>),
    FromReal(Arc<dyn RealToComplex<F>>),
    ToReal(Arc<dyn ComplexToReal<F>>),
}

/// `rustfft`'s planners keep every plan for ever, so each of ours comes from a fresh one.
static PLANS: Cache<(TypeId, usize, Direction, Symmetry), Arc<dyn Any + Send + Sync>> =
    Cache::new();

/// For long lengths with large prime factors, `rustfft` nests Rader's algorithm, whose f64 error exceeds
/// 2e-15. Bluestein's algorithm, with one power-of-two convolution, stays well below that.
fn needs_bluestein<F>(n: usize) -> bool {
    size_of::<F>() == size_of::<f64>() && n > 1 << 16 && !is_smooth(n, 31)
}

impl<F: Sample> Plan<F> {
    pub fn cached(&AxisTransform { n, direction, symmetry, .. }: &AxisTransform) -> Self {
        let plan = PLANS.get_or_insert((TypeId::of::<F>(), n, direction, symmetry), |_| {
            let sign = match direction {
                Direction::Forward => FftDirection::Forward,
                Direction::Inverse => FftDirection::Inverse,
            };
            let plan = match symmetry {
                _ if needs_bluestein::<F>(n) => {
                    let inner = FftPlanner::new().plan_fft((2 * n - 1).next_power_of_two(), sign);
                    Self::Complex(Arc::new(BluesteinsAlgorithm::new(n, inner)))
                }
                Symmetry::None => Self::Complex(FftPlanner::new().plan_fft(n, sign)),
                Symmetry::RealInput => Self::FromReal(RealFftPlanner::new().plan_fft_forward(n)),
                Symmetry::RealOutput => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(n)),
            };
            // Bluestein's algorithm keeps about six values for each point, and the others one.
            let values = if is_smooth(n, 31) { n } else { 6 * n };
            (Arc::new(plan), values * size_of::<Complex<F>>())
        });
        plan.downcast_ref::<Self>().expect("the key names the float type").clone()
    }
}
