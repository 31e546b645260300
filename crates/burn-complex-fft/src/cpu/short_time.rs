//! Short-time transforms in host memory. No frame is ever written out.

use std::ops::Range;

use burn_complex::backend::{Format, Storage};
use burn_complex::contract::cpu::{TASK_LEN, fill_runs, run_lens};
use num_complex::Complex;

use super::input::Input;
use super::lines::Lines;
use super::output::{Output, Target, chunks, len_of, room};
use super::transformer::{Batch, Method};
use super::{Borrowed, Filled, Sample};
use crate::spec::ShortTime;

/// The STFT of `signal`, or its magnitudes raised to `power` if that is given.
pub(crate) fn analyze<F: Sample>(
    signal: Borrowed<'_, F>,
    window: &[F],
    spec: &ShortTime,
    power: Option<f64>,
) -> Filled<F> {
    let (dim, shape) = (signal.shape.rank() - 1, spec.spectrum_shape(&signal.shape));
    let (format, input) = (signal.views.format(), Input::new(signal, dim));
    let order = (0..dim).chain([dim + 1, dim]).collect();
    let output = Output { format: spec.format, shape, order };

    let method = Method::choose(&spec.frame, Batch::of_rows(output.lines()));
    let buffers = output.fill_lines(
        method.block,
        || {
            (
                method.start(),
                Storage::from_fn(format, Vec::new),
                Storage::from_fn(Format::Split, Vec::new),
            )
        },
        |(transformer, padded, bins), frames, target| {
            let groups = frames_of(&input, frames, spec, padded);
            let Some(power) = power else {
                return transformer.transform(&groups, Some(window), target);
            };
            let mut bins = room(bins, len_of(&target));
            transformer.transform(&groups, Some(window), bins.as_mut().map(|part| &mut **part));
            if let Storage::Split { re, im } = bins {
                raise(re, im, power, target.into_first());
            }
        },
    );
    Filled { buffers, output }
}

fn raise<F: Sample>(re: &[F], im: &[F], power: f64, levels: &mut [F]) {
    let each = levels.iter_mut().zip(re.iter().zip(im));
    match power {
        1.0 => each.for_each(|(level, (&re, &im))| *level = re.hypot(im)),
        2.0 => each.for_each(|(level, (&re, &im))| *level = re * re + im * im),
        _ => each.for_each(|(level, (&re, &im))| *level = re.hypot(im).powf(F::from_elem(power))),
    }
}

/// The `frames`, numbered across all signals, as lines. A frame that needs padding is copied to `padded`.
fn frames_of<'a, F: Sample>(
    input: &'a Input<'_, F>,
    mut frames: Range<usize>,
    spec: &ShortTime,
    padded: &'a mut Storage<Vec<F>>,
) -> Vec<Lines<'a, F>> {
    let n = spec.frame.n;
    let (mut spare, mut groups) = (room(padded, frames.len() * n), Vec::new());
    while !frames.is_empty() {
        let (row, frame) = (input.line(frames.start / spec.frames), frames.start % spec.frames);
        let (start, most) = (frame * spec.hop, frames.len().min(spec.frames - frame));
        let group = match start.checked_sub(spec.pad) {
            Some(first) if first + n <= row.len => {
                row.frames(first, spec.hop, n, most.min((row.len - first - n) / spec.hop + 1))
            }
            _ => {
                let floats = ..n * spare.format().floats_per_value();
                let mut copy =
                    spare.as_mut().map(|rest| rest.split_off_mut(floats).unwrap_or_default());
                for at in 0..n {
                    let value = spec.sample_at(start + at).map(|sample| row.get(0, sample));
                    put(&mut copy, at, value.unwrap_or_default());
                }
                Lines::packed(copy.map(|part| &*part), n, 1)
            }
        };
        frames.start += group.count;
        groups.push(group);
    }
    groups
}

fn put<F: Sample>(target: &mut Target<'_, F>, at: usize, value: Complex<F>) {
    match target {
        Storage::Real(re) => re[at] = value.re,
        Storage::Split { re, im } => (re[at], im[at]) = (value.re, value.im),
        Storage::Interleaved(pairs) => (pairs[2 * at], pairs[2 * at + 1]) = (value.re, value.im),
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

    // Each task owns a range of samples, and recomputes the few frames that it shares with its neighbours.
    let run_len = TASK_LEN.max(32 * window.len());
    let rows = shape.num_elements() / spec.samples;
    let lens = (0..rows).flat_map(|_| run_lens(spec.samples, run_len));
    let method = Method::choose(&spec.frame, input.batch(spec.frames));
    let (n, block) = (window.len(), method.block);

    let state = || (method.start(), Storage::from_fn(spec.format, Vec::new));
    let buffers =
        fill_runs(spec.format, lens, state, |(transformer, transformed), start, mut run| {
            let (earlier, start) = (start / spec.samples * spec.frames, start % spec.samples);
            let samples = start..start + len_of(&run);
            let frames = frames_touching(&samples, spec);
            for first in frames.clone().step_by(block) {
                let end = frames.end.min(first + block);
                let groups: Vec<_> = input.groups(earlier + first..earlier + end).collect();
                transformer.transform(&groups, None, room(transformed, (end - first) * n));
                for (frame, values) in
                    (first..).zip(chunks(room(transformed, (end - first) * n), n))
                {
                    let (within, at) = overlap(frame, &samples, spec);
                    accumulate(values, window, within, &mut run, at);
                }
            }
            if let Some(gain) = &gain {
                apply_gain(run, &gain[start..]);
            }
        });
    Filled { buffers, output: Output { format: spec.format, shape, order: (0..=dim).collect() } }
}

fn frames_touching(samples: &Range<usize>, spec: &ShortTime) -> Range<usize> {
    let (start, end) = (samples.start + spec.pad, samples.end + spec.pad);
    (start + 1).saturating_sub(spec.frame.n).div_ceil(spec.hop)
        ..end.div_ceil(spec.hop).min(spec.frames)
}

/// The range within `frame` that overlaps `samples`, and the offset in `samples` where the overlap begins.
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
    frame: Target<'_, F>,
    window: &[F],
    within: Range<usize>,
    run: &mut Target<'_, F>,
    at: usize,
) {
    let (width, window) = (frame.format().floats_per_value(), &window[within.clone()]);
    run.as_mut().zip(frame).map(|(sums, terms)| {
        let each =
            sums[width * at..].iter_mut().zip(&terms[width * within.start..width * within.end]);
        match width {
            1 => each.zip(window).for_each(|((sum, &term), &weight)| *sum += term * weight),
            _ => each.enumerate().for_each(|(at, (sum, &term))| *sum += term * window[at / 2]),
        }
    });
}

fn apply_gain<F: Sample>(run: Target<'_, F>, gain: &[F]) {
    if let Storage::Interleaved(pairs) = run {
        return pairs.iter_mut().enumerate().for_each(|(at, x)| *x *= gain[at / 2]);
    }
    for buffer in run.into_vec() {
        buffer.iter_mut().zip(gain).for_each(|(x, &gain)| *x *= gain);
    }
}
