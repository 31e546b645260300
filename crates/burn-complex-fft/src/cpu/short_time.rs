//! Short-time transforms in host memory. No frame is ever written out.

use std::ops::Range;

use burn_complex::backend::Storage;
use burn_complex::contract::cpu::{TASK_LEN, fill_runs, run_lens};

use super::input::Input;
use super::lines::Lines;
use super::output::{Output, Target, len_of};
use super::transformer::{Rows, Transformed, Transformer, lines_per_block};
use super::{Borrowed, Filled, Sample};
use crate::spec::ShortTime;

/// Gives the magnitudes to a `power`, if there is one.
pub(crate) fn analyze<F: Sample>(
    signal: Borrowed<'_, F>,
    window: &[F],
    spec: &ShortTime,
    power: Option<f64>,
) -> Filled<F> {
    let (dim, shape) = (signal.shape.rank() - 1, spec.spectrum_shape(&signal.shape));
    let input = Input::new(signal, dim);
    let order = (0..dim).chain([dim + 1, dim]).collect();
    let output = Output { format: spec.format, shape, order };

    let (block, factory) = (lines_per_block(&spec.frame, false), Transformer::factory(&spec.frame));
    let planes = output.fill_lines(
        block,
        || (factory(), Vec::new()),
        |(transformer, pairs), mut frames, target| {
            while !frames.is_empty() {
                let (row, frame) =
                    (input.line(frames.start / spec.frames), frames.start % spec.frames);
                let most = frames.len().min(spec.frames - frame);
                frames.start += push_frames(transformer, &row, frame..frame + most, spec);
            }
            transformer.weigh(window);
            let Some(power) = power else { return transformer.run_into(target) };
            pairs.resize(2 * len_of(&target), F::zero());
            transformer.run_into(Storage::Interleaved(pairs));
            raise(pairs.as_chunks().0, power, target.into_first());
        },
    );
    Filled { planes, output }
}

fn raise<F: Sample>(bins: &[[F; 2]], power: f64, levels: &mut [F]) {
    let each = levels.iter_mut().zip(bins);
    match power {
        1.0 => each.for_each(|(level, &[re, im])| *level = re.hypot(im)),
        2.0 => each.for_each(|(level, &[re, im])| *level = re * re + im * im),
        _ => each.for_each(|(level, &[re, im])| *level = re.hypot(im).powf(F::from_elem(power))),
    }
}

/// Pushes the leading `frames` that lie inside `row`, or else one that is padded, and counts them.
fn push_frames<F: Sample>(
    transformer: &mut Transformer<F>,
    row: &Lines<'_, F>,
    frames: Range<usize>,
    spec: &ShortTime,
) -> usize {
    let (n, start) = (spec.frame.n, frames.start * spec.hop);
    match start.checked_sub(spec.pad) {
        Some(first) if first + n <= row.len => {
            let count = frames.len().min((row.len - first - n) / spec.hop + 1);
            transformer.push(&row.frames(first, spec.hop, n, count));
            count
        }
        _ => {
            transformer.push_with(|at| {
                spec.sample_at(start + at).map(|sample| row.get(0, sample)).unwrap_or_default()
            });
            1
        }
    }
}

pub(crate) fn synthesize<F: Sample>(
    spectrum: Borrowed<'_, F>,
    window: &[F],
    spec: &ShortTime,
) -> Filled<F> {
    let (dim, shape) = (spectrum.shape.rank() - 2, spec.signal_shape(&spectrum.shape));
    let input = Input::new(spectrum, dim);
    let gain = spec.normalize.then(|| inverse_envelope(window, spec));

    // A task owns a run of samples, and redoes the few frames that it shares with its neighbours.
    let run_len = TASK_LEN.max(32 * window.len());
    let rows = shape.num_elements() / spec.samples;
    let lens = (0..rows).flat_map(|_| run_lens(spec.samples, run_len));
    let block = lines_per_block(&spec.frame, input.is_strided());

    let factory = Transformer::factory(&spec.frame);
    let planes = fill_runs(spec.format, lens, factory, |transformer, start, mut run| {
        let (earlier, start) = (start / spec.samples * spec.frames, start % spec.samples);
        let samples = start..start + len_of(&run);
        let frames = frames_touching(&samples, spec);
        for first in frames.clone().step_by(block) {
            let end = frames.end.min(first + block);
            input.groups(earlier + first..earlier + end).for_each(|group| transformer.push(&group));
            let transformed = transformer.run();
            for frame in first..end {
                let (within, at) = overlap(frame, &samples, spec);
                accumulate(transformed.line(frame - first), window, within, &mut run, at);
            }
        }
        if let Some(gain) = &gain {
            apply_gain(run, &gain[start..]);
        }
    });
    Filled { planes, output: Output { format: spec.format, shape, order: (0..=dim).collect() } }
}

fn frames_touching(samples: &Range<usize>, spec: &ShortTime) -> Range<usize> {
    let (start, end) = (samples.start + spec.pad, samples.end + spec.pad);
    (start + 1).saturating_sub(spec.frame.n).div_ceil(spec.hop)
        ..end.div_ceil(spec.hop).min(spec.frames)
}

/// The part of `frame` that touches `samples`, and where in `samples` that begins.
fn overlap(frame: usize, samples: &Range<usize>, spec: &ShortTime) -> (Range<usize>, usize) {
    let (start, end, origin) = (samples.start + spec.pad, samples.end + spec.pad, frame * spec.hop);
    (start.saturating_sub(origin)..spec.frame.n.min(end - origin), origin.saturating_sub(start))
}

fn inverse_envelope<F: Sample>(window: &[F], spec: &ShortTime) -> Vec<F> {
    let (mut envelope, samples) = (vec![F::zero(); spec.samples], 0..spec.samples);
    for frame in frames_touching(&samples, spec) {
        let (within, at) = overlap(frame, &samples, spec);
        envelope[at..].iter_mut().zip(&window[within]).for_each(|(sum, &w)| *sum += w * w);
    }
    envelope.into_iter().map(|sum| if sum.is_zero() { sum } else { sum.recip() }).collect()
}

fn accumulate<F: Sample>(
    frame: Transformed<'_, F>,
    window: &[F],
    within: Range<usize>,
    run: &mut Target<'_, F>,
    at: usize,
) {
    let (window, scale) = (&window[within.clone()], frame.scale);
    let values = match frame.values {
        Rows::Real(values) => {
            let sums = run.as_mut().into_first()[at..].iter_mut();
            let terms = values[within].iter().zip(window);
            return sums.zip(terms).for_each(|(sum, (&x, &w))| *sum += x * (w * scale));
        }
        Rows::Complex(values) => &values[within],
    };
    for (at, (&value, &weight)) in (at..).zip(values.iter().zip(window)) {
        let term = value * (weight * scale);
        let add = |sum: &mut F, term: F| *sum += term;
        match run {
            Storage::Real(re) => add(&mut re[at], term.re),
            Storage::Split { re, im } => {
                add(&mut re[at], term.re);
                add(&mut im[at], term.im);
            }
            Storage::Interleaved(pairs) => {
                add(&mut pairs[2 * at], term.re);
                add(&mut pairs[2 * at + 1], term.im);
            }
        }
    }
}

fn apply_gain<F: Sample>(run: Target<'_, F>, gain: &[F]) {
    if let Storage::Interleaved(pairs) = run {
        return pairs.iter_mut().enumerate().for_each(|(at, x)| *x *= gain[at / 2]);
    }
    for plane in run.into_vec() {
        plane.iter_mut().zip(gain).for_each(|(x, &gain)| *x *= gain);
    }
}
