//! Norms of vectors, whose gradient is zero at zero.

use burn_backend::{Backend, TensorMetadata};

use crate::contract::floats::untracked;
use crate::contract::{Form, Values};
use crate::ops::fused::{Arithmetic, Comparison, Value, Z, map, reduce};
use crate::plan::storage::Format;

const NAME: &str = "vector_norm";

/// `x^power`. A zero or a NaN passes through unchanged, with no gradient.
fn raised(x: Value<'_>, power: f64) -> Value<'_> {
    let positive = x.fill(&x.is_zero(), 1.0);
    let raised =
        if power == 0.5 { positive.sqrt() } else { (positive.log() * x.scalar(power)).exp() };
    // Some shaders' logarithms do not propagate NaN.
    x.frozen().replace(&x.above(0.0), raised)
}

/// The real `(Σ|z|^order)^(1 / order)` of non-empty `values` over `dims`. Order 0 counts, and ±∞ is the
/// limit.
pub(crate) fn norm<B: Backend>(values: Values<B>, order: f64, dims: &[usize]) -> Values<B> {
    let mut output = Form { format: Format::Real, shape: values.shape() };
    dims.iter().for_each(|&dim| output.shape[dim] = 1);
    if order == 2.0 {
        return reduce::<B, 1>(NAME, [values], output, |[z]| Z::from_real(z.norm(1.0)));
    }
    let sizes = map::<B, 1>(NAME, [values], Format::Real, |[z]| Z::from_real(z.modulus()));
    if order == 0.0 || order == 1.0 {
        return reduce::<B, 1>(NAME, [sizes], output, |[Z { re: size, .. }]| {
            Z::from_real(if order == 0.0 { size.fill(&size.above(0.0), 1.0) } else { size }.sum())
        });
    }
    let extreme = if order > 0.0 { B::float_max_dim } else { B::float_min_dim };
    let leader = sizes
        .clone()
        .map(|sizes| dims.iter().fold(untracked::<B>(sizes), |sizes, &dim| extreme(sizes, dim)));
    reduce::<B, 2>(NAME, [sizes, leader], output, |[Z { re: size, .. }, Z { re: leader, .. }]| {
        if order.is_infinite() {
            // A NaN compares false, so it is kept and reaches the result. Ties share the gradient.
            let trails = size
                .compare(if order > 0.0 { Comparison::Less } else { Comparison::Greater }, &leader);
            return Z::from_real(
                size.fill(&trails, 0.0).sum() / size.constant(1.0).fill(&trails, 0.0).sum(),
            );
        }
        let is_infinite = leader.above(leader.largest());
        let ratio = (size / leader.fill(&leader.is_zero(), 1.0)).fill(&is_infinite, 1.0);
        Z::from_real(raised(raised(ratio, order).sum(), 1.0 / order) * leader)
    })
}
