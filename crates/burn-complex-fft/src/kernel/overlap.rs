//! Overlap-add. Each sample gathers from the frames that cover it, so nothing is atomic.

use burn_complex::contract::cube::{Revision, at_most};
use cubecl::prelude::*;

use super::complex::Value;
use super::grid::{Item, Line, Lines};
use super::load::Constants;
use super::shared::Shared;
use super::store::{Target, put};
use crate::plan::{Overlap, Pass, Store};

/// `1 / envelope`, or zero where no window reaches.
#[cube]
fn gain<F: Float>(envelope: F) -> F {
    select(envelope > F::new(0.0), F::new(1.0) / envelope, F::new(0.0))
}

/// Overlap-adds a tile of frames from shared memory. Writes the first hop of each frame that the tile owns.
#[cube]
pub(super) fn overlap_tile<F: Float>(
    frames: &mut Shared<F>,
    constants: &Constants<F>,
    target: &mut Target<F>,
    lines: Lines,
    #[comptime] overlap: Overlap,
    #[comptime] pass: &Pass,
) {
    let partition = comptime![pass.hops(&overlap)];
    let (first, end) = (lines.origin.number, lines.origin.number + partition.lines);
    // In most tiles every frame exists and every sample lies inside the signal, so the checks are skipped.
    let is_interior = pass.tile.unrolls_copies.runtime()
        && first >= comptime![overlap.lead()]
        && end <= lines.inner.len
        && first * overlap.hop >= target.pad
        && end * overlap.hop <= target.pad + target.len;
    if is_interior {
        #[unroll]
        for round in 0..comptime![if pass.tile.unrolls_copies { partition.rounds() } else { 0 }] {
            let item = Item::of_round(round, partition);
            let value = sample::<F>(frames, constants, lines, item, round, true, overlap, pass);
            let index = (first + item.line) * overlap.hop + item.index - target.pad;
            if item.live {
                let store = comptime![Store { cropped: false, ..pass.store }];
                put::<F>(target, lines.origin, index, value, store);
            }
        }
    } else {
        #[unroll(pass.tile.takes_turns())]
        for round in 0..comptime![partition.rounds()] {
            let item = Item::of_round(round, partition);
            let value = sample::<F>(frames, constants, lines, item, round, false, overlap, pass);
            let position = (first + item.line) * overlap.hop + item.index;
            if item.live && position >= target.pad {
                put::<F>(target, lines.origin, position - target.pad, value, pass.store);
            }
            if comptime![overlap.keeps_margins] {
                put_in_margin::<F>(target, lines.origin, position, item.live, value, pass.store);
            }
        }
    }
}

/// The sum of the windowed frames that cover an item. If a value packs two real samples, each part has its
/// own weight and envelope.
#[cube]
#[allow(clippy::too_many_arguments)]
fn sample<F: Float>(
    frames: &mut Shared<F>,
    constants: &Constants<F>,
    lines: Lines,
    item: Item,
    round: usize,
    #[comptime] has_all_frames: bool,
    #[comptime] overlap: Overlap,
    #[comptime] pass: &Pass,
) -> Value<F> {
    let (lead, pairs_samples) = (comptime![overlap.lead()], comptime![pass.store.pairs_samples()]);
    let pitch = comptime![pass.tile.staged_store.unwrap().pitch];
    let mut re = frames.kept(round, pass);
    let mut im = F::new(0.0);
    let mut re_envelope = F::new(0.0);
    let mut im_envelope = F::new(0.0);
    #[unroll]
    for age in 0..comptime![lead + 1] {
        let reach = item.index + comptime![age * overlap.hop];
        let may_overshoot = comptime![(age + 1) * overlap.hop > overlap.n];
        let index = if may_overshoot { at_most(reach, comptime![overlap.n - 1]) } else { reach };
        let covers = if has_all_frames {
            reach == index
        } else {
            let latest = lines.origin.number + item.line;
            reach == index && latest >= age && latest < lines.inner.len + age
        };
        let start = (item.line + comptime![lead - age]) * pitch;
        let value = if comptime![pass.store.unpacks_frames()] {
            let pair = frames.peek(start + index / 2, pass);
            Value::<F>::real(select(index % 2 == 0, pair.re, pair.im))
        } else {
            frames.peek(start + index, pass)
        };
        let weight = if pairs_samples {
            Value::<F>::from_pair(constants.paired_window.index(0usize)[index])
        } else {
            let weight = constants.window.index(0usize)[index];
            Value::<F>::new(weight, weight)
        };
        re = select(covers, re + value.re * weight.re, re);
        im = select(covers, im + value.im * weight.im, im);
        re_envelope = select(covers, re_envelope + weight.re * weight.re, re_envelope);
        im_envelope = select(covers, im_envelope + weight.im * weight.im, im_envelope);
    }
    frames.keep(re, round, pass);
    if comptime![overlap.normalize] {
        Value::<F>::new(re * gain::<F>(re_envelope), im * gain::<F>(im_envelope))
    } else {
        Value::<F>::new(re, im)
    }
}

/// Stores a value if its position lies in the padding.
#[cube]
fn put_in_margin<F: Float>(
    target: &mut Target<F>,
    line: Line,
    position: usize,
    is_live: bool,
    value: Value<F>,
    #[comptime] store: Store,
) {
    let is_after = position >= target.pad + target.len;
    if is_live && (position < target.pad || is_after) && position < target.len + 2 * target.pad {
        let row = line.target / (target.len * target.step);
        let margins = line.with_target(target.end + row * 2 * target.pad * target.step);
        let index = select(is_after, position - target.len, position);
        put::<F>(target, margins, index, value, comptime![Store { cropped: false, ..store }]);
    }
}

/// The sizes of packed frames `[rows, frames, n, width]` and signals `[rows, samples, width]`.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Framing {
    pub frames: usize,
    pub n: usize,
    pub hop: usize,
    pub pad: usize,
    pub samples: usize,
    pub width: usize,
}

/// Overlap-adds frames from global memory, for when they overlap too much to be summed within a tile.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn overlap_add<F: Float>(
    frames: &Array<F>,
    window: &Array<F>,
    signal: &mut Array<F>,
    count: usize,
    sizes: &Framing,
    #[comptime] normalize: bool,
    #[comptime] keeps_margins: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let (part, sample) = (ABSOLUTE_POS % sizes.width, ABSOLUTE_POS / sizes.width);
    let mut row = sample / sizes.samples;
    let mut position = sample % sizes.samples + sizes.pad;
    if keeps_margins {
        let rows = count / ((sizes.samples + 2 * sizes.pad) * sizes.width);
        if row >= rows {
            let place = sample - rows * sizes.samples;
            let index = place % (2 * sizes.pad);
            row = place / (2 * sizes.pad);
            position = select(index < sizes.pad, index, index + sizes.samples);
        }
    }
    let first = (max(position + sizes.hop, sizes.n) - sizes.n) / sizes.hop;
    let end = min(position / sizes.hop + 1, sizes.frames);

    let mut sum = F::new(0.0);
    let mut envelope = F::new(0.0);
    for frame in first..end {
        let index = position - frame * sizes.hop;
        let weight = window[index];
        sum +=
            frames[((row * sizes.frames + frame) * sizes.n + index) * sizes.width + part] * weight;
        envelope += weight * weight;
    }
    signal[ABSOLUTE_POS] = if normalize { sum * gain::<F>(envelope) } else { sum };
}

/// The reciprocal of the window envelope at each position that the frames cover. Outside the signal, where
/// the reciprocal could be infinite, the gain is zero.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn envelope_gains<F: Float>(
    window: &Array<F>,
    gains: &mut Array<F>,
    sizes: &Framing,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS >= (sizes.frames - 1) * sizes.hop + sizes.n {
        terminate!();
    }
    let first = (max(ABSOLUTE_POS + sizes.hop, sizes.n) - sizes.n) / sizes.hop;
    let mut envelope = F::new(0.0);
    for frame in first..min(ABSOLUTE_POS / sizes.hop + 1, sizes.frames) {
        let weight = window[ABSOLUTE_POS - frame * sizes.hop];
        envelope += weight * weight;
    }
    let is_inside = ABSOLUTE_POS >= sizes.pad && ABSOLUTE_POS < sizes.pad + sizes.samples;
    gains[ABSOLUTE_POS] = select(is_inside, gain::<F>(envelope), F::new(0.0));
}

/// Adds each margin onto the samples that it was copied from by reflect or circular padding. Each end of a
/// signal gets `pad + 1` threads, and no sample is written by more than one.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn fold_margins<F: Float>(
    floats: &mut Array<F>,
    rows: usize,
    sizes: &Framing,
    #[comptime] reflects: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (pad, samples, width) = (sizes.pad, sizes.samples, sizes.width);
    let (part, thread) = (ABSOLUTE_POS % width, ABSOLUTE_POS / width);
    let (end, depth) = (thread / (pad + 1), thread % (pad + 1));
    let (row, is_last_end) = (end / 2, end % 2 == 1);
    let sample = select(is_last_end, samples - 1 - depth, depth);
    if row >= rows || (is_last_end && sample <= pad) {
        terminate!();
    }
    let (own, to_end) = ((row * samples + sample) * width + part, samples - 1 - sample);
    // The boundary between this signal's leading and trailing margins, which are stored side by side.
    let seam = (rows * samples + (2 * row + 1) * pad) * width + part;
    let mut sum = floats[own];
    if reflects {
        if sample > 0 && sample <= pad {
            sum += floats[seam - sample * width];
        }
        if to_end > 0 && to_end <= pad {
            sum += floats[seam + (to_end - 1) * width];
        }
    } else {
        if sample < pad {
            sum += floats[seam + sample * width];
        }
        if to_end < pad {
            sum += floats[seam - (to_end + 1) * width];
        }
    }
    floats[own] = sum;
}
