//! The transform of one line, with cached plans.

use std::any::{Any, TypeId};
use std::sync::Arc;

use burn_complex::backend::Storage;
use num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::algorithm::BluesteinsAlgorithm;
use rustfft::{Fft, FftDirection, FftPlanner};

use super::Sample;
use super::lines::{Line, Target};
use crate::cache::Cache;
use crate::smooth::is_smooth;
use crate::spec::{AxisTransform, Direction, Symmetry};

#[derive(Clone)]
enum Plan<F: Sample> {
    Complex(Arc<dyn Fft<F>>),
    FromReal(Arc<dyn RealToComplex<F>>),
    ToReal(Arc<dyn ComplexToReal<F>>),
}

/// `rustfft`'s planners keep every plan for ever, so each of ours comes from a fresh one.
static PLANS: Cache<(TypeId, usize, Direction, Symmetry), Arc<dyn Any + Send + Sync>> =
    Cache::new();

/// For long lengths with large primes, `rustfft` nests Rader's algorithm, whose f64 error passes
/// 2e-15. One convolution of a power of two stays well below that.
fn needs_bluestein<F>(n: usize) -> bool {
    size_of::<F>() == size_of::<f64>() && n > 1 << 16 && !is_smooth(n, 31)
}

impl<F: Sample> Plan<F> {
    fn cached(&AxisTransform { n, direction, symmetry, .. }: &AxisTransform) -> Self {
        let plan = PLANS.get_or_insert((TypeId::of::<F>(), n, direction, symmetry), || {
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

/// The plan of a transform that is complex on both sides.
pub(super) fn complex_plan<F: Sample>(axis: &AxisTransform) -> Option<Arc<dyn Fft<F>>> {
    match Plan::cached(axis) {
        Plan::Complex(plan) if axis.symmetry == Symmetry::None => Some(plan),
        _ => None,
    }
}

/// One thread's plan and buffers. A line goes through `load`, `run` and `store`.
pub(super) struct Transformer<F: Sample> {
    axis: AxisTransform,
    plan: Plan<F>,
    /// The real side, if there is one.
    reals: Vec<F>,
    values: Vec<Complex<F>>,
    scratch: Vec<Complex<F>>,
}

/// A transformed line that is still to be multiplied by `scale`.
pub(super) enum Transformed<'a, F> {
    Real { values: &'a [F], scale: F },
    Complex { values: &'a [Complex<F>], scale: F },
}

impl<F: Sample> Transformer<F> {
    /// Plans once, and returns what each thread calls for a transformer of its own.
    pub fn factory(axis: &AxisTransform) -> impl Fn() -> Self + Send + Sync {
        let plan = Plan::cached(axis);
        move || Self::new(axis, plan.clone())
    }

    fn new(axis: &AxisTransform, plan: Plan<F>) -> Self {
        let n = axis.n;
        let (reals, values, scratch) = match &plan {
            Plan::Complex(plan) => (0, n, plan.get_inplace_scratch_len()),
            Plan::FromReal(plan) => (n, n / 2 + 1, plan.get_scratch_len()),
            Plan::ToReal(plan) => (n, n / 2 + 1, plan.get_scratch_len()),
        };
        let zeros = |len: usize| vec![Complex::new(F::zero(), F::zero()); len];
        Self {
            axis: *axis,
            plan,
            reals: vec![F::zero(); reals],
            values: zeros(values),
            scratch: zeros(scratch),
        }
    }

    pub fn load(&mut self, line: &Line<'_, F>) {
        match self.plan {
            Plan::FromReal(_) => line.read_real(&mut self.reals),
            _ => line.read_complex(&mut self.values),
        }
    }

    pub fn load_with(&mut self, value: impl Fn(usize) -> Complex<F>) {
        match self.plan {
            Plan::FromReal(_) => {
                self.reals.iter_mut().enumerate().for_each(|(at, x)| *x = value(at).re)
            }
            _ => self.values.iter_mut().enumerate().for_each(|(at, z)| *z = value(at)),
        }
    }

    /// Multiplies the loaded line by a window.
    pub fn weigh(&mut self, window: &[F]) {
        match self.plan {
            Plan::FromReal(_) => self.reals.iter_mut().zip(window).for_each(|(x, &w)| *x = *x * w),
            _ => self.values.iter_mut().zip(window).for_each(|(z, &w)| *z = *z * w),
        }
    }

    pub fn run(&mut self) -> Transformed<'_, F> {
        let Self { axis, plan, reals, values, scratch } = self;
        let scale = F::from_elem(axis.scale);
        match plan {
            Plan::Complex(plan) => {
                if axis.symmetry == Symmetry::RealOutput {
                    adjust_half_spectrum(values, axis, axis.direction);
                    (1..axis.n.div_ceil(2)).for_each(|k| values[axis.n - k] = values[k].conj());
                }
                plan.process_with_scratch(values, scratch);
                if axis.symmetry == Symmetry::RealInput {
                    adjust_half_spectrum(values, axis, axis.direction);
                }
            }
            Plan::FromReal(plan) => {
                plan.process_with_scratch(reals, values, scratch)
                    .expect("the buffers fit the plan");
                adjust_half_spectrum(values, axis, Direction::Forward);
            }
            Plan::ToReal(plan) => {
                adjust_half_spectrum(values, axis, Direction::Inverse);
                plan.process_with_scratch(values, reals, scratch).expect("the edge bins are real");
                return Transformed::Real { values: reals, scale };
            }
        }
        Transformed::Complex { values, scale }
    }
}

/// Makes the edge bins real and weighs the others. `realfft` has one direction for each symmetry,
/// `planned`, and the other differs from it by a conjugation.
fn adjust_half_spectrum<F: Sample>(
    bins: &mut [Complex<F>],
    axis: &AxisTransform,
    planned: Direction,
) {
    let (weight, sign) = (axis.interior_weight, if axis.direction == planned { 1.0 } else { -1.0 });
    if (weight, sign) != (1.0, 1.0) {
        let (re, im) = (F::from_elem(weight), F::from_elem(weight * sign));
        for bin in &mut bins[1..axis.n.div_ceil(2)] {
            *bin = Complex::new(bin.re * re, bin.im * im);
        }
    }
    for edge in [0, axis.n / 2].into_iter().filter(|&bin| axis.is_edge(bin)) {
        bins[edge].im = F::zero();
    }
}

impl<F: Sample> Transformed<'_, F> {
    /// Writes as many leading values as `target` holds.
    pub fn store(self, target: Target<'_, F>) {
        match (self, target) {
            (Self::Real { values, scale }, target) => {
                scaled_copy(values, scale, target.into_first())
            }
            (Self::Complex { values, scale }, Storage::Interleaved(pairs)) => {
                scaled_copy(bytemuck::cast_slice(values), scale, pairs);
            }
            (Self::Complex { values, scale }, Storage::Split { re, im }) => {
                for ((re, im), value) in re.iter_mut().zip(im).zip(values) {
                    (*re, *im) = (value.re * scale, value.im * scale);
                }
            }
            (Self::Complex { values, scale }, Storage::Real(re)) => {
                re.iter_mut().zip(values).for_each(|(re, value)| *re = value.re * scale);
            }
        }
    }
}

fn scaled_copy<F: Sample>(source: &[F], scale: F, target: &mut [F]) {
    target.iter_mut().zip(source).for_each(|(target, &value)| *target = value * scale);
}
