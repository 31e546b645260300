//! Brings each crop of a recording to the level that a network was trained on.
//!
//! One gain serves most crops. But where the level jumps within a crop, the network would take the
//! quiet part for noise, and what it leaves of the loud part would spill into it. Such a crop is
//! shown twice. For the quiet part, its peaks are raised to those of the loud part. For the loud
//! part, the other is raised only until their noise is level, so a mere pause stays a pause.

use std::collections::VecDeque;
use std::ops::Range;

use crate::framing::Framing;

/// In decibels below the loudest passage of a crop, where another begins to count as quiet and
/// where it fully does. The syllables of one sentence differ by less.
const QUIET: Range<f64> = 10.0..20.0;

/// The level at each sample of a recording, from peak to peak, so that no offset counts.
pub struct Levels<'a> {
    samples: &'a [f32],
    /// Of the passage around the sample. Passages are at least half a crop long.
    peak: Vec<f32>,
    /// Of the quietest frames in that passage.
    floor: Vec<f32>,
}

/// One way to show a crop: the network sees `(sample − offset) / scale`.
pub struct View {
    pub offset: f64,
    /// For each sample. It is zero in digital silence.
    pub scale: Vec<f64>,
    /// How much of each sample's result is taken from this view.
    pub share: Vec<f64>,
}

impl<'a> Levels<'a> {
    /// There must be some samples.
    pub fn new(samples: &'a [f32], framing: Framing) -> Self {
        let [frame, passage] =
            [framing.hop(), framing.crop() / 2].map(|len| len.min(samples.len()));
        let floor = over_windows(&sliding(&swing(samples, frame), passage, MIN), passage, MAX);
        Self { samples, peak: swing(samples, passage), floor }
    }

    /// The views of a crop, whose shares add up to one. Silence needs none.
    pub fn views(&self, crop: Range<usize>) -> Vec<View> {
        let samples = &self.samples[crop.clone()];
        let loudest = crop.clone().max_by(|&a, &b| self.peak[a].total_cmp(&self.peak[b]));
        let Some(loudest) = loudest.filter(|&at| self.peak[at] > 0.0) else { return Vec::new() };
        let relative = |levels: &[f32], at| f64::from(levels[at]) / f64::from(levels[loudest]);

        let (quiet, by_peak): (Vec<_>, Vec<_>) = (crop.clone().map(|at| relative(&self.peak, at)))
            .map(|peak| {
                let quiet = (-20.0 * peak.log10() - QUIET.start) / (QUIET.end - QUIET.start);
                (quiet.clamp(0.0, 1.0), peak.powf(quiet.clamp(0.0, 1.0)))
            })
            .unzip();
        // `min` passes over the NaN of two floors that are both zero.
        let by_floor: Vec<_> = (crop.zip(&by_peak))
            .map(|(at, &by_peak)| relative(&self.floor, at).min(1.0).max(by_peak))
            .collect();

        let views = if by_floor == by_peak {
            vec![(by_peak, vec![1.0; samples.len()])]
        } else {
            let loud = quiet.iter().map(|quiet| 1.0 - quiet).collect();
            vec![(by_peak, quiet), (by_floor, loud)]
        };
        views.into_iter().filter_map(|(shape, share)| View::new(samples, shape, share)).collect()
    }
}

impl View {
    /// Scales `shape` so that the network sees no offset, and unit power.
    fn new(samples: &[f32], shape: Vec<f64>, share: Vec<f64>) -> Option<Self> {
        let heard = || {
            let pairs = samples.iter().zip(&shape).filter(|&(_, &shape)| shape > 0.0);
            pairs.map(|(&sample, shape)| (f64::from(sample), shape.powi(-2)))
        };
        let offset = heard().map(|(sample, weight)| sample * weight).sum::<f64>()
            / heard().map(|(_, weight)| weight).sum::<f64>();
        let energy: f64 = heard().map(|(sample, weight)| (sample - offset).powi(2) * weight).sum();
        let level = (energy / heard().count() as f64).sqrt();
        let scale = shape.iter().map(|shape| shape * level).collect();
        (level > 0.0).then_some(Self { offset, scale, share })
    }
}

/// Whether the first value beats the second.
type Extreme = fn(&f32, &f32) -> bool;
const MIN: Extreme = f32::lt;
const MAX: Extreme = f32::gt;

/// At each sample, half the range of the calmest window that holds it. Unlike a moving average,
/// this changes at the very sample where the level does.
fn swing(samples: &[f32], window: usize) -> Vec<f32> {
    let [low, high] = [MIN, MAX].map(|extreme| sliding(samples, window, extreme));
    let ranges: Vec<_> = low.iter().zip(high).map(|(low, high)| high / 2.0 - low / 2.0).collect();
    over_windows(&ranges, window, MIN)
}

/// The extreme of each window of `values`.
fn sliding(values: &[f32], window: usize, beats: Extreme) -> Vec<f32> {
    let mut candidates = VecDeque::new();
    let extremes = values.iter().enumerate().map(|(at, value)| {
        while candidates.back().is_some_and(|&last| !beats(&values[last], value)) {
            candidates.pop_back();
        }
        candidates.push_back(at);
        if candidates[0] + window <= at {
            candidates.pop_front();
        }
        values[candidates[0]]
    });
    extremes.skip(window - 1).collect()
}

/// Given a value for each window, the extreme at each sample of the windows that hold it.
fn over_windows(values: &[f32], window: usize, beats: Extreme) -> Vec<f32> {
    let [before, after] = [0, values.len() - 1].map(|end| vec![values[end]; window - 1]);
    sliding(&[&before, values, &after].concat(), window, beats)
}
