//! All writes of the output. Cropping, scaling, conjugation and real unpacking happen here.

use burn_complex::contract::cube::precision::{Precision, Stored};
use burn_complex::contract::cube::{at_most, logarithm};
use cubecl::prelude::*;

use super::complex::{Pair, Value, as_bin, lookup};
use super::grid::Line;
use crate::plan::{Finish, Format, Store, Writing};

#[derive(CubeLaunch, CubeType)]
pub(super) struct Target<F: Float> {
    _stored: Precision<Stored>,
    _computed: Precision<F>,
    /// The real parts and any imaginary parts. Empty for interleaved output, which uses `pairs`.
    parts: Sequence<Array<Stored>>,
    pairs: Sequence<Array<Pair<Stored>>>,
    /// The distance between a line's values.
    pub step: usize,
    /// The number of values in a line, or in the signal that it is a frame of.
    pub len: usize,
    /// How far the first frame starts before the signal, or a band before frequency zero.
    pub pad: usize,
    /// Where the signals end, and any margins that are kept begin.
    pub end: usize,
    pub re_scale: InputScalar,
    /// Negative to conjugate the output.
    pub im_scale: InputScalar,
    /// The weight of the interior bins of half a spectrum.
    pub weight: InputScalar,
    pub power: InputScalar,
}

/// Finishes a convolution that began with a chirp.
#[cube]
pub(super) fn unchirp<F: Float>(
    value: Value<F>,
    table: &Array<Pair<F>>,
    index: usize,
    #[comptime] may_be_padding: bool,
    #[comptime] store: Store,
) -> Value<F> {
    if comptime![store.chirp.is_some()] {
        let inside = if may_be_padding { at_most(index, comptime![store.len - 1]) } else { index };
        value.conj().times(lookup::<F>(table, comptime![store.chirp.unwrap_or(0)], inside))
    } else {
        value
    }
}

/// Writes output `index` of the complex transform, or bin `index` of an untangled spectrum.
#[cube]
pub(super) fn write<F: Float>(
    target: &mut Target<F>,
    line: Line,
    index: usize,
    value: Value<F>,
    #[comptime] store: Store,
) {
    if comptime![store.writing == Writing::Unpacked] {
        put::<F>(target, line, 2 * index, value, store);
        put::<F>(target, line, 2 * index + 1, Value::<F>::new(value.im, value.re), store);
    } else if comptime![store.writing == Writing::Unfolded] {
        put::<F>(target, line, index, value, store);
        put::<F>(target, line, index + store.len, Value::<F>::new(value.im, value.re), store);
    } else if comptime![store.writing == Writing::Plain] {
        put::<F>(target, line, index, value, store);
    } else {
        let n = comptime![if store.writing == Writing::Half { store.len } else { 2 * store.len }];
        let bin = as_bin::<F>(value, index == 0 || 2 * index == n, target.weight.get::<F>());
        put::<F>(target, line, index, bin, store);
    }
}

/// Scales value `index` of a line and writes it, unless it is cropped away.
#[cube]
pub(super) fn put<F: Float>(
    target: &mut Target<F>,
    line: Line,
    index: usize,
    value: Value<F>,
    #[comptime] store: Store,
) {
    let is_band = comptime![store.finish == Finish::Band];
    let index = if is_band { (index + target.pad) % store.len } else { index };
    let wanted = if comptime![store.cropped] { index < target.len } else { true.runtime() };
    if comptime![store.finish == Finish::Nothing] {
    } else if wanted {
        let at = if comptime![store.unit_step] {
            line.target + index
        } else {
            line.target + index * target.step
        };
        let scaled = Value::<F>::new(
            value.re * target.re_scale.get::<F>(),
            value.im * target.im_scale.get::<F>(),
        );
        if comptime![store.format == Format::Interleaved] {
            let pairs = target.pairs.index_mut(0usize);
            pairs[at] = Pair::<Stored>::cast_from(scaled.pair());
        } else {
            let real = real_output::<F>(scaled, target.power.get::<F>(), store.finish);
            let re = target.parts.index_mut(0usize);
            re[at] = Stored::cast_from(real);
        }
        if comptime![store.format == Format::Split] {
            let im = target.parts.index_mut(1usize);
            im[at] = Stored::cast_from(scaled.im);
        }
    }
}

#[cube]
fn real_output<F: Float>(value: Value<F>, power: F, #[comptime] finish: Finish) -> F {
    if comptime![matches!(finish, Finish::Plain | Finish::Band)] {
        value.re
    } else if comptime![finish == Finish::Square] {
        value.re * value.re + value.im * value.im
    } else {
        // The parts are scaled first, since squaring them directly could overflow or underflow.
        let size = value.re.abs() + value.im.abs();
        let is_zero = size == F::new(0.0);
        let scale = select(is_zero, F::new(1.0), size);
        let (re, im) = (value.re / scale, value.im / scale);
        let magnitude = (re * re + im * im).sqrt() * scale;
        if comptime![finish == Finish::Magnitude] {
            magnitude
        } else {
            select(is_zero, magnitude, (logarithm::<F>(magnitude) * power).exp())
        }
    }
}
