//! The gradients of a filter that starts from rest.
//!
//! The signal's is the conjugate filter, run the other way. Sections commute, so each may count as the last. With `u`
//! the gradient's pass through its `1 / A` alone, and `w` the signal's through all other sections, its `b[k]` gets
//! `Σ u[t]·conj(w[t − k])`, and its `a[k]` gets `−Σ u[t]·conj(y[t − k])`. Sections are found side by side, as lines.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use burn_backend::{Backend, Shape, TensorMetadata};

use super::{Cascade, Filter, joined, len, piece, taken, with_len};
use crate::contract::dtype::working_dtype;
use crate::contract::{limits, prelude::*};
use crate::ops::fused::{Arithmetic, Operand, Output, Port, Z, evaluate, map};
use crate::ops::movement::{Movement, Span, reshape};
use crate::ops::sum::{spread, sum};
use crate::ops::table::table;
use crate::ops::windows::unfold;
use crate::plan::storage::Storage;

pub(super) fn gradients<B: Backend>(
    filter: Filter,
    saved: &Saved<B>,
    grad: Values<B>,
) -> Gradients<B> {
    let taps = saved.get(Kept::Input(1));
    saved.each_wanted(|input| {
        let each_line = if input == 0 {
            let conjugated =
                map::<B, 1>(filter.name, [taps.clone()], taps.format(), |[z]| z.conj());
            Filter { reverse: !filter.reverse, ..filter }.of::<B>(grad.clone(), conjugated)
        } else {
            let [signal, output] = [Kept::Input(0), Kept::Output(0)].map(|kept| saved.get(kept));
            // Two more axes could pass a backend's limit, so the lines share one.
            let operands = [signal, taps.clone(), output, grad.clone()].map(|values| {
                let whole = with_len(grad.shape(), len(&values));
                let lines = [whole.num_elements() / len(&values), 1, len(&values)];
                reshape::<B>(spread::<B>(values, whole), lines.into())
            });
            let (sections, most) =
                (filter.cascade.sections, sections_at_once::<B>(filter, &operands[3]));
            let groups = (0..sections).step_by(most).map(|first| {
                of_taps::<B>(filter, first..sections.min(first + most), operands.clone())
            });
            reshape::<B>(joined::<B>(groups.collect()), with_len(grad.shape(), len(&taps)))
        };
        sum::<B>(each_line, saved.forms[input].shape.clone())
    })
}

/// Each section of a group takes a padded copy of `grad`, and a pass through the whole group.
fn sections_at_once<B: Backend>(filter: Filter, grad: &Values<B>) -> usize {
    const MOST: usize = 4;
    /// For a backend with no limit of its own, which may also write out each lag.
    const MOST_BYTES: usize = 256 << 20;
    let (dtype, order) = (working_dtype(grad.dtype()), filter.cascade.order);
    let floats = grad.shape()[0] * (len(grad) + order) * grad.format().floats_per_value();
    let limits = limits::<B, Filter>(&B::float_device(grad.first()), dtype);
    let bytes = limits.map_or(MOST_BYTES / (order + 1), |limits| limits.buffer_bytes);
    (bytes / dtype.size() / floats).clamp(1, MOST)
}

/// The gradient of the coefficients of the sections `own`. The operands and the result are `[lines, 1, ..]`.
fn of_taps<B: Backend>(
    filter: Filter,
    own: Range<usize>,
    [signal, taps, output, grad]: [Values<B>; 4],
) -> Values<B> {
    let (sections, order, stride) = (own.len(), filter.cascade.order, filter.cascade.stride());
    let (lines, steps, format) = (grad.shape()[0], len(&grad), taps.format());
    // Sets each tap to its entry of `constants`, unless that is negative.
    let edited = |taps: Values<B>, constants: Vec<f64>, conjugates: bool| {
        let shape = [1, constants.len() / len(&taps), len(&taps)];
        let constants = Storage::Real(table::<B>(constants, shape, taps.first()));
        map::<B, 2>(filter.name, [taps, constants], format, |[tap, constant]| {
            constant.replace(&constant.re.below(0.0), if conjugates { tap.conj() } else { tap })
        })
    };
    let identity = |at: usize| f64::from(at.is_multiple_of(stride));

    let poles = (0..stride).map(|at| if at <= order { identity(at) } else { -1.0 });
    let own_taps = piece::<B>(&taps, own.start * stride, sections * stride);
    let poles = edited(
        reshape::<B>(own_taps.clone(), [lines, sections, stride].into()),
        poles.collect(),
        true,
    );
    let single =
        Filter { cascade: Cascade { sections: 1, order }, reverse: !filter.reverse, ..filter };
    let u = single.of::<B>(grad, poles);

    // Zeros before the first step give every lag a value.
    let lags = |values: Values<B>, least: usize| {
        let start = if filter.reverse { least as isize } else { -(order as isize) };
        taken::<B>(values, start..start + (steps + order - least) as isize)
    };
    let mut w = lags(signal, 0);
    let without = |skipped: Range<usize>, count: usize| {
        (0..count * stride)
            .map(move |at| if skipped.contains(&(at / stride)) { identity(at) } else { -1.0 })
    };
    if sections < filter.cascade.sections {
        w = filter.of::<B>(w, edited(taps, without(own, filter.cascade.sections).collect(), false));
    }
    if sections > 1 {
        let others = (0..sections).flat_map(|section| without(section..section + 1, sections));
        let group = Filter { cascade: Cascade { sections, order }, ..filter };
        w = group.of::<B>(w, edited(own_taps, others.collect(), false));
    }

    let halves = [(w, 1.0), (lags(output, 1), -1.0)].map(|(values, sign)| {
        let count = len(&values) + 1 - steps;
        // Windows of pairs would be copied.
        let windows = unfold::<B>(values.into_unpaired::<B>(false), 2, count, 1)
            .map(|part| B::float_swap_dims(part, 2, 3));
        let own = Operand::<B> { values: u.clone(), dims: [lines, sections, 1, steps].into() };
        let dims = Shape::from([lines, sections, count, 1]);
        let port = Port {
            form: Form { format, shape: [lines, sections, count].into() },
            dims: dims.clone(),
        };
        only(evaluate(filter.name, vec![own, Operand::of(windows)], Some(dims), |tape, floats| {
            let Z { re, im } = Z::of(&floats[0]).mul_conj(Z::of(&floats[1]));
            let parts = [re, im].into_iter().take(format.parts() * format.floats_per_value());
            vec![Output {
                port,
                floats: parts.map(|part| part.sum() * tape.scalar(sign)).collect(),
            }]
        }))
    });
    // A window starts at its longest lag, unless the filter runs backwards.
    let all = if filter.reverse { halves.into() } else { halves.into_iter().rev().collect() };
    let mut spans = Span::whole(&[lines, sections, stride]);
    spans[2].is_reversed = !filter.reverse;
    let all = Movement::Slice(spans).of::<B>(joined::<B>(all));
    reshape::<B>(all, [lines, 1, sections * stride].into())
}
