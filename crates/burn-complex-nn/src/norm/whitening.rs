//! Whitening of complex values as two-dimensional variables. A symmetric 2×2 matrix is held as
//! `(rr, ri, ii)`.

use alloc::{vec, vec::Vec};
use core::f64::consts::FRAC_1_SQRT_2;

use burn::module::Param;
use burn::prelude::*;
use burn_complex::contract::exactly;
use burn_complex::ops::fused::{Arithmetic, Operand, Parts, Value};
use burn_complex::prelude::*;

use super::statistics::Moments;
use crate::formula::{Layer, Z, complex_operand, real_operand};

/// `[features, 3]`: `value` times the identity for each feature.
pub(super) fn diagonal<B: Backend>(
    features: usize,
    value: f64,
    device: &B::Device,
) -> Tensor<B, 2> {
    Tensor::from_data(TensorData::new([value, 0.0, value].repeat(features), [features, 3]), device)
}

/// The scale that gives whitened values a mean squared modulus of one.
pub(super) fn unit_gamma<B: Backend>(features: usize, device: &B::Device) -> Param<Tensor<B, 2>> {
    Param::from_tensor(diagonal(features, FRAC_1_SQRT_2, device))
}

/// γ and β, as the first operands of a layer.
pub(super) fn affine<B: Backend>(
    gamma: &Param<Tensor<B, 2>>,
    beta: &ComplexParam<B, 1>,
    dims: &[usize],
) -> Vec<Operand<B>> {
    vec![real_operand(gamma.val(), dims), complex_operand(beta, dims)]
}

/// Whitens `input` by its own statistics, for a layer whose operands are [`affine`].
pub(super) fn whiten_alone<B: Backend, const D: usize, L: Layout<B>>(
    layer: Layer<B>,
    input: Tensor<B, D, Complex<L>>,
    epsilon: f64,
) -> Tensor<B, D, Complex<L>> {
    layer.apply(input, |_, z, affine| {
        let Moments { centred, covariance, .. } = Moments::of(z);
        whiten(centred, covariance, epsilon, affine)
    })
}

/// `γ·(V + εI)^(−1/2)·z + β` for centred `z`.
pub(super) fn whiten<'t>(
    z: Z<'t>,
    covariance: [Value<'t>; 3],
    epsilon: f64,
    affine: &[Vec<Value<'t>>],
) -> Z<'t> {
    let [w_rr, w_ri, w_ii] = inverse_root(covariance, z.re.scalar(epsilon));
    let [g_rr, g_ri, g_ii] = exactly(affine[0].clone());
    // γ·W is formed first, so that each value is multiplied by only one matrix.
    let part = |first: Value<'t>, second: Value<'t>| {
        z.re * (first * w_rr + second * w_ri) + z.im * (first * w_ri + second * w_ii)
    };
    Parts::new(part(g_rr, g_ri), part(g_ri, g_ii)) + Z::of(&affine[1])
}

/// `(V + εI)^(−1/2)` of a symmetric 2×2 matrix. With `s = √det`, it is the adjugate of `V + sI`
/// over `s·√(trace + 2s)`.
fn inverse_root<'t>([rr, ri, ii]: [Value<'t>; 3], epsilon: Value<'t>) -> [Value<'t>; 3] {
    // Scale to a trace of one, so that the determinant can neither overflow nor underflow.
    let scale = (rr + ii + epsilon.times(2.0)).frozen().recip();
    let [rr, ri, ii, epsilon] = [rr, ri, ii, epsilon].map(|entry| entry * scale);

    // Rounding can make the determinant of fully correlated parts negative, so ε is added after.
    let bare = (rr * ii - ri.square()).at_least(rr.constant(0.0));
    let root = (bare + epsilon * (rr + ii + epsilon)).sqrt();
    let (rr, ii) = (rr + epsilon, ii + epsilon);
    let factor = scale.sqrt() / (root * (rr + ii + root.times(2.0)).sqrt());
    [ii + root, -ri, rr + root].map(|entry| entry * factor)
}
