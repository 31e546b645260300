//! SIMD transforms of f32 lines. A *bundle* is the lines transformed together, one in each vector lane.
//!
//! All lanes do the same arithmetic, so only loading and storing a bundle needs shuffles. Even with them,
//! this beats `realfft` on real lines, but loses to `rustfft` on complex ones with small factors. So those come here
//! only as the columns of a matrix, which load with almost no shuffles.

mod codelet;
mod halves;
mod moves;
mod point;
mod stages;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use burn_complex::backend::Storage;
use bytemuck::Zeroable;
use num_complex::Complex32;
use pulp::x86::{V3, V4};

use super::lines::Lines;
use super::output::{Target, chunks};
use super::transformer::{BLOCK_LEN, Batch, Method, Transformer};
use crate::formula::smooth::is_smooth;
use crate::spec::{AxisTransform, Direction, Symmetry};
use burn_complex::contract::Cache;
use burn_complex::contract::cpu::vector::{self, Isa};
use moves::{Part, Slots};
use point::Parts;
use stages::{Stage, place_of, rounded_root};

/// A larger bundle overflows the L2 cache, and is slower than `rustfft` and `realfft`.
const MOST_BYTES: usize = 256 << 10;
/// The largest prime factor for which `rustfft` has vector code of its own.
const LARGEST_OF_RUSTFFT: usize = 11;

/// The SIMD method, if the CPU has AVX-512 or AVX2 and the batch would gain from it.
pub(super) fn method(axis: &AxisTransform, batch: Batch) -> Option<Method<f32>> {
    match V4::try_new() {
        Some(simd) => gains::<V4>(axis, batch).then(|| method_on(simd, axis))?,
        None => gains::<V3>(axis, batch).then(|| method_on(V3::try_new()?, axis))?,
    }
}

/// Whether bundles would outrun the libraries.
fn gains<S: Isa>(axis: &AxisTransform, batch: Batch) -> bool {
    let suits_rustfft = axis.symmetry == Symmetry::None && is_smooth(axis.n, LARGEST_OF_RUSTFFT);
    2 * if suits_rustfft { batch.columns } else { batch.lines } > S::F32_LANES
}

/// The method for one instruction set, if the length has no large prime factor and a bundle fits `MOST_BYTES`.
fn method_on<S: Isa>(simd: S, &axis: &AxisTransform) -> Option<Method<f32>> {
    let is_real = axis.symmetry != Symmetry::None;
    let (len, lanes) = (if is_real { axis.n / 2 } else { axis.n }, S::F32_LANES);
    let suits = (!is_real || axis.n.is_multiple_of(2))
        && len * size_of::<Parts<S>>() <= MOST_BYTES
        && is_smooth(len, codelet::LARGEST_PRIME);
    suits.then(|| {
        let plan = Plan::cached(len, &axis);
        Method::new(BLOCK_LEN.div_ceil(len).next_multiple_of(lanes), move || {
            let points = vec![Zeroable::zeroed(); len + 1];
            Bundle { simd, axis, plan: plan.clone(), points }
        })
    })
}

struct Plan {
    stages: Vec<Stage>,
    /// For each output, its index in the bundle after the stages.
    places: Vec<u32>,
    /// Indices of the bundle's vectors, in output order: the real parts alone, and both parts interleaved.
    of_parts: Vec<u32>,
    of_pairs: Vec<u32>,
    /// `i·exp(2πi·k/n)`, for a real transform.
    turns: Vec<Complex32>,
}

static PLANS: Cache<(usize, bool, usize), Arc<Plan>> = Cache::new();

impl Plan {
    fn cached(len: usize, axis: &AxisTransform) -> Arc<Self> {
        // The inverse is the forward transform with its bins in reverse.
        let is_inverse = match axis.symmetry {
            Symmetry::None => axis.direction == Direction::Inverse,
            symmetry => symmetry == Symmetry::RealOutput,
        };
        PLANS.get_or_insert((len, is_inverse, axis.negative[1]), |_| {
            let stages = stages::plan(len);
            let bins = (0..len).map(|at| (at + len - axis.negative[1]) % len);
            let bins = bins.map(|bin| if is_inverse { (len - bin) % len } else { bin });
            let places: Vec<_> =
                bins.map(|bin| place_of(&stages, bin)).chain([len]).map(|at| at as u32).collect();
            let of_parts = places.iter().map(|place| 2 * place).collect();
            let of_pairs = places.iter().flat_map(|place| [2 * place, 2 * place + 1]).collect();
            let turn = |k| Complex32::I * rounded_root(k, 2 * len).conj();
            let turns = (0..=len / 2).map(turn).collect();
            let plan = Self { stages, places, of_parts, of_pairs, turns };
            (Arc::new(plan), 4 * len * size_of::<Complex32>())
        })
    }
}

/// One thread's bundle. It has one extra point, for the Nyquist bin of a half spectrum.
struct Bundle<S: Isa> {
    simd: S,
    axis: AxisTransform,
    plan: Arc<Plan>,
    points: Vec<Parts<S>>,
}

impl<S: Isa> Transformer<f32> for Bundle<S> {
    fn transform(
        &mut self,
        groups: &[Lines<'_, f32>],
        window: Option<&[f32]>,
        target: Target<'_, f32>,
    ) {
        let mut groups = groups.iter().copied();
        let (mut waiting, mut bundled) = (groups.next(), Vec::new());
        for target in chunks(target, S::F32_LANES * self.axis.output_len) {
            let mut room = S::F32_LANES;
            while let Some(group) = waiting.filter(|_| room > 0) {
                let (taken, rest) = group.split(room);
                room -= taken.count;
                bundled.push(taken);
                waiting = rest.or_else(|| groups.next());
            }
            self.load(&bundled);
            bundled.clear();
            if let Some(window) = window {
                self.weigh(window);
            }
            self.run();
            self.store(target);
        }
    }
}

impl<S: Isa> Bundle<S> {
    /// Vectors per input value. A real sample takes one, so two consecutive samples form one complex point.
    fn input_width(&self) -> usize {
        if self.axis.symmetry == Symmetry::RealInput { 1 } else { 2 }
    }

    fn load(&mut self, groups: &[Lines<'_, f32>]) {
        let (simd, width, len) = (self.simd, self.input_width(), self.axis.input_len());
        let (count, bundle) = (groups[0].len.min(len), self.points.as_flattened_mut());
        bundle[width * count..width * len].fill(Zeroable::zeroed());

        let (re, im): (Part, Part) = (|lines| Some(lines.re), |lines| lines.im);
        if width == 2 && groups.iter().all(|group| group.is_packed_pairs) {
            let slots = Slots { first: 0, step: 1, count: 2 * count };
            return moves::load(simd, groups, (re, true), bundle, slots);
        }
        if let ([group], 2) = (groups, width)
            && let Some(pairs) = group.neighbouring_pairs()
        {
            return moves::load_columns_of_pairs(simd, pairs, &mut self.points[..count]);
        }
        for (first, part) in (0..width).zip([re, im]) {
            moves::load(simd, groups, (part, false), bundle, Slots { first, step: width, count });
        }
    }

    fn weigh(&mut self, window: &[f32]) {
        let (simd, shift) = (self.simd, self.input_width() - 1);
        let bundle = &mut self.points.as_flattened_mut()[..window.len() << shift];
        simd.run(
            #[inline(always)]
            move || {
                for (at, vector) in bundle.iter_mut().enumerate() {
                    *vector = simd.mul_f32s(*vector, simd.splat_f32s(window[at >> shift]));
                }
            },
        );
    }

    fn run(&mut self) {
        let Self { simd, axis, ref plan, ref mut points } = *self;
        // Real input always runs a forward FFT, and real output an inverse. The other direction conjugates.
        let weights = |natural| {
            let weight = axis.interior_weight as f32;
            [weight, if axis.direction == natural { weight } else { -weight }]
        };
        if axis.symmetry == Symmetry::RealOutput {
            halves::tangle(simd, points, &plan.turns, weights(Direction::Inverse));
        }
        let len = points.len() - 1;
        points[..len].rotate_left(axis.negative[0]);
        stages::run(simd, &plan.stages, &mut points[..len]);
        if axis.symmetry == Symmetry::RealInput {
            halves::untangle(simd, points, &plan.places, &plan.turns, weights(Direction::Forward));
        }
    }

    fn store(&self, target: Target<'_, f32>) {
        let (bundle, len) = (self.points.as_flattened(), self.axis.output_len);
        let store = |bundle, places, rows| {
            moves::store(self.simd, bundle, places, self.axis.scale as f32, rows);
        };
        let Plan { of_parts, of_pairs, .. } = &*self.plan;
        match target {
            Storage::Real(samples) if self.axis.symmetry == Symmetry::RealOutput => {
                store(bundle, &of_pairs[..len], samples);
            }
            Storage::Real(re) => store(bundle, &of_parts[..len], re),
            Storage::Split { re, im } => {
                store(bundle, &of_parts[..len], re);
                store(&bundle[1..], &of_parts[..len], im);
            }
            Storage::Interleaved(pairs) => store(bundle, &of_pairs[..2 * len], pairs),
        }
    }
}
