//! Sorting and gridding by Burn's indexing ops. Gridding writes out every cell of every window, and needs no sort.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::IntTensor;
use burn_backend::{Backend, Shape, TensorData, TensorMetadata, get_device_settings};

use super::{Gridding, Lattice, beta};
use crate::contract::Values;
use crate::contract::floats::{full, reshape_of, untracked, zeros};
use crate::ops::filter::{joined, piece};
use crate::ops::fused::{Arithmetic, Value, Z, map};
use crate::ops::sum::sum;
use crate::plan::lattice::EDGE;
use crate::plan::storage::{Format, Storage};

const NAME: &str = "Nufft";

/// The corner of a position along an axis of `len` cells. That of a NaN is zero.
fn corner(position: Value<'_>, len: usize) -> Value<'_> {
    let (whole, last) = (position.frozen().floor(), position.scalar(len as f64 - 1.0));
    whole.constant(0.0).replace(&whole.above(0.0), whole.replace(&(whole - last).above(0.0), last))
}

/// `outer·len + inner`, where `inner` holds whole numbers.
fn appended<B: Backend>(outer: Option<IntTensor<B>>, len: usize, inner: Values<B>) -> IntTensor<B> {
    let dtype = get_device_settings::<B>(&B::float_device(inner.first())).int_dtype;
    let inner = B::float_into_int(untracked::<B>(inner.into_first()), dtype);
    outer.into_iter().fold(inner, |inner, outer| {
        B::int_add(B::int_mul_scalar(outer, (len as i64).into()), inner)
    })
}

pub(super) fn sort<B: Backend>(lattice: Lattice, positions: Values<B>) -> Vec<Values<B>> {
    let ([batch, points, axes], device, dtype) =
        (positions.shape().dims(), B::float_device(positions.first()), positions.dtype());
    let bins = (3 - axes..3).enumerate().fold(None, |bins, (own, axis)| {
        let own = map::<B, 1>(NAME, [piece::<B>(&positions, own, 1)], Format::Real, |[at]| {
            let corner = corner(at.re, lattice.cells[axis]);
            Z::from_real(match lattice.edges()[axis] {
                1 => corner,
                // The half keeps a rounded product on the right side of a whole number.
                edge => corner.plus(0.5).times(1.0 / edge as f64).floor(),
            })
        });
        Some(appended::<B>(bins, lattice.bins()[axis], own))
    });
    let bins = bins.expect("there is an axis");
    let order = B::int_argsort(bins.clone(), 1, false);
    let moved = B::float_gather(
        1,
        positions.into_first(),
        B::int_expand(order.clone(), [batch, points, axes].into()),
    );
    let sorted =
        joined::<B>([moved, B::int_into_float(order, dtype.into())].map(Storage::Real).into());

    let after = B::int_add_scalar(B::int_reshape(bins, [batch, 1, points].into()), 1.into());
    let none = zeros::<B>([batch, 1, lattice.bin_count() + 1].into(), &device, dtype);
    let counts = B::float_scatter_add(
        2,
        none,
        after,
        full::<B>([batch, 1, points].into(), 1.0, &device, dtype),
    );
    vec![sorted, Storage::Real(B::float_cumsum(counts, 2))]
}

pub(super) fn grid<B: Backend>(op: Gridding, data: Values<B>, positions: Values<B>) -> Values<B> {
    let (Lattice { cells, axes, width }, format) = (op.lattice, data.format());
    let ([batch, coils, _], [own_batch, points, _]) =
        (data.shape().dims(), positions.shape().dims());
    let (device, dtype, taps) =
        (B::float_device(data.first()), data.dtype(), width.pow(axes as u32));

    // The cell and the weight of each tap, as `[batch, points, taps]`.
    let (mut places, mut weights) = (None, None);
    for (axis, &len) in cells[3 - axes..].iter().enumerate() {
        let steps = (0..taps).map(|tap| (tap / width.pow((axes - 1 - axis) as u32) % width) as f64);
        let steps = B::float_from_data(
            TensorData::new(steps.collect(), [1, 1, taps]).convert_dtype(dtype),
            &device,
        );
        let operands = [piece::<B>(&positions, axis, 1), Storage::Real(steps)];
        let own = map::<B, 2>(NAME, operands.clone(), Format::Real, |[at, step]| {
            let (cell, len) = (corner(at.re, len) + step.re, at.re.scalar(len as f64));
            Z::from_real((cell - len).replace(&(cell - len).below(0.0), cell))
        });
        places = Some(appended::<B>(places, len, own));
        let own = map::<B, 2>(NAME, operands, Format::Real, |[at, step]| {
            let z = (step.re - (at.re - corner(at.re, len)))
                .plus(1.0)
                .times(2.0 / width as f64)
                .plus(-1.0);
            let square = (-z.square()).plus(1.0);
            let root = |least: f64| square.fill(&square.below(least), least).sqrt();
            let window = root(1e-30).plus(-1.0).times(beta(width)).exp();
            let slope = (window * z / root(EDGE)).times(2.0 * beta(width) / width as f64);
            Z::from_real(if op.slope == Some(axis) { slope } else { window })
        });
        weights = Some(weights.into_iter().fold(own, |own, others| {
            map::<B, 2>(NAME, [own, others], Format::Real, |[a, b]| a.scale(b.re))
        }));
    }
    let weights = reshape_of::<B>(weights.expect("there is an axis"), [own_batch, 1, points, taps]);
    let places =
        B::int_reshape(places.expect("there is an axis"), [own_batch, 1, points * taps].into());
    let (flat, each) = (Shape::from([batch, coils, points * taps]), [batch, coils, points, 1]);
    let places = B::int_expand(places, flat.clone());
    let weighted = |terms| {
        map::<B, 2>(NAME, [terms, weights.clone()], Format::Split, |[z, weight]| z.scale(weight.re))
    };

    let data = data.into_format::<B>(Format::Split);
    let result = if op.spreads {
        reshape_of::<B>(weighted(reshape_of::<B>(data, each)), flat).map(|terms| {
            let none = zeros::<B>([batch, coils, op.lattice.size()].into(), &device, dtype);
            B::float_scatter_add(2, none, places.clone(), terms)
        })
    } else {
        let terms = reshape_of::<B>(
            data.map(|part| B::float_gather(2, part, places.clone())),
            [batch, coils, points, taps],
        );
        reshape_of::<B>(sum::<B>(weighted(terms), each.into()), [batch, coils, points])
    };
    result.into_format::<B>(format)
}
