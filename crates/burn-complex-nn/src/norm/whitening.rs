//! Whitening of complex values as two-dimensional variables. A symmetric 2×2 matrix is held as
//! `(rr, ri, ii)`.

use core::f64::consts::FRAC_1_SQRT_2;

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::contract::expect_same_device;
use burn_complex::prelude::*;

use crate::shape::reshaped;
use crate::sums::{broadcasting, each, spread};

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

/// The columns of `[features, N]`, each shaped to broadcast against `[_, features, _]`.
pub(super) fn columns<B: Backend, const N: usize>(
    table: Tensor<B, 2>,
    dtype: DType,
) -> [Tensor<B, 3>; N] {
    let ([features, _], table) = (table.dims(), table.cast(dtype));
    core::array::from_fn(|column| reshaped(table.clone().narrow(1, column, 1), [1, features, 1]))
}

/// The products whose averages are the covariance of centred parts.
pub(super) fn products<B: Backend>([re, im]: &[Tensor<B, 3>; 2]) -> [Tensor<B, 3>; 3] {
    [re.clone().square(), re.clone() * im.clone(), im.clone().square()]
}

/// `γ·(V + εI)^(−1/2)·z + β` for centred `z`, whose features lie along axis 1.
pub(super) fn whiten<B: Backend, L: Layout<B>>(
    layer: &str,
    [re, im]: [Tensor<B, 3>; 2],
    covariance: [Tensor<B, 3>; 3],
    epsilon: f64,
    gamma: &Param<Tensor<B, 2>>,
    beta: &ComplexParam<B, 1>,
) -> Tensor<B, 3, Complex<L>> {
    let ([features], dtype) = (beta.dims(), re.dtype());
    expect_same_device(layer, [re.device(), gamma.device()]);
    let [w_rr, w_ri, w_ii] = inverse_root(covariance, epsilon);
    let [g_rr, g_ri, g_ii] = columns(gamma.val(), dtype);
    let beta = beta.val::<Split>().cast(dtype).reshape([1, features, 1]).into_parts();
    // γ·W is formed first, so that the data meets one matrix only.
    let times = |lhs: &Tensor<B, 3>, rhs: &Tensor<B, 3>| {
        broadcasting(Tensor::mul, lhs.clone(), rhs.clone())
    };
    let part = |first: &Tensor<B, 3>, second: &Tensor<B, 3>| {
        let of_re = times(first, &w_rr) + times(second, &w_ri);
        let of_im = times(first, &w_ri) + times(second, &w_ii);
        times(&re, &of_re) + times(&im, &of_im)
    };
    let scaled = [part(&g_rr, &g_ri), part(&g_ri, &g_ii)];
    let [re, im] = each(scaled, spread(beta.into(), re.dims()), Tensor::add);
    Tensor::from_parts(re, im)
}

/// `(V + εI)^(−1/2)` of a symmetric 2×2 matrix. With `s = √det`, it is the adjugate of `V + sI`
/// over `s·√(trace + 2s)`.
///
/// It uses powers and no quotients, whose gradient is coarse on NdArray.
fn inverse_root<B: Backend>([rr, ri, ii]: [Tensor<B, 3>; 3], epsilon: f64) -> [Tensor<B, 3>; 3] {
    // At a trace of one, the determinant can neither overflow nor underflow.
    let trace = (rr.clone() + ii.clone() + 2.0 * epsilon).detach();
    let scale = trace.ones_like() / trace;
    let [rr, ri, ii] = [rr, ri, ii].map(|entry| entry * scale.clone());
    let epsilon = scale.clone() * epsilon;

    // Rounding can make the determinant of fully correlated parts negative, so ε is added after.
    let bare = (rr.clone() * ii.clone() - ri.clone().square()).clamp_min(0.0);
    let determinant = bare + epsilon.clone() * (rr.clone() + ii.clone() + epsilon.clone());
    let (rr, ii, root) = (rr + epsilon.clone(), ii + epsilon, determinant.clone().sqrt());
    let factor = (determinant * (rr.clone() + ii.clone() + root.clone() * 2.0)).powf_scalar(-0.5)
        * scale.sqrt();
    [ii + root.clone(), -ri, rr + root].map(|entry| entry * factor.clone())
}
