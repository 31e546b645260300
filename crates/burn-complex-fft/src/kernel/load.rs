//! All reads of the input. Padding, framing, windows, conjugation, real packing and Bluestein's
//! chirp happen here, on the way to the registers.

use burn_complex::contract::cube::precision::{Loaded, Precision};
use burn_complex::contract::cube::{address, at_most};
use cubecl::prelude::*;

use super::complex::{Pair, Value, as_bin, lookup, tangled};
use super::grid::Line;
use crate::plan::{Boundary, Format, Load, Reading};

#[derive(CubeLaunch, CubeType)]
pub(super) struct Source<F: Float> {
    _loaded: Precision<Loaded>,
    _computed: Precision<F>,
    /// The real parts and any imaginary parts. Empty for interleaved input, which uses `pairs`.
    parts: Sequence<Array<Loaded>>,
    pairs: Sequence<Array<Pair<Loaded>>>,
    /// The distance between a line's values.
    pub step: usize,
    /// The number of values in a line, or in the signal that it is a frame of.
    pub len: usize,
    /// How far the first frame starts before the signal, or a band before frequency zero.
    pub pad: usize,
    /// −1 to conjugate the input. Conjugating both input and output gives the inverse transform.
    pub sign: InputScalar,
    /// The weight of the interior bins of half a spectrum.
    pub weight: InputScalar,
}

#[cube]
impl<F: Float> Source<F> {
    fn float(&self, #[comptime] part: usize, at: usize) -> F {
        F::cast_from(self.parts.index(part)[at])
    }

    fn pair(&self, at: usize) -> Pair<F> {
        Pair::<F>::cast_from(self.pairs.index(0usize)[at])
    }
}

/// Read-only data of the transform itself.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Constants<F: Float> {
    pub table: Array<Pair<F>>,
    /// The window of a short-time transform. `paired_window` replaces it when samples move in pairs.
    pub window: Sequence<Array<F>>,
    pub paired_window: Sequence<Array<Pair<F>>>,
    /// An optional weight for each position of the padded signal.
    pub gains: Sequence<Array<F>>,
    /// One array of spectra, for a convolution.
    pub filter: Sequence<Array<Pair<F>>>,
    /// See [`again`](Self::again).
    pub zero: usize,
}

#[cube]
impl<F: Float> Constants<F> {
    /// Returns `index` in a form that the compiler cannot recognise, to force a reload of a table entry.
    /// Otherwise it would keep the entry in registers between the two uses, which greatly lowers occupancy.
    pub fn again(&self, index: usize) -> usize {
        index + self.zero
    }
}

/// Input `index` of the complex transform, which is zero in Bluestein's padding.
#[cube]
pub(super) fn read<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    line: Line,
    index: usize,
    #[comptime] may_be_padding: bool,
    #[comptime] load: Load,
) -> Value<F> {
    if comptime![load.chirp.is_some()] {
        let inside = if may_be_padding { at_most(index, comptime![load.len - 1]) } else { index };
        let chirp = lookup::<F>(&constants.table, comptime![load.chirp.unwrap_or(0)], inside);
        let value = unchirped::<F>(source, constants, line, inside, load).times(chirp);
        if may_be_padding { value.kept_if(index == inside) } else { value }
    } else {
        unchirped::<F>(source, constants, line, index, load)
    }
}

#[cube]
fn unchirped<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    line: Line,
    index: usize,
    #[comptime] load: Load,
) -> Value<F> {
    match comptime![load.reading] {
        Reading::Plain => sample::<F>(source, constants, line, index, load),
        Reading::Packed => {
            if comptime![load.pairs_samples()] {
                pair_of_frame::<F>(source, constants, line, index, load)
            } else {
                Value::<F>::new(
                    sample::<F>(source, constants, line, 2 * index, load).re,
                    sample::<F>(source, constants, line, 2 * index + 1, load).re,
                )
            }
        }
        Reading::Folded => Value::<F>::new(
            sample::<F>(source, constants, line, index, load).re,
            sample::<F>(source, constants, line, index + load.len, load).re,
        ),
        Reading::Tangled { twiddles } => {
            let twiddle = lookup::<F>(&constants.table, twiddles, index);
            let (value, _) = read_tangled::<F>(source, constants, line, index, twiddle, load);
            value
        }
        Reading::Mirrored => {
            let mirror = address(load.len) - index;
            let bin = sample::<F>(source, constants, line, min(index, mirror), load);
            let bin = as_bin::<F>(bin, index == 0, source.weight.get::<F>());
            Value::<F>::new(bin.re, select(index < mirror, bin.im, -bin.im))
        }
    }
}

/// Inputs `index` and `load.len − index` of the packed transform that inverts half a spectrum.
#[cube]
pub(super) fn read_tangled<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    line: Line,
    index: usize,
    twiddle: Value<F>,
    #[comptime] load: Load,
) -> (Value<F>, Value<F>) {
    let weight = source.weight.get::<F>();
    let bin = sample::<F>(source, constants, line, index, load);
    let mirror = sample::<F>(source, constants, line, address(load.len) - index, load);
    tangled::<F>(
        as_bin::<F>(bin, index == 0, weight),
        as_bin::<F>(mirror, index == 0, weight),
        twiddle,
    )
}

/// Samples `2·index` and `2·index + 1` of a real frame, multiplied by the window.
#[cube]
fn pair_of_frame<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    line: Line,
    index: usize,
    #[comptime] load: Load,
) -> Value<F> {
    let position = line.shift + 2 * index;
    let samples = if comptime![load.boundary == Boundary::Unreached] {
        let start = line.source + (line.shift - source.pad) / 2;
        Value::<F>::from_pair(source.pair(start + index))
    } else {
        Value::<F>::new(
            padded::<F>(source, line, position, load).re,
            padded::<F>(source, line, position + 1, load).re,
        )
    };
    let weights = constants.paired_window.index(0usize)[index];
    if load.has_gains {
        let gains = constants.gains.index(0usize);
        Value::<F>::new(
            samples.re * (weights[0] * gains[position]),
            samples.im * (weights[1] * gains[position + 1]),
        )
    } else {
        Value::<F>::new(samples.re * weights[0], samples.im * weights[1])
    }
}

/// Whether the frames from `first` to `last` need no padding.
#[cube]
pub(super) fn are_interior<F: Float>(
    source: &Source<F>,
    first: Line,
    last: Line,
    #[comptime] load: Load,
) -> bool {
    let n = comptime![load.len << u32::from(load.reading == Reading::Packed)];
    first.shift >= source.pad && last.shift + n <= source.pad + source.len
}

/// Value `index` of a line, after padding and any window.
#[cube]
fn sample<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    line: Line,
    index: usize,
    #[comptime] load: Load,
) -> Value<F> {
    if comptime![load.framed] {
        let mut weight = constants.window.index(0usize)[index];
        if load.has_gains {
            weight *= constants.gains.index(0usize)[line.shift + index];
        }
        let value = if comptime![load.boundary == Boundary::Unreached] {
            let frame = line.moved((line.shift - source.pad) * source.step, 0usize);
            fetch::<F>(source, frame, index, load)
        } else {
            padded::<F>(source, line, line.shift + index, load)
        };
        value.scaled(weight)
    } else {
        padded::<F>(source, line, index, load)
    }
}

#[cube]
fn padded<F: Float>(
    source: &Source<F>,
    line: Line,
    position: usize,
    #[comptime] load: Load,
) -> Value<F> {
    let last = source.len - 1;
    let after_start = max(position, source.pad) - source.pad;
    match comptime![load.boundary] {
        Boundary::Unreached => fetch::<F>(source, line, position, load),
        Boundary::Zeros => {
            let inside = position >= source.pad && after_start <= last;
            fetch::<F>(source, line, min(after_start, last), load).kept_if(inside)
        }
        Boundary::Reflect => {
            let distance = max(position, source.pad) - min(position, source.pad);
            fetch::<F>(source, line, min(distance, 2 * last - distance), load)
        }
        Boundary::Band => {
            let place = (position + source.pad) % load.len;
            fetch::<F>(source, line, min(place, last), load).kept_if(place <= last)
        }
        Boundary::Replicate => fetch::<F>(source, line, min(after_start, last), load),
        Boundary::Circular => {
            fetch::<F>(source, line, (position + source.len - source.pad) % source.len, load)
        }
    }
}

#[cube]
fn fetch<F: Float>(
    source: &Source<F>,
    line: Line,
    index: usize,
    #[comptime] load: Load,
) -> Value<F> {
    let at = if comptime![load.unit_step] {
        line.source + index
    } else {
        line.source + index * source.step
    };
    match comptime![load.format] {
        Format::Real => Value::<F>::new(source.float(0usize, at), F::new(0.0)),
        Format::Split => Value::<F>::new(
            source.float(0usize, at),
            source.float(1usize, at) * source.sign.get::<F>(),
        ),
        Format::Interleaved => {
            if comptime![load.pairs_samples()] {
                let pair = source.pair(line.source + index / 2);
                Value::<F>::real(select(index % 2 == 1, pair[1], pair[0]))
            } else {
                let pair = source.pair(at);
                Value::<F>::new(pair[0], pair[1] * source.sign.get::<F>())
            }
        }
    }
}
