//! The transform of a block of lines by `rustfft` and `realfft`, in buffers that stay in the cache.

use std::ops::Mul;

use burn_complex::backend::Storage;
use burn_complex::contract::cpu::vectorised;
use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::Sample;
use super::lines::Lines;
use super::output::{Target, chunks, leading};
use super::plan::Plan;
use super::transformer::{BLOCK_LEN, Method, Transformer};
use crate::spec::{AxisTransform, Direction, Symmetry};

/// Floats per cache line: gathering this many adjacent strided lines together uses each cache line fully.
const NEIGHBOURS: usize = 16;
/// The most values in a block that is enlarged to gather `NEIGHBOURS` lines.
const STRIDED_BLOCK_LEN: usize = 1 << 17;

pub(super) fn method<F: Sample>(&axis: &AxisTransform, is_strided: bool) -> Method<F> {
    let neighbours = if is_strided { NEIGHBOURS.min(STRIDED_BLOCK_LEN / axis.n) } else { 0 };
    let plan = Plan::cached(&axis);
    let width = if matches!(plan, Plan::Complex(_)) { axis.n } else { axis.n / 2 + 1 };
    Method::new(BLOCK_LEN.div_ceil(axis.n).max(neighbours), move || Block {
        axis,
        plan: plan.clone(),
        count: 0,
        reals: Vec::new(),
        values: Vec::new(),
        width,
        scratch: Vec::new(),
    })
}

/// One thread's buffers. Lines are pushed into them, and then transformed together.
struct Block<F: Sample> {
    axis: AxisTransform,
    plan: Plan<F>,
    /// How many lines are waiting.
    count: usize,
    /// The real side, if the plan has one: a row of `n` values for each line.
    reals: Vec<F>,
    /// The complex side: a row of `width` values for each line.
    values: Vec<Complex<F>>,
    width: usize,
    scratch: Vec<Complex<F>>,
}

/// Transformed lines, in rows of `width` values that are still to be multiplied by `scale`.
#[derive(Clone, Copy)]
struct Transformed<'a, F> {
    values: Rows<'a, F>,
    scale: F,
    width: usize,
}

#[derive(Clone, Copy)]
enum Rows<'a, F> {
    Real(&'a [F]),
    Complex(&'a [Complex<F>]),
}

impl<F: Sample> Transformer<F> for Block<F> {
    fn transform(
        &mut self,
        groups: &[Lines<'_, F>],
        window: Option<&[F]>,
        mut target: Target<'_, F>,
    ) {
        if window.is_none() && self.run_without_buffers(&groups[0], &mut target) {
            return;
        }
        groups.iter().for_each(|group| self.push(group));
        if let Some(window) = window {
            self.weigh(window);
        }
        self.run_into(target);
    }
}

impl<F: Sample> Block<F> {
    /// Transforms straight into `target`, and returns true, if both sides are whole packed interleaved lines.
    fn run_without_buffers(&mut self, lines: &Lines<'_, F>, target: &mut Target<'_, F>) -> bool {
        let AxisTransform { n, output_len, symmetry, scale, negative, .. } = self.axis;
        let (Plan::Complex(plan), Some(source), Storage::Interleaved(pairs), Symmetry::None) =
            (&self.plan, lines.as_slice(), target, symmetry)
        else {
            return false;
        };
        if [lines.len, output_len] != [n; 2]
            || negative != [0; 2]
            || pairs.len() != 2 * source.len()
        {
            return false;
        }
        let scratch = leading(&mut self.scratch, plan.get_immutable_scratch_len());
        plan.process_immutable_with_scratch(source, cast_slice_mut(pairs), scratch);
        if scale != 1.0 {
            let scale = F::from_elem(scale);
            pairs.iter_mut().for_each(|value| *value *= scale);
        }
        true
    }

    fn push(&mut self, lines: &Lines<'_, F>) {
        match self.plan {
            Plan::FromReal(_) => {
                let n = self.axis.n;
                lines.read_real(self.next_reals(lines.count), n);
            }
            _ => {
                let width = self.width;
                lines.read_complex(self.next_values(lines.count), width);
            }
        }
    }

    fn next_reals(&mut self, lines: usize) -> &mut [F] {
        let start = self.count * self.axis.n;
        self.count += lines;
        &mut leading(&mut self.reals, self.count * self.axis.n)[start..]
    }

    fn next_values(&mut self, lines: usize) -> &mut [Complex<F>] {
        let start = self.count * self.width;
        self.count += lines;
        &mut leading(&mut self.values, self.count * self.width)[start..]
    }

    /// Multiplies each waiting line by a window.
    fn weigh(&mut self, window: &[F]) {
        fn weigh_rows<T: Copy + Mul<F, Output = T>, F: Copy>(rows: &mut [T], window: &[F]) {
            for row in rows.chunks_mut(window.len()) {
                row.iter_mut().zip(window).for_each(|(value, &weight)| *value = *value * weight);
            }
        }
        let len = self.count * window.len();
        match self.plan {
            Plan::FromReal(_) => weigh_rows(&mut self.reals[..len], window),
            _ => weigh_rows(&mut self.values[..len], window),
        }
    }

    /// Runs the waiting lines, and stores their leading `output_len` values.
    fn run_into(&mut self, target: Target<'_, F>) {
        let output_len = self.axis.output_len;
        let transformed = self.run();
        if output_len == transformed.width {
            return transformed.store(target);
        }
        for (line, target) in chunks(target, output_len).enumerate() {
            transformed.line(line).store(target);
        }
    }

    fn run(&mut self) -> Transformed<'_, F> {
        let Self { axis, plan, count, reals, values, width, scratch } = self;
        let (n, width, count) = (axis.n, *width, std::mem::take(count));
        let (values, scale) = (leading(values, count * width), F::from_elem(axis.scale));
        match plan {
            Plan::Complex(plan) => {
                if axis.symmetry == Symmetry::RealOutput {
                    for row in values.chunks_mut(n) {
                        adjust_half_spectrum(row, axis, axis.direction);
                        (1..n.div_ceil(2)).for_each(|k| row[n - k] = row[k].conj());
                    }
                }
                values.chunks_mut(n).for_each(|row| row.rotate_left(axis.negative[0]));
                plan.process_with_scratch(values, leading(scratch, plan.get_inplace_scratch_len()));
                values.chunks_mut(n).for_each(|row| row.rotate_right(axis.negative[1]));
                if axis.symmetry == Symmetry::RealInput {
                    values
                        .chunks_mut(n)
                        .for_each(|row| adjust_half_spectrum(row, axis, axis.direction));
                }
            }
            Plan::FromReal(plan) => {
                let scratch = leading(scratch, plan.get_scratch_len());
                for (bins, samples) in values.chunks_mut(width).zip(reals.chunks_mut(n)) {
                    plan.process_with_scratch(samples, bins, scratch)
                        .expect("the buffers fit the plan");
                    adjust_half_spectrum(bins, axis, Direction::Forward);
                }
            }
            Plan::ToReal(plan) => {
                let scratch = leading(scratch, plan.get_scratch_len());
                let reals = leading(reals, count * n);
                for (bins, samples) in values.chunks_mut(width).zip(reals.chunks_mut(n)) {
                    adjust_half_spectrum(bins, axis, Direction::Inverse);
                    plan.process_with_scratch(bins, samples, scratch)
                        .expect("the edge bins are real");
                }
                return Transformed { values: Rows::Real(reals), scale, width: n };
            }
        }
        Transformed { values: Rows::Complex(values), scale, width }
    }
}

/// Makes bins 0 and Nyquist real, and scales the rest by `interior_weight`. `realfft` has only one direction
/// for each symmetry, `planned`, so the bins are conjugated if the other direction is wanted.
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
    fn line(self, line: usize) -> Self {
        let row = line * self.width..(line + 1) * self.width;
        let values = match self.values {
            Rows::Real(values) => Rows::Real(&values[row]),
            Rows::Complex(values) => Rows::Complex(&values[row]),
        };
        Self { values, ..self }
    }

    /// Writes as many leading values as `target` holds.
    fn store(self, target: Target<'_, F>) {
        let scale = self.scale;
        match (self.values, target) {
            (Rows::Real(values), target) => scaled_copy(values, scale, target.into_first()),
            (Rows::Complex(values), Storage::Interleaved(pairs)) => {
                scaled_copy(cast_slice(values), scale, pairs);
            }
            (Rows::Complex(values), Storage::Split { re, im }) => vectorised(
                #[inline(always)]
                || {
                    for ((re, im), value) in re.iter_mut().zip(im).zip(values) {
                        (*re, *im) = (value.re * scale, value.im * scale);
                    }
                },
            ),
            (Rows::Complex(values), Storage::Real(re)) => {
                re.iter_mut().zip(values).for_each(|(re, value)| *re = value.re * scale);
            }
        }
    }
}

fn scaled_copy<F: Sample>(source: &[F], scale: F, target: &mut [F]) {
    target.iter_mut().zip(source).for_each(|(target, &value)| *target = value * scale);
}
