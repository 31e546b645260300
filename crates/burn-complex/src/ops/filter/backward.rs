//! The gradients of a filter that starts from rest.
//!
//! The signal's is the conjugate filter, run the other way. With `u` that pass through one section's `1 / A` alone,
//! its `b[k]` gets `Σ u[t]·conj(x[t − k])`, and its `a[k]` gets `−Σ u[t]·conj(y[t − k])`.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::{Cascade, Filter, joined, piece, with_len};
use crate::contract::prelude::*;
use crate::ops::fused::{map, reduce};
use crate::ops::sum::sum;

pub(super) fn gradients<B: Backend>(
    filter: Filter,
    saved: &Saved<B>,
    mut grad: Values<B>,
) -> Gradients<B> {
    let (taps, Cascade { sections, order }) = (saved.get(Kept::Input(1)), filter.cascade);
    let conjugated = map::<B, 1>(filter.name, [taps.clone()], taps.format(), |[z]| z.conj());
    let adjoint = Filter { reverse: !filter.reverse, ..filter };
    let of_signal = |grad| Some(sum::<B>(grad, saved.forms[0].shape.clone()));
    if !saved.wanted[1] {
        return vec![of_signal(adjoint.of::<B>(grad, conjugated)), None];
    }

    let single = |filter| Filter { cascade: Cascade { sections: 1, order }, ..filter };
    let own = |taps, section: usize| {
        piece::<B>(taps, section * filter.cascade.stride(), filter.cascade.stride())
    };
    let mut signals = vec![saved.get(Kept::Input(0))];
    for section in 0..sections {
        signals.push(single(filter).of::<B>(signals[section].clone(), own(&taps, section)));
    }
    let form = Form { format: taps.format(), shape: with_len(saved.forms[1].shape.clone(), 1) };
    let mut of_taps = Vec::new();
    for section in (0..sections).rev() {
        let taps = own(&conjugated, section);
        let u = single(adjoint).of::<B>(grad.clone(), filter.poles::<B>(&taps));
        for (signal, lags, sign) in
            [(&signals[section + 1], 1..=order, -1.0), (&signals[section], 0..=order, 1.0)]
        {
            of_taps.extend(lags.rev().map(|lag| {
                let operands = [u.clone(), filter.delayed::<B>(signal, lag)];
                reduce::<B, 2>(filter.name, operands, form.clone(), |[u, x]| {
                    u.mul_conj(x).map(|part| part.sum() * part.scalar(sign))
                })
            }));
        }
        if section > 0 || saved.wanted[0] {
            grad = single(adjoint).of::<B>(grad, taps);
        }
    }
    of_taps.reverse();
    vec![saved.wanted[0].then(|| of_signal(grad)).flatten(), Some(joined::<B>(of_taps))]
}
