//! The element-wise kernel: one unit for each element of the result.

use alloc::vec::Vec;
use core::cell::RefCell;

use cubecl::{intrinsic, prelude::*};

use super::Release;
use super::traced::Traced;
use crate::formula::{ElementwiseOp, Operand, Parts};

type Pair<F> = Vector<F, Const<2>>;

/// What one kernel is specialised for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub op: ElementwiseOp,
    /// Whether each operand is complex.
    pub complex: Vec<bool>,
}

/// Takes the operands' parts in order, and returns the one or two parts of the result.
#[cube]
#[allow(unused_variables)]
fn evaluate<F: Float>(parts: Sequence<F>, #[comptime] signature: Signature) -> Sequence<F> {
    intrinsic!(|scope| {
        let mut result = Sequence::<F>::__expand_new(scope);
        let shared = RefCell::new(scope);
        let mut parts = parts.into_iter().map(|value| Traced { scope: &shared, value });
        let mut next = || parts.next().expect("a part for each operand");
        let operands: Vec<_> = (signature.complex.iter())
            .map(|complex| match complex {
                true => Operand::Complex(Parts::new(next(), next())),
                false => Operand::Real(next()),
            })
            .collect();
        signature.op.evaluate(&operands).map(|part| {
            result.__expand_push_method(&mut shared.borrow_mut(), part.value);
        });
        result
    })
}

/// `lens` runs from the innermost axis outwards, and `strides` holds those axes for each operand
/// in turn. Exactly one of the two outputs has an array.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(crate) fn elementwise<F: Float>(
    reals: &Sequence<Array<F>>,
    pairs: &Sequence<Array<Pair<F>>>,
    real_output: &mut Sequence<Array<F>>,
    pair_output: &mut Sequence<Array<Pair<F>>>,
    count: usize,
    lens: Sequence<usize>,
    strides: Sequence<usize>,
    #[comptime] signature: Signature,
    #[comptime] _release: Release,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }

    let axes = comptime![lens.len()];
    let mut position = Sequence::<usize>::new();
    let mut rest = ABSOLUTE_POS;
    #[unroll]
    for axis in 0..axes - 1 {
        position.push(rest % lens[axis]);
        rest /= lens[axis];
    }
    position.push(rest);

    let mut parts = Sequence::<F>::new();
    #[unroll]
    for operand in 0..comptime![signature.complex.len()] {
        let mut offset = 0usize;
        #[unroll]
        for axis in 0..axes {
            offset += position[axis] * strides[comptime![operand * axes + axis]];
        }
        let earlier_pairs = comptime![signature.complex[..operand].iter().filter(|c| **c).count()];
        if comptime![signature.complex[operand]] {
            let pair = pairs.index(earlier_pairs)[offset];
            parts.push(pair[0]);
            parts.push(pair[1]);
        } else {
            parts.push(reals.index(comptime![operand - earlier_pairs])[offset]);
        }
    }

    let result = evaluate::<F>(parts, signature);
    if comptime![result.len() == 1] {
        let output = real_output.index_mut(0usize);
        output[ABSOLUTE_POS] = result[0];
    } else {
        let mut pair = Pair::<F>::empty();
        pair[0] = result[0];
        pair[1] = result[1];
        let output = pair_output.index_mut(0usize);
        output[ABSOLUTE_POS] = pair;
    }
}
