//! Short-time transforms in host memory. No frame is ever written out.

use std::ops::Range;

use burn_backend::TensorMetadata;
use burn_backend::tensor::FloatTensor;
use burn_complex::__private::HostBackend;
use burn_complex::backend::Storage;
use num_complex::Complex;

use super::line::{Transformed, Transformer};
use super::lines::{Input, Output, TASK_LEN, Target, chunks, in_parallel, len_of};
use super::{Sample, Values};
use crate::spec::ShortTime;

fn read_window<B: HostBackend, F: Sample>(window: &FloatTensor<B>) -> Vec<F> {
    let view = B::view::<F>(window);
    (0..window.shape()[0]).map(|index| view.data[index * view.strides[0]]).collect()
}

pub(crate) fn analyze<B: HostBackend, F: Sample>(
    signal: &Values<B>,
    window: &FloatTensor<B>,
    spec: &ShortTime,
) -> Values<B> {
    let dim = signal.rank() - 1;
    let (input, window) = (Input::<F>::new::<B>(signal, dim), read_window::<B, F>(window));
    let mut shape = spec.spectrum_shape(&signal.shape());
    shape.swap(dim, dim + 1);

    let mut output = Output::new(spec.format, shape);
    output.fill_lines(Transformer::factory(&spec.frame), |transformer, index, target| {
        let (row, start) = (input.line(index / spec.frames), index % spec.frames * spec.hop);
        match start.checked_sub(spec.pad) {
            Some(first) if first + window.len() <= row.len => transformer.load(&row.from(first)),
            _ => transformer.load_with(|at| {
                let zero = Complex::new(F::zero(), F::zero());
                spec.sample_at(start + at).map_or(zero, |sample| row.get(sample))
            }),
        }
        transformer.weigh(&window);
        transformer.run().store(target);
    });
    output.into_tensors::<B>(&B::float_device(signal.first()), dim)
}

pub(crate) fn synthesize<B: HostBackend, F: Sample>(
    spectrum: &Values<B>,
    window: &FloatTensor<B>,
    spec: &ShortTime,
) -> Values<B> {
    let dim = spectrum.rank() - 2;
    let (input, window) = (Input::<F>::new::<B>(spectrum, dim), read_window::<B, F>(window));
    let gain = spec.normalize.then(|| inverse_envelope(&window, spec));

    // A task owns a run of samples, and redoes the few frames that it shares with its neighbours.
    let run_len = TASK_LEN.max(32 * window.len());
    let runs_per_row = spec.samples.div_ceil(run_len);
    let mut output = Output::new(spec.format, spec.signal_shape(&spectrum.shape()));
    let runs = chunks(output.target(), spec.samples).flat_map(|row| chunks(row, run_len)).collect();
    in_parallel(runs, Transformer::factory(&spec.frame), |transformer, task, mut run| {
        let (row, start) = (task / runs_per_row, task % runs_per_row * run_len);
        for (frame, within, at) in overlaps(start..start + len_of(&run), spec) {
            transformer.load(&input.line(row * spec.frames + frame));
            accumulate(transformer.run(), &window, within, &mut run, at);
        }
        if let Some(gain) = &gain {
            apply_gain(run, &gain[start..]);
        }
    });
    output.into_tensors::<B>(&B::float_device(spectrum.first()), dim)
}

/// Each frame that touches `samples`, the part of it that does, and where in `samples` that begins.
fn overlaps(
    samples: Range<usize>,
    spec: &ShortTime,
) -> impl Iterator<Item = (usize, Range<usize>, usize)> {
    let (n, hop) = (spec.frame.n, spec.hop);
    let (start, end) = (samples.start + spec.pad, samples.end + spec.pad);
    ((start + 1).saturating_sub(n).div_ceil(hop)..end.div_ceil(hop).min(spec.frames)).map(
        move |frame| {
            let origin = frame * hop;
            (frame, start.saturating_sub(origin)..n.min(end - origin), origin.saturating_sub(start))
        },
    )
}

fn inverse_envelope<F: Sample>(window: &[F], spec: &ShortTime) -> Vec<F> {
    let mut envelope = vec![F::zero(); spec.samples];
    for (_, within, at) in overlaps(0..spec.samples, spec) {
        envelope[at..].iter_mut().zip(&window[within]).for_each(|(sum, &w)| *sum = *sum + w * w);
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
    let window = &window[within.clone()];
    let (values, scale) = match frame {
        Transformed::Real { values, scale } => {
            let sums = run.as_mut().into_first()[at..].iter_mut();
            let terms = values[within].iter().zip(window);
            return sums.zip(terms).for_each(|(sum, (&x, &w))| *sum = *sum + x * (w * scale));
        }
        Transformed::Complex { values, scale } => (&values[within], scale),
    };
    for (at, (&value, &weight)) in (at..).zip(values.iter().zip(window)) {
        let term = value * (weight * scale);
        let add = |sum: &mut F, term: F| *sum = *sum + term;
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
        return pairs.iter_mut().enumerate().for_each(|(at, x)| *x = *x * gain[at / 2]);
    }
    for plane in run.into_vec() {
        plane.iter_mut().zip(gain).for_each(|(x, &gain)| *x = *x * gain);
    }
}
