//! One section of a filter, from float ops.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::{Filter, joined, len, piece};
use crate::contract::Values;
use crate::ops::fused::map;
use crate::ops::movement::Movement;

/// `start + sign·Σ taps[k]·signal[t − lag − k]`, in the format of the signal.
fn plus_convolved<B: Backend>(
    filter: Filter,
    [start, signal, taps]: [&Values<B>; 3],
    lag: usize,
    sign: f64,
) -> Values<B> {
    (0..len(taps)).fold(start.clone(), |sum, k| {
        let operands = [sum, filter.delayed::<B>(signal, lag + k), piece::<B>(taps, k, 1)];
        map::<B, 3>(filter.name, operands, signal.format(), |[sum, x, tap]| {
            sum + (x * tap).scale(tap.re.scalar(sign))
        })
    })
}

/// The signal must have the shape of the result.
pub(super) fn section<B: Backend>(filter: Filter, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    let (signal, taps, order, steps) =
        (&inputs[0], &inputs[1], filter.cascade.order, len(&inputs[0]));
    let (b, a) = (piece::<B>(taps, 0, order + 1), piece::<B>(taps, order + 1, order));
    let Some(state) = inputs.get(2) else {
        let fed = plus_convolved::<B>(filter, [&piece::<B>(signal, steps, 1), signal, &b], 0, 1.0);
        return vec![fed_back::<B>(filter, fed, &a)];
    };
    // A first state adds to the first few sums, and the last state is the sums after the signal's end. So the
    // filter from rest does the rest, natively and with its own gradient.
    let longer = |values: &Values<B>| piece::<B>(values, 0, steps + order);
    let fed = plus_convolved::<B>(filter, [&longer(state), &longer(signal), &b], 0, 1.0);
    let output = filter.of::<B>(piece::<B>(&fed, 0, steps), filter.poles::<B>(taps));
    let sums = plus_convolved::<B>(filter, [&fed, &longer(&output), &a], 1, -1.0);
    vec![output, piece::<B>(&sums, steps, order)]
}

/// `y[t] = fed[t] − Σ a[k]·y[t − 1 − k]`, one step after another.
fn fed_back<B: Backend>(filter: Filter, fed: Values<B>, a: &Values<B>) -> Values<B> {
    let (last, format, order) = (fed.shape().rank() - 1, fed.format(), filter.cascade.order);
    let mut state = piece::<B>(&fed, len(&fed), order);
    let mut samples = Movement::Split(last, vec![1; len(&fed)]).apply::<B>(vec![fed]);
    let mut step = |sample: &mut Values<B>| {
        let operands = [sample.clone(), piece::<B>(&state, 0, 1)];
        *sample = map::<B, 2>(filter.name, operands, format, |[x, held]| x + held);
        let operands = [piece::<B>(&state, 1, order), a.clone(), sample.clone()];
        state = map::<B, 3>(filter.name, operands, format, |[held, a, y]| held - a * y);
    };
    match filter.reverse {
        true => samples.iter_mut().rev().for_each(&mut step),
        false => samples.iter_mut().for_each(&mut step),
    }
    joined::<B>(samples)
}
